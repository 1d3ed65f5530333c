package rounded

import "math"

// ln2 is computed from Go's untyped constant, which is exact enough to give the part that the first float leaves out.
var ln2 = Wide{0x1.62e42fefa39efp-1, math.Ln2 - 0x1.62e42fefa39efp-1}

// expm1 gives e^x - 1 for an x of at most about a third.
func expm1(x Wide) Wide {
	const halvings = 3
	x = x.times(1.0 / (1 << halvings))
	y := series(x, 1, 1, 14).Mul(x)
	for range halvings {
		y = y.Mul(y.add(Wide{hi: 2}))
	}
	return y
}

// expInParts gives e^x as y × 2^twos.
func expInParts(x Wide) (y Wide, twos float64) {
	twos = math.Round(x.hi / math.Ln2)
	return expm1(x.sub(ln2.times(twos))).add(one), twos
}

// Exp gives e^a, which must be far from the limits of a float, to about 25 digits.
func (a Wide) Exp() Wide {
	y, twos := expInParts(a)
	return y.times(math.Ldexp(1, int(twos)))
}

// Ln gives the logarithm of a positive number, to about 25 digits.
func (a Wide) Ln() Wide { return ln(a.hi).add(Wide{hi: a.lo / a.hi}) }

func exp(x Wide) float64 {
	const beyondRange, leastNormal, leastExponent = 750, -1022, -1074
	if math.IsNaN(x.hi) || math.Abs(x.hi) > beyondRange {
		return math.Exp(x.hi)
	}
	y, twos := expInParts(x)
	if twos > leastNormal || twos == leastNormal && y.hi >= 1 {
		return math.Ldexp(y.hi, int(twos))
	}
	// A subnormal has fewer bits, and must be rounded to them in one step.
	y = y.times(math.Ldexp(1, int(twos)-leastExponent))
	units := math.RoundToEven(y.hi)
	return math.Ldexp(units+math.RoundToEven(y.sub(Wide{hi: units}).hi), leastExponent)
}

// Exp gives e^x.
func Exp(x float64) float64 {
	if math.Abs(x) < mostQuickExponent {
		if y := quickExp(Wide{hi: x}); y.roundsSurely(y.hi * quickError) {
			return y.hi
		}
	}
	return exp(Wide{hi: x})
}

// ln corrects math.Log with one step of Newton's method.
func ln(x float64) Wide {
	m, twos := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, twos = 2*m, twos-1
	}
	guess := math.Log(m)
	correction := expm1(Wide{hi: -guess}).times(m).add(Wide{hi: m - 1})
	return correction.add(Wide{hi: guess}).add(ln2.times(float64(twos)))
}

// Log gives the natural logarithm.
func Log(x float64) float64 {
	if x < 0 || !isOrdinary(x) {
		return math.Log(x)
	}
	if y, ok := quickLn(x); ok && y.roundsSurely(quickError) {
		return y.hi
	}
	return ln(x).hi
}

// Log10 gives the decimal logarithm. It is not correctly rounded, since glibc's is often not:
// it rounds where that does, after the logarithm of the mantissa and after each product and sum.
func Log10(x float64) float64 {
	const log2Head = 0x1.34413509f6p-2
	const log2Tail = math.Ln2/math.Ln10 - log2Head
	if x < 0 || !isOrdinary(x) {
		return math.Log(x)
	}
	m, exponent := math.Frexp(x)
	if exponent > 0 {
		m, exponent = 2*m, exponent-1
	}
	twos := float64(exponent)
	return float64(twos*log2Tail) + float64(math.Log10E*Log(m)) + float64(twos*log2Head)
}

// Pow gives x^y.
func Pow(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case !isOrdinary(x) || !isOrdinary(y) || x < 0 && y != math.Trunc(y):
		return math.Pow(x, y)
	case x < 0 && math.Mod(y, 2) != 0:
		return -Pow(-x, y)
	}
	if logarithm, ok := quickLn(math.Abs(x)); ok && math.Abs(logarithm.hi*y) < mostQuickExponent && math.Abs(y) < mostQuickExponent {
		if power := quickExp(logarithm.times(y)); power.roundsSurely(power.hi * quickError * (1 + math.Abs(y))) {
			return power.hi
		}
	}
	logarithm := ln(math.Abs(x))
	if rough := logarithm.hi * y; rough == 0 || math.Abs(rough) > 1000 {
		return math.Exp(rough)
	}
	return exp(logarithm.times(y))
}

// Cbrt gives the cube root, correctly rounded. Some versions of glibc differ in the last bit: on those, PostgreSQL's
// cbrt(27) is 3.0000000000000004.
func Cbrt(x float64) float64 {
	if !isOrdinary(x) {
		return x
	}
	_, twos := math.Frexp(x)
	m := math.Ldexp(x, -twos/3*3)
	root := math.Cbrt(m)
	excess := exactProduct(root, root).times(root).sub(Wide{hi: m})
	return math.Ldexp(root-excess.hi/(3*root*root), twos/3)
}
