package duckdialect

import (
	"context"

	"github.com/pgweave/pgweave/planner/internal/rules"
	"github.com/pgweave/pgweave/planner/plan"
)

// joinsInStage is how many joins and subqueries DuckDB gets to plan at once, in a statement that has very many.
const joinsInStage = 24

// inStages cuts long runs of joins and subqueries into materialized CTEs.
func inStages(ctx context.Context, root plan.Branch) plan.Node {
	s := &stager{ctx: ctx, length: joinsInStage, mayCut: func(plan.Node) bool { return true }, stages: map[*plan.CTE]bool{}}
	root.Node = s.cutRuns(root.Node).Node
	return rules.Prune(root).Node
}

// A stager makes stages of so many joins, where mayCut allows it.
type stager struct {
	ctx    context.Context
	length int
	mayCut func(plan.Node) bool
	stages map[*plan.CTE]bool
}

// A joinRun is a plan, and the joins at its top that are in no stage yet.
type joinRun struct {
	plan.Node
	length int
	// hasProduct is set for a run with a cross product, which DuckDB may be able to avoid only if it sees all of the run.
	hasProduct bool
}

func (s *stager) cutRuns(n plan.Node) (run joinRun) {
	if _, isRecursive := n.(*plan.Recursive); isRecursive || s.ctx.Err() != nil {
		return joinRun{Node: n}
	}
	run.Node = plan.Mapper{
		Input: func(input plan.Node) plan.Node {
			below := s.cutRuns(input)
			run.length, run.hasProduct = extendRun(n, input, run.length, below.length), run.hasProduct || below.hasProduct
			return below.Node
		},
		Expr: func(e plan.Expr) plan.Expr {
			return plan.MapExpr(e, nil, func(sub plan.Node) plan.Node { return s.cutRuns(sub).Node })
		},
	}.Apply(n)
	_, exprs := plan.Parts(run.Node)
	switch n := run.Node.(type) {
	case *plan.Project:
		return s.project(run, n)
	case *plan.Join:
		run.length += 1 + len(plan.Subqueries(exprs...))
		run.hasProduct = run.hasProduct || n.Kind == plan.Inner && len(n.On) == 0 && !n.IsLateral()
		return s.cutIfLong(run)
	}
	run.length += len(plan.Subqueries(exprs...))
	return run
}

// project spreads the items of a Project over several stages, where they have many subqueries.
func (s *stager) project(r joinRun, n *plan.Project) joinRun {
	r.Node = n.Input
	first := 0
	for i, it := range n.Items {
		more := len(plan.Subqueries(it.Expr))
		if r.length += more; more > 0 && r.length >= s.length {
			r.Node, first = plan.Computing(r.Node, n.Items[first:i+1]...), i+1
			r = s.cutIfLong(r)
		}
	}
	r.Node = plan.Computing(r.Node, n.Items[first:]...)
	return r
}

func (s *stager) cutIfLong(r joinRun) joinRun {
	if r.length < s.length || r.hasProduct {
		return r
	}
	if staged, ok := s.stage(r.Node); ok {
		return joinRun{Node: staged}
	}
	return r
}

// stage gives n as it is if it cannot be computed by itself.
func (s *stager) stage(n plan.Node) (_ plan.Node, ok bool) {
	if s.ctx.Err() != nil || len(plan.Free(n)) > 0 || !s.mayCut(n) {
		return n, false
	}
	stage, columns := &plan.CTE{Name: "stage"}, plan.Outputs(n)
	s.stages[stage] = true
	return &plan.With{CTE: stage, Definition: plan.Branch{Node: n, Columns: columns}, Input: &plan.CTERef{CTE: stage, Columns: columns}}, true
}
