package rules

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
)

// narrowCTEs keeps a CTE from computing the rows that none of its readers wants. In
//
//	WITH s AS (SELECT year, sum(n) FROM t GROUP BY year) SELECT * FROM s a, s b WHERE a.year = 2023 AND b.year = 2024
//
// the definition gets year = 2023 OR year = 2024. The readers keep their own conditions. It goes from the root down, so that
// the conditions go on into the CTEs that the definition reads in turn.
func (r *Rewriter) narrowCTEs(root plan.Node) plan.Node {
	// wanted has, for each reader that has been met, its conditions on each of the CTE's columns.
	wanted := map[*plan.CTE][][][]plan.Expr{}
	var descend func(plan.Node) plan.Node
	descend = func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.CTERef:
			wanted[n.CTE] = append(wanted[n.CTE], testsOf(n, nil))
		case *plan.Filter:
			if reader, ok := n.Input.(*plan.CTERef); ok {
				wanted[reader.CTE] = append(wanted[reader.CTE], testsOf(reader, n.Conditions))
				return inSubqueries(n, descend)
			}
		case *plan.With:
			input, definition := descend(n.Input), n.Definition
			if conditions := wantedByAny(definition.Columns, wanted[n.CTE]); conditions != nil && !plan.HasVolatile(definition.Node) {
				definition.Node = r.push(definition.Node, conditions)
			}
			delete(wanted, n.CTE)
			definition.Node = descend(definition.Node)
			return &plan.With{CTE: n.CTE, Definition: definition, Input: input}
		}
		return plan.MapBelow(n, descend)
	}
	return descend(root)
}

// testsOf lists, for each of a reader's columns, the conditions that compare it with constants. Any other condition might tell
// equal values apart, as n::text does 1.0 and 1.00, and would then drop only some of a group's rows.
func testsOf(reader *plan.CTERef, conditions []plan.Expr) [][]plan.Expr {
	return lists.Map(reader.Columns, func(column *plan.Column) []plan.Expr {
		return lists.Filter(conditions, func(c plan.Expr) bool { return plan.Reads(c)[column] && comparesWithConstants(c, column) })
	})
}

func comparesWithConstants(condition plan.Expr, column *plan.Column) bool {
	c, ok := condition.(*plan.Call)
	switch {
	case !ok:
		return false
	case c.Func.Form == builtin.And || c.Func.Form == builtin.Or:
		return lists.Every(c.Args, func(arg plan.Expr) bool { return comparesWithConstants(arg, column) })
	}
	return isConstantTest(c) && plan.Unwidened(c.Args[0]) == plan.Expr(column) && !plan.CanFail(c)
}

// wantedByAny returns a condition for each column that every reader tests: the OR of their tests. A condition on one column
// can go further down than one on several, which may come from different tables.
func wantedByAny(columns []*plan.Column, readers [][][]plan.Expr) (conditions []plan.Expr) {
	if len(readers) == 0 || len(readers) > longestCompared {
		return nil
	}
	for place, column := range columns {
		if slices.ContainsFunc(readers, func(tests [][]plan.Expr) bool { return len(tests[place]) == 0 }) {
			continue
		}
		var arms []plan.Expr
		for _, tests := range readers {
			arm := plan.And(tests[place]...)
			for own := range plan.Reads(arm) {
				arm = plan.Substitute(arm, definitions{own: column})
			}
			if !containsEqual(arms, arm) {
				arms = append(arms, arm)
			}
		}
		conditions = append(conditions, plan.Or(arms...))
	}
	return conditions
}
