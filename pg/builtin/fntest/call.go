package fntest

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// setLimit is how many rows of a set are compared.
const setLimit = 200

// A call is a function with its arguments: one row of them, or an aggregate's group.
type call struct {
	f    *builtin.Func
	oids []types.OID
	rows [][]argument
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func typeName(o types.OID) string { return `"` + o.Info().Name + `"` }

func null(o types.OID) argument { return argument{oid: o, sql: "NULL::" + typeName(o)} }

func list(args []argument) string {
	return lists.Join(args, ", ", func(a argument) string { return a.sql })
}

func values(args []argument) []types.Value {
	return lists.Map(args, func(a argument) types.Value { return a.value })
}

// continuedBy reports whether args can be another row of the group.
func (c call) continuedBy(oids []types.OID, args []argument) bool {
	return slices.Equal(c.oids, oids) && slices.Equal(c.rows[0][:c.f.DirectArgs], args[:c.f.DirectArgs])
}

// withNulls is a call of the same types that cannot fail to be read.
func (c call) withNulls() call {
	nulls := lists.Map(c.oids, null)
	return call{f: c.f, oids: c.oids, rows: [][]argument{nulls}}
}

func (c call) sql() string {
	if isAggregate(c.f) {
		return c.aggregateSQL()
	}
	args := slices.Clone(c.rows[0])
	last := len(args) - 1
	switch {
	case c.f.Form == builtin.Cast:
		return fmt.Sprintf("SELECT %s::%s", args[0].sql, typeName(c.f.Result))
	case c.f.Kind == builtin.Operator && c.oids[last] == types.Record:
		// Two bare ROW constructors are compared field by field, without the operator.
		return fmt.Sprintf("SELECT %s %s %s::record", list(args[:last]), c.f.Name, args[last].sql)
	case c.f.Kind == builtin.Operator:
		return fmt.Sprintf("SELECT %s %s %s", list(args[:last]), c.f.Name, args[last].sql)
	case c.f.Variadic != 0 && c.f.Variadic != types.Any:
		args[last].sql = "VARIADIC " + args[last].sql
	}
	text := fmt.Sprintf("%q(%s)", c.f.Name, list(args))
	switch {
	case !c.f.ReturnsSet:
		return "SELECT " + text
	case len(c.f.OutTypes) > 1:
		text = "* FROM " + text
	}
	return fmt.Sprintf("SELECT %s LIMIT %d", text, setLimit)
}

func (c call) aggregateSQL() string {
	rows, filter := c.ordered(), ""
	if len(rows) == 0 {
		rows, filter = c.withNulls().rows, " WHERE false"
	}
	direct := c.f.DirectArgs
	var columns, tuples []string
	for i := range c.oids[direct:] {
		columns = append(columns, fmt.Sprint("column", i+2))
	}
	for _, row := range rows {
		tuples = append(tuples, "("+list(append([]argument{{sql: "0"}}, row[direct:]...))+")")
	}
	args := strings.Join(columns, ", ")
	switch {
	case c.f.Kind != builtin.Aggregate:
		args = list(rows[0][:direct]) + ") WITHIN GROUP (ORDER BY " + args
	case args == "":
		args = "*"
	}
	return fmt.Sprintf("SELECT %q(%s) FROM (VALUES %s) v%s", c.f.Name, args, strings.Join(tuples, ", "), filter)
}

// evaluate computes the call here. results are the types of its columns.
func (c call) evaluate(env *fn.Env, results []types.OID) (out outcome) {
	defer func() {
		if p := recover(); p != nil {
			out = failure(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
	}()
	site := &fn.Call{Env: env, Result: results[0].Type()}
	if len(results) > 1 {
		site.Result = types.Record.Type()
	}
	for _, o := range c.oids {
		site.Args = append(site.Args, o.Type())
	}
	errEnough := errors.New("enough rows")
	err := c.run(site, func(row ...types.Value) error {
		for i, v := range row {
			text := Null
			if !v.IsNull() {
				text = types.Format(results[i].Type(), v, &env.Settings)
			}
			out.cells = append(out.cells, text)
		}
		if len(out.cells) >= setLimit*len(results) {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return failure(err)
	}
	return out
}

func (c call) run(site *fn.Call, emit func(...types.Value) error) error {
	var v types.Value
	var err error
	switch {
	case isAggregate(c.f):
		v, err = c.aggregate(site)
	case !c.f.ReturnsSet:
		v, err = c.apply(site)
	case c.f.Strict && slices.ContainsFunc(values(c.rows[0]), types.Value.IsNull):
		return nil
	default:
		args := values(c.rows[0])
		return cmp.Or(c.f.Rows(site, args, emit), c.checkUnchanged(args))
	}
	if err != nil {
		return err
	}
	return emit(v)
}

// apply computes a scalar, and checks that its Short agrees where that gives a result.
func (c call) apply(site *fn.Call) (types.Value, error) {
	args := values(c.rows[0])
	v, err := c.f.Apply(site, args)
	if short, ok := c.applyShort(site, args); ok && (err != nil || short != asNumeric(site.Result.OID, v)) {
		return types.Null, fmt.Errorf("its Short gives %s, not %v", short, v)
	}
	return v, cmp.Or(c.checkUnchanged(args), err)
}

func (c call) applyShort(site *fn.Call, args []types.Value) (result string, ok bool) {
	if c.f.Short == nil || c.f.Short(site) == nil || slices.Contains(args, types.Null) {
		return "", false
	}
	a, aFits := numeric.ShortOf(asNumeric(c.oids[0], args[0]))
	b, bFits := numeric.ShortOf(asNumeric(c.oids[len(args)-1], args[len(args)-1]))
	if !aFits || !bFits {
		return "", false
	}
	short, ok := c.f.Short(site)(a, b)
	return short.String(), ok
}

func asNumeric(t types.OID, v types.Value) string {
	if t.IsWord() {
		return numeric.FromInt(v.Int())
	}
	return v.Str()
}

// checkUnchanged is for the engine's sake, which fills in a call's constants only once.
func (c call) checkUnchanged(args []types.Value) error {
	if !slices.Equal(args, values(c.rows[0])) {
		return errors.New("the function changed its arguments")
	}
	return nil
}

// ordered sorts an ordered set's rows for both sides, since PostgreSQL's sort keeps no order among equals.
func (c call) ordered() [][]argument {
	rows := slices.Clone(c.rows)
	if c.f.Kind != builtin.Aggregate {
		last := len(c.oids) - 1
		slices.SortStableFunc(rows, func(a, b []argument) int { return ascending(a[last], b[last]) })
	}
	return rows
}

func (c call) aggregate(site *fn.Call) (types.Value, error) {
	rows := c.ordered()
	whole, err := c.fold(site, rows)
	if err != nil {
		return types.Null, err
	}
	result, err := whole.Result()
	if err != nil {
		return types.Null, err
	}
	if again, err := whole.Result(); err != nil || again != result {
		return types.Null, errors.New("a second Result differs from the first")
	}
	if err := c.checkUnsorted(site, result); err != nil {
		return types.Null, err
	}
	if _, merges := whole.(fn.Merger); merges {
		for cut := range len(rows) + 1 {
			if merged, err := c.merge(site, rows[:cut], rows[cut:]); err != nil || merged != result {
				return types.Null, errors.Join(fmt.Errorf("merging after row %d gives %v, not %v", cut, merged, result), err)
			}
			if loaded, fits := c.compact(site, rows[:cut], rows[cut:]); fits {
				if got, err := loaded.Result(); err != nil || got != result {
					return types.Null, errors.Join(fmt.Errorf("compact states merged after row %d give %v, not %v", cut, got, result), err)
				}
			}
		}
	}
	return result, nil
}

// checkUnsorted gives a Selector the rows as they were drawn.
func (c call) checkUnsorted(site *fn.Call, want types.Value) error {
	selector, ok := c.f.Aggregate(site).(fn.Selector)
	if !ok || !selector.TakeUnsorted(fn.SortTerm{}, len(c.rows)) {
		return nil
	}
	for _, row := range c.rows {
		if err := selector.Add(values(row)); err != nil {
			return err
		}
	}
	if got, err := selector.Result(); err != nil || got != want {
		return errors.Join(fmt.Errorf("unsorted rows give %v, not %v", got, want), err)
	}
	return nil
}

// compact folds each part into a compact state and merges those, if the aggregate has such states and the rows fit.
func (c call) compact(site *fn.Call, parts ...[][]argument) (loaded fn.Compact, fits bool) {
	if loaded, fits = c.f.Aggregate(site).(fn.Compact); !fits {
		return nil, false
	}
	whole := make([]uint64, loaded.Words())
	for _, rows := range parts {
		state := make([]uint64, loaded.Words())
		for _, row := range rows {
			fits = fits && loaded.AddTo(state, values(row))
		}
		fits = fits && loaded.MergeInto(whole, state)
	}
	loaded.Load(whole)
	return loaded, fits
}

func (c call) merge(site *fn.Call, head, tail [][]argument) (types.Value, error) {
	into, headErr := c.fold(site, head)
	other, tailErr := c.fold(site, tail)
	if err := errors.Join(headErr, tailErr); err != nil {
		return types.Null, err
	}
	before, _ := other.Result()
	into.(fn.Merger).Merge(other)
	if after, _ := other.Result(); after != before {
		return types.Null, errors.New("merging changed its argument")
	}
	return into.Result()
}

func (c call) fold(site *fn.Call, rows [][]argument) (fn.Aggregator, error) {
	aggregator := c.f.Aggregate(site)
	for _, row := range rows {
		args := values(row)
		if err := aggregator.Add(args); err != nil {
			return nil, err
		}
		clear(args) // The engine reuses it.
	}
	return aggregator, nil
}

func ascending(a, b argument) int {
	switch {
	case a.value == b.value:
		return 0
	case a.value.IsNull():
		return 1
	case b.value.IsNull():
		return -1
	}
	return types.Compare(a.oid.Type(), a.value, b.value)
}
