package place

import (
	"slices"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
)

// chainFrom reorders n into a chain that starts at first and adds one Remote at each join. It puts base in the place of first: that is
// first itself, or an inner join with it. The result is nil where the rows could change, as when a left join pads first.
func chainFrom(n plan.Node, first *plan.Remote, base plan.Node) plan.Node {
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
		if near = chainFrom(near, first, base); near == nil {
			return nil
		}
		return attach(&plan.Join{Kind: n.Kind, Left: near, Right: far, On: n.On})
	case *plan.Limit, *plan.Sort:
		// These would count the rows of base's other side too.
		if base != plan.Node(first) {
			return nil
		}
	}
	inputs, _ := plan.Parts(n)
	if input := chainFrom(inputs[0], first, base); input != nil {
		return plan.Over(n, input)
	}
	return nil
}

// attach takes apart a right side that has joins of its own: a JOIN (b JOIN c) becomes (a JOIN b) JOIN c, if a has a key for b.
func attach(j *plan.Join) plan.Node {
	if isSide(j.Right) {
		return j
	}
	if j.Kind != plan.Inner || j.IsLateral() {
		return nil
	}
	for _, r := range plan.Remotes(j.Right) {
		direct := &plan.Join{Kind: plan.Inner, Left: j.Left, Right: r}
		keys, rest := lists.Partition(j.On, func(e plan.Expr) bool { return direct.IsKey(e) && plan.IsMovable(e) })
		if direct.On = keys; len(keys) == 0 {
			continue
		}
		if chain := chainFrom(j.Right, r, direct); chain != nil {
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
