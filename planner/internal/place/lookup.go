package place

import (
	"cmp"
	"slices"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
)

// This file chooses the lookup joins of a placed plan. lookup_chain.go orders the steps of one, and lookup_probe.go plans what it
// asks of each source.

const (
	// A lookup join takes on at most so many steps, and expressions of so many parts.
	mostLookupSteps, mostLookupParts = 64, 5_000
	// With an expression of several times usualParts, a row counts that many times. The engine is slow to plan such an
	// expression, and quick to run it.
	usualParts = 500
	// smallLookup is the most rows that Go handles, over all steps, in less time than the engine takes to start and handle them.
	smallLookup = 6_000
	// A lookup join that stops early may handle up to largeLookup rows, if it moves 1/lookupGain as many as the engine would read.
	largeLookup, lookupGain = 80_000, 4
	// mostWholeRows bounds a driver that is read whole, and mostStoppingRows one that may stop early.
	mostWholeRows, mostStoppingRows = 10_000, 60_000
	// A tentative lookup join takes up to 1/tentativeGain as many rows as it may spare, but no fewer than leastTentative.
	tentativeGain, leastTentative = 20, 500
)

// lookups finds the largest parts of a plan that are better run as lookup joins.
func (p *Placer) lookups(placed *plan.Placed) (found []*plan.Lookup) {
	if !p.Pushdown || p.Strategy != Lookup && p.Strategy != Auto && p.Strategy != "" {
		return nil
	}
	var search func(n plan.Node)
	search = func(n plan.Node) {
		if l := p.lookupFor(placed, n); l != nil {
			found = append(found, l)
			return
		}
		inputs, _ := plan.Parts(n)
		for _, input := range inputs {
			search(input)
		}
	}
	search(placed.Node)
	return found
}

// isOneLookup reports whether a lookup join is expected to run all of a plan.
func isOneLookup(placed *plan.Placed) bool {
	return len(placed.Lookups) > 0 && placed.Lookups[0].Replaces == placed.Node && !placed.Lookups[0].IsTentative
}

// lookupFor returns the best lookup join that gives the rows of n, or nil.
func (p *Placer) lookupFor(placed *plan.Placed, n plan.Node) *plan.Lookup {
	_, isLimit := n.(*plan.Limit)
	_, isSort := n.(*plan.Sort)
	isRoot, isForced := n == placed.Node, p.Strategy == Lookup
	// The engine would not keep the order of a Sort.
	var check lookupCheck
	if p.isCanceled() || isSort && !isRoot || !check.node(n) {
		return nil
	}
	weight := max(1, float64(check.parts)/usualParts)
	remotes := plan.Remotes(n)
	if len(remotes) < 2 || len(plan.Free(n)) > 0 || mayShowHiddenRows(n, remotes) {
		return nil
	}
	engineRows := 0.0
	var candidates []*lookupCandidate
	for _, driver := range remotes {
		engineRows += driver.Rows
		// Beneath other steps the engine starts anyway, so being small is no gain.
		if isRoot || isLimit || isForced {
			candidates = append(candidates, p.lookupCandidates(chainFrom(n, driver, driver))...)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *lookupCandidate) int { return cmp.Compare(a.handled, b.handled) })
	for _, c := range candidates {
		isSmall := isRoot && weight*c.handled <= smallLookup
		stopsEarly := c.stop != nil && weight*c.handled <= largeLookup && lookupGain*c.moved <= engineRows
		if (isForced || isSmall || stopsEarly) && c.write() {
			return c.lookup(n, columnsRead(placed, n))
		}
	}
	// A Limit further down may yet stop early.
	if weight == 1 && (isRoot || isLimit || !plan.Has[*plan.Limit](n)) {
		if c := p.tentativeLookup(n, isRoot); c != nil {
			return c.lookup(n, columnsRead(placed, n))
		}
	}
	return nil
}

// mayShowHiddenRows reports whether a plan drops rows here that a policy hides, and has a step that leaks. Such rows would fill
// a lookup join's batches, and so decide whether it gets as far as a row on which that step fails.
func mayShowHiddenRows(n plan.Node, remotes []*plan.Remote) bool {
	leaks := func(r *plan.Remote) bool { return plan.AnyStepLeaks(r.Input) }
	return plan.Has[*plan.Barrier](n) && (plan.AnyStepLeaks(n) || slices.ContainsFunc(remotes, leaks))
}

