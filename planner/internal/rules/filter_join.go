package rules

import (
	"maps"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
)

// A joinFilters distributes conditions around one join: to its left input, to its right input, to ON, or above it.
type joinFilters struct {
	*Rewriter
	join            *plan.Join
	toLeft, toRight []plan.Expr
	on, above       []plan.Expr
}

func (r *Rewriter) pushIntoJoin(n *plan.Join, conditions []plan.Expr) plan.Node {
	if len(conditions) > 0 {
		n = reduceOuterJoins(n, nonNullColumns(conditions...)).(*plan.Join)
	}
	f := &joinFilters{Rewriter: r, join: n}
	if n.Kind == plan.Inner {
		if conditions = r.splitConditions(slices.Concat(n.On, conditions)); slices.ContainsFunc(conditions, isFalseOrNull) {
			return emptied(n)
		}
		f.distributeInner(conditions)
	} else {
		f.distributeOuter(conditions)
	}
	left, right := n.Left, n.Right
	if n.Kind != plan.Full {
		matched := nonNullColumns(f.on...)
		right = reduceOuterJoins(right, matched)
		f.toRight = append(f.toRight, f.implied(plan.Where(left, f.toLeft...), plan.Where(right, f.toRight...))...)
		if n.Kind == plan.Inner || n.Kind == plan.Semi {
			left = reduceOuterJoins(left, matched)
			f.toLeft = append(f.toLeft, f.implied(plan.Where(right, f.toRight...), plan.Where(left, f.toLeft...))...)
		}
	}
	return plan.Where(&plan.Join{Kind: n.Kind, Left: r.push(left, f.toLeft), Right: r.push(right, f.toRight), On: f.on}, f.above...)
}

// distributeInner distributes the conditions of an inner join. Those that can fail or read an enclosing query's row stay
// above, so that the join itself can still be pushed down.
func (f *joinFilters) distributeInner(conditions []plan.Expr) {
	for _, c := range conditions {
		isPlain := !plan.IsVolatile(c) && !plan.HasSubquery(c)
		switch {
		case f.fits(c, f.join.Left) && !f.waitsFor(c, f.above, f.join.Left):
			f.toLeft = append(f.toLeft, c)
		case f.fits(c, f.join.Right) && !f.waitsFor(c, f.above, f.join.Right):
			f.toRight = append(f.toRight, c)
		case isPlain && plan.Reads(c).AllFrom(f.join) && (!plan.NeedsGuard(c) && !f.waitsFor(c, f.above, f.join) || f.join.IsKey(c)):
			f.on = append(f.on, c)
		default:
			f.above = append(f.above, c)
		}
	}
	f.toLeft = append(f.toLeft, f.takeGuards(f.join.Left)...)
	f.toRight = append(f.toRight, f.takeGuards(f.join.Right)...)
}

// takeGuards removes from f.above and returns the conditions that read only one side, if the join computes something that can
// fail from that side's rows. They may guard it, and PostgreSQL tests them first:
//
//	SELECT * FROM a JOIN b ON 10 / a.n = b.k WHERE a.n + 1 <> 1
func (f *joinFilters) takeGuards(side plan.Node) []plan.Expr {
	isGuard := func(c plan.Expr) bool {
		return plan.Reads(c).AllFrom(side) && !plan.IsVolatile(c) && !plan.HasSubquery(c)
	}
	guards := lists.Filter(f.above, isGuard)
	if len(guards) == 0 || !f.canFailOn(side) {
		return nil
	}
	f.above = slices.DeleteFunc(f.above, isGuard)
	return guards
}

func (f *joinFilters) canFailOn(side plan.Node) bool {
	isFailingKey := func(c plan.Expr) bool {
		key, ok := plan.AsComparison(c)
		return ok && slices.ContainsFunc(key.Args, func(arg plan.Expr) bool { return f.mayFail(arg) && plan.Reads(arg).AnyFrom(side) })
	}
	return slices.ContainsFunc(f.on, isFailingKey) ||
		plan.Free(f.join.Right).AnyFrom(side) && plan.NeedsGuard(&plan.Subquery{Kind: plan.Exists, Plan: f.join.Right})
}

