package place

import (
	"slices"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
)

// A chainer reorders the joins of a plan into a chain that starts at one Remote, and adds one Remote at each join.
type chainer struct {
	// hasBarrier is set where some rows that a policy hides are dropped here, and not by their source.
	hasBarrier bool
}

// mayMove reports whether e may be computed for rows that the plan as written drops first.
func (c chainer) mayMove(e plan.Expr) bool {
	return plan.IsMovable(e) && (!c.hasBarrier || !plan.Leaks(e))
}

// chain rewrites n so that first is at the bottom of its first inputs, and puts base there. base is first itself, or an inner join
// with it. The result is nil where that could change the rows, as when first is the side that a left join pads.
func (c chainer) chain(n plan.Node, first *plan.Remote, base plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Remote:
		if n != first {
			return nil
		}
		return base
	case *plan.Join:
		near, far := n.Left, n.Right
		if n.Kind == plan.Inner && slices.Contains(plan.Remotes(far), first) && !n.IsLateral() {
			near, far = far, near
		}
		if near = c.chain(near, first, base); near == nil {
			return nil
		}
		return c.attach(&plan.Join{Kind: n.Kind, Left: near, Right: far, On: n.On})
	case *plan.Limit, *plan.Sort:
		// These would count the rows of base's other side too.
		if base != plan.Node(first) {
			return nil
		}
	}
	inputs, _ := plan.Parts(n)
	if input := c.chain(inputs[0], first, base); input != nil {
		return plan.Over(n, input)
	}
	return nil
}

// attach takes apart a right side that has joins of its own: a JOIN (b JOIN c) becomes (a JOIN b) JOIN c, if a has a key for b.
func (c chainer) attach(j *plan.Join) plan.Node {
	if isSide(j.Right) {
		return j
	}
	if j.Kind != plan.Inner || j.IsLateral() {
		return nil
	}
	for _, r := range plan.Remotes(j.Right) {
		direct := &plan.Join{Kind: plan.Inner, Left: j.Left, Right: r}
		keys, rest := lists.Partition(j.On, func(e plan.Expr) bool { return direct.IsKey(e) && c.mayMove(e) })
		if direct.On = keys; len(keys) == 0 {
			continue
		}
		if chain := c.chain(j.Right, r, direct); chain != nil {
			return plan.Where(chain, rest...)
		}
		break
	}
	return nil
}

// isSide reports whether n reads one Remote, and has no join or subquery. A lookup join runs such steps for each of its rows.
func isSide(n plan.Node) bool {
	_, steps := plan.Chain(n)
	return lists.Every(steps, func(step plan.Node) bool {
		_, isJoin := step.(*plan.Join)
		_, exprs := plan.Parts(step)
		return !isJoin && subqueriesOf(exprs...) == nil
	})
}
