package aggregatefn

import (
	"math"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/builtin/numberfn"
	"github.com/pgweave/pgweave/pg/types"
)

// floatDefs lists the aggregates of floats. None is a Merger, since the order of rows decides how the result rounds.
func floatDefs() []fn.Def {
	var defs []fn.Def
	for _, t := range []types.OID{types.Float4, types.Float8} {
		define := func(name string, start factory) {
			defs = append(defs, fn.Def{Sig: fn.Signature(name, t), Aggregate: start})
		}
		define("sum", func(*fn.Call) fn.Aggregator { return &floatSum{t: t} })
		define("avg", func(*fn.Call) fn.Aggregator { return &floatMoments{finish: moments.mean} })
		for _, s := range varianceKinds {
			finish := s.ofFloats
			define(s.name, func(*fn.Call) fn.Aggregator { return &floatMoments{finish: finish} })
		}
	}
	return defs
}

type floatSum struct {
	t   types.OID
	sum types.Value
}

func (s *floatSum) Add(args []types.Value) (err error) {
	if s.sum.IsNull() {
		s.sum = args[0]
	} else if !args[0].IsNull() {
		s.sum, err = numberfn.AddFloats(s.t, s.sum.Float(), args[0].Float())
	}
	return err
}

func (s *floatSum) Result() (types.Value, error) { return s.sum, nil }

func (s *floatSum) save() snapshot {
	return snapshot{uint64(types.NewBool(!s.sum.IsNull()).Int()), uint64(s.sum.Int())}
}

func (s *floatSum) restore(saved snapshot) { s.sum = keptIn(saved[:]) }

// moments is the count and sum of some floats, and the sum of their squared distances from the mean.
// It follows Youngs and Cramer, as PostgreSQL does.
type moments struct{ n, sum, squares float64 }

func (m moments) save(words []uint64) {
	words[0], words[1], words[2] = math.Float64bits(m.n), math.Float64bits(m.sum), math.Float64bits(m.squares)
}

func savedMoments(words []uint64) moments {
	return moments{math.Float64frombits(words[0]), math.Float64frombits(words[1]), math.Float64frombits(words[2])}
}

func isInf(f float64) bool { return math.IsInf(f, 0) }

// add counts x. It returns x's distance from the new mean, multiplied by the count, and whether x or the earlier sum
// was infinite, in which case an infinite result is not an overflow.
func (m *moments) add(x float64) (distance float64, infinite bool) {
	infinite = isInf(m.sum) || isInf(x)
	m.n++
	m.sum += x
	// The float64 conversions here and below stop the compiler from using a fused multiply-add, which rounds
	// differently from PostgreSQL.
	return float64(x*m.n) - m.sum, infinite
}

// addTerm adds term to a sum of squares or products. If the sum becomes infinite, that is an overflow, unless an input
// was infinite: then the sum is NaN.
func addTerm(sum *float64, term float64, infinite bool) error {
	*sum += term
	if !isInf(*sum) {
		return nil
	}
	if !infinite {
		return numberfn.ErrFloatOverflow
	}
	*sum = math.NaN()
	return nil
}

// addSquare adds the last value's term to squares, and checks both sums for overflow.
func (m *moments) addSquare(term float64, infinite bool) error {
	if isInf(m.sum) && !infinite {
		return numberfn.ErrFloatOverflow
	}
	return addTerm(&m.squares, term, infinite)
}

// pairs returns n(n-1), the divisor of a squared distance. For the first value it returns 1, to avoid dividing by zero.
func (m moments) pairs() float64 { return max(m.n*(m.n-1), 1) }

func (m moments) mean() types.Value {
	if m.n == 0 {
		return types.Null
	}
	return types.NewFloat(m.sum / m.n)
}

func (s varianceKind) ofFloats(m moments) types.Value {
	freedom := m.n - float64(s.correction)
	switch {
	case freedom <= 0:
		return types.Null
	case s.root:
		return types.NewFloat(math.Sqrt(m.squares / freedom))
	}
	return types.NewFloat(m.squares / freedom)
}

type floatMoments struct {
	m      moments
	finish func(m moments) types.Value
}

func (f *floatMoments) Add(args []types.Value) error {
	if args[0].IsNull() {
		return nil
	}
	distance, infinite := f.m.add(args[0].Float())
	return f.m.addSquare(distance*distance/f.m.pairs(), infinite)
}

func (f *floatMoments) Result() (types.Value, error) { return f.finish(f.m), nil }

func (f *floatMoments) save() (saved snapshot) {
	f.m.save(saved[:])
	return saved
}

func (f *floatMoments) restore(saved snapshot) { f.m = savedMoments(saved[:]) }
