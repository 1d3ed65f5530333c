package types

import (
	"encoding/binary"
	"strings"
)

// An Array is an array value taken apart. An empty array has no dimensions.
type Array struct {
	Dims  []Dim
	Elems []Value // in row-major order
}

// A Dim is one dimension of an array.
type Dim struct{ Lower, Len int }

// A Field is one member of a record. A record's type says nothing of its members, so they carry their own.
type Field struct {
	Name  string
	OID   OID
	Value Value
}

// NewList makes a one-dimensional array that counts from 1.
func NewList(elems []Value) Value {
	return NewArray(Array{Dims: []Dim{{Lower: 1, Len: len(elems)}}, Elems: elems})
}

// NewArray makes an array value.
func NewArray(a Array) Value {
	b := NewBuffer()
	b.Bytes = AppendPacked(appendArrayHeader(b.Bytes, a.Dims, len(a.Elems)), a.Elems...)
	return NewStr(b.Finish())
}

func appendArrayHeader(dst []byte, dims []Dim, elements int) []byte {
	if elements == 0 {
		dims = nil
	}
	dst = append(dst, byte(len(dims)))
	for _, d := range dims {
		dst = binary.AppendVarint(binary.AppendVarint(dst, int64(d.Lower)), int64(d.Len))
	}
	return dst
}

// An ArrayBuilder collects an array's elements in the form that its value has. A slice of Values would take 32 bytes more
// for each.
type ArrayBuilder struct {
	packed []byte
	count  int
}

// Append adds an element.
func (b *ArrayBuilder) Append(elem Value) {
	b.packed = AppendPacked(b.room(), elem)
	b.count++
}

// room gives the bytes to append to, which start with enough capacity for a small array.
func (b *ArrayBuilder) room() []byte {
	if b.packed == nil {
		return make([]byte, 0, 64)
	}
	return b.packed
}

// AppendRow adds as one element the bytes that AppendPacked writes for some values.
func (b *ArrayBuilder) AppendRow(row []Value) {
	element := NewBuffer()
	defer element.Release()
	element.Bytes = AppendPacked(element.Bytes, row...)
	b.packed = appendPackedStr(b.room(), element.Bytes)
	b.count++
}

// Len counts the elements.
func (b *ArrayBuilder) Len() int { return b.count }

// Size is the bytes of the elements.
func (b *ArrayBuilder) Size() int { return len(b.packed) }

// List gives a one-dimensional array that counts from 1.
func (b *ArrayBuilder) List() Value { return b.Array([]Dim{{Lower: 1, Len: b.count}}) }

// Array gives an array of some dimensions.
func (b *ArrayBuilder) Array(dims []Dim) Value {
	header := appendArrayHeader(make([]byte, 0, 16), dims, b.count)
	var text strings.Builder
	text.Grow(len(header) + len(b.packed))
	text.Write(header)
	text.Write(b.packed)
	return NewStr(text.String())
}

// Array takes an array value apart.
func (v Value) Array() Array {
	dims, elems := v.openArray(make([]Dim, 0, 1))
	if dims == nil {
		return Array{}
	}
	// There is room to append an element.
	return Array{Dims: dims, Elems: Unpack(make([]Value, 0, Cardinality(dims)+1), string(elems))}
}

// Dims gives an array's dimensions without reading its elements.
func (v Value) Dims() []Dim {
	// The capacity lets the usual dimensions stay on the caller's stack.
	dims, _ := v.openArray(make([]Dim, 0, 1))
	return dims
}

// Elements yields an array's elements one at a time.
func (v Value) Elements(yield func(Value) bool) {
	var dims [MaxDims]Dim
	for _, r := v.openArray(dims[:0]); r != ""; {
		if !yield(r.value()) {
			return
		}
	}
}

// AppendElements appends an array's elements.
func (v Value) AppendElements(dst []Value) []Value {
	var dims [MaxDims]Dim
	_, elems := v.openArray(dims[:0])
	return Unpack(dst, string(elems))
}

// openArray puts the dimensions in room, if they fit.
func (v Value) openArray(room []Dim) (dims []Dim, elems packed) {
	if v.IsNull() || v.str[0] == 0 {
		return nil, ""
	}
	dims, elems = room, packed(v.str[1:])
	for range v.str[0] {
		dims = append(dims, Dim{Lower: int(elems.varint()), Len: int(elems.varint())})
	}
	return dims, elems
}

// Cardinality counts the elements of an array of some dimensions.
func Cardinality(dims []Dim) int {
	count := min(len(dims), 1)
	for _, d := range dims {
		count *= d.Len
	}
	return count
}

// NewRecord makes a record value.
func NewRecord(fields []Field) Value {
	b := NewBuffer()
	for _, f := range fields {
		b.Bytes = AppendPacked(b.Bytes, NewStr(f.Name), NewInt(int64(f.OID)), f.Value)
	}
	return NewStr(b.Finish())
}

// Fields takes a record value apart.
func (v Value) Fields() []Field {
	fields := make([]Field, 0, 4)
	for r := packed(v.str); r != ""; {
		fields = append(fields, Field{Name: r.value().Str(), OID: OID(r.value().Int()), Value: r.value()})
	}
	return fields
}

const (
	packedNull = iota
	packedWord
	packedStr
)

// AppendPacked writes values of any types so that Unpack reads them back. The bytes are never stored.
func AppendPacked(dst []byte, values ...Value) []byte {
	for _, v := range values {
		switch {
		case v.IsNull():
			dst = append(dst, packedNull)
		case v.str == "":
			dst = binary.AppendVarint(append(dst, packedWord), v.word)
		default:
			dst = appendPackedStr(dst, v.str)
		}
	}
	return dst
}

func appendPackedStr[T string | []byte](dst []byte, s T) []byte {
	return append(binary.AppendVarint(append(dst, packedStr), int64(len(s))), s...)
}

// Unpack appends the values that AppendPacked wrote.
func Unpack(dst []Value, s string) []Value {
	for r := packed(s); r != ""; {
		dst = append(dst, r.value())
	}
	return dst
}

// UnpackAt gives one of the values that AppendPacked wrote, counting from 0.
func UnpackAt(s string, place int) Value {
	r := packed(s)
	for range place {
		r.value()
	}
	return r.value()
}

// packed is the unread rest of what AppendPacked wrote.
type packed string

// varint is binary.Varint for a string, which that would have to copy.
func (r *packed) varint() int64 {
	var zigzag uint64
	for i := 0; ; i++ {
		b := (*r)[i]
		if zigzag |= uint64(b&0x7f) << (7 * i & 63); b < 0x80 {
			*r = (*r)[i+1:]
			return int64(zigzag>>1) ^ -int64(zigzag&1)
		}
	}
}

func (r *packed) value() Value {
	tag := (*r)[0]
	*r = (*r)[1:]
	switch tag {
	case packedWord:
		return NewInt(r.varint())
	case packedStr:
		n := r.varint()
		s := string((*r)[:n])
		*r = (*r)[n:]
		return NewStr(s)
	}
	return Null
}
