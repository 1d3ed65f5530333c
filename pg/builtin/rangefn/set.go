package rangefn

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/aggregatefn"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// An operation is a set operation on the members of two multiranges.
type operation func(f types.RangeFamily, a, b []types.Range) []types.Range

func setDefs() []fn.Def {
	const ranges, multiranges = "(anyrange,anyrange)", "(anymultirange,anymultirange)"
	intersection := operation(intersect)
	return slices.Concat(
		fn.Safe(operation(unite).apply, "+"+multiranges, "multirange_union"+multiranges),
		fn.Safe(operation(subtract).apply, "-"+multiranges, "multirange_minus"+multiranges),
		fn.Safe(intersection.apply, "*"+multiranges, "multirange_intersect"+multiranges, "*"+ranges, "range_intersect"+ranges),
		fn.Safe(operation(span).apply, "range_merge"+ranges),
		fn.Fallible(operation(uniteRanges).contiguous("union"), "+"+ranges, "range_union"+ranges),
		fn.Fallible(operation(subtract).contiguous("difference"), "-"+ranges, "range_minus"+ranges),
		intersection.aggregate("range_intersect_agg(anyrange)"), intersection.aggregate("range_intersect_agg(anymultirange)"))
}

// apply gives a value of the call's type. If that is a range, the operation gives at most one member.
func (op operation) apply(c *fn.Call, args []types.Value) types.Value {
	f, o := c.Result.OID.RangeFamily(), operandsOf(c, args)
	defer o.release()
	members := op(f, o.a, o.b)
	if c.Result.OID == f.Range {
		return types.NewRange(hull(members))
	}
	return types.NewMultirange(members)
}

// contiguous is apply for an operation on ranges that can leave a gap.
func (op operation) contiguous(name string) fn.Eval {
	return func(c *fn.Call, args []types.Value) (types.Value, error) {
		members := op(c.Result.OID.RangeFamily(), c.Multirange(args[0]), c.Multirange(args[1]))
		if len(members) > 1 {
			return types.Null, sqlerr.New(sqlerr.DataException, "result of range %s would not be contiguous", name)
		}
		return types.NewRange(hull(members)), nil
	}
}

func (op operation) aggregate(sig string) []fn.Def {
	d := aggregatefn.Reducing(sig, func(c *fn.Call, args []types.Value) (types.Value, error) { return op.apply(c, args), nil })
	d.Safe = true
	return []fn.Def{d}
}

func unite(f types.RangeFamily, a, b []types.Range) []types.Range {
	return f.Coalesce(slices.Concat(a, b), nil)
}

// span takes at most one member on each side.
func span(f types.RangeFamily, a, b []types.Range) []types.Range {
	if len(a) == 0 || len(b) == 0 {
		return slices.Concat(a, b)
	}
	return []types.Range{f.Span(a[0], b[0])}
}

// uniteRanges differs from unite in which of two equal bounds it keeps.
func uniteRanges(f types.RangeFamily, a, b []types.Range) []types.Range {
	if members := unite(f, a, b); len(members) > 1 {
		return members
	}
	return span(f, a, b)
}

// intersect keeps a's bound where two are equal.
func intersect(f types.RangeFamily, a, b []types.Range) (members []types.Range) {
	for len(a) > 0 && len(b) > 0 {
		common := a[0]
		if f.CompareBounds(b[0].Lower, common.Lower) > 0 {
			common.Lower = b[0].Lower
		}
		if f.CompareBounds(b[0].Upper, common.Upper) < 0 {
			common.Upper, b = b[0].Upper, b[1:]
		} else {
			a = a[1:]
		}
		if f.CompareBounds(common.Lower, common.Upper) <= 0 {
			members = append(members, common)
		}
	}
	return members
}

func subtract(f types.RangeFamily, a, b []types.Range) []types.Range { return intersect(f, a, gaps(b)) }

// gaps lists what lies before, between and after the members.
func gaps(members []types.Range) (between []types.Range) {
	gap := types.Range{Upper: types.Bound{IsUpper: true}}
	for _, r := range members {
		if !r.Lower.Value.IsNull() {
			between = append(between, types.Range{Lower: gap.Lower, Upper: r.Lower.Complement()})
		}
		if r.Upper.Value.IsNull() {
			return between
		}
		gap.Lower = r.Upper.Complement()
	}
	return append(between, gap)
}
