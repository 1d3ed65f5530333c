package place

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/rules"
	"github.com/pgweave/pgweave/planner/plan"
)

// worthMatchedShare is the largest share of a Remote's rows that may have a match, for groupUnmatched to pay.
const worthMatchedShare = 0.2

// groupUnmatched is for an Aggregate over a left join to a unique key, where few rows have a match:
//
//	SELECT channel, count(*), sum(r.refund) FROM sales s LEFT JOIN returns r USING (sale_id) GROUP BY 1
//
// The calls that do not read returns need only the partial groups of sales, and the others need only the sales that were
// returned. The source sends both in one union, so that they are of one moment. A group has a NULL key and so no match, and a
// single row has NULL for the partial results. A bind join later leaves out the single rows that have no match.
func (p *Placer) groupUnmatched(n *plan.Aggregate, target *plan.Remote) plan.Node {
	if slices.ContainsFunc(plan.Tables(target.Input), plan.IsComputed) {
		return n
	}
	for _, join := range leftJoinsOver(n.Input, target) {
		right, ok := join.Right.(*plan.Remote)
		if !ok || !lists.Every(join.On, plan.IsMovable) || !join.MatchesOnce() || !plan.MayCopy(right.Input) {
			continue
		}
		for _, condition := range join.On {
			for _, f := range equalitiesOf(condition, target, right) {
				isFew := p.Model.Rows(right) <= min(worthMatchedShare*p.Model.Rows(target), float64(p.longestList(target, f)))
				if isFew && p.Strategy != Distributed || p.Strategy == Bind {
					if grouped := p.groupAround(n, target, join, f); grouped != nil {
						return grouped
					}
				}
			}
		}
	}
	return n
}

// leftJoinsOver lists the left joins in n that have the target on their left side.
func leftJoinsOver(n plan.Node, target *plan.Remote) (joins []*plan.Join) {
	for n != plan.Node(target) && len(joins) < longChain {
		inputs, _ := plan.Parts(n)
		join, isJoin := n.(*plan.Join)
		if n = inputs[0]; isJoin && plan.Yields(join.Right, target.Columns[0]) {
			n = join.Right
		} else if isJoin && join.Kind == plan.Left {
			joins = append(joins, join)
		}
	}
	return joins
}

// groupAround is groupUnmatched for one join and one of its equalities. It returns nil where that does not work.
func (p *Placer) groupAround(n *plan.Aggregate, target *plan.Remote, join *plan.Join, f plan.KeyFilter) plan.Node {
	key, isColumn := plan.Unwidened(f.Value).(*plan.Column)
	if !isColumn || len(plan.Propagates(f.Key)) == 0 {
		return nil
	}
	m := &matchedCalls{Placer: p, right: plan.OutputSet(join.Right), key: f.Key}
	m.all = &plan.Aggregate{Input: plan.Replace(n.Input, join, join.Left), Keys: n.Keys, Sets: n.Sets, Groupings: n.Groupings}
	if !lists.Every(n.Calls, m.add) || plan.Used(m.all).Meets(m.right) {
		return nil
	}
	s := newSplit(p, m.all, groupTarget{node: target})
	partial, ok := s.divide()
	partial.Input = target.Input
	isWeighted := func(c plan.AggregateCall) bool { return len(c.Order) > 0 }
	if !ok || slices.Contains(plan.Defined(partial), key) || slices.ContainsFunc(s.top.Calls, isWeighted) ||
		p.Model.Rows(partial) > worthGrouping*p.Model.Rows(target) {
		return nil
	}

	// items has the union's columns, with their values in a single row.
	_, exprs := plan.Parts(&plan.Aggregate{Calls: m.calls})
	items := withColumns(slices.Clone(partial.Keys), target, plan.Reads(slices.Concat(exprs, join.On)...))
	onlySingle := lists.Map(items[len(partial.Keys):], func(it plan.Item) *plan.Column { return it.Column })
	onlyGrouped := plan.Defined(&plan.Aggregate{Calls: partial.Calls})
	inGroup := slices.Concat(itself(plan.Defined(partial)[:len(partial.Keys)]), plan.Nulls(onlySingle), itself(onlyGrouped))
	items = append(items, plan.Nulls(onlyGrouped)...)
	groups, copiesGroups := p.copyOf(p.withoutEmptyGroup(partial, len(partial.Keys) == 0), inGroup)
	singles, copiesSingles := p.copyOf(plan.Where(target.Input, plan.Not(plan.IsNull(key))), items)
	if !copiesGroups || !copiesSingles {
		return nil
	}
	both := p.remote(unionOf(items, groups, singles))
	if both == nil {
		return nil
	}
	needed := plan.Where(plan.Replace(join, target, both), plan.Or(plan.IsNull(key), m.isMatched()))
	s.top.Input, s.top.Calls = plan.Replace(n.Input, join, needed), append(s.top.Calls, m.calls...)
	return plan.Computing(plan.Computing(s.top, s.results...), m.results...)
}

