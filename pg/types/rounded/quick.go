package rounded

import (
	"math"
	"sync"
)

// The commonest functions first try a table and a short series. That gets some 66 bits right, which tells how the result rounds
// in all but about one case in a thousand.

// quickError bounds the relative error of quickExp and quickSine.
const quickError = 0x1p-64

// tableSteps is how many entries a table has for each power of two, or for each radian.
const tableSteps = 64

// roundsSurely reports whether every number within some distance of a rounds to the same float.
func (a Wide) roundsSurely(distance float64) bool {
	return a.hi+(a.lo+distance) == a.hi+(a.lo-distance)
}

var powersOfTwo = sync.OnceValue(func() *[tableSteps]Wide {
	var table [tableSteps]Wide
	for i := range table {
		table[i] = ln2.times(float64(i) / tableSteps).Exp()
	}
	return &table
})

// mostQuickExponent keeps both parts of a power far from the limits of a float.
const mostQuickExponent = 600

// quickExp gives e^x.
func quickExp(x Wide) Wide {
	steps := math.RoundToEven(x.hi * (tableSteps / math.Ln2))
	whole := exactProduct(steps, ln2.hi/tableSteps)
	rest := exactSum(x.hi-whole.hi, x.lo-whole.lo-steps*(ln2.lo/tableSteps))
	r := rest.hi
	tail := rest.lo + r*r*(1./2+r*(1./6+r*(1./24+r*(1./120+r*(1./720+r*(1./5040))))))
	power := powersOfTwo()[int(steps)&(tableSteps-1)]
	y := alongSlope(power, power, r, power.hi*tail)
	factor := math.Float64frombits(uint64(1023+int(math.Floor(steps/tableSteps))) << 52)
	return Wide{y.hi * factor, y.lo * factor}
}

// alongSlope gives start + slope × step + tail, where the tail is by far the least.
func alongSlope(start, slope Wide, step, tail float64) Wide {
	rise := exactProduct(slope.hi, step)
	sum := exactSum(start.hi, rise.hi)
	return orderedSum(sum.hi, sum.lo+(rise.lo+start.lo+slope.lo*step)+tail)
}

// quickLn corrects math.Log as ln does. Its error is at most quickError, however small the result.
func quickLn(x float64) (_ Wide, ok bool) {
	guess := math.Log(x)
	if !(math.Abs(guess) < mostQuickExponent) {
		return Wide{}, false
	}
	inverse := quickExp(Wide{hi: -guess})
	return exactSum(guess, math.FMA(x, inverse.hi, -1)+x*inverse.lo), true
}

// A point is the sine and the cosine of an angle.
type point struct{ sin, cos Wide }

var circle = sync.OnceValue(func() *[tableSteps]point {
	var table [tableSteps]point
	for i := range table {
		x := Wide{hi: float64(i) / tableSteps}
		table[i] = point{sine(x, 0), sine(x, 1)}
	}
	return &table
})

// quickSine is sine.
func quickSine(x Wide, quarters int) Wide {
	steps := math.RoundToEven(x.hi * tableSteps)
	p := circle()[int(math.Abs(steps))]
	if steps < 0 {
		p.sin = p.sin.neg()
	}
	if quarters&1 != 0 {
		p = point{p.cos, p.sin.neg()}
	}
	if quarters&2 != 0 {
		p = point{p.sin.neg(), p.cos.neg()}
	}
	d := x.hi - steps/tableSteps
	square := d * d
	sinLessD := x.lo + d*square*(-1./6+square*(1./120-square*(1./5040)))
	cosLessOne := square*(-1./2+square*(1./24-square*(1./720))) - d*x.lo
	return alongSlope(p.sin, p.cos, d, p.cos.hi*sinLessD+p.sin.hi*cosLessOne)
}

// roundedSine is sine, rounded.
func roundedSine(x Wide, quarters int) float64 {
	if y := quickSine(x, quarters); y.roundsSurely(y.hi * quickError) {
		return y.hi
	}
	return sine(x, quarters).hi
}
