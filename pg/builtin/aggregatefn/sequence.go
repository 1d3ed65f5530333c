package aggregatefn

import (
	"sync/atomic"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
)

// A sum of floats depends on the order of its terms, so two partial sums cannot be merged. But to fold each of a window's frames
// anew takes the square of the partition's size. So for a window, the engine is given a Merger that only notes what follows what,
// and that remembers where its rows led the last time. Frames with one start, as those of a running sum, then share their work.

// A snapshot is the state of an aggregate of floats, as bits, which compare equal even if they are NaN.
type snapshot [7]uint64

// A resumable is an aggregate of one or two floats that skips the rows with a NULL.
type resumable interface {
	fn.Aggregator
	save() snapshot
	restore(snapshot)
}

// ForWindows gives a Merger in place of an aggregate of floats that has no rows yet, and otherwise nil. The Merger must be given
// its rows and its parts in their order.
func ForWindows(a fn.Aggregator) fn.Merger {
	if a, ok := a.(resumable); ok {
		return &sequence{aggregator: a}
	}
	return nil
}

// A sequence is some rows in their order. Its steps are only ever appended to, so that others can refer to its first ones.
type sequence struct {
	aggregator resumable
	steps      []step
	last       atomic.Pointer[passage]
}

// A step is a row's one or two floats, or else the first steps of another sequence.
type step struct {
	first, second float64
	part          *sequence
	partSteps     int
}

// A passage says to which state so many of a sequence's steps led from another.
type passage struct {
	steps    int
	from, to snapshot
}

func (s *sequence) Add(args []types.Value) error {
	if !hasNull(args) {
		s.append(step{first: args[0].Float(), second: args[len(args)-1].Float()})
	}
	return nil
}

func (s *sequence) Merge(other fn.Aggregator) {
	if part := other.(*sequence); len(part.steps) > 0 {
		s.append(step{part: part, partSteps: len(part.steps)})
	}
}

func (s *sequence) append(next step) {
	if s.steps == nil {
		s.steps = make([]step, 0, 8)
	}
	s.steps = append(s.steps, next)
}

func (s *sequence) Size() int {
	const own, stepBytes = 256, 32
	return own + stepBytes*cap(s.steps)
}

func (s *sequence) Result() (types.Value, error) {
	s.aggregator.restore(snapshot{})
	// One that is asked again after more rows goes on from where it was.
	done := 0
	if last := s.last.Load(); last != nil && last.from == (snapshot{}) {
		s.aggregator.restore(last.to)
		done = last.steps
	}
	if err := feed(s.aggregator, make([]types.Value, 2), s.steps[done:]); err != nil {
		return types.Null, err
	}
	if len(s.steps) > longSequence {
		s.last.Store(&passage{steps: len(s.steps), to: s.aggregator.save()})
	}
	return s.aggregator.Result()
}

// longSequence is more steps than one frame is made of.
const longSequence = 256

func feed(a resumable, args []types.Value, steps []step) error {
	for _, each := range steps {
		if each.part == nil {
			args[0], args[1] = types.NewFloat(each.first), types.NewFloat(each.second)
			if err := a.Add(args); err != nil {
				return err
			}
			continue
		}
		from := a.save()
		if last := each.part.last.Load(); last != nil && last.steps == each.partSteps && last.from == from {
			a.restore(last.to)
			continue
		}
		if err := feed(a, args, each.part.steps[:each.partSteps]); err != nil {
			return err
		}
		each.part.last.Store(&passage{each.partSteps, from, a.save()})
	}
	return nil
}
