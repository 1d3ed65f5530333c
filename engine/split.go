package engine

import (
	"sync"
	"sync/atomic"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/types"
)

const (
	// blockRows is how many rows a goroutine takes at a time.
	blockRows = 64
	// worthWaking is the work for which it pays to wake another core.
	worthWaking = 100 * time.Microsecond
)

// evalRows computes a Scalar for the frame's rows, into dst. If the first few are slow, free cores
// compute some of the others. That serves the statements which must run on one thread, since the rows keep their order.
func (f *frame) evalRows(r *execution, dst duckdb.Vector, count int) error {
	if count <= 2*blockRows || freeCores() <= 0 {
		return f.produce(r, dst, f.scalar.Result, 0, count, f.eval)
	}
	p := splits.Get().(*split)
	defer p.release()
	began, isComputed := time.Now(), false
	return f.produce(r, dst, f.scalar.Result, 0, count, func(row int) (types.Value, error) {
		if row == blockRows {
			blocks := count / blockRows
			p.start(r, f, blocks, min(int(time.Since(began)*time.Duration(blocks)/worthWaking)-1, blocks/4, freeCores()))
		}
		if row%blockRows == 0 {
			isComputed = p.reach(row / blockRows)
		}
		if isComputed {
			return p.values[row], nil
		}
		return f.eval(row)
	})
}

// A split is some rows that goroutines compute from the last block backward, while the caller goes forward. A goroutine drops a
// block in which it meets an error, so the caller is the one to raise it, and only if no earlier row has one.
type split struct {
	values []types.Value
	// isDone has an entry for each whole block. It is empty if no goroutine was started.
	isDone []atomic.Bool
	// front is the caller's block, and back the one that was last taken by a goroutine.
	front, back atomic.Int64
	running     sync.WaitGroup
}

var splits = sync.Pool{New: func() any {
	return &split{values: make([]types.Value, chunkRows), isDone: make([]atomic.Bool, 0, chunkRows/blockRows)}
}}

func (p *split) start(r *execution, f *frame, blocks, goroutines int) {
	if goroutines <= 0 {
		return
	}
	p.isDone = p.isDone[:blocks]
	p.back.Store(int64(blocks))
	for range goroutines {
		own := f.fork()
		computing.Add(1)
		p.running.Go(func() {
			defer computing.Add(-1)
			_ = recoverPanic(func() error { return r.callFunctions(func() error { return p.compute(r, own) }) }) // see split
		})
	}
}

// compute stops early if its values are long, since they all stay in memory until the caller gets there.
func (p *split) compute(r *execution, f *frame) error {
	bytes := 0
	for block := int(p.back.Add(-1)); int64(block) > p.front.Load(); block = int(p.back.Add(-1)) {
		for row := block * blockRows; row < (block+1)*blockRows; row++ {
			v, err := f.eval(row)
			if err != nil {
				return err
			}
			if bytes += len(v.Str()); bytes > types.BatchBytes || r.stopped.Load() {
				return nil
			}
			p.values[row] = owned(v)
		}
		p.isDone[block].Store(true)
	}
	return nil
}

// reach notes that the caller has come to a block, and reports whether that has been computed.
func (p *split) reach(block int) bool {
	p.front.Store(int64(block))
	return block < len(p.isDone) && p.isDone[block].Load()
}

func (p *split) release() {
	p.front.Store(int64(len(p.isDone)))
	p.running.Wait()
	clear(p.values[:len(p.isDone)*blockRows])
	clear(p.isDone)
	p.isDone = p.isDone[:0]
	splits.Put(p)
}
