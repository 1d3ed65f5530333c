package place

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// Explain prints a placed plan with the reasons for it. measured, which may be nil, tells how a Remote ran.
func (p *Placer) Explain(placed *plan.Placed, measured func(*plan.Remote) []string) []string {
	reasons := map[plan.Node]string{}
	whyLocal := func(n plan.Node) string {
		if _, ok := reasons[n]; !ok && !p.isCanceled() {
			reasons[n] = p.whyLocal(n)
		}
		return reasons[n]
	}
	return plan.Lines(placed.Preferred(), func(n plan.Node) []string {
		r, ok := n.(*plan.Remote)
		if !ok {
			return p.localNotes(n, whyLocal)
		}
		notes := []string{fmt.Sprintf("estimated rows=%.0f", r.Rows)}
		for _, k := range r.Keys {
			notes = append(notes, fmt.Sprintf("bind join: %s among the values of %s from %s, estimated %.0f; past %d, their range",
				plan.Describe(k.Value), plan.Describe(k.Key), k.From.Source, min(k.From.Rows, p.Model.Distinct(k.Key)), k.Worth))
		}
		for _, l := range placed.Lookups {
			if driver, _ := plan.Chain(l.Node); l.IsTentative && l.Originals[asRemote(driver)] == r {
				notes = append(notes, fmt.Sprintf("drives a lookup join instead, if it has at most %d rows", l.MostRows))
			}
		}
		if r.Probe != nil {
			notes = append(notes, r.Probe.Describe())
		}
		for _, choice := range r.Choices {
			notes = append(notes, "bind join: "+choice.String())
		}
		for _, s := range r.Shipments {
			notes = append(notes, fmt.Sprintf("ship join: %s is filled with an estimated %.0f rows of", s.Table.Name.Table, s.Plan.Rows))
			for _, line := range p.Explain(s.Plan, measured) {
				notes = append(notes, "  "+line)
			}
		}
		if measured != nil {
			notes = append(notes, measured(r)...)
		}
		return append(notes, p.clusterNotes(r)...)
	})
}

// localNotes returns EXPLAIN's reason why a step runs locally. Except for a join, it omits a reason that an input already has.
func (p *Placer) localNotes(n plan.Node, whyLocal func(plan.Node) string) []string {
	reason := whyLocal(n)
	inputs, _ := plan.Parts(n)
	_, isJoin := n.(*plan.Join)
	if reason == "" || !isJoin && slices.ContainsFunc(inputs, func(input plan.Node) bool { return whyLocal(input) == reason }) {
		return nil
	}
	if join, ok := n.(*plan.Join); ok && plan.IsLookup(join) {
		return []string{"lookup join: " + reason}
	}
	if isJoin {
		return []string{fmt.Sprintf("distributed join, estimated rows=%.0f: %s", p.Model.Rows(n), reason)}
	}
	return []string{"local: " + reason}
}

func asRemote(n plan.Node) *plan.Remote {
	r, _ := n.(*plan.Remote)
	return r
}

func (p *Placer) whyLocal(n plan.Node) string {
	sources := p.sources.Of(n)
	switch {
	case len(sources) == 0 || asRemote(n) != nil:
		return ""
	case !p.Pushdown:
		return "pgweave.pushdown is off"
	case len(sources) > 1:
		return "it reads " + strings.Join(sources, " and ")
	case plan.HomeOf(n).Open:
		return "it reads rows that are made here"
	}
	whole := plan.Rewrite(n, func(n plan.Node) plan.Node {
		if r := asRemote(n); r != nil {
			return r.Input
		}
		return n
	})
	_, err := p.sql(sources[0], whole, nil)
	if refusal, ok := errors.AsType[*sqlgen.Refusal](err); ok {
		return sources[0] + " has " + refusal.Error()
	}
	return "sending it would move no less"
}
