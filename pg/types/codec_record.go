package types

import (
	"encoding/binary"
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

func init() {
	errInput := sqlerr.Unsupported("input of anonymous composite types")
	codecs[Record] = &codec{
		parse:        func(Type, string, *Settings) (Value, error) { return Null, errInput },
		parseBinary:  func(Type, []byte) (Value, error) { return Null, errInput },
		appendText:   appendRecordText,
		appendBinary: appendRecordBinary,
		appendKey:    unstopped.appendRecordKey,
	}
}

func appendRecordText(dst []byte, _ Type, v Value, s *Settings) []byte {
	dst = append(dst, '(')
	for i, f := range v.Fields() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if f.Value.IsNull() {
			continue
		}
		text := Format(f.OID.Type(), f.Value, s)
		if text == "" || strings.ContainsAny(text, `"\(),`+memberSpace) {
			text = `"` + fieldEscaper.Replace(text) + `"`
		}
		dst = append(dst, text...)
	}
	return append(dst, ')')
}

var fieldEscaper = strings.NewReplacer(`"`, `""`, `\`, `\\`)

func appendRecordBinary(dst []byte, _ Type, v Value) []byte {
	fields := v.Fields()
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(fields)))
	for _, f := range fields {
		if f.OID.HasSourceBinary() {
			f = f.asText()
		}
		dst = appendMemberBinary(binary.BigEndian.AppendUint32(dst, uint32(f.OID)), f.OID.Type(), f.Value)
	}
	return dst
}

func (s *Settings) appendRecordKey(dst []byte, _ Type, v Value) []byte {
	for _, f := range v.Fields() {
		dst = s.appendMemberKey(dst, f.OID.Type(), f.Value)
	}
	return append(dst, endOfMembers)
}

// asText converts a field to text, for a type whose binary format only a source can write. That is valid because a
// binary record states each field's type.
func (f Field) asText() Field {
	if !f.Value.IsNull() {
		f.Value = NewStr(Format(f.OID.Type(), f.Value, &Settings{}))
	}
	f.OID = Text
	return f
}