func itself(columns []*plan.Column) []plan.Item {
	return lists.Map(columns, func(c *plan.Column) plan.Item { return plan.Item{Column: c, Expr: c} })
}

// A matchedCalls sorts an Aggregate's calls into those that need all rows but not the right side of a left join, and those
// that need only the rows with a match.
type matchedCalls struct {
	*Placer
	right plan.ColumnSet
	// key is NULL exactly in the rows without a match.
	key plan.Expr

	all   *plan.Aggregate
	calls []plan.AggregateCall
	// results define the columns that are computed from both kinds.
	results []plan.Item
}

func (m *matchedCalls) isMatched() plan.Expr { return plan.Not(plan.IsNull(m.key)) }

// add reports whether a call is of either kind, or can be computed from such calls.
func (m *matchedCalls) add(c plan.AggregateCall) bool {
	_, exprs := plan.Parts(&plan.Aggregate{Calls: []plan.AggregateCall{c}})
	reads := plan.Reads(exprs...)
	if !reads.Meets(m.right) {
		m.all.Calls = append(m.all.Calls, c)
		return true
	}
	// What can fail in a row without a match must be computed there.
	failsUnmatched := func(e plan.Expr) bool {
		return plan.HasSubquery(e) || plan.Contains(e, func(part plan.Expr) bool { return plan.CanFail(part) && !plan.Propagates(part).Meets(m.right) })
	}
	if !c.Func.IgnoresRowOrder() || plan.Size(plan.And(exprs...)) > largestTerm || slices.ContainsFunc(exprs, failsUnmatched) {
		return false
	}
	if len(c.Args) > 0 && plan.Propagates(c.Args[0]).Meets(m.right) || c.Filter != nil && rules.NonNullColumns(c.Filter).Meets(m.right) {
		m.calls = append(m.calls, c)
		return true
	}
	return reads.Within(m.right) && m.addWithDefault(c)
}

// addWithDefault is for a call that has one value in all the rows without a match, as sum(coalesce(r.refund, 0)) does.
func (m *matchedCalls) addWithDefault(c plan.AggregateCall) bool {
	var arg plan.Expr = plan.Int(types.Int4, 1)
	filter, matched := c.Filter, m.isMatched()
	if len(c.Args) > 0 {
		arg = c.Args[0]
	}
	if filter == nil {
		filter = plan.Bool(true)
	} else {
		matched = plan.And(matched, filter)
	}
	value, ok := m.whenUnmatched(plan.Case(arg.Type(), filter, arg, plan.Null(arg.Type())))
	if ok && value.Value.IsNull() {
		m.calls = append(m.calls, c)
		return true
	}
	if !ok || c.Distinct || c.Func.IgnoresDuplicates() || c.Func.Name != "count" && !isExact(arg) {
		return false
	}
	total := func(calls *[]plan.AggregateCall, f *builtin.Func, filter plan.Expr, args ...plan.Expr) plan.Expr {
		column := m.Columns.New(f.Name, f.Result.Type())
		*calls = append(*calls, plan.AggregateCall{Column: column, Func: f, Args: args, Filter: filter})
		return column
	}
	unmatched := plan.Apply("-", total(&m.all.Calls, plan.Overload("count"), nil), total(&m.calls, plan.CountOf(), nil, m.key))
	count := func() plan.Expr { return plan.Apply("+", unmatched, total(&m.calls, plan.CountOf(), matched, arg)) }
	sum := func() plan.Expr {
		own, zero := exact(total(&m.calls, plan.Overload("sum", arg), matched, arg)), plan.Int(types.Int8, 0)
		whole := plan.Apply("+", plan.Apply("*", exact(value), exact(unmatched)), plan.Coalesce(own, exact(zero)))
		return plan.Case(whole.Typ, plan.Compare("=", unmatched, zero), own, whole)
	}
	var result plan.Expr
	switch c.Func.Name {
	case "count":
		result = count()
	case "sum":
		result = sum()
	default:
		result = plan.Apply("/", sum(), exact(count()))
	}
	m.results = append(m.results, plan.Item{Column: c.Column, Expr: plan.Cast(result, c.Column.Typ)})
	return true
}

// whenUnmatched computes e for NULL columns.
func (m *matchedCalls) whenUnmatched(e plan.Expr) (*plan.Const, bool) {
	if plan.Contains(e, func(part plan.Expr) bool {
		c, isCall := part.(*plan.Call)
		_, isParam := part.(*plan.Param)
		return isParam || isCall && c.Func.Volatility != builtin.Immutable
	}) {
		return nil, false
	}
	value, err := plan.Eval(&fn.Env{Context: m.Context, Settings: *m.Settings}, e, func(*plan.Column) types.Value { return types.Null })
	return &plan.Const{Value: value, Typ: e.Type()}, err == nil
}
