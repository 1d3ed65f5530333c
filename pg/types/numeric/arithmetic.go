package numeric

import (
	"math/big"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// An inexact result has about leastDigits significant digits or more, and a scale of at most maxResultScale.
const (
	leastDigits    = 16
	maxResultScale = 1000
)

// ErrDivisionByZero is the same for every type of number.
var ErrDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")

// scaleFor is the scale of an inexact result whose first digit counts about 10^magnitude, given the greatest of its operands'.
func scaleFor(magnitude, operandScale int) int {
	return min(max(leastDigits-magnitude, operandScale), maxResultScale)
}

// resultScale is scaleFor, given the operands.
func resultScale(magnitude int, operands ...string) int {
	scale := 0
	for _, x := range operands {
		scale = max(scale, Scale(x))
	}
	return scaleFor(magnitude, scale)
}

// infinity gives the infinity of a sign, and NaN for no sign.
func infinity(sign int) string { return [...]string{NegInf, NaN, Inf}[sign+1] }

// Add gives x + y.
func Add(x, y string) (string, error) {
	if sum := Operation(Short.Add).on(x, y); sum != "" {
		return sum, nil
	}
	if IsFinite(x) && IsFinite(y) {
		return toBig(x).combine((*big.Int).Add, toBig(y)).text()
	}
	return addSpecial(x, y), nil
}

// addSpecial adds two values of which one at least is not finite.
func addSpecial(x, y string) string {
	switch {
	case IsFinite(x):
		return y
	case IsFinite(y) || x == y:
		return x
	}
	return NaN
}

// Sub gives x - y.
func Sub(x, y string) (string, error) {
	if difference := Operation(Short.Sub).on(x, y); difference != "" {
		return difference, nil
	}
	return Add(x, Neg(y))
}

// Mul gives x × y.
func Mul(x, y string) (string, error) {
	switch product := Operation(Short.Mul).on(x, y); {
	case product != "":
		return product, nil
	case x == NaN || y == NaN:
		return NaN, nil
	case IsInf(x) || IsInf(y):
		return infinity(Sign(x) * Sign(y)), nil
	}
	product := toBig(x).mul(toBig(y))
	return product.round(min(product.scale, maxScale)).text()
}

// divideSpecial gives the quotients that need no digits computed, and "" for the others.
func divideSpecial(x, y string) (string, error) {
	switch {
	case x == NaN || y == NaN || IsInf(x) && IsInf(y):
		return NaN, nil
	case Sign(y) == 0:
		return "", ErrDivisionByZero
	case IsInf(x):
		return infinity(Sign(x) * Sign(y)), nil
	case IsInf(y):
		return "0", nil
	}
	return "", nil
}

// Div gives x / y, rounded.
func Div(x, y string) (string, error) {
	if q := Operation(Short.Div).on(x, y); q != "" {
		return q, nil
	}
	if q, err := divideSpecial(x, y); q != "" || err != nil {
		return q, err
	}
	return toBig(x).div(toBig(y), quotientScale(leadOf(x), leadOf(y))).text()
}

// A lead is what a quotient's scale depends on: a value's first group of four digits, that group's weight, and the value's scale.
type lead struct {
	group         int64
	weight, scale int
}

func leadOf(x string) lead {
	group, weight := leadingGroups(x, 1)
	return lead{group, weight, Scale(x)}
}

// quotientScale guesses the quotient's size.
func quotientScale(x, y lead) int {
	if x.group <= y.group {
		x.weight--
	}
	return scaleFor((x.weight-y.weight)*groupDigits, max(x.scale, y.scale))
}

// leadingGroups gives |x| cut to at most count groups, as n × 10000^w.
func leadingGroups(x string, count int) (n int64, w int) {
	_, whole, fraction := split(x)
	first := weight(x)
	for w = first; w > first-count; w-- {
		n = n*10000 + int64(group(whole, fraction, w))
	}
	for w++; w < first && n%10000 == 0; w++ {
		n /= 10000
	}
	return n, w
}

// Quo gives x / y without its fraction.
func Quo(x, y string) (string, error) {
	if q, err := divideSpecial(x, y); q != "" || err != nil {
		return q, err
	}
	if q := Operation(Short.Quo).on(x, y); q != "" {
		return q, nil
	}
	return bigDecimal{n: toBig(x).combine((*big.Int).Quo, toBig(y)).n}.text()
}

// Mod gives what Quo leaves over, which has the sign of x.
func Mod(x, y string) (string, error) {
	switch q, err := divideSpecial(x, y); {
	case err != nil:
		return "", err
	case q == "0":
		return x, nil
	case q != "":
		return NaN, nil
	}
	if rest := Operation(Short.Mod).on(x, y); rest != "" {
		return rest, nil
	}
	return toBig(x).combine((*big.Int).Rem, toBig(y)).text()
}

// GCD gives the greatest common divisor.
func GCD(x, y string) (string, error) {
	if !IsFinite(x) || !IsFinite(y) {
		return NaN, nil
	}
	return toBig(x).combine(func(z, a, b *big.Int) *big.Int { return z.GCD(nil, nil, a, b) }, toBig(y)).text()
}

// LCM gives the least common multiple.
func LCM(x, y string) (string, error) {
	if !IsFinite(x) || !IsFinite(y) {
		return NaN, nil
	}
	return toBig(x).combine(func(z, a, b *big.Int) *big.Int {
		if z.GCD(nil, nil, a, b).Sign() == 0 {
			return z
		}
		return z.Abs(z.Mul(z.Quo(a, z), b))
	}, toBig(y)).text()
}

// Factorial gives n!.
func Factorial(n int64) (string, error) {
	const greatest = 32177
	switch {
	case n < 0:
		return "", sqlerr.New(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	case n > greatest:
		return "", errOverflow
	}
	return bigDecimal{n: new(big.Int).MulRange(1, n)}.text()
}

// Bucket divides the range between from and to into count equal buckets, and returns how many whole buckets lie between
// from and x. All values are finite.
func Bucket(x, from, to string, count int64) int64 {
	start := toBig(from)
	offset := toBig(x).combine((*big.Int).Sub, start)
	width := toBig(to).combine((*big.Int).Sub, start)
	return offset.mul(bigInteger(count)).combine((*big.Int).Quo, width).n.Int64()
}

// Pick returns a value between low and high inclusive, at the greater of their scales. Both are finite. choose is given
// the number of such values, and returns an index in [0, count).
func Pick(low, high string, choose func(count *big.Int) *big.Int) (string, error) {
	start := toBig(low)
	width := toBig(high).combine((*big.Int).Sub, start)
	return start.combine((*big.Int).Add, bigDecimal{choose(width.n.Add(width.n, big.NewInt(1))), width.scale}).text()
}
