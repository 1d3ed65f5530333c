package types

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// The types that pgweave holds because the system catalogs have them.
const (
	Int2Vector   OID = 22
	Regproc      OID = 24
	Xid          OID = 28
	OIDVector    OID = 30
	NodeTree     OID = 194
	ACLItem      OID = 1033
	Regprocedure OID = 2202
	Regclass     OID = 2205
	Regnamespace OID = 4089
	Regrole      OID = 4096
)

// OIDAliases lists the types whose values are OIDs that read and print as the names of objects.
var OIDAliases = []OID{Regtype, Regproc, Regprocedure, Regclass, Regnamespace, Regrole}

// IsOIDAlias reports whether o is regclass or one of its like.
func (o OID) IsOIDAlias() bool { return slices.Contains(OIDAliases, o) }

// IsVector reports whether o is one of the two arrays that count from 0 and print with blanks.
func (o OID) IsVector() bool { return o == Int2Vector || o == OIDVector }

// IsSystem reports whether o, or its element, is held only for the system catalogs. No source is sent such a value.
func (o OID) IsSystem() bool {
	return o.IsOIDAlias() || o.IsVector() || o == Xid || o == NodeTree || o == ACLItem || o.IsArray() && o.Elem().IsSystem()
}

// Names translates between the names and the OIDs of catalog objects, for regclass and the other OID alias types. For
// regtype it is asked only about types that are not built in, by a name without modifiers or brackets.
type Names interface {
	// Resolve reads a name as the alias's input function does.
	Resolve(alias OID, name string) (OID, error)
	// Spell gives "" for an object that does not exist.
	Spell(alias, object OID) string
}

func init() {
	for _, alias := range OIDAliases[1:] {
		c := oidCodec()
		c.parse, c.appendText = parseAlias, appendAlias
		codecs[alias] = c
	}
	codecs[Xid] = oidCodec()
	codecs[Int2Vector], codecs[OIDVector] = vectorCodec(), vectorCodec()
	codecs[NodeTree], codecs[ACLItem] = unwritableCodec(), unwritableCodec()
}

func parseAlias(t Type, text string, s *Settings) (Value, error) {
	switch {
	case text == "-":
		return NewInt(0), nil
	case text != "" && strings.Trim(text, "0123456789") == "":
		return parseOID(ObjectID, text)
	case s.Names == nil:
		return Null, sqlerr.Unsupported("a name as a %s here", t.OID)
	}
	object, err := s.Names.Resolve(t.OID, text)
	return NewInt(int64(object)), err
}

func appendAlias(dst []byte, t Type, v Value, s *Settings) []byte {
	if v.word == 0 {
		return append(dst, '-')
	}
	if s.Names != nil {
		if name := s.Names.Spell(t.OID, OID(v.word)); name != "" {
			return append(dst, name...)
		}
	}
	return strconv.AppendInt(dst, v.word, 10)
}

// NewVectorValue makes an int2vector or an oidvector.
func NewVectorValue(elems []Value) Value {
	return NewArray(Array{Dims: []Dim{{Len: len(elems)}}, Elems: elems})
}

func vectorCodec() *codec {
	return &codec{
		parse: func(t Type, text string, _ *Settings) (Value, error) {
			var elems []Value
			for rest := strings.TrimLeft(text, memberSpace); rest != ""; {
				elem, after, err := cutVectorElement(t.OID.Elem(), rest)
				if err != nil {
					return Null, err
				}
				elems = append(elems, elem)
				rest = strings.TrimLeft(after, memberSpace)
			}
			return NewVectorValue(elems), nil
		},
		appendText: func(dst []byte, _ Type, v Value, _ *Settings) []byte {
			for i, elem := range v.Array().Elems {
				if i > 0 {
					dst = append(dst, ' ')
				}
				dst = strconv.AppendInt(dst, elem.word, 10)
			}
			return dst
		},
		parseBinary: parseArrayBinary, appendBinary: appendArrayBinary,
		// The shorter of two oidvectors is the lesser, whatever they hold.
		appendKey: func(dst []byte, t Type, v Value) []byte {
			if t.OID == OIDVector {
				dst = AppendKey(dst, Int4.Type(), NewInt(int64(len(v.Array().Elems))))
			}
			return unstopped.appendArrayKey(dst, t, v)
		},
	}
}

// The starts of a text that C reads as a decimal number, and as one of any base.
var (
	leadingDecimal = regexp.MustCompile(`^[-+]?\d+`)
	leadingNumber  = regexp.MustCompile(`^[-+]?(0[xX][[:xdigit:]]+|0[0-7]*|\d+)`)
)

// cutVectorElement reads a smallint, which a blank must follow, or an oid, which anything may.
func cutVectorElement(o OID, text string) (v Value, rest string, err error) {
	number := leadingNumber.FindString(text)
	v, err = parseOID(ObjectID, number)
	if o == Int2 {
		number = leadingDecimal.FindString(text)
		v, err = parseInteger(o, number, 16)
	}
	rest = text[len(number):]
	switch {
	case sqlerr.Is(err, sqlerr.NumericValueOutOfRange):
		return Null, "", integerTextOutOfRange(o, text)
	case err != nil || o == Int2 && rest != "" && rest[0] != ' ':
		return Null, "", badScalarText(o, text)
	}
	return v, rest, nil
}

// unwritableCodec serves a type whose values no client can write.
func unwritableCodec() *codec {
	c := stringCodec()
	c.parseBinary = func(t Type, _ []byte) (Value, error) {
		return Null, sqlerr.Unsupported("reading a value of type %s", t.OID)
	}
	c.parse = func(t Type, _ string, _ *Settings) (Value, error) { return c.parseBinary(t, nil) }
	return c
}
