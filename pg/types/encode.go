package types

import (
	"bytes"
	"strconv"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/jsonb"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// NewEncoder gives a function that appends a row of a vector in the protocol's text or binary format.
// The type is Supported and the row is not NULL.
func NewEncoder(t Type, binary bool, s *Settings) func(dst []byte, v *Vector, row int) []byte {
	c := codecOf(t.OID)
	switch o := t.OID; {
	case o == Numeric && binary:
		return func(dst []byte, v *Vector, row int) []byte {
			var buf [32]byte
			return numeric.AppendBinary(dst, string(encodeNumericText(buf[:0], v, row)))
		}
	case o == Numeric:
		return encodeNumericText
	case o.IsText() || o == JSON || o == JSONB && !binary || (o == Bytea || o == UUID) && binary:
		return func(dst []byte, v *Vector, row int) []byte { return append(dst, v.Bytes(row)...) }
	case o == Bytea:
		return func(dst []byte, v *Vector, row int) []byte { return appendByteaText(dst, v.Bytes(row), s) }
	case o == UUID:
		return func(dst []byte, v *Vector, row int) []byte { return appendUUIDText(dst, v.Bytes(row)) }
	case (o == Int2 || o == Int4 || o == Int8) && !binary:
		return func(dst []byte, v *Vector, row int) []byte { return strconv.AppendInt(dst, v.Words[row], 10) }
	case binary:
		return func(dst []byte, v *Vector, row int) []byte { return c.appendBinary(dst, t, v.Value(row)) }
	}
	return func(dst []byte, v *Vector, row int) []byte { return c.appendText(dst, t, v.Value(row), s) }
}

// encodeNumericText asks the vector how it holds its values, since its precision may not be the column's.
func encodeNumericText(dst []byte, v *Vector, row int) []byte {
	if !v.InWords {
		return append(dst, v.Bytes(row)...)
	}
	_, scale, _ := v.Type.Digits()
	return AppendScaled(dst, v.Words[row], scale)
}

// NewBinaryDecoder gives a function that adds a value in the protocol's binary format to a vector of type t.
// It checks lengths, but trusts a source to send strings in UTF-8. On an error the vector stays as it was.
func NewBinaryDecoder(t Type) func(v *Vector, b []byte) error {
	_, scale, short := t.Fixed(WordDigits)
	switch o := t.OID; {
	case !o.Supported():
		return func(*Vector, []byte) error { return sqlerr.Unsupported("type %s", o) }
	case short:
		return func(v *Vector, b []byte) error { return decodeNumericWord(v, b, scale) }
	case o == Numeric:
		return decodeNumericText
	case o == Int2 || o == Int4 || o == Int8:
		size := map[OID]int{Int2: 2, Int4: 4, Int8: 8}[o]
		return func(v *Vector, b []byte) error {
			n, err := readBigEndian(b, size)
			if err == nil {
				v.AppendWord(n)
			}
			return err
		}
	case o.IsText() || o == Bytea || o == JSON || o == Citext:
		return func(v *Vector, b []byte) error {
			v.AppendBytes(b)
			return nil
		}
	}
	parse := codecOf(t.OID).parseBinary
	return func(v *Vector, b []byte) error {
		if t.OID == JSONB && len(b) > 0 && b[0] == jsonbVersion && jsonb.IsCanonical(b[1:]) {
			v.AppendBytes(b[1:])
			return nil
		}
		value, err := parse(t, b)
		if err == nil {
			v.Append(value)
		}
		return err
	}
}

func decodeNumericText(v *Vector, b []byte) (err error) {
	if v.Data, err = numeric.AppendDecoded(v.Data, b); err == nil {
		v.EndValue()
	}
	return err
}

func decodeNumericWord(v *Vector, b []byte, scale int) error {
	if word, ok := numeric.DecodeUnscaled(b, scale); ok {
		v.AppendWord(word)
		return nil
	}
	var buf [32]byte
	text, err := numeric.AppendDecoded(buf[:0], b)
	if err != nil {
		return err
	}
	x := string(text)
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(text, "-0"), []byte("."))
	if x != numeric.NaN && (numeric.IsInf(x) || len(fraction) != scale || len(whole)+scale > WordDigits) {
		precision, _, _ := v.Type.Digits()
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value %.40s is not a numeric(%d,%d)", string(text), precision, scale)
	}
	v.AppendWord(unscaled(x))
	return nil
}
