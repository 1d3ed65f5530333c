package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

func (w *writer) subquery(q *plan.Subquery, s *scope) Operand {
	exists, tables := w.existsCount, len(w.tables)
	measured := w.measureCases()
	w.useStep("subquery")
	o := w.writeSubquery(q, s)
	if q.Kind == plan.Exists {
		w.existsCount++
	}
	w.subqueryCount++
	o.Contents = Contents{HasSubquery: true, HasExists: w.existsCount > exists, readsOnceOnly: slices.ContainsFunc(w.tables[tables:], w.isReadOnce)}
	o.caseDepth = measured()
	return o
}

func (w *writer) writeSubquery(q *plan.Subquery, s *scope) Operand {
	if s == nil {
		s = s.with(newBlock())
	}
	if !w.has(CorrelatedSubqueries) && !isPlainlyCorrelated(q) {
		w.fail(refuse("this correlated subquery"))
	}
	b := w.node(q.Plan, s)
	if b.stage == sealed && !w.has(LimitedSubqueries) {
		b = w.wrap(b)
	}
	switch q.Kind {
	case plan.Exists:
		return w.predicate(Operand{SQL: "EXISTS (" + w.print(b, nil) + ")", Type: q.Type()})
	case plan.Scalar:
		b, value := w.result(b, q.Value, s)
		return value.Derived("(" + w.print(b, []string{value.SQL}) + ")")
	}
	if w.has(CorrelatedIn) || len(plan.Free(q.Plan)) == 0 {
		if o, ok := w.quantified(b, q, s); ok {
			return w.predicate(o)
		}
		if o, ok := w.rowIn(b, q, s); ok {
			return w.predicate(o)
		}
	}
	if w.dialect.AsValue != "" || !w.has(QuantifiedComparisons) {
		w.fail(refuse("this test of a subquery's rows"))
	}
	// Any other test is written as an aggregate: true if some row gives true, else NULL if some row gives NULL, else false. It
	// uses count and not max, because PostgreSQL would compute the argument of a max before it has found a row.
	test := w.scratch(types.Bool.Type())
	b = w.wrap(w.project(b, []plan.Item{{Column: test, Expr: q.Value}}, s))
	fold := Fill("CASE WHEN count(CASE WHEN {0} THEN 1 END) > 0 THEN true WHEN count({0}) < count(*) THEN NULL ELSE false END", b.find(test).read())
	return Operand{SQL: "(" + w.print(b, []string{fold}) + ")", Type: q.Type()}
}

// isPlainlyCorrelated holds for a subquery that reads no enclosing row, and an EXISTS that does so in its WHERE alone.
func isPlainlyCorrelated(q *plan.Subquery) bool {
	filter, ok := q.Plan.(*plan.Filter)
	if !ok || q.Kind != plan.Exists {
		return len(plan.Free(q.Plan)) == 0
	}
	return len(plan.Free(filter.Input)) == 0 && !slices.ContainsFunc(filter.Conditions, plan.HasSubquery)
}

// result writes the one item of a subquery's select list.
func (w *writer) result(b *block, e plan.Expr, s *scope) (*block, Operand) {
	if _, isColumn := e.(*plan.Column); !isColumn {
		b = w.wrapIfNeeded(b, windowed, e)
	}
	return b, w.expr(e, s.with(b))
}

// quantified writes x op ANY (SELECT y ...), where the test has that shape, and NOT (x op ALL (...)) for its negation.
func (w *writer) quantified(b *block, q *plan.Subquery, s *scope) (Operand, bool) {
	test, template := q.Value, "(%s %s ANY (%s))"
	not, isAll := plan.AsForm(test, builtin.Not)
	if isAll = isAll && w.has(AllQuantifiers); isAll {
		test, template = not.Args[0], "(NOT (%s %s ALL (%s)))"
	}
	c := w.rowComparison(b, test)
	if c == nil || !c.Func.IsEquality() && !w.has(QuantifiedComparisons) {
		return Operand{}, false
	}
	b, right := w.result(b, c.Args[1], s)
	sides, ok := w.comparable(c.Func, []Operand{w.expr(c.Args[0], s), right})
	if !ok {
		return Operand{}, false
	}
	if c.Func.IsEquality() && !isAll {
		template = "(%s IN (%[3]s))"
	}
	return Operand{SQL: fmt.Sprintf(template, sides[0].SQL, c.Func.Name, w.print(b, []string{sides[1].SQL})), Type: q.Type()}, true
}

// rowComparison returns a test as a comparison of which only the right side reads the subquery's rows, or else nil.
func (w *writer) rowComparison(b *block, test plan.Expr) *plan.Call {
	c, ok := plan.AsComparison(test)
	// The rules have moved a constant to the right.
	if ok && w.has(AllQuantifiers) && b.hasAny(plan.Reads(c.Args[0])) {
		c = plan.Commute(c)
	}
	if !ok || c == nil || b.hasAny(plan.Reads(c.Args[0])) || !w.allows(c.Func, []types.Type{c.Args[0].Type()}, c.Typ) {
		return nil
	}
	return c
}

// rowIn writes (a, b) IN (SELECT x, y ...), where the test is an AND of such equalities. The server can then hash the rows.
func (w *writer) rowIn(b *block, q *plan.Subquery, s *scope) (Operand, bool) {
	and, ok := plan.AsForm(q.Value, builtin.And)
	if !ok || !w.has(AllQuantifiers) {
		return Operand{}, false
	}
	var tests []*plan.Call
	for _, test := range and.Args {
		c := w.rowComparison(b, test)
		if c == nil || !c.Func.IsEquality() {
			return Operand{}, false
		}
		tests = append(tests, c)
	}
	b = w.wrapIfNeeded(b, windowed, lists.Map(tests, func(c *plan.Call) plan.Expr { return c.Args[1] })...)
	var fields, items []string
	for _, c := range tests {
		sides, ok := w.comparable(c.Func, []Operand{w.expr(c.Args[0], s), w.expr(c.Args[1], s.with(b))})
		if !ok {
			return Operand{}, false
		}
		fields, items = append(fields, sides[0].SQL), append(items, sides[1].SQL)
	}
	return Operand{SQL: "((" + strings.Join(fields, ", ") + ") IN (" + w.print(b, items) + "))", Type: q.Type()}, true
}
