package numeric

import "math/big"

// A Sum adds values exactly. Adding one that is a Short usually allocates nothing. The zero Sum is 0.
type Sum struct {
	// The total is Fixed + rest. If a NaN or an infinity was added, the total is in special instead.
	Fixed   FixedSum
	rest    bigDecimal
	special string
}

// Add adds x.
func (s *Sum) Add(x string) {
	if !IsFinite(x) {
		s.addSpecial(x)
	} else if short, ok := ShortOf(x); !ok || !s.Fixed.Add(short) {
		s.addBig(toBig(x))
	}
}

// AddInt adds n.
func (s *Sum) AddInt(n int64) {
	if !s.Fixed.Add(Scaled(n, 0)) {
		s.addBig(bigInteger(n))
	}
}

// AddSquare adds x × x, where x is finite.
func (s *Sum) AddSquare(x string) {
	if short, ok := ShortOf(x); !ok || !s.Fixed.AddSquare(short) {
		term := toBig(x)
		s.addBig(term.mul(term))
	}
}

// Merge adds all that other has.
func (s *Sum) Merge(other *Sum) {
	if !s.Fixed.Merge(&other.Fixed) {
		s.addBig(other.Fixed.big())
	}
	if other.rest.n != nil {
		s.addBig(other.rest)
	}
	if other.special != "" {
		s.addSpecial(other.special)
	}
}

// Size is about the bytes that the sum takes.
func (s *Sum) Size() int {
	const own, bigInt = 72, 64
	if s.rest.n == nil {
		return own
	}
	return own + bigInt + s.rest.n.BitLen()/8
}

func (s *Sum) addBig(term bigDecimal) {
	if s.rest.n != nil {
		term = term.combine((*big.Int).Add, s.rest)
	}
	s.rest = term
}

func (s *Sum) addSpecial(x string) {
	if s.special != "" {
		x = addSpecial(s.special, x)
	}
	s.special = x
}

func (s *Sum) total() bigDecimal {
	if s.rest.n == nil {
		return s.Fixed.big()
	}
	return s.rest.combine((*big.Int).Add, s.Fixed.big())
}

// short gives the total, if that is a Short.
func (s *Sum) short() (_ Short, ok bool) {
	total, ok := s.Fixed.short()
	return total, ok && s.special == "" && s.rest.n == nil
}

// Total has the greatest scale of the values added.
func (s *Sum) Total() (string, error) {
	switch total, isShort := s.short(); {
	case isShort:
		return total.String(), nil
	case s.special != "":
		return s.special, nil
	}
	return s.total().text()
}

// Variance gives the variance of count values from their sum and the sum of their squares, or its root.
// freedom is count for a population, and one less for a sample.
func Variance(sum, squares *Sum, count, freedom int64, root bool) (string, error) {
	if sum.special != "" {
		return NaN, nil
	}
	if variance, ok := shortVariance(sum, squares, count, freedom, root); ok {
		return variance.String(), nil
	}
	total, n := sum.total(), bigInteger(count)
	spread := squares.total().mul(n).combine((*big.Int).Sub, total.mul(total))
	if spread.n.Sign() == 0 {
		return "0", nil
	}
	divisor := n.mul(bigInteger(freedom))
	// The spread may be past a numeric's limits while the result is not.
	scale := quotientScale(leadOf(string(appendComposed(nil, false, spread.n.Append(nil, 10), spread.scale))), leadOf(divisor.n.String()))
	variance := spread.div(divisor, scale)
	if root {
		return variance.sqrt(scale).text()
	}
	return variance.text()
}

func shortVariance(sum, squares *Sum, count, freedom int64, root bool) (_ Short, ok bool) {
	ok = true
	must := func(s Short, fits bool) Short {
		ok = ok && fits
		return s
	}
	total, n := must(sum.short()), Scaled(count, 0)
	spread := must(must(must(squares.short()).Mul(n)).Sub(must(total.Mul(total))))
	if !ok || spread.digits.isZero() {
		return Short{}, ok
	}
	variance := must(spread.Div(must(n.Mul(Scaled(freedom, 0)))))
	if root {
		variance = must(variance.sqrt(int(variance.scale)))
	}
	return variance, ok
}
