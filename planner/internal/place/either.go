package place

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/cost"
	"github.com/pgweave/pgweave/planner/internal/rules"
	"github.com/pgweave/pgweave/planner/plan"
)

// This file plans the bind joins that are more than one list of keys. An OR across joined tables becomes an OR of key lists:
//
//	c.segment = 'Enterprise' OR p.brand = 'Acme'     s.customer_id IN (...) OR s.product_id IN (...)
//
// An inequality with another source's rows becomes a bound:
//
//	s.sold_at >= t.opened_at                         s.sold_at >= the least opened_at

const (
	// worthWaiting is the largest ratio of another Remote's rows to its own for which a Remote waits for such keys.
	worthWaiting = 0.25
	// boundShare is the share of rows that is expected within a bound from a filtered table.
	boundShare = 0.5
)

// A choiceCandidate is a KeyChoice, and the Remote that it would be added to.
type choiceCandidate struct {
	plan.KeyChoice
	to *plan.Remote
}

// equalitiesOf gives the bind join that a condition allows from one Remote to another, if any.
func equalitiesOf(condition plan.Expr, to, from *plan.Remote) (filters []plan.KeyFilter) {
	c, ok := plan.AsComparison(condition)
	if !ok || !c.Func.IsEquality() || !plan.IsMovable(c) {
		return nil
	}
	for _, c := range []*plan.Call{c, plan.Commute(c)} {
		if c != nil && readsOnly(c.Args[0], to) && readsOnly(c.Args[1], from) {
			filters = append(filters, plan.KeyFilter{From: from, Key: c.Args[1], Op: c.Func, Value: c.Args[0]})
		}
	}
	return filters
}

func readsOnly(e plan.Expr, n plan.Node) bool {
	reads := plan.Reads(e)
	return len(reads) > 0 && reads.AllFrom(n)
}

// isBound reports whether c is an inequality that holds for the least or the greatest key if it holds for any. A local time
// is no such key for a timestamptz, since clocks go back.
func isBound(c *plan.Call) bool {
	key := c.Args[1].Type().OID
	return !c.Func.IsEquality() && c.Func.Name != "<>" && (isExact(c.Args[1]) || key.IsCalendar()) &&
		(c.Func.Volatility == builtin.Immutable || key == types.Timestamptz)
}

// either adds a candidate for each OR among the conditions, which the rows of n must pass.
func (l *candidateFinder) either(n plan.Node, conditions []plan.Expr) {
	for _, condition := range conditions {
		or, ok := plan.AsForm(condition, builtin.Or)
		if !ok || len(or.Args) > longChain || l.orsTried >= longChain {
			continue
		}
		l.orsTried++
		leaves := joinLeaves(n)
		for _, to := range leaves {
			if to.padded || len(leaves) > longChain {
				continue
			}
			choice := lists.Map(or.Args, func(arm plan.Expr) plan.KeyArm { return l.armOf(n, plan.Conjuncts(arm), to.Remote, leaves) })
			if !slices.ContainsFunc(choice, plan.KeyArm.IsEmpty) && len(plan.KeyChoice(choice).Keys()) > 0 {
				l.choices = append(l.choices, choiceCandidate{KeyChoice: choice, to: to.Remote})
			}
		}
	}
}

// armOf gives what the conditions of one arm of an OR say about the rows of to.
func (l *candidateFinder) armOf(n plan.Node, conditions []plan.Expr, to *plan.Remote, leaves []joinLeaf) (arm plan.KeyArm) {
	conditions = lists.Filter(conditions, plan.IsMovable)
	arm.Own = lists.Filter(conditions, func(c plan.Expr) bool { return readsOnly(c, to) })
	for _, from := range leaves {
		rows, definitions := plan.Node(from.Remote), map[*plan.Column]plan.Expr(nil)
		if project := l.projects[from.Remote]; project != nil {
			rows, definitions = project, plan.Definitions(project.Items)
		}
		tests := lists.Filter(conditions, func(c plan.Expr) bool { return readsOnly(c, rows) })
		// c.name IS NULL also holds for a sale that has no customer.
		if from.Remote == to || len(tests) == 0 || from.padded && len(rules.NonNullColumns(tests...)) == 0 {
			continue
		}
		where, ok := plan.Inline(plan.And(tests...), definitions)
		if filters := joinKeys(n, to, from.Remote); ok && filters != nil && plan.IsMovable(where) && plan.Reads(where).AllFrom(from.Remote) {
			// A NULL is no key anyway.
			if !plan.Equal(where, plan.Not(plan.IsNull(filters[0].Key))) {
				filters[0].Where = where
			}
			arm.Keys = append(arm.Keys, filters[0])
		}
	}
	return arm
}

