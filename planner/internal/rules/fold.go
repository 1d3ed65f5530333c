package rules

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// Fold computes the constant expressions of a plan. One that fails is left in place, so it raises its error only if a row
// reaches it.
func (r *Rewriter) Fold(n plan.Node) plan.Node {
	// A node's conditions are folded as one AND, so those after a FALSE are dropped without being computed.
	switch n := n.(type) {
	case *plan.Filter:
		return plan.Where(r.Fold(n.Input), r.foldConditions(n.Conditions)...)
	case *plan.Join:
		return &plan.Join{Kind: n.Kind, Left: r.Fold(n.Left), Right: r.Fold(n.Right), On: r.foldConditions(n.On)}
	case *plan.Aggregate:
		folded := plan.Mapper{Input: r.Fold, Expr: r.fold}.Apply(&plan.Aggregate{Input: n.Input, Keys: n.Keys, Sets: n.Sets, Groupings: n.Groupings}).(*plan.Aggregate)
		for _, c := range n.Calls {
			folded.Calls = append(folded.Calls, r.foldCallOf(c.Column, &plan.Aggregate{Calls: []plan.AggregateCall{c}}).(*plan.Aggregate).Calls...)
		}
		return folded
	case *plan.Window:
		folded := &plan.Window{Input: r.Fold(n.Input)}
		for _, c := range n.Calls {
			folded.Calls = append(folded.Calls, r.foldCallOf(c.Column, &plan.Window{Calls: []plan.WindowCall{c}}).(*plan.Window).Calls...)
		}
		return folded
	}
	return plan.Mapper{Input: r.Fold, Expr: r.fold}.Apply(n)
}

// foldCallOf defers the error of an aggregate or window call, which may turn out to stand in a CASE arm that is never taken.
func (r *Rewriter) foldCallOf(column *plan.Column, n plan.Node) plan.Node {
	before := r.err
	n = plan.Mapper{Expr: r.fold}.Apply(n)
	if before == nil && r.err != nil {
		r.deferred[column], r.err = r.err, nil
	}
	return n
}

// raiseDeferred raises the error that foldCallOf deferred for any call that is still in the plan after pruning.
func (r *Rewriter) raiseDeferred(root plan.Branch) {
	plan.Visit(root.Node, func(n plan.Node, _ []plan.Expr) {
		for _, c := range plan.Defined(n) {
			r.fail(r.deferred[c])
		}
	})
}

func (r *Rewriter) foldConditions(conditions []plan.Expr) []plan.Expr {
	conditions = plan.Conjuncts(r.fold(plan.And(conditions...)))
	if slices.ContainsFunc(conditions, isFalseOrNull) {
		return []plan.Expr{plan.Bool(false)}
	}
	return lists.Filter(conditions, func(c plan.Expr) bool { return !plan.IsConst(c) })
}

// isFalseOrNull reports whether a condition is FALSE or NULL.
func isFalseOrNull(e plan.Expr) bool {
	c, ok := e.(*plan.Const)
	return ok && !c.Value.Bool()
}

func (r *Rewriter) fold(e plan.Expr) plan.Expr {
	if r.isCanceled() {
		return e
	}
	switch e := e.(type) {
	case *plan.Param:
		if e.Index < len(r.Params) {
			return &plan.Const{Value: r.Params[e.Index], Typ: e.Typ}
		}
	case *plan.Subquery:
		return r.foldSubquery(e)
	case *plan.Call:
		switch e.Func.Form {
		case builtin.And, builtin.Or:
			return r.foldChoice(e, r.foldJunction)
		case builtin.Case:
			return r.foldChoice(e, r.foldCase)
		case builtin.Coalesce:
			return r.foldChoice(e, r.foldCoalesce)
		}
		args := lists.Map(e.Args, r.fold)
		return r.foldCall(e.WithArgs(args))
	}
	return e
}

func (r *Rewriter) foldSubquery(s *plan.Subquery) plan.Expr {
	if operand, body, ok := plan.AsNamed(s); ok {
		// A constant operand decides which arms of a CASE are dropped unfolded, as in PostgreSQL.
		operand.Expr = r.fold(operand.Expr)
		if plan.IsConst(operand.Expr) {
			return r.fold(plan.Substitute(body, plan.Definitions([]plan.Item{operand})))
		}
		return plan.Named(operand, r.fold(body))
	}
	if s.Kind == plan.Exists {
		return &plan.Subquery{Kind: s.Kind, Plan: r.Fold(forExistence(s.Plan))}
	}
	return &plan.Subquery{Kind: s.Kind, Plan: r.Fold(s.Plan), Value: r.fold(s.Value)}
}

// forExistence simplifies the plan of an EXISTS, by dropping the top steps that cannot change whether it has a row.
func forExistence(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		return forExistence(n.Input)
	case *plan.Sort:
		return forExistence(n.Input)
	case *plan.Aggregate:
		if len(n.Keys) > 0 && n.Sets == nil {
			return forExistence(n.Input)
		}
	case *plan.Filter:
		// This is DISTINCT ON, which keeps a row if there is any.
		if window, ok := n.Input.(*plan.Window); ok && len(n.Conditions) == 1 {
			if call, _ := plan.LeadingRows(window, n.Conditions[0]); call != nil {
				return forExistence(window.Input)
			}
		}
	case *plan.Limit:
		if count, ok := n.Count.(*plan.Const); ok && n.Offset == nil && count.Value.Int() > 0 {
			return forExistence(n.Input)
		}
	}
	return n
}

