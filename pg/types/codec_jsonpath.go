package types

import (
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/jsonpath"
)

const jsonPathVersion = 1

// A jsonpath Value holds Path.Source and not Path.String, because the text that PostgreSQL prints for a path does not
// always parse back to that path. So a constant that is sent to a source must be written from Str.
func init() {
	codecs[JSONPath] = &codec{
		parse: func(_ Type, text string, _ *Settings) (Value, error) {
			path, err := jsonpath.Parse(text)
			if err != nil {
				return Null, err
			}
			return NewStr(path.Source()), nil
		},
		parseBinary: func(t Type, b []byte) (Value, error) {
			if len(b) == 0 || b[0] != jsonPathVersion {
				return Null, sqlerr.New(sqlerr.InvalidBinaryRepresentation,
					"binary jsonpath must start with version number %d", jsonPathVersion)
			}
			return unstopped.parseJSONBytes(t, b[1:])
		},
		appendText:   func(dst []byte, _ Type, v Value, _ *Settings) []byte { return appendJSONPath(dst, v) },
		appendBinary: func(dst []byte, _ Type, v Value) []byte { return appendJSONPath(append(dst, jsonPathVersion), v) },
	}
}

func appendJSONPath(dst []byte, v Value) []byte {
	path, err := jsonpath.Parse(v.str)
	if err != nil {
		// The added parentheses took the path over a limit.
		return append(dst, v.str...)
	}
	return append(dst, path.String()...)
}
