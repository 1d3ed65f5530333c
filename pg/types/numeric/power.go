package numeric

import (
	"math"
	"math/big"
	"strconv"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// The errors of arguments outside a function's domain, which floats share.
var (
	ErrNegativeRoot       = sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	ErrLogOfZero          = sqlerr.New(sqlerr.InvalidArgumentForLog, "cannot take logarithm of zero")
	ErrLogOfNegative      = sqlerr.New(sqlerr.InvalidArgumentForLog, "cannot take logarithm of a negative number")
	ErrZeroToNegative     = sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	ErrNegativeToFraction = sqlerr.New(sqlerr.InvalidArgumentForPower,
		"a negative number raised to a non-integer power yields a complex result")
)

const (
	// expLimit is the argument from which exp overflows, or for its negative is zero.
	expLimit = 6000
	// log10E has the digits with which PostgreSQL estimates a result's size.
	log10E = 0.434294481903252
)

// Sqrt gives the square root.
func Sqrt(x string) (string, error) {
	switch {
	case Sign(x) < 0:
		return "", ErrNegativeRoot
	case !IsFinite(x):
		return x, nil
	}
	return toBig(x).sqrt(rootScale(weight(x), Scale(x))).text()
}

func rootScale(weight, scale int) int { return scaleFor(weight*groupDigits/2+1, scale) }

// Exp gives e to the power of x.
func Exp(x string) (string, error) {
	switch x {
	case NaN, Inf:
		return x, nil
	case NegInf:
		return "0", nil
	}
	// Out of range, the estimate is an infinity, which serves as well.
	estimate, _ := strconv.ParseFloat(x, 64)
	if exponent, ok := roughValue(x); ok {
		if power := roughExp(exponent, estimate, x); power != "" {
			return power, nil
		}
	}
	return exponential(estimate, func(digits int) *big.Float { return toBig(x).real(precisionFor(digits)) }, x)
}

// exponential raises e to a power, given an estimate of that and a way to compute it to so many digits.
func exponential(estimate float64, power func(digits int) *big.Float, operands ...string) (string, error) {
	switch {
	case estimate >= expLimit:
		return "", errOverflow
	case estimate <= -expLimit:
		return compose(false, nil, maxResultScale)
	}
	magnitude := int(estimate * log10E)
	scale := resultScale(magnitude, operands...)
	return fromReal(expReal(power(scale+magnitude), precisionFor(scale+magnitude)), scale).text()
}

func checkLogArgument(sign int) error {
	switch sign {
	case 0:
		return ErrLogOfZero
	case -1:
		return ErrLogOfNegative
	}
	return nil
}

// lnMagnitude is PostgreSQL's estimate of the Magnitude of ln x, for a positive x.
func lnMagnitude(x string) int {
	if Compare(x, "0.9") >= 0 && Compare(x, "1.1") <= 0 {
		excess, _ := Sub(x, "1")
		return Magnitude(excess)
	}
	n, w := leadingGroups(x, 2)
	return int(math.Log10(math.Abs(math.Log(float64(n)) + float64(w*groupDigits)*math.Ln10)))
}

// Ln gives the natural logarithm.
func Ln(x string) (string, error) {
	if err := checkLogArgument(Sign(x)); err != nil || !IsFinite(x) {
		return x, err
	}
	magnitude := lnMagnitude(x)
	scale := resultScale(magnitude, x)
	if ln, ok := roughLn(x); ok {
		if text := roughText(ln, scale); text != "" {
			return text, nil
		}
	}
	return fromReal(lnReal(x, scale+magnitude), scale).text()
}

// Log gives the logarithm of x to a base.
func Log(base, x string) (string, error) {
	switch err := checkLogArgument(min(Sign(base), Sign(x))); {
	case base == NaN || x == NaN || base == Inf && x == Inf:
		return NaN, nil
	case err != nil:
		return "", err
	case base == Inf:
		return "0", nil
	case x == Inf:
		return Inf, nil
	case Compare(base, "1") == 0:
		return "", ErrDivisionByZero
	}
	magnitude := lnMagnitude(x) - lnMagnitude(base)
	scale := resultScale(magnitude, base, x)
	dividend, hasDividend := roughLn(x)
	if divisor, ok := roughLn(base); ok && hasDividend {
		if text := roughText(dividend.Div(divisor), scale); text != "" {
			return text, nil
		}
	}
	ln := lnReal(x, scale+magnitude)
	return fromReal(ln.Quo(ln, lnReal(base, scale+magnitude)), scale).text()
}

// Power gives x to the power of y.
func Power(x, y string) (string, error) {
	integer := TrimScale(y)
	odd := Scale(integer) == 0 && IsFinite(y) && integer[len(integer)-1]%2 == 1
	switch {
	case x != NaN && Sign(x) == 0 && Sign(y) < 0:
		return "", ErrZeroToNegative
	case Sign(x) < 0 && Scale(integer) > 0:
		return "", ErrNegativeToFraction
	case !IsFinite(x) || !IsFinite(y):
		return powerSpecial(x, y, odd), nil
	}
	if n, err := strconv.ParseInt(integer, 10, 32); err == nil {
		return integerPower(x, n, y)
	}
	if Sign(x) == 0 {
		return compose(false, nil, leastDigits)
	}
	result, err := realPower(Abs(x), y)
	if err == nil && odd && Sign(x) < 0 {
		return Neg(result), nil
	}
	return result, err
}

func powerSpecial(x, y string, odd bool) string {
	size := Compare(Abs(x), "1")
	switch {
	case Sign(y) == 0 || size == 0 && (Sign(x) > 0 || y != NaN):
		return "1"
	case x == NaN || y == NaN:
		return NaN
	case size != Sign(y):
		return "0"
	case x == NegInf && odd:
		return NegInf
	}
	return Inf
}

func realPower(x, y string) (string, error) {
	if power := roughPower(x, y); power != "" {
		return power, nil
	}
	// PostgreSQL sizes the result from eight digits of the logarithm.
	roughScale := max(8-lnMagnitude(x), 0)
	exponent := toBig(y)
	estimate, _ := fromReal(lnReal(x, 8), roughScale).mul(exponent).round(roughScale).real(53).Float64()
	return exponential(estimate, func(digits int) *big.Float {
		ln := lnReal(x, digits)
		return ln.Mul(ln, exponent.real(ln.Prec()))
	}, x, y)
}

// integerPower squares and multiplies, exactly while the digits are few. y is n as it was written.
func integerPower(x string, n int64, y string) (string, error) {
	magnitude := 0.0
	if Sign(x) != 0 {
		lead, w := leadingGroups(x, 4)
		magnitude = float64(n) * (log10(lead) + float64(w*groupDigits))
	}
	switch {
	case magnitude > maxWhole:
		return "", errOverflow
	case magnitude+1 < -maxResultScale:
		return compose(false, nil, maxResultScale)
	}
	scale := resultScale(int(magnitude), x, y)
	if power, ok := shortPower(x, n, scale); ok {
		return power.String(), nil
	}
	bits := int(precisionFor(scale + int(magnitude)))
	one := bigInteger(1)
	result, square := one, toBig(x)
	for left := max(n, -n); left > 0; left >>= 1 {
		if left&1 == 1 {
			result = result.mul(square).shorten(bits)
		}
		if left > 1 {
			square = square.mul(square).shorten(bits)
		}
	}
	if n < 0 {
		return one.div(result, scale).text()
	}
	return result.round(scale).text()
}

// shortPower multiplies exactly, and then rounds.
func shortPower(x string, n int64, scale int) (power Short, ok bool) {
	base, ok := ShortOf(x)
	if n < 1 || n > shortDigits {
		return power, false
	}
	for power = base; n > 1 && ok; n-- {
		power, ok = power.Mul(base)
	}
	power, fits := power.Round(scale)
	return power, ok && fits
}

// log10 is right to the last bit at and near powers of ten, which math.Log10 is not.
func log10(n int64) float64 {
	nearest := math.Round(math.Log10(float64(n)))
	power := powersOfTen[int(nearest)]
	return nearest + math.Log1p(float64(n-power)/float64(power))/math.Ln10
}

// shorten drops the digits beyond about so many bits.
func (l bigDecimal) shorten(bits int) bigDecimal {
	if l.n.Sign() == 0 {
		return bigDecimal{n: l.n}
	}
	return l.round(l.scale - max(l.n.BitLen()-bits, 0)*3/10)
}
