package numeric

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// A FixedSum is an exact sum in a few words without pointers, so that it can lie in the engine's memory. The first four are
// an integer in two's complement, its lowest word first, and the last is its scale. All zeros is 0. A method that returns false has
// changed nothing.
type FixedSum [FixedSumWords]uint64

// FixedSumWords is the length of a FixedSum.
const FixedSumWords = 5

// Add adds x, unless the sum would have too many digits.
func (s *FixedSum) Add(x Short) bool {
	// Values of many scales, such as quotients, are brought to the sum's while they are still short.
	if digits, ok := x.digits.shifted(max(int(s[4])-int(x.scale), 0)); ok {
		x.digits, x.scale = digits, max(x.scale, int32(s[4]))
	}
	n := int256{w0: x.digits.low, w1: x.digits.high}
	if x.negative {
		n = n.negated()
	}
	return s.add(n, int(x.scale))
}

// AddSquare is Add for x × x.
func (s *FixedSum) AddSquare(x Short) bool {
	if square, ok := x.Mul(x); ok {
		return s.Add(square)
	}
	n := int256{w0: x.digits.low, w1: x.digits.high}
	upper := n.times(n.w1)
	return n.w1 < 1<<62 && s.add(n.times(n.w0).plus(int256{0, upper.w0, upper.w1, upper.w2}), 2*int(x.scale))
}

// Merge adds another sum, unless theirs would have too many digits.
func (s *FixedSum) Merge(other *FixedSum) bool { return s.add(other.parts()) }

func (s *FixedSum) parts() (n int256, scale int) { return int256{s[0], s[1], s[2], s[3]}, int(s[4]) }

func (s *FixedSum) add(n int256, scale int) bool {
	sum, own := s.parts()
	if scale != own {
		var sumFits, termFits bool
		sum, sumFits = sum.shifted(scale - own)
		if n, termFits = n.shifted(own - scale); !sumFits || !termFits {
			return false
		}
	}
	// Two such numbers cannot overflow.
	if !sum.fitsIn(253) || !n.fitsIn(253) {
		return false
	}
	sum = sum.plus(n)
	s[0], s[1], s[2], s[3], s[4] = sum.w0, sum.w1, sum.w2, sum.w3, uint64(max(own, scale))
	return true
}

func (s *FixedSum) short() (_ Short, ok bool) {
	n, scale := s.parts()
	size := n.abs()
	return newShort(n.isNegative(), uint128{size.w1, size.w0}, scale), size.w2|size.w3 == 0 && scale <= maxShortScale
}

func (s *FixedSum) big() bigDecimal {
	n, scale := s.parts()
	size := n.abs()
	var bigEndian [32]byte
	for i, word := range [...]uint64{size.w3, size.w2, size.w1, size.w0} {
		binary.BigEndian.PutUint64(bigEndian[8*i:], word)
	}
	whole := new(big.Int).SetBytes(bigEndian[:])
	if n.isNegative() {
		whole.Neg(whole)
	}
	return bigDecimal{whole, scale}
}

// An int256 is an integer in two's complement, its lowest word first. Its arithmetic wraps around. Unlike an array, a struct
// stays in registers.
type int256 struct{ w0, w1, w2, w3 uint64 }

func (n int256) plus(m int256) int256 {
	var carry uint64
	n.w0, carry = bits.Add64(n.w0, m.w0, 0)
	n.w1, carry = bits.Add64(n.w1, m.w1, carry)
	n.w2, carry = bits.Add64(n.w2, m.w2, carry)
	n.w3 += m.w3 + carry
	return n
}

func (n int256) times(m uint64) int256 {
	high0, low0 := bits.Mul64(n.w0, m)
	high1, low1 := bits.Mul64(n.w1, m)
	high2, low2 := bits.Mul64(n.w2, m)
	return int256{low0, low1, low2, n.w3 * m}.plus(int256{0, high0, high1, high2})
}

func (n int256) negated() int256 { return int256{^n.w0, ^n.w1, ^n.w2, ^n.w3}.plus(int256{w0: 1}) }

func (n int256) isNegative() bool { return int64(n.w3) < 0 }

func (n int256) abs() int256 {
	if n.isNegative() {
		return n.negated()
	}
	return n
}

// fitsIn reports whether |n| is at most 2 to the power of width, which is at least 192.
func (n int256) fitsIn(width int) bool {
	rest := int64(n.w3) >> (width - 192)
	return rest == 0 || rest == -1
}

// shifted appends so many zeros, or none if that is negative.
func (n int256) shifted(zeros int) (_ int256, ok bool) {
	const step = 18
	for ; zeros > 0; zeros -= step {
		if !n.fitsIn(192) {
			return n, false
		}
		n = n.times(tens[min(zeros, step)].low)
	}
	return n, true
}
