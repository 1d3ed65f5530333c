package temptable

import (
	"io"

	"github.com/pgweave/pgweave/exec/spill"
	"github.com/pgweave/pgweave/pg/types"
)

const (
	// Rows stay with the table until they take longestTail bytes, so that those inserted one by one still make chunks of some size.
	longestTail = 16 << 10
	// rowOverhead is a row's place in the tail.
	rowOverhead = 24
)

// contents is the rows of one version of a table: those of chunks, and then those of tail.
type contents struct {
	// store is nil until the first chunk.
	store  *spill.Store
	chunks []spill.Stored
	// tail has each row's packed values.
	tail      []string
	tailBytes int
	count     int64
}

// add appends a batch of the table's types.
func (c *contents) add(space *spill.Space, b *types.Batch) error {
	c.count += int64(b.Len)
	if bytes := b.Size() + b.Len*rowOverhead; c.tailBytes+bytes < longestTail {
		c.tailBytes += bytes
		for row := range b.Len {
			var packed []byte
			for i := range b.Columns {
				packed = types.AppendPacked(packed, b.Columns[i].Value(row))
			}
			c.tail = append(c.tail, string(packed))
		}
		return nil
	}
	if len(c.tail) > 0 {
		earlier := types.NewBatch(types.ColumnsOf(b))
		c.takeTail(earlier)
		if err := c.addChunk(space, earlier); err != nil {
			return err
		}
	}
	return c.addChunk(space, b)
}

func (c *contents) addChunk(space *spill.Space, b *types.Batch) error {
	if c.store == nil {
		c.store = space.NewStore()
	}
	stored, err := c.store.Add(b)
	c.chunks = append(c.chunks, stored)
	return err
}

// takeTail moves the tail's rows into a batch, in place of what that held.
func (c *contents) takeTail(b *types.Batch) {
	b.Reset()
	var row []types.Value
	for _, packed := range c.tail {
		row = types.Unpack(row[:0], packed)
		b.AppendRow(row)
	}
	c.tail, c.tailBytes = nil, 0
}

func (c contents) read() types.Rows { return &rows{rest: c} }

type rows struct{ rest contents }

func (r *rows) Next(b *types.Batch) error {
	switch {
	case len(r.rest.chunks) > 0:
		next := r.rest.chunks[0]
		r.rest.chunks = r.rest.chunks[1:]
		return next.Load(b)
	case len(r.rest.tail) > 0:
		r.rest.takeTail(b)
		return nil
	}
	b.Reset()
	return io.EOF
}

func (*rows) Close() error { return nil }
