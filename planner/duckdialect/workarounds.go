package duckdialect

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// This file and the files workaround_*.go have all that works around a fault of DuckDB's, each with a query that shows it.
// Try those again after an upgrade. engine/engine.go lists the optimizers that are off. The queries read these tables:
//
//	WITH t(id, n) AS (VALUES (1, 1), (2, 0), (3, 5)), u(id, n) AS (VALUES (1, 1), (2, 2), (3, NULL))

// rewrites lists the work-arounds that rewrite the engine's plan, in the order in which they run. A DuckDB source does not get
// them.
func (p *program) rewrites() []func(plan.Node) plan.Node {
	return []func(plan.Node) plan.Node{
		p.keepGrandTotal, p.splitFullJoin, lateralConditions, p.lazyWindowArguments, p.carryFloats, capNestedRecursion, p.constantWindowKeys,
	}
}

// workaround refuses the steps that DuckDB gets wrong and that no rewrite has mended.
func (d duck) workaround(n plan.Node) (plan.Node, error) {
	switch n := n.(type) {
	case *plan.Aggregate:
		if d.program == nil && losesGrandTotal(n) {
			return n, &sqlgen.Refusal{Construct: "ROLLUP, CUBE or an empty grouping set in a correlated subquery"}
		}
	case *plan.Join:
		if mixesColumns(n) {
			return n, &sqlgen.Refusal{Construct: "this subquery in a full join's condition"}
		}
		return withOneCondition(n), nil
	case *plan.With:
		return storedWhole(n), nil
	}
	return n, nil
}

// faultyFeatures are those that DuckDB has and gets wrong. In a correlated IN, it can take a NULL among one enclosing row's
// values for one among every row's. This gives NULL for each row, and not only for id 2:
//
//	SELECT id + 100 IN (SELECT nullif(t.id, 2) FROM u
//		LEFT JOIN LATERAL (SELECT 1 FROM u v WHERE v.n = u.n AND (SELECT false FROM u LIMIT 1)) r ON true) FROM t
const faultyFeatures = sqlgen.CorrelatedIn

// losesEmptyGroup gives each correlated aggregate HAVING count(*) >= 0. Without that, one over no rows gives no row beneath
// a union, a window or a CTE. This gives 1 in place of 2 for the ids 2 and 3:
//
//	SELECT (SELECT count(*) FROM (SELECT max(u.id) FROM u WHERE u.n = t.n UNION ALL SELECT 1) s) FROM t
const losesEmptyGroup = true

// withOneCondition wraps the conditions of a join without a key in one COALESCE, where one of them is no comparison.
// DuckDB can misread its columns in a join on an inequality and something else. The query that met it is
// left-join-on-an-inequality-and-more, in test/conformance; these small tables do not show it.
func withOneCondition(n *plan.Join) *plan.Join {
	isComparison := func(c plan.Expr) bool {
		_, ok := plan.AsComparison(c)
		return ok
	}
	if len(n.On) < 2 || lists.Every(n.On, isComparison) || slices.ContainsFunc(n.On, n.IsKey) {
		return n
	}
	return &plan.Join{Kind: n.Kind, Left: n.Left, Right: n.Right, On: []plan.Expr{plan.Coalesce(plan.And(n.On...), plan.Bool(false))}}
}

// over keeps dense_rank out of a window without an order, where it can crash DuckDB. All rows are peers there, so rank is the same.
// The query that met it is quirk-dense-rank-without-an-order, in test/conformance; these small tables do not show it.
func over(c *sqlgen.Call, w sqlgen.Window) (sqlgen.Window, bool) {
	if c.Func.Name == "dense_rank" && len(w.Order) == 0 {
		c.Func = builtin.Find("rank")
	}
	return w, !endsOnStaleMemory(w)
}

// endsOnStaleMemory holds for RANGE BETWEEN UNBOUNDED PRECEDING AND n PRECEDING. DuckDB starts its search for the end of
// that frame from memory that it has not set, and then now and again ends the frame between two peers. This gives 1, 1, 3
// in place of 2, 2, 3, depending on the statements that ran before:
//
//	SELECT count(*) OVER (ORDER BY x RANGE BETWEEN UNBOUNDED PRECEDING AND 0 PRECEDING) FROM (VALUES (1), (1), (2)) v(x)
func endsOnStaleMemory(w sqlgen.Window) bool {
	return w.Unit == "RANGE" && w.Start.Kind == plan.UnboundedPreceding && w.End.Kind == plan.Preceding
}

// constantWindowKeys makes columns of a window's keys that hold a call of constants. Such a call fails, or it would have
// been folded, so alwaysFails declares it volatile. And DuckDB takes nothing volatile in a window's keys:
//
//	SELECT rank() OVER (ORDER BY CASE WHEN n < 0 THEN random() END) FROM t
func (p *program) constantWindowKeys(n plan.Node) plan.Node {
	if _, ok := n.(*plan.Window); !ok {
		return n
	}
	window := plan.Mapper{Expr: func(e plan.Expr) plan.Expr { return e }}.Apply(n).(*plan.Window)
	var items []plan.Item
	extract := func(key *plan.Expr) {
		if plan.Contains(*key, isCallOfConstants) {
			column := p.newColumn((*key).Type())
			items, *key = append(items, plan.Item{Column: column, Expr: *key}), column
		}
	}
	for _, call := range window.Calls {
		for i := range call.Partition {
			extract(&call.Partition[i])
		}
		for i := range call.Order {
			extract(&call.Order[i].Expr)
		}
	}
	window.Input = plan.Computing(window.Input, items...)
	return window
}

func isCallOfConstants(e plan.Expr) bool {
	c, ok := e.(*plan.Call)
	return ok && plan.AllConst(c.Args)
}
