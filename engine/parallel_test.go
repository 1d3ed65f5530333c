package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgweave/pgweave/pg/types"
)

// inParallel marks a statement as one that is worth several threads.
func inParallel(t testing.TB, s *Statement) *Statement {
	t.Helper()
	if cores < 2 {
		t.Skip("there is one core")
	}
	s.Parallel, s.Inputs[0].Rows = true, 1e7
	return s
}

// meeting is a function that returns only once two threads are in it together.
func meeting() Scalar {
	var arrived atomic.Int64
	met := make(chan struct{})
	return Scalar{Args: []types.Type{bigint}, Result: bigint, Volatile: true, Eval: func(args []types.Value) (types.Value, error) {
		if arrived.Add(1) == 2 {
			close(met)
		}
		select {
		case <-met:
			return args[0], nil
		case <-time.After(time.Minute):
			return types.Null, errors.New("no second thread came")
		}
	}}
}

func mustUseTwoThreads(t *testing.T, e *Engine) {
	t.Helper()
	const rows = 100_000
	meet, in := meeting(), counting(rows)
	s := inParallel(t, reading("SELECT sum("+ScalarSQL(0, meet, []string{"c0"})+")::BIGINT FROM $0", nil, in))
	s.Scalars = []Scalar{meet}
	if got := mustCount(t, e, s); got != rows*(rows-1)/2 || in.opened.Load() != 1 || in.closed.Load() != 1 {
		t.Errorf("got %d after %d opens and %d closes", got, in.opened.Load(), in.closed.Load())
	}
}

