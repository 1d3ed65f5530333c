// Package shape says when two bound plans ask for the same rows, and what beside their tables those depend on.
package shape

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A Sum is a hash of a plan. It is equal for plans that differ at most in the IDs and names of their columns, and in
// statistics.
type Sum [sha256.Size]byte

// Of hashes a plan together with the columns that are read from it.
func Of(n plan.Node, columns []*plan.Column) Sum {
	w := &writer{text: make([]byte, 0, 2048), columns: map[*plan.Column]int{}, ctes: map[*plan.CTE]int{}}
	w.node(n)
	w.columnList(columns)
	return sha256.Sum256(w.text)
}

// With adds texts to a sum.
func (s Sum) With(texts ...string) Sum {
	w := &writer{text: s[:]}
	w.texts(texts...)
	return sha256.Sum256(w.text)
}

// A writer puts a length before each list and a tag before each choice, so that no two plans give one text.
type writer struct {
	text    []byte
	columns map[*plan.Column]int
	ctes    map[*plan.CTE]int
}

func each[T any](w *writer, list []T, write func(T)) {
	w.number(len(list))
	for _, item := range list {
		write(item)
	}
}

func (w *writer) number(n int) { w.text = binary.AppendVarint(w.text, int64(n)) }

func (w *writer) numbers(list ...int) { each(w, list, w.number) }

func (w *writer) word(s string) {
	w.number(len(s))
	w.text = append(w.text, s...)
}

func (w *writer) texts(list ...string) { each(w, list, w.word) }

func (w *writer) flag(b bool) {
	w.text = append(w.text, 0)
	if b {
		w.text[len(w.text)-1] = 1
	}
}

func (w *writer) typ(t types.Type) { w.numbers(int(t.OID), int(t.Mod())) }

func (w *writer) value(v types.Value) {
	w.flag(v.IsNull())
	w.text = binary.AppendVarint(w.text, v.Int())
	w.word(v.Str())
}

func numbered[K comparable](seen map[K]int, key K) int {
	if seen[key] == 0 {
		seen[key] = len(seen) + 1
	}
	return seen[key]
}

func (w *writer) column(c *plan.Column) {
	w.number(numbered(w.columns, c))
	w.typ(c.Typ)
}

func (w *writer) columnList(columns []*plan.Column) { each(w, columns, w.column) }

func (w *writer) function(f *builtin.Func) {
	w.flag(f == nil)
	if f == nil {
		return
	}
	w.word(f.Name)
	w.numbers(int(f.Kind), int(f.Form), int(f.Result))
	each(w, f.Args, func(o types.OID) { w.number(int(o)) })
	w.function(f.Op)
	if r := f.Remote; r != nil {
		w.texts(r.Name, r.Extension, r.Source, r.Schema, lists.Join(r.ArgumentNames, "", func(name string) string { return name + "\x00" }))
		w.number(int(r.Form))
	}
	if routine := plan.RoutineOf(f); routine != nil && routine.Table != nil {
		w.table(routine.Table)
	}
}

func (w *writer) expr(e plan.Expr) {
	switch e := e.(type) {
	case *plan.Column:
		w.word("column")
		w.column(e)
	case *plan.Const:
		w.word("const")
		w.typ(e.Typ)
		w.value(e.Value)
	case *plan.Param:
		w.word("param")
		w.typ(e.Typ)
		w.number(e.Index)
	case *plan.Call:
		w.word("call")
		w.typ(e.Typ)
		w.function(e.Func)
		each(w, e.Args, w.expr)
		if e.Func.ListsLabels() {
			w.texts(e.Args[0].Type().OID.Definition().Labels...)
		}
	case *plan.Subquery:
		w.word("subquery")
		w.number(int(e.Kind))
		w.node(e.Plan)
		w.expr(e.Value)
	default:
		w.word("none")
	}
}

// node writes the parts that all nodes have, then what tells where one list of expressions ends and the next begins.
func (w *writer) node(n plan.Node) {
	inputs, exprs := plan.Parts(n)
	each(w, inputs, w.node)
	each(w, exprs, w.expr)
	w.columnList(plan.Defined(n))
	each(w, plan.Branches(n), func(b plan.Branch) { w.columnList(b.Columns) })
	w.word(fmt.Sprintf("%T", n))
	switch n := n.(type) {
	case *plan.Scan:
		w.table(n.Table)
	case *plan.Values:
		w.number(len(n.Rows))
	case *plan.Join:
		w.number(int(n.Kind))
	case *plan.Aggregate:
		w.aggregate(n)
	case *plan.Window:
		each(w, n.Calls, w.windowCall)
	case *plan.Expand:
		each(w, n.Calls, func(c plan.SetCall) {
			w.function(c.Call.Func)
			w.numbers(len(c.Call.Args), len(c.Columns))
		})
	case *plan.Sort:
		each(w, n.Keys, w.sortKey)
	case *plan.Limit:
		w.flag(n.Count == nil)
		w.flag(n.WithTies)
	case *plan.SetOp:
		w.number(int(n.Kind))
		w.flag(n.All)
	case *plan.With:
		w.number(numbered(w.ctes, n.CTE))
	case *plan.CTERef:
		w.number(numbered(w.ctes, n.CTE))
	case *plan.Recursive:
		w.number(numbered(w.ctes, n.CTE))
		w.flag(n.All)
	}
}

func (w *writer) sortKey(k plan.SortKey) {
	w.flag(k.Descending)
	w.flag(k.NullsFirst)
}

func (w *writer) aggregate(n *plan.Aggregate) {
	w.flag(n.Sets == nil)
	each(w, n.Sets, func(set []int) { w.numbers(set...) })
	each(w, n.Groupings, func(g plan.Grouping) { w.numbers(g.Keys...) })
	each(w, n.Calls, func(c plan.AggregateCall) {
		w.function(c.Func)
		w.number(len(c.Args))
		w.flag(c.Distinct)
		w.flag(c.Filter == nil)
		each(w, c.Order, w.sortKey)
	})
}

func (w *writer) windowCall(c plan.WindowCall) {
	w.function(c.Func)
	w.flag(c.Filter == nil)
	w.numbers(len(c.Args), len(c.Partition), int(c.Frame.Unit), int(c.Frame.Start.Kind), int(c.Frame.End.Kind), int(c.Frame.Exclude))
	each(w, c.Order, w.sortKey)
}

func (w *writer) table(t *catalog.Table) {
	w.texts(t.Name.Schema, t.Name.Table, t.Source, t.SQL, t.Arguments)
	w.texts(t.Remote...)
	w.numbers(t.PrimaryKey...)
	each(w, t.Columns, func(c catalog.Column) {
		read := cmp.Or(c.FormerRead, c.Read)
		if c.FormerRead == "{0}" {
			read = ""
		}
		w.texts(c.Remote, read)
		w.flag(c.NotNull || c.WasNotNull)
	})
	each(w, t.Filter, func(f catalog.Equality) {
		w.number(f.Column)
		w.value(f.Value)
	})
}
