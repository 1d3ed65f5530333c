package aggregatefn

import (
	"cmp"
	"math"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// A percentileFunc returns the value at a fraction of the way through a ranking that is not empty.
type percentileFunc func(sorted *ranking, fraction float64) (types.Value, error)

func orderedDefs() []fn.Def {
	defs := []fn.Def{{Sig: "mode(anyelement)", Safe: true, Aggregate: func(c *fn.Call) fn.Aggregator {
		return &mode{call: c, t: c.Args[0]}
	}}}
	for _, fractions := range []string{"float8", "_float8"} {
		define := func(name, values string, pick percentileFunc) {
			defs = append(defs, fn.Def{Sig: name + "(" + fractions + "," + values + ")", Aggregate: func(c *fn.Call) fn.Aggregator {
				return &percentile{call: c, pick: pick, many: c.Args[0].OID.IsArray(), sorted: newRanking(c, c.Args[1].OID.Type())}
			}})
		}
		define("percentile_disc", "anyelement", discrete)
		define("percentile_cont", "float8", continuous(betweenFloats))
		define("percentile_cont", "interval", continuous(betweenIntervals))
	}
	return defs
}

func discrete(sorted *ranking, fraction float64) (types.Value, error) {
	return sorted.nth(max(int(math.Ceil(fraction*float64(sorted.len()))), 1) - 1), nil
}

func continuous(between func(low, high types.Value, share float64) (types.Value, error)) percentileFunc {
	return func(sorted *ranking, fraction float64) (types.Value, error) {
		row, share := math.Modf(fraction * float64(sorted.len()-1))
		if share == 0 {
			return sorted.nth(int(row)), nil
		}
		return between(sorted.nth(int(row)), sorted.nth(int(row)+1), share)
	}
}

func betweenFloats(low, high types.Value, share float64) (types.Value, error) {
	return types.NewFloat(low.Float() + float64(share*(high.Float()-low.Float()))), nil
}

func betweenIntervals(low, high types.Value, share float64) (types.Value, error) {
	step, err := intervalOf(high).Sub(intervalOf(low))
	if err == nil {
		step, err = step.Mul(share)
	}
	if err != nil {
		return types.Null, err
	}
	return intervalResult(step.Add(intervalOf(low)))
}

type percentile struct {
	call *fn.Call
	pick percentileFunc
	// many is set where fractions is an array of them.
	many      bool
	fractions types.Value
	sorted    ranking
}

func (p *percentile) Add(args []types.Value) error {
	p.fractions = args[0]
	if !args[1].IsNull() {
		p.sorted.values.Append(args[1])
	}
	if p.sorted.order != nil {
		return nil // TakeUnsorted has made room.
	}
	return p.call.Borrow(fn.Copies * (8*p.sorted.len() + len(p.sorted.values.Data)))
}

func (p *percentile) TakeUnsorted(order fn.SortTerm, rows int) bool {
	return p.call.Borrow(fn.Copies*8*rows) == nil && p.sorted.takeUnsorted(order, rows)
}

func (p *percentile) Result() (types.Value, error) {
	if !p.many {
		return p.at(p.fractions)
	}
	if p.sorted.len() == 0 || p.fractions.IsNull() {
		return types.Null, nil
	}
	var results types.ArrayBuilder
	for fraction := range p.fractions.Elements {
		v, err := p.at(fraction)
		results.Append(v)
		if err = cmp.Or(err, p.call.MakeRoomInArray(&results)); err != nil {
			return types.Null, err
		}
	}
	return results.Array(p.fractions.Dims()), nil
}

func (p *percentile) at(fraction types.Value) (types.Value, error) {
	f := fraction.Float()
	switch {
	case f < 0 || f > 1 || math.IsNaN(f):
		return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %.6g is not between 0 and 1", f)
	case fraction.IsNull() || p.sorted.len() == 0:
		return types.Null, nil
	}
	return p.pick(&p.sorted, f)
}

// An equalRun is a value and the number of consecutive rows that had it.
type equalRun struct {
	value  types.Value
	length int64
}

// mode implements the aggregate mode. In sorted rows, the most frequent value has the longest run. The first wins a tie.
type mode struct {
	call             *fn.Call
	t                types.Type
	current, longest equalRun
	// counts is set if the rows are not sorted.
	counts     map[types.Value]int64
	descending bool
}

func (m *mode) TakeUnsorted(order fn.SortTerm, _ int) bool {
	if types.EqualIsSame(m.t.OID.Type()) {
		m.counts, m.descending = map[types.Value]int64{}, order.Descending
	}
	return m.counts != nil
}

func (m *mode) Add(args []types.Value) error {
	const entryBytes = 48
	switch {
	case args[0].IsNull():
		return nil
	case m.counts != nil:
		m.counts[args[0]]++
		return m.call.Borrow(fn.Copies * entryBytes * len(m.counts))
	case m.current.length == 0 || types.Compare(m.t, m.current.value, args[0]) != 0:
		m.current = equalRun{value: args[0]}
	}
	m.current.length++
	if m.current.length > m.longest.length {
		m.longest = m.current
	}
	return nil
}

func (m *mode) Result() (types.Value, error) {
	best := m.longest
	for value, count := range m.counts {
		if count > best.length || count == best.length && types.Compare(m.t, value, best.value) < 0 != m.descending {
			best = equalRun{value, count}
		}
	}
	return best.value, nil
}
