package profile

import (
	"fmt"
	"strings"

	"github.com/pgweave/pgweave/planner/plan"
)

// A tree has at most so many steps, and so many bytes of text in one and in all.
const (
	mostSteps   = 150
	longestText = 4 << 10
	mostText    = 16 << 10
	// shortText is what a step keeps once the rest is spent.
	shortText = 40
)

// A Pen draws one tree.
type Pen struct {
	// Measure, unless it is nil, adds to a fragment's step what it has done.
	Measure     func(*plan.Remote, *Step)
	steps, text int
	isOutline   bool
}

// Query draws a plan, with the subqueries whose values were put into it.
func (p *Pen) Query(placed *plan.Placed, values []*plan.Placed) *Step {
	root := p.node(placed.Preferred())
	if len(values) == 0 {
		return root
	}
	root = &Step{Text: "result", Inputs: []*Step{root}}
	for _, value := range values {
		if step := p.input(root, value.Preferred()); step != nil {
			step.Notes = append(step.Notes, "gives one value, before the rest runs")
		}
	}
	return root
}

// Write draws a write to a source. Its inputs match its stages, as far as it has any.
func (p *Pen) Write(source string, w *plan.PlacedWrite) *Step {
	root := &Step{Source: source, Text: p.cut(strings.Join(w.Statements, ";\n"))}
	if p.isOutline {
		root.Text = notShown
	}
	if w.Direct != nil {
		root.Notes = []string{"where the table allows it, the rows go straight into it by the bulk path"}
	}
	for _, stage := range w.Stages {
		p.input(root, stage.Plan.Preferred())
	}
	return root
}

func (p *Pen) node(n plan.Node) *Step {
	p.steps++
	if r, ok := n.(*plan.Remote); ok {
		return p.remote(r)
	}
	alone := plan.MapBelow(n, func(plan.Node) plan.Node { return &plan.Values{} })
	heading := plan.Lines(alone, nil)[0]
	if p.isOutline {
		heading = kindOf(heading)
	}
	step := &Step{Text: p.cut(heading)}
	inputs, exprs := plan.Parts(n)
	for _, s := range plan.Subqueries(exprs...) {
		inputs = append(inputs, s.Plan)
	}
	for _, input := range inputs {
		p.input(step, input)
	}
	return step
}

func (p *Pen) remote(r *plan.Remote) *Step {
	if p.isOutline {
		return p.remoteOutline(r)
	}
	step := &Step{Source: r.Source, Text: p.cut(r.SQL), Estimate: r.Rows}
	if r.Source == plan.Here {
		step.Text = p.cut(strings.Join(plan.Lines(r.Input, nil), "\n"))
	}
	for _, k := range r.Keys {
		step.Notes = append(step.Notes, p.cut(fmt.Sprintf("bind join: %s among the keys from %s", plan.Describe(k.Value), k.From.Source)))
	}
	if r.Probe != nil {
		step.Notes = append(step.Notes, p.cut(r.Probe.Describe()))
	}
	for _, choice := range r.Choices {
		step.Notes = append(step.Notes, p.cut("bind join: "+choice.String()))
	}
	for _, s := range r.Shipments {
		step.Notes = append(step.Notes, "ship join: rows are copied into "+s.Table.Name.Table)
		p.input(step, s.Plan.Node)
	}
	if p.Measure != nil {
		p.Measure(r, step)
	}
	return step
}

const leftOut = "the steps beneath are too many to keep"

// input gives nil once the tree is full.
func (p *Pen) input(step *Step, n plan.Node) *Step {
	if p.steps >= mostSteps {
		if len(step.Notes) == 0 || step.Notes[len(step.Notes)-1] != leftOut {
			step.Notes = append(step.Notes, leftOut)
		}
		return nil
	}
	input := p.node(n)
	step.Inputs = append(step.Inputs, input)
	return input
}

func (p *Pen) cut(text string) string {
	if room := min(max(mostText-p.text, shortText), longestText); len(text) > room {
		text = strings.ToValidUTF8(text[:room], "") + "…"
	}
	p.text += len(text)
	return text
}
