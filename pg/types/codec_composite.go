package types

import (
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// composite reads records by their type's attributes. It prints and orders them as any record.
var composite = &codec{}

func init() {
	*composite = codec{
		parse: parseComposite, parseBinary: parseCompositeBinary,
		appendText: appendRecordText, appendBinary: appendRecordBinary, appendKey: unstopped.appendRecordKey,
	}
}

// NewComposite makes a value of a composite type from one value for each attribute.
func NewComposite(o OID, values []Value) Value {
	fields := make([]Field, len(values))
	for i, a := range o.Definition().Attributes {
		fields[i] = Field{Name: a.Name, OID: a.OID, Value: values[i]}
	}
	return NewRecord(fields)
}

func parseComposite(t Type, text string, s *Settings) (Value, error) {
	malformed := func(detail string) (Value, error) {
		return Null, sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed record literal: "%s"`, text).WithDetail("%s", detail)
	}
	rest, ok := strings.CutPrefix(strings.TrimLeft(text, memberSpace), "(")
	if !ok {
		return malformed("Missing left parenthesis.")
	}
	attributes := t.OID.Definition().Attributes
	values := make([]Value, len(attributes))
	for i, a := range attributes {
		if i > 0 {
			if rest, ok = strings.CutPrefix(rest, ","); !ok {
				return malformed("Too few columns.")
			}
		}
		field, after, ok := cutQuoted(rest, ",)")
		if !ok {
			return malformed("Unexpected end of input.")
		}
		// Only a field of no characters at all is NULL; "" is the empty string.
		if after != rest {
			v, err := Parse(a.Type(), field, s)
			if err == nil {
				values[i], err = Assign(a.Type(), v)
			}
			if err != nil {
				return Null, err
			}
		}
		rest = after
	}
	if rest, ok = strings.CutPrefix(rest, ")"); !ok {
		return malformed("Too many columns.")
	}
	if strings.TrimLeft(rest, memberSpace) != "" {
		return malformed("Junk after right parenthesis.")
	}
	return NewComposite(t.OID, values), nil
}

func parseCompositeBinary(t Type, data []byte) (Value, error) {
	invalid := sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", t.OID)
	b, attributes := binaryReader(data), t.OID.Definition().Attributes
	if count, ok := b.number(); !ok {
		return Null, invalid
	} else if count != len(attributes) {
		return Null, sqlerr.New(sqlerr.DatatypeMismatch, "wrong number of columns: %d, expected %d", count, len(attributes))
	}
	values := make([]Value, len(attributes))
	for i, a := range attributes {
		oid, _ := b.number()
		length, ok := b.number()
		switch {
		case !ok || length < -1 || length > len(b):
			return Null, invalid
		case !oidMatches(OID(oid), a.OID):
			return Null, sqlerr.New(sqlerr.DatatypeMismatch,
				"binary data has type %s instead of expected %s in record column %d", OID(oid), a.OID, i+1)
		case length < 0:
			continue
		}
		v, err := ParseBinary(a.Type(), b[:length])
		if err == nil {
			values[i], err = Assign(a.Type(), v)
		}
		if err != nil {
			return Null, err
		}
		b = b[length:]
	}
	if len(b) > 0 {
		return Null, invalid
	}
	return NewComposite(t.OID, values), nil
}

// oidMatches checks the type OID inside a binary array or record. Only built-in types have the same OID on every
// server, so for any other type every OID is accepted.
func oidMatches(given, expected OID) bool {
	const firstUnstable = 10000
	return given == expected || expected >= firstUnstable
}
