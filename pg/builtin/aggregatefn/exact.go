package aggregatefn

import (
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// A varianceKind is one of the aggregates for variance and standard deviation.
type varianceKind struct {
	name string
	// correction is subtracted from the row count in the divisor: 1 for a sample, 0 for a population.
	correction int64
	root       bool
}

var varianceKinds = []varianceKind{
	{"var_pop", 0, false}, {"var_samp", 1, false}, {"variance", 1, false},
	{"stddev_pop", 0, true}, {"stddev_samp", 1, true}, {"stddev", 1, true},
}

func exactDefs() []fn.Def {
	var defs []fn.Def
	for _, t := range []types.OID{types.Int2, types.Int4, types.Int8, types.Numeric} {
		// A sum of integers cannot overflow a numeric, so those aggregates are Safe.
		integers := t != types.Numeric
		define := func(name string, start factory) {
			defs = append(defs, fn.Def{Sig: fn.Signature(name, t), Safe: integers, Aggregate: start})
		}
		if t == types.Int8 || t == types.Numeric {
			define("sum", func(*fn.Call) fn.Aggregator { return &exactSum{integers: integers} })
		}
		define("avg", func(*fn.Call) fn.Aggregator { return &exactSum{integers: integers, average: true} })
		for _, s := range varianceKinds {
			define(s.name, func(*fn.Call) fn.Aggregator { return &exactVariance{varianceKind: s, integers: integers} })
		}
	}
	return defs
}

// An exactSum is the sum or the average of integers or numerics.
type exactSum struct {
	integers, average bool
	count             int64
	sum               numeric.Sum
}

func (s *exactSum) Add(args []types.Value) error {
	switch {
	case args[0].IsNull():
		return nil
	case s.integers:
		s.sum.AddInt(args[0].Int())
	default:
		s.sum.Add(args[0].Str())
	}
	s.count++
	return nil
}

func (s *exactSum) Merge(other fn.Aggregator) {
	o := other.(*exactSum)
	s.count += o.count
	s.sum.Merge(&o.sum)
}

func (s *exactSum) Size() int { return 16 + s.sum.Size() }

// fixedSum gives one of the sums of a compact state, which follow the count of its rows.
func fixedSum(state []uint64, place int) *numeric.FixedSum {
	return (*numeric.FixedSum)(state[1+place*numeric.FixedSumWords:])
}

func (s *exactSum) Words() int { return 1 + numeric.FixedSumWords }

func (s *exactSum) AddTo(state []uint64, args []types.Value) bool {
	return addAsShort(s, s.integers, state, args[0])
}

func addAsShort(to fn.ShortAdder, isInteger bool, state []uint64, v types.Value) bool {
	switch {
	case v.IsNull():
		return true
	case isInteger:
		return to.AddShortTo(state, numeric.Scaled(v.Int(), 0))
	}
	x, ok := numeric.ShortOf(v.Str())
	return ok && to.AddShortTo(state, x)
}

func (s *exactSum) AddShortTo(state []uint64, x numeric.Short) bool {
	if !fixedSum(state, 0).Add(x) {
		return false
	}
	state[0]++
	return true
}

func (s *exactSum) MergeInto(state, other []uint64) bool {
	if !fixedSum(state, 0).Merge(fixedSum(other, 0)) {
		return false
	}
	state[0] += other[0]
	return true
}

func (s *exactSum) Load(state []uint64) { s.count, s.sum.Fixed = int64(state[0]), *fixedSum(state, 0) }

func (s *exactSum) Result() (types.Value, error) {
	if s.count == 0 {
		return types.Null, nil
	}
	total, err := s.sum.Total()
	if err == nil && s.average {
		total, err = numeric.Div(total, numeric.FromInt(s.count))
	}
	return types.StrResult(total, err)
}

// An exactVariance computes a variance or standard deviation of integers or numerics.
type exactVariance struct {
	varianceKind
	integers     bool
	count        int64
	sum, squares numeric.Sum
}

func (s *exactVariance) number(v types.Value) string {
	if s.integers {
		return numeric.FromInt(v.Int())
	}
	return v.Str()
}

func (s *exactVariance) Add(args []types.Value) error {
	if args[0].IsNull() {
		return nil
	}
	x := s.number(args[0])
	s.count++
	s.sum.Add(x)
	if numeric.IsFinite(x) {
		s.squares.AddSquare(x)
	}
	return nil
}

func (s *exactVariance) Merge(other fn.Aggregator) {
	o := other.(*exactVariance)
	s.count += o.count
	s.sum.Merge(&o.sum)
	s.squares.Merge(&o.squares)
}

func (s *exactVariance) Size() int { return 48 + s.sum.Size() + s.squares.Size() }

func (s *exactVariance) Words() int { return 1 + 2*numeric.FixedSumWords }

func (s *exactVariance) AddTo(state []uint64, args []types.Value) bool {
	return addAsShort(s, s.integers, state, args[0])
}

func (s *exactVariance) AddShortTo(state []uint64, x numeric.Short) bool {
	sum := *fixedSum(state, 0)
	if !sum.Add(x) || !fixedSum(state, 1).AddSquare(x) {
		return false
	}
	state[0], *fixedSum(state, 0) = state[0]+1, sum
	return true
}

func (s *exactVariance) MergeInto(state, other []uint64) bool {
	sum := *fixedSum(state, 0)
	if !sum.Merge(fixedSum(other, 0)) || !fixedSum(state, 1).Merge(fixedSum(other, 1)) {
		return false
	}
	state[0], *fixedSum(state, 0) = state[0]+other[0], sum
	return true
}

func (s *exactVariance) Load(state []uint64) {
	s.count, s.sum.Fixed, s.squares.Fixed = int64(state[0]), *fixedSum(state, 0), *fixedSum(state, 1)
}

func (s *exactVariance) Result() (types.Value, error) {
	if s.count <= s.correction {
		return types.Null, nil
	}
	return types.StrResult(numeric.Variance(&s.sum, &s.squares, s.count, s.count-s.correction, s.root))
}
