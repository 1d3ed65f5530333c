package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

func (w *writer) exprs(exprs []plan.Expr, s *scope) []Operand {
	return lists.Map(exprs, func(e plan.Expr) Operand { return w.expr(e, s) })
}

func (w *writer) expr(e plan.Expr, s *scope) Operand { return w.written(w.draft(e, s)) }

func (w *writer) written(o Operand) Operand {
	if o.refusal != nil {
		w.fail(o.refusal)
	}
	w.noteCaseDepth(o.valueDepth())
	return o
}

// draft is like expr, but does not fail on a constant or a call that the dialect cannot write. It returns an operand without
// SQL, since a rule for the enclosing call may still handle it (see Rule.TakesUnwritten).
func (w *writer) draft(e plan.Expr, s *scope) Operand {
	if w.hasFailed() {
		return Operand{Type: e.Type()}
	}
	switch e := e.(type) {
	case *plan.Column:
		if b := s.find(e); b != nil {
			return b.read()
		}
		w.fail(refuse("%s, which comes from elsewhere", plan.Describe(e)))
	case *plan.Const:
		return w.literal(constOperand(e))
	case *plan.Call:
		if o, ok := w.booleanTest(e, s); ok {
			return o
		}
		return w.attempt(w.callOf(e.Func, e.Args, e.Typ, func(arg plan.Expr) Operand { return w.draft(arg, s) }))
	case *plan.Subquery:
		return w.subquery(e, s)
	case *plan.Param:
		contents := Contents{IsParameter: true, ReadsNoColumn: true}
		prefix := "$"
		if w.keys != nil {
			prefix = w.dialect.KeyParameters.Prefix
		}
		return Operand{SQL: fmt.Sprint(prefix, e.Index+1), Type: e.Typ, Collation: w.dialect.DefaultCollation, Contents: contents}
	}
	return Operand{Type: e.Type()}
}

// booleanTest writes COALESCE(x, false) as x IS TRUE, and COALESCE(NOT x, false) as x IS FALSE. The binder makes them of those.
func (w *writer) booleanTest(e *plan.Call, s *scope) (Operand, bool) {
	if e.Func.Form != builtin.Coalesce || len(e.Args) != 2 || !plan.Equal(e.Args[1], plan.Bool(false)) || !w.has(BooleanTests) ||
		!w.allows(e.Func, plan.Types(e.Args), e.Typ) {
		return Operand{}, false
	}
	tested, template := e.Args[0], "({0} IS TRUE)"
	if not, ok := plan.AsForm(tested, builtin.Not); ok {
		tested, template = not.Args[0], "({0} IS FALSE)"
	}
	c := w.newCall(e.Func, []plan.Expr{tested}, e.Typ, s)
	o := w.predicate(c.Operand(Fill(template, c.Args...)))
	o.Contents, o.caseDepth = c.contents(), c.caseDepth()
	return o, true
}

func (w *writer) literal(o Operand) Operand {
	var ok bool
	if o.SQL, ok = w.dialect.Literal(o); !ok {
		o.SQL, o.refusal = "", refuse("this constant of type %s", o.Type.OID)
	}
	if o.HasText() {
		o.Collation = w.dialect.DefaultCollation
	}
	return o
}

func (w *writer) newCall(f *builtin.Func, args []plan.Expr, result types.Type, s *scope) *Call {
	return w.callOf(f, args, result, func(arg plan.Expr) Operand { return w.expr(arg, s) })
}

func (w *writer) callOf(f *builtin.Func, args []plan.Expr, result types.Type, write func(plan.Expr) Operand) *Call {
	c := &Call{Func: f, Target: result, Settings: w.settings, Dialect: w.dialect}
	for _, arg := range args {
		c.Args, c.Declared = append(c.Args, write(arg)), append(c.Declared, arg.Type())
	}
	c.Result, c.text = resultType(f, c.Args, result), w.dialect.sharedText(c.Args)
	return c
}

func (w *writer) apply(c *Call) Operand { return w.written(w.attempt(c)) }

// attempt writes a call. If the dialect cannot, it returns an operand that has a refusal and no SQL.
func (w *writer) attempt(c *Call) Operand {
	contents := c.contents()
	// The SQL of any call but AND, OR and NOT may repeat an argument.
	if form := c.Func.Form; form != builtin.And && form != builtin.Or && form != builtin.Not {
		w.refuseIfReadOnce(contents)
	}
	o := w.byRules(c)
	w.checkLength(o.SQL)
	o.Contents, o.caseDepth = contents, c.caseDepth()
	return o
}

func (w *writer) byRules(c *Call) Operand {
	if w.err != nil || !w.allows(c.Func, c.Declared, c.Target) {
		return Operand{Type: c.Result}
	}
	if w.dialect.Refuses != nil && w.dialect.Refuses(c) {
		w.fail(refuse("%s", describe(c)))
		return Operand{Type: c.Result}
	}
	unwritten := slices.IndexFunc(c.Args, func(o Operand) bool { return o.refusal != nil })
	if c.Func.Remote != nil || w.dialect.Native == nil && comparesOpaque(c) {
		return w.native(c, unwritten)
	}
	for _, rule := range w.dialect.Rules[c.Func.Name] {
		if unwritten >= 0 && !rule.TakesUnwritten {
			continue
		}
		if o, ok := rule.apply(c); ok && rule.IsPredicate {
			return w.predicate(o)
		} else if ok {
			return o
		}
	}
	if unwritten >= 0 {
		return Operand{Type: c.Result, Unwritten: c, refusal: c.Args[unwritten].refusal}
	}
	if o, ok := w.form(c); ok {
		return o
	}
	if w.dialect.Fallback != nil {
		if o, ok := w.dialect.Fallback(c); ok {
			return o
		}
	}
	return Operand{Type: c.Result, Unwritten: c, refusal: refuse("%s", describe(c))}
}