func (f *joinFilters) distributeOuter(conditions []plan.Expr) {
	kind := f.join.Kind
	f.toLeft, f.above = f.split(conditions, f.join.Left, func(c plan.Expr) (plan.Expr, bool) {
		// A left join drops no left row, so even what can fail meets the same rows below it.
		return c, kind != plan.Full && f.fits(c, f.join.Left) || kind == plan.Left && plan.Reads(c).AllFrom(f.join.Left) && f.allowsSubquery(c)
	})
	for _, c := range f.splitConditions(f.join.On) {
		switch {
		case kind != plan.Full && f.fits(c, f.join.Right) && !f.waitsFor(c, f.on, f.join.Right):
			f.toRight = append(f.toRight, c)
		case kind == plan.Semi && f.fits(c, f.join.Left) && !f.waitsFor(c, f.on, f.join.Left):
			f.toLeft = append(f.toLeft, c)
		default:
			f.on = append(f.on, c)
		}
	}
}

func (f *joinFilters) fits(c plan.Expr, side plan.Node) bool {
	return plan.Reads(c).AllFrom(side) && !plan.IsVolatile(c) && !plan.NeedsGuard(c) && f.allowsSubquery(c)
}

// allowsSubquery reports whether c's subqueries, if any, let it move into the join. A subquery on another source must stay out
// of a join that one source could otherwise run.
func (f *joinFilters) allowsSubquery(c plan.Expr) bool {
	if !plan.HasSubquery(c) {
		return true
	}
	return f.joinsOrdered && len(f.sources.Of(f.join)) != 1 || len(f.sources.Of(plan.Where(f.join, c))) == 1
}

// implied derives new conditions for one side from the join's conditions and the other side's filters. For example, a.k = b.k
// and a.k > 5 imply b.k > 5.
func (f *joinFilters) implied(other, side plan.Node) []plan.Expr {
	var found []plan.Expr
	for _, condition := range f.on {
		if or, ok := plan.AsForm(condition, builtin.Or); ok && f.joinsOrdered {
			found = append(found, restriction(or, side)...)
		}
		c, ok := plan.AsComparison(condition)
		if !ok || !c.Func.IsEquality() || !plan.IsMovable(c) {
			continue
		}
		for i, own := range c.Args {
			if reads := plan.Reads(own); len(reads) == 0 || !reads.AllFrom(side) {
				continue
			}
			if implied := restated(facts(other, c.Args[1-i]), own); implied != nil && !f.isCanceled() {
				known := facts(side, own)
				found = append(found, lists.Filter(implied, func(fact plan.Expr) bool { return !containsEqual(known, fact) })...)
			}
		}
	}
	return found
}

// restriction derives from an OR a weaker condition on one side alone. For a's columns, (a.x = 1 AND b.y = 2) OR a.x = 3
// gives a.x = 1 OR a.x = 3. It returns nil if some arm has no condition on them.
func restriction(or *plan.Call, side plan.Node) []plan.Expr {
	arms := make([]plan.Expr, len(or.Args))
	for i, arm := range or.Args {
		own := lists.Filter(plan.Conjuncts(arm), func(c plan.Expr) bool { return plan.Reads(c).AllFrom(side) && plan.IsMovable(c) })
		if len(own) == 0 {
			return nil
		}
		arms[i] = plan.And(own...)
	}
	return []plan.Expr{plan.Or(arms...)}
}

// facts gives comparisons with constants that hold for every value of e in n that is not NULL.
func facts(n plan.Node, e plan.Expr) []plan.Expr {
	switch n := n.(type) {
	case *plan.Filter:
		own := lists.Filter(n.Conditions, func(condition plan.Expr) bool {
			c, ok := condition.(*plan.Call)
			return ok && isConstantTest(c) && plan.Equal(c.Args[0], e)
		})
		return append(own, facts(n.Input, e)...)
	case *plan.Project:
		return facts(n.Input, e)
	case *plan.Join:
		// In an outer join's unmatched rows a plain column is NULL, but an expression such as coalesce(x, 0) may not be.
		if _, isColumn := plan.Unwidened(e).(*plan.Column); !isColumn && n.Kind != plan.Inner {
			return nil
		}
		return append(facts(n.Left, e), facts(n.Right, e)...)
	case *plan.Aggregate:
		for _, k := range n.Keys {
			if plan.Expr(k.Column) == e {
				return restated(facts(n.Input, k.Expr), e)
			}
		}
	}
	return nil
}

