package engine

import (
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/types"
)

// mostReadAtOnce is the most bytes of strings that a chunkReader copies at a time, unless one row has more. It is above
// types.BatchBytes, so that a batch that has passed through the engine is not split.
const mostReadAtOnce = 2 * types.BatchBytes

// A chunkReader copies a chunk's rows into Go, a bounded number of bytes at a time.
type chunkReader struct {
	vectors []source
	// at is the first row that has not been read.
	at, size int
}

// A source is a vector whose type has been checked.
type source struct {
	vector duckdb.Vector
	duckType
	valid validity
	// texts is nil unless the values are strings.
	texts []stringCell
}

func newSource(vector duckdb.Vector, t types.Type, size int) (source, error) {
	s := source{vector: vector, duckType: duckTypeOf(t)}
	if err := s.expect(duckdb.VectorGetColumnType(vector)); err != nil {
		return source{}, err
	}
	s.valid = validityOf(vector, size)
	if s.id == duckdb.TypeVarchar || s.id == duckdb.TypeBlob {
		s.texts = cells[stringCell](vector, size)
	}
	return s, nil
}

// open starts on the columns of a chunk, which must be of some types.
func (c *chunkReader) open(chunk duckdb.DataChunk, columns []types.Type) error {
	c.vectors, c.at, c.size = c.vectors[:0], 0, int(duckdb.DataChunkGetSize(chunk))
	for i, t := range columns {
		s, err := newSource(duckdb.DataChunkGetVector(chunk, duckdb.IdxT(i)), t, c.size)
		if err != nil {
			return err
		}
		c.vectors = append(c.vectors, s)
	}
	return nil
}

func (c *chunkReader) isDone() bool { return c.at == c.size }

// read replaces the rows of some vectors with the next ones, and counts those. It first tells borrow of their bytes.
func (c *chunkReader) read(columns []types.Vector, borrow func(bytes int) error) (count int, err error) {
	end, bytes := c.size, c.bytesOf(c.at, c.size)
	if bytes > mostReadAtOnce {
		for end, bytes = c.at, 0; end < c.size; end++ {
			row := c.bytesOf(end, end+1)
			if end > c.at && bytes+row > types.BatchBytes {
				break
			}
			bytes += row
		}
	}
	if err := borrow(bytes); err != nil {
		return 0, err
	}
	for i := range c.vectors {
		if err := c.vectors[i].read(&columns[i], c.at, end); err != nil {
			return 0, err
		}
	}
	count, c.at = end-c.at, end
	return count, nil
}

func (c *chunkReader) bytesOf(from, to int) (bytes int) {
	for i := range c.vectors {
		s := &c.vectors[i]
		for row := from; s.texts != nil && row < to; row++ {
			if !s.valid.isNull(row) {
				bytes += int(s.texts[row].length)
			}
		}
	}
	return bytes
}
