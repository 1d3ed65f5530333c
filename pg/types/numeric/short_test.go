package numeric

import (
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
)

// draw gives a value of up to so many digits, often one that is about to carry or to overflow.
func draw(random *rand.Rand, mostDigits int) string {
	alphabets := []string{"0123456789", "0123456789", "9", "0", "05", "49"}
	digits, alphabet := []byte{"0123459"[random.IntN(7)]}, alphabets[random.IntN(len(alphabets))]
	for range random.IntN(1 + random.IntN(mostDigits)) {
		digits = append(digits, alphabet[random.IntN(len(alphabet))])
	}
	x, _ := compose(random.IntN(3) == 0, digits, random.IntN(1+random.IntN(mostDigits)))
	return x
}

func TestShortsAgreeWithBigNumbers(t *testing.T) {
	random, computed := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for range 20_000 {
		x, y, scale := draw(random, 44), draw(random, 44), random.IntN(25)
		a, xFits := ShortOf(x)
		b, yFits := ShortOf(y)
		if !xFits || !yFits {
			continue
		}
		check := func(name string, op Operation, want func() (string, error)) {
			if got, ok := op(a, b); ok {
				computed[name]++
				if text, err := want(); err != nil || got.String() != text {
					t.Fatalf("%s of %s and %s, scale %d: got %s, want %s, %v", name, x, y, scale, got, text, err)
				}
			}
		}
		m, n := bigText(x), bigText(y)
		check("add", Short.Add, m.combine((*big.Int).Add, n).text)
		check("sub", Short.Sub, m.combine((*big.Int).Sub, n).text)
		check("mul", Short.Mul, m.mul(n).text)
		check("div", Short.Div, func() (string, error) { return m.div(n, quotientScale(leadOf(x), leadOf(y))).text() })
		check("quo", Short.Quo, func() (string, error) { return bigDecimal{n: m.combine((*big.Int).Quo, n).n}.text() })
		check("mod", Short.Mod, func() (string, error) { return m.combine((*big.Int).Rem, n).text() })
		check("round", func(a, _ Short) (Short, bool) { return a.Round(scale) }, m.round(scale).text)
		check("trunc", func(a, _ Short) (Short, bool) { return a.Trunc(scale) }, func() (string, error) { return Trunc(x, scale) })
		check("floor", func(a, _ Short) (Short, bool) { return a.Floor() }, func() (string, error) { return Floor(x) })
		check("fit", func(a, _ Short) (Short, bool) { return a.Fit(12, scale) }, func() (string, error) { return Fit(x, 12, scale) })
		check("sqrt", func(a, _ Short) (Short, bool) { return a.Sqrt() }, func() (string, error) { return Sqrt(x) })
		check("compare", func(a, b Short) (Short, bool) {
			sign, ok := a.Compare(b)
			return Scaled(int64(sign), 0), ok
		}, func() (string, error) { return strconv.Itoa(Compare(x, y)), nil })
	}
	for name, count := range computed {
		if count < 2000 {
			t.Errorf("only %d values of %s were short", count, name)
		}
	}
}

// bigText is toBig without the help of a Short.
func bigText(x string) bigDecimal {
	n, _ := new(big.Rat).SetString(x)
	return bigDecimal{n.Mul(n, new(big.Rat).SetInt(pow10(Scale(x)))).Num(), Scale(x)}
}

func TestFixedSumsAgreeWithBigNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		var sum, squares, bigSum, bigSquares Sum
		count, mostDigits := 2+random.Int64N(6), 1+random.IntN(44)
		for range count {
			x := draw(random, mostDigits)
			sum.Add(x)
			squares.AddSquare(x)
			bigSum.addBig(bigText(x))
			bigSquares.addBig(bigText(x).mul(bigText(x)))
		}
		results := func(sum, squares *Sum) (texts [4]string) {
			texts[0], _ = sum.Total()
			texts[1], _ = squares.Total()
			texts[2], _ = Variance(sum, squares, count, count-1, false)
			texts[3], _ = Variance(sum, squares, count, count, true)
			return texts
		}
		if got, want := results(&sum, &squares), results(&bigSum, &bigSquares); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestRoughResultsAgreeWithBigNumbers(t *testing.T) {
	random, computed := rand.New(rand.NewPCG(5, 6)), 0
	check := func(call, got string, want func(digits int) *big.Float) {
		if got == "" {
			return
		}
		computed++
		if text, _ := fromReal(want(40), Scale(got)).text(); got != text {
			t.Fatalf("%s: got %s, want %s", call, got, text)
		}
	}
	for range 1500 {
		x, y := Abs(draw(random, 16)), Scaled(random.Int64N(80_000)-40_000, 3+random.IntN(3)).String()
		exponent, _ := roughValue(y)
		check("exp "+y, roughExp(exponent, exponent.Float(), y), func(digits int) *big.Float {
			return expReal(toBig(y).real(precisionFor(digits)), precisionFor(digits))
		})
		if Sign(x) == 0 {
			continue
		}
		if ln, ok := roughLn(x); ok {
			check("ln "+x, roughText(ln, 16+random.IntN(4)), func(digits int) *big.Float { return lnReal(x, digits) })
		}
		check(x+" ^ "+y, roughPower(x, y), func(digits int) *big.Float {
			ln := lnReal(x, digits)
			return expReal(ln.Mul(ln, toBig(y).real(ln.Prec())), ln.Prec())
		})
	}
	if computed < 2000 {
		t.Errorf("only %d results were rough", computed)
	}
}

func TestShortFromFloatAgreesWithStrconv(t *testing.T) {
	random, computed := rand.New(rand.NewPCG(7, 8)), 0
	for range 50_000 {
		f, _ := strconv.ParseFloat(draw(random, 20), 64)
		digits := []int{6, 15}[random.IntN(2)]
		if got, ok := shortFromFloat(f, digits); ok {
			computed++
			if want, _ := Parse(strconv.FormatFloat(f, 'e', digits-1, 64)); got.String() != TrimScale(want) {
				t.Fatalf("%v to %d digits: got %s, want %s", f, digits, got, want)
			}
		}
	}
	if computed < 20_000 {
		t.Errorf("only %d floats were short", computed)
	}
}
