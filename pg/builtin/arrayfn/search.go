package arrayfn

import (
	"math"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// None of these is Safe, since the elements may be of a type without equality.
func searchDefs() []fn.Def {
	return []fn.Def{
		{Sig: "@>(anyarray,anyarray)", Eval: membership(0, true)},
		{Sig: "<@(anyarray,anyarray)", Eval: membership(1, true)},
		{Sig: "&&(anyarray,anyarray)", Eval: membership(1, false)},
		{Sig: "array_position(anycompatiblearray,anycompatible)", Eval: position},
		{Sig: "array_position(anycompatiblearray,anycompatible,int4)", Eval: position},
		{Sig: "array_positions(anycompatiblearray,anycompatible)", Eval: positions},
		{Sig: "array_remove(anycompatiblearray,anycompatible)", Eval: remove},
		{Sig: "array_replace(anycompatiblearray,anycompatible,anycompatible)", Eval: replace},
	}
}

// membership implements @>, <@ and &&. It tests whether args[holder] contains all (or any) of the other array's
// elements. A NULL element matches nothing.
func membership(holder int, all bool) fn.Eval {
	return func(c *fn.Call, args []types.Value) (types.Value, error) {
		t := c.Args[0].Elem()
		if err := checkOrdered(t.OID); err != nil {
			return types.Null, err
		}
		compare := func(a, b types.Value) int {
			if c.Stopped() != nil {
				return 0
			}
			return c.Compare(t, a, b)
		}
		held := slices.DeleteFunc(args[holder].AppendElements(make([]types.Value, 0, 8)), types.Value.IsNull)
		slices.SortFunc(held, compare)
		for elem := range args[1-holder].Elements {
			if err := c.Stopped(); err != nil {
				return types.Null, err
			}
			found := false
			if !elem.IsNull() {
				_, found = slices.BinarySearchFunc(held, elem, compare)
			}
			if found != all {
				return types.NewBool(found), nil
			}
		}
		return types.NewBool(all), nil
	}
}

// find lists the places, from 0, of the elements that are not distinct from wanted.
func find(c *fn.Call, a types.Array, wanted types.Value) (places []int, err error) {
	t := c.Args[0].Elem()
	if err := checkOrdered(t.OID); err != nil && len(a.Elems) > 0 {
		return nil, err
	}
	for i, elem := range a.Elems {
		if err := c.Stopped(); err != nil {
			return nil, err
		}
		if elem == wanted || !elem.IsNull() && !wanted.IsNull() && c.Compare(t, elem, wanted) == 0 {
			places = append(places, i)
		}
	}
	return places, nil
}

// findSubscripts is find for a one-dimensional array. It returns subscripts, which start at the array's lower bound.
func findSubscripts(c *fn.Call, a types.Array, wanted types.Value) ([]types.Value, error) {
	if len(a.Dims) > 1 {
		return nil, sqlerr.Unsupported("searching for elements in multidimensional arrays")
	}
	if wanted.IsNull() && !slices.Contains(a.Elems, types.Null) {
		return nil, nil
	}
	places, err := find(c, a, wanted)
	return lists.Map(places, func(place int) types.Value { return integer(a.Dims[0].Lower + place) }), err
}

func position(c *fn.Call, args []types.Value) (types.Value, error) {
	a, from := args[0].Array(), types.NewInt(math.MinInt32)
	if len(args) > 2 {
		from = args[2]
	}
	found, err := findSubscripts(c, a, args[1])
	switch {
	case err != nil || len(a.Elems) == 0 || args[1].IsNull() && len(found) == 0:
		return types.Null, err
	case from.IsNull():
		return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
	}
	for _, subscript := range found {
		if subscript.Int() >= from.Int() {
			return subscript, nil
		}
	}
	return types.Null, nil
}

func positions(c *fn.Call, args []types.Value) (types.Value, error) {
	if args[0].IsNull() {
		return types.Null, nil
	}
	found, err := findSubscripts(c, args[0].Array(), args[1])
	return types.NewList(found), err
}

func remove(c *fn.Call, args []types.Value) (types.Value, error) {
	a := args[0].Array()
	if len(a.Dims) > 1 {
		return types.Null, sqlerr.Unsupported("removing elements from multidimensional arrays")
	}
	places, err := find(c, a, args[1])
	if len(places) == 0 {
		return args[0], err
	}
	kept := a.Elems[:0]
	for i, elem := range a.Elems {
		if len(places) > 0 && places[0] == i {
			places = places[1:]
		} else {
			kept = append(kept, elem)
		}
	}
	a.Dims[0].Len, a.Elems = len(kept), kept
	return types.NewArray(a), nil
}

func replace(c *fn.Call, args []types.Value) (types.Value, error) {
	a := args[0].Array()
	places, err := find(c, a, args[1])
	if len(places) == 0 {
		return args[0], err
	}
	for _, place := range places {
		a.Elems[place] = args[2]
	}
	return checkedArray(c, a)
}
