package rounded_test

import (
	"math"
	"testing"

	"github.com/pgweave/pgweave/pg/types/rounded"
)

// The expected values in this file are PostgreSQL 17's, on glibc.

type result struct {
	call      string
	got, want float64
}

func TestResultsAreExact(t *testing.T) {
	for _, c := range []result{
		{"exp(0)", rounded.Exp(0), 1},
		{"exp(1)", rounded.Exp(1), 2.718281828459045},
		{"exp(-0.1)", rounded.Exp(-0.1), 0.9048374180359595},
		{"exp(12.345)", rounded.Exp(12.345), 229808.1248612461},
		{"exp(709.7)", rounded.Exp(709.7), 1.6549840276802644e+308},
		{"exp(-740)", rounded.Exp(-740), 4.2e-322},
		{"ln(1)", rounded.Log(1), 0},
		{"ln(0.9999999)", rounded.Log(0.9999999), -1.0000000494736474e-07},
		{"ln(10)", rounded.Log(10), 2.302585092994046},
		{"ln(1e300)", rounded.Log(1e300), 690.7755278982137},
		{"log10(1000)", rounded.Log10(1000), 3},
		{"log10(2)", rounded.Log10(2), 0.3010299956639812},
		{"log10(0.001)", rounded.Log10(0.001), -3},
		{"log10(123.456)", rounded.Log10(123.456), 2.0915122016277716},
		{"pow(2, 0.5)", rounded.Pow(2, 0.5), 1.4142135623730951},
		{"pow(10, -5)", rounded.Pow(10, -5), 1e-05},
		{"pow(-1.1, 7)", rounded.Pow(-1.1, 7), -1.9487171000000012},
		{"pow(1.0000001, 1e9)", rounded.Pow(1.0000001, 1e9), 2.6881038582144647e+43},
		{"pow(0, 0)", rounded.Pow(0, 0), 1},
		{"sin(0)", rounded.Sin(0), 0},
		{"sin(0.5)", rounded.Sin(0.5), 0.479425538604203},
		{"sin(3.141592653589793)", rounded.Sin(3.141592653589793), 1.2246467991473532e-16},
		{"sin(1e22)", rounded.Sin(1e22), -0.8522008497671888},
		{"cos(1)", rounded.Cos(1), 0.5403023058681398},
		{"cos(1.5707963267948966)", rounded.Cos(1.5707963267948966), 6.123233995736766e-17},
		{"cos(1e300)", rounded.Cos(1e300), -0.5753861119575491},
		{"tan(1)", rounded.Tan(1), 1.5574077246549023},
		{"tan(1.5707963267948966)", rounded.Tan(1.5707963267948966), 1.633123935319537e+16},
		{"tan(-1e10)", rounded.Tan(-1e10), 0.5583496378112418},
		{"asin(0.5)", rounded.Asin(0.5), 0.5235987755982989},
		{"asin(-1)", rounded.Asin(-1), -1.5707963267948966},
		{"acos(0.3)", rounded.Acos(0.3), 1.2661036727794992},
		{"acos(-1)", rounded.Acos(-1), 3.141592653589793},
		{"acos(1)", rounded.Acos(1), 0},
		{"atan(1)", rounded.Atan(1), 0.7853981633974483},
		{"atan(1e-30)", rounded.Atan(1e-30), 1e-30},
		{"atan(1e10)", rounded.Atan(1e10), 1.5707963266948965},
		{"atan2(1, -2)", rounded.Atan2(1, -2), 2.677945044588987},
		{"atan2(-3, 4)", rounded.Atan2(-3, 4), -0.6435011087932844},
		{"atan2(0, -1)", rounded.Atan2(0, -1), 3.141592653589793},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v, want %v", c.call, c.got, c.want)
		}
	}
}

// glibc does not round these correctly, so their last bit depends on its version and on the processor.
func TestResultsAreClose(t *testing.T) {
	for _, c := range []result{
		{"cbrt(27)", rounded.Cbrt(27), 3.0000000000000004},
		{"cbrt(-2)", rounded.Cbrt(-2), -1.2599210498948734},
		{"cbrt(1e-300)", rounded.Cbrt(1e-300), 1e-100},
		{"sinh(1e-10)", rounded.Sinh(1e-10), 1e-10},
		{"sinh(0.5)", rounded.Sinh(0.5), 0.5210953054937474},
		{"sinh(-3)", rounded.Sinh(-3), -10.017874927409903},
		{"sinh(710)", rounded.Sinh(710), 1.1169973830808557e+308},
		{"cosh(0.1)", rounded.Cosh(0.1), 1.0050041680558035},
		{"cosh(3)", rounded.Cosh(3), 10.067661995777765},
		{"cosh(710)", rounded.Cosh(710), 1.1169973830808557e+308},
		{"tanh(0.25)", rounded.Tanh(0.25), 0.24491866240370913},
		{"tanh(-2)", rounded.Tanh(-2), -0.9640275800758169},
		{"tanh(100)", rounded.Tanh(100), 1},
		{"asinh(0.5)", rounded.Asinh(0.5), 0.48121182505960347},
		{"asinh(-10)", rounded.Asinh(-10), -2.99822295029797},
		{"asinh(1e300)", rounded.Asinh(1e300), 691.4686750787736},
		{"acosh(1.5)", rounded.Acosh(1.5), 0.9624236501192069},
		{"acosh(10)", rounded.Acosh(10), 2.993222846126381},
		{"acosh(1e300)", rounded.Acosh(1e300), 691.4686750787736},
	} {
		if relativeError := math.Abs(c.got/c.want - 1); math.IsNaN(relativeError) || relativeError > 0x1p-51 {
			t.Errorf("%s: got %v, want %v", c.call, c.got, c.want)
		}
	}
}
