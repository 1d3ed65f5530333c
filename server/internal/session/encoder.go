package session

import (
	"cmp"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/server/internal/session/charset"
	"github.com/pgweave/pgweave/wire"
)

// An encoder is a batch as wire.Rows, in UTF-8.
type encoder struct {
	batch   *types.Batch
	columns []wire.Column
	formats types.Settings
	fields  []func(dst []byte, v *types.Vector, row int) []byte
}

func (s *Session) newEncoder(columns []wire.Column, held []types.Type) *encoder {
	e := &encoder{columns: columns, formats: s.formats(), fields: make([]func([]byte, *types.Vector, int) []byte, len(columns))}
	for i, column := range columns {
		e.fields[i] = appendRelayed
		if held[i] != exec.Relayed {
			e.fields[i] = types.NewEncoder(held[i].ForClient(), column.Binary, &e.formats)
		}
	}
	return e
}

func appendRelayed(dst []byte, v *types.Vector, row int) []byte { return append(dst, v.Bytes(row)...) }

func wantedFormats(columns []wire.Column) []connectors.Format {
	formats := make([]connectors.Format, len(columns))
	for i, c := range columns {
		formats[i] = connectors.AsText
		if c.Binary {
			formats[i] = connectors.AsBinary
		}
	}
	return formats
}

func (e *encoder) Width() int { return len(e.fields) }

func (e *encoder) AppendField(dst []byte, row, column int) ([]byte, bool) {
	vector := &e.batch.Columns[column]
	if vector.Nulls[row] {
		return dst, true
	}
	return e.fields[column](dst, vector, row), false
}

// sender gives the visitor that sends rows to the client.
func (s *Session) sender(ctx context.Context, columns []wire.Column, held []types.Type, out wire.Output) visitor {
	e, client := s.newEncoder(columns, held), s.settings.Charset()
	return s.withSourceBinary(ctx, columns, held, func(b *types.Batch, first, end int) error {
		e.batch = b
		if !client.Converts() {
			return out.Rows(e, first, end)
		}
		for row := first; row < end; row++ {
			converted, err := e.convert(row, client)
			if err == nil {
				err = out.Rows(converted, 0, 1)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *encoder) convert(row int, client charset.Charset) (converted wire.Row, err error) {
	converted = make(wire.Row, len(e.columns))
	for i, column := range e.columns {
		field, null := e.AppendField([]byte{}, row, i)
		switch vector := &e.batch.Columns[i]; {
		case null:
		case !column.Binary || isTextInBinary(vector.Type.OID):
			converted[i], err = client.Append([]byte{}, field)
		default:
			converted[i], err = field, checkNestedText(vector.Type, vector.Value(row), client)
		}
		if err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// isTextInBinary reports whether a type's binary format is its text, at most after a byte of ASCII.
func isTextInBinary(t types.OID) bool {
	return t.IsText() || t == types.JSON || t == types.JSONB || t == types.JSONPath || t == types.Citext || t.IsEnum() ||
		t.IsOpaque() && !t.IsArray() && !t.HasSourceBinary()
}

// checkNestedText refuses non-ASCII text inside a binary array or record. Converting its encoding would change its length,
// which the binary format has already stated.
func checkNestedText(t types.Type, v types.Value, client charset.Charset) error {
	if !client.Converts() || !t.OID.IsArray() && !t.OID.IsRecord() && !t.OID.IsOpaque() {
		return nil
	}
	if slices.ContainsFunc(types.AppendText(nil, t, v, &types.Settings{}), func(b byte) bool { return b >= utf8.RuneSelf }) {
		return sqlerr.Unsupported("text beyond ASCII inside a binary array or record, in encoding %s,", client.Name)
	}
	return nil
}

func readArgument(ctx context.Context, t types.Type, argument wire.Argument, formats *types.Settings, client charset.Charset) (types.Value, error) {
	if argument.Data == nil {
		return types.Null, nil
	}
	if argument.Binary && (!client.Converts() || !isTextInBinary(t.OID)) {
		v, err := parseBinary(ctx, t, argument.Data)
		if err != nil {
			return v, err
		}
		return v, checkNestedText(t, v, client)
	}
	text, err := client.Decode(string(argument.Data))
	if err != nil {
		return types.Null, err
	} else if argument.Binary {
		return parseBinary(ctx, t, []byte(text))
	}
	return planner.ParseValue(ctx, t, text, formats)
}

// parseBinary stops within a long value when ctx ends.
func parseBinary(ctx context.Context, t types.Type, data []byte) (types.Value, error) {
	const longData = 16 << 10
	if len(data) < longData {
		return types.ParseBinary(t, data)
	}
	v, err := (&types.Settings{Until: ctx}).ParseBinary(t, data)
	return v, cmp.Or(context.Cause(ctx), err)
}
