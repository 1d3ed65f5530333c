package aggregatefn

import (
	"math"
	"math/bits"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/datetime"
)

func intervalDefs() []fn.Def {
	return []fn.Def{
		{Sig: "sum(interval)", Aggregate: func(*fn.Call) fn.Aggregator { return &intervalSum{} }},
		{Sig: "avg(interval)", Aggregate: func(*fn.Call) fn.Aggregator { return &intervalSum{average: true} }},
	}
}

func intervalOf(v types.Value) datetime.Interval { return datetime.IntervalFromBytes(v.Str()) }

func intervalResult(v datetime.Interval, err error) (types.Value, error) {
	if err != nil {
		return types.Null, err
	}
	return types.NewStr(v.Bytes()), nil
}

// A runningSum is an exact sum with the least and greatest values that it has passed through. PostgreSQL fails if any
// partial sum overflows, and these let a sum that was computed in parts fail in the same cases.
type runningSum struct{ sum, least, most int128 }

// An int128 is an integer in two's complement.
type int128 struct {
	high int64
	low  uint64
}

func widened(n int64) int128 { return int128{n >> 63, uint64(n)} }

func (n int128) plus(m int128) int128 {
	low, carry := bits.Add64(n.low, m.low, 0)
	return int128{n.high + m.high + int64(carry), low}
}

func (n int128) less(m int128) bool { return n.high < m.high || n.high == m.high && n.low < m.low }

func (r *runningSum) add(n int64) {
	r.sum = r.sum.plus(widened(n))
	r.note(r.sum)
}

func (r *runningSum) note(n int128) {
	if n.less(r.least) {
		r.least = n
	} else if r.most.less(n) {
		r.most = n
	}
}

func (r *runningSum) merge(later *runningSum) {
	r.note(r.sum.plus(later.least))
	r.note(r.sum.plus(later.most))
	r.sum = r.sum.plus(later.sum)
}

func (r *runningSum) stayedWithin(least, most int64) bool {
	return !r.least.less(widened(least)) && !widened(most).less(r.most)
}

// An intervalSum implements sum and avg of intervals. As in PostgreSQL, infinite inputs are tracked separately, so the
// finite ones can overflow even if the result is infinite.
type intervalSum struct {
	average              bool
	count                int64
	months, days, micros runningSum
	infinite             datetime.Interval
	// err is kept for Result, since Merge cannot return it.
	err error
}

func (s *intervalSum) Add(args []types.Value) error {
	if args[0].IsNull() {
		return nil
	}
	s.count++
	if v := intervalOf(args[0]); v.IsFinite() {
		s.months.add(int64(v.Months))
		s.days.add(int64(v.Days))
		s.micros.add(v.Micros)
	} else {
		s.addInfinite(v)
	}
	return nil
}

func (s *intervalSum) addInfinite(v datetime.Interval) {
	if s.err == nil {
		s.infinite, s.err = s.infinite.Add(v)
	}
}

func (s *intervalSum) Merge(other fn.Aggregator) {
	o := other.(*intervalSum)
	s.count += o.count
	if o.err != nil {
		s.err = o.err
	}
	s.months.merge(&o.months)
	s.days.merge(&o.days)
	s.micros.merge(&o.micros)
	s.addInfinite(o.infinite)
}

func (s *intervalSum) Size() int { return 208 }

func (s *intervalSum) Result() (types.Value, error) {
	if s.count == 0 || s.err != nil {
		return types.Null, s.err
	}
	finite := datetime.Interval{Months: int32(s.months.sum.low), Days: int32(s.days.sum.low), Micros: int64(s.micros.sum.low)}
	if !s.months.stayedWithin(math.MinInt32, math.MaxInt32) || !s.days.stayedWithin(math.MinInt32, math.MaxInt32) ||
		!s.micros.stayedWithin(math.MinInt64, math.MaxInt64) || !finite.IsFinite() {
		return types.Null, datetime.ErrIntervalRange
	}
	total, err := finite.Add(s.infinite)
	if err == nil && s.average {
		total, err = total.Div(float64(s.count))
	}
	return intervalResult(total, err)
}
