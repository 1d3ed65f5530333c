package rules

import (
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
)

// mostCopiedSteps bounds what inlineCTEs adds to a plan. A chain of CTEs that each read the last one twice doubles at each link.
const mostCopiedSteps = 2000

// inlineCTEs gives each reader of a NOT MATERIALIZED CTE its own copy, into which its filters and keys can go. As in
// PostgreSQL, a volatile or recursive CTE stays shared.
func (r *Rewriter) inlineCTEs(n plan.Node) plan.Node {
	w, ok := n.(*plan.With)
	if !ok || !w.CTE.IsInlined || plan.HasVolatile(w.Definition.Node) || plan.Has[*plan.Recursive](w.Definition.Node) {
		return n
	}
	readers := countReaders(w)[w]
	steps := readers * len(plan.All[plan.Node](w.Definition.Node))
	if readers < 2 || r.copiedSteps+steps > mostCopiedSteps {
		return n
	}
	r.copiedSteps += steps
	return plan.Rewrite(w.Input, func(n plan.Node) plan.Node {
		if reader, ok := n.(*plan.CTERef); ok && reader.CTE == w.CTE {
			return renamed(r.copied(w.Definition), reader.Columns)
		}
		return n
	})
}

// copied returns a copy of a branch that defines new columns.
func (r *Rewriter) copied(b plan.Branch) plan.Branch {
	fresh := renamer{}
	plan.Visit(b.Node, func(n plan.Node, _ []plan.Expr) {
		for _, c := range plan.Defined(n) {
			fresh[c] = r.Columns.New(c.Name, c.Typ)
		}
	})
	return plan.Branch{Node: plan.Rewrite(b.Node, fresh.redefine), Columns: lists.Map(b.Columns, fresh.original)}
}

// redefine copies one node, renaming every column that it reads or defines.
func (r renamer) redefine(n plan.Node) plan.Node {
	all := func(columns []*plan.Column) []*plan.Column { return lists.Map(columns, r.original) }
	n = plan.MapParts(n, r.part)
	for i, it := range plan.Items(n) {
		plan.Items(n)[i].Column = r.original(it.Column)
	}
	switch n := n.(type) {
	case *plan.Scan:
		return &plan.Scan{Table: n.Table, Columns: all(n.Columns)}
	case *plan.CTERef:
		return &plan.CTERef{CTE: n.CTE, Columns: all(n.Columns)}
	case *plan.Values:
		n.Columns = all(n.Columns)
	case *plan.View:
		n.Columns = all(n.Columns)
	case *plan.With:
		n.Definition.Columns = all(n.Definition.Columns)
	case *plan.SetOp:
		n.Columns = all(n.Columns)
		for i, b := range n.Branches {
			n.Branches[i].Columns = all(b.Columns)
		}
	case *plan.Aggregate:
		for i, c := range n.Calls {
			n.Calls[i].Column = r.original(c.Column)
		}
		n.Groupings = lists.Map(n.Groupings, func(g plan.Grouping) plan.Grouping { return plan.Grouping{Column: r.original(g.Column), Keys: g.Keys} })
	case *plan.Window:
		for i, c := range n.Calls {
			n.Calls[i].Column = r.original(c.Column)
		}
	case *plan.Expand:
		n.Ordinality = r.original(n.Ordinality)
		for i, c := range n.Calls {
			n.Calls[i].Columns = all(c.Columns)
		}
	}
	return n
}
