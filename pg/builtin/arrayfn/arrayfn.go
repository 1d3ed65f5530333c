// Package arrayfn implements the functions of arrays and records.
package arrayfn

import (
	"cmp"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// Defs lists the functions that this package implements.
func Defs() []fn.Def { return slices.Concat(readDefs(), buildDefs(), searchDefs(), recordDefs()) }

func readDefs() []fn.Def {
	return []fn.Def{
		{Sig: "array_length(anyarray,int4)", Safe: true, Eval: ofDimension(func(d types.Dim) int { return d.Len })},
		{Sig: "array_lower(anyarray,int4)", Safe: true, Eval: ofDimension(func(d types.Dim) int { return d.Lower })},
		{Sig: "array_upper(anyarray,int4)", Safe: true, Eval: ofDimension(func(d types.Dim) int { return d.Lower + d.Len - 1 })},
		{Sig: "array_ndims(anyarray)", Safe: true, Eval: ofShape(func(dims []types.Dim) types.Value { return integer(len(dims)) })},
		{Sig: "array_dims(anyarray)", Safe: true, Eval: ofShape(func(dims []types.Dim) types.Value {
			return types.NewStr(string(types.AppendBounds(nil, dims)))
		})},
		{Sig: "cardinality(anyarray)", Safe: true, Eval: cardinality},
		{Sig: "array_to_string(anyarray,text)", Safe: true, Eval: toString},
		{Sig: "array_to_string(anyarray,text,text)", Safe: true, Eval: toString},
		{Sig: "unnest(anyarray)", Safe: true, Rows: unnest},
		{Sig: "generate_subscripts(anyarray,int4)", Safe: true, Rows: subscripts},
		{Sig: "generate_subscripts(anyarray,int4,bool)", Safe: true, Rows: subscripts},
	}
}

func integer(n int) types.Value { return types.NewInt(int64(n)) }

// dimension returns the dimension of the array args[0] whose number, counted from 1, is args[1].
func dimension(args []types.Value) (types.Dim, bool) {
	dims, n := args[0].Dims(), int(args[1].Int())
	if n < 1 || n > len(dims) {
		return types.Dim{}, false
	}
	return dims[n-1], true
}

func ofDimension(measure func(types.Dim) int) fn.Eval {
	return func(_ *fn.Call, args []types.Value) (types.Value, error) {
		if d, ok := dimension(args); ok {
			return integer(measure(d)), nil
		}
		return types.Null, nil
	}
}

func ofShape(describe func([]types.Dim) types.Value) fn.Eval {
	return func(_ *fn.Call, args []types.Value) (types.Value, error) {
		if dims := args[0].Dims(); len(dims) > 0 {
			return describe(dims), nil
		}
		return types.Null, nil
	}
}

func cardinality(_ *fn.Call, args []types.Value) (types.Value, error) {
	return integer(types.Cardinality(args[0].Dims())), nil
}

func toString(c *fn.Call, args []types.Value) (types.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return types.Null, nil
	}
	out := types.NewBuffer()
	separator, elemType := "", c.Args[0].Elem()
	for elem := range args[0].Elements {
		switch {
		case !elem.IsNull():
			out.Bytes = types.AppendText(append(out.Bytes, separator...), elemType, elem, &c.Settings)
		case len(args) > 2 && !args[2].IsNull():
			out.Bytes = append(append(out.Bytes, separator...), args[2].Str()...)
		default:
			continue
		}
		if err := cmp.Or(c.Stopped(), c.MakeRoom(len(out.Bytes))); err != nil {
			return types.Null, err
		}
		separator = args[1].Str()
	}
	return types.NewStr(out.Finish()), nil
}

func unnest(_ *fn.Call, args []types.Value, emit func(...types.Value) error) error {
	row := make([]types.Value, 1)
	for row[0] = range args[0].Elements {
		if err := emit(row...); err != nil {
			return err
		}
	}
	return nil
}

func subscripts(_ *fn.Call, args []types.Value, emit func(...types.Value) error) error {
	d, _ := dimension(args)
	for i := range d.Len {
		if len(args) > 2 && args[2].Bool() {
			i = d.Len - 1 - i
		}
		if err := emit(integer(d.Lower + i)); err != nil {
			return err
		}
	}
	return nil
}

// checkOrdered refuses the types, such as json, that have no equality.
func checkOrdered(t types.OID) error {
	if t.Ordered() {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "could not identify an equality operator for type %s", t)
}