func TestStalledInputsHoldNoHelper(t *testing.T) {
	e := open(t, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	var stalled sync.WaitGroup
	for range parallelAtOnce - 1 {
		in, waiting := blocked()
		s := inParallel(t, reading("SELECT count(*) FROM $0", nil, in))
		stalled.Go(func() {
			if _, err := e.Collect(ctx, s); !errors.Is(err, context.Canceled) || in.closed.Load() != 1 {
				t.Errorf("got %v after %d closes", err, in.closed.Load())
			}
		})
		<-waiting
		for computing.Load() > 0 {
			time.Sleep(time.Millisecond)
		}
	}
	mustUseTwoThreads(t, e)
	cancel()
	stalled.Wait()
}

func TestParallelSortKeepsItsOrder(t *testing.T) {
	const rows = 400_000
	s := inParallel(t, reading("SELECT c0 FROM $0 ORDER BY c0 DESC OFFSET 10", []types.Type{bigint}, counting(rows)))
	got := mustCollect(t, open(t, Options{}), s)
	if len(got) != rows-10 {
		t.Fatalf("%d rows", len(got))
	}
	for i, row := range got {
		if row[0].Int() != int64(rows-11-i) {
			t.Fatalf("row %d is %d", i, row[0].Int())
		}
	}
}

func TestParallelInputThatBreaksIsAnError(t *testing.T) {
	broken, in := errors.New("broken"), counting(100_000)
	next := in.next
	in.next = func(ctx context.Context, b *types.Batch) error {
		if next(ctx, b) != nil {
			return broken
		}
		return nil
	}
	s := inParallel(t, reading("SELECT count(*) FROM $0 JOIN $1 USING (c0)", nil, in, counting(5000)))
	if _, err := open(t, Options{}).Collect(t.Context(), s); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestParallelAggregatesCombineTheirStates(t *testing.T) {
	e := open(t, Options{})
	for _, shape := range []string{
		"@ FROM $0", "@ FROM $0 GROUP BY c0 % 7", "@ FROM $0 GROUP BY c0 % 50000",
		"@ OVER (ORDER BY c0 ROWS 70 PRECEDING) FROM $0", "@ OVER (PARTITION BY c0 % 7) FROM $0",
	} {
		var checksums [2]int64
		for i, call := range []string{AggregateSQL(0, total(0), []string{"c0"}), "sum(c0)"} {
			sql := "SELECT sum(hash(x::BIGINT) >> 32)::BIGINT FROM (SELECT " + strings.Replace(shape, "@", call, 1) + ") q(x)"
			s := inParallel(t, reading(sql, nil, counting(200_000)))
			s.Aggregates = []Aggregate{total(0)}
			checksums[i] = mustCount(t, e, s)
		}
		if checksums[0] != checksums[1] {
			t.Errorf("the sums differ in %s", shape)
		}
	}
}

// slowly is a function that takes long enough to be split among goroutines. It fails from some value on.
func slowly(failsFrom int64, onCall func()) Scalar {
	return Scalar{Args: []types.Type{bigint}, Result: text, Eval: func(args []types.Value) (types.Value, error) {
		onCall()
		if n := args[0].Int(); n%blockRows == 0 {
			time.Sleep(worthWaking)
		} else if n >= failsFrom {
			return types.Null, fmt.Errorf("row %d", n)
		}
		return types.NewStr(fmt.Sprint("the value of row ", args[0].Int())), nil
	}}
}

func TestSplitCallsKeepTheirOrderAndFirstError(t *testing.T) {
	e, account := open(t, Options{}), NewAccount(t.Context())
	var wasSplit atomic.Bool
	run := func(failsFrom int64) ([][]types.Value, error) {
		slow := slowly(failsFrom, func() { wasSplit.CompareAndSwap(false, account.callers.Load() > 1) })
		s := reading("SELECT "+ScalarSQL(0, slow, []string{"c0"})+" FROM $0", []types.Type{text}, counting(5000))
		s.Scalars, s.Memory = []Scalar{slow}, account
		return e.Collect(t.Context(), s)
	}
	rows, err := run(5000)
	if err != nil || len(rows) != 5000 || cores > 1 && !wasSplit.Load() {
		t.Fatalf("%d rows, %v; split: %t", len(rows), err, wasSplit.Load())
	}
	for i, row := range rows {
		if row[0].Str() != fmt.Sprint("the value of row ", i) {
			t.Fatalf("row %d is %q", i, row[0].Str())
		}
	}
	if _, err := run(1001); err == nil || err.Error() != "row 1001" {
		t.Errorf("got %v", err)
	}
}

// A recording is rows that were made once, and can be read any number of times.
type recording []*types.Batch

func record(b *testing.B, s *stream) (batches recording) {
	b.Helper()
	for {
		batch := types.NewBatch(s.columns)
		if s.Next(batch) != nil {
			return batches
		}
		batches = append(batches, batch)
	}
}

func (r recording) play() *stream {
	return &stream{columns: types.ColumnsOf(r[0]), next: func(_ context.Context, b *types.Batch) error {
		if len(r) == 0 {
			return io.EOF
		}
		types.CopyBatch(b, r[0])
		r = r[1:]
		return nil
	}}
}

// BenchmarkCores gives how many times as fast a join and aggregate runs on all cores as on one.
func BenchmarkCores(b *testing.B) {
	const sales, customers, spread = 4_000_000, 200_000, 7919
	facts := record(b, generated([]types.Type{bigint, types.Date.Type(), types.Decimal(10, 2)}, sales, func(i int) []types.Value {
		return []types.Value{types.NewInt(int64(i * spread % customers * spread)), types.NewInt(int64(i % 365)), types.NewStr("12.50")}
	}))
	dimension := record(b, generated([]types.Type{bigint, text}, customers, func(i int) []types.Value {
		return []types.Value{types.NewInt(int64(i * spread)), types.NewStr(fmt.Sprint("the segment of number ", i%40))}
	}))
	e := open(b, Options{})
	run := func(isParallel bool) time.Duration {
		s := inParallel(b, reading("SELECT sum(n)::BIGINT FROM (SELECT count(*) n, sum(s.c2) total FROM $0 s JOIN $1 c USING (c0) GROUP BY c.c1, s.c1) "+
			"WHERE total > 0", nil, facts.play(), dimension.play()))
		s.Parallel, s.Inputs[1].Rows = isParallel, customers
		began := time.Now()
		if got := mustCount(b, e, s); got != sales {
			b.Fatalf("counted %d rows", got)
		}
		return time.Since(began)
	}
	run(true)
	var one, all time.Duration
	for b.Loop() {
		one, all = one+run(false), all+run(true)
	}
	b.ReportMetric(one.Seconds()/all.Seconds(), "times-as-fast")
}
