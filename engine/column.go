package engine

import (
	"strings"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// A column gives the rows of a vector to a Go function, in any order. Strings stay in DuckDB's memory, and a DECIMAL is printed only
// if its text is asked for.
type column struct {
	source
	// wide has the values of a DECIMAL of more than 18 digits, and copied those of any type that is neither that nor a string.
	wide   []int128
	copied types.Vector
	// isWord is set if copied has Values as they are.
	isWord bool
	// printed has the DECIMAL that lend gave last.
	printed []byte
}

// copiedBytes is what a column holds for each row.
const copiedBytes = 9

func (c *column) open(vector duckdb.Vector, t types.Type, size int) (err error) {
	if c.source, err = newSource(vector, t, size); err != nil {
		return err
	}
	c.wide, c.isWord = nil, t.OID.IsWord()
	switch {
	case c.texts != nil || size == 0:
		return nil
	case c.precision > int64Digits:
		c.wide = cells[int128](vector, size)
		return nil
	}
	c.copied.Type, c.copied.InWords = t, c.id != duckdb.TypeList
	return c.read(&c.copied, 0, size)
}

// close forgets DuckDB's memory, and any of its own that is too large to keep.
func (c *column) close() {
	c.source, c.wide = source{}, nil
	if cap(c.copied.Words) > 2*chunkRows || cap(c.copied.Data) > mostReadAtOnce {
		c.copied = types.Vector{}
	}
}

// lend gives a row's value, which is valid until the next call.
func (c *column) lend(row int) types.Value {
	switch {
	case c.valid.isNull(row):
		return types.Null
	case c.isWord:
		return types.NewInt(c.copied.Words[row])
	case c.texts != nil:
		return types.NewStr(c.texts[row].shared())
	case c.id == duckdb.TypeList:
		return types.NewStr(sharedString(c.copied.Bytes(row)))
	}
	c.printed = c.decimal(row).AppendText(c.printed[:0])
	return types.NewStr(sharedString(c.printed))
}

// value is lend for a value that is valid until the callback returns.
func (c *column) value(row int) types.Value {
	if c.id == duckdb.TypeDecimal {
		return owned(c.lend(row))
	}
	return c.lend(row)
}

// owned copies a value, so that it may be kept.
func owned(v types.Value) types.Value {
	if v.Str() == "" {
		return v
	}
	return types.NewStr(strings.Clone(v.Str()))
}

func (c *column) decimal(row int) numeric.Short {
	if c.wide != nil {
		return c.wide[row].scaled(c.scale)
	}
	return numeric.Scaled(c.copied.Words[row], c.scale)
}

// short gives a row of integers or numerics, unless it is NULL or too long.
func (c *column) short(row int) (_ numeric.Short, ok bool) {
	switch {
	case c.valid.isNull(row):
		return numeric.Short{}, false
	case c.texts != nil:
		return numeric.ShortOf(c.texts[row].shared())
	}
	return c.decimal(row), true
}