// joinKeys gives the equalities of the join in n where two Remotes meet. They hold in every row that has a row of both.
func joinKeys(n plan.Node, to, from *plan.Remote) (filters []plan.KeyFilter) {
	has := func(n plan.Node, r *plan.Remote) bool {
		return slices.ContainsFunc(joinLeaves(n), func(leaf joinLeaf) bool { return leaf.Remote == r })
	}
	inputs, conditions := plan.Parts(n)
	for _, input := range inputs {
		if has(input, to) && has(input, from) {
			return joinKeys(input, to, from)
		}
	}
	for _, c := range conditions {
		filters = append(filters, equalitiesOf(c, to, from)...)
	}
	return filters
}

// longestList is how many keys a Remote takes in one list of a KeyChoice.
func (p *Placer) longestList(to *plan.Remote, f plan.KeyFilter) int {
	d := p.Dialects[to.Source]
	if d.Scans {
		return 0
	}
	// A server can hash a list only if it has the value's type.
	if t := f.Key.Type().OID; t.IsInteger() && t == f.Value.Type().OID {
		return max(d.MaxKeys, d.MaxArrayKeys)
	}
	return d.MaxKeys
}

// tryChoice adds a KeyChoice to its Remote, less the parts that the source cannot test or that are not worth the wait.
func (p *Placer) tryChoice(c choiceCandidate) {
	to, isForced := c.to, p.Strategy == Bind
	if !isForced && to.Rows*cost.Width(to.Columns) < worthNarrowing {
		return
	}
	takes := func(condition plan.Expr) bool { return p.remote(plan.Where(to.Input, condition)) != nil }
	var choice plan.KeyChoice
	left := 1.0
	for _, arm := range c.KeyChoice {
		usable := plan.KeyArm{Own: lists.Filter(arm.Own, takes)}
		share := p.Model.Selectivity(usable.Own)
		for _, f := range arm.Keys {
			f.MostRows = worthWaiting * p.Model.Rows(to)
			if f.From.Rows > f.MostRows && !isForced || f.From.Source != to.Source && !plan.MayCopy(f.From.Input) {
				continue
			}
			if !f.Op.IsEquality() && takes(plan.Predicate(f.Op, f.Value, plan.Null(f.Key.Type()))) {
				usable.Keys = append(usable.Keys, f)
				if plan.Has[*plan.Filter](f.From.Input) {
					share *= boundShare
				}
				continue
			}
			values, keys := p.Model.Distinct(f.Value), min(f.From.Rows, p.Model.Distinct(f.Key))
			if f.Worth = p.longestList(to, f); !isForced {
				f.Worth = min(f.Worth, int(worthKeyShare*values))
			}
			if f.Op.IsEquality() && f.Worth > 0 && takes(sampleOf(f)) {
				usable.Keys = append(usable.Keys, f)
				if f.Where != nil {
					keys *= p.Model.Selectivity([]plan.Expr{f.Where})
				}
				if keys <= float64(f.Worth) {
					share *= min(1, keys/values)
				}
			}
		}
		if usable.IsEmpty() {
			return
		}
		choice, left = append(choice, usable), left*(1-share)
	}
	if keys := choice.Keys(); len(keys) > 0 {
		to.Choices = append(to.Choices, choice)
		p.narrowEstimate(to, 1-left, keys...)
	}
}
