package place

import (
	"slices"

	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

const (
	// worthGrouping is the largest ratio of groups to rows at which a source is asked to group.
	worthGrouping = 0.5
	// Past manyGroups, a row store's hash table outgrows the processor's cache, and hashing a key takes twice as long as
	// sending it. Removing duplicates there must then reach the stricter ratio worthManyGroups.
	manyGroups      = 100_000
	worthManyGroups = 1.0 / 16
)

// A groupTarget is a Remote or a union that could be grouped early: only joins, filters and projections lie between it and the
// Aggregate.
type groupTarget struct {
	node plan.Node
	// padded is set on the right side of a left join, where the join may put NULLs in place of its columns.
	padded bool
}

// preaggregate has a source partly group the largest input of an Aggregate, so that it sends fewer rows. The partial
// grouping's keys include every column of that input which the joins and filters in between read.
func (p *Placer) preaggregate(n *plan.Aggregate) plan.Node {
	if p.isCanceled() || p.noGrouping || plan.HasVolatile(n) || p.mustSend(n) {
		return n
	}
	n = inlineProjections(n)
	var largest groupTarget
	for _, s := range groupTargets(n.Input, false) {
		if largest.node == nil || p.Model.Rows(s.node) > p.Model.Rows(largest.node) {
			largest = s
		}
	}
	if largest.node == nil {
		return n
	}
	grouped := p.groupEarly(n, largest)
	if r := asRemote(largest.node); grouped == plan.Node(n) && r != nil && len(r.Columns) > 0 && !largest.padded {
		grouped = plan.ApplyToNode(p.Observer, "groupUnmatched", n, func(n *plan.Aggregate) plan.Node { return p.groupUnmatched(n, r) })
	}
	p.hasGrouped = p.hasGrouped || grouped != plan.Node(n)
	return grouped
}

// groupEarly splits an Aggregate at a target, or returns it as it is.
func (p *Placer) groupEarly(n *plan.Aggregate, largest groupTarget) plan.Node {
	s := newSplit(p, n, largest)
	partial, ok := s.divide()
	if !ok {
		return n
	}
	var grouped plan.Node
	if r, ok := largest.node.(*plan.Remote); ok {
		grouped = p.groupCheaply(r, partial, s.mayInventRow())
	} else {
		grouped = p.groupBranches(largest.node.(*plan.SetOp), partial, s.mayInventRow())
	}
	if grouped == nil {
		return n
	}
	s.top.Input = plan.Replace(n.Input, largest.node, grouped)
	return plan.Computing(s.top, s.results...)
}

// inlineProjections merges the Projects directly below an Aggregate into the Aggregate's own expressions.
func inlineProjections(n *plan.Aggregate) *plan.Aggregate {
	project, ok := n.Input.(*plan.Project)
	if !ok {
		return n
	}
	definitions := plan.Definitions(project.Items)
	merged := plan.Mapper{Input: func(plan.Node) plan.Node { return project.Input }, Expr: func(e plan.Expr) plan.Expr {
		inlined, inlines := plan.Inline(e, definitions)
		ok = ok && inlines
		return inlined
	}}.Apply(n)
	if !ok {
		return n
	}
	return inlineProjections(merged.(*plan.Aggregate))
}

func groupTargets(n plan.Node, padded bool) []groupTarget {
	switch n := n.(type) {
	case *plan.Remote, *plan.SetOp:
		return []groupTarget{{n, padded}}
	case *plan.Filter:
		return groupTargets(n.Input, padded)
	case *plan.Project:
		return groupTargets(n.Input, padded)
	case *plan.Join:
		switch {
		case n.Kind == plan.Semi || n.Kind == plan.Anti || n.Kind != plan.Full && n.IsLateral():
			return groupTargets(n.Left, padded)
		case n.Kind != plan.Full:
			return append(groupTargets(n.Left, padded), groupTargets(n.Right, padded || n.Kind == plan.Left)...)
		}
	}
	return nil
}

// groupRemote returns a Remote that applies the partial grouping to r's rows. It returns nil if the source cannot do so, or
// would send nearly as many rows.
func (p *Placer) groupRemote(r *plan.Remote, partial *plan.Aggregate, mayInventRow bool) plan.Node {
	partial.Input = r.Input
	if p.Model.Rows(partial) > worthGrouping*p.Model.Rows(r) {
		return nil
	}
	if p.Dialects[r.Source].GuessesGroups && !p.isCutting {
		partial = plan.ApplyToNode(p.Observer, "hideStatistics", partial, p.hideStatistics).(*plan.Aggregate)
	}
	if grouped := p.remote(p.withoutEmptyGroup(partial, mayInventRow)); grouped != nil {
		return grouped
	}
	return nil
}

// withoutEmptyGroup adds HAVING count(*) > 0 if needed is set. Without it, an Aggregate with no keys returns one row for an
// empty input.
func (p *Placer) withoutEmptyGroup(partial *plan.Aggregate, needed bool) plan.Node {
	if !needed {
		return partial
	}
	count := plan.AggregateCall{Column: p.Columns.New("count", types.Int8.Type()), Func: plan.Overload("count")}
	partial.Calls = append(partial.Calls, count)
	return plan.Where(partial, plan.Compare(">", count.Column, plan.Int(types.Int8, 0)))
}

// groupBranches groups each branch of a union by itself. It gives nil where no source would take part.
func (p *Placer) groupBranches(union *plan.SetOp, partial *plan.Aggregate, mayInventRow bool) plan.Node {
	grouped := &plan.SetOp{Kind: plan.Union, All: true, Columns: plan.Defined(partial)}
	before, after := 0.0, 0.0
	for _, b := range union.Branches {
		columns := plan.Pairing(union.Columns, b.Columns)
		own := plan.Mapper{Expr: func(e plan.Expr) plan.Expr { return plan.Substitute(e, columns) }}.Apply(partial).(*plan.Aggregate)
		own.Input = b.Node
		for i, k := range own.Keys {
			own.Keys[i].Column = p.Columns.New(k.Column.Name, k.Column.Typ)
		}
		for i, c := range own.Calls {
			own.Calls[i].Column = p.Columns.New(c.Column.Name, c.Column.Typ)
		}
		branch := plan.Branch{Columns: plan.Defined(own)}
		if filter, ok := p.withoutEmptyGroup(own, mayInventRow).(*plan.Filter); ok {
			branch.Node = plan.Where(p.groupBranch(own), filter.Conditions...)
		} else {
			branch.Node = p.groupBranch(own)
		}
		grouped.Branches = append(grouped.Branches, branch)
		before, after = before+p.rowsSent(b.Node), after+p.rowsSent(branch.Node)
	}
	if after >= before {
		return nil
	}
	return grouped
}

func (p *Placer) groupBranch(n *plan.Aggregate) plan.Node {
	n = inlineProjections(n)
	if r, ok := n.Input.(*plan.Remote); ok {
		whole := *n
		if grouped := p.groupRemote(r, &whole, false); grouped != nil {
			return grouped
		}
	}
	return p.preaggregate(n)
}

// sent estimates the rows that a placed plan takes from its sources.
func (p *Placer) rowsSent(n plan.Node) (rows float64) {
	for _, r := range plan.Remotes(n) {
		rows += p.Model.Rows(r)
	}
	return rows
}

// deduplicate has a Remote send only the distinct values of the columns in read. It is for semi joins, anti joins and IN, to
// which duplicates make no difference.
func (p *Placer) deduplicate(n plan.Node, read plan.ColumnSet) plan.Node {
	r, ok := n.(*plan.Remote)
	if !ok {
		return n
	}
	distinct := &plan.Aggregate{Input: r.Input}
	for _, c := range r.Columns {
		if read[c] && !slices.ContainsFunc(distinct.Keys, func(k plan.Item) bool { return k.Column == c }) {
			if !types.EqualIsSame(c.Typ) {
				return n
			}
			distinct.Keys = append(distinct.Keys, plan.Item{Column: c, Expr: c})
		}
	}
	if len(distinct.Keys) == 0 {
		return p.capped(n, nil, 1)
	}
	if !p.Dialects[r.Source].Columnar && p.Model.Rows(distinct) > max(manyGroups, worthManyGroups*p.Model.Rows(r)) {
		return n
	}
	if grouped := p.groupRemote(r, distinct, false); grouped != nil {
		return grouped
	}
	return n
}
