package rounded

import (
	"math"
	"math/big"
	"sync"
)

// piBits is enough precision to reduce the largest float64 modulo π/2.
const piBits = 1280

// halfPi is computed by Machin's formula, π/4 = 4 atan(1/5) - atan(1/239).
var halfPi = sync.OnceValue(func() *big.Float {
	sum := new(big.Int)
	for _, part := range [][2]int64{{8, 5}, {-2, 239}} {
		power := new(big.Int).Lsh(big.NewInt(part[0]), piBits)
		power.Quo(power, big.NewInt(part[1]))
		for n := int64(1); power.Sign() != 0; n += 2 {
			sum.Add(sum, new(big.Int).Quo(power, big.NewInt(n)))
			power.Quo(power, big.NewInt(-part[1]*part[1]))
		}
	}
	f := new(big.Float).SetInt(sum)
	return f.SetMantExp(f, -piBits)
})

var halfPiParts = sync.OnceValue(func() [3]float64 { return toParts(halfPi()) })

func toParts(f *big.Float) (parts [3]float64) {
	rest := new(big.Float).Copy(f)
	for i := range parts {
		parts[i], _ = rest.Float64()
		rest.Sub(rest, big.NewFloat(parts[i]))
	}
	return parts
}

// reduce returns rest and quarters such that x = rest + quarters × π/2, modulo 2π, with |rest| at most π/4.
func reduce(x float64) (rest Wide, quarters int) {
	if math.Abs(x) < 1e9 {
		count := math.Round(x / (math.Pi / 2))
		rest = Wide{hi: x}
		for _, part := range halfPiParts() {
			rest = rest.sub(exactProduct(count, part))
		}
		return rest, int(count) & 3
	}
	f := new(big.Float).SetPrec(piBits).Quo(big.NewFloat(x), halfPi())
	count, _ := new(big.Float).Add(f, big.NewFloat(math.Copysign(0.5, x))).Int(nil)
	parts := toParts(f.Mul(f.Sub(f, new(big.Float).SetInt(count)), halfPi()))
	return Wide{parts[0], parts[1]}, int(count.And(count, big.NewInt(3)).Int64())
}

// sine gives the sine of x plus so many quarter turns, where x is at most an eighth of a turn.
func sine(x Wide, quarters int) Wide {
	if quarters&2 != 0 {
		return sine(x, quarters&1).neg()
	}
	if quarters&1 != 0 {
		return series(x.Mul(x).neg(), 0, 2, 26)
	}
	return series(x.Mul(x).neg(), 1, 2, 27).Mul(x)
}

// Sin gives the sine.
func Sin(x float64) float64 {
	if !isOrdinary(x) {
		return math.Sin(x)
	}
	return roundedSine(reduce(x))
}

// Cos gives the cosine.
func Cos(x float64) float64 {
	if !isOrdinary(x) {
		return math.Cos(x)
	}
	rest, quarters := reduce(x)
	return roundedSine(rest, quarters+1)
}

// Tan gives the tangent.
func Tan(x float64) float64 {
	if !isOrdinary(x) {
		return math.Tan(x)
	}
	rest, quarters := reduce(x)
	return sine(rest, quarters).Div(sine(rest, quarters+1)).hi
}

// angle refines math.Atan2(y, x). It rotates the point back by that first guess, and adds the small angle that remains.
func angle(y, x Wide) float64 {
	guess := math.Atan2(y.hi, x.hi)
	if !isOrdinary(guess) {
		return guess
	}
	rest, quarters := reduce(guess)
	sin, cos := sine(rest, quarters), sine(rest, quarters+1)
	return guess + y.Mul(cos).sub(x.Mul(sin)).hi/(x.hi*cos.hi+y.hi*sin.hi)
}

// Atan2 gives the angle of the point (x, y).
func Atan2(y, x float64) float64 {
	if !isOrdinary(x) || !isOrdinary(y) {
		return math.Atan2(y, x)
	}
	if slope := y / x; x > 0 && math.Abs(slope) < 0x1p-60 {
		return slope
	}
	_, twos := math.Frexp(max(math.Abs(x), math.Abs(y)))
	return angle(Wide{hi: math.Ldexp(y, -twos)}, Wide{hi: math.Ldexp(x, -twos)})
}

// Atan gives the inverse of Tan.
func Atan(x float64) float64 { return Atan2(x, 1) }

// otherLeg gives the root of 1 - x².
func otherLeg(x float64) Wide { return one.sub(exactProduct(x, x)).sqrt() }

// Asin gives the inverse of Sin.
func Asin(x float64) float64 { return angle(Wide{hi: x}, otherLeg(x)) }

// Acos gives the inverse of Cos.
func Acos(x float64) float64 { return angle(otherLeg(x), Wide{hi: x}) }
