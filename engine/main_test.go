package engine

import (
	"context"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/pgweave/pgweave/pg/types"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	bigint = types.Int8.Type()
	text   = types.Text.Type()
)

func open(t testing.TB, options Options) *Engine {
	t.Helper()
	options.TempDir = t.TempDir()
	e, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// A stream is an Input whose batches come from a function, and which counts what happens to it.
type stream struct {
	columns              []types.Type
	next                 func(ctx context.Context, b *types.Batch) error
	ctx                  context.Context
	opened, closed, rows atomic.Int64
}

func (s *stream) input() Input {
	return Input{Columns: s.columns, Rows: 1000, Open: func(ctx context.Context) (types.Rows, error) {
		s.opened.Add(1)
		s.ctx = ctx
		return s, nil
	}}
}

func (s *stream) Next(b *types.Batch) error {
	b.Reset()
	err := s.next(s.ctx, b)
	s.rows.Add(int64(b.Len))
	return err
}

func (s *stream) Close() error {
	s.closed.Add(1)
	return nil
}

func generated(columns []types.Type, count int, row func(i int) []types.Value) *stream {
	i := 0
	return &stream{columns: columns, next: func(_ context.Context, b *types.Batch) error {
		if i == count {
			return io.EOF
		}
		// More than a chunk holds, and no multiple of it.
		for ; i < count && b.Len < 3000; i++ {
			b.AppendRow(row(i))
		}
		return nil
	}}
}

func counting(count int) *stream {
	return generated([]types.Type{bigint}, count, func(i int) []types.Value { return []types.Value{types.NewInt(int64(i))} })
}

func listed(t types.Type, values ...types.Value) *stream {
	return generated([]types.Type{t}, len(values), func(i int) []types.Value { return values[i : i+1] })
}

// blocked gives no row until its statement ends, and closes waiting when it is asked for one.
func blocked() (s *stream, waiting chan struct{}) {
	waiting = make(chan struct{})
	return &stream{columns: []types.Type{bigint}, next: func(ctx context.Context, _ *types.Batch) error {
		close(waiting)
		<-ctx.Done()
		return ctx.Err()
	}}, waiting
}

// reading makes a statement in whose SQL $0, $1 and so on are the streams.
func reading(sql string, columns []types.Type, streams ...*stream) *Statement {
	s := &Statement{SQL: sql, Columns: columns}
	for i, in := range streams {
		s.SQL = strings.ReplaceAll(s.SQL, "$"+strconv.Itoa(i), InputSQL(i))
		s.Inputs = append(s.Inputs, in.input())
	}
	return s
}

func mustCollect(t testing.TB, e *Engine, s *Statement) [][]types.Value {
	t.Helper()
	rows, err := e.Collect(t.Context(), s)
	if err != nil {
		t.Fatalf("%s: %v", s.SQL, err)
	}
	return rows
}

func mustCount(t testing.TB, e *Engine, s *Statement) int64 {
	t.Helper()
	s.Columns = []types.Type{bigint}
	return mustCollect(t, e, s)[0][0].Int()
}
