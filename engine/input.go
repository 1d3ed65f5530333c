package engine

import (
	"strconv"
	"sync"
	"sync/atomic"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/types"
)

// chunkRows is the capacity of DuckDB's vectors.
var chunkRows = int(duckdb.VectorSize())

// An input is an Input in one execution. A goroutine reads ahead, so that the source and the engine work at the same time.
type input struct {
	Input
	execution *execution
	handle    handle
	// scans counts the scans that DuckDB has set up. reader is the number of the one that read first; no other may
	// read.
	scans, reader atomic.Uint64
	pace          pace

	// batches and ended are closed once end is set, to io.EOF or the failure. spare has batches that can be filled again.
	batches, spare chan *types.Batch
	ended          chan struct{}
	end            error

	mu      sync.Mutex // guards cursors
	cursors []*cursor
}

func newInput(r *execution, source Input, h handle) *input {
	// A parallel engine's threads must not wait for the goroutine to wake.
	threads := max(r.engine.options.threads, 1)
	ahead := 2 * (threads - 1)
	in := &input{
		Input: source, execution: r, handle: h, ended: make(chan struct{}),
		batches: make(chan *types.Batch, ahead), spare: make(chan *types.Batch, ahead+threads),
	}
	handles.Store(h, in)
	return in
}

// drop is called after the last callback.
func (in *input) drop() {
	in.handle.drop()
	for _, c := range in.cursors {
		c.handle.drop()
	}
}

func (in *input) describe(info duckdb.BindInfo) {
	add := func(place int, f duckType) {
		t := f.logicalType()
		defer duckdb.DestroyLogicalType(&t)
		duckdb.BindAddResultColumn(info, "c"+strconv.Itoa(place), t)
	}
	for i, t := range in.Columns {
		add(i, duckTypeOf(t))
	}
	if len(in.Columns) == 0 {
		add(0, dummyColumn)
	}
	if in.Rows >= 0 {
		const mostRows = 1e15
		duckdb.BindSetCardinality(info, duckdb.IdxT(min(max(in.Rows, 1), mostRows)), false)
	}
}

// read closes the stream before it reports the end, so that the next input can have its connection.
func (in *input) read() {
	defer close(in.ended)
	defer close(in.batches)
	select {
	case <-in.execution.planned:
		in.end = recoverPanic(in.pump)
	case <-in.execution.ctx.Done():
		in.end = in.execution.ctx.Err()
	}
}

func (in *input) pump() error {
	rows, err := in.Open(in.execution.ctx)
	if err != nil {
		return hideEOF(err)
	}
	// A failure to close takes nothing from the rows that were read.
	defer func() { _ = rows.Close() }()
	for {
		var b *types.Batch
		select {
		case b = <-in.spare:
		default:
			b = types.NewBatch(in.Columns)
		}
		if err := rows.Next(b); err != nil {
			return err
		}
		select {
		case in.batches <- b:
		case <-in.execution.ctx.Done():
			return in.execution.ctx.Err()
		}
	}
}

func (in *input) recycle(b *types.Batch) {
	select {
	case in.spare <- b:
	default:
	}
}
