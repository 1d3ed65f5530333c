package duckdialect

import (
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// storedWhole makes DuckDB store all of a CTE that has several readers before any of them starts. It streams the rows to a
// reader under a LIMIT or an OFFSET, and waits for that reader once a few chunks are unread. If the reader's join is waiting
// for another, which needs all the rows, this never ends:
//
//	WITH c AS MATERIALIZED (SELECT * FROM range(300000) r(i)) SELECT a.i FROM c a JOIN c b ON a.i = b.i + 1 LIMIT 10
//
// No setting turns that off, but DuckDB streams no CTE that has a recursion in it. So the CTE gets one that changes nothing.
func storedWhole(n *plan.With) *plan.With {
	readers := lists.Filter(plan.All[*plan.CTERef](n.Input), func(reader *plan.CTERef) bool { return reader.CTE == n.CTE })
	if len(readers) < 2 {
		return n
	}
	stored := *n
	stored.Definition.Node = plan.Where(n.Definition.Node, &plan.Subquery{Kind: plan.Exists, Plan: recursionOfOneRow()})
	return &stored
}

// recursionOfOneRow is WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n FROM r).
func recursionOfOneRow() *plan.Recursive {
	column := func() []*plan.Column { return []*plan.Column{{Typ: types.Int4.Type()}} }
	working, first, again := &plan.CTE{Name: "once"}, column(), column()
	return &plan.Recursive{
		CTE: working, Columns: column(),
		Anchor: plan.Branch{Node: &plan.Values{Columns: first, Rows: [][]plan.Expr{{plan.Int(types.Int4, 1)}}}, Columns: first},
		Step:   plan.Branch{Node: &plan.CTERef{CTE: working, Columns: again}, Columns: again},
	}
}
