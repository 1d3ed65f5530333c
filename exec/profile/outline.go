package profile

import (
	"strings"

	"github.com/pgweave/pgweave/planner/plan"
)

// ruleNote stands on the root of an outline.
const ruleNote = "a row filter, a mask or a hidden column applies, so expressions and remote SQL are left out"

// An outline is a plan with the kinds of its steps and their sources, and nothing else. Rewriting mixes a rule into the user's
// own expressions, and carries its constants over joins, so no expression can be shown to a user for whom a rule holds.

// QueryOutline is Pen.Query for an outline.
func QueryOutline(placed *plan.Placed, values []*plan.Placed) *Step {
	return noted((&Pen{isOutline: true}).Query(placed, values))
}

// WriteOutline is Pen.Write for an outline.
func WriteOutline(source string, w *plan.PlacedWrite) *Step {
	return noted((&Pen{isOutline: true}).Write(source, w))
}

const notShown = "(SQL not shown)"

func (p *Pen) remoteOutline(r *plan.Remote) *Step {
	step := &Step{Source: r.Source, Text: notShown, Estimate: r.Rows}
	if r.Source == plan.Cluster {
		step.Notes = []string{"scale-out: Trino runs this"}
	}
	for _, k := range r.Keys {
		step.Notes = append(step.Notes, "bind join: among the keys from "+k.From.Source)
	}
	if r.Probe != nil {
		step.Notes = append(step.Notes, "looked up")
	}
	if len(r.Choices) > 0 {
		step.Notes = append(step.Notes, "bind join: by the keys of other fragments")
	}
	for _, s := range r.Shipments {
		step.Notes = append(step.Notes, "ship join: rows are copied into "+s.Table.Name.Table)
		p.input(step, s.Plan.Node)
	}
	return step
}

func noted(root *Step) *Step {
	root.Notes = append(root.Notes, ruleNote)
	return root
}

// kindOf keeps the words that a printed step starts with.
func kindOf(heading string) string {
	kind, rest, _ := strings.Cut(heading, " ")
	if rest == "join" || strings.HasPrefix(rest, "join on ") {
		return kind + " join"
	}
	return kind
}

// Lines prints a tree as EXPLAIN does.
func (s *Step) Lines(indent string) []string {
	lines := []string{indent + s.Text}
	if s.Source != "" {
		lines[0] = indent + "remote " + s.Source + ": " + s.Text
	}
	for _, note := range s.Notes {
		lines = append(lines, indent+"  -- "+note)
	}
	for _, input := range s.Inputs {
		lines = append(lines, input.Lines(indent+"  ")...)
	}
	return lines
}
