package rules

import (
	"slices"
	"sync"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
)

func (r *Rewriter) pushFilters(n plan.Node) plan.Node { return r.push(n, nil) }

// push returns n filtered by the conditions, each moved as far down as it can go.
func (r *Rewriter) push(n plan.Node, conditions []plan.Expr) plan.Node {
	if r.isCanceled() {
		return plan.Where(n, conditions...)
	}
	n = inSubqueries(n, r.pushFilters)
	if filter, ok := n.(*plan.Filter); ok {
		return r.push(filter.Input, slices.Concat(filter.Conditions, conditions))
	}
	if project, ok := n.(*plan.Project); ok && len(conditions) > manyConditions && ignoreItems(conditions, project) {
		return plan.Over(n, r.push(project.Input, conditions))
	}
	if conditions = r.splitConditions(conditions); slices.ContainsFunc(conditions, isFalseOrNull) {
		return emptied(n)
	}
	switch n := n.(type) {
	case *plan.Join:
		return r.pushIntoJoin(n, conditions)
	case *plan.SetOp:
		return r.pushIntoUnion(n, conditions)
	case *plan.With:
		// What reads an enclosing row stays outside. No server makes a join of a subquery that has it inside a WITH.
		moved, kept := r.split(conditions, n, func(c plan.Expr) (plan.Expr, bool) { return c, plan.Reads(c).AllFrom(n) })
		n.Definition.Node, n.Input = r.pushFilters(n.Definition.Node), r.push(n.Input, moved)
		return plan.Where(n, kept...)
	}
	moved, kept := r.split(conditions, n, r.moveBelow(n))
	return plan.Where(plan.Mapper{Input: func(input plan.Node) plan.Node { return r.push(input, moved) }}.Apply(n), kept...)
}

// manyConditions is where it pays to test conditions together. A chain of views that each add one passes that many down.
const manyConditions = 8

// ignoreItems reports whether all the conditions can move below a Project as they are.
func ignoreItems(conditions []plan.Expr, n *plan.Project) bool {
	items := plan.Definitions(n.Items)
	var ignores func(plan.Expr) bool
	ignores = func(e plan.Expr) bool {
		switch e := e.(type) {
		case *plan.Column:
			return items[e] == nil
		case *plan.Call:
			return e.Func.Volatility != builtin.Volatile && lists.Every(e.Args, ignores)
		}
		return plan.IsFixed(e)
	}
	return lists.Every(conditions, ignores)
}

// moveBelow returns a function that rewrites a condition on a node's rows as one on its input's, or says that it cannot move.
func (r *Rewriter) moveBelow(n plan.Node) func(plan.Expr) (plan.Expr, bool) {
	items := sync.OnceValue(func() definitions { return plan.Definitions(plan.Items(n)) })
	return func(c plan.Expr) (plan.Expr, bool) {
		switch n := n.(type) {
		case *plan.Sort:
			return c, true
		case *plan.Barrier:
			// What reads an enclosing row stays outside, so that the barrier's input can still go to its source.
			return c, !plan.Leaks(c) && !plan.HasSubquery(c) && plan.Reads(c).AllFrom(n)
		case *plan.Project:
			inlined, ok := r.inline(c, items())
			if ok {
				inlined = inStoredForm(inlined)
			}
			return inlined, ok
		case *plan.Expand:
			// PostgreSQL tests a row before it calls a function on it.
			_, args := plan.Parts(n)
			return c, (!plan.NeedsGuard(c) || plan.Reads(args...).AnyFrom(n.Input)) && !plan.Reads(c).Meets(plan.SetOf(plan.Defined(n)...))
		case *plan.Window:
			// Dropping a whole partition leaves the others as they are.
			return c, lists.Every(n.Calls, func(call plan.WindowCall) bool { return readsOnly(c, call.Partition) })
		case *plan.Aggregate:
			// Only a condition on keys that every grouping set has can move. An empty set returns a row even if its input is
			// filtered away.
			if shared := sharedKeys(n); len(shared) > 0 && plan.Reads(c).Within(shared) {
				return r.inline(c, items())
			}
		}
		return nil, false
	}
}

