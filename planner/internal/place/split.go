package place

import (
	"slices"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A split divides an Aggregate in two: a partial one at a groupTarget, and one on top that combines the partial results.
type split struct {
	*Placer
	groupTarget
	original *plan.Aggregate
	own      plan.ColumnSet

	partial, top *plan.Aggregate
	// results define the original's columns over top.
	results []plan.Item
	failed  bool
}

func newSplit(p *Placer, n *plan.Aggregate, at groupTarget) *split {
	return &split{
		Placer: p, groupTarget: at, original: n, own: plan.OutputSet(at.node),
		partial: &plan.Aggregate{}, top: &plan.Aggregate{Sets: n.Sets, Groupings: n.Groupings},
	}
}

func (s *split) isDirect() bool { return s.original.Input == s.node }

// mayInventRow reports whether the partial Aggregate has no keys, and so returns a row for an empty input, which the steps
// above would mistake for a real row.
func (s *split) mayInventRow() bool {
	return len(s.partial.Keys) == 0 && (!s.isDirect() || len(s.top.Keys) > 0 || len(s.partial.Calls) == 0 ||
		slices.ContainsFunc(s.top.Calls, func(c plan.AggregateCall) bool { return !s.combines(c) }))
}

func (s *split) combines(c plan.AggregateCall) bool {
	return len(c.Args) == 1 && slices.ContainsFunc(s.partial.Calls, func(part plan.AggregateCall) bool { return c.Args[0] == plan.Expr(part.Column) })
}

func (s *split) divide() (*plan.Aggregate, bool) {
	between := plan.Used(plan.Replace(s.original.Input, s.node, plan.OneRow()))
	for _, c := range plan.Outputs(s.node) {
		if between[c] {
			s.keep(c)
		}
	}
	for _, k := range s.original.Keys {
		s.top.Keys = append(s.top.Keys, plan.Item{Column: k.Column, Expr: s.above(k.Expr, true)})
	}
	for _, c := range s.original.Calls {
		s.results = append(s.results, plan.Item{Column: c.Column, Expr: s.call(c)})
	}
	return s.partial, !s.failed
}

// keep makes one of the target's columns a key of the partial Aggregate. The column keeps its ID, so the steps above need no
// change.
func (s *split) keep(c *plan.Column) {
	s.failed = s.failed || !types.EqualIsSame(c.Typ)
	if !slices.ContainsFunc(s.partial.Keys, func(k plan.Item) bool { return k.Column == c }) {
		s.partial.Keys = append(s.partial.Keys, plan.Item{Column: c, Expr: c})
	}
}

// canComputeBelow reports whether e can be computed at the target, below the joins and filters. On the nullable side of a left
// join, e must also be NULL whenever its input is.
func (s *split) canComputeBelow(e plan.Expr) bool {
	if c, ok := e.(*plan.Column); ok {
		return s.own[c]
	}
	if !plan.Reads(e).Within(s.own) || plan.HasSubquery(e) || !s.isDirect() && !plan.IsMovable(e) || s.padded && len(plan.Propagates(e)) == 0 {
		return false
	}
	r, isRemote := s.node.(*plan.Remote)
	return !isRemote || s.remote(plan.Computing(r.Input, s.Columns.Define("", e))) != nil
}

// above rewrites e to read the partial Aggregate's keys, adding keys as needed. isCompared says that e is only compared and
// never shown, so values that are equal but print differently, such as 1.0 and 1.00, may share a group.
func (s *split) above(e plan.Expr, isCompared bool) plan.Expr {
	if e == nil || !plan.Reads(e).Meets(s.own) {
		return e
	}
	column, isColumn := e.(*plan.Column)
	if isColumn && types.EqualIsSame(column.Typ) {
		s.keep(column)
		return e
	}
	if (isCompared || types.EqualIsSame(e.Type())) && (isCompared && s.isDirect() || plan.IsMovable(e)) && s.canComputeBelow(e) {
		i := slices.IndexFunc(s.partial.Keys, func(k plan.Item) bool { return plan.Equal(k.Expr, e) })
		if i < 0 {
			i, s.partial.Keys = len(s.partial.Keys), append(s.partial.Keys, s.Columns.Define("key", e))
		}
		return s.partial.Keys[i].Column
	}
	call, ok := e.(*plan.Call)
	if !ok {
		for _, c := range plan.Outputs(s.node) {
			if plan.Reads(e)[c] {
				s.keep(c)
			}
		}
		return e
	}
	args := lists.Map(call.Args, func(arg plan.Expr) plan.Expr { return s.above(arg, false) })
	return call.WithArgs(args)
}

// call splits one aggregate call, and returns the expression that gives its value from top's columns.
func (s *split) call(c plan.AggregateCall) plan.Expr {
	name := c.Func.Name
	ignoresRepeats := c.Func.IgnoresDuplicates()
	switch {
	case ignoresRepeats && s.canComputeBelow(c.Args[0]):
		part, filter := s.part(c)
		return s.combine(plan.AggregateCall{Column: c.Column, Func: c.Func, Args: []plan.Expr{part}, Filter: filter})
	case ignoresRepeats:
		args := []plan.Expr{s.groupExtreme(c, c.Args[0])}
		return s.combine(plan.AggregateCall{Column: c.Column, Func: c.Func, Args: args, Filter: s.above(c.Filter, false)})
	case c.Distinct:
		return s.combine(s.callAbove(c, name == "count"))
	case isExactVariance(c):
		return s.variance(c)
	case isPercentile(c):
		return s.percentile(c)
	case name == "count":
		return plan.Cast(s.count(c, false), c.Column.Typ)
	case name == "sum":
		return plan.Cast(s.sum(c), c.Column.Typ)
	case name == "avg" && c.Column.Typ.OID != types.Interval:
		if c.Column.Typ.OID == types.Float8 {
			c.Args = []plan.Expr{plan.Cast(c.Args[0], c.Column.Typ)}
		}
		counted := c
		counted.Func = plan.CountOf()
		return plan.Apply("/", plan.Cast(s.sum(c), c.Column.Typ), plan.Cast(s.count(counted, true), c.Column.Typ))
	}
	s.failed = true
	return c.Column
}

// callAbove rewrites a whole call to read the partial Aggregate's keys. isCompared is that of above, for the arguments.
func (s *split) callAbove(c plan.AggregateCall, isCompared bool) plan.AggregateCall {
	return plan.Mapper{Expr: func(e plan.Expr) plan.Expr { return s.above(e, isCompared && e != c.Filter) }}.
		Apply(&plan.Aggregate{Calls: []plan.AggregateCall{c}}).(*plan.Aggregate).Calls[0]
}

// part adds a call to the partial Aggregate and returns its column. If the call's FILTER cannot be tested there, it also
// returns that filter, for top to apply.
func (s *split) part(c plan.AggregateCall) (*plan.Column, plan.Expr) {
	part := plan.AggregateCall{Func: c.Func, Args: c.Args}
	var rest plan.Expr
	if c.Filter != nil && len(c.Args) > 0 && s.canComputeBelow(c.Filter) || c.Filter != nil && !s.padded && s.canComputeBelow(c.Filter) {
		part.Filter = c.Filter
	} else if rest = s.above(c.Filter, false); rest != nil && !lists.Every(c.Args, plan.IsMovable) {
		s.failed = true
	}
	for _, other := range s.partial.Calls {
		if other.Func == part.Func && slices.EqualFunc(other.Args, part.Args, plan.Equal) && plan.Equal(other.Filter, part.Filter) {
			return other.Column, rest
		}
	}
	part.Column = s.Columns.New(c.Func.Name, c.Column.Typ)
	s.partial.Calls = append(s.partial.Calls, part)
	return part.Column, rest
}

func (s *split) combine(c plan.AggregateCall) plan.Expr {
	c.Column = s.Columns.New(c.Column.Name, c.Column.Typ)
	s.top.Calls = append(s.top.Calls, c)
	return c.Column
}

func (s *split) total(of, filter plan.Expr) plan.Expr {
	f := plan.Overload("sum", of)
	return s.combine(plan.AggregateCall{Column: &plan.Column{Name: "sum", Typ: f.Result.Type()}, Func: f, Args: []plan.Expr{of}, Filter: filter})
}

// weight returns how many of the target's rows, among those that pass filter, one partial group stands for. An unmatched row
// of a left join counts as one. rest is the filter if top must apply it.
func (s *split) weight(filter plan.Expr) (weight, rest plan.Expr) {
	weight, rest = s.part(plan.AggregateCall{Column: &plan.Column{Typ: types.Int8.Type()}, Func: plan.Overload("count"), Filter: filter})
	if s.padded {
		weight = plan.Coalesce(weight, plan.Int(types.Int8, 1))
	}
	return weight, rest
}

// count splits a count. isSummed is that of groupCount.
func (s *split) count(c plan.AggregateCall, isSummed bool) plan.Expr {
	var counts, filter plan.Expr
	switch {
	case len(c.Args) == 0:
		counts, filter = s.weight(c.Filter)
	case s.canComputeBelow(c.Args[0]):
		c.Column = &plan.Column{Typ: types.Int8.Type()}
		counts, filter = s.part(c)
	default:
		counts, filter = s.groupCount(c.Args[0], nil, isSummed), s.above(c.Filter, false)
	}
	return plan.Coalesce(plan.Cast(s.total(counts, filter), types.Int8.Type()), plan.Int(types.Int8, 0))
}

func (s *split) sum(c plan.AggregateCall) plan.Expr {
	arg := c.Args[0]
	if s.canComputeBelow(arg) {
		c.Func = plan.Overload("sum", arg)
		c.Column = &plan.Column{Typ: c.Func.Result.Type()}
		return s.total(s.part(c))
	}
	if isExact(arg) {
		return s.total(s.groupSum(arg, nil), s.above(c.Filter, false))
	}
	if sums := s.groupSumOfCase(arg); sums != nil {
		return s.total(sums, s.above(c.Filter, false))
	}
	s.failed = true
	return c.Column
}
