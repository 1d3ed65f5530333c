package rules

import (
	"math"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// An order is how a node's rows would come out of PostgreSQL.
type order struct {
	keys []plan.SortKey
	// natural is set where the order is that of a set-returning function's output. A stream keeps it without a Sort.
	natural bool
}

// liftSorts moves each Sort up to what depends on it, since no server promises to keep a subquery's order.
func (r *Rewriter) liftSorts(root plan.Node) plan.Node {
	n, o := r.unsort(root)
	if _, isLimit := n.(*plan.Limit); isLimit || o.natural {
		return n
	}
	return plan.Ordered(n, o.keys)
}

func (r *Rewriter) unsorted(n plan.Node) plan.Node {
	n, _ = r.unsort(n)
	return n
}

// unsort takes the Sorts out of n, and gives the order that they made.
func (r *Rewriter) unsort(n plan.Node) (plan.Node, order) {
	switch n := inSubqueries(plan.MapParts(n, keepUnmerged), r.unsorted).(type) {
	case *plan.Sort:
		return r.sortKeys(n)
	case *plan.Filter, *plan.Project, *plan.Barrier:
		inputs, _ := plan.Parts(n)
		input, o := r.unsort(inputs[0])
		return plan.Over(n, input), o
	case *plan.With:
		input, o := r.unsort(n.Input)
		return &plan.With{CTE: n.CTE, Definition: plan.Branch{Node: r.unsorted(n.Definition.Node), Columns: n.Definition.Columns}, Input: input}, o
	case *plan.Expand:
		return r.expandInOrder(n)
	case *plan.Limit:
		input, o := r.unsort(n.Input)
		return r.limit(n, input, o), o
	case *plan.Aggregate:
		input, o := r.unsort(n.Input)
		n.Input = input
		for i, c := range n.Calls {
			if c.Order == nil && !c.Distinct && c.Func.FollowsRowOrder() {
				n.Calls[i].Order = o.keys
			}
		}
		return n, order{}
	case *plan.Window:
		return r.windowInOrder(n)
	default:
		return plan.Mapper{Input: r.unsorted}.Apply(n), order{}
	}
}

// keepUnmerged puts a barrier over a subquery of IN or ANY that has an ORDER BY or an OFFSET 0, and a select list that can fail.
// Those clauses are about to be dropped. Without them, PostgreSQL would merge x IN (SELECT 10 / t.z FROM u WHERE ... ORDER BY 1)
// into the enclosing query, and compute 10 / t.z also where the subquery has no row.
func keepUnmerged(e plan.Expr) plan.Expr {
	s, ok := e.(*plan.Subquery)
	if !ok || s.Kind != plan.Any || !sortsOrLimits(s.Plan) {
		return e
	}
	canFail := false
	plan.Visit(s.Plan, func(n plan.Node, exprs []plan.Expr) {
		_, isProject := n.(*plan.Project)
		canFail = canFail || isProject && slices.ContainsFunc(exprs, plan.NeedsGuard)
	})
	if !canFail {
		return e
	}
	return &plan.Subquery{Kind: s.Kind, Plan: &plan.Barrier{Input: s.Plan}, Value: s.Value}
}

// sortsOrLimits reports whether a plan has a Sort or a Limit outside its subqueries.
func sortsOrLimits(n plan.Node) bool {
	switch n.(type) {
	case *plan.Sort, *plan.Limit:
		return true
	}
	inputs, _ := plan.Parts(n)
	return slices.ContainsFunc(inputs, sortsOrLimits)
}

// sortKeys removes a Sort and returns its order. Keys that are volatile or have a subquery become columns, so that they are
// computed once however often the order is used.
func (r *Rewriter) sortKeys(n *plan.Sort) (plan.Node, order) {
	var items []plan.Item
	for i, k := range n.Keys {
		if plan.IsVolatile(k.Expr) || plan.HasSubquery(k.Expr) {
			items = append(items, r.Columns.Define("key", k.Expr))
			n.Keys[i].Expr = items[len(items)-1].Column
		}
	}
	return plan.Computing(r.unsorted(n.Input), items...), order{keys: n.Keys}
}

func (r *Rewriter) expandInOrder(n *plan.Expand) (plan.Node, order) {
	input, o := r.unsort(n.Input)
	n.Input = input
	if o.keys == nil && !plan.AtMostOneRow(input) {
		return n, order{}
	}
	if n.Ordinality == nil {
		n.Ordinality = r.Columns.New("ordinality", types.Int8.Type())
	}
	return n, order{keys: append(slices.Clip(o.keys), plan.SortKey{Expr: n.Ordinality}), natural: o.natural || o.keys == nil}
}

// windowInOrder hands the input's order to calls such as row_number() OVER (), which would otherwise lose it.
func (r *Rewriter) windowInOrder(n *plan.Window) (plan.Node, order) {
	input, o := r.unsort(n.Input)
	n.Input = input
	after := o
	for i, c := range n.Calls {
		if c.Order != nil || c.Partition != nil {
			after = order{}
		}
		if c.Order != nil || o.keys == nil || c.Frame.Unit != plan.Rows && (c.Frame != plan.DefaultFrame || !c.Func.FollowsRowOrder()) {
			continue
		}
		// Without ORDER BY all rows are peers, which EXCLUDE GROUP and TIES would notice.
		if c.Frame.Exclude <= plan.ExcludeCurrentRow {
			n.Calls[i].Order = o.keys
		}
		if c.Frame == plan.DefaultFrame && !c.Func.IgnoresFrame() {
			n.Calls[i].Frame = plan.Frame{Unit: plan.Rows, End: plan.Bound{Kind: plan.UnboundedFollowing}}
		}
	}
	return n, after
}

// The bounds of a limit, with NULL made into the bound that changes nothing.
var (
	limitCount  = limitBound("LIMIT", sqlerr.InvalidRowCountInLimit, math.MaxInt64)
	limitOffset = limitBound("OFFSET", sqlerr.InvalidRowCountInOffset, 0)
)

func limitBound(clause string, code sqlerr.Code, absent int64) *builtin.Func {
	return &builtin.Func{Name: clause, Def: fn.Def{Eval: func(_ *fn.Call, args []types.Value) (types.Value, error) {
		switch {
		case args[0].IsNull():
			return types.NewInt(absent), nil
		case args[0].Int() < 0:
			return types.Null, sqlerr.New(code, "%s must not be negative", clause)
		}
		return args[0], nil
	}}}
}

// checkedBound applies the checking function f to a LIMIT, an OFFSET or a frame offset. A constant is checked at once, and
// anything else when the query runs.
func (r *Rewriter) checkedBound(f *builtin.Func, e plan.Expr) plan.Expr {
	if e == nil {
		e = plan.Null(types.Int8.Type())
	}
	checked := &plan.Call{Func: f, Args: []plan.Expr{e}, Typ: e.Type()}
	if plan.IsConst(e) {
		value, err := plan.Eval(r.Env, checked, nil)
		if err != nil {
			r.fail(err)
		}
		return &plan.Const{Value: value, Typ: e.Type()}
	}
	if plan.IsVolatile(e) {
		// A subquery gives one value for all rows.
		once := r.Columns.Define("bound", checked)
		return &plan.Subquery{Kind: plan.Scalar, Plan: plan.Computing(plan.OneRow(), once), Value: once.Column}
	}
	return checked
}

func (r *Rewriter) limit(n *plan.Limit, input plan.Node, o order) plan.Node {
	offset, count := r.checkedBound(limitOffset, n.Offset), r.checkedBound(limitCount, n.Count)
	if o.natural {
		o.keys = nil
	}
	if !plan.IsConst(count) || !plan.IsConst(offset) {
		return r.numberedLimit(input, o.keys, count, offset, n.WithTies)
	}
	limit := &plan.Limit{Input: plan.Ordered(input, o.keys)}
	skipped, most := offset.(*plan.Const).Value.Int(), count.(*plan.Const).Value.Int()
	// No table has this many rows, and the engine takes no greater bound.
	const endless = 1 << 60
	if skipped > 0 {
		limit.Offset = offset
	}
	switch {
	case most == 0 || skipped >= endless:
		return emptied(input)
	case most < endless && n.WithTies:
		return r.rankedLimit(input, o.keys, most, skipped)
	case most < endless:
		limit.Count = count
	case skipped == 0:
		return input
	}
	return limit
}

// rankedLimit writes WITH TIES as a bare bound on rank(), at which a server can stop reading.
func (r *Rewriter) rankedLimit(input plan.Node, keys []plan.SortKey, most, skipped int64) plan.Node {
	rank := r.rank(keys)
	window := &plan.Window{Input: input, Calls: []plan.WindowCall{rank}}
	conditions := []plan.Expr{plan.Compare("<=", rank.Column, plan.Int(types.Int8, skipped+most))}
	if skipped > 0 {
		place := r.rowNumber(nil, keys)
		window.Calls, conditions = append(window.Calls, place), append(conditions, plan.Compare(">", place.Column, plan.Int(types.Int8, skipped)))
	}
	return plan.Where(window, conditions...)
}

func (r *Rewriter) rank(keys []plan.SortKey) plan.WindowCall {
	call := r.rowNumber(nil, keys)
	call.Func = builtin.Find("rank")
	return call
}

// numberedLimit writes a limit whose bounds are not constants as a filter on row_number(). WITH TIES
// compares rank() with the count instead, which keeps the rows that tie with the last.
func (r *Rewriter) numberedLimit(input plan.Node, keys []plan.SortKey, count, offset plan.Expr, withTies bool) plan.Node {
	place := r.rowNumber(nil, keys)
	calls := []plan.WindowCall{place}
	if withTies {
		calls = append(calls, r.rank(keys))
	}
	most, skipped := r.Columns.Define("count", count), r.Columns.Define("offset", offset)
	return plan.Where(plan.Computing(&plan.Window{Input: input, Calls: calls}, most, skipped),
		plan.Compare(">", most.Column, plan.Int(types.Int8, 0)),
		plan.Compare(">", place.Column, skipped.Column),
		plan.Compare("<=", plan.Apply("-", calls[len(calls)-1].Column, skipped.Column), most.Column))
}
