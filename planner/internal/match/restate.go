package match

import (
	"math"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A viewColumn is a column of the view, with the expression that it holds.
type viewColumn struct {
	expr   plan.Expr
	column *plan.Column
	// onlyEqual is set for a grouping key whose equal values may differ, as the numerics 1.0 and 1.00 do. The stored
	// value is good for comparisons, but not for output.
	onlyEqual bool
}

// A restater rewrites the query's expressions to read the view's columns instead of the tables that the view replaces.
type restater struct {
	env         *fn.Env
	replaced    plan.ColumnSet
	classes     classes
	viewColumns []viewColumn
	// missing is the last column that was needed and that the view does not provide.
	missing *plan.Column
}

// value rewrites e so that it gives exactly the same value.
func (r *restater) value(e plan.Expr) (plan.Expr, bool) { return r.restate(r.classes.unify(e), false) }

// key rewrites e so that it gives an equal value, which is enough for grouping and comparing.
func (r *restater) key(e plan.Expr) (plan.Expr, bool) { return r.restate(r.classes.unify(e), true) }

func (r *restater) restate(e plan.Expr, isCompared bool) (plan.Expr, bool) {
	if e == nil || !plan.Reads(e).Meets(r.replaced) {
		return e, true
	}
	if isStopped(r.env) {
		return e, false
	}
	for _, o := range r.viewColumns {
		if (isCompared || !o.onlyEqual) && alike(o.expr, e) {
			return o.column, true
		}
	}
	c, ok := e.(*plan.Call)
	if !ok {
		r.missing, _ = e.(*plan.Column)
		return e, false
	}
	compares := c.Func.IsComparison() || c.Func.Form == builtin.In || c.Func.Form == builtin.IsNull
	if args, ok := mapAll(c.Args, func(arg plan.Expr) (plan.Expr, bool) { return r.restate(arg, compares) }); ok {
		return c.WithArgs(args), true
	}
	for _, o := range r.viewColumns {
		if p, ok := periodOf(o.expr); ok {
			if restated := r.byPeriod(c, p, o.column); restated != nil {
				return restated, true
			}
		}
	}
	return e, false
}

// A period is a call that gives the day, month or the like of a date or time, such as date_trunc('month', subject). Its
// result never decreases as subject increases.
type period struct {
	call    *plan.Call
	unit    string
	subject plan.Expr
}

// coarserUnits lists, for each unit, the longer units that consist of whole ones of it. A month does not consist of
// whole weeks.
var coarserUnits = map[string][]string{
	"hour": {"day", "week", "month", "quarter", "year"}, "day": {"week", "month", "quarter", "year"}, "week": nil,
	"month": {"quarter", "year"}, "quarter": {"year"}, "year": nil,
}

func unitOf(c *plan.Call) string {
	if len(c.Args) == 2 && c.Args[1].Type().OID.IsCalendar() &&
		slices.Contains([]string{"date_trunc", "extract", "date_part"}, c.Func.Name) {
		if unit, ok := c.Args[0].(*plan.Const); ok {
			return strings.ToLower(unit.Value.Str())
		}
	}
	return ""
}

// periodOf recognizes a period. It can assume UTC, because a view that depends on the time zone is offered only to
// sessions in UTC.
func periodOf(e plan.Expr) (period, bool) {
	c, ok := e.(*plan.Call)
	if !ok {
		return period{}, false
	}
	if c.Func.Form == builtin.Cast && c.Typ.OID == types.Date && c.Args[0].Type().OID.IsCalendar() {
		return period{c, "day", c.Args[0]}, true
	}
	unit := unitOf(c)
	if _, known := coarserUnits[unit]; !known || c.Func.Name != "date_trunc" && unit != "year" {
		return period{}, false
	}
	return period{c, unit, c.Args[1]}, true
}

// byPeriod rewrites c to read a column that holds a period. With the month of d stored, it can rewrite a longer period,
// such as date_trunc('year', d), and a bound at a month's edge, such as d >= '2024-03-01'.
func (r *restater) byPeriod(c *plan.Call, p period, column *plan.Column) plan.Expr {
	if unit := unitOf(c); unit != "" && alike(c.Args[1], p.subject) && column.Typ.OID.IsCalendar() &&
		(unit == p.unit || slices.Contains(coarserUnits[p.unit], unit)) {
		return c.WithArgs([]plan.Expr{c.Args[0], plan.Cast(column, p.subject.Type().OID.Type())})
	}
	t, ok := constTestOf(c)
	moment := p.subject
	if cast, isCast := plan.AsForm(moment, builtin.Cast); isCast && cast.Args[0].Type().OID == types.Date {
		moment = cast.Args[0]
	}
	if !ok || t.op == "=" || t.op == "<>" || !alike(t.subject, moment) || t.values[0].Type().OID != moment.Type().OID {
		return nil
	}
	first := t.values[0].(*plan.Const).Value.Int()
	if first == math.MaxInt64 || first == math.MinInt64 ||
		moment.Type().OID == types.Date && (first >= math.MaxInt32-1 || first <= math.MinInt32+1) {
		return nil
	}
	if t.op == ">" || t.op == "<=" {
		first++
	}
	at := func(n int64) plan.Expr {
		args := slices.Clone(p.call.Args)
		args[len(args)-1] = plan.Cast(&plan.Const{Value: types.NewInt(n), Typ: moment.Type().OID.Type()}, p.subject.Type().OID.Type())
		v, _ := plan.Eval(r.env, p.call.WithArgs(args), nil) // on an error v is NULL, and the comparison below is then false
		return &plan.Const{Value: v, Typ: p.call.Typ}
	}
	if !holds(r.env, at(first-1), "<", at(first)) {
		return nil
	}
	if t.op[0] == '>' {
		return plan.Compare(">=", column, at(first))
	}
	return plan.Compare("<", column, at(first))
}