// maxInlinings bounds how often a condition may grow on its way down. Without it, a chain of n views that each compute a column
// from the last and filter by it would end in n conditions of up to n parts.
const maxInlinings = 24

func (r *Rewriter) inline(e plan.Expr, definitions map[*plan.Column]plan.Expr) (plan.Expr, bool) {
	inlined, ok := plan.Inline(e, definitions)
	if !ok || inlined == e {
		return inlined, ok
	}
	count := r.inlinings[e]
	if plan.Size(inlined) > plan.Size(e) {
		count++
	}
	inlined = r.fold(inlined)
	if _, isCall := inlined.(*plan.Call); isCall {
		r.inlinings[inlined] = count
	}
	return inlined, count <= maxInlinings
}

func readsOnly(e plan.Expr, columns []plan.Expr) bool {
	for c := range plan.Reads(e) {
		if !slices.Contains(columns, plan.Expr(c)) {
			return false
		}
	}
	return true
}

// sharedKeys gives the keys that are in every grouping set.
func sharedKeys(n *plan.Aggregate) plan.ColumnSet {
	shared := plan.ColumnSet{}
	for i, k := range n.Keys {
		if lists.Every(n.Sets, func(set []int) bool { return slices.Contains(set, i) }) {
			shared[k.Column] = true
		}
	}
	return shared
}

func (r *Rewriter) pushIntoUnion(n *plan.SetOp, conditions []plan.Expr) plan.Node {
	moved, kept := r.split(conditions, n, func(c plan.Expr) (plan.Expr, bool) {
		return c, !plan.HasSubquery(c) && plan.Reads(c).Within(plan.SetOf(n.Columns...))
	})
	for i, b := range n.Branches {
		if r.isCanceled() {
			return plan.Where(n, conditions...)
		}
		columns := plan.Pairing(n.Columns, b.Columns)
		own := lists.Map(moved, func(c plan.Expr) plan.Expr { return plan.Substitute(c, columns) })
		n.Branches[i].Node = r.push(b.Node, own)
	}
	return plan.Where(n, kept...)
}

// longestCompared bounds the lists in which equal conditions are looked for, as that takes quadratic time.
const longestCompared = 100

// splitConditions splits conditions at AND, drops repeats, and puts those that can fail last.
func (r *Rewriter) splitConditions(conditions []plan.Expr) []plan.Expr {
	var safe, risky []plan.Expr
	for _, whole := range plan.Conjuncts(conditions...) {
		for _, c := range factorOr(whole) {
			list := &safe
			if r.mayFail(c) {
				list = &risky
			}
			isRepeat := len(*list) < longestCompared && containsEqual(*list, c) && !plan.IsVolatile(c)
			if !isRepeat && (!plan.IsConst(c) || isFalseOrNull(c)) {
				*list = append(*list, c)
			}
		}
	}
	return append(safe, risky...)
}

func containsEqual(list []plan.Expr, e plan.Expr) bool {
	return slices.ContainsFunc(list, func(other plan.Expr) bool { return plan.Equal(e, other) })
}

// factorOr pulls out of an OR the conditions that all its arms share, which often include a join's key: (k AND a) OR (k AND b)
// becomes k and (a OR b).
func factorOr(condition plan.Expr) []plan.Expr {
	or, ok := plan.AsForm(condition, builtin.Or)
	if !ok {
		return []plan.Expr{condition}
	}
	first := plan.Conjuncts(or.Args[0])
	shared := lists.Filter(first[:min(len(first), longestCompared)], func(c plan.Expr) bool {
		return lists.Every(or.Args[1:], func(arm plan.Expr) bool { return containsEqual(plan.Conjuncts(arm), c) }) && plan.IsMovable(c)
	})
	if len(shared) == 0 {
		return []plan.Expr{condition}
	}
	arms := make([]plan.Expr, len(or.Args))
	for i, arm := range or.Args {
		rest := lists.Filter(plan.Conjuncts(arm), func(c plan.Expr) bool { return !containsEqual(shared, c) })
		if len(rest) == 0 {
			return shared
		}
		arms[i] = plan.And(rest...)
	}
	return append(shared, plan.Or(arms...))
}
