package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// leadingRows writes a filter on row_number() or rank() as DISTINCT ON or WITH TIES, and returns the conditions that are left.
// The server can estimate those clauses and stop early for them, and computes the select list only for the rows that stay.
// b is the filter's input.
func (w *writer) leadingRows(b *block, n *plan.Filter, outer *scope) []plan.Expr {
	window, ok := n.Input.(*plan.Window)
	if !ok || b.stage != windowed {
		return n.Conditions
	}
	// The keys are written a second time.
	if _, exprs := plan.Parts(window); slices.ContainsFunc(exprs, plan.IsVolatile) || slices.ContainsFunc(exprs, plan.HasSubquery) {
		return n.Conditions
	}
	for i, condition := range n.Conditions {
		switch call, most := plan.LeadingRows(window, condition); {
		case call == nil:
		case call.Func.Name == "rank":
			if len(call.Partition) == 0 && w.has(LimitWithTies) {
				w.withTies(b, call, most, outer.with(b))
			}
		// Another call would have to break ties as DISTINCT ON does.
		case most == 1 && len(window.Calls) == 1 && w.has(DistinctOn):
			w.distinctOn(b, call, outer.with(b))
		}
		if b.stage == sealed {
			return slices.Delete(slices.Clone(n.Conditions), i, i+1)
		}
	}
	return n.Conditions
}

// withTies seals b, unless all its rows tie.
func (w *writer) withTies(b *block, rank *plan.WindowCall, most int64, s *scope) {
	if b.orderBy = w.orderBy(rank.Order, s); len(b.orderBy) > 0 {
		b.tail, b.stage = fmt.Sprintf(" FETCH FIRST %d ROWS WITH TIES", most), sealed
	}
}

// distinctOn seals b, unless all its rows are of one partition.
func (w *writer) distinctOn(b *block, number *plan.WindowCall, s *scope) {
	var keys []string
	var terms []SortTerm
	for _, e := range number.Partition {
		// A key that the order repeats keeps its direction, which an index may have.
		key := plan.SortKey{Expr: e}
		if i := slices.IndexFunc(number.Order, func(k plan.SortKey) bool { return plan.Equal(k.Expr, e) }); i >= 0 {
			key = number.Order[i]
		}
		if o := w.orderings([]plan.SortKey{key}, s)[0]; o.Value.Const == nil {
			sql := w.key(o.Value, false).SQL
			keys, terms = append(keys, sql), append(terms, o.SortTerm(sql))
		}
	}
	if len(keys) == 0 {
		return
	}
	for _, o := range w.orderings(number.Order, s) {
		if o.Value.Const == nil {
			terms = w.sortBy(terms, o)
		}
	}
	b.top, b.orderBy, b.stage = "DISTINCT ON ("+strings.Join(keys, ", ")+")", lists.Map(terms, SortTerm.String), sealed
	b.columns[number.Column] = &binding{Operand: w.expr(plan.Int(types.Int8, 1), s)}
}
