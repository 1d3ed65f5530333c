package rules

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// unnest turns subqueries into joins, for which keys can be sent and rows grouped at the source.
func (r *Rewriter) unnest(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Filter:
		input := n.Input
		var waiting []plan.Expr
		for _, c := range n.Conditions {
			if r.isCanceled() {
				return n
			}
			if join := semiJoin(plan.Where(input, waiting...), c); join != nil {
				input, waiting = join, nil
			} else {
				c, input = r.joinScalars(c, input, n)
				waiting = append(waiting, c)
			}
		}
		return plan.Where(input, waiting...)
	case *plan.Project:
		rows := n.Input
		for i, it := range n.Items {
			n.Items[i].Expr, n.Input = r.joinScalars(it.Expr, n.Input, rows)
		}
	}
	return n
}

// semiJoin turns EXISTS, NOT EXISTS or IN into a semi or anti join, or returns nil. NOT IN is not an anti join, because x NOT
// IN (SELECT y ...) is never true once some y is NULL.
func semiJoin(left plan.Node, condition plan.Expr) *plan.Join {
	kind := plan.Semi
	if not, ok := plan.AsForm(condition, builtin.Not); ok {
		kind, condition = plan.Anti, not.Args[0]
	}
	s, ok := condition.(*plan.Subquery)
	if !ok || s.Kind == plan.Scalar || s.Kind == plan.Any && kind == plan.Anti {
		return nil
	}
	rows := s.Plan
	if limit, ok := rows.(*plan.Limit); ok && s.Kind == plan.Exists && limit.Offset == nil {
		rows = limit.Input
		if sort, ok := rows.(*plan.Sort); ok {
			rows = sort.Input
		}
	}
	right, on := liftCorrelated(rows)
	if s.Kind == plan.Any {
		on = append(on, plan.Conjuncts(s.Value)...)
	}
	return keyedJoin(kind, left, right, on)
}

// keyedJoin builds a join. It returns nil unless the join has an equality key, reads no enclosing row, and has nothing
// volatile in its right side or conditions and no subquery in its conditions.
func keyedJoin(kind plan.JoinKind, left, right plan.Node, on []plan.Expr) *plan.Join {
	join := &plan.Join{Kind: kind, Left: left, Right: right, On: on}
	both := &plan.Join{Left: left, Right: right}
	isPlain := func(c plan.Expr) bool { return !plan.HasSubquery(c) && !plan.IsVolatile(c) }
	if len(plan.Free(right)) > 0 || plan.HasVolatile(right) || !lists.Every(on, isPlain) || !plan.Reads(on...).AllFrom(both) || !slices.ContainsFunc(on, join.IsKey) {
		return nil
	}
	return join
}

// liftCorrelated removes from a plan, and returns, the conditions that read an enclosing row. Later conditions that can fail
// go with them, since those may be their guards.
func liftCorrelated(n plan.Node) (plan.Node, []plan.Expr) {
	switch n := n.(type) {
	case *plan.Filter:
		input, lifted := liftCorrelated(n.Input)
		own := plan.OutputSet(input)
		var kept []plan.Expr
		for _, c := range n.Conditions {
			if plan.Reads(c).Within(own) && (lifted == nil || !plan.NeedsGuard(c)) {
				kept = append(kept, c)
			} else {
				lifted = append(lifted, c)
			}
		}
		return plan.Where(input, kept...), lifted
	case *plan.Project:
		if lists.Every(n.Items, func(it plan.Item) bool { return !plan.NeedsGuard(it.Expr) }) {
			input, lifted := liftCorrelated(n.Input)
			return plan.Over(n, input), lifted
		}
	case *plan.Join:
		if n.Kind != plan.Full && !slices.ContainsFunc(n.On, plan.NeedsGuard) && !n.IsLateral() {
			left, lifted := liftCorrelated(n.Left)
			return &plan.Join{Kind: n.Kind, Left: left, Right: n.Right, On: n.On}, lifted
		}
	}
	return n, nil
}

// flattenLateral makes a plain join of a lateral one whose right side reads the left only in its WHERE.
func flattenLateral(n plan.Node) plan.Node {
	j, ok := n.(*plan.Join)
	if !ok || !j.IsLateral() {
		return n
	}
	right, lifted := liftCorrelated(j.Right)
	if flat := keyedJoin(j.Kind, j.Left, right, append(lifted, j.On...)); flat != nil {
		return flat
	}
	return n
}

