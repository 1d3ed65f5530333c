package sqlkit

import (
	"bytes"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pgweave/pgweave/connectors"
)

const (
	// epoch is 2000-01-01, from which PostgreSQL counts, in Unix time.
	epoch         = 946684800
	secondsPerDay = 86400
	million       = 1_000_000
)

// EncodeTime gives a date, time, timestamp or timestamptz as a vector holds it. Digits beyond microseconds are cut off.
func EncodeTime(oid connectors.OID, t time.Time) int64 {
	seconds, micros := t.Unix()-epoch, int64(t.Nanosecond()/1000)
	ofDay := (seconds%secondsPerDay + secondsPerDay) % secondsPerDay
	switch oid {
	case connectors.Date:
		return (seconds - ofDay) / secondsPerDay
	case connectors.Time:
		return ofDay*million + micros
	}
	return seconds*million + micros
}

// DecodeTime undoes EncodeTime, in UTC. An infinity gives a year that no source holds.
func DecodeTime(oid connectors.OID, word int64) time.Time {
	if oid == connectors.Date {
		return time.Unix(epoch+word*secondsPerDay, 0).UTC()
	}
	return time.Unix(epoch+word/million, word%million*1000).UTC()
}

// AppendTime adds a date, time, timestamp or timestamptz.
func AppendTime(v *connectors.Vector, t time.Time) error {
	v.AppendWord(EncodeTime(v.Type.OID, t))
	return nil
}

// AppendBool adds a boolean.
func AppendBool(v *connectors.Vector, b bool) error {
	if b {
		v.AppendWord(1)
	} else {
		v.AppendWord(0)
	}
	return nil
}

// AppendInteger adds an integer, which a source may have computed in a wider type than the vector's.
func AppendInteger(v *connectors.Vector, n int64) error {
	if oid := v.Type.OID; oid == connectors.Int2 && n != int64(int16(n)) || oid == connectors.Int4 && n != int64(int32(n)) {
		return connectors.Errorf("22003", "%s out of range", oid)
	}
	v.AppendWord(n)
	return nil
}

// AppendFloat adds a real or a double precision.
func AppendFloat(v *connectors.Vector, f float64) error {
	if v.Type.OID == connectors.Float4 {
		f = float64(float32(f))
	}
	v.AppendWord(int64(math.Float64bits(f)))
	return nil
}

// AppendText adds valid UTF-8. A char(n) is padded to n characters, where a source counts bytes or UTF-16 units.
func AppendText[T string | []byte](v *connectors.Vector, text T) error {
	start := len(v.Data)
	v.Data = append(v.Data, text...)
	if bytes.IndexByte(v.Data[start:], 0) >= 0 {
		v.Data = v.Data[:start]
		return connectors.Errorf("22021", `invalid byte sequence for encoding "UTF8": 0x00`).
			WithHint("The source's text holds the character U+0000, which PostgreSQL's cannot.")
	}
	if length, ok := v.Type.Length(); ok && v.Type.OID == connectors.Bpchar {
		for range length - utf8.RuneCount(v.Data[start:]) {
			v.Data = append(v.Data, ' ')
		}
	}
	v.EndValue()
	return nil
}

// AppendUTF8 is AppendText for a server that may send any bytes.
func AppendUTF8(v *connectors.Vector, text []byte) error {
	if v.Type.OID != connectors.Bpchar && isShortASCII(text) {
		v.AppendBytes(text)
		return nil
	}
	if !utf8.Valid(text) {
		return InvalidText()
	}
	return AppendText(v, text)
}

// isShortASCII spares most values two scans, each of which costs more to start than a short text takes. It is false for U+0000.
func isShortASCII(text []byte) bool {
	const longest = 32
	if len(text) > longest {
		return false
	}
	var bits byte
	for _, b := range text {
		bits |= b | (b - 1)
	}
	return bits < utf8.RuneSelf
}

// InvalidText is the error for text that is not UTF-8.
func InvalidText() *connectors.Error {
	return connectors.Errorf("22021", `invalid byte sequence for encoding "UTF8"`).WithHint("The source holds text that is not Unicode.")
}

// AppendBytes adds a bytea.
func AppendBytes(v *connectors.Vector, b []byte) error {
	v.AppendBytes(b)
	return nil
}

// AppendParsed adds a value of any type, from the text that PostgreSQL prints for it.
func AppendParsed(v *connectors.Vector, text []byte) error {
	value, err := connectors.ParseText(v.Type, string(text))
	if err == nil {
		v.Append(value)
	}
	return err
}

// AppendDecimal adds a number written as digits with an optional sign and point. Where the vector's type has a scale,
// zeros are added or dropped to suit it; any other digit that does not fit is an error.
func AppendDecimal(v *connectors.Vector, text []byte) error {
	digits, negative := bytes.CutPrefix(text, []byte{'-'})
	if word, ok := plainDecimal(v, digits); ok {
		if negative {
			word = -word
		}
		v.AppendWord(word)
		return nil
	}
	whole, fraction, _ := bytes.Cut(digits, []byte{'.'})
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	precision, scale, fixed := v.Type.Digits()
	if !fixed {
		precision, scale = math.MaxInt, len(fraction)
	}
	for len(fraction) > scale && fraction[len(fraction)-1] == '0' {
		fraction = fraction[:len(fraction)-1]
	}
	// word may overflow, but only for a vector that does not hold its values in words.
	var word int64
	valid, zero := len(fraction) <= scale && len(whole) <= precision-scale, true
	for _, part := range [...][]byte{whole, fraction} {
		for _, digit := range part {
			word, valid, zero = word*10+int64(digit-'0'), valid && digit-'0' <= 9, zero && digit == '0'
		}
	}
	switch {
	case !valid:
		return Changed("a value is not of type numeric(%d,%d)", precision, scale)
	case v.InWords:
		for range scale - len(fraction) {
			word *= 10
		}
		if negative {
			word = -word
		}
		v.AppendWord(word)
		return nil
	case negative && !zero:
		v.Data = append(v.Data, '-')
	}
	v.Data = append(v.Data, whole...)
	if len(whole) == 0 {
		v.Data = append(v.Data, '0')
	}
	if scale > 0 {
		v.Data = append(append(append(v.Data, '.'), fraction...), strings.Repeat("0", scale-len(fraction))...)
	}
	v.EndValue()
	return nil
}

// plainDecimal reads in one pass the usual number: one that has exactly the scale of a vector that is in words.
func plainDecimal(v *connectors.Vector, digits []byte) (word int64, ok bool) {
	precision, scale, _ := v.Type.Digits()
	point := len(digits)
	if scale > 0 {
		point -= scale + 1
	}
	if !v.InWords || point < 1 || point > precision-scale || scale > 0 && digits[point] != '.' {
		return 0, false
	}
	for i, digit := range digits {
		if i == point {
			continue
		} else if digit-'0' > 9 {
			return 0, false
		}
		word = word*10 + int64(digit-'0')
	}
	return word, true
}
