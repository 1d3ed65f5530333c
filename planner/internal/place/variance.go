package place

import (
	"strings"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
	"github.com/pgweave/pgweave/planner/plan"
)

// fromSums has, for variance and each of its kin, the function that computes it from a count, a sum and a sum of squares.
// Only the engine has these functions.
var fromSums = map[string]*builtin.Func{}

func init() {
	for _, name := range []string{"variance", "var_samp", "var_pop", "stddev", "stddev_samp", "stddev_pop"} {
		isSample, isRoot := !strings.HasSuffix(name, "_pop"), strings.HasPrefix(name, "stddev")
		f := &builtin.Func{Name: name + "_of_sums", Args: []types.OID{types.Int8, types.Numeric, types.Numeric}, Result: types.Numeric, Strict: true}
		f.Safe, f.Eval = true, func(_ *fn.Call, args []types.Value) (types.Value, error) {
			count, freedom := args[0].Int(), args[0].Int()
			if isSample {
				freedom--
			}
			if freedom <= 0 {
				return types.Null, nil
			}
			var sum, squares numeric.Sum
			sum.Add(args[1].Str())
			squares.Add(args[2].Str())
			return types.StrResult(numeric.Variance(&sum, &squares, count, freedom, isRoot))
		}
		fromSums[name] = f
	}
}

// isExactVariance reports whether a call is a variance or a standard deviation that its sums give digit for digit. That of
// floats is not: their sums cancel.
func isExactVariance(c plan.AggregateCall) bool {
	return fromSums[c.Func.Name] != nil && c.Func.Remote == nil && isBounded(c.Args[0])
}

func (s *split) variance(c plan.AggregateCall) plan.Expr {
	x := unwidened(c.Args[0])
	of := func(f *builtin.Func, arg plan.Expr) plan.AggregateCall {
		return plan.AggregateCall{Column: c.Column, Func: f, Args: []plan.Expr{arg}, Filter: c.Filter}
	}
	args := []plan.Expr{s.count(of(plan.CountOf(), x), true), exact(s.sum(of(nil, x))), exact(s.sum(of(nil, times(x, x))))}
	return &plan.Call{Func: fromSums[c.Func.Name], Args: args, Typ: c.Column.Typ}
}
