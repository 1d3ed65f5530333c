// Package rules rewrites a bound query into an equivalent one that is cheaper to run and simple enough for sqlgen. No rule
// changes its input. No rule lets an expression that can fail see a row that the query as written filters out first. Lower and
// Arrange list the rules in the order in which they run.
package rules

import (
	"cmp"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/cost"
	"github.com/pgweave/pgweave/planner/plan"
)

// A Rewriter serves one run of one query, since it folds that run's parameters, time and settings into the plan.
type Rewriter struct {
	Env      *fn.Env
	Params   []types.Value
	Columns  *plan.Columns
	Model    *cost.Model
	Observer plan.Observer
	// MostSubqueries says how many subqueries on one table a source runs faster one by one than as one grouping. Only Arrange
	// needs it.
	MostSubqueries func(source string) int
	// FoldedStable is set once a stable function such as now() has been folded, so that later runs cannot reuse the plan.
	FoldedStable bool

	// strict is set while an error in a constant fails the query, as it does in PostgreSQL's planner.
	strict bool
	// fromStable has the constants that came from stable functions. PostgreSQL does not fold those, so an error that they
	// cause is raised only if a row reaches it.
	fromStable map[*plan.Const]bool
	// deferred has the errors of constants in aggregate and window calls. Each is raised if its column is still read.
	deferred map[*plan.Column]error
	// failing has the computed columns that can fail.
	failing plan.ColumnSet
	// copiedSteps counts the nodes that inlineCTEs has added.
	copiedSteps int
	// joinsOrdered is set once orderJoins has run.
	joinsOrdered bool
	// inlinings counts, for a condition, how often it has grown by moving below a step.
	inlinings map[plan.Expr]int
	sources   plan.SourceIndex
	err       error
}

// isCanceled reports whether the statement has ended. A rule then leaves the rest of its plan as it is.
func (r *Rewriter) isCanceled() bool { return r.Env.Context.Err() != nil }

func (r *Rewriter) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Lower folds constants, and leaves only the forms that sqlgen takes.
func (r *Rewriter) Lower(root plan.Branch) (plan.Branch, error) {
	root = r.Observer.Apply("prune", root, Prune)
	r.strict, r.fromStable, r.deferred = true, map[*plan.Const]bool{}, map[*plan.Column]error{}
	root = r.apply("fold", root, r.Fold)
	r.strict = false
	if len(r.deferred) > 0 {
		root = Prune(root)
		r.raiseDeferred(root)
	}
	if r.err != nil {
		return root, r.err
	}
	if plan.Has[*plan.With](root.Node) {
		root = r.apply("inlineCTEs", root, r.bottomUp(r.inlineCTEs))
	}
	root = r.apply("lower", root, r.lowerAll)
	root = r.apply("liftSorts", root, r.liftSorts)
	return r.Observer.Apply("dropRenames", root, dropRenames), cmp.Or(r.err, r.Env.Context.Err())
}

// Arrange moves filters down, orders joins so that each source's tables meet, and drops what is not needed.
// It may be called more than once for a query.
func (r *Rewriter) Arrange(root plan.Branch) plan.Branch {
	r.joinsOrdered, r.failing, r.inlinings, r.sources = false, plan.ColumnSet{}, map[plan.Expr]int{}, plan.SourceIndex{}
	r.noteFailing(root.Node)
	if len(r.failing) > 0 {
		root = r.apply("computeWhereGuarded", root, r.computeWhereGuarded)
	}
	root = r.apply("pushFilters", root, r.pushFilters)
	if plan.Has[*plan.With](root.Node) {
		root = r.apply("narrowCTEs", root, r.narrowCTEs)
	}
	if hasJoinsOrSubqueries(root.Node) {
		root = r.apply("simplify", root, r.bottomUp(r.simplify))
		root = r.apply("flattenLateral", root, r.bottomUp(flattenLateral))
		root = r.Observer.Apply("prune", root, Prune)
		root = r.apply("liftProjections", root, r.bottomUp(r.liftProjections))
		root = r.apply("orderJoins", root, r.orderJoins)
		r.joinsOrdered = true
		root = r.apply("pushFilters", root, r.pushFilters)
		root = r.apply("shareSubqueries", root, r.bottomUp(r.shareSubqueries))
		root = r.apply("unnest", root, r.bottomUp(r.unnest))
		root = r.apply("pushFilters", root, r.pushFilters)
	}
	root = r.apply("simplify", root, r.bottomUp(r.simplify))
	root = r.Observer.Apply("prune", root, Prune)
	if plan.Has[*plan.Aggregate](root.Node) {
		root = r.apply("stopAtOneGroup", root, r.bottomUp(stopAtOneGroup))
	}
	return r.Observer.Apply("dropRenames", root, dropRenames)
}

// apply runs a rule on the whole plan. The name is the one that tests use in fires= and skips=.
func (r *Rewriter) apply(name string, root plan.Branch, rule func(plan.Node) plan.Node) plan.Branch {
	if r.isCanceled() {
		return root
	}
	return r.Observer.Apply(name, root, func(b plan.Branch) plan.Branch { return plan.Branch{Node: rule(b.Node), Columns: b.Columns} })
}

// bottomUp turns a rule for one node into a rule for a whole plan.
func (r *Rewriter) bottomUp(rule func(plan.Node) plan.Node) func(plan.Node) plan.Node {
	return func(root plan.Node) plan.Node {
		return plan.Rewrite(root, func(n plan.Node) plan.Node {
			if r.isCanceled() {
				return n
			}
			return rule(n)
		})
	}
}

func hasJoinsOrSubqueries(root plan.Node) bool {
	inputs, exprs := plan.Parts(root)
	_, isJoin := root.(*plan.Join)
	return isJoin || slices.ContainsFunc(exprs, plan.HasSubquery) || slices.ContainsFunc(inputs, hasJoinsOrSubqueries)
}

// inSubqueries copies n with f applied to the plans of its own subqueries.
func inSubqueries(n plan.Node, f func(plan.Node) plan.Node) plan.Node {
	return plan.Mapper{Expr: func(e plan.Expr) plan.Expr { return plan.MapExpr(e, nil, f) }}.Apply(n)
}
