package numberfn

import (
	"math"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
	"github.com/pgweave/pgweave/pg/types/rounded"
)

// ErrFloatOverflow is the error of finite floats whose result is not.
var ErrFloatOverflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")

var errUnderflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")

var floats = []types.OID{types.Float4, types.Float8}

func isInf(f float64) bool { return math.IsInf(f, 0) }

// checkedFloat rounds f to type t. An infinite result is an overflow unless infOK is set, and a zero result is an
// underflow unless zeroOK is set.
func checkedFloat(t types.OID, f float64, infOK, zeroOK bool) (types.Value, error) {
	if t == types.Float4 {
		f = float64(float32(f))
	}
	switch {
	case isInf(f) && !infOK:
		return types.Null, ErrFloatOverflow
	case f == 0 && !zeroOK:
		return types.Null, errUnderflow
	}
	return types.NewFloat(f), nil
}

// AddFloats is + for real or double precision.
func AddFloats(t types.OID, a, b float64) (types.Value, error) {
	return checkedFloat(t, a+b, isInf(a) || isInf(b), true)
}

func subFloats(t types.OID, a, b float64) (types.Value, error) { return AddFloats(t, a, -b) }

func mulFloats(t types.OID, a, b float64) (types.Value, error) {
	return checkedFloat(t, a*b, isInf(a) || isInf(b), a == 0 || b == 0)
}

func divFloats(t types.OID, a, b float64) (types.Value, error) {
	if b == 0 && !math.IsNaN(a) {
		return types.Null, numeric.ErrDivisionByZero
	}
	return checkedFloat(t, a/b, isInf(a), a == 0 || isInf(b))
}

func powFloats(t types.OID, x, y float64) (types.Value, error) {
	switch {
	case x == 0 && y < 0:
		return types.Null, numeric.ErrZeroToNegative
	case x < 0 && math.Floor(y) < y:
		return types.Null, numeric.ErrNegativeToFraction
	}
	special := isInf(x) || isInf(y)
	return checkedFloat(t, rounded.Pow(x, y), special, special || x == 0)
}

func floatOperator(names string, op func(t types.OID, a, b float64) (types.Value, error), left, right types.OID) []fn.Def {
	result := left
	if left != right {
		result = types.Float8
	}
	return fallible(names, func(_ *fn.Call, args []types.Value) (types.Value, error) {
		return op(result, args[0].Float(), args[1].Float())
	}, left, right)
}

func safeFloat(names string, f func(float64) float64, t types.OID) []fn.Def {
	return safe(names, func(args []types.Value) types.Value { return types.NewFloat(f(args[0].Float())) }, t)
}

func fallibleFloat(names string, f func(float64) (types.Value, error)) []fn.Def {
	return fallible(names, func(_ *fn.Call, args []types.Value) (types.Value, error) { return f(args[0].Float()) }, types.Float8)
}

func floatDefs() []fn.Def {
	var defs []fn.Def
	for _, left := range floats {
		for _, right := range floats {
			defs = slices.Concat(defs,
				floatOperator("+", AddFloats, left, right), floatOperator("-", subFloats, left, right),
				floatOperator("*", mulFloats, left, right), floatOperator("/", divFloats, left, right))
		}
		defs = slices.Concat(defs,
			safe("+", identity, left),
			safeFloat("-", func(x float64) float64 { return -x }, left),
			safeFloat("@ abs", math.Abs, left))
	}
	return slices.Concat(defs,
		safeFloat("ceil ceiling", math.Ceil, types.Float8),
		safeFloat("floor", math.Floor, types.Float8),
		safeFloat("round", math.RoundToEven, types.Float8),
		safeFloat("trunc", math.Trunc, types.Float8),
		safeFloat("sign", signFloat, types.Float8),
		safeFloat("||/ cbrt", rounded.Cbrt, types.Float8),
		floatOperator("^ pow power", powFloats, types.Float8, types.Float8),
		fallibleFloat("|/ sqrt", sqrtFloat),
		fallibleFloat("exp", expFloat),
		fallibleFloat("ln", logarithm(rounded.Log)),
		fallibleFloat("log log10", logarithm(rounded.Log10)))
}

func signFloat(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return 0
	}
	return math.Copysign(1, x)
}

func sqrtFloat(x float64) (types.Value, error) {
	if x < 0 {
		return types.Null, numeric.ErrNegativeRoot
	}
	return types.NewFloat(math.Sqrt(x)), nil
}

func expFloat(x float64) (types.Value, error) {
	return checkedFloat(types.Float8, rounded.Exp(x), isInf(x), isInf(x))
}

func logarithm(f func(float64) float64) func(float64) (types.Value, error) {
	return func(x float64) (types.Value, error) {
		switch {
		case x == 0:
			return types.Null, numeric.ErrLogOfZero
		case x < 0:
			return types.Null, numeric.ErrLogOfNegative
		}
		return types.NewFloat(f(x)), nil
	}
}
