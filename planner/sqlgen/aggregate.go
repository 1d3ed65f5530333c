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

func (w *writer) aggregate(n *plan.Aggregate, outer *scope) *block {
	b := w.node(n.Input, outer)
	b, n = w.precompute(b, n, outer)
	_, exprs := plan.Parts(n)
	w.checkSubqueries(exprs)
	b = w.wrapIfNeeded(b, joined, exprs...)
	s := outer.with(b)

	columns := map[*plan.Column]*binding{}
	keys := make([]string, len(n.Keys))
	for i, k := range n.Keys {
		value := w.expr(k.Expr, s)
		key := w.key(value, false)
		keys[i] = key.SQL
		if key.StandsFor(value) {
			key = value.As(w.anyValue(value))
			if n.Sets != nil {
				key.SQL = fmt.Sprintf("CASE WHEN GROUPING(%s) = 0 THEN %s END", keys[i], key.SQL)
			}
		}
		// After GROUP BY, only the key's exact SQL may be read. Derived drops its other spellings: the stored column and the
		// predicate.
		written := key.Derived(key.SQL)
		written.NotNull, written.caseDepth = value.NotNull && n.Sets == nil, value.valueDepth()
		columns[k.Column] = &binding{
			Operand: written,
			// Inside a larger expression, a server may not recognize a key that has a COLLATE as the one in GROUP BY. Nor does
			// it recognize an AND or an OR, which its parser merges with one around it.
			computed: key.SQL != value.SQL || isAndOr(k.Expr) || !w.has(GroupedExpressions) && key.SQL != value.Stored,
		}
	}
	for _, call := range n.Calls {
		c := w.aggregateCall(call.Func, call.Args, call.Filter, call.Column.Typ, s)
		c.Distinct, c.Order = call.Distinct, w.orderings(call.Order, s)
		columns[call.Column] = &binding{Operand: w.apply(c)}
	}
	for _, g := range n.Groupings {
		bits := make([]string, len(g.Keys))
		for i, place := range g.Keys {
			bits[i] = fmt.Sprintf("GROUPING(%s) * %d", keys[place], 1<<(len(bits)-1-i))
		}
		sql := "CAST(" + strings.Join(bits, " + ") + " AS integer)"
		if n.Sets == nil {
			sql = "CAST(0 AS integer)"
		}
		columns[g.Column] = &binding{Operand: Operand{SQL: sql, Type: g.Column.Typ}}
	}

	b.columns, b.subselects, b.stage, b.groupBy = columns, nil, grouped, strings.Join(keys, ", ")
	dropForcing := func() { b.having = slices.DeleteFunc(b.having, func(sql string) bool { return sql == forceOneGroup }) }
	switch {
	case n.Sets != nil:
		w.need(GroupingSets, "grouping sets")
		sets := lists.Map(n.Sets, func(set []int) string { return "(" + strings.Join(lists.At(keys, set), ", ") + ")" })
		b.groupBy = "GROUPING SETS (" + strings.Join(sets, ", ") + ")"
		// The block is wrapped for two reasons. Only a plain column is sure to be NULL in the sets that leave its key out. And
		// PostgreSQL 17 sorts by such a key correctly only from an outer SELECT.
		return w.wrap(b)
	case len(keys) == 0:
		// Without GROUP BY, the SELECT must give one row even if none of its aggregates is read. This HAVING forces that. It
		// is dropped once an aggregate is read, unless the dialect needs it anyway.
		b.having = []string{forceOneGroup}
		if w.dialect.LosesEmptyGroup && outer != nil {
			break
		}
		for _, c := range columns {
			c.use = dropForcing
		}
	case w.dialect.TrustsKeys:
		// A GROUP BY with no aggregate is a DISTINCT, which the server may skip. This HAVING makes it form the groups.
		b.having = []string{forceOneGroup}
		for _, call := range n.Calls {
			columns[call.Column].use = dropForcing
		}
	}
	return b
}

const forceOneGroup = "count(*) >= 0"

func (w *writer) anyValue(value Operand) string {
	if w.dialect.AnyValue == nil {
		return "any_value(" + value.SQL + ")"
	}
	sql, ok := w.dialect.AnyValue(value)
	if !ok {
		w.fail(refuse("groups of type %s", value.Type.OID))
	}
	return sql
}

// precompute moves into a subquery, as columns, the keys and arguments that a server would misread in place. Those are
// constants (GROUP BY 1 means a position), volatile or repeated keys, subqueries, and values of an enclosing query, since an
// aggregate of only such values would belong to that query.
func (w *writer) precompute(b *block, n *plan.Aggregate, outer *scope) (*block, *plan.Aggregate) {
	var items []plan.Item
	extract := func(e plan.Expr) plan.Expr {
		items = append(items, plan.Item{Column: w.scratch(e.Type()), Expr: e})
		return items[len(items)-1].Column
	}
	isForeign := func(e plan.Expr) bool {
		for c := range plan.Reads(e) {
			if b.find(c) == nil {
				return true
			}
		}
		return false
	}
	own := *n
	own.Keys, own.Calls = slices.Clone(n.Keys), slices.Clone(n.Calls)
	for i, k := range n.Keys {
		_, isColumn := k.Expr.(*plan.Column)
		repeats := slices.ContainsFunc(n.Keys[:i], func(other plan.Item) bool { return plan.Equal(other.Expr, k.Expr) })
		if n.Sets != nil && (!isColumn || repeats) || len(plan.Reads(k.Expr)) == 0 || isForeign(k.Expr) ||
			plan.IsVolatile(k.Expr) || len(plan.Subqueries(k.Expr)) > 0 {
			own.Keys[i].Expr = extract(k.Expr)
		}
	}
	for i, c := range n.Calls {
		_, exprs := plan.Parts(&plan.Aggregate{Calls: []plan.AggregateCall{c}})
		if slices.ContainsFunc(exprs, isForeign) {
			w.need(CorrelatedAggregates, "an aggregate of an enclosing query's values")
		}
		if slices.ContainsFunc(exprs, isForeign) && !b.hasAny(plan.Reads(exprs...)) {
			// A FILTER that reads a column of this block makes the aggregate belong to this SELECT, and not to the enclosing
			// one.
			w.need(AggregateFilters, "an aggregate of an enclosing query's values alone")
			own.Calls[i].Filter = extract(plan.Bool(true))
			if c.Filter != nil {
				own.Calls[i].Filter = extract(c.Filter)
			}
		}
	}
	if len(items) > 0 {
		b = w.wrap(w.project(b, items, outer))
	}
	return b, &own
}

func (w *writer) aggregateCall(f *builtin.Func, args []plan.Expr, filter plan.Expr, result types.Type, s *scope) *Call {
	c := w.newCall(f, args, result, s)
	if filter != nil {
		c.Clauses = " FILTER (WHERE " + w.condition(filter, s) + ")"
	}
	return c
}

func isAndOr(e plan.Expr) bool {
	c, ok := e.(*plan.Call)
	return ok && (c.Func.Form == builtin.And || c.Func.Form == builtin.Or)
}
