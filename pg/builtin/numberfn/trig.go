package numberfn

import (
	"math"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/rounded"
)

const radiansPerDegree float64 = math.Pi / 180

func trigDefs() []fn.Def {
	const largest = math.MaxFloat64
	ofPoint := func(f func(y, x float64) float64) func(args []types.Value) types.Value {
		return func(args []types.Value) types.Value { return types.NewFloat(f(args[0].Float(), args[1].Float())) }
	}
	return slices.Concat(
		safe("pi", func([]types.Value) types.Value { return types.NewFloat(math.Pi) }),
		fallibleFloat("degrees", func(x float64) (types.Value, error) { return divFloats(types.Float8, x, radiansPerDegree) }),
		fallibleFloat("radians", func(x float64) (types.Value, error) { return mulFloats(types.Float8, x, radiansPerDegree) }),

		within("sin", rounded.Sin, -largest, largest),
		within("cos", rounded.Cos, -largest, largest),
		within("tan", rounded.Tan, -largest, largest),
		within("cot", func(x float64) float64 { return 1 / rounded.Tan(x) }, -largest, largest),
		within("asin", rounded.Asin, -1, 1),
		within("acos", rounded.Acos, -1, 1),
		safeFloat("atan", rounded.Atan, types.Float8),
		safe("atan2", ofPoint(rounded.Atan2), types.Float8, types.Float8),

		within("sind", sinDegrees, -largest, largest),
		within("cosd", cosDegrees, -largest, largest),
		within("tand", func(x float64) float64 { return degreeRatio(x, sinAcute, cosAcute) }, -largest, largest),
		within("cotd", func(x float64) float64 { return degreeRatio(x, cosAcute, sinAcute) }, -largest, largest),
		within("asind", asinDegrees, -1, 1),
		within("acosd", acosDegrees, -1, 1),
		safeFloat("atand", func(x float64) float64 { return atan2Degrees(x, 1) }, types.Float8),
		safe("atan2d", ofPoint(atan2Degrees), types.Float8, types.Float8),

		safeFloat("sinh", rounded.Sinh, types.Float8),
		safeFloat("cosh", rounded.Cosh, types.Float8),
		safeFloat("tanh", rounded.Tanh, types.Float8),
		safeFloat("asinh", rounded.Asinh, types.Float8),
		within("acosh", rounded.Acosh, 1, math.Inf(1)),
		within("atanh", math.Atanh, -1, 1))
}

// within defines a function that fails outside a range. NaN gives NaN.
func within(name string, f func(float64) float64, low, high float64) []fn.Def {
	return fallibleFloat(name, func(x float64) (types.Value, error) {
		if x < low || x > high {
			return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")
		}
		return types.NewFloat(f(x)), nil
	})
}

// The functions in degrees are exact at 30, 45 and 60 degrees, since each divides by its own value there.
var (
	sin30     = rounded.Sin(30 * radiansPerDegree)
	versine60 = 1 - rounded.Cos(60*radiansPerDegree)
	asinHalf  = rounded.Asin(0.5)
	acosHalf  = rounded.Acos(0.5)
)

func sinTo30(x float64) float64 { return rounded.Sin(x*radiansPerDegree) / sin30 / 2 }

func cosTo60(x float64) float64 { return 1 - (1-rounded.Cos(x*radiansPerDegree))/versine60/2 }

func sinAcute(x float64) float64 {
	if x <= 30 {
		return sinTo30(x)
	}
	return cosTo60(90 - x)
}

func cosAcute(x float64) float64 {
	if x <= 60 {
		return cosTo60(x)
	}
	return sinTo30(90 - x)
}

// toFirstQuadrant mirrors an angle into the first quadrant, and gives the signs of its sine and cosine.
func toFirstQuadrant(x float64) (acute, sinSign, cosSign float64) {
	acute, sinSign, cosSign = math.Mod(x, 360), 1, 1
	if acute < 0 {
		acute, sinSign = -acute, -1
	}
	if acute > 180 {
		acute, sinSign = 360-acute, -sinSign
	}
	if acute > 90 {
		acute, cosSign = 180-acute, -1
	}
	return acute, sinSign, cosSign
}

func sinDegrees(x float64) float64 {
	acute, sign, _ := toFirstQuadrant(x)
	return sign * sinAcute(acute)
}

func cosDegrees(x float64) float64 {
	acute, _, sign := toFirstQuadrant(x)
	return sign * cosAcute(acute)
}

// degreeRatio is the tangent or the cotangent. Neither is ever a negative zero.
func degreeRatio(x float64, over, under func(float64) float64) float64 {
	acute, sinSign, cosSign := toFirstQuadrant(x)
	ratio := over(acute) / under(acute) / (over(45) / under(45))
	if ratio == 0 {
		return 0
	}
	return sinSign * cosSign * ratio
}

func asinDegrees(x float64) float64 {
	switch {
	case x < 0:
		return -asinDegrees(-x)
	case x > 0.5:
		return 90 - float64(rounded.Acos(x)/acosHalf*60)
	}
	return float64(rounded.Asin(x) / asinHalf * 30)
}

func acosDegrees(x float64) float64 {
	if x > 0.5 {
		return rounded.Acos(x) / acosHalf * 60
	}
	return 90 - asinDegrees(x)
}

func atan2Degrees(y, x float64) float64 { return rounded.Atan2(y, x) / (math.Pi / 4) * 45 }
