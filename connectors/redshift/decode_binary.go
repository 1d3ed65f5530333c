package redshift

import (
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
)

// formatsFor asks for the binary format of the types that Amazon's Python driver reads so, and of dates, which pgx and Npgsql do.
// The server's binary decimals have changed between its versions.
func formatsFor(columns []connectors.Type) []int16 {
	formats := make([]int16, len(columns))
	for i, t := range columns {
		if oid := t.OID; oid == connectors.Bool || oid.IsInteger() || oid.IsFloat() || oid.IsCalendar() {
			formats[i] = pgtype.BinaryFormatCode
		}
	}
	return formats
}

// binaryDecoder is for a type of formatsFor.
func binaryDecoder(sent, want connectors.OID) decoder {
	switch {
	case sent == connectors.Bool:
		return func(v *connectors.Vector, b []byte) error { return sqlkit.AppendBool(v, len(b) > 0 && b[0] != 0) }
	case sent.IsFloat():
		return decodeBinaryFloat
	case sent == want:
		return decodeBinaryWord
	}
	return decodeBinaryInteger
}

func wrongSize(v *connectors.Vector, b []byte) error {
	return connectors.Errorf(connectors.SourceError, "a value of type %s has %d bytes", v.Type.OID, len(b))
}

// decodeBinaryWord reads an integer, a date or a timestamp of the vector's own type, which the server counts as a vector does.
func decodeBinaryWord(v *connectors.Vector, b []byte) error {
	word, ok := wordOf(b)
	if !ok {
		return wrongSize(v, b)
	}
	v.AppendWord(word)
	return nil
}

// decodeBinaryInteger reads an integer that the server has computed in another width.
func decodeBinaryInteger(v *connectors.Vector, b []byte) error {
	word, ok := wordOf(b)
	if !ok {
		return wrongSize(v, b)
	}
	return sqlkit.AppendInteger(v, word)
}

func wordOf(b []byte) (int64, bool) {
	switch len(b) {
	case 8:
		return int64(binary.BigEndian.Uint64(b)), true
	case 4:
		return int64(int32(binary.BigEndian.Uint32(b))), true
	case 2:
		return int64(int16(binary.BigEndian.Uint16(b))), true
	}
	return 0, false
}

func decodeBinaryFloat(v *connectors.Vector, b []byte) error {
	switch len(b) {
	case 4:
		return appendFloat(v, float64(math.Float32frombits(binary.BigEndian.Uint32(b))))
	case 8:
		return appendFloat(v, math.Float64frombits(binary.BigEndian.Uint64(b)))
	}
	return wrongSize(v, b)
}

func appendFloat(v *connectors.Vector, f float64) error {
	switch {
	case math.IsNaN(f):
		return sqlkit.AppendParsed(v, []byte("NaN")) // of the many bit patterns, a vector holds only one
	case v.Type.OID == connectors.Float4 && float64(float32(f)) != f:
		return sqlkit.Changed("a column of the result is of type %s, not %s", connectors.Float8, connectors.Float4)
	}
	return sqlkit.AppendFloat(v, f)
}
