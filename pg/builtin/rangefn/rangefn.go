// Package rangefn implements the functions of ranges and multiranges.
// Most read a range as a multirange of one member, or of none if it is empty, and so serve both.
package rangefn

import (
	"slices"
	"sync"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
)

// Defs lists the functions that this package implements.
func Defs() []fn.Def { return slices.Concat(constructorDefs(), boundDefs(), relationDefs(), setDefs()) }

// operands has the members of a call's two arguments. A slice of them that is passed to a func value cannot stay on the stack, so
// its memory is used again.
type operands struct {
	a, b []types.Range
	room [2]types.Range
}

var spareOperands = sync.Pool{New: func() any { return new(operands) }}

func operandsOf(c *fn.Call, args []types.Value) *operands {
	o := spareOperands.Get().(*operands)
	o.a, o.b = c.AppendMembers(o.room[0:0:1], args[0]), c.AppendMembers(o.room[1:1:2], args[1])
	return o
}

func (o *operands) release() {
	*o = operands{}
	spareOperands.Put(o)
}

// hull is the least range that covers all of the members.
func hull(members []types.Range) types.Range {
	if len(members) == 0 {
		return types.Range{Empty: true}
	}
	return types.Range{Lower: members[0].Lower, Upper: members[len(members)-1].Upper}
}

func boundDefs() []fn.Def {
	reading := func(name string, read func(r types.Range) types.Value) []fn.Def {
		return fn.Safe(func(c *fn.Call, args []types.Value) types.Value { return read(hull(c.Multirange(args[0]))) },
			name+"(anyrange)", name+"(anymultirange)")
	}
	return slices.Concat(
		reading("lower", func(r types.Range) types.Value { return r.Lower.Value }),
		reading("upper", func(r types.Range) types.Value { return r.Upper.Value }),
		reading("isempty", func(r types.Range) types.Value { return types.NewBool(r.Empty) }),
		reading("lower_inc", func(r types.Range) types.Value { return types.NewBool(r.Lower.Inclusive) }),
		reading("upper_inc", func(r types.Range) types.Value { return types.NewBool(r.Upper.Inclusive) }),
		reading("lower_inf", func(r types.Range) types.Value { return types.NewBool(!r.Empty && r.Lower.Value.IsNull()) }),
		reading("upper_inf", func(r types.Range) types.Value { return types.NewBool(!r.Empty && r.Upper.Value.IsNull()) }),
		fn.Safe(func(c *fn.Call, args []types.Value) types.Value {
			return types.NewRange(hull(c.Multirange(args[0])))
		}, "range_merge(anymultirange)"),
		[]fn.Def{{Sig: "unnest(anymultirange)", Safe: true, Rows: unnest}})
}

func unnest(c *fn.Call, args []types.Value, emit func(...types.Value) error) error {
	for _, r := range c.Multirange(args[0]) {
		if err := emit(types.NewRange(r)); err != nil {
			return err
		}
	}
	return nil
}
