package builtin

import (
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/size"
)

const maxDimensions = 6

func makeArray(c *fn.Call, args []types.Value) (types.Value, error) {
	if len(args) == 0 || !c.Args[0].OID.IsArray() {
		return types.NewList(args), nil
	}
	inner := args[0].Dims()
	if len(inner) >= maxDimensions {
		return types.Null, sqlerr.New(sqlerr.ProgramLimitExceeded,
			"number of array dimensions (%d) exceeds the maximum allowed (%d)", len(inner)+1, maxDimensions)
	}
	var stacked types.ArrayBuilder
	for _, arg := range args {
		if !slices.Equal(arg.Dims(), inner) {
			return types.Null, sqlerr.New(sqlerr.ArraySubscriptError,
				"multidimensional arrays must have array expressions with matching dimensions")
		}
		for elem := range arg.Elements {
			stacked.Append(elem)
		}
	}
	return stacked.Array(append([]types.Dim{{Lower: 1, Len: len(args)}}, inner...)), nil
}

func subscript(_ *fn.Call, args []types.Value) (types.Value, error) {
	dims, at := args[0].Dims(), 0
	if len(dims) != len(args)-1 {
		return types.Null, nil
	}
	for i, d := range dims {
		index := int(args[i+1].Int()) - d.Lower
		if index < 0 || index >= d.Len {
			return types.Null, nil
		}
		at = at*d.Len + index
	}
	for elem := range args[0].Elements {
		if at == 0 {
			return elem, nil
		}
		at--
	}
	return types.Null, nil
}

func slice(_ *fn.Call, args []types.Value) (types.Value, error) {
	array, bounds := args[0].Array(), args[1:]
	if len(bounds)/2 > len(array.Dims) {
		return types.NewList(nil), nil
	}
	var cut types.Array
	offsets := []int{0}
	for i, d := range array.Dims {
		from, to := 0, d.Len
		if 2*i < len(bounds) {
			from = max(from, int(bounds[2*i].Int())-d.Lower)
			to = min(to, int(bounds[2*i+1].Int())-d.Lower+1)
		}
		deeper := make([]int, 0, len(offsets)*max(to-from, 0))
		for _, offset := range offsets {
			for index := from; index < to; index++ {
				deeper = append(deeper, offset*d.Len+index)
			}
		}
		offsets = deeper
		cut.Dims = append(cut.Dims, types.Dim{Lower: 1, Len: to - from})
	}
	cut.Elems = array.Elems[:0] // The offsets rise, so no element is overwritten before it is read.
	for _, offset := range offsets {
		cut.Elems = append(cut.Elems, array.Elems[offset])
	}
	return types.NewArray(cut), nil
}

func makeRow(c *fn.Call, args []types.Value) (types.Value, error) {
	fields := make([]types.Field, len(args)/2)
	for i := range fields {
		fields[i] = types.Field{Name: args[2*i].Str(), OID: c.Args[2*i+1].OID, Value: args[2*i+1]}
	}
	record := types.NewRecord(fields)
	if !slices.ContainsFunc(c.Args, func(t types.Type) bool { return t.OID.ElemOrSelf().IsRecord() }) {
		return record, nil
	}
	return record, size.Growth(len(record.Str()), escapesIn(types.Record, record, 1))
}

// escapesIn bounds the quotes and backslashes in a value's text, if each of its own is written so many times. Every record or array
// around a value doubles them, so ROW(ROW(...)) nested forty deep would print as a terabyte.
func escapesIn(oid types.OID, v types.Value, times int) (count int) {
	if times > size.MaxBytes || v.IsNull() {
		return times
	}
	switch count = 2 * times; {
	case oid.IsArray():
		for elem := range v.Elements {
			count += escapesIn(oid.ElemOrSelf(), elem, 2*times)
		}
	case oid.IsRecord():
		for _, f := range v.Fields() {
			count += escapesIn(f.OID, f.Value, 2*times)
		}
	default:
		count = times * (2 + strings.Count(v.Str(), `"`) + strings.Count(v.Str(), `\`))
	}
	return count
}

func fieldOf(_ *fn.Call, args []types.Value) (types.Value, error) {
	return args[0].Fields()[args[1].Int()].Value, nil
}
