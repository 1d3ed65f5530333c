package session

import (
	"context"
	"slices"

	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/server/internal/session/charset"
	"github.com/pgweave/pgweave/wire"
)

// Here the value of an opaque type is its text. For a client that speaks the binary format, a source converts it.

// withSourceBinary puts the binary format in place of such values before visit sees them, in the columns that are sent so.
// Those that a source has relayed are no longer of an opaque type.
func (s *Session) withSourceBinary(ctx context.Context, columns []wire.Column, held []types.Type, visit visitor) visitor {
	var places []int
	for i, c := range columns {
		if c.Binary && held[i].OID.HasSourceBinary() {
			places = append(places, i)
		}
	}
	if places == nil {
		return visit
	}
	return func(b *types.Batch, first, end int) error {
		converted := &types.Batch{Columns: slices.Clone(b.Columns), Len: end}
		for _, place := range places {
			values := make([]types.Value, end)
			for row := first; row < end; row++ {
				values[row] = b.Columns[place].Value(row)
			}
			if err := s.shared.Executor.Transcode(ctx, s.snapshot(), s.sources(), new(s.formats()), held[place], values, true); err != nil {
				return err
			}
			converted.Columns[place] = types.NewVector(held[place])
			for _, v := range values {
				converted.Columns[place].Append(v)
			}
		}
		return visit(converted, first, end)
	}
}

// readValue reads a parameter, or a field of a binary COPY.
func (s *Session) readValue(ctx context.Context, t types.Type, argument wire.Argument, formats *types.Settings, client charset.Charset) (types.Value, error) {
	v, err := readArgument(ctx, t, argument, formats, client)
	if err != nil || !argument.Binary || !t.OID.HasSourceBinary() {
		return v, err
	}
	values := []types.Value{v}
	err = s.shared.Executor.Transcode(ctx, s.snapshot(), s.sources(), formats, t, values, false)
	return values[0], err
}
