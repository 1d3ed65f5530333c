package place

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// isPercentile reports whether a call is mode, or a percentile whose fractions are valid constants.
func isPercentile(c plan.AggregateCall) bool {
	if c.Func.Kind != builtin.OrderedSet || c.Func.Aggregate == nil {
		return false
	}
	if c.Func.DirectArgs == 0 {
		return true
	}
	constant, ok := c.Args[0].(*plan.Const)
	if !ok || constant.Value.IsNull() {
		return false
	}
	fractions := []types.Value{constant.Value}
	if constant.Typ.OID.IsArray() {
		fractions = slices.Collect(constant.Value.Elements)
	}
	isValid := func(v types.Value) bool { return v.Float() >= 0 && v.Float() <= 1 }
	return !slices.ContainsFunc(fractions, func(v types.Value) bool { return !isValid(v) })
}

// percentile has the source send each value once, with the number of its rows.
func (s *split) percentile(c plan.AggregateCall) plan.Expr {
	c = s.callAbove(c, false)
	weight, _ := s.weight(nil)
	c.Func, c.Args = weighted(c.Func), append(slices.Clip(c.Args), weight)
	return s.combine(c)
}

// weighted makes an aggregate with one more argument, which says how many rows a row stands for. Only the engine has it.
func weighted(f *builtin.Func) *builtin.Func {
	w := &builtin.Func{Name: "weighted_" + f.Name, Kind: builtin.Aggregate, Args: append(slices.Clip(f.Args), types.Int8), Result: f.Result}
	w.Aggregate = func(c *fn.Call) fn.Aggregator {
		site := *c
		site.Args = c.Args[:len(f.Args)]
		return &repeater{Aggregator: f.Aggregate(&site), env: c.Env}
	}
	return w
}

// A repeater adds each row as often as its last argument says.
type repeater struct {
	fn.Aggregator
	env *fn.Env
}

func (r *repeater) Add(args []types.Value) error {
	const betweenChecks = 1 << 16
	last := len(args) - 1
	for left := args[last].Int(); left > 0; left-- {
		if err := r.Aggregator.Add(args[:last]); err != nil {
			return err
		}
		if left%betweenChecks == 0 && r.env.Context.Err() != nil {
			return r.env.Context.Err()
		}
	}
	return nil
}
