package exec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// maxKeyRows is how many rows of a fragment are read ahead for their keys. If it has more, its keys are not sent.
const maxKeyRows = 200_000

// A keySet is the keys that one fragment has for another.
type keySet struct {
	plan.KeyFilter
	// from is nil for the keys of a lookup join, which are at hand.
	from *fragment
	// values is nil once there are too many keys to be worth sending. Their range may still be sent.
	values           map[types.Value]bool
	least, greatest  types.Value
	complete, broken bool
}

// gatherKeys reads the fragment into its spool, from which the engine then has the same rows.
func (f *fragment) gatherKeys() error {
	defer f.stream.isSpooling.Store(false)
	rows, most := 0, float64(maxKeyRows)
	for _, keys := range f.keyOutputs {
		most = max(most, keys.MostRows)
	}
	complete, err := f.stream.readAhead(func(b *types.Batch) bool {
		for _, keys := range f.keyOutputs {
			keys.addBatch(b)
		}
		rows += b.Len
		return float64(rows) < most
	})
	for _, keys := range f.keyOutputs {
		keys.complete = complete && !keys.broken
	}
	return err
}

func (k *keySet) addBatch(b *types.Batch) {
	row, e := 0, k.Key
	if k.Where != nil {
		e = plan.Case(e.Type(), k.Where, e, plan.Null(e.Type()))
	}
	read := func(c *plan.Column) types.Value { return b.Columns[slices.Index(k.From.Columns, c)].Value(row) }
	for ; row < b.Len; row++ {
		key, err := plan.Eval(k.from.Env, e, read)
		k.broken = k.broken || err != nil
		if !key.IsNull() {
			k.add(key)
		}
	}
}

func (k *keySet) add(key types.Value) {
	t := k.Key.Type()
	if k.least.IsNull() || types.Compare(t, key, k.least) < 0 {
		k.least = key
	}
	if k.greatest.IsNull() || types.Compare(t, key, k.greatest) > 0 {
		k.greatest = key
	}
	if k.values != nil {
		k.values[key] = true
		if len(k.values) > k.Worth {
			k.values = nil
		}
	}
}

// await reports whether the set has the keys of all its fragment's rows. That fragment's error is not raised here. The engine gets
// it if it reads the fragment.
func (k *keySet) await() bool {
	if k.from == nil {
		return true
	}
	<-k.from.ready
	return k.from.err == nil && k.complete
}

// sorted gives each key once. In order, they make the same text each time and walk an index from one end.
func (k *keySet) sorted() []types.Value {
	t := k.Key.Type()
	compare := func(a, b types.Value) int { return types.Compare(t, a, b) }
	if t.OID.IsInteger() {
		compare = func(a, b types.Value) int { return cmp.Compare(a.Int(), b.Int()) }
	}
	return slices.CompactFunc(slices.SortedFunc(maps.Keys(k.values), compare), func(a, b types.Value) bool { return compare(a, b) == 0 })
}

// lists splits the keys into IN lists of at most this length. No key is in two lists, so no row comes twice.
func (k *keySet) lists(longest int) []plan.Expr {
	t := k.Key.Type()
	var lists []plan.Expr
	for chunk := range slices.Chunk(k.sorted(), longest) {
		args := []plan.Expr{k.Value}
		for _, v := range chunk {
			args = append(args, &plan.Const{Value: v, Typ: t})
		}
		lists = append(lists, plan.Predicate(builtin.In.With(k.Op), args...))
	}
	return lists
}

// span gives `value BETWEEN least AND greatest`, or nil for a type such as text, where a range would rule out few rows.
func (k *keySet) span() plan.Expr {
	t := k.Key.Type()
	if !t.OID.IsInteger() && !t.OID.IsCalendar() || k.Op.Volatility != builtin.Immutable {
		return nil
	}
	return plan.And(
		plan.Predicate(builtin.Find(">=", k.Op.Args...), k.Value, &plan.Const{Value: k.least, Typ: t}),
		plan.Predicate(builtin.Find("<=", k.Op.Args...), k.Value, &plan.Const{Value: k.greatest, Typ: t}))
}

// A narrowing is a fragment's plan and SQL, as keys are added to them.
type narrowing struct {
	*fragment
	dialect *sqlgen.Dialect
	node    plan.Node
	sql     string
}

// narrowed waits for the fragment's keys, and gives its plan and SQL with them. The plan is nil where no row can match.
func (f *fragment) narrowed() (_ plan.Node, sql string, err error) {
	n := &narrowing{fragment: f, node: f.remote.Input, sql: f.remote.SQL}
	if len(f.keyInputs)+len(f.choices) == 0 {
		return n.node, n.sql, nil
	}
	if n.dialect, err = f.site.dialect(f.ctx); err != nil {
		return nil, "", err
	}
	for _, choice := range f.choices {
		if !n.addChoice(choice) {
			return nil, "", nil
		}
	}
	var batches []plan.Expr
	var span plan.Expr
	for _, keys := range f.keyInputs {
		isComplete := keys.await()
		lists, note := keys.lists(n.dialect.MaxKeys), fmt.Sprintf("sent keys=%d", len(keys.values))
		switch {
		case !isComplete:
			note = "too many rows to send their keys"
		case keys.least.IsNull():
			f.notes = append(f.notes, "not sent, for want of keys")
			return nil, "", nil
		case len(lists) == 1 && n.add(lists[0]):
		case len(lists) > 1 && batches == nil:
			batches, span = lists, keys.span()
			continue
		case n.add(keys.span()):
			note = "sent the keys' range"
		default:
			note = "sent no keys"
		}
		f.notes = append(f.notes, note)
	}
	for _, list := range batches {
		batch := *n
		if !batch.add(list) {
			f.batches = nil
			break
		}
		f.batches, f.batched = append(f.batches, batch.sql), batch.node
	}
	if ranged := *n; f.batches != nil && ranged.add(span) {
		f.ranged = ranged.node
	}
	return n.node, n.sql, nil
}

// add reports whether there is a condition, and the source takes it.
func (n *narrowing) add(condition plan.Expr) bool {
	if condition == nil {
		return false
	}
	filtered := plan.WhereInside(n.node, condition)
	if n.dialect.Scans {
		if !plan.SuitsScan(condition) {
			return false
		}
	} else {
		written, err := n.write(filtered, n.remote.Columns)
		if err != nil {
			return false
		}
		n.sql = written.SQL
	}
	n.node = filtered
	return true
}
