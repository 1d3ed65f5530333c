package numberfn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/builtin/numberfn/picture"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

func formatDefs() []fn.Def {
	return slices.Concat(
		fallible("to_char", numericToChar, types.Numeric, types.Text),
		fallible("to_char", int4Type.toChar, types.Int4, types.Text),
		fallible("to_char", int8Type.toChar, types.Int8, types.Text),
		fallible("to_char", floatToChar(types.Float4), types.Float4, types.Text),
		fallible("to_char", floatToChar(types.Float8), types.Float8, types.Text),
		fallible("to_number", toNumber, types.Text, types.Text),
		safe("pg_size_pretty", func(args []types.Value) types.Value {
			return prettySize(numeric.FromInt(args[0].Int()))
		}, types.Int8),
		safe("pg_size_pretty", func(args []types.Value) types.Value { return prettySize(args[0].Str()) }, types.Numeric))
}

func numericToChar(_ *fn.Call, args []types.Value) (types.Value, error) {
	x, pattern := args[0].Str(), args[1].Str()
	if isRoman(pattern) {
		if _, err := int4Type.fromNumeric(args[0]); err != nil {
			return types.Null, err
		}
	}
	return types.StrResult(picture.FormatNumeric(x, pattern, shiftNumeric))
}

func isRoman(pattern string) bool {
	return (strings.Contains(pattern, "R") || strings.Contains(pattern, "r")) && picture.IsRoman(pattern)
}

func shiftNumeric(x string, places int) (string, error) {
	if places == 0 || !numeric.IsFinite(x) {
		return x, nil
	}
	return numeric.Parse(x + "e" + strconv.Itoa(places))
}

func (t integer) toChar(_ *fn.Call, args []types.Value) (types.Value, error) {
	n, pattern := args[0].Int(), args[1].Str()
	if isRoman(pattern) {
		if _, err := int4Type.checked(n, true); err != nil {
			return types.Null, err
		}
	}
	if t == int4Type && picture.IsScientific(pattern) {
		// PostgreSQL formats an integer with EEEE as a float8, so a half rounds to the even digit: to_char(25, '9EEEE')
		// is 2e+01.
		return types.StrResult(picture.FormatFloat(float64(n), types.Float8, pattern))
	}
	return types.StrResult(picture.FormatNumeric(numeric.FromInt(n), pattern, func(_ string, places int) (string, error) {
		factor, err := t.checked(numeric.ToInt("1" + strings.Repeat("0", places)))
		if err != nil {
			return "", err
		}
		if t == int4Type {
			// PostgreSQL lets this product wrap around.
			return numeric.FromInt(int64(int32(n * factor.Int()))), nil
		}
		product, err := t.checked(mulInt(n, factor.Int()))
		return numeric.FromInt(product.Int()), err
	}))
}

func floatToChar(t types.OID) fn.Eval {
	return func(_ *fn.Call, args []types.Value) (types.Value, error) {
		return types.StrResult(picture.FormatFloat(args[0].Float(), t, args[1].Str()))
	}
}

func toNumber(_ *fn.Call, args []types.Value) (types.Value, error) {
	if args[1].Str() == "" {
		return types.Null, nil
	}
	return types.StrResult(picture.Read(args[0].Str(), args[1].Str()))
}

// prettySize picks the first unit in which the size is under 10240. No step here can fail.
func prettySize(size string) types.Value {
	if numeric.Compare(numeric.Abs(size), "10240") < 0 {
		return types.NewStr(size + " bytes")
	}
	units := []string{"kB", "MB", "GB", "TB", "PB"}
	halves, _ := numeric.Quo(size, "512")
	for len(units) > 1 && numeric.Compare(numeric.Abs(halves), "20479") >= 0 {
		halves, _ = numeric.Quo(halves, "1024")
		units = units[1:]
	}
	halves, _ = numeric.Add(halves, signNumeric(halves))
	size, _ = numeric.Quo(halves, "2")
	return types.NewStr(size + " " + units[0])
}
