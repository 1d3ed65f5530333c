package rounded

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestQuickResultsAreWithinTheirError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	check := func(name string, x float64, got, want Wide, size float64) {
		if distance := math.Abs(got.sub(want).hi); !(distance <= math.Abs(size)*quickError/2) {
			t.Fatalf("%s(%v) is off by 2^%.1f", name, x, math.Log2(distance/math.Abs(size)))
		}
	}
	for range 100_000 {
		x := math.Ldexp(2*random.Float64()-1, 9-random.IntN(1+random.IntN(40)))
		exponent := exactSum(x, x*0x1p-54*random.Float64())
		check("exp", x, quickExp(exponent), exponent.Exp(), math.Exp(x))
		logarithm, _ := quickLn(math.Exp(x))
		check("ln", math.Exp(x), logarithm, ln(math.Exp(x)), 1)
		rest, quarters := reduce(x)
		quarters += random.IntN(2)
		check("sine", x, quickSine(rest, quarters), sine(rest, quarters), sine(rest, quarters).hi)
	}
}
