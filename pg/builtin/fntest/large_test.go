//go:build unix

package fntest

import (
	"context"
	"errors"
	"flag"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"testing"
	"time"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

var (
	largeCalls = flag.Int("large-calls", 25, "how many calls TestLargeArguments makes; some 730 functions take turns")
	largeBytes = flag.Int("large-bytes", 1<<20, "the size of its arguments")
	largeSeed  = flag.Uint64("seed", 1, "chooses its functions and their arguments")
)

// resultOf resolves a result that is a placeholder.
func resultOf(c call) types.OID {
	for i, declared := range c.f.Args {
		if declared == c.f.Result {
			return c.oids[i]
		}
	}
	switch {
	case !isPlaceholder(c.f.Result):
		return c.f.Result
	case c.f.Result == types.AnyMultirange:
		return c.oids[0].Multirange()
	case c.f.Result == types.AnyRange:
		return c.oids[0].RangeFamily().Range
	}
	return types.Text.Array()
}

// A ledger is a fn.Memory with about the room that limits.memory: 256MB leaves.
type ledger struct{ borrowed int }

func (l *ledger) Borrow(bytes int) error {
	if bytes > 480<<20 {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory")
	}
	l.borrowed = max(l.borrowed, bytes)
	return nil
}

func (l *ledger) Keep(int) error { return nil }

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func heapBytes() int {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func (c call) runLarge(env *fn.Env, args []types.Value) (err error) {
	defer sqlerr.Recover(nil, &err)
	site := &fn.Call{Env: env, Args: lists.Map(c.oids, types.OID.Type), Result: resultOf(c).Type()}
	if !isAggregate(c.f) {
		return c.f.EachRow(site, args, func(...types.Value) error { return env.Context.Err() })
	}
	aggregator := c.f.Aggregate(site.Stoppable())
	for range largeGroup {
		if err := c.f.MakeRoomFor(site, args); err != nil {
			return err
		}
		if err := aggregator.Add(args); err != nil {
			return err
		}
	}
	_, err = aggregator.Result()
	return err
}

// measure runs a call, and cancels it once it has had some processor time. It gives how much the heap grew, and the
// processor time that was spent after the cancel.
func (c call) measure(memory fn.Memory, args []types.Value, cancelAfter time.Duration) (grown int, late time.Duration, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	heap, began, ended := heapBytes(), cpuTime(), make(chan error, 1)
	go func() { ended <- c.runLarge(&fn.Env{Context: ctx, Memory: memory}, args) }()
	for canceled, isDone := time.Duration(0), false; !isDone && grown < 1<<30 && late < 3*time.Second; {
		select {
		case err = <-ended:
			isDone = true
		case <-time.After(time.Millisecond):
		}
		grown = max(grown, heapBytes()-heap)
		if now := cpuTime(); canceled > 0 {
			late = now - canceled
		} else if now-began > cancelAfter {
			cancel()
			canceled = now
		}
	}
	return grown, late, err
}

// Each call holds no more than it has asked its statement for, and ends soon after a cancel.
func TestLargeArguments(t *testing.T) {
	// The heap is measured with its garbage, so keep that small.
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	for c := range LargeCalls(t, *largeSeed, *largeCalls, *largeBytes) {
		args := lists.Map(c.args, func(a largeArgument) types.Value { return a.value() })
		for _, cancelAfter := range []time.Duration{2 * time.Millisecond, 200 * time.Millisecond} {
			memory := &ledger{}
			grown, late, err := c.measure(memory, args, cancelAfter)
			// Besides garbage, this allows for what size.Growth does.
			const unasked = 128 << 20
			switch {
			case sqlerr.Is(err, sqlerr.InternalError) && !errors.Is(err, context.Canceled):
				t.Errorf("%s: %.300v", c, err)
			case late > time.Second:
				t.Fatalf("%s went on for %v after its cancel", c, late)
			case grown > memory.borrowed+unasked:
				t.Fatalf("%s asked for %d MB and took %d MB", c, memory.borrowed>>20, grown>>20)
			}
			if late == 0 {
				break
			}
		}
	}
}
