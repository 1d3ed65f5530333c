package numeric

import (
	"math"
	"math/big"
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// Space is the white space that may surround a number.
const Space = " \t\n\r\v\f"

// TrimSpace takes Space off both ends.
func TrimSpace(text string) string {
	if text != "" && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return strings.Trim(text, Space)
}

// Parse reads any form that PostgreSQL 17 does: exponents, underscores, and integers in base 2, 8 or 16.
func Parse(text string) (string, error) {
	trimmed := TrimSpace(text)
	s, negative := CutSign(trimmed)
	switch {
	case strings.EqualFold(trimmed, NaN):
		return NaN, nil
	case strings.EqualFold(s, Inf) || strings.EqualFold(s, "inf"):
		if negative {
			return NegInf, nil
		}
		return Inf, nil
	}
	var buf [64]byte
	digits, base, rest := ScanInteger(buf[:0], s)
	scale := 0
	if base == 10 {
		var ok bool
		if rest, ok = strings.CutPrefix(rest, "."); ok {
			whole := len(digits)
			digits, rest = scanDigits(digits, rest, 10)
			scale = len(digits) - whole
		}
		exponent, after := scanExponent(rest)
		if len(digits) > 0 && max(exponent, -exponent) > math.MaxInt32/2 {
			return "", errOverflow
		}
		scale, rest = scale-exponent, after
	}
	if len(digits) == 0 || rest != "" {
		return "", sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type numeric: "%s"`, text)
	}
	if base != 10 {
		return fromBase(negative, string(digits), base)
	}
	return compose(negative, digits, scale)
}

func fromBase(negative bool, digits string, base int) (string, error) {
	if float64(len(strings.TrimLeft(digits, "0"))-1)*math.Log10(float64(base)) > maxWhole {
		return "", errOverflow
	}
	n, _ := new(big.Int).SetString(digits, base)
	return compose(negative, n.Append(nil, 10), 0)
}

// CutSign takes a plus or minus off the front of s.
func CutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// ScanInteger reads an unsigned integer off the front of s, and appends its digits without prefix or underscores.
func ScanInteger(dst []byte, s string) (digits []byte, base int, rest string) {
	base = 10
	if len(s) > 2 && s[0] == '0' {
		if i := strings.IndexByte("bBoOxX", s[1]); i >= 0 {
			base, s = [...]int{2, 8, 16}[i/2], strings.TrimPrefix(s[2:], "_")
		}
	}
	digits, rest = scanDigits(dst, s, base)
	return digits, base, rest
}

// DigitValue reads a digit of base 16 or less. It is 16 for any other byte.
func DigitValue(c byte) int {
	switch lower := c | 0x20; {
	case c >= '0' && c <= '9':
		return int(c - '0')
	case lower >= 'a' && lower <= 'f':
		return int(lower-'a') + 10
	}
	return 16
}

// scanDigits allows an underscore between two digits.
func scanDigits(dst []byte, s string, base int) (digits []byte, rest string) {
	for i := range len(s) {
		if DigitValue(s[i]) < base {
			dst = append(dst, s[i])
		} else if s[i] != '_' || i == 0 || i+1 == len(s) || DigitValue(s[i+1]) >= base {
			return dst, s[i:]
		}
	}
	return dst, ""
}

// scanExponent reads nothing where s does not start with a whole exponent.
func scanExponent(s string) (exponent int, rest string) {
	if s == "" || s[0]|0x20 != 'e' {
		return 0, s
	}
	unsigned, negative := CutSign(s[1:])
	digits, rest := scanDigits(nil, unsigned, 10)
	if len(digits) == 0 {
		return 0, s
	}
	for _, d := range digits {
		exponent = min(exponent*10+int(d-'0'), math.MaxInt32)
	}
	if negative {
		return -exponent, rest
	}
	return exponent, rest
}