func describe(c *Call) string {
	names := lists.Map(c.Args, func(o Operand) string { return o.Type.OID.String() })
	if c.Func.Form == builtin.Cast {
		return fmt.Sprintf("cast(%s as %s)", names[0], c.Result.OID)
	}
	return fmt.Sprintf("%s(%s)", c.Func.Name, strings.Join(names[:min(len(names), 6)], ", "))
}

// form writes the constructs that are the same in every dialect, such as AND, CASE and comparisons.
func (w *writer) form(c *Call) (Operand, bool) {
	f := c.Func
	switch f.Form {
	case builtin.And, builtin.Or:
		conditions := lists.Map(c.Args, func(o Operand) string { return o.Condition(w.dialect) })
		return w.predicate(c.Operand("(" + strings.Join(conditions, " "+strings.ToUpper(f.Name)+" ") + ")")), true
	case builtin.Not:
		return w.predicate(c.Operand("(NOT " + c.Args[0].Condition(w.dialect) + ")")), true
	case builtin.IsNull:
		return w.predicate(c.Operand(Fill("({0} IS NULL)", c.Args...))), true
	case builtin.Case:
		return w.searchedCase(c), true
	case builtin.Coalesce:
		w.unify(c, func(int) bool { return true })
		return c.Operand("COALESCE(" + Join(c.Args, ", ") + ")"), true
	case builtin.NoForm:
		if f.IsComparison() {
			return w.compare(c, f, func(o []Operand) string { return Fill("({0} "+f.Name+" {1})", o...) })
		}
	case builtin.NotDistinct:
		if f.Op.IsEquality() {
			template := "({0} IS NOT DISTINCT FROM {1})"
			if !w.has(NotDistinctFrom) {
				template = "({0} = {1} AND {0} IS NOT NULL AND {1} IS NOT NULL OR {0} IS NULL AND {1} IS NULL)"
			}
			return w.compare(c, f.Op, func(o []Operand) string { return Fill(template, o...) })
		}
	case builtin.In:
		if f.Op.IsEquality() {
			return w.compare(c, f.Op, func(o []Operand) string { return "(" + o[0].SQL + " IN (" + Join(o[1:], ", ") + "))" })
		}
	}
	return Operand{}, false
}

func (w *writer) compare(c *Call, op *builtin.Func, write func([]Operand) string) (Operand, bool) {
	operands, ok := w.comparable(op, c.Args)
	if !ok {
		return Operand{}, false
	}
	return w.predicate(c.Operand(write(operands))), true
}

func (w *writer) comparable(op *builtin.Func, operands []Operand) ([]Operand, bool) {
	// Such an operator compares a timestamptz with a local time, and every server runs in UTC.
	if op.Volatility != builtin.Immutable && !w.settings.Zone.IsUTC() {
		return nil, false
	}
	return w.dialect.Comparable(op.Name != "=" && op.Name != "<>", operands)
}

// key returns what to put in GROUP BY, or if ordered is set in ORDER BY, so that the server compares an operand as PostgreSQL
// does.
func (w *writer) key(o Operand, ordered bool) Operand {
	rule := "group by"
	if ordered {
		rule = "order by"
	}
	w.use(ConstructOver(rule, o.Type.OID))
	keys, ok := w.dialect.Comparable(ordered, []Operand{o})
	if !ok || isOpaque(o) && w.dialect.Native == nil {
		w.fail(refuse("the order of %s", o.Type.OID))
		return o
	}
	return keys[0]
}

func (w *writer) searchedCase(c *Call) Operand {
	last := len(c.Args) - 1
	w.unify(c, func(i int) bool { return i%2 == 1 || i == last })
	var sql strings.Builder
	sql.WriteString("CASE")
	for i := 0; i < last; i += 2 {
		sql.WriteString(" WHEN " + c.Args[i].Condition(w.dialect) + " THEN " + c.Args[i+1].SQL)
	}
	c.hasCase = true
	return c.Operand(sql.String() + " ELSE " + c.Args[last].SQL + " END")
}

// unify converts the arguments that can become a call's result, such as the THEN and ELSE values of a CASE, to one type and
// form.
func (w *writer) unify(c *Call, isResult func(place int) bool) {
	var results []Operand
	for i, o := range c.Args {
		if isResult(i) {
			results = append(results, o)
		}
	}
	c.Result = commonType(c.Result, results)
	c.text = w.unifyText(results, c.Result, c.text)
	for i := range c.Args {
		if isResult(i) {
			c.Args[i], results = w.convert(results[0], c.Result), results[1:]
		}
	}
}

// unifyText converts, in place, text operands that merge into one value, and returns that value's collation and form.
func (w *writer) unifyText(operands []Operand, to types.Type, shared Operand) Operand {
	if w.dialect.UnifyText == nil || w.err != nil || !to.OID.IsText() {
		return shared
	}
	form, ok := w.dialect.UnifyText(operands, to)
	if !ok {
		w.fail(refuse("several kinds of %s in one column", to.OID))
	}
	return Operand{Collation: w.dialect.DefaultCollation, Form: form}
}

func (w *writer) convert(o Operand, to types.Type) Operand {
	if w.dialect.Convert == nil || w.err != nil || o.Type == to {
		return o
	}
	converted, ok := w.dialect.Convert(o, to)
	if !ok {
		w.fail(refuse("numerics of several scales in one column"))
	}
	return converted
}

func (w *writer) scratch(t types.Type) *plan.Column {
	w.names++
	return &plan.Column{ID: plan.ColumnID(scratchColumns + w.names), Typ: t}
}

// scratchColumns is above the ID of any column of a plan.
const scratchColumns = 1 << 24
