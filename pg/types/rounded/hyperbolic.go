package rounded

import "math"

// glibc does not round the hyperbolic functions correctly: it evaluates the usual identities in float64. Using the same
// identities over the same ranges comes closest to PostgreSQL's results.
const (
	// Below negligible, x² is lost beside 1. Above oneSided, e^-x is lost beside e^x.
	negligible = 0x1p-28
	oneSided   = 22
)

// halfExp gives e^x / 2, also where e^x overflows.
func halfExp(x float64) float64 {
	if whole := Exp(x); !math.IsInf(whole, 0) {
		return whole / 2
	}
	root := Exp(x / 2)
	return root / 2 * root
}

// Sinh gives the hyperbolic sine.
func Sinh(x float64) float64 {
	size := math.Abs(x)
	switch t := math.Expm1(size); {
	case size < negligible:
		return x
	case size < 1:
		return math.Copysign((2*t-t*t/(t+1))/2, x)
	case size < oneSided:
		return math.Copysign((t+t/(t+1))/2, x)
	}
	return math.Copysign(halfExp(size), x)
}

// Cosh gives the hyperbolic cosine.
func Cosh(x float64) float64 {
	size := math.Abs(x)
	if size < math.Ln2/2 {
		t := math.Expm1(size)
		return 1 + t*t/(2*(1+t))
	}
	half := halfExp(size)
	return half + 0.25/half
}

// Tanh gives the hyperbolic tangent.
func Tanh(x float64) float64 {
	size := math.Abs(x)
	if size >= 1 {
		return math.Copysign(1-2/(math.Expm1(2*size)+2), x)
	}
	t := math.Expm1(-2 * size)
	return math.Copysign(t/(t+2), x)
}

// Asinh gives the inverse of Sinh.
func Asinh(x float64) float64 {
	switch size := math.Abs(x); {
	case size > 1/negligible:
		return math.Copysign(Log(size)+math.Ln2, x)
	case size > 2:
		return math.Copysign(Log(2*size+1/(math.Sqrt(float64(x*x)+1)+size)), x)
	}
	return math.Asinh(x)
}

// Acosh gives the inverse of Cosh.
func Acosh(x float64) float64 {
	switch {
	case x >= 1/negligible:
		return Log(x) + math.Ln2
	case x > 2:
		return Log(2*x - 1/(x+math.Sqrt(float64(x*x)-1)))
	}
	return math.Acosh(x)
}
