package rangefn

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

func constructorDefs() []fn.Def {
	defs := fn.Safe(toMultirange, "multirange(anyrange)")
	for _, f := range types.RangeFamilies {
		subtype := f.Subtype.Info().Name
		single := f.Range.Info().Name
		multi := f.Multirange.Info().Name
		defs = slices.Concat(defs,
			fn.Fallible(makeRange, fmt.Sprintf("%s(%s,%[2]s)", single, subtype), fmt.Sprintf("%s(%s,%[2]s,text)", single, subtype)),
			fn.Safe(func(*fn.Call, []types.Value) types.Value { return types.NewMultirange(nil) }, multi+"()"),
			fn.Safe(toMultirange, multi+"("+single+")", "cast("+single+","+multi+")"),
			fn.Fallible(makeMultirange, multi+"(_"+single+")"))
	}
	return append(defs,
		fn.Def{Sig: "range_agg(anyrange)", Safe: true, Aggregate: newCollector},
		fn.Def{Sig: "range_agg(anymultirange)", Safe: true, Aggregate: newCollector})
}

// makeRange takes NULL for an end without a bound.
func makeRange(c *fn.Call, args []types.Value) (types.Value, error) {
	brackets := "[)"
	if len(args) > 2 {
		if args[2].IsNull() {
			return types.Null, sqlerr.New(sqlerr.DataException, "range constructor flags argument must not be null")
		}
		brackets = args[2].Str()
	}
	if !slices.Contains([]string{"[]", "[)", "(]", "()"}, brackets) {
		return types.Null, sqlerr.New(sqlerr.SyntaxError, "invalid range bound flags").
			WithHint(`Valid values are "[]", "[)", "(]", and "()".`)
	}
	r, err := c.Result.OID.RangeFamily().Between(
		types.Bound{Value: args[0], Inclusive: brackets[0] == '['}, types.Bound{Value: args[1], Inclusive: brackets[1] == ']'})
	return types.NewRange(r), err
}

func toMultirange(c *fn.Call, args []types.Value) types.Value {
	return types.NewMultirange(c.Multirange(args[0]))
}

func makeMultirange(c *fn.Call, args []types.Value) (types.Value, error) {
	array := args[0].Array()
	switch {
	case len(array.Dims) > 1:
		return types.Null, sqlerr.New(sqlerr.CardinalityViolation, "multiranges cannot be constructed from multidimensional arrays")
	case slices.Contains(array.Elems, types.Null):
		return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "multirange values cannot contain null members")
	}
	return cover(c, slices.Values(array.Elems))
}

// cover gives the multirange of all that is in any of the ranges or multiranges.
func cover(c *fn.Call, values iter.Seq[types.Value]) (types.Value, error) {
	const rangeBytes = 80
	var ranges []types.Range
	for v := range values {
		ranges = append(ranges, c.Multirange(v)...)
		if err := cmp.Or(c.Stopped(), c.Borrow(fn.Copies*rangeBytes*len(ranges))); err != nil {
			return types.Null, err
		}
	}
	return types.NewMultirange(c.Result.OID.RangeFamily().Coalesce(ranges, &c.Settings)), nil
}

// A collector implements range_agg. It merges the ranges only at the end, as PostgreSQL does, because the order of
// merging decides which of two equal bounds, such as 1.0 and 1.00, is kept.
type collector struct {
	call   *fn.Call
	values types.ArrayBuilder
}

func newCollector(c *fn.Call) fn.Aggregator { return &collector{call: c} }

func (c *collector) Add(args []types.Value) error {
	if !args[0].IsNull() {
		c.values.Append(args[0])
	}
	return nil
}

func (c *collector) Result() (types.Value, error) {
	if c.values.Len() == 0 {
		return types.Null, nil
	}
	return cover(c.call, c.values.List().Elements)
}
