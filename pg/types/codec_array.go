package types

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/size"
)

// MaxDims is the most dimensions that an array can have.
const MaxDims = 6

// memberSpace is white space in the text of arrays and records.
const memberSpace = " \t\n\r\v\f"

func init() {
	codecs[AnyArray] = &codec{
		parse:        parseArray,
		parseBinary:  parseArrayBinary,
		appendText:   appendArrayText,
		appendBinary: appendArrayBinary,
		appendKey:    unstopped.appendArrayKey,
		conform:      conformArray,
	}
}

// CheckDims refuses the dimensions that PostgreSQL's arrays cannot have.
func CheckDims(dims []Dim) error {
	if len(dims) > MaxDims {
		return errTooManyDims
	}
	for _, d := range dims {
		if d.Lower+d.Len > math.MaxInt32 {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "array lower bound is too large: %d", d.Lower)
		}
	}
	return nil
}

var errTooManyDims = sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)", MaxDims)

func conformArray(t Type, v Value) (Value, error) {
	return MapArray(v, func(elem Value) (Value, error) { return Conform(t.Elem(), elem) })
}

// MapArray converts each element that is not NULL.
func MapArray(array Value, convert func(Value) (Value, error)) (_ Value, err error) {
	var b ArrayBuilder
	for elem := range array.Elements {
		if !elem.IsNull() {
			if elem, err = convert(elem); err != nil {
				return Null, err
			}
		}
		b.Append(elem)
		// A number of two bytes may well become a text of thirty.
		const roomPerElement = 8
		if err := size.Growth(len(array.str)+roomPerElement*b.Len(), b.Size()); err != nil {
			return Null, err
		}
	}
	return b.Array(array.Dims()), nil
}

// The bytes that start each member of a key, and end them all.
const (
	endOfMembers = iota
	valueMember
	nullMember
)

func (s *Settings) appendMemberKey(dst []byte, t Type, v Value) []byte {
	if v.IsNull() {
		return append(dst, nullMember)
	}
	if codecOf(t.OID).appendKey == nil {
		// The type record counts as ordered although a field, such as a json, may not be. Such a field is ordered by
		// its text.
		t = Text.Type()
	}
	return s.AppendKey(append(dst, valueMember), t, v)
}

// appendArrayKey orders by the elements first, and by the shape only among arrays of equal elements.
func (s *Settings) appendArrayKey(dst []byte, t Type, v Value) []byte {
	elemType := t.Elem()
	for elem := range v.Elements {
		if s.Stopped() != nil {
			break
		}
		dst = s.appendMemberKey(dst, elemType, elem)
	}
	return appendShapeKey(append(dst, endOfMembers), v.Dims())
}

// compareArrays agrees with appendArrayKey, but holds the key of at most one element at a time.
func (s *Settings) compareArrays(elemType Type, a, b Value) int {
	aDims, aElems := a.openArray(make([]Dim, 0, 1))
	bDims, bElems := b.openArray(make([]Dim, 0, 1))
	var aKey, bKey []byte
	for aElems != "" && bElems != "" && s.Stopped() == nil {
		switch x, y := aElems.value(), bElems.value(); {
		case x == y:
		case !x.IsNull() && !y.IsNull() && codecOf(elemType.OID).compare != nil:
			if sign := Compare(elemType, x, y); sign != 0 {
				return sign
			}
		default:
			aKey, bKey = s.appendMemberKey(aKey[:0], elemType, x), s.appendMemberKey(bKey[:0], elemType, y)
			if sign := bytes.Compare(aKey, bKey); sign != 0 {
				return sign
			}
		}
	}
	return cmp.Or(cmp.Compare(len(aElems), len(bElems)), bytes.Compare(appendShapeKey(aKey[:0], aDims), appendShapeKey(bKey[:0], bDims)))
}

func appendShapeKey(dst []byte, dims []Dim) []byte {
	dst = append(dst, byte(len(dims)))
	for _, d := range dims {
		dst = binary.BigEndian.AppendUint32(dst, uint32(d.Len))
	}
	for _, d := range dims {
		dst = binary.BigEndian.AppendUint32(dst, uint32(d.Lower-math.MinInt32))
	}
	return dst
}

// appendMemberBinary writes a value after its length, which is -1 for NULL.
func appendMemberBinary(dst []byte, t Type, v Value) []byte {
	dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32)
	if v.IsNull() {
		return dst
	}
	start := len(dst)
	dst = AppendBinary(dst, t, v)
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func appendArrayBinary(dst []byte, t Type, v Value) []byte {
	dims, elemType, hasNulls := v.Dims(), t.Elem(), false
	for elem := range v.Elements {
		hasNulls = hasNulls || elem.IsNull()
	}
	header := []int{len(dims), int(NewBool(hasNulls).Int()), int(elemType.OID)}
	for _, d := range dims {
		header = append(header, d.Len, d.Lower)
	}
	for _, n := range header {
		dst = binary.BigEndian.AppendUint32(dst, uint32(n))
	}
	for elem := range v.Elements {
		dst = appendMemberBinary(dst, elemType, elem)
	}
	return dst
}

var errArrayBinary = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for an array")

// A binaryReader is the unread rest of an array, record, range or bit string in the binary format.
type binaryReader []byte

func (b *binaryReader) number() (n int, ok bool) {
	if len(*b) < 4 {
		return 0, false
	}
	n, *b = int(int32(binary.BigEndian.Uint32(*b))), (*b)[4:]
	return n, true
}

func (b *binaryReader) header(elem OID) (dims []Dim, count int, err error) {
	rank, _ := b.number()
	flags, _ := b.number()
	oid, ok := b.number()
	switch {
	case !ok || rank < 0 || flags&^1 != 0:
		return nil, 0, errArrayBinary
	case rank > MaxDims:
		return nil, 0, errTooManyDims
	case !oidMatches(OID(oid), elem):
		return nil, 0, sqlerr.New(sqlerr.DatatypeMismatch,
			"binary data has array element type %s instead of expected %s", OID(oid), elem)
	}
	dims, count = make([]Dim, rank), min(rank, 1)
	for i := range dims {
		dims[i].Len, _ = b.number()
		if dims[i].Lower, ok = b.number(); !ok || dims[i].Len < 0 {
			return nil, 0, errArrayBinary
		}
		count = min(count*dims[i].Len, math.MaxInt32)
	}
	return dims, count, CheckDims(dims)
}

func parseArrayBinary(t Type, data []byte) (Value, error) {
	b, elemType := binaryReader(data), t.Elem()
	dims, count, err := b.header(elemType.OID)
	if err != nil {
		return Null, err
	}
	array := NewBuffer()
	array.Bytes = appendArrayHeader(array.Bytes, dims, count)
	for range count {
		elem := Null
		length, ok := b.number()
		if !ok || length < -1 || length > len(b) {
			return Null, errArrayBinary
		}
		if length >= 0 {
			if elem, err = ParseBinary(elemType, b[:length]); err != nil {
				return Null, err
			}
			b = b[length:]
		}
		array.Bytes = AppendPacked(array.Bytes, elem)
	}
	if len(b) > 0 {
		return Null, errArrayBinary
	}
	return NewStr(array.Finish()), nil
}
