package numeric

import "math"

// A Short is a finite value whose digits fit in 128 bits, as nearly all do. Its arithmetic gives the digits and the scale that the
// functions of text give, and allocates nothing. Where ok is false, the result is too long or is an error, and those functions tell which.
type Short struct {
	digits   uint128
	scale    int32
	negative bool
}

// An Operation is a function of one Short, which then ignores b, or of two.
type Operation func(a, b Short) (_ Short, ok bool)

// maxShortScale keeps every scale that arithmetic on Shorts makes far from a numeric's limits.
const maxShortScale = 100

func newShort(negative bool, digits uint128, scale int) Short {
	return Short{digits, int32(scale), negative && !digits.isZero()}
}

// Scaled gives n × 10^-scale.
func Scaled(n int64, scale int) Short {
	return Short{uint128{low: uint64(max(n, -n))}, int32(scale), n < 0}
}

// Scaled128 is Scaled for the two words of an integer in two's complement.
func Scaled128(high int64, low uint64, scale int) Short {
	digits := uint128{uint64(high), low}
	if high < 0 {
		digits = uint128{}.minus(digits)
	}
	return Short{digits, int32(scale), high < 0}
}

// ShortOf reads x, if it is finite and its digits fit.
func ShortOf(x string) (s Short, ok bool) {
	if x[0] == '-' {
		s.negative, x = true, x[1:]
	}
	if len(x) > maxShortScale || !IsFinite(x) {
		return s, false
	}
	for i := range len(x) {
		switch digit := uint64(x[i] - '0'); {
		case x[i] == '.':
			s.scale = int32(len(x) - i - 1)
		case i < wordDigits:
			s.digits.low = s.digits.low*10 + digit
		case !s.digits.less(tens[shortDigits-1]):
			return s, false
		default:
			s.digits, _ = s.digits.timesWord(10)
			s.digits, _ = s.digits.plus(uint128{low: digit})
		}
	}
	return s, true
}

// on applies the operation to values as text. It gives "" if that fails.
func (op Operation) on(x, y string) string {
	a, xFits := ShortOf(x)
	b, yFits := ShortOf(y)
	if xFits && yFits {
		if result, ok := op(a, b); ok {
			return result.String()
		}
	}
	return ""
}

// AppendText writes the value as PostgreSQL prints it.
func (s Short) AppendText(dst []byte) []byte {
	var buf [shortDigits + 2]byte
	return appendComposed(dst, s.negative, s.digits.appendDigits(buf[:0]), int(s.scale))
}

func (s Short) String() string {
	var buf [64]byte
	return string(s.AppendText(buf[:0]))
}

// Word gives the digits without the point, and the sign, if an int64 holds them.
func (s Short) Word() (n int64, ok bool) {
	if n = int64(s.digits.low); s.negative {
		n = -n
	}
	return n, s.digits.high == 0 && s.digits.low <= math.MaxInt64
}

// Neg changes the sign.
func (s Short) Neg() Short { return newShort(!s.negative, s.digits, int(s.scale)) }

// Abs drops the sign.
func (s Short) Abs() Short { return Short{digits: s.digits, scale: s.scale} }

// aligned gives the digits of both values at the greater scale.
func (s Short) aligned(t Short) (m, n uint128, scale int, ok bool) {
	scale = int(max(s.scale, t.scale))
	m, sFits := s.digits.shifted(scale - int(s.scale))
	n, tFits := t.digits.shifted(scale - int(t.scale))
	return m, n, scale, sFits && tFits
}

// Add gives s + t.
func (s Short) Add(t Short) (_ Short, ok bool) {
	switch m, n, scale, ok := s.aligned(t); {
	case s.negative == t.negative:
		sum, fits := m.plus(n)
		return newShort(s.negative, sum, scale), ok && fits
	case m.less(n):
		return newShort(t.negative, n.minus(m), scale), ok
	default:
		return newShort(s.negative, m.minus(n), scale), ok
	}
}

// Sub gives s - t.
func (s Short) Sub(t Short) (_ Short, ok bool) { return s.Add(t.Neg()) }

