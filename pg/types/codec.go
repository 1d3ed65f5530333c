package types

import (
	"bytes"
	"slices"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// A codec holds the input, output and comparison functions of one type. None of them is called with NULL.
type codec struct {
	// parse and parseBinary ignore the type's modifier, except where it changes how an interval is read.
	parse        func(t Type, text string, s *Settings) (Value, error)
	parseBinary  func(t Type, b []byte) (Value, error)
	appendText   func(dst []byte, t Type, v Value, s *Settings) []byte
	appendBinary func(dst []byte, t Type, v Value) []byte
	// appendKey is nil for a type without an order. No key is a prefix of another, so keys can be joined.
	appendKey func(dst []byte, t Type, v Value) []byte
	// compare agrees with appendKey and is there for speed; it may be nil.
	compare func(a, b Value) int
	// conform is nil for a type without a modifier.
	conform func(t Type, v Value) (Value, error)
}

// codecs is filled by the file of each family of types. All arrays share the entry of AnyArray.
var codecs [firstUserOID]*codec

func codecOf(o OID) *codec {
	if o < firstUserOID && codecs[o] != nil {
		return codecs[o]
	}
	return otherCodecOf(o)
}

func otherCodecOf(o OID) *codec {
	switch info := o.info(); {
	case o == Citext:
		return citext
	case info == nil || isPseudo(info) && info.Elem == 0:
		return nil
	case info.Elem != 0 && codecOf(info.Elem) == nil:
		return nil
	case info.Elem != 0:
		return codecs[AnyArray]
	case o.IsEnum():
		return enum
	case o.IsComposite():
		return composite
	}
	return opaque
}

// Supported reports whether pgweave can carry values of the type, which includes opaque types. The other functions in
// this file require a supported type.
func (o OID) Supported() bool { return o != AnyArray && codecOf(o) != nil }

// Ordered reports whether values of the type can be sorted, grouped and compared.
func (o OID) Ordered() bool {
	if o.IsArray() {
		return o.Elem().Ordered()
	}
	if o.IsComposite() {
		return !slices.ContainsFunc(o.Definition().Attributes, func(a Attribute) bool { return !a.OID.Ordered() })
	}
	return o.Supported() && codecOf(o).appendKey != nil
}

// Parse reads a value's text as PostgreSQL's input function does. It leaves the modifier to Conform.
func Parse(t Type, text string, s *Settings) (Value, error) {
	if !t.OID.Supported() {
		return Null, sqlerr.Unsupported("type %s", t.OID)
	}
	return codecOf(t.OID).parse(t, text, s)
}

// ParseBinary reads the protocol's binary format, which it does not trust. It keeps no part of b.
func ParseBinary(t Type, b []byte) (Value, error) {
	if !t.OID.Supported() {
		return Null, sqlerr.Unsupported("type %s", t.OID)
	}
	return codecOf(t.OID).parseBinary(t, b)
}

// AppendText prints a value that is not NULL as PostgreSQL's output function does.
func AppendText(dst []byte, t Type, v Value, s *Settings) []byte {
	return codecOf(t.OID).appendText(dst, t, v, s)
}

// Format is AppendText into a string, which may be the value's own.
func Format(t Type, v Value, s *Settings) string {
	if t.OID.IsText() || t.OID == Numeric || t.OID == JSONB {
		return v.str
	}
	b := NewBuffer()
	b.Bytes = AppendText(b.Bytes, t, v, s)
	return b.Finish()
}

// AppendBinary writes a value that is not NULL in the protocol's binary format.
func AppendBinary(dst []byte, t Type, v Value) []byte {
	return codecOf(t.OID).appendBinary(dst, t, v)
}

// Conform fits a value to the type's modifier as an explicit cast does: it rounds, pads or cuts.
func Conform(t Type, v Value) (Value, error) {
	c := codecOf(t.OID)
	if v.IsNull() || t.Mod() < 0 || c.conform == nil {
		return v, nil
	}
	return c.conform(t, v)
}

// Assign fits a value to the type's modifier as an assignment cast does. Unlike Conform, it fails if a string would
// lose anything but trailing blanks, or if a bit string does not fit.
func Assign(t Type, v Value) (Value, error) {
	fitted, err := Conform(t, v)
	if err != nil || fitted == v {
		return fitted, err
	}
	element, given, kept := t, []Value{v}, []Value{fitted}
	if t.OID.IsArray() {
		element, given, kept = t.Elem(), v.Array().Elems, fitted.Array().Elems
	}
	for i := range given {
		if err := checkTruncation(element, given[i], kept[i]); err != nil {
			return Null, err
		}
	}
	return fitted, nil
}

// AppendKey writes bytes that sort as values of an Ordered type do, and that are equal where the values are,
// as 1.0 and 1.00 are. The value is not NULL.
func AppendKey(dst []byte, t Type, v Value) []byte { return codecOf(t.OID).appendKey(dst, t, v) }

// Compare orders two values of an Ordered type, neither NULL.
func Compare(t Type, a, b Value) int {
	c := codecOf(t.OID)
	if c.compare != nil {
		return c.compare(a, b)
	}
	if t.OID.IsArray() && !t.OID.IsVector() {
		return unstopped.compareArrays(t.Elem(), a, b)
	}
	keys := NewBuffer()
	defer keys.Release()
	keys.Bytes = c.appendKey(keys.Bytes, t, a)
	second := len(keys.Bytes)
	keys.Bytes = c.appendKey(keys.Bytes, t, b)
	return bytes.Compare(keys.Bytes[:second], keys.Bytes[second:])
}
