package duckdialect

import (
	"slices"

	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// A quotient's scale varies by value, so the engine can hold one only as text. To spare that, nested calls such as
// round(100 * a / b, 2) become one Scalar, which computes on numeric.Short, and so does a sum or an average of them. A row
// for which that does not do, as one with a NULL or a division by zero, is computed again by the functions' Eval.

// A formula is a call of a function that has a Short, or else an operand.
type formula struct {
	// operand is the formula as SQL.
	operand operand
	f       *builtin.Func
	site    *fn.Call
	op      numeric.Operation
	args    []*formula
	// size counts the calls and operands.
	size int
}

// mostFormulaParts keeps the time to write a deep expression from growing with the square of its depth.
const mostFormulaParts = 32

var isNumber = either(isInteger, sqlgen.Is(types.Numeric))

// formulaOf gives the formula that an operand is the result of, or one of just that operand.
func (p *program) formulaOf(o operand) *formula {
	if known := p.formulas[o.Origin]; known != nil && known.operand.SQL == o.SQL && known.size < mostFormulaParts {
		return known
	}
	return &formula{operand: o, size: 1}
}

// computeShort writes a call as a formula, if it can be one.
func (p *program) computeShort(c *call, site *fn.Call) (operand, bool) {
	isShort := func(o operand) bool {
		_, ok := shortConstant(o)
		return isNumber(o) && (o.Const == nil || ok)
	}
	if c.Func.Short == nil || !lists.Every(c.Args, isShort) || lists.Every(c.Args, func(o operand) bool { return o.Const != nil }) {
		return operand{}, false
	}
	whole := &formula{f: c.Func, site: site, op: c.Func.Short(site), args: lists.Map(c.Args, p.formulaOf), size: 1}
	if whole.op == nil {
		return operand{}, false
	}
	for _, arg := range whole.args {
		whole.size += arg.size
	}
	s, sql := whole.scalar(c.Result)
	whole.operand = p.callOf(s, sql...)
	whole.operand.Origin = c
	if p.formulas == nil {
		p.formulas = map[*call]*formula{}
	}
	p.formulas[c] = whole
	return whole.operand, true
}

func shortConstant(o operand) (_ numeric.Short, ok bool) {
	switch {
	case o.Const == nil || o.IsNull():
		return numeric.Short{}, false
	case o.Type.OID == types.Numeric:
		return numeric.ShortOf(o.Const.Str())
	}
	return numeric.Scaled(o.Const.Int(), 0), true
}

// scalar gives the Scalar that computes the formula, and the SQL of its arguments.
func (t *formula) scalar(result types.Type) (engine.Scalar, []string) {
	var inputs []operand
	s := t.compile(&inputs)
	s.Result, s.Args = result, lists.Map(inputs, func(o operand) types.Type { return o.Type })
	return s, lists.Map(inputs, func(o operand) string { return o.SQL })
}

// compile sets a Scalar's Eval and Short. It appends to inputs the operands that those take.
func (t *formula) compile(inputs *[]operand) (s engine.Scalar) {
	if constant, ok := shortConstant(t.operand); ok {
		s.Short = func([]numeric.Short) (numeric.Short, bool) { return constant, true }
		s.Eval = func([]types.Value) (types.Value, error) { return *t.operand.Const, nil }
		return s
	}
	if t.f == nil {
		place := len(*inputs)
		*inputs = append(*inputs, t.operand)
		s.Short = func(args []numeric.Short) (numeric.Short, bool) { return args[place], true }
		s.Eval = func(args []types.Value) (types.Value, error) { return args[place], nil }
		return s
	}
	parts := lists.Map(t.args, func(arg *formula) engine.Scalar { return arg.compile(inputs) })
	op, first, second := t.op, parts[0].Short, parts[len(parts)-1].Short
	isUnary := len(parts) == 1
	s.Short = func(args []numeric.Short) (numeric.Short, bool) {
		a, ok := first(args)
		b := a
		if ok && !isUnary {
			b, ok = second(args)
		}
		if !ok {
			return a, false
		}
		return op(a, b)
	}
	s.Eval = func(args []types.Value) (_ types.Value, err error) {
		values := make([]types.Value, len(parts))
		for i := range parts {
			if values[i], err = parts[i].Eval(args); err != nil {
				return types.Null, err
			}
		}
		return t.f.Apply(t.site, values)
	}
	return s
}

// compareWithConstant compares a numeric of unknown digits in Go, which is quicker than to make its key.
func (p *program) compareWithConstant(c *call) (operand, bool) {
	if _, isNative := sharedDecimal(c.Args, 0); isNative || !slices.ContainsFunc(c.Args, func(o operand) bool { return o.Const != nil }) {
		return operand{}, false
	}
	return p.computeShort(c, p.site(c))
}
