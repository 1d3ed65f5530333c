package numeric

import (
	"math"
	"math/bits"
	"strconv"
)

// A uint128 holds the digits of a Short. A method whose ok is false has overflowed.
type uint128 struct{ high, low uint64 }

// The greatest powers of ten that one word and two words hold.
const wordDigits, shortDigits = 19, 38

var tens = func() (powers [shortDigits + 1]uint128) {
	powers[0].low = 1
	for i := 1; i < len(powers); i++ {
		powers[i], _ = powers[i-1].timesWord(10)
	}
	return powers
}()

func (n uint128) isZero() bool { return n.high|n.low == 0 }

func (n uint128) less(m uint128) bool { return n.high < m.high || n.high == m.high && n.low < m.low }

func (n uint128) plus(m uint128) (_ uint128, ok bool) {
	low, carry := bits.Add64(n.low, m.low, 0)
	high, carry := bits.Add64(n.high, m.high, carry)
	return uint128{high, low}, carry == 0
}

// minus wraps around.
func (n uint128) minus(m uint128) uint128 {
	low, borrow := bits.Sub64(n.low, m.low, 0)
	return uint128{n.high - m.high - borrow, low}
}

func (n uint128) timesWord(m uint64) (_ uint128, ok bool) {
	carried, low := bits.Mul64(n.low, m)
	over, high := bits.Mul64(n.high, m)
	high, carry := bits.Add64(high, carried, 0)
	return uint128{high, low}, over|carry == 0
}

func (n uint128) times(m uint128) (_ uint128, ok bool) {
	if m.high != 0 {
		n, m = m, n
	}
	product, ok := n.timesWord(m.low)
	return product, ok && m.high == 0
}

// shifted appends zeros.
func (n uint128) shifted(zeros int) (_ uint128, ok bool) {
	switch {
	case zeros == 0:
		return n, true
	case zeros > shortDigits:
		return n, n.isZero()
	}
	return n.times(tens[zeros])
}

func (n uint128) divide(by uint64) (quotient uint128, rest uint64) {
	if n.high >= by {
		quotient.high, n.high = n.high/by, n.high%by
	}
	quotient.low, rest = bits.Div64(n.high, n.low, by)
	return quotient, rest
}

// roundedQuotient rounds a half up.
func (n uint128) roundedQuotient(by uint64) uint128 {
	quotient, rest := n.divide(by)
	if rest >= by-rest {
		quotient, _ = quotient.plus(uint128{low: 1})
	}
	return quotient
}

// cut drops the last digits.
func (n uint128) cut(digits int) uint128 {
	for ; digits > 0; digits -= wordDigits {
		n, _ = n.divide(tens[min(digits, wordDigits)].low)
	}
	return n
}

// digits counts them. Zero has none.
func (n uint128) digits() int {
	width := bits.Len64(n.low)
	if n.high != 0 {
		width = 64 + bits.Len64(n.high)
	}
	// 1233/4096 is a little less than the decimal logarithm of 2.
	count := width * 1233 >> 12
	if n.less(tens[count]) {
		return count
	}
	return count + 1
}

// root is the square root without its fraction. n has fewer than 38 digits.
func (n uint128) root() uint64 {
	guess := uint64(math.Sqrt(float64(n.high)*0x1p64 + float64(n.low)))
	if guess == 0 {
		return 0
	}
	// A step of Newton's method ends on the root or just above it.
	quotient, _ := n.divide(guess)
	for root := (guess + quotient.low) / 2; ; root-- {
		if square, _ := (uint128{low: root}).timesWord(root); !n.less(square) {
			return root
		}
	}
}

func (n uint128) appendDigits(dst []byte) []byte {
	if n.high == 0 {
		return strconv.AppendUint(dst, n.low, 10)
	}
	var last uint64
	n, last = n.divide(tens[wordDigits].low)
	if n.high == 0 {
		return appendPadded(strconv.AppendUint(dst, n.low, 10), last, wordDigits)
	}
	n, middle := n.divide(tens[wordDigits].low)
	return appendPadded(appendPadded(strconv.AppendUint(dst, n.low, 10), middle, wordDigits), last, wordDigits)
}

func appendPadded(dst []byte, n uint64, width int) []byte {
	var buf [20]byte
	digits := strconv.AppendUint(buf[:0], n, 10)
	return append(appendZeros(dst, width-len(digits)), digits...)
}
