package duckdialect

import (
	"maps"
	"slices"

	"github.com/pgweave/pgweave/internal/plan"
)

// splitFullJoin writes one that has a subquery in ON as a left join, and the right side's rows that match nothing.
// DuckDB mixes up the columns of such a join.
func (p *program) splitFullJoin(n plan.Node) plan.Node {
	j, ok := n.(*plan.Join)
	if !ok || j.Kind != plan.Full || !slices.ContainsFunc(j.On, plan.HasSubquery) || slices.ContainsFunc(j.On, plan.IsVolatile) {
		return n
	}
	left, right := store(j.Left), store(j.Right)
	// reread gives the join over the stored sides, under new columns.
	reread := func(kind plan.JoinKind) *plan.Join {
		renamed := map[*plan.Column]plan.Expr{}
		side := func(stored *plan.With) plan.Node {
			ref := &plan.CTERef{CTE: stored.CTE}
			for _, c := range stored.Definition.Columns {
				ref.Columns = append(ref.Columns, p.newColumn(c.Typ))
			}
			maps.Copy(renamed, plan.Pairing(stored.Definition.Columns, ref.Columns))
			return ref
		}
		again := &plan.Join{Kind: kind, Left: side(left), Right: side(right)}
		for _, condition := range j.On {
			again.On = append(again.On, plan.Substitute(condition, renamed))
		}
		return again
	}

	matched, rest := reread(plan.Left), reread(plan.Inner)
	matches := &plan.Subquery{Kind: plan.Exists, Plan: plan.Where(rest.Left, rest.On...)}
	padding := &plan.Project{Input: plan.Where(rest.Right, plan.Not(matches))}
	for _, c := range left.Definition.Columns {
		padding.Items = append(padding.Items, plan.Item{Column: p.newColumn(c.Typ), Expr: plan.Null(c.Typ)})
	}
	// Stored, the NULLs are no constants, over which DuckDB's optimizer can fail.
	both := store(&plan.SetOp{Kind: plan.Union, All: true, Columns: plan.Outputs(j), Branches: []plan.Branch{
		{Node: matched, Columns: plan.Outputs(matched)},
		{Node: padding, Columns: slices.Concat(plan.Defined(padding), plan.Outputs(rest.Right))},
	}})
	left.Input, right.Input, both.Input = right, both, &plan.CTERef{CTE: both.CTE, Columns: plan.Outputs(j)}
	return left
}

// store leaves the Input to its caller.
func store(n plan.Node) *plan.With {
	return &plan.With{CTE: &plan.CTE{Name: "a full join"}, Definition: plan.Branch{Node: n, Columns: plan.Outputs(n)}}
}