// Compare gives the sign of s - t.
func (s Short) Compare(t Short) (sign int, ok bool) {
	switch difference, ok := s.Sub(t); {
	case difference.negative:
		return -1, ok
	case difference.digits.isZero():
		return 0, ok
	default:
		return 1, ok
	}
}

// Mul gives s × t.
func (s Short) Mul(t Short) (_ Short, ok bool) {
	product, ok := s.digits.times(t.digits)
	scale := int(s.scale + t.scale)
	return newShort(s.negative != t.negative, product, scale), ok && scale <= maxShortScale
}

// Div gives s / t, rounded.
func (s Short) Div(t Short) (_ Short, ok bool) {
	if t.digits.high != 0 || t.digits.low == 0 {
		return s, false
	}
	scale := quotientScale(s.lead(), t.lead())
	dividend, ok := s.digits.shifted(scale - int(s.scale) + int(t.scale))
	return newShort(s.negative != t.negative, dividend.roundedQuotient(t.digits.low), scale), ok && scale <= maxShortScale
}

// weight is that of the value's text.
func (s Short) weight() int {
	if s.digits.isZero() {
		return 0
	}
	return (s.digits.digits() - 1 - int(s.scale)) >> 2
}

func (s Short) lead() lead {
	weight := s.weight()
	after := weight*groupDigits + int(s.scale)
	if after < 0 {
		return lead{int64(s.digits.low * tens[-after].low), weight, int(s.scale)}
	}
	return lead{int64(s.digits.cut(after).low), weight, int(s.scale)}
}

// Quo gives s / t without its fraction.
func (s Short) Quo(t Short) (_ Short, ok bool) {
	m, n, _, ok := s.aligned(t)
	if !ok || n.high != 0 || n.low == 0 {
		return s, false
	}
	quotient, _ := m.divide(n.low)
	return newShort(s.negative != t.negative, quotient, 0), true
}

// Mod gives what Quo leaves over.
func (s Short) Mod(t Short) (_ Short, ok bool) {
	m, n, scale, ok := s.aligned(t)
	if !ok || n.high != 0 || n.low == 0 {
		return s, false
	}
	_, rest := m.divide(n.low)
	return newShort(s.negative, uint128{low: rest}, scale), true
}

// Trunc gives s with so many digits after the point.
func (s Short) Trunc(scale int) (_ Short, ok bool) {
	more := scale - int(s.scale)
	switch {
	case scale < 0 || scale > maxShortScale:
		return s, false
	case more < 0:
		return newShort(s.negative, s.digits.cut(-more), scale), true
	}
	digits, ok := s.digits.shifted(more)
	return newShort(s.negative, digits, scale), ok
}

// Round is Trunc with a half going away from zero.
func (s Short) Round(scale int) (_ Short, ok bool) {
	dropped := int(s.scale) - scale
	if dropped <= 0 || scale < 0 {
		return s.Trunc(scale)
	}
	last := min(dropped, wordDigits)
	return newShort(s.negative, s.digits.cut(dropped-last).roundedQuotient(tens[last].low), scale), true
}

// Floor rounds down to an integer.
func (s Short) Floor() (_ Short, ok bool) {
	whole, _ := s.Trunc(0)
	if sign, ok := s.Compare(whole); sign >= 0 || !ok {
		return whole, ok
	}
	return whole.Sub(Scaled(1, 0))
}

// Fit rounds s to numeric(precision, scale).
func (s Short) Fit(precision, scale int) (_ Short, ok bool) {
	s, ok = s.Round(scale)
	return s, ok && s.digits.digits() <= precision
}

// Sqrt gives the square root.
func (s Short) Sqrt() (_ Short, ok bool) {
	return s.sqrt(rootScale(s.weight(), int(s.scale)))
}

// sqrt finds one digit more than it keeps, which is enough to round exactly.
func (s Short) sqrt(scale int) (_ Short, ok bool) {
	exact := max(scale+1, int(s.scale+1)/2)
	square, ok := s.digits.shifted(2*exact - int(s.scale))
	if !ok || s.negative || !square.less(tens[shortDigits-1]) || exact > maxShortScale {
		return s, false
	}
	return newShort(false, uint128{low: square.root()}, exact).Round(scale)
}
