package numeric

import (
	"math"

	"github.com/pgweave/pgweave/pg/types/rounded"
)

// Most logarithms and powers are wanted to fewer than 20 digits, and a rounded.Wide gets 22 right in a fraction of the time
// that math/big takes. So that is tried first, and used unless the result is too near a half to tell how it rounds.

// roughError bounds the relative error of what this file computes.
const roughError = 1e-22

// mostRoughExponent keeps exp from magnifying the error of its argument beyond roughError.
const mostRoughExponent = 40

// exactPowers is the greatest power of ten that a float holds exactly.
const exactPowers = 22

func roughValue(x string) (_ rounded.Wide, ok bool) {
	s, ok := ShortOf(x)
	n, fits := s.Word()
	if !ok || !fits || s.scale > exactPowers {
		return rounded.Wide{}, false
	}
	return rounded.FromInt(n).Div(rounded.FromFloat(math.Pow10(int(s.scale)))), true
}

// roughLn takes a positive x. It refuses one near 1, whose logarithm is so small that the error of reading x counts.
func roughLn(x string) (_ rounded.Wide, ok bool) {
	value, ok := roughValue(x)
	if !ok || math.Abs(value.Float()-1) < 1e-3 {
		return value, false
	}
	return value.Ln(), true
}

// roughText rounds a result to scale. It gives "" if it cannot be sure of the digits.
func roughText(w rounded.Wide, scale int) string {
	if scale > 2*exactPowers {
		return ""
	}
	w = w.Mul(rounded.FromFloat(math.Pow10(scale / 2))).Mul(rounded.FromFloat(math.Pow10(scale - scale/2)))
	size := math.Abs(w.Float())
	if size >= 1e19 {
		return ""
	}
	// fromReal rounds twice, which moves the half a little.
	const movedHalf = 1e-7
	whole, fraction := w.Split()
	if math.Abs(fraction-0.5) <= movedHalf+size*roughError {
		return ""
	}
	if fraction > 0.5 {
		whole++
	}
	return newShort(w.Float() < 0, uint128{low: whole}, scale).String()
}

// roughExp is exponential for an exponent that is known well.
func roughExp(exponent rounded.Wide, estimate float64, operands ...string) string {
	if math.Abs(estimate) > mostRoughExponent {
		return ""
	}
	return roughText(exponent.Exp(), resultScale(int(estimate*log10E), operands...))
}

// roughPower is realPower. It refuses where the result's scale would depend on how PostgreSQL estimates its size.
func roughPower(x, y string) string {
	ln, hasLn := roughLn(x)
	factor, hasFactor := roughValue(y)
	exponent := ln.Mul(factor)
	magnitude := exponent.Float() * log10E
	if !hasLn || !hasFactor || math.Abs(factor.Float()) > 1000 || math.Abs(magnitude-math.Round(magnitude)) < 1e-3 {
		return ""
	}
	return roughExp(exponent, exponent.Float(), x, y)
}
