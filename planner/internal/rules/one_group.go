package rules

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// stopAtOneGroup turns a DISTINCT whose keys are the same in every row into LIMIT 1, as PostgreSQL does:
//
//	SELECT DISTINCT status FROM orders WHERE status = 'open'
func stopAtOneGroup(n plan.Node) plan.Node {
	group, ok := n.(*plan.Aggregate)
	if !ok || len(group.Keys) == 0 || len(group.Calls)+len(group.Groupings) > 0 || group.Sets != nil ||
		!lists.Every(group.Keys, func(k plan.Item) bool { return hasOneValue(group.Input, k.Expr) }) || plan.HasVolatile(group) {
		return n
	}
	return plan.Computing(&plan.Limit{Input: group.Input, Count: plan.Int(types.Int8, 1)}, group.Keys...)
}

// hasOneValue reports whether e is equal in all of n's rows. It does not look beneath an outer join, which may add NULLs.
func hasOneValue(n plan.Node, e plan.Expr) bool {
	if !plan.Reads(e).AnyFrom(n) {
		return true
	}
	switch n := n.(type) {
	case *plan.Filter:
		return slices.ContainsFunc(n.Conditions, func(c plan.Expr) bool { return fixes(c, e, n) }) || hasOneValue(n.Input, e)
	case *plan.Project:
		definitions := plan.Definitions(n.Items)
		// Inline would refuse a subquery.
		if column, ok := e.(*plan.Column); ok && definitions[column] != nil {
			return hasOneValue(n.Input, definitions[column])
		}
		below, ok := plan.Inline(e, definitions)
		return ok && hasOneValue(n.Input, below)
	case *plan.Join:
		reads := plan.Reads(e)
		return n.Kind == plan.Inner && !n.IsLateral() &&
			(reads.AllFrom(n.Left) && hasOneValue(n.Left, e) || reads.AllFrom(n.Right) && hasOneValue(n.Right, e))
	}
	return false
}

// fixes reports whether a condition equates e with a constant, or with a column from outside n. An equality that depends on the
// time zone does not count, since two local times can be one instant.
func fixes(condition, e plan.Expr, n plan.Node) bool {
	c, ok := plan.AsComparison(condition)
	if !ok || !c.Func.IsEquality() || c.Func.Volatility != builtin.Immutable {
		return false
	}
	side := slices.IndexFunc(c.Args, func(arg plan.Expr) bool { return plan.Equal(plan.Unwidened(arg), plan.Unwidened(e)) })
	return side >= 0 && !plan.Reads(c.Args[1-side]).AnyFrom(n)
}
