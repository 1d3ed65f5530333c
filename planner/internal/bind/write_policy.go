package bind

import (
	"slices"

	"github.com/pgweave/pgweave/internal/access"
	"github.com/pgweave/pgweave/internal/builtin"
	"github.com/pgweave/pgweave/internal/builtin/fn"
	"github.com/pgweave/pgweave/internal/plan"
	"github.com/pgweave/pgweave/internal/sqlerr"
	"github.com/pgweave/pgweave/internal/types"
)

// underPolicies masks the target's fields, and finds the rules that its rows must pass: those of writing, and of reading too.
func (w *writing) underPolicies() (err error) {
	user, name := w.scope.User, w.Table.Name
	w.row = policyRow{binder: w.binder, name: name, fields: slices.Clone(w.target.fields)}
	if w.Table.Local != nil {
		return nil
	}
	if w.rules[0] = user.Writing(name); user.MaySelect(name) {
		w.rules[1] = user.Reading(name, nil)
	}
	// A source's error may quote the row, which is not for one who cannot read it.
	w.isRestricted = w.isRestricted || !user.MaySelect(name)
	if w.shown, err = w.allows(w.row); err != nil {
		return err
	}
	return w.row.mask(w.rules[1], func(place int, masked plan.Expr) { w.target.fields[place].expr = masked })
}

// allows gives the condition that the user may write a row, or nil if they may any.
func (w *writing) allows(row policyRow) (plan.Expr, error) {
	sameRows := func(a, b access.Rule) bool { return a.Rows == b.Rows }
	var conditions []plan.Expr
	for _, rules := range slices.CompactFunc(slices.Clone(w.rules[:]), func(a, b []access.Rule) bool { return slices.EqualFunc(a, b, sameRows) }) {
		if passes, err := row.passes(rules); err != nil {
			return nil, err
		} else if passes != nil {
			conditions = append(conditions, passes)
		}
	}
	if conditions == nil {
		return nil, nil
	}
	return plan.And(conditions...), nil
}

// checkReading holds a statement that reads its target's columns to a grant of select.
func (w *writing) checkReading() error {
	own := plan.SetOf(w.Target.Columns...)
	reads := slices.ContainsFunc(w.uses, func(u use) bool { return u.kind == columnUse && u.level == w.level && plan.Reads(u.expr).Meets(own) })
	if reads && !w.scope.User.MaySelect(w.Table.Name) {
		return access.Denied("table", w.Table.Name.String()).WithDetail("The statement reads its columns, which needs a grant of select.")
	}
	return nil
}

// guarded keeps an expression that leaks from the target's hidden rows. No barrier can stand between the two.
func (w *writing) guarded(e plan.Expr) plan.Expr {
	if w.shown == nil || e == nil || !plan.Leaks(withoutConstants(e)) {
		return e
	}
	return plan.Case(e.Type(), w.shown, e, plan.Null(e.Type()))
}

// withoutConstants puts NULL for what is folded before any row is read, so that id = $1 + 1 keeps its index.
func withoutConstants(e plan.Expr) plan.Expr {
	isKnown := func(arg plan.Expr) bool {
		_, isParam := arg.(*plan.Param)
		return isParam || plan.IsConst(arg)
	}
	return plan.MapExpr(e, func(part plan.Expr) plan.Expr {
		c, ok := part.(*plan.Call)
		if ok && c.Func.Volatility == builtin.Immutable && !slices.ContainsFunc(c.Args, func(arg plan.Expr) bool { return !isKnown(arg) }) {
			return &plan.Param{Typ: c.Typ.OID.Type()}
		}
		return part
	}, nil)
}

// checkNewRow has an action fail for a row that its user may not write.
func (w *writing) checkNewRow(a plan.Action) (plan.Action, error) {
	if w.shown == nil {
		return a, nil
	}
	row, after := w.row, map[*plan.Column]plan.Expr{}
	row.fields = slices.Clone(row.fields)
	for place, f := range row.fields {
		row.fields[place].expr = w.columns.New(f.name, f.expr.Type())
	}
	passes, err := w.allows(row)
	if err != nil {
		return a, err
	}
	reads, carrier := plan.Reads(passes), slices.IndexFunc(a.Values, func(e plan.Expr) bool { return e != nil })
	isChanged := a.Verb == plan.Insert
	for place, f := range row.fields {
		column, i := f.expr.(*plan.Column), slices.Index(a.Columns, place)
		switch {
		case !reads[column]:
		case i < 0 && a.Verb == plan.Update && !w.Table.Columns[place].Generated:
			after[column] = w.row.fields[place].expr
		case i < 0 || a.Values[i] == nil || a.Overriding == "USER" || w.isVolatile(a.Values[i]):
			return a, w.violation().WithDetail(`The filter reads column "%s", so that needs a value: no default, and nothing volatile.`, f.name)
		default:
			after[column], isChanged, carrier = plan.Cast(a.Values[i], column.Typ), true, i
		}
	}
	if isChanged && carrier < 0 {
		return a, refuse(nowhere, "a row of defaults under a row filter")
	} else if isChanged {
		a.Values[carrier] = w.checked(a.Values[carrier], plan.Substitute(passes, after))
	}
	return a, nil
}

// isVolatile looks through the columns of VALUES, which are put in place of their uses.
func (w *writing) isVolatile(e plan.Expr) bool {
	values, _ := w.Source.(*plan.Values)
	for i := 0; values != nil && i < len(values.Columns); i++ {
		if plan.Reads(e)[values.Columns[i]] && slices.ContainsFunc(values.Rows, func(row []plan.Expr) bool { return plan.IsVolatile(row[i]) }) {
			return true
		}
	}
	return plan.IsVolatile(e)
}

func (w *writing) violation() *sqlerr.Error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, `new row violates the row filter of table %s`, w.Table.Name)
}

// checked gives a value, and fails unless a condition holds. It is stable so that a constant's failure waits for a row.
func (w *writing) checked(value, condition plan.Expr) plan.Expr {
	violation := w.violation()
	check := fn.Def{Eval: func(_ *fn.Call, args []types.Value) (types.Value, error) {
		if args[1].IsNull() || !args[1].Bool() {
			return types.Null, violation
		}
		return args[0], nil
	}}
	return &plan.Call{Func: &builtin.Func{Name: "row filter", Volatility: builtin.Stable, Def: check}, Args: []plan.Expr{value, condition}, Typ: value.Type()}
}
