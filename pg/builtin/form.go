package builtin

import (
	"slices"
	"sync"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// A Form is a SQL construct, such as CASE or AND, that plans represent as a function call. Ordinary functions and
// operators have NoForm.
type Form uint8

// The forms, with their arguments.
const (
	NoForm      Form = iota
	And              // two or more booleans
	Or               // two or more booleans
	Not              // a boolean
	IsNull           // any value; it does not look inside a record
	Case             // condition, result, condition, result, ..., else
	Coalesce         // values of the result's type
	Greatest         // values of the result's type
	Least            // values of the result's type
	Cast             // a value
	NotDistinct      // Op's two sides
	NullIf           // Op's two sides
	In               // Op's left side, then each right side
	AnyOf            // Op's left side, and an array of right sides
	AllOf            // Op's left side, and an array of right sides
	MakeArray        // elements, or arrays of the result's type to stack
	Subscript        // an array, then an int4 for each dimension
	Slice            // an array, then two int4s for each dimension; an open end is that limit of int4
	MakeRow          // for each field its name as a text constant, then its value
	FieldOf          // a record, and the field's place from 0 as an int4 constant
)

// Lazy reports whether some of the form's arguments may go unevaluated.
func (f Form) Lazy() bool { return f == And || f == Or || f == Case || f == Coalesce }

var plainForms = map[Form]*Func{
	And:      {Name: "and", Form: And, Def: fn.Def{Safe: true, Eval: junction(false)}},
	Or:       {Name: "or", Form: Or, Def: fn.Def{Safe: true, Eval: junction(true)}},
	Not:      {Name: "not", Form: Not, Strict: true, Def: fn.Def{Safe: true, Eval: negate}},
	IsNull:   {Name: "is null", Form: IsNull, Def: fn.Def{Safe: true, Eval: isNull}},
	Case:     {Name: "case", Form: Case, Def: fn.Def{Safe: true, Eval: choose}},
	Coalesce: {Name: "coalesce", Form: Coalesce, Def: fn.Def{Safe: true, Eval: coalesce}},
	Greatest: {Name: "greatest", Form: Greatest, Def: fn.Def{Safe: true, Eval: extreme(1), Short: shortExtreme(1)}},
	Least:    {Name: "least", Form: Least, Def: fn.Def{Safe: true, Eval: extreme(-1), Short: shortExtreme(-1)}},

	MakeArray: {Name: "array", Form: MakeArray, Def: fn.Def{Eval: makeArray}},
	Subscript: {Name: "subscript", Form: Subscript, Strict: true, Def: fn.Def{Safe: true, Eval: subscript}},
	Slice:     {Name: "slice", Form: Slice, Strict: true, Def: fn.Def{Safe: true, Eval: slice}},
	MakeRow:   {Name: "row", Form: MakeRow, Def: fn.Def{Safe: true, Eval: makeRow}},
	FieldOf:   {Name: "field", Form: FieldOf, Strict: true, Def: fn.Def{Safe: true, Eval: fieldOf}},
}

// Func gives the Func of a form that has no operator inside and is not a cast.
func (f Form) Func() *Func { return plainForms[f] }

// With returns the Func of a form that contains a comparison operator, such as IN with = or ANY with <.
func (f Form) With(op *Func) *Func {
	out := &Func{Form: f, Op: op, Volatility: op.Volatility, Def: fn.Def{Safe: op.Safe}}
	switch f {
	case NotDistinct:
		out.Name, out.Eval = "is not distinct from", notDistinct(op)
	case NullIf:
		out.Name, out.Eval = "nullif", nullIf(op)
		if op.Short != nil && op.IsEquality() {
			out.Short = fn.Always(unlessEqual)
		}
	case In:
		out.Name, out.Eval = "in", func(c *fn.Call, args []types.Value) (types.Value, error) {
			q := newQuantifier(op, true, c, c.Args[1], args[0])
			slices.Values(args[1:])(q.see)
			return q.finish()
		}
	case AnyOf:
		out.Name, out.Eval = "any", overArray(op, true)
	case AllOf:
		out.Name, out.Eval = "all", overArray(op, false)
	default:
		panic("builtin: the form takes no operator")
	}
	if op.Remote != nil {
		return f.aroundRemote(op, out.Name)
	}
	return out
}

// junction implements OR if decisive is true, and AND if it is false. decisive is the operand value that alone decides
// the result.
func junction(decisive bool) fn.Eval {
	return func(_ *fn.Call, args []types.Value) (types.Value, error) {
		switch {
		case slices.Contains(args, types.NewBool(decisive)):
			return types.NewBool(decisive), nil
		case slices.Contains(args, types.Null):
			return types.Null, nil
		}
		return types.NewBool(!decisive), nil
	}
}

func negate(_ *fn.Call, args []types.Value) (types.Value, error) {
	return types.NewBool(!args[0].Bool()), nil
}

func isNull(_ *fn.Call, args []types.Value) (types.Value, error) {
	return types.NewBool(args[0].IsNull()), nil
}

func choose(_ *fn.Call, args []types.Value) (types.Value, error) {
	for ; len(args) > 1; args = args[2:] {
		if args[0].Bool() {
			return args[1], nil
		}
	}
	return args[0], nil
}

func coalesce(_ *fn.Call, args []types.Value) (types.Value, error) {
	for _, v := range args {
		if !v.IsNull() {
			return v, nil
		}
	}
	return types.Null, nil
}

func extreme(sign int) fn.Eval {
	return func(c *fn.Call, args []types.Value) (types.Value, error) {
		best := types.Null
		for _, v := range args {
			if !v.IsNull() && (best.IsNull() || sign*c.Compare(c.Result, v, best) > 0) {
				best = v
			}
		}
		return best, nil
	}
}

func shortExtreme(sign int) func(*fn.Call) numeric.Operation {
	return func(c *fn.Call) numeric.Operation {
		if len(c.Args) != 2 || c.Result.OID != types.Numeric {
			return nil
		}
		return func(a, b numeric.Short) (numeric.Short, bool) {
			order, ok := b.Compare(a)
			if order == sign {
				return b, ok
			}
			return a, ok
		}
	}
}

// unlessEqual is nullif, for the rows where that is not NULL.
func unlessEqual(a, b numeric.Short) (numeric.Short, bool) {
	order, ok := a.Compare(b)
	return a, ok && order != 0
}

func notDistinct(op *Func) fn.Eval {
	return func(c *fn.Call, args []types.Value) (types.Value, error) {
		if args[0].IsNull() || args[1].IsNull() {
			return types.NewBool(args[0].IsNull() == args[1].IsNull()), nil
		}
		return op.Eval(c, args)
	}
}

func nullIf(op *Func) fn.Eval {
	return func(c *fn.Call, args []types.Value) (types.Value, error) {
		equal, err := op.Apply(c, args)
		if equal.Bool() {
			return types.Null, err
		}
		return args[0], err
	}
}

func overArray(op *Func, decisive bool) fn.Eval {
	return func(c *fn.Call, args []types.Value) (types.Value, error) {
		if args[1].IsNull() {
			return types.Null, nil
		}
		q := newQuantifier(op, decisive, c, c.Args[1].Elem(), args[0])
		args[1].Elements(q.see)
		return q.finish()
	}
}

// A quantifier compares a value with others. It is ANY when decisive is true, and ALL when it is false.
type quantifier struct {
	op       *Func
	decisive bool
	call     fn.Call
	types    [2]types.Type
	pair     [2]types.Value
	result   types.Value
	err      error
}

var quantifiers = sync.Pool{New: func() any { return new(quantifier) }}

func newQuantifier(op *Func, decisive bool, c *fn.Call, rightType types.Type, left types.Value) *quantifier {
	q := quantifiers.Get().(*quantifier)
	q.op, q.decisive, q.result = op, decisive, types.NewBool(!decisive)
	q.types[0], q.types[1], q.pair[0] = c.Args[0], rightType, left
	q.call = fn.Call{Env: c.Env, Args: q.types[:], Result: types.Bool.Type()}
	return q
}

// see takes the next value, and reports whether the answer is still open.
func (q *quantifier) see(right types.Value) bool {
	q.pair[1] = right
	v, err := q.op.Apply(&q.call, q.pair[:])
	if q.err = err; err == nil {
		q.err = q.call.Stopped()
	}
	isDecided := v == types.NewBool(q.decisive)
	if isDecided || v.IsNull() {
		q.result = v
	}
	return !isDecided && q.err == nil
}

func (q *quantifier) finish() (types.Value, error) {
	result, err := q.result, q.err
	*q = quantifier{}
	quantifiers.Put(q)
	return result, err
}
