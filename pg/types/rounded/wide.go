// Package rounded has elementary functions whose results are correctly rounded in nearly all cases. Those of glibc,
// which PostgreSQL calls, nearly always are too, while Go's package math is often wrong in the last bit. Special
// arguments (zeros, infinities and NaN) give what they do in package math.
package rounded

import "math"

// A Wide is a double-double number: the unevaluated sum of two floats, with about 106 bits of precision. hi is that
// sum, rounded.
type Wide struct{ hi, lo float64 }

var one = Wide{hi: 1}

// FromFloat is exact.
func FromFloat(f float64) Wide { return Wide{hi: f} }

// FromInt is exact.
func FromInt(n int64) Wide {
	const lowBits = 1<<32 - 1
	return exactSum(float64(n&^lowBits), float64(n&lowBits))
}

// Float gives the nearest float.
func (a Wide) Float() float64 { return a.hi }

// Split gives the whole part and the fraction of |a|, which is at most 10^19.
func (a Wide) Split() (whole uint64, fraction float64) {
	if a.hi < 0 {
		a = a.neg()
	}
	high := math.Floor(a.hi)
	rest := a.hi - high + a.lo
	low := math.Floor(rest)
	return uint64(high) + uint64(int64(low)), rest - low
}

func exactSum(a, b float64) Wide {
	sum := a + b
	fromB := sum - a
	return Wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func exactProduct(a, b float64) Wide {
	// The conversion keeps the compiler from fusing the product into a later sum.
	product := float64(a * b)
	return Wide{product, math.FMA(a, b, -product)}
}

// orderedSum is exactSum where hi is known to be the larger.
func orderedSum(hi, lo float64) Wide {
	sum := hi + lo
	return Wide{sum, lo - (sum - hi)}
}

func (a Wide) neg() Wide { return Wide{-a.hi, -a.lo} }

func (a Wide) add(b Wide) Wide {
	high, low := exactSum(a.hi, b.hi), exactSum(a.lo, b.lo)
	high = orderedSum(high.hi, high.lo+low.hi)
	return orderedSum(high.hi, high.lo+low.lo)
}

func (a Wide) sub(b Wide) Wide { return a.add(b.neg()) }

// Mul gives a × b.
func (a Wide) Mul(b Wide) Wide {
	p := exactProduct(a.hi, b.hi)
	return orderedSum(p.hi, p.lo+(a.hi*b.lo+a.lo*b.hi))
}

func (a Wide) times(f float64) Wide { return a.Mul(Wide{hi: f}) }

// Div gives a / b.
func (a Wide) Div(b Wide) Wide {
	q := a.hi / b.hi
	return orderedSum(q, a.sub(b.times(q)).hi/b.hi)
}

func (a Wide) sqrt() Wide {
	if a.hi == 0 {
		return a
	}
	root := math.Sqrt(a.hi)
	return orderedSum(root, a.sub(exactProduct(root, root)).hi/(2*root))
}

// inverseFactorials has 1/n!.
var inverseFactorials = func() (table [28]Wide) {
	table[0] = one
	for n := 1; n < len(table); n++ {
		table[n] = table[n-1].Div(Wide{hi: float64(n)})
	}
	return table
}()

// series gives the sum of x^i / (first + i×step)!, up to last!. Where it is used, all terms from the seventh on are together less than
// 2^-27 of the sum, so that floats do for them, and no term is near the sum of those that follow it.
func series(x Wide, first, step, last int) Wide {
	const wideTerms = 6
	n, tail := last, 0.0
	for ; n >= first+wideTerms*step; n -= step {
		tail = tail*x.hi + inverseFactorials[n].hi
	}
	sum := Wide{hi: tail}
	for ; n >= first; n -= step {
		product, term := exactProduct(sum.hi, x.hi), inverseFactorials[n]
		high := orderedSum(term.hi, product.hi)
		sum = Wide{high.hi, high.lo + (product.lo + term.lo + (sum.hi*x.lo + sum.lo*x.hi))}
	}
	return orderedSum(sum.hi, sum.lo)
}

// isOrdinary reports whether x is finite and not zero.
func isOrdinary(x float64) bool { return x != 0 && math.Abs(x) <= math.MaxFloat64 }
