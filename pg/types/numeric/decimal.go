package numeric

import "math/big"

// increment adds one to digits that start with a zero.
func increment(digits []byte) {
	i := len(digits) - 1
	for ; digits[i] == '9'; i-- {
		digits[i] = '0'
	}
	digits[i]++
}

// A bigDecimal is any finite value, n × 10^-scale. Its methods do not change their operands.
type bigDecimal struct {
	n     *big.Int
	scale int
}

func toBig(x string) bigDecimal {
	if s, ok := ShortOf(x); ok {
		if n, ok := s.Word(); ok {
			return bigDecimal{big.NewInt(n), int(s.scale)}
		}
	}
	negative, whole, fraction := split(x)
	n, _ := new(big.Int).SetString(whole+fraction, 10)
	if negative {
		n.Neg(n)
	}
	return bigDecimal{n, len(fraction)}
}

func bigInteger(n int64) bigDecimal { return bigDecimal{n: big.NewInt(n)} }

func pow10(n int) *big.Int {
	if n <= wordDigits {
		return new(big.Int).SetUint64(tens[n].low)
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

func (l bigDecimal) text() (string, error) {
	return compose(l.n.Sign() < 0, new(big.Int).Abs(l.n).Append(nil, 10), l.scale)
}

// round changes the scale, a half going away from zero.
func (l bigDecimal) round(scale int) bigDecimal {
	switch {
	case scale > l.scale:
		return bigDecimal{new(big.Int).Mul(l.n, pow10(scale-l.scale)), scale}
	case scale < l.scale:
		return bigDecimal{roundedQuotient(l.n, pow10(l.scale-scale)), scale}
	}
	return l
}

func roundedQuotient(a, b *big.Int) *big.Int {
	q, r := new(big.Int).QuoRem(a, b, new(big.Int))
	if r.Lsh(r, 1).CmpAbs(b) >= 0 {
		q.Add(q, r.SetInt64(int64(a.Sign()*b.Sign())))
	}
	return q
}

// combine applies an operation of big.Int to both values at the greater scale.
func (l bigDecimal) combine(op func(z, a, b *big.Int) *big.Int, m bigDecimal) bigDecimal {
	scale := max(l.scale, m.scale)
	return bigDecimal{op(new(big.Int), l.round(scale).n, m.round(scale).n), scale}
}

func (l bigDecimal) mul(m bigDecimal) bigDecimal {
	return bigDecimal{new(big.Int).Mul(l.n, m.n), l.scale + m.scale}
}

func (l bigDecimal) div(m bigDecimal, scale int) bigDecimal {
	shifted := bigDecimal{l.n, l.scale - scale} // l × 10^scale
	quotient := shifted.combine(func(_, a, b *big.Int) *big.Int { return roundedQuotient(a, b) }, m)
	return bigDecimal{quotient.n, scale}
}

// sqrt finds one digit more than it keeps, which is enough to round exactly.
func (l bigDecimal) sqrt(scale int) bigDecimal {
	exact := max(scale+1, (l.scale+1)/2)
	return bigDecimal{new(big.Int).Sqrt(l.round(2 * exact).n), exact}.round(scale)
}
