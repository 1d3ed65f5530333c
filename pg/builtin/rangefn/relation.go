package rangefn

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
)

// A relation tests two lists of members.
type relation func(f types.RangeFamily, a, b []types.Range) bool

func relationDefs() []fn.Def {
	return slices.Concat(
		relation(contains).defs("@>", "contains"),
		relation(func(f types.RangeFamily, a, b []types.Range) bool { return contains(f, b, a) }).defs("<@", "contained_by"),
		relation(func(f types.RangeFamily, a, b []types.Range) bool { return len(intersect(f, a, b)) > 0 }).defs("&&", "overlaps"),
		ofHulls(before).defs("<<", "before"),
		ofHulls(func(f types.RangeFamily, a, b types.Range) bool { return before(f, b, a) }).defs(">>", "after"),
		ofHulls(func(f types.RangeFamily, a, b types.Range) bool {
			return f.CompareBounds(a.Upper, b.Upper) <= 0
		}).defs("&<", "overleft"),
		ofHulls(func(f types.RangeFamily, a, b types.Range) bool {
			return f.CompareBounds(a.Lower, b.Lower) >= 0
		}).defs("&>", "overright"),
		ofHulls(func(f types.RangeFamily, a, b types.Range) bool {
			return f.Meets(a.Upper, b.Lower) || f.Meets(b.Upper, a.Lower)
		}).defs("-|-", "adjacent"),
		fn.Safe(containsElement(0, 1), "@>(anyrange,anyelement)", "@>(anymultirange,anyelement)",
			"range_contains_elem(anyrange,anyelement)", "multirange_contains_elem(anymultirange,anyelement)"),
		fn.Safe(containsElement(1, 0), "<@(anyelement,anyrange)", "<@(anyelement,anymultirange)",
			"elem_contained_by_range(anyelement,anyrange)", "elem_contained_by_multirange(anyelement,anymultirange)"))
}

// defs defines the operator for ranges and multiranges on either side, and the functions behind it, such as range_before_multirange.
func (holds relation) defs(operator, word string) []fn.Def {
	var sigs []string
	for _, left := range []string{"range", "multirange"} {
		for _, right := range []string{"range", "multirange"} {
			name, args := left+"_"+word+"_"+right, "(any"+left+",any"+right+")"
			if left == "range" && right == "range" {
				name = "range_" + word
			}
			sigs = append(sigs, operator+args, name+args)
		}
	}
	return fn.Safe(func(c *fn.Call, args []types.Value) types.Value {
		o := operandsOf(c, args)
		defer o.release()
		return types.NewBool(holds(c.Args[0].OID.RangeFamily(), o.a, o.b))
	}, sigs...)
}

// ofHulls makes a relation that looks only at the outer bounds, and never holds for an empty side.
func ofHulls(holds func(f types.RangeFamily, a, b types.Range) bool) relation {
	return func(f types.RangeFamily, a, b []types.Range) bool {
		return len(a) > 0 && len(b) > 0 && holds(f, hull(a), hull(b))
	}
}

func before(f types.RangeFamily, a, b types.Range) bool { return f.CompareBounds(a.Upper, b.Lower) < 0 }

func contains(f types.RangeFamily, outer, inner []types.Range) bool {
	for _, r := range inner {
		for len(outer) > 0 && before(f, outer[0], r) {
			outer = outer[1:]
		}
		if len(outer) == 0 || f.CompareBounds(outer[0].Lower, r.Lower) > 0 || f.CompareBounds(outer[0].Upper, r.Upper) < 0 {
			return false
		}
	}
	return true
}

// containsElement implements @> and <@ with an element. container and element are the indexes of the two arguments.
func containsElement(container, element int) func(*fn.Call, []types.Value) types.Value {
	return func(c *fn.Call, args []types.Value) types.Value {
		point := types.Bound{Value: args[element], Inclusive: true}
		family := c.Args[container].OID.RangeFamily()
		return types.NewBool(contains(family, c.Multirange(args[container]), []types.Range{{Lower: point, Upper: point}}))
	}
}
