package duckdialect

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A reader says what the steps above a node make of the order of its rows.
type reader uint8

const (
	// ignoresOrder is a sort, a window or an aggregate, which reads all the rows before it gives one.
	ignoresOrder reader = iota
	// keepsOrder is the client or a LIMIT. DuckDB brings the rows of a sort there in their order, on any number of threads.
	keepsOrder
	// mixesOrder is a join on the way to those. It keeps the order of its rows only on one thread.
	mixesOrder
)

func (r reader) throughJoin() reader {
	if r == keepsOrder {
		return mixesOrder
	}
	return r
}

// mayRunInParallel reports whether a plan meets the terms of engine.Statement.Parallel. These do not:
//
//	SELECT array_agg(n) FROM generate_series(1, 1000000) n       -- the array would be out of order
//	SELECT sum(10 / n) FROM (SELECT n FROM t LIMIT 5) s          -- which rows count would change from run to run
//	SELECT * FROM t JOIN u USING (id)                            -- rows go out while t is being read
func mayRunInParallel(root plan.Node) bool {
	return threadCheck{}.allows(root, keepsOrder) && !plan.HasVolatile(root)
}

// A threadCheck has an entry for each CTE in sight, which says whether a reader that mixesOrder allows its definition.
type threadCheck map[*plan.CTE]bool

func (c threadCheck) allows(n plan.Node, above reader) bool {
	inputs, exprs := plan.Parts(n)
	below, isAllowed := above, true
	switch n := n.(type) {
	case *plan.Filter, *plan.Project, *plan.Barrier, *plan.View:
		// DuckDB makes a join of a subquery.
		if slices.ContainsFunc(exprs, plan.HasSubquery) {
			below = above.throughJoin()
		}
	case *plan.Join:
		below = above.throughJoin()
	case *plan.Limit:
		below, isAllowed = keepsOrder, above != mixesOrder && isSorted(n.Input)
	case *plan.Sort:
		below, isAllowed = ignoresOrder, above != mixesOrder
	case *plan.Aggregate:
		// The last digits of a sum of floats depend on the order that a subquery has asked for.
		below, isAllowed = ignoresOrder, !isSorted(n.Input) && !slices.ContainsFunc(n.Calls, aggregatesInOrder)
	case *plan.Window:
		// Without an ORDER BY of their own, users expect the rows in the window's order.
		isAllowed = above == ignoresOrder && !isSorted(n.Input) && !slices.ContainsFunc(n.Calls, framesInOrder)
	case *plan.With:
		if _, isKnown := c[n.CTE]; !isKnown {
			c[n.CTE] = c.allows(n.Definition.Node, mixesOrder)
		}
		return (c[n.CTE] || c.allows(n.Definition.Node, ignoresOrder)) && c.allows(n.Input, above)
	case *plan.CTERef:
		isAllowed = above == ignoresOrder || c[n.CTE]
	case *plan.Remote, *plan.Values, *plan.Expand, *plan.SetOp:
		isAllowed = above == ignoresOrder
	default:
		isAllowed = false
	}
	return isAllowed && lists.Every(inputs, func(in plan.Node) bool { return c.allows(in, below) }) &&
		lists.Every(plan.Subqueries(exprs...), func(s *plan.Subquery) bool { return c.allows(s.Plan, below.throughJoin()) })
}

func isSorted(n plan.Node) bool {
	switch n.(type) {
	case *plan.Filter, *plan.Project, *plan.Barrier, *plan.View, *plan.Limit:
		inputs, _ := plan.Parts(n)
		return isSorted(inputs[0])
	case *plan.Sort:
		return true
	}
	return false
}

func aggregatesInOrder(c plan.AggregateCall) bool {
	return len(c.Order) == 0 && c.Func.FollowsRowOrder()
}

// framesInOrder also holds for an aggregate that must see its frame's rows in order, since threads may each take a part of them.
func framesInOrder(c plan.WindowCall) bool {
	if len(c.Order) == 0 {
		return c.Func.FollowsRowOrder() || c.Frame.Unit == plan.Rows
	}
	result := c.Column.Typ.OID
	return isRangeWithOffset(c) || c.Func.Kind != builtin.Window && (c.Func.FollowsRowOrder() || result == types.Float4 || result == types.Float8)
}
