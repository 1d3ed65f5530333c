package engine

import (
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// A cursor is one thread's part in the scan of an input. It takes whole batches, and copies them into chunks.
type cursor struct {
	*input
	handle handle
	// hasBegun is set at the first read. isFirst is then set if no other cursor had read before.
	hasBegun, isFirst bool
	batch             *types.Batch
	// sent counts the rows of batch that DuckDB has had.
	sent int
}

func (in *input) newCursor() *cursor {
	c := &cursor{input: in}
	c.handle = newHandle(c)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.cursors = append(in.cursors, c)
	return c
}

// fill gives a scan its next rows. It leaves the chunk empty at the end.
func (c *cursor) fill(scan uint64, chunk duckdb.DataChunk) error {
	// A helper does not know whose task it has taken.
	ownerOf(c.execution.statement).adoptThread()
	if !c.hasBegun {
		c.hasBegun, c.isFirst = true, c.reader.CompareAndSwap(0, scan)
		if c.isFirst {
			c.execution.readers.Go(c.read)
		}
	}
	if c.reader.Load() != scan {
		return sqlerr.New(sqlerr.InternalError, "the engine scanned a stream twice")
	}
	for c.batch == nil || c.sent == c.batch.Len {
		if err := c.takeBatch(); types.IsEnd(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if c.batch.Size() > wideRow*c.batch.Len {
		c.execution.mayWiden.Store(true)
	}
	count := min(c.batch.Len-c.sent, c.pace.next(c.execution.mayWiden.Load()))
	if err := c.copyRows(chunk, count); err != nil {
		return err
	}
	c.sent += count
	c.pace.note(count)
	return nil
}

func (c *cursor) copyRows(chunk duckdb.DataChunk, count int) error {
	for i, want := range c.Columns {
		t := transfer{src: &c.batch.Columns[i], dst: duckdb.DataChunkGetVector(chunk, duckdb.IdxT(i)), from: c.sent, count: count}
		if t.src.Type != want && duckTypeOf(t.src.Type) != duckTypeOf(want) {
			return sqlerr.New(sqlerr.InternalError, "a stream gave %s in place of %s", t.src.Type.OID, want.OID)
		}
		if err := t.write(); err != nil {
			return err
		}
	}
	if len(c.Columns) == 0 {
		clear(cells[bool](duckdb.DataChunkGetVector(chunk, 0), count))
	}
	duckdb.DataChunkSetSize(chunk, duckdb.IdxT(count))
	return nil
}

func (c *cursor) takeBatch() (err error) {
	if c.batch != nil {
		c.recycle(c.batch)
	}
	c.batch, c.sent = nil, 0
	r := c.execution
	if !c.isFirst {
		c.standAside()
	}
	r.activity.wait(r.ctx, func() {
		select {
		case c.batch = <-c.batches:
			if c.batch == nil {
				err = c.end
			}
		case <-r.ctx.Done():
			err = r.ctx.Err()
		}
	})
	return err
}

// standAside leaves the rows to the first cursor while there are more threads than cores, or while the rows are so wide that
// one chunk at a time is all there is room for. It does not wait long on a first cursor that has stopped reading.
func (c *cursor) standAside() {
	const lookEvery, longestWait = 2 * time.Millisecond, time.Second
	if freeCores() >= 0 && !c.pace.isSlowed() {
		return
	}
	computing.Add(-1)
	defer computing.Add(1)
	for (freeCores() <= 0 || c.pace.isSlowed()) && c.pace.isMoving(longestWait) {
		select {
		case <-time.After(lookEvery):
		case <-c.ended:
			return
		}
	}
}
