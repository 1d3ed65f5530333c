package types

import (
	"math"
	"strings"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// A Batch is some rows, held by column.
type Batch struct {
	Columns []Vector
	// Len is the number of rows. It is kept apart since a batch may have no columns.
	Len int
}

// A producer stops filling a batch at either of these.
const (
	BatchRows  = 2048
	BatchBytes = 1 << 20
)

// NewBatch makes an empty batch.
func NewBatch(columns []Type) *Batch {
	b := &Batch{Columns: make([]Vector, len(columns))}
	for i, t := range columns {
		b.Columns[i] = NewVector(t)
	}
	return b
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Len = 0
	for i := range b.Columns {
		b.Columns[i].Reset()
	}
}

// AppendRow adds a row of values, one for each column.
func (b *Batch) AppendRow(row []Value) {
	for i, v := range row {
		b.Columns[i].Append(v)
	}
	b.Len++
}

// CopyBatch replaces the rows of b with those of a batch of the same types.
func CopyBatch(b, from *Batch) {
	b.Len = from.Len
	for i, v := range from.Columns {
		own := &b.Columns[i]
		own.Nulls = append(own.Nulls[:0], v.Nulls...)
		own.Words = append(own.Words[:0], v.Words...)
		own.Data = append(own.Data[:0], v.Data...)
	}
}

// ColumnsOf gives the types of a batch's columns.
func ColumnsOf(b *Batch) []Type {
	return lists.Map(b.Columns, func(v Vector) Type { return v.Type })
}

// Size is about the number of bytes that the rows take.
func (b *Batch) Size() int {
	size := 0
	for i := range b.Columns {
		v := &b.Columns[i]
		size += len(v.Data) + 8*len(v.Words)
	}
	return size
}

// Full reports whether the batch should be handed on.
func (b *Batch) Full() bool { return b.Len >= BatchRows || b.Size() >= BatchBytes }

// Rows is a stream of batches.
type Rows interface {
	// Next empties b and fills it with at least one row, or returns io.EOF after the last.
	// A stream that breaks returns another error, never io.EOF.
	Next(b *Batch) error
	// Close stops the work behind the stream and frees it. It is not called while Next runs.
	Close() error
}

// A Vector is one column of a batch. Where InWords holds, Words has each Value's Int (a float's bits);
// otherwise it has where each Value's Str ends in Data. A numeric(p,s) of up to WordDigits digits is
// in words too, as its digits without the point.
type Vector struct {
	Type    Type
	InWords bool
	Nulls   []bool
	Words   []int64
	Data    []byte
}

const (
	// WordDigits is the greatest precision of a numeric that a vector holds in words.
	WordDigits = 18
	// WordNaN is NaN among such numerics.
	WordNaN = math.MinInt64
)

// NewVector makes an empty vector.
func NewVector(t Type) Vector {
	_, _, short := t.Fixed(WordDigits)
	return Vector{Type: t, InWords: short || t.OID.IsWord()}
}

// Reset empties the vector and keeps its memory.
func (v *Vector) Reset() { v.Nulls, v.Words, v.Data = v.Nulls[:0], v.Words[:0], v.Data[:0] }

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.Nulls = append(v.Nulls, true)
	v.Words = append(v.Words, int64(len(v.Data)))
}

// AppendWord adds a value to a vector that is in words.
func (v *Vector) AppendWord(w int64) {
	v.Nulls = append(v.Nulls, false)
	v.Words = append(v.Words, w)
}

// AppendBytes copies a value into a vector that is not in words.
func (v *Vector) AppendBytes(b []byte) {
	v.Data = append(v.Data, b...)
	v.EndValue()
}

// EndValue adds as one value the bytes that the caller has appended to Data.
func (v *Vector) EndValue() { v.AppendWord(int64(len(v.Data))) }

// Append adds a value of the vector's type. A numeric must have the type's scale.
func (v *Vector) Append(value Value) {
	switch {
	case value.IsNull():
		v.AppendNull()
	case !v.InWords:
		v.Data = append(v.Data, value.str...)
		v.EndValue()
	case v.Type.OID == Numeric:
		v.AppendWord(unscaled(value.str))
	default:
		v.AppendWord(value.word)
	}
}

// Bytes is a row of a vector that is not in words. It is valid until the vector is reset.
func (v *Vector) Bytes(row int) []byte {
	if row == 0 {
		return v.Data[:v.Words[0]]
	}
	return v.Data[v.Words[row-1]:v.Words[row]]
}

// Value copies a row out.
func (v *Vector) Value(row int) Value {
	switch {
	case v.Nulls[row]:
		return Null
	case !v.InWords:
		return NewStr(string(v.Bytes(row)))
	case v.Type.OID == Numeric:
		_, scale, _ := v.Type.Digits()
		var buf [24]byte
		return NewStr(string(AppendScaled(buf[:0], v.Words[row], scale)))
	}
	return NewInt(v.Words[row])
}

func unscaled(x string) int64 {
	if x == numeric.NaN {
		return WordNaN
	}
	digits, negative := strings.CutPrefix(x, "-")
	var n int64
	for i := range len(digits) {
		if digits[i] != '.' {
			n = n*10 + int64(digits[i]-'0')
		}
	}
	if negative {
		return -n
	}
	return n
}

// AppendScaled prints a numeric that a vector holds in a word.
func AppendScaled(dst []byte, word int64, scale int) []byte {
	if word == WordNaN {
		return append(dst, "NaN"...)
	}
	return numeric.Scaled(word, scale).AppendText(dst)
}
