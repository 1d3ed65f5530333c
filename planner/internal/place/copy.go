package place

import (
	"slices"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
)

// These build a union that takes the place of a plan. The union has that plan's columns, so the steps above need no change,
// and each branch is a copy with columns of its own.

func (p *Placer) another(c *plan.Column) *plan.Column {
	fresh := p.Columns.New(c.Name, c.Typ)
	fresh.CanFail = c.CanFail
	return fresh
}

// withColumns adds to items those of n's columns that are wanted and missing.
func withColumns(items []plan.Item, n plan.Node, wanted plan.ColumnSet) []plan.Item {
	for _, c := range plan.Outputs(n) {
		if wanted[c] && !slices.ContainsFunc(items, func(it plan.Item) bool { return it.Column == c }) {
			items = append(items, plan.Item{Column: c, Expr: c})
		}
	}
	return items
}

func unionOf(items []plan.Item, branches ...plan.Branch) *plan.SetOp {
	columns := lists.Map(items, func(it plan.Item) *plan.Column { return it.Column })
	return &plan.SetOp{Kind: plan.Union, All: true, Columns: columns, Branches: branches}
}

// copyOf gives a copy of n with fresh columns, which yields the items' expressions. It fails for a plan with subqueries, or
// with other steps than filters, projections, joins and groupings.
func (p *Placer) copyOf(n plan.Node, items []plan.Item) (copied plan.Branch, ok bool) {
	ok = true
	fresh := map[*plan.Column]plan.Expr{}
	rename := func(c *plan.Column) *plan.Column {
		renamed := p.another(c)
		fresh[c] = renamed
		return renamed
	}
	n = plan.Rewrite(n, func(n plan.Node) plan.Node {
		n = plan.Mapper{Expr: func(e plan.Expr) plan.Expr {
			ok = ok && !plan.HasSubquery(e)
			return plan.Substitute(e, fresh)
		}}.Apply(n)
		switch n := n.(type) {
		case *plan.Scan:
			return &plan.Scan{Table: n.Table, Columns: lists.Map(n.Columns, rename)}
		case *plan.Aggregate:
			ok = ok && n.Groupings == nil
			for i, c := range n.Calls {
				n.Calls[i].Column = rename(c.Column)
			}
		case *plan.Project, *plan.Filter, *plan.Join, *plan.Barrier:
		default:
			ok = false
		}
		own := plan.Items(n)
		for i, it := range own {
			own[i].Column = rename(it.Column)
		}
		return n
	})
	var computed []plan.Item
	for _, it := range items {
		e := plan.Substitute(it.Expr, fresh)
		column, isColumn := e.(*plan.Column)
		if !isColumn {
			column = p.another(it.Column)
			p.Model.Expect(e, p.Model.Distinct(it.Expr))
			computed = append(computed, plan.Item{Column: column, Expr: e})
		}
		copied.Columns = append(copied.Columns, column)
	}
	copied.Node = plan.Computing(n, computed...)
	return copied, ok
}
