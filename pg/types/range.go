package types

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/datetime"
)

// A Range is a range value taken apart. An empty range has no bounds.
type Range struct {
	Lower, Upper Bound
	Empty        bool
}

// A Bound is one end of a range. Its Value is NULL where the range has no end.
type Bound struct {
	Value     Value
	Inclusive bool
	IsUpper   bool
}

// Complement returns the bound of the adjacent range. For the upper bound of [1,5), that is the lower bound of [5,9).
func (b Bound) Complement() Bound {
	return Bound{Value: b.Value, Inclusive: !b.Inclusive, IsUpper: !b.IsUpper}
}

// side is 1 for an upper bound and -1 for a lower one.
func (b Bound) side() int {
	if b.IsUpper {
		return 1
	}
	return -1
}

// infinity is 0 for a bound that has a value, else its side.
func (b Bound) infinity() int {
	if b.Value.IsNull() {
		return b.side()
	}
	return 0
}

// offset is -1 if a bound lies just below its value, as the upper bound of [1,5) does, and 1 if it lies just above, as
// the lower bound of (5,9] does. It is 0 for an inclusive or infinite bound.
func (b Bound) offset() int {
	if b.Inclusive || b.Value.IsNull() {
		return 0
	}
	return -b.side()
}

func (f RangeFamily) compareValues(a, b Bound) int {
	if a.Value.IsNull() || b.Value.IsNull() {
		return cmp.Compare(a.infinity(), b.infinity())
	}
	return Compare(f.Subtype.Type(), a.Value, b.Value)
}

// CompareBounds orders any two bounds by where they lie.
func (f RangeFamily) CompareBounds(a, b Bound) int {
	if order := f.compareValues(a, b); order != 0 {
		return order
	}
	return cmp.Compare(a.offset(), b.offset())
}

// Meets reports whether one range ends just where another starts, with no gap and no overlap.
func (f RangeFamily) Meets(upper, lower Bound) bool {
	return f.compareValues(upper, lower) == 0 && upper.Inclusive != lower.Inclusive
}

// Span is the least range that covers two that are not empty. Of two equal bounds, such as 1.0 and 1.00, it keeps b's.
func (f RangeFamily) Span(a, b Range) Range {
	if f.CompareBounds(a.Lower, b.Lower) < 0 {
		b.Lower = a.Lower
	}
	if f.CompareBounds(a.Upper, b.Upper) > 0 {
		b.Upper = a.Upper
	}
	return b
}

// Between makes a range in its canonical form, which for integers and dates is [lower,upper).
func (f RangeFamily) Between(lower, upper Bound) (Range, error) {
	lower.IsUpper, lower.Inclusive = false, lower.Inclusive && !lower.Value.IsNull()
	upper.IsUpper, upper.Inclusive = true, upper.Inclusive && !upper.Value.IsNull()
	if f.compareValues(lower, upper) > 0 {
		return Range{}, sqlerr.New(sqlerr.DataException, "range lower bound must be less than or equal to range upper bound")
	}
	if f.CompareBounds(lower, upper) > 0 {
		return Range{Empty: true}, nil
	}
	lower, lowerErr := f.canonical(lower)
	upper, upperErr := f.canonical(upper)
	if err := cmp.Or(lowerErr, upperErr); err != nil || f.CompareBounds(lower, upper) > 0 {
		return Range{Empty: true}, err
	}
	return Range{Lower: lower, Upper: upper}, nil
}

func (f RangeFamily) canonical(b Bound) (Bound, error) {
	n := b.Value.word
	discrete := f.Subtype.IsInteger() || f.Subtype == Date && datetime.IsFiniteDate(n)
	switch {
	case !discrete || b.Value.IsNull() || b.Inclusive != b.IsUpper:
		return b, nil
	case f.Subtype == Date && !datetime.DateInRange(n+1):
		return b, datetime.ErrDateRange
	case f.Subtype == Int4 && n == math.MaxInt32 || n == math.MaxInt64:
		return b, sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", f.Subtype)
	}
	return Bound{Value: NewInt(n + 1), Inclusive: !b.Inclusive, IsUpper: b.IsUpper}, nil
}

// Coalesce gives a multirange's members: it drops empty ranges, sorts the rest, and joins those that overlap or meet.
// It overwrites its argument.
func (f RangeFamily) Coalesce(ranges []Range, s *Settings) []Range {
	ranges = slices.DeleteFunc(ranges, func(r Range) bool { return r.Empty })
	sort := slices.SortFunc[[]Range]
	if !EqualIsSame(f.Subtype.Type()) {
		// Which of two equal bounds is kept shows, as with 1.0 and 1.00.
		sort = slices.SortStableFunc[[]Range]
	}
	sort(ranges, Stoppable(s, func(a, b Range) int {
		if order := f.CompareBounds(a.Lower, b.Lower); order != 0 {
			return order
		}
		return f.CompareBounds(a.Upper, b.Upper)
	}))
	members := ranges[:min(len(ranges), 1)]
	for _, r := range ranges[len(members):] {
		if last := &members[len(members)-1]; f.CompareBounds(last.Upper, r.Lower) >= 0 || f.Meets(last.Upper, r.Lower) {
			*last = f.Span(*last, r)
		} else {
			members = append(members, r)
		}
	}
	return members
}

// The flags of a range, as PostgreSQL's binary format has them.
const (
	rangeEmpty = 1 << iota
	lowerInclusive
	upperInclusive
	lowerInfinite
	upperInfinite
)

func (r Range) flags() (flags byte) {
	if r.Empty {
		return rangeEmpty
	}
	for i, set := range [...]bool{r.Lower.Inclusive, r.Upper.Inclusive, r.Lower.Value.IsNull(), r.Upper.Value.IsNull()} {
		if set {
			flags |= lowerInclusive << i
		}
	}
	return flags
}

// NewRange makes a range value of a range in canonical form.
func NewRange(r Range) Value { return NewMultirange([]Range{r}) }

// NewMultirange makes a multirange value of what Coalesce gives.
func NewMultirange(members []Range) Value {
	b := NewBuffer()
	for _, r := range members {
		b.Bytes = append(b.Bytes, r.flags())
		if !r.Empty {
			b.Bytes = AppendPacked(b.Bytes, r.Lower.Value, r.Upper.Value)
		}
	}
	return NewStr(b.Finish())
}

// Range takes a range value apart.
func (v Value) Range() Range {
	r := packed(v.str)
	return r.nextRange()
}

// Multirange lists a multirange's members. It reads a range as the multirange that covers the same values.
func (v Value) Multirange() []Range { return unstopped.Multirange(v) }

func (r *packed) nextRange() Range {
	flags := (*r)[0]
	*r = (*r)[1:]
	if flags == rangeEmpty {
		return Range{Empty: true}
	}
	return Range{
		Lower: Bound{Value: r.value(), Inclusive: flags&lowerInclusive != 0},
		Upper: Bound{Value: r.value(), Inclusive: flags&upperInclusive != 0, IsUpper: true},
	}
}
