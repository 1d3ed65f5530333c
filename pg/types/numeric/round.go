package numeric

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// Round gives x with so many digits after the point, a half going away from zero. The scale may be negative.
func Round(x string, scale int) (string, error) {
	return rescale(x, scale, func(_ bool, first byte, _ bool) bool { return first >= '5' })
}

// Trunc is Round toward zero.
func Trunc(x string, scale int) (string, error) {
	return rescale(x, scale, func(bool, byte, bool) bool { return false })
}

// Ceil rounds up to an integer.
func Ceil(x string) (string, error) {
	return rescale(x, 0, func(negative bool, _ byte, isExact bool) bool { return !negative && !isExact })
}

// Floor rounds down to an integer.
func Floor(x string) (string, error) {
	return rescale(x, 0, func(negative bool, _ byte, isExact bool) bool { return negative && !isExact })
}

// rescale tells awayFromZero the first digit that it drops, and whether all of those are zeros.
func rescale(x string, scale int, awayFromZero func(negative bool, first byte, isExact bool) bool) (string, error) {
	negative, whole, fraction := split(x)
	scale = min(scale, maxScale)
	switch {
	case !IsFinite(x) || scale == len(fraction):
		return x, nil
	case scale < -len(whole):
		return "0", nil
	}
	// The leading zero takes a carry.
	keep := 1 + len(whole) + scale
	var buf [64]byte
	digits := append(append(append(slices.Grow(buf[:0], max(keep, len(x)+1)), '0'), whole...), fraction...)
	digits = appendZeros(digits, keep-len(digits))
	if keep < len(digits) && awayFromZero(negative, digits[keep], len(bytes.TrimLeft(digits[keep:], "0")) == 0) {
		increment(digits[:keep])
	}
	return compose(negative, digits[:keep], scale)
}

// Fit rounds x to numeric(precision, scale), or fails where it is too large for that.
func Fit(x string, precision, scale int) (string, error) {
	x, err := Round(x, scale)
	room := precision - scale
	if err != nil || x == NaN || IsFinite(x) && (Sign(x) == 0 || Magnitude(x) < room) {
		return x, err
	}
	overflow := sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow")
	if IsInf(x) {
		return "", overflow.WithDetail("A field with precision %d, scale %d cannot hold an infinite value.", precision, scale)
	}
	bound := "1"
	if room != 0 {
		bound = "10^" + strconv.Itoa(room)
	}
	return "", overflow.WithDetail("A field with precision %d, scale %d must round to an absolute value less than %s.", precision, scale, bound)
}

// FromInt gives an integer as a numeric.
func FromInt(n int64) string { return strconv.FormatInt(n, 10) }

// ToInt rounds x to an integer. It is not ok where x is too large or not finite.
func ToInt(x string) (n int64, ok bool) {
	x, err := Round(x, 0)
	if err != nil {
		return 0, false
	}
	n, err = strconv.ParseInt(x, 10, 64)
	return n, err == nil
}

// FromFloat keeps so many significant digits of f, as a cast does: 15 of a double precision, 6 of a real.
func FromFloat(f float64, digits int) string {
	if s, ok := shortFromFloat(f, digits); ok {
		return s.String()
	}
	var buf [32]byte
	text := strconv.AppendFloat(buf[:0], f, 'e', digits-1, 64)
	if at := bytes.IndexByte(text, 'e'); at >= 0 {
		mantissa := bytes.TrimSuffix(bytes.TrimRight(text[:at], "0"), []byte("."))
		text = append(mantissa, text[at:]...)
	}
	// Every float is well within a numeric's range.
	x, _ := Parse(string(text))
	return x
}

// shortFromFloat is FromFloat for a float of the usual sizes that is not near a half of its last digit.
func shortFromFloat(f float64, digits int) (_ Short, ok bool) {
	size := math.Abs(f)
	_, twos := math.Frexp(size)
	// This is the scale that gives the float so many digits, or one more than that.
	scale := digits - 1 - int(math.Floor(float64(twos-1)*(math.Ln2/math.Ln10)))
	if scale < 1 || scale > exactPowers {
		return Short{}, false
	}
	if size*math.Pow10(scale) >= math.Pow10(digits) {
		scale--
	}
	n := math.Round(size * math.Pow10(scale))
	if rest := math.FMA(size, math.Pow10(scale), -n); !(math.Abs(rest) < 0.49) {
		return Short{}, false
	}
	whole := uint64(n)
	for ; scale >= groupDigits && whole%10000 == 0; scale -= groupDigits {
		whole /= 10000
	}
	for ; scale > 0 && whole%10 == 0; scale-- {
		whole /= 10
	}
	return newShort(f < 0, uint128{low: whole}, scale), true
}
