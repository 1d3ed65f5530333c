package types

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// A floatFormat describes real or double precision.
type floatFormat struct {
	oid  OID
	bits int
	// mantissa counts bits, and digits the decimal digits that they always hold.
	mantissa, digits int
}

func init() {
	codecs[Float4] = floatFormat{oid: Float4, bits: 32, mantissa: 24, digits: Float4.FloatDigits()}.codec()
	codecs[Float8] = floatFormat{oid: Float8, bits: 64, mantissa: 53, digits: Float8.FloatDigits()}.codec()
}

// FloatDigits is how many decimal digits a real or a double precision always holds.
func (o OID) FloatDigits() int {
	if o == Float4 {
		return 6
	}
	return 15
}

func (ff floatFormat) codec() *codec {
	return &codec{
		parse: ff.parse, parseBinary: ff.parseBinary, appendText: ff.appendText, appendBinary: ff.appendBinary,
		appendKey: func(dst []byte, _ Type, v Value) []byte { return binary.BigEndian.AppendUint64(dst, floatRank(v)) },
		compare:   func(a, b Value) int { return cmp.Compare(floatRank(a), floatRank(b)) },
	}
}

// floatRank orders floats with the two zeros equal and every NaN greatest.
func floatRank(v Value) uint64 {
	switch f := v.Float(); {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^uint64(v.word)
	}
	return uint64(v.word) | 1<<63
}

// floatSyntax is what C's strtod reads. Its groups are a hexadecimal mantissa, its exponent, and a decimal mantissa.
var floatSyntax = regexp.MustCompile(`(?i)^[+-]?(?:0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(p[+-]?\d+)?|(\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?|nan(?:\(\w*\))?)`)

// quietNaN has the bits of C's NaN, which Go's does not.
var quietNaN = NewInt(0x7ff8 << 48)

func (ff floatFormat) parse(_ Type, text string, _ *Settings) (Value, error) {
	s := numeric.TrimSpace(text)
	if f, err := strconv.ParseFloat(s, ff.bits); err == nil && (math.Abs(f) > 0 || strings.Trim(s, "0.") == "") && !strings.Contains(s, "_") {
		return NewFloat(f), nil
	}
	match := floatSyntax.FindStringSubmatch(s)
	if match == nil {
		return Null, badScalarText(ff.oid, text)
	}
	number, v := match[0], quietNaN
	if match[1] != "" && match[2] == "" {
		number += "p0"
	}
	if unsigned, _ := numeric.CutSign(number); unsigned[0]|0x20 != 'n' {
		f, err := strconv.ParseFloat(number, ff.bits)
		if err != nil || f == 0 && strings.Trim(match[1]+match[3], "0.") != "" {
			return Null, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, match[0], ff.oid)
		}
		v = NewFloat(f)
	}
	if match[0] != s {
		return Null, badScalarText(ff.oid, text)
	}
	return v, nil
}

func (ff floatFormat) parseBinary(_ Type, b []byte) (Value, error) {
	n, err := readBigEndian(b, ff.bits/8)
	if ff.oid == Float4 {
		return NewFloat(float64(math.Float32frombits(uint32(n)))), err
	}
	return NewInt(n), err
}

func (ff floatFormat) appendBinary(dst []byte, _ Type, v Value) []byte {
	if math.IsNaN(v.Float()) {
		v = quietNaN
	}
	if ff.oid == Float4 {
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Float())))
	}
	return binary.BigEndian.AppendUint64(dst, uint64(v.word))
}

func (ff floatFormat) appendText(dst []byte, _ Type, v Value, s *Settings) []byte {
	f := v.Float()
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case s != nil && s.RoundFloats:
		return strconv.AppendFloat(dst, f, 'g', max(ff.digits+s.FloatDigits, 1), 64)
	case ff.oid == Float4 && size == 0x1p-12:
		// This power of two lies midway between two shortest texts. Go takes the greater, and PostgreSQL the even one.
		return strconv.AppendFloat(dst, f, 'g', 8, 64)
	case size == 0 || size >= ff.narrow(1e-4) && size < math.Pow10(ff.digits):
		return strconv.AppendFloat(dst, f, 'f', -1, ff.bits)
	case size >= float64(int64(1)<<ff.mantissa):
		return ff.appendLarge(dst, f)
	}
	return strconv.AppendFloat(dst, f, 'e', -1, ff.bits)
}

func (ff floatFormat) narrow(f float64) float64 {
	if ff.oid == Float4 {
		return float64(float32(f))
	}
	return f
}

// appendLarge prints more digits where the shortest text lies halfway between two floats, as 1e23 does.
// Go accepts such a text, since it reads back right; PostgreSQL does not.
func (ff floatFormat) appendLarge(dst []byte, f float64) []byte {
	out := strconv.AppendFloat(dst, f, 'e', -1, ff.bits)
	for {
		digits, halfway := ff.isHalfway(out[len(dst):])
		if !halfway {
			return out
		}
		out = strconv.AppendFloat(out[:len(dst)], f, 'e', digits, ff.bits)
	}
}

// isHalfway reports whether an integer in scientific form needs just one bit more than the mantissa has.
func (ff floatFormat) isHalfway(text []byte) (digits int, halfway bool) {
	mantissa, exponent, _ := bytes.Cut(text, []byte("e+"))
	var n uint64
	for _, c := range mantissa {
		if c >= '0' {
			n, digits = n*10+uint64(c-'0'), digits+1
		}
	}
	tens, _ := strconv.Atoi(string(exponent))
	tens -= digits - 1
	n >>= bits.TrailingZeros64(n)
	for ; tens > 0 && bits.Len64(n) <= ff.mantissa+1; tens-- {
		n *= 5
	}
	return digits, tens == 0 && bits.Len64(n) == ff.mantissa+1
}
