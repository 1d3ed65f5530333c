package rules

import (
	"slices"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
)

// Prune drops the columns, CTEs and left joins that nothing reads.
func Prune(root plan.Branch) plan.Branch {
	return plan.Branch{Node: pruner{plan.SetOf(root.Columns...), map[*plan.CTE][]*plan.CTERef{}}.node(root.Node), Columns: root.Columns}
}

// A pruner goes from the root down, so by the time it meets a column it has seen all that could read it.
type pruner struct {
	needed plan.ColumnSet
	// readers has the CTERefs that have been met. They are copies, which their With may yet narrow.
	readers map[*plan.CTE][]*plan.CTERef
}

func (p pruner) expr(e plan.Expr) plan.Expr {
	plan.Walk(e, func(part plan.Expr) bool {
		if c, ok := part.(*plan.Column); ok {
			p.needed[c] = true
		}
		return true
	})
	return plan.MapExpr(e, nil, p.node)
}

func (p pruner) node(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Values:
		places := p.places(n.Columns)
		rows := lists.Map(n.Rows, func(row []plan.Expr) []plan.Expr { return lists.At(row, places) })
		return p.below(&plan.Values{Columns: lists.At(n.Columns, places), Rows: rows})
	case *plan.Project:
		items := lists.Filter(n.Items, func(it plan.Item) bool { return p.needed[it.Column] })
		if len(items) == 0 {
			return p.node(n.Input)
		}
		return p.below(&plan.Project{Input: n.Input, Items: items})
	case *plan.Aggregate:
		less := *n
		less.Calls = lists.Filter(n.Calls, func(c plan.AggregateCall) bool { return p.needed[c.Column] })
		less.Groupings = lists.Filter(n.Groupings, func(g plan.Grouping) bool { return p.needed[g.Column] })
		return p.below(&less)
	case *plan.Window:
		calls := lists.Filter(n.Calls, func(c plan.WindowCall) bool { return p.needed[c.Column] })
		if len(calls) == 0 {
			return p.node(n.Input)
		}
		return p.below(&plan.Window{Input: n.Input, Calls: calls})
	case *plan.Expand:
		if !p.needed[n.Ordinality] {
			return p.below(&plan.Expand{Input: n.Input, Calls: n.Calls})
		}
	case *plan.Join:
		return p.join(n)
	case *plan.SetOp:
		return p.setOp(n)
	case *plan.With:
		return p.with(n)
	case *plan.CTERef:
		reader := *n
		p.readers[n.CTE] = append(p.readers[n.CTE], &reader)
		return &reader
	}
	return p.below(n)
}

func (p pruner) below(n plan.Node) plan.Node {
	for _, b := range plan.Branches(n) {
		p.needed.Add(b.Columns...)
	}
	return plan.Mapper{Input: p.node}.Apply(plan.Mapper{Expr: p.expr}.Apply(n))
}

// join prunes a join, and drops a left join whose right side is not read. That needs each left row to match at most once,
// since two matches would repeat the row.
func (p pruner) join(n *plan.Join) plan.Node {
	if n.Kind == plan.Left && !plan.OutputSet(n.Right).Meets(p.needed) && n.MatchesOnce() {
		return p.node(n.Left)
	}
	pruned := plan.Mapper{Expr: p.expr}.Apply(n).(*plan.Join)
	// A lateral right side reads the left.
	pruned.Right = p.node(n.Right)
	pruned.Left = p.node(n.Left)
	return pruned
}

func (p pruner) setOp(n *plan.SetOp) plan.Node {
	if n.Kind != plan.Union || !n.All {
		return p.below(n)
	}
	places := p.places(n.Columns)
	less := &plan.SetOp{Kind: plan.Union, All: true, Columns: lists.At(n.Columns, places)}
	for _, b := range n.Branches {
		less.Branches = append(less.Branches, plan.Branch{Node: b.Node, Columns: lists.At(b.Columns, places)})
	}
	return p.below(less)
}

func (p pruner) with(n *plan.With) plan.Node {
	input := p.node(n.Input)
	refs := p.readers[n.CTE]
	delete(p.readers, n.CTE)
	if len(refs) == 0 {
		return input
	}
	var places []int
	for place := range n.Definition.Columns {
		if slices.ContainsFunc(refs, func(ref *plan.CTERef) bool { return p.needed[ref.Columns[place]] }) {
			places = append(places, place)
		}
	}
	for _, ref := range refs {
		ref.Columns = lists.At(ref.Columns, places)
	}
	columns := lists.At(n.Definition.Columns, places)
	p.needed.Add(columns...)
	return &plan.With{CTE: n.CTE, Definition: plan.Branch{Node: p.node(n.Definition.Node), Columns: columns}, Input: input}
}

func (p pruner) places(columns []*plan.Column) []int {
	var places []int
	for i, c := range columns {
		if p.needed[c] {
			places = append(places, i)
		}
	}
	return places
}

// dropRenames removes the Project items that only copy a column, and has their readers read the original.
func dropRenames(root plan.Branch) plan.Branch { return renamer{}.branch(root) }

// A renamer maps each copy to its original.
type renamer map[*plan.Column]*plan.Column

func (r renamer) original(c *plan.Column) *plan.Column {
	if original := r[c]; original != nil {
		return original
	}
	return c
}

func (r renamer) expr(e plan.Expr) plan.Expr {
	return plan.MapExpr(e, r.part, r.node)
}

func (r renamer) part(e plan.Expr) plan.Expr {
	if c, ok := e.(*plan.Column); ok {
		return r.original(c)
	}
	return e
}

func (r renamer) branch(b plan.Branch) plan.Branch {
	n := r.node(b.Node)
	return plan.Branch{Node: n, Columns: lists.Map(b.Columns, r.original)}
}

func (r renamer) node(n plan.Node) plan.Node {
	switch n := (plan.Mapper{Input: r.node, Expr: r.expr}).Apply(n).(type) {
	case *plan.Project:
		// A copy of an enclosing query's column stays, since an outer join can make the copy NULL.
		return plan.Computing(n.Input, lists.Filter(n.Items, func(it plan.Item) bool {
			c, ok := it.Expr.(*plan.Column)
			if ok && c.Typ == it.Column.Typ && plan.Yields(n.Input, c) {
				r[it.Column] = c
			}
			return r[it.Column] == nil
		})...)
	case *plan.SetOp:
		for i, b := range n.Branches {
			n.Branches[i].Columns = lists.Map(b.Columns, r.original)
		}
		return n
	case *plan.With:
		n.Definition.Columns = lists.Map(n.Definition.Columns, r.original)
		return n
	case *plan.Recursive:
		n.Anchor.Columns, n.Step.Columns = lists.Map(n.Anchor.Columns, r.original), lists.Map(n.Step.Columns, r.original)
		return n
	default:
		return n
	}
}
