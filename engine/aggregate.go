package engine

import (
	"cmp"
	"slices"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
)

// callHandle is the kind of Scalar that gives the handle of an aggregateCall. DuckDB tells a scalar function which connection it runs
// for, but not an aggregate. So each aggregate takes that handle as its first argument.
var callHandle = Scalar{Result: types.Int8.Type()}

// registerFunctions has DuckDB know the statement's Scalars, and gives each of its Aggregates a call.
func (r *execution) registerFunctions() error {
	for _, a := range r.statement.Aggregates {
		name := aggregateFunction(a)
		if err := r.engine.registerOnce(name, func() bool { return registerAggregate(r.conn, name, a) }); err != nil {
			return err
		}
		call := &aggregateCall{Aggregate: a, execution: r, wordCount: a.words()}
		call.compact, _ = a.New().(fn.Compact)
		call.input = cmp.Or(a.Argument, &Scalar{Args: a.Args})
		call.handle = newHandle(call)
		r.aggregates = append(r.aggregates, call)
	}
	for _, s := range append(slices.Clip(r.statement.Scalars), callHandle) {
		if err := r.engine.registerOnce(scalarFunction(s), func() bool { return registerScalar(r.conn, s, r.engine.handle) }); err != nil {
			return err
		}
	}
	return nil
}

// handleScalar is the callHandle of this call.
func (c *aggregateCall) handleScalar() *Scalar {
	s := callHandle
	s.Eval = func([]types.Value) (types.Value, error) { return types.NewInt(int64(c.handle)), nil }
	return &s
}

// words is the length of the aggregate's compact states, or 0 if it has none.
func (a Aggregate) words() int {
	if compact, ok := a.New().(fn.Compact); ok {
		return compact.Words()
	}
	return 0
}

// An aggregateCall is an Aggregate in one execution. A group's rows are in a compact state, in DuckDB's memory, for as long
// as they fit. Otherwise they are in a Merger here, because C memory must not hold Go pointers, and DuckDB has only an index.
type aggregateCall struct {
	Aggregate
	execution *execution
	handle    handle
	// compact is nil for an aggregate without compact states.
	compact   fn.Compact
	wordCount int
	// input is the Argument, or else a Scalar that has only the Args.
	input *Scalar

	mergers mergerTable
}

func (c *aggregateCall) isCompact(s *state) bool { return c.compact != nil && s.place == 0 }

// view returns a Merger that has a state's rows, and must not be changed.
func (c *aggregateCall) view(s *state) fn.Merger {
	if s.place != 0 {
		return *c.mergers.at(s.place)
	}
	m := c.New()
	if c.compact != nil {
		m.(fn.Compact).Load(s.words(c.wordCount))
	}
	return m
}

// merger returns the Merger that has a state's rows from now on, and the part of its Size that has been charged. That is
// negative for a new one, whose place has yet to be charged too.
func (c *aggregateCall) merger(s *state) (m fn.Merger, charged int) {
	m = c.view(s)
	if s.place != 0 {
		return m, m.Size()
	}
	s.place = c.mergers.add(m)
	return m, -placeBytes
}

// settle tells the statement's Memory by how many bytes the mergers have grown. A failure ends the statement.
func (c *aggregateCall) settle(grown int) error {
	if memory := c.execution.statement.Memory; memory != nil && grown != 0 {
		return memory.Keep(grown)
	}
	return nil
}

func (c *aggregateCall) destroy(states []*state) {
	freed := 0
	for _, s := range states {
		if s.call == c.handle && s.place != 0 {
			freed += placeBytes + c.view(s).Size()
			c.mergers.remove(s.place)
			*s = state{}
		}
	}
	_ = c.settle(-freed) // giving back cannot fail
}

func (c *aggregateCall) update(chunk duckdb.DataChunk, states []*state) error {
	f := frames.Get().(*frame)
	defer f.release()
	if err := f.openChunk(c.input, chunk); err != nil {
		return err
	}
	adder, _ := c.compact.(fn.ShortAdder)
	grown := 0
	for row, s := range states {
		s.call = c.handle
		if c.Argument != nil && c.isCompact(s) {
			if x, ok := f.short(row); ok && adder.AddShortTo(s.words(c.wordCount), x) {
				continue
			}
		}
		if c.execution.stopped.Load() {
			return c.execution.ctx.Err()
		}
		args, err := c.argumentsOf(f, row)
		if err != nil {
			return err
		}
		if c.isCompact(s) && c.compact.AddTo(s.words(c.wordCount), args) {
			continue
		}
		if err := c.execution.borrow(bytesOf(args)); err != nil {
			return err
		}
		m, charged := c.merger(s)
		if err := m.Add(ownRow(args)); err != nil {
			return err
		}
		if grown += m.Size() - charged; grown > fn.Uncounted {
			if err := c.settle(grown); err != nil {
				return err
			}
			grown = 0
		}
	}
	return c.settle(grown)
}

// argumentsOf gives what a Merger takes for a row. It is valid until the next call.
func (c *aggregateCall) argumentsOf(f *frame, row int) (_ []types.Value, err error) {
	if c.Argument == nil {
		return f.lendRow(row), nil
	}
	f.args[0], err = f.eval(row)
	return f.args[:1], err
}

func bytesOf(row []types.Value) (bytes int) {
	for _, v := range row {
		bytes += len(v.Str())
	}
	return bytes
}

func (c *aggregateCall) combine(from, into []*state) error {
	grown := 0
	for i, other := range from {
		s := into[i]
		s.call = c.handle
		if other.call == 0 || c.isCompact(s) && c.isCompact(other) && c.compact.MergeInto(s.words(c.wordCount), other.words(c.wordCount)) {
			continue
		}
		if c.execution.stopped.Load() {
			return c.execution.ctx.Err()
		}
		m, charged := c.merger(s)
		m.Merge(c.view(other))
		grown += m.Size() - charged
	}
	return c.settle(grown)
}

func (c *aggregateCall) finalize(states []*state, result duckdb.Vector, at int) error {
	f := frames.Get().(*frame)
	defer f.release()
	return f.produce(c.execution, result, c.Result, at, len(states), func(row int) (types.Value, error) {
		if states[row].call == 0 {
			return types.Null, nil
		}
		return c.view(states[row]).Result()
	})
}