// tentativeLookup finds a driver whose filter may keep far fewer rows than we guess, as BETWEEN often does. The engine would
// read the other tables whole for those few.
func (p *Placer) tentativeLookup(n plan.Node, isRoot bool) *lookupCandidate {
	remotes := plan.Remotes(n)
	for _, driver := range remotes {
		// The others wait for the driver, so it must not be one that takes long to give its first row.
		if len(driver.Keys)+len(driver.Choices) > 0 || !plan.Has[*plan.Filter](driver.Input) || !givesRowsAtOnce(driver.Input) {
			continue
		}
		spared := 0.0
		for _, r := range remotes {
			if r != driver && len(r.Keys) == 0 {
				spared += r.Rows
			}
		}
		most := min(spared/tentativeGain, mostWholeRows)
		if most < leastTentative && !isRoot {
			continue
		}
		c := p.newLookupCandidate(chainFrom(n, driver, driver))
		if c == nil {
			continue
		}
		c.mostRows, c.isTentative = max(most, leastTentative), true
		if c.estimate() && c.handled <= max(smallLookup, spared/2) && c.write() {
			return c
		}
	}
	return nil
}

func givesRowsAtOnce(n plan.Node) bool {
	return !plan.Has[*plan.Aggregate](n) && !plan.Has[*plan.Window](n) && !plan.Has[*plan.Sort](n)
}

// columnsRead lists the columns of n that the rest of a plan reads.
func columnsRead(placed *plan.Placed, n plan.Node) []*plan.Column {
	if n == placed.Node {
		return placed.Columns
	}
	used := plan.Used(plan.Replace(placed.Node, n, plan.OneRow()))
	used.Add(placed.Columns...)
	return lists.Filter(plan.Outputs(n), func(c *plan.Column) bool { return used[c] })
}

// A lookupCheck finds whether a lookup join can run every step of a plan. Nothing may be volatile, since a lookup join may
// compute it again.
type lookupCheck struct {
	steps int
	// parts is the size of the largest expression.
	parts int
}

func (c *lookupCheck) node(n plan.Node) bool {
	if c.steps++; c.steps > mostLookupSteps {
		return false
	}
	var isKnown bool
	switch n := n.(type) {
	case *plan.Remote:
		return len(n.Shipments) == 0 && !plan.HasVolatile(n.Input)
	case *plan.Filter, *plan.Project, *plan.Barrier:
		isKnown = true
	case *plan.Join:
		isKnown = n.Kind != plan.Full
	case *plan.Limit:
		isKnown = (n.Count == nil || plan.IsConst(n.Count)) && (n.Offset == nil || plan.IsConst(n.Offset))
	case *plan.Sort:
		isKnown = lists.Every(n.Keys, func(k plan.SortKey) bool { return plan.IsOrderedHere(k.Expr.Type()) })
	}
	if !isKnown {
		return false
	}
	inputs, exprs := plan.Parts(n)
	return lists.Every(inputs, c.node) && lists.Every(exprs, c.expr)
}

func (c *lookupCheck) expr(e plan.Expr) bool {
	c.parts = max(c.parts, plan.Size(e))
	return c.parts <= mostLookupParts && !plan.IsVolatile(e) && !plan.Contains(e, func(part plan.Expr) bool {
		if operand, _, isNamed := plan.AsNamed(part); isNamed {
			c.steps++
			return c.steps > mostLookupSteps || !c.expr(operand.Expr) || subqueriesOf(operand.Expr) != nil
		}
		switch part := part.(type) {
		case *plan.Call:
			return part.Func.Eval == nil || plan.IsSourceCall(part)
		case *plan.Subquery:
			return !c.node(part.Plan) || subqueriesOf(part.Value) != nil
		}
		return false
	})
}

// subqueriesOf leaves out named operands, which are computed like any other expression.
func subqueriesOf(exprs ...plan.Expr) []*plan.Subquery {
	return lists.Filter(plan.Subqueries(exprs...), func(s *plan.Subquery) bool {
		_, _, isNamed := plan.AsNamed(s)
		return !isNamed
	})
}