// joinScalars replaces the scalar subqueries of e that look something up in another source, or the same thing many times, by
// left joins with its input. e is computed for at least the rows of reached.
func (r *Rewriter) joinScalars(e plan.Expr, input, reached plan.Node) (plan.Expr, plan.Node) {
	if !plan.HasSubquery(e) {
		return e, input
	}
	e = plan.MapExpr(e, func(part plan.Expr) plan.Expr {
		s, ok := part.(*plan.Subquery)
		if !ok || s.Kind != plan.Scalar || r.isCanceled() {
			return part
		}
		if !r.spansSources(input, s) && !r.repeatsAggregate(s, reached) {
			return part
		}
		join, value := r.lookup(input, s)
		if join == nil {
			return part
		}
		input = join
		return value
	}, nil)
	return e, input
}

// spansSources reports whether a subquery and the rows that it is computed for read more than one source between them.
func (r *Rewriter) spansSources(input plan.Node, s *plan.Subquery) bool {
	return len(r.sources.Of(plan.Computing(input, plan.Item{Expr: s}))) > 1
}

// repeatsAggregate reports whether a subquery aggregates by a key of few values, for many more rows than that. PostgreSQL would
// compute each value's aggregate again for each row. With so few values, no index makes one of them much cheaper than all.
func (r *Rewriter) repeatsAggregate(s *plan.Subquery, reached plan.Node) bool {
	const fewValues, leastRepeats = 32, 10
	grouped, _ := asAggregate(s)
	if grouped == nil || plan.CanFail(s) {
		return false
	}
	rows, correlations := liftCorrelated(grouped.Input)
	r.Model.Rows(rows)
	values := 1.0
	for c := range plan.Reads(correlations...) {
		if plan.Yields(rows, c) {
			values *= r.Model.Distinct(c)
		}
	}
	return values <= fewValues && r.Model.Rows(reached) >= leastRepeats*values
}

// lookup gives the join that finds a scalar subquery's one row, and its value over that join.
func (r *Rewriter) lookup(input plan.Node, s *plan.Subquery) (*plan.Join, plan.Expr) {
	rows, value := withoutProjections(s)
	if rows == nil {
		return nil, nil
	}
	if a, ok := rows.(*plan.Aggregate); ok && len(a.Keys) == 0 && a.Sets == nil {
		return r.groupedLookup(input, a, value)
	}
	right, on := liftCorrelated(rows)
	join := keyedJoin(plan.Left, input, right, on)
	if join == nil || slices.ContainsFunc(on, plan.NeedsGuard) || !join.MatchesOnce() || !plan.Propagates(value).Meets(plan.OutputSet(right)) {
		return nil, nil
	}
	return join, value
}

// withoutProjections returns a scalar subquery's plan less the Projects at its top, and its value over that. Both are nil if
// the Projects cannot be inlined.
func withoutProjections(s *plan.Subquery) (plan.Node, plan.Expr) {
	rows, value := s.Plan, s.Value
	for {
		p, ok := rows.(*plan.Project)
		if !ok {
			return rows, value
		}
		if value, ok = plan.Inline(value, plan.Definitions(p.Items)); !ok {
			return nil, nil
		}
		rows = p.Input
	}
}

// groupedLookup computes an aggregate for every key at once. A key without rows has no group, so its count must be made 0.
func (r *Rewriter) groupedLookup(input plan.Node, a *plan.Aggregate, value plan.Expr) (*plan.Join, plan.Expr) {
	rows, correlations := liftCorrelated(a.Input)
	own := plan.OutputSet(rows)
	grouped := &plan.Aggregate{Input: rows, Calls: a.Calls}
	var on []plan.Expr
	for _, condition := range correlations {
		c, ok := plan.AsComparison(condition)
		if !ok || !c.Func.IsEquality() || c.Func.Volatility != builtin.Immutable || !plan.IsMovable(c) {
			return nil, nil
		}
		inner := slices.IndexFunc(c.Args, func(side plan.Expr) bool { return plan.Reads(side).Within(own) })
		if inner < 0 || plan.Reads(c.Args[1-inner]).Meets(own) {
			return nil, nil
		}
		key, sides := r.Columns.Define("key", c.Args[inner]), slices.Clone(c.Args)
		sides[inner] = key.Column
		grouped.Keys, on = append(grouped.Keys, key), append(on, c.WithArgs(sides))
	}
	whenAbsent := map[*plan.Column]plan.Expr{}
	for _, call := range a.Calls {
		if call.Func.Name == "count" {
			whenAbsent[call.Column] = plan.Coalesce(call.Column, plan.Int(types.Int8, 0))
		} else if !call.Func.IsNullWithoutRows() {
			return nil, nil
		}
	}
	if _, exprs := plan.Parts(a); !lists.Every(exprs, plan.IsMovable) {
		return nil, nil
	}
	return keyedJoin(plan.Left, input, grouped, on), plan.Substitute(value, whenAbsent)
}