// isConstantTest reports whether a call compares its first argument with a constant, or looks for it in a list of them.
func isConstantTest(c *plan.Call) bool {
	return (c.Func.IsComparison() || c.Func.Form == builtin.In && c.Func.Op.IsEquality()) && lists.Every(c.Args[1:], plan.IsFixed)
}

// restated rewrites comparisons with constants to be about subject, which equals their left side. It skips a comparison unless
// the two have the same type or are both integers.
func restated(facts []plan.Expr, subject plan.Expr) []plan.Expr {
	var found []plan.Expr
	for _, fact := range facts {
		c := fact.(*plan.Call)
		from, to, f := c.Args[0].Type().OID, subject.Type().OID, c.Func
		switch {
		case from == to:
		case !from.IsInteger() || !to.IsInteger():
			continue
		case f.Form == builtin.In:
			f = builtin.In.With(builtin.Find("=", to, f.Op.Args[1]))
		default:
			f = builtin.Find(f.Name, to, f.Args[1])
		}
		found = append(found, plan.Predicate(f, append([]plan.Expr{subject}, c.Args[1:]...)...))
	}
	return found
}

// nonNullColumns returns the columns that cannot be NULL in a row that passes all the conditions.
func nonNullColumns(conditions ...plan.Expr) plan.ColumnSet {
	set := plan.ColumnSet{}
	for _, condition := range conditions {
		c, ok := condition.(*plan.Call)
		if !ok {
			maps.Copy(set, plan.Propagates(condition))
			continue
		}
		switch c.Func.Form {
		case builtin.And:
			maps.Copy(set, nonNullColumns(c.Args...))
		case builtin.Or:
			shared := nonNullColumns(c.Args[0])
			for _, arm := range c.Args[1:] {
				own := nonNullColumns(arm)
				maps.DeleteFunc(shared, func(column *plan.Column, _ bool) bool { return !own[column] })
			}
			maps.Copy(set, shared)
		case builtin.In:
			maps.Copy(set, plan.Propagates(c.Args[0]))
		case builtin.Not:
			if test, ok := plan.AsForm(c.Args[0], builtin.IsNull); ok {
				maps.Copy(set, plan.Propagates(test.Args[0]))
			}
		}
		maps.Copy(set, plan.Propagates(c))
	}
	return set
}

// reduceOuterJoins turns full joins into left joins, and left joins into inner joins, where a condition above rejects their
// unmatched rows anyway. needed has the columns that such conditions require not to be NULL.
// It returns n itself if nothing changes.
func reduceOuterJoins(n plan.Node, needed plan.ColumnSet) plan.Node {
	switch n := n.(type) {
	case *plan.Filter:
		if input := reduceOuterJoins(n.Input, needed); input != n.Input {
			return plan.Over(n, input)
		}
	case *plan.Project:
		if input := reduceOuterJoins(n.Input, needed); input != n.Input {
			return plan.Over(n, input)
		}
	case *plan.Join:
		kind, left, right := n.Kind, reduceOuterJoins(n.Left, needed), reduceOuterJoins(n.Right, needed)
		if kind == plan.Full && needed.AnyFrom(right) {
			kind, left, right = plan.Left, right, left
		} else if kind == plan.Full && needed.AnyFrom(left) {
			kind = plan.Left
		}
		if kind == plan.Left && needed.AnyFrom(right) {
			kind = plan.Inner
		}
		if kind != n.Kind || left != n.Left || right != n.Right {
			return &plan.Join{Kind: kind, Left: left, Right: right, On: n.On}
		}
	}
	return n
}
