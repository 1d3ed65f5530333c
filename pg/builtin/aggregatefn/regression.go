package aggregatefn

import (
	"math"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
)

// A statistic is computed from one row or more. It is NULL where it is not defined.
type statistic func(r *regression) (value float64, defined bool)

func regressionDefs() []fn.Def {
	var defs []fn.Def
	for _, s := range []struct {
		name   string
		finish statistic
	}{
		{"corr", func(r *regression) (float64, bool) {
			return r.products / math.Sqrt(r.x.squares*r.y.squares), r.x.squares != 0 && r.y.squares != 0
		}},
		{"covar_pop", func(r *regression) (float64, bool) { return r.products / r.x.n, true }},
		{"covar_samp", func(r *regression) (float64, bool) { return r.products / (r.x.n - 1), r.x.n > 1 }},
		{"regr_avgx", func(r *regression) (float64, bool) { return r.x.sum / r.x.n, true }},
		{"regr_avgy", func(r *regression) (float64, bool) { return r.y.sum / r.y.n, true }},
		{"regr_intercept", func(r *regression) (float64, bool) {
			return (r.y.sum - r.x.sum*r.products/r.x.squares) / r.x.n, r.x.squares != 0
		}},
		{"regr_r2", (*regression).determination},
		{"regr_slope", func(r *regression) (float64, bool) { return r.products / r.x.squares, r.x.squares != 0 }},
		{"regr_sxx", func(r *regression) (float64, bool) { return r.x.squares, true }},
		{"regr_sxy", func(r *regression) (float64, bool) { return r.products, true }},
		{"regr_syy", func(r *regression) (float64, bool) { return r.y.squares, true }},
	} {
		defs = append(defs, fn.Def{Sig: s.name + "(float8,float8)", Aggregate: func(*fn.Call) fn.Aggregator {
			return &regression{finish: s.finish}
		}})
	}
	return defs
}

// A regression takes rows of (y, x).
type regression struct {
	x, y moments
	// products sums the products of both distances from the mean.
	products float64
	finish   statistic
}

func (r *regression) Add(args []types.Value) error {
	if hasNull(args) {
		return nil
	}
	dy, yInfinite := r.y.add(args[0].Float())
	dx, xInfinite := r.x.add(args[1].Float())
	scale := 1 / r.x.pairs()
	if err := r.x.addSquare(float64(dx*dx*scale), xInfinite); err != nil {
		return err
	}
	if err := r.y.addSquare(float64(dy*dy*scale), yInfinite); err != nil {
		return err
	}
	return addTerm(&r.products, float64(dx*dy*scale), xInfinite || yInfinite)
}

func (r *regression) save() (saved snapshot) {
	r.x.save(saved[:])
	r.y.save(saved[3:])
	saved[6] = math.Float64bits(r.products)
	return saved
}

func (r *regression) restore(saved snapshot) {
	r.x, r.y, r.products = savedMoments(saved[:]), savedMoments(saved[3:]), math.Float64frombits(saved[6])
}

func (r *regression) determination() (float64, bool) {
	if r.y.squares == 0 {
		return 1, r.x.squares != 0
	}
	return r.products * r.products / (r.x.squares * r.y.squares), r.x.squares != 0
}

func (r *regression) Result() (types.Value, error) {
	if value, defined := r.finish(r); defined && r.x.n > 0 {
		return types.NewFloat(value), nil
	}
	return types.Null, nil
}
