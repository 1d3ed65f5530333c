package pgbase

import (
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
)

// A Decoder appends to a vector a value that is not NULL. It keeps no part of the bytes.
type Decoder = func(v *connectors.Vector, b []byte) error

// A Reader is the driver's reader of one result.
type Reader interface {
	FieldDescriptions() []pgconn.FieldDescription
	NextRow() bool
	Values() [][]byte
	Close() (pgconn.CommandTag, error)
}

// Read has a stream take its rows from a result. decoders checks the result's columns, and says how to read each.
func Read(rows *sqlkit.Stream, pg *pgconn.PgConn, result Reader, decoders func([]pgconn.FieldDescription) ([]Decoder, error)) (connectors.Rows, error) {
	fields := result.FieldDescriptions()
	if fields == nil {
		if err := rows.End(); err != nil {
			return nil, err
		}
	}
	chosen, err := decoders(fields)
	if err != nil {
		return nil, rows.Abandon(err)
	}
	// The driver may be holding the first row already, so it must be asked for that.
	in, hasBegun := pg.CustomData()[inputKey].(*input), false
	rows.ReadRow = func(b *connectors.Batch) (bool, error) {
		if hasBegun {
			if body := in.takeRow(); body != nil {
				return true, decodeMessage(b, chosen, body)
			}
		}
		if hasBegun = result.NextRow(); !hasBegun {
			return false, nil
		}
		return true, decodeRow(b, chosen, result.Values())
	}
	return rows, nil
}

func decodeRow(b *connectors.Batch, decoders []Decoder, values [][]byte) error {
	if len(values) < len(decoders) {
		return connectors.Errorf(connectors.SourceError, "a row has %d values, not %d", len(values), len(decoders))
	}
	for i, decode := range decoders {
		if values[i] == nil {
			b.Columns[i].AppendNull()
		} else if err := decode(&b.Columns[i], values[i]); err != nil {
			return err
		}
	}
	return nil
}

// decodeMessage is decodeRow for the body of a DataRow: a count, and then each value after its length.
func decodeMessage(b *connectors.Batch, decoders []Decoder, body []byte) error {
	const countSize, lengthSize, null = 2, 4, -1
	if len(body) < countSize || int(binary.BigEndian.Uint16(body)) < len(decoders) {
		return errMalformedRow
	}
	body = body[countSize:]
	for i, decode := range decoders {
		if len(body) < lengthSize {
			return errMalformedRow
		}
		length := int(int32(binary.BigEndian.Uint32(body)))
		body = body[lengthSize:]
		if length == null {
			b.Columns[i].AppendNull()
			continue
		}
		if length < 0 || length > len(body) {
			return errMalformedRow
		}
		if err := decode(&b.Columns[i], body[:length:length]); err != nil {
			return err
		}
		body = body[length:]
	}
	return nil
}

var errMalformedRow = connectors.Errorf(connectors.SourceError, "the server sent a malformed row")
