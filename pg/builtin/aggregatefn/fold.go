package aggregatefn

import (
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// A fold is an aggregate whose state is one value, which it combines with each input that is not NULL.
type fold struct {
	call    *fn.Call
	combine combiner
	kept    types.Value
}

type combiner func(c *fn.Call, kept, next types.Value) types.Value

func (f *fold) Add(args []types.Value) error {
	f.add(args[0])
	return nil
}

func (f *fold) add(v types.Value) {
	if f.kept.IsNull() {
		f.kept = v
	} else if !v.IsNull() {
		f.kept = f.combine(f.call, f.kept, v)
	}
}

func (f *fold) Merge(other fn.Aggregator) { f.add(other.(*fold).kept) }

func (f *fold) Size() int { return 48 + len(f.kept.Str()) }

func (f *fold) Result() (types.Value, error) { return f.kept, nil }

// A wordFold is a fold of values that are words. Its compact state is 1 once there is a value, and then that value.
type wordFold struct{ fold }

func (f *wordFold) Merge(other fn.Aggregator) { f.add(other.(*wordFold).kept) }

func (f *wordFold) Words() int { return 2 }

func keptIn(state []uint64) types.Value {
	if state[0] == 0 {
		return types.Null
	}
	return types.NewInt(int64(state[1]))
}

func (f *wordFold) AddTo(state []uint64, args []types.Value) bool {
	next := fold{call: f.call, combine: f.combine, kept: keptIn(state)}
	if next.add(args[0]); !next.kept.IsNull() {
		state[0], state[1] = 1, uint64(next.kept.Int())
	}
	return true
}

func (f *wordFold) MergeInto(state, other []uint64) bool {
	return f.AddTo(state, []types.Value{keptIn(other)})
}

func (f *wordFold) Load(state []uint64) { f.kept = keptIn(state) }

func folding(name string, t types.OID, combine combiner) fn.Def {
	return fn.Def{Sig: fn.Signature(name, t), Safe: true, Aggregate: func(c *fn.Call) fn.Aggregator {
		if c.Args[0].OID.IsWord() {
			return &wordFold{fold{call: c, combine: combine}}
		}
		return &fold{call: c, combine: combine}
	}}
}

func onWords(op func(a, b int64) int64) combiner {
	return func(_ *fn.Call, kept, next types.Value) types.Value {
		return types.NewInt(op(kept.Int(), next.Int()))
	}
}

func foldDefs() []fn.Def {
	and := onWords(func(a, b int64) int64 { return a & b })
	or := onWords(func(a, b int64) int64 { return a | b })
	xor := onWords(func(a, b int64) int64 { return a ^ b })
	sum := onWords(func(a, b int64) int64 { return a + b })
	defs := []fn.Def{
		folding("bool_and", types.Bool, and), folding("every", types.Bool, and), folding("bool_or", types.Bool, or),
		folding("sum", types.Int2, sum), folding("sum", types.Int4, sum),
		folding("any_value", types.AnyElement, func(_ *fn.Call, kept, _ types.Value) types.Value { return kept }),
		ofOrderedArrays(folding("min", types.AnyArray, extreme(-1))), ofOrderedArrays(folding("max", types.AnyArray, extreme(1))),
	}
	for _, t := range []types.OID{types.Int2, types.Int4, types.Int8} {
		defs = append(defs, folding("bit_and", t, and), folding("bit_or", t, or), folding("bit_xor", t, xor))
	}
	for _, t := range []types.OID{
		types.Int2, types.Int4, types.Int8, types.ObjectID, types.Float4, types.Float8, types.Numeric, types.Text, types.Bpchar,
		types.Date, types.Time, types.Timetz, types.Timestamp, types.Timestamptz, types.Interval,
	} {
		defs = append(defs, Extremes(t)...)
	}
	return defs
}

// Extremes gives min and max of an ordered type.
func Extremes(t types.OID) []fn.Def {
	return []fn.Def{folding("min", t, extreme(-1)), folding("max", t, extreme(1))}
}

// extreme implements max for a direction of 1, and min for -1. Of two equal values, such as 1.0 and 1.00, PostgreSQL
// keeps the later one, but for char(n) the earlier one.
func extreme(direction int) combiner {
	return func(c *fn.Call, kept, next types.Value) types.Value {
		if len(kept.Str())+len(next.Str()) > fn.Uncounted {
			c = c.Stoppable()
		}
		if order := direction * c.Compare(c.Args[0], kept, next); order > 0 || order == 0 && c.Args[0].OID == types.Bpchar {
			return kept
		}
		return next
	}
}

// ofOrderedArrays makes an aggregate fail on arrays whose elements cannot be compared, as those of json.
func ofOrderedArrays(d fn.Def) fn.Def {
	return fn.Def{Sig: d.Sig, Aggregate: func(c *fn.Call) fn.Aggregator {
		if c.Args[0].OID.Ordered() {
			return d.Aggregate(c)
		}
		return &unordered{elem: c.Args[0].OID.Elem()}
	}}
}

// unordered fails once it has two values to compare.
type unordered struct {
	elem types.OID
	only types.Value
}

func (u *unordered) Add(args []types.Value) error {
	if u.only.IsNull() {
		u.only = args[0]
	} else if !args[0].IsNull() {
		return sqlerr.New(sqlerr.UndefinedFunction, "could not identify a comparison function for type %s", u.elem)
	}
	return nil
}

func (u *unordered) Result() (types.Value, error) { return u.only, nil }
