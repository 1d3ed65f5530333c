package engine

import (
	"math"
	"slices"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// DuckDB counts from 1970 and PostgreSQL from 2000.
const (
	epochDays   = 10957
	epochMicros = epochDays * 86_400_000_000
)

// The range of PostgreSQL's finite dates and timestamps, in its own counts.
const (
	firstDate      = -2451545
	lastDate       = 2145031948
	firstTimestamp = firstDate * 86_400_000_000
)

// The most digits that a DECIMAL keeps in 2, 4 and 8 bytes.
const (
	int16Digits = 4
	int32Digits = 9
	int64Digits = 18
)

// A stringCell is DuckDB's string: up to 12 bytes in place, else the first 4 and a pointer.
type stringCell struct {
	length uint32
	inline [12]byte
}

func (c *stringCell) bytes() []byte {
	if int(c.length) <= len(c.inline) {
		return c.inline[:c.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&c.inline[4])), c.length)
}

// set copies a short string into the cell. A longer one must lie in the vector's own memory.
func (c *stringCell) set(text []byte) {
	*c = stringCell{length: uint32(len(text))}
	copy(c.inline[:], text)
	if len(text) > len(c.inline) {
		*(*uintptr)(unsafe.Pointer(&c.inline[4])) = uintptr(unsafe.Pointer(&text[0]))
	}
}

// shared gives the string without copying it, so it is valid only as long as the vector is.
func (c *stringCell) shared() string { return unsafe.String(unsafe.SliceData(c.bytes()), c.length) }

type listCell struct{ offset, length uint64 }

type integer interface{ int8 | int16 | int32 | int64 }

func cells[T any](vector duckdb.Vector, count int) []T {
	return unsafe.Slice((*T)(duckdb.VectorGetData(vector)), count)
}

// A window is the rows of a vector from one up to another.
type window struct {
	vector   duckdb.Vector
	from, to int
}

func cellsIn[T any](w window) []T { return cells[T](w.vector, w.to)[w.from:] }

// A validity is DuckDB's bitmap with a bit set for each row that is not NULL. It is nil if no row is NULL.
type validity []uint64

func validityOf(vector duckdb.Vector, count int) validity {
	if mask := duckdb.VectorGetValidity(vector); mask != nil {
		return unsafe.Slice((*uint64)(mask), (count+63)/64)
	}
	return nil
}

func (v validity) isNull(row int) bool { return v != nil && v[uint(row)/64]&(1<<(uint(row)%64)) == 0 }

// read replaces dst's rows with those of the source from one row up to another.
func (s *source) read(dst *types.Vector, from, to int) error {
	dst.Reset()
	dst.Nulls = slices.Grow(dst.Nulls, to-from)[:to-from]
	dst.Words = slices.Grow(dst.Words, to-from)[:to-from]
	clear(dst.Nulls)
	for row := 0; s.valid != nil && row < len(dst.Nulls); row++ {
		dst.Nulls[row] = s.valid.isNull(from + row)
	}
	vector := window{s.vector, from, to}
	switch s.id {
	case duckdb.TypeBoolean:
		readIntegers[int8](dst, vector)
	case duckdb.TypeSmallInt:
		readIntegers[int16](dst, vector)
	case duckdb.TypeInteger:
		readIntegers[int32](dst, vector)
	case duckdb.TypeBigInt, duckdb.TypeDouble, duckdb.TypeTime:
		readIntegers[int64](dst, vector)
	case duckdb.TypeFloat:
		for row, number := range cellsIn[float32](vector) {
			dst.Words[row] = int64(math.Float64bits(float64(number)))
		}
	case duckdb.TypeDate:
		readIntegers[int32](dst, vector)
		return shiftEpoch(dst, math.MaxInt32, epochDays, firstDate, lastDate, "date")
	case duckdb.TypeTimestamp:
		readIntegers[int64](dst, vector)
		return shiftEpoch(dst, math.MaxInt64, epochMicros, firstTimestamp, math.MaxInt64-epochMicros, "timestamp")
	case duckdb.TypeDecimal:
		readDecimals(dst, vector, s.duckType)
	case duckdb.TypeList:
		readLists(dst, vector)
	default:
		texts := s.texts[from:to]
		appendEach(dst, func(data []byte, row int) []byte { return append(data, texts[row].bytes()...) })
	}
	return nil
}

func readIntegers[T integer](dst *types.Vector, vector window) {
	for row, n := range cellsIn[T](vector) {
		if dst.Nulls[row] {
			n = 0
		}
		dst.Words[row] = int64(n)
	}
}

// shiftEpoch converts DuckDB's dates or timestamps to PostgreSQL's, whose valid range is first to last. DuckDB's
// -infinity is the negated maximum, and PostgreSQL's is one less.
func shiftEpoch(dst *types.Vector, infinity, epoch, first, last int64, name string) error {
	for row, n := range dst.Words {
		switch {
		case dst.Nulls[row], n == infinity:
		case n == -infinity:
			dst.Words[row]--
		case n < first+epoch || n > last+epoch:
			return sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s out of range", name)
		default:
			dst.Words[row] -= epoch
		}
	}
	return nil
}

// appendEach fills a vector that is not in words, given how to append the bytes of a row that is not NULL.
func appendEach(dst *types.Vector, appendRow func(data []byte, row int) []byte) {
	for row, null := range dst.Nulls {
		if !null {
			dst.Data = appendRow(dst.Data, row)
		}
		dst.Words[row] = int64(len(dst.Data))
	}
}

func readDecimals(dst *types.Vector, vector window, f duckType) {
	switch {
	case f.precision <= int16Digits:
		readIntegers[int16](dst, vector)
	case f.precision <= int32Digits:
		readIntegers[int32](dst, vector)
	case f.precision <= int64Digits:
		readIntegers[int64](dst, vector)
	default:
		numbers := cellsIn[int128](vector)
		appendEach(dst, func(data []byte, row int) []byte { return appendDecimal(data, numbers[row], f.scale) })
		return
	}
	if !dst.InWords {
		appendEach(dst, func(data []byte, row int) []byte { return types.AppendScaled(data, dst.Words[row], f.scale) })
	}
}

func readLists(dst *types.Vector, vector window) {
	lists := cellsIn[listCell](vector)
	blobs, valid := elementsOf(vector.vector)
	appendEach(dst, func(data []byte, row int) []byte {
		var elements types.ArrayBuilder
		for i := range int(lists[row].length) {
			element, at := types.Null, int(lists[row].offset)+i
			if !valid.isNull(at) {
				element = types.NewStr(blobs[at].shared())
			}
			elements.Append(element)
		}
		return append(data, elements.List().Str()...)
	})
}

// elementsOf gives the elements of all of a vector's lists.
func elementsOf(lists duckdb.Vector) ([]stringCell, validity) {
	child, size := duckdb.ListVectorGetChild(lists), int(duckdb.ListVectorGetSize(lists))
	return cells[stringCell](child, size), validityOf(child, size)
}
