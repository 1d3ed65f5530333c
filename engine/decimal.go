package engine

import (
	"math/bits"

	"github.com/pgweave/pgweave/pg/types/numeric"
)

// An int128 has the layout of DuckDB's hugeint, which holds a DECIMAL of more than 18 digits.
type int128 struct {
	low  uint64
	high int64
}

func (n int128) negated() int128 {
	low, borrow := bits.Sub64(0, n.low, 0)
	return int128{low: low, high: -n.high - int64(borrow)}
}

func (n int128) withDigit(digit byte) int128 {
	over, low := bits.Mul64(n.low, 10)
	low, carry := bits.Add64(low, uint64(digit), 0)
	return int128{low: low, high: n.high*10 + int64(over+carry)}
}

// parseDecimal reads a numeric as PostgreSQL prints it. It fails unless the DECIMAL type f holds the number exactly.
func parseDecimal(text []byte, f duckType) (n int128, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	whole, fraction := 0, -1
	for _, c := range text {
		switch {
		case c == '.' && fraction < 0:
			fraction = 0
		case c < '0' || c > '9' || (fraction == f.scale && c != '0'):
			return n, false
		case fraction == f.scale, fraction < 0 && whole == 0 && c == '0':
		case fraction >= 0:
			n, fraction = n.withDigit(c-'0'), fraction+1
		default:
			n, whole = n.withDigit(c-'0'), whole+1
		}
	}
	for range f.scale - max(fraction, 0) {
		n = n.withDigit(0)
	}
	if negative {
		n = n.negated()
	}
	return n, len(text) > 0 && whole <= f.precision-f.scale
}

func (n int128) scaled(scale int) numeric.Short { return numeric.Scaled128(n.high, n.low, scale) }

// appendDecimal prints the digits of a DECIMAL as PostgreSQL prints a numeric.
func appendDecimal(dst []byte, n int128, scale int) []byte { return n.scaled(scale).AppendText(dst) }
