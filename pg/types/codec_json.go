package types

import (
	"cmp"
	"encoding/binary"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/jsonb"
)

const jsonbVersion = 1

func init() {
	asWritten := func(dst []byte, _ Type, v Value, _ *Settings) []byte { return append(dst, v.str...) }
	codecs[JSON] = &codec{
		parse: func(_ Type, text string, s *Settings) (Value, error) {
			return NewStr(text), jsonb.ValidateUntil(text, s.Stopped)
		},
		parseBinary:  unstopped.parseJSONBytes,
		appendText:   asWritten,
		appendBinary: func(dst []byte, _ Type, v Value) []byte { return append(dst, v.str...) },
	}
	codecs[JSONB] = &codec{
		parse: func(_ Type, text string, s *Settings) (Value, error) {
			d, err := jsonb.ParseUntil(text, s.Stopped)
			return NewStr(string(d)), err
		},
		parseBinary:  unstopped.parseJSONBBytes,
		appendText:   asWritten,
		appendBinary: func(dst []byte, _ Type, v Value) []byte { return append(append(dst, jsonbVersion), v.str...) },
		appendKey:    unstopped.appendJSONBKey,
	}
}

func (s *Settings) parseJSONBytes(t Type, b []byte) (Value, error) {
	text, err := ParseBinary(Text.Type(), b)
	if err != nil {
		return Null, err
	}
	return Parse(t, text.str, cmp.Or(s, &Settings{}))
}

func (s *Settings) parseJSONBBytes(t Type, b []byte) (Value, error) {
	if len(b) == 0 || b[0] != jsonbVersion {
		return Null, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "binary jsonb must start with version number %d", jsonbVersion)
	}
	return s.parseJSONBytes(t, b[1:])
}

func (s *Settings) appendJSONBKey(dst []byte, _ Type, v Value) []byte {
	// PostgreSQL sorts an empty array below the scalars, but only at the top level.
	if v.str == "[]" {
		return append(dst, 0)
	}
	return s.appendDocKey(dst, jsonb.Doc(v.str))
}

// appendDocKey writes each value's kind. After it comes a scalar's key, or a container's length and its parts.
func (s *Settings) appendDocKey(dst []byte, d jsonb.Doc) []byte {
	type container struct{ lengthAt, parts int }
	var open []container
	for token := range d.Tokens {
		if s.Stopped() != nil {
			break
		}
		last := len(open) - 1
		if token.IsCloser() {
			length := open[last].parts
			if token == "}" {
				length /= 2
			}
			binary.BigEndian.PutUint32(dst[open[last].lengthAt:], uint32(length))
			open = open[:last]
			continue
		}
		if last >= 0 {
			open[last].parts++
		}
		dst = append(dst, 1+byte(token.Kind()))
		switch token.Kind() {
		case jsonb.KindString:
			dst = AppendKey(dst, Text.Type(), NewStr(token.Text()))
		case jsonb.KindNumber:
			dst = AppendKey(dst, Numeric.Type(), NewStr(string(token)))
		case jsonb.KindNull, jsonb.KindBoolean:
			dst = append(dst, token[0])
		default:
			open = append(open, container{lengthAt: len(dst)})
			dst = binary.BigEndian.AppendUint32(dst, 0)
		}
	}
	return dst
}
