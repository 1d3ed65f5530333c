package redshift

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/pgbase"
	"github.com/pgweave/pgweave/connectors/sqlkit/textual"
)

// A decoder appends a value as the server has sent it.
type decoder = pgbase.Decoder

func decodersFor(fields []pgconn.FieldDescription, columns []connectors.Type) ([]decoder, error) {
	decoders, err := make([]decoder, len(columns)), sqlkit.CheckWidth(len(fields), columns)
	for i := 0; err == nil && i < len(columns); i++ {
		decoders[i], err = decoderFor(fields[i], columns[i])
	}
	return decoders, err
}

func decoderFor(field pgconn.FieldDescription, t connectors.Type) (decoder, error) {
	sent, want := standardOID(connectors.OID(field.DataTypeOID)), t.OID
	switch {
	// A type whose name we do not know is opaque, though its number may be one that we know.
	case textual.IsOpaque(want), want.IsText() && (sent.IsText() || sent == connectors.JSON):
		return sqlkit.AppendUTF8, nil // an external table's files may hold anything
	// withAllDigits sends a real as a double.
	case want != sent && (!want.IsInteger() || !sent.IsInteger()) && (want != connectors.Float4 || sent != connectors.Float8):
		return nil, sqlkit.Changed("a column of the result is of type %s, not %s", sent, want)
	case field.Format == pgtype.BinaryFormatCode:
		return binaryDecoder(sent, want), nil
	case want.IsInteger():
		return decodeInteger, nil
	case want == connectors.Bool:
		return func(v *connectors.Vector, text []byte) error {
			return sqlkit.AppendBool(v, bytes.HasPrefix(text, []byte("t")))
		}, nil
	case want == connectors.Numeric:
		return sqlkit.AppendDecimal, nil
	case want.IsCalendar():
		return decodeMoment, nil
	case want == connectors.Bytea:
		return decodeBytes, nil
	}
	return sqlkit.AppendParsed, nil
}

func decodeInteger(v *connectors.Vector, text []byte) error {
	const safeDigits = 18
	if n := parseDigits(text); n >= 0 && len(text) > 0 && len(text) <= safeDigits {
		return sqlkit.AppendInteger(v, int64(n))
	}
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return sqlkit.AppendParsed(v, text)
	}
	return sqlkit.AppendInteger(v, n)
}

// parseDigits reads digits, and gives -1 for anything else.
func parseDigits(digits []byte) (n int) {
	for _, digit := range digits {
		if digit-'0' > 9 {
			return -1
		}
		n = 10*n + int(digit-'0')
	}
	return n
}

func decodeBytes(v *connectors.Vector, text []byte) error {
	data, err := hex.AppendDecode(v.Data, bytes.TrimPrefix(text, []byte(`\x`)))
	if err != nil {
		return connectors.Errorf(connectors.SourceError, "a varbyte is not in hexadecimal")
	}
	v.Data = data
	v.EndValue()
	return nil
}

// decodeMoment is for unloaded files. It reads the years 1 to 9999 in UTC by itself, which is many times faster than the general reader.
func decodeMoment(v *connectors.Vector, text []byte) error {
	t := bytes.TrimSuffix(text, []byte("+00"))
	if len(t) < len(time.DateOnly) || t[4] != '-' || t[7] != '-' {
		return sqlkit.AppendParsed(v, text)
	}
	year, month, day, micros := parseDigits(t[:4]), parseDigits(t[5:7]), parseDigits(t[8:10]), parseClock(t[10:])
	if year|month|day|micros < 0 {
		return sqlkit.AppendParsed(v, text)
	}
	word := sqlkit.EncodeTime(v.Type.OID, time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC))
	v.AppendWord(word + int64(micros))
	return nil
}

// parseClock reads nothing, or a blank and a time of day, as microseconds. It gives -1 for anything else.
func parseClock(t []byte) int {
	const whole, longest = len(" 00:00:00"), len(" 00:00:00.000000")
	if len(t) == 0 {
		return 0
	}
	if len(t) < whole || len(t) > longest || t[0] != ' ' || t[3] != ':' || t[6] != ':' || len(t) > whole && t[whole] != '.' {
		return -1
	}
	digits := t[min(whole+1, len(t)):]
	hour, minute, second, fraction := parseDigits(t[1:3]), parseDigits(t[4:6]), parseDigits(t[7:9]), parseDigits(digits)
	if hour|minute|second|fraction < 0 {
		return -1
	}
	for range 6 - len(digits) {
		fraction *= 10
	}
	return ((hour*60+minute)*60+second)*1_000_000 + fraction
}
