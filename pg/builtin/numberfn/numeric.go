package numberfn

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

func binaryNumeric(names string, f func(x, y string) (string, error)) []fn.Def {
	return fallible(names, func(_ *fn.Call, args []types.Value) (types.Value, error) {
		return types.StrResult(f(args[0].Str(), args[1].Str()))
	}, types.Numeric, types.Numeric)
}

func fallibleNumeric(names string, f func(x string) (string, error)) []fn.Def {
	return fallible(names, func(_ *fn.Call, args []types.Value) (types.Value, error) {
		return types.StrResult(f(args[0].Str()))
	}, types.Numeric)
}

func safeNumeric(names string, f func(x string) string) []fn.Def {
	return safe(names, func(args []types.Value) types.Value { return types.NewStr(f(args[0].Str())) }, types.Numeric)
}

// truncate cannot fail, since it never adds a digit before the point.
func truncate(x string, scale int) string {
	x, _ = numeric.Trunc(x, scale)
	return x
}

func numericDefs() []fn.Def {
	return withShortOperations(slices.Concat(
		binaryNumeric("+", numeric.Add),
		binaryNumeric("-", numeric.Sub),
		binaryNumeric("*", numeric.Mul),
		binaryNumeric("/", numeric.Div),
		binaryNumeric("% mod", numeric.Mod),
		binaryNumeric("div", numeric.Quo),
		binaryNumeric("^ pow power", numeric.Power),
		binaryNumeric("log", numeric.Log),
		binaryNumeric("gcd", numeric.GCD),
		binaryNumeric("lcm", numeric.LCM),
		safe("+", identity, types.Numeric),
		safeNumeric("-", numeric.Neg),
		safeNumeric("@ abs", numeric.Abs),
		safeNumeric("sign", signNumeric),
		safeNumeric("trim_scale", numeric.TrimScale),
		safeNumeric("trunc", func(x string) string { return truncate(x, 0) }),
		fallibleNumeric("round", func(x string) (string, error) { return numeric.Round(x, 0) }),
		fallibleNumeric("ceil ceiling", numeric.Ceil),
		fallibleNumeric("floor", numeric.Floor),
		fallibleNumeric("sqrt", numeric.Sqrt),
		fallibleNumeric("exp", numeric.Exp),
		fallibleNumeric("ln", numeric.Ln),
		fallibleNumeric("log log10", func(x string) (string, error) { return numeric.Log("10", x) }),
		safe("scale", func(args []types.Value) types.Value { return scaleOf(args[0].Str()) }, types.Numeric),
		safe("min_scale", func(args []types.Value) types.Value { return scaleOf(numeric.TrimScale(args[0].Str())) }, types.Numeric),
		safe("trunc", func(args []types.Value) types.Value {
			return types.NewStr(truncate(args[0].Str(), int(args[1].Int())))
		}, types.Numeric, types.Int4),
		fallible("round", func(_ *fn.Call, args []types.Value) (types.Value, error) {
			return types.StrResult(numeric.Round(args[0].Str(), int(args[1].Int())))
		}, types.Numeric, types.Int4),
		fallible("factorial", func(_ *fn.Call, args []types.Value) (types.Value, error) {
			return types.StrResult(numeric.Factorial(args[0].Int()))
		}, types.Int8)))
}

func signNumeric(x string) string {
	if x == numeric.NaN {
		return x
	}
	return numeric.FromInt(int64(numeric.Sign(x)))
}

func scaleOf(x string) types.Value {
	if !numeric.IsFinite(x) {
		return types.Null
	}
	return types.NewInt(int64(numeric.Scale(x)))
}