// longConstant is the size from which a folded value is charged to the statement.
const longConstant = 64 << 10

// foldCall takes a call whose arguments are folded.
func (r *Rewriter) foldCall(c *plan.Call) plan.Expr {
	f := c.Func
	if f.Strict && slices.ContainsFunc(c.Args, plan.IsNullConst) {
		null := plan.Null(c.Typ)
		if r.strict && lists.Every(lists.Filter(c.Args, plan.IsNullConst), r.isFromStable) {
			r.fromStable[null] = true
		}
		return null
	}
	if f.Volatility == builtin.Volatile || f.Eval == nil || !plan.AllConst(c.Args) {
		return r.canonical(c)
	}
	isStable := !f.FoldsWhenPlanned() || slices.ContainsFunc(c.Args, r.isFromStable)
	r.FoldedStable = r.FoldedStable || f.Volatility == builtin.Stable && !readsOnlyFormats(c)
	value, err := plan.Eval(r.Env, c, nil)
	if bytes := len(value.Str()); err == nil && bytes > longConstant {
		// The plan holds the value for as long as it lasts, so it must not be kept for later runs.
		err, r.FoldedStable = r.Env.Keep(bytes), true
	}
	if err != nil {
		if r.strict && !isStable {
			r.fail(err)
		}
		return c
	}
	folded := &plan.Const{Value: value, Typ: c.Typ}
	if isStable && r.strict {
		r.fromStable[folded] = true
	}
	return folded
}

func (r *Rewriter) isFromStable(constant plan.Expr) bool { return r.fromStable[constant.(*plan.Const)] }

// readsOnlyFormats reports whether a stable call is an operator or cast on dates, times and intervals. Such a call depends on
// the time zone but not on the clock, so a plan that folded it can be reused under the same settings.
func readsOnlyFormats(c *plan.Call) bool {
	isMoment := func(arg plan.Expr) bool { return arg.Type().OID.IsCalendar() || arg.Type().OID == types.Interval }
	return (c.Func.Kind == builtin.Operator || c.Func.Form == builtin.Cast) && lists.Every(c.Args, isMoment)
}

// foldChoice folds AND, OR, CASE or COALESCE with pick. If a stable function was folded on the way, a constant result is
// recorded in fromStable too.
func (r *Rewriter) foldChoice(c *plan.Call, pick func(*plan.Call) plan.Expr) plan.Expr {
	before := len(r.fromStable)
	picked := pick(c)
	if constant, ok := picked.(*plan.Const); ok && len(r.fromStable) > before {
		r.fromStable[constant] = true
	}
	return picked
}

func (r *Rewriter) foldJunction(c *plan.Call) plan.Expr {
	decisive := c.Func.Form == builtin.Or
	var open []plan.Expr
	for _, arg := range c.Args {
		arg = r.fold(arg)
		if inner, ok := plan.AsForm(arg, c.Func.Form); ok {
			open = append(open, inner.Args...)
		} else if constant, ok := arg.(*plan.Const); !ok || constant.Value.IsNull() {
			open = append(open, arg)
		} else if constant.Value.Bool() == decisive {
			return constant
		}
	}
	switch {
	case len(open) > 0 && plan.AllConst(open):
		return open[0]
	case decisive:
		return plan.Or(open...)
	}
	return plan.And(open...)
}

func (r *Rewriter) foldCase(c *plan.Call) plan.Expr {
	var arms []plan.Expr
	rest := c.Args
	for ; len(rest) > 1; rest = rest[2:] {
		condition := r.fold(rest[0])
		if isFalseOrNull(condition) {
			continue
		}
		if plan.IsConst(condition) {
			rest = rest[1:]
			break
		}
		arms = append(arms, condition, r.fold(rest[1]))
	}
	if arms = append(arms, r.fold(rest[0])); len(arms) == 1 {
		return retyped(arms[0], c.Typ)
	}
	return c.WithArgs(arms)
}

func (r *Rewriter) foldCoalesce(c *plan.Call) plan.Expr {
	var args []plan.Expr
	for _, arg := range c.Args {
		if arg = r.fold(arg); plan.IsNullConst(arg) {
			continue
		}
		args = append(args, arg)
		if plan.IsConst(arg) {
			break
		}
	}
	switch len(args) {
	case 0:
		return plan.Null(c.Typ)
	case 1:
		return retyped(args[0], c.Typ)
	}
	return c.WithArgs(args)
}

// retyped gives a constant that is all that remains of a CASE or COALESCE the type of the whole expression, which may lack the
// constant's type modifier.
func retyped(e plan.Expr, t types.Type) plan.Expr {
	if c, ok := e.(*plan.Const); ok {
		return &plan.Const{Value: c.Value, Typ: t}
	}
	return e
}
