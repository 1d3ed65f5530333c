package engine

import (
	"math"
	"slices"
	"unicode/utf8"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// A transfer copies count rows of src, starting at row from, into the DuckDB vector dst, starting at row at.
type transfer struct {
	src             *types.Vector
	dst             duckdb.Vector
	from, at, count int
}

func (t transfer) write() error {
	t.writeNulls()
	switch f := duckTypeOf(t.src.Type); f.id {
	case duckdb.TypeBoolean:
		return writeIntegers[int8](t, 0, 1)
	case duckdb.TypeSmallInt:
		return writeIntegers[int16](t, math.MinInt16, math.MaxInt16)
	case duckdb.TypeInteger:
		return writeIntegers[int32](t, math.MinInt32, math.MaxInt32)
	case duckdb.TypeBigInt, duckdb.TypeDouble, duckdb.TypeTime:
		copy(target[int64](t), t.words())
	case duckdb.TypeFloat:
		dst := target[float32](t)
		for i, word := range t.words() {
			dst[i] = float32(math.Float64frombits(uint64(word)))
		}
	case duckdb.TypeDate:
		return writeInstants[int32](t, math.MaxInt32, epochDays)
	case duckdb.TypeTimestamp:
		return writeInstants[int64](t, math.MaxInt64, epochMicros)
	case duckdb.TypeDecimal:
		return t.writeDecimals(f)
	case duckdb.TypeList:
		return t.writeLists()
	default:
		return t.writeStrings(f)
	}
	return nil
}

func (t transfer) words() []int64 { return t.src.Words[t.from : t.from+t.count] }

func (t transfer) nulls() []bool { return t.src.Nulls[t.from : t.from+t.count] }

func target[T any](t transfer) []T { return cells[T](t.dst, t.at+t.count)[t.at:] }

func (t transfer) writeNulls() {
	if slices.Contains(t.nulls(), true) {
		duckdb.VectorEnsureValidityWritable(t.dst)
	}
	valid := validityOf(t.dst, t.at+t.count)
	if valid == nil {
		return
	}
	for i, null := range t.nulls() {
		row := t.at + i
		if null {
			valid[row/64] &^= 1 << (row % 64)
		} else {
			valid[row/64] |= 1 << (row % 64)
		}
	}
}

// outOfRange returns the error for row i, whose value the DuckDB type cannot hold.
func (t transfer) outOfRange(i int) error {
	what := "a value out of the engine's range"
	switch t.src.Type.OID {
	case types.Numeric:
		what = "the value " + t.src.Value(t.from+i).Str() + " in the engine's " + TypeSQL(t.src.Type)
	case types.Timestamp, types.Timestamptz:
		what = "a timestamp after January 10 of the year 294247 in the engine"
	}
	return sqlerr.Unsupported("%s", what)
}

func writeIntegers[T integer](t transfer, least, most int64) error {
	dst, nulls := target[T](t), t.nulls()
	for i, word := range t.words() {
		if (word < least || word > most) && !nulls[i] {
			return t.outOfRange(i)
		}
		dst[i] = T(word)
	}
	return nil
}

func writeInstants[T integer](t transfer, infinity, epoch int64) error {
	dst := target[T](t)
	for i, word := range t.words() {
		switch {
		case word == infinity:
			dst[i] = T(infinity)
		case word == -infinity-1:
			dst[i] = T(-infinity)
		case word >= infinity-epoch || word < -infinity:
			return t.outOfRange(i)
		default:
			dst[i] = T(word + epoch)
		}
	}
	return nil
}

func (t transfer) writeDecimals(f duckType) error {
	switch {
	case f.precision <= int16Digits:
		return writeShortDecimals[int16](t, f)
	case f.precision <= int32Digits:
		return writeShortDecimals[int32](t, f)
	case f.precision <= int64Digits:
		return writeShortDecimals[int64](t, f)
	}
	return parseDecimals(t, f, func(n int128) int128 { return n })
}

func writeShortDecimals[T integer](t transfer, f duckType) error {
	if !t.src.InWords {
		return parseDecimals(t, f, func(n int128) T { return T(n.low) })
	}
	limit := int64(1)
	for range f.precision {
		limit *= 10
	}
	return writeIntegers[T](t, 1-limit, limit-1)
}

func parseDecimals[T any](t transfer, f duckType, narrow func(int128) T) error {
	dst := target[T](t)
	for i, null := range t.nulls() {
		n, ok := parseDecimal(t.src.Bytes(t.from+i), f)
		if !ok && !null {
			return t.outOfRange(i)
		}
		dst[i] = narrow(n)
	}
	return nil
}

func (t transfer) writeStrings(f duckType) error {
	if t.count == 0 {
		return nil
	}
	var start int64
	if t.from > 0 {
		start = t.src.Words[t.from-1]
	}
	ends := t.words()
	if !slices.IsSorted(ends) || ends[0] < start || ends[t.count-1] > int64(len(t.src.Data)) {
		return sqlerr.New(sqlerr.InternalError, "a column's strings lie outside its bytes")
	}
	if f.id == duckdb.TypeVarchar && !utf8.Valid(t.src.Data[start:ends[t.count-1]]) {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`)
	}
	return t.writeCells(t.src.Data[start:ends[t.count-1]], start)
}

// writeCells is given the bytes of all the strings, which begin at start in the source's. At the first string that is too long
// for its cell, the rest are copied into the vector's memory in one piece, which costs far less than one by one.
func (t transfer) writeCells(data []byte, start int64) error {
	dst, isCopied := target[stringCell](t), false
	for i, end := range t.words() {
		length, cell := int(end-start), &dst[i]
		if length > len(cell.inline) && !isCopied {
			if isCopied = assignString(t.dst, t.at+i, data); !isCopied {
				return errNoRoom
			}
			data = cell.bytes()
		}
		cell.set(data[:length])
		data, start = data[length:], end
	}
	return nil
}

var errNoRoom = sqlerr.New(sqlerr.OutOfMemory, outOfMemory).
	WithDetail("The engine has no room for values of this length.").WithHint("Work on shorter values, or raise limits.memory.")

func (t transfer) writeLists() error {
	lists, held := target[listCell](t), int(duckdb.ListVectorGetSize(t.dst))
	arrays, size := make([]types.Value, len(lists)), held
	for i := range lists {
		if !t.nulls()[i] {
			arrays[i] = types.NewStr(sharedString(t.src.Bytes(t.from + i)))
		}
		length := types.Cardinality(arrays[i].Dims())
		lists[i], size = listCell{offset: uint64(size), length: uint64(length)}, size+length
	}
	if !resizeLists(t.dst, size) {
		return errNoRoom
	}
	blobs := types.NewVector(types.Bytea.Type())
	w := vectorWriter{pending: &blobs, dst: duckdb.ListVectorGetChild(t.dst), at: held}
	for _, array := range arrays {
		for element := range array.Elements {
			if err := w.append(element); err != nil {
				return err
			}
		}
	}
	return w.flush()
}

// sharedString gives bytes as a string without copying them. They must not change while it is in use.
func sharedString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// A vectorWriter writes one value after another into dst. It holds few of them in Go at a time.
type vectorWriter struct {
	// pending starts empty, and has the values that are to go into dst from row at.
	pending *types.Vector
	dst     duckdb.Vector
	at      int
}

func (w *vectorWriter) append(v types.Value) error {
	if len(v.Str()) >= types.BatchBytes {
		return w.appendLong(v.Str())
	}
	w.pending.Append(v)
	if len(w.pending.Data) >= types.BatchBytes || len(w.pending.Words) >= chunkRows {
		return w.flush()
	}
	return nil
}

// appendLong saves a copy of the string.
func (w *vectorWriter) appendLong(s string) error {
	if err := w.flush(); err != nil {
		return err
	}
	alone := types.Vector{Type: w.pending.Type, Data: unsafe.Slice(unsafe.StringData(s), len(s))}
	alone.EndValue()
	w.at++
	return transfer{src: &alone, dst: w.dst, at: w.at - 1, count: 1}.write()
}

func (w *vectorWriter) flush() error {
	t := transfer{src: w.pending, dst: w.dst, at: w.at, count: len(w.pending.Words)}
	if t.count == 0 {
		return nil
	}
	defer w.pending.Reset()
	w.at += t.count
	return t.write()
}
