package engine

import (
	"slices"
	"sync"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// A frame carries a chunk's arguments to a Go function, and its results back.
type frame struct {
	scalar  *Scalar
	columns []column
	args    []types.Value
	shorts  []numeric.Short
	result  types.Vector
	// printed has the last result of evalShort.
	printed []byte
}

// A frame's slices start out longer than a cache line, so that two threads do not write to the same one.
var frames = sync.Pool{New: func() any {
	return &frame{args: make([]types.Value, 0, 8), shorts: make([]numeric.Short, 0, 8), printed: make([]byte, 0, 128)}
}}

func (f *frame) release() {
	for i := range f.columns {
		f.columns[i].close()
	}
	clear(f.args)
	f.scalar = nil
	frames.Put(f)
}

// open starts on the arguments of a Scalar, each of which is in a vector of size rows.
func (f *frame) open(s *Scalar, size int, vectorOf func(arg int) duckdb.Vector) error {
	f.scalar = s
	f.columns = slices.Grow(f.columns[:0], len(s.Args))[:len(s.Args)]
	f.shorts = slices.Grow(f.shorts[:0], len(s.Args))[:len(s.Args)]
	if f.args = append(f.args[:0], s.Template...); s.Template == nil {
		f.args = slices.Grow(f.args, len(s.Args))[:len(s.Args)]
	}
	for i, t := range s.Args {
		if err := f.columns[i].open(vectorOf(i), t, size); err != nil {
			return err
		}
	}
	return nil
}

// openChunk is open for arguments that follow a chunk's first column.
func (f *frame) openChunk(s *Scalar, chunk duckdb.DataChunk) error {
	return f.open(s, int(duckdb.DataChunkGetSize(chunk)), func(arg int) duckdb.Vector {
		return duckdb.DataChunkGetVector(chunk, duckdb.IdxT(1+arg))
	})
}

// fork gives a frame through which another goroutine can evaluate the same rows.
func (f *frame) fork() *frame {
	other := &frame{scalar: f.scalar, columns: slices.Clone(f.columns), args: slices.Clone(f.args)}
	for i := range other.columns {
		other.columns[i].printed = nil
	}
	return other
}

// lendRow gives a row's arguments, which are valid until the next call.
func (f *frame) lendRow(row int) []types.Value {
	for i := range f.columns {
		place := i
		if f.scalar.Places != nil {
			place = f.scalar.Places[i]
		}
		f.args[place] = f.columns[i].lend(row)
	}
	return f.args
}

// ownRow copies the strings of some arguments, in place, so that they may be kept.
func ownRow(args []types.Value) []types.Value {
	for i, v := range args {
		args[i] = owned(v)
	}
	return args
}

func (f *frame) eval(row int) (types.Value, error) { return f.scalar.Eval(f.lendRow(row)) }

// short applies the Scalar's Short to a row.
func (f *frame) short(row int) (x numeric.Short, ok bool) {
	for i := range f.columns {
		if f.shorts[i], ok = f.columns[i].short(row); !ok {
			return x, false
		}
	}
	return f.scalar.Short(f.shorts)
}

// evalShort is eval for a Scalar with a Short.
func (f *frame) evalShort(row int) (types.Value, error) {
	x, ok := f.short(row)
	switch {
	case !ok:
		return f.eval(row)
	case f.scalar.Result.OID != types.Numeric:
		n, _ := x.Word()
		return types.NewInt(n), nil
	}
	f.printed = x.AppendText(f.printed[:0])
	return types.NewStr(sharedString(f.printed)), nil
}

// produce writes count values of type t into a vector, from row at.
func (f *frame) produce(r *execution, dst duckdb.Vector, t types.Type, at, count int, value func(row int) (types.Value, error)) error {
	if err := duckTypeOf(t).expect(duckdb.VectorGetColumnType(dst)); err != nil {
		return err
	}
	// Numerics are kept as text, which is how functions give them.
	f.result.Reset()
	f.result.Type, f.result.InWords = t, t.OID.IsWord()
	w := vectorWriter{pending: &f.result, dst: dst, at: at}
	for row := range count {
		if r.stopped.Load() {
			return r.ctx.Err()
		}
		v, err := value(row)
		if err != nil {
			return err
		}
		if f.result.InWords && !v.IsNull() {
			f.result.AppendWord(v.Int())
		} else if err := w.append(v); err != nil {
			return err
		}
	}
	return w.flush()
}

// evalScalar evaluates a Scalar for a chunk. The first column holds the Scalar's index, and the others its arguments.
func (r *execution) evalScalar(chunk duckdb.DataChunk, result duckdb.Vector) error {
	count := int(duckdb.DataChunkGetSize(chunk))
	if count == 0 {
		return nil
	}
	s, place, err := r.scalarOf(chunk)
	if err != nil {
		return err
	}
	f := frames.Get().(*frame)
	defer f.release()
	if s.Fold != nil {
		return r.foldGroups(f, s, chunk, result)
	}
	if err := f.openChunk(s, chunk); err != nil {
		return err
	}
	// A short chunk is not worth timing.
	const fewestTimed = 16
	switch {
	case s.Volatile:
		return f.produce(r, result, s.Result, 0, count, func(row int) (types.Value, error) {
			args := f.lendRow(row)
			if err := r.borrow(bytesOf(args)); err != nil {
				return types.Null, err
			}
			return s.Eval(ownRow(args))
		})
	case s.Short != nil:
		return f.produce(r, result, s.Result, 0, count, f.evalShort)
	case len(s.Args) == 0 || count < fewestTimed:
		return f.produce(r, result, s.Result, 0, count, f.eval)
	}
	return r.evalMemoized(f, &r.trials[place], result, count)
}

func (r *execution) evalMemoized(f *frame, trial *memoTrial, result duckdb.Vector, count int) error {
	id, hits, start := trial.memoID(), 0, time.Now()
	defer func() { trial.note(id, count, hits, time.Since(start)) }()
	if id == 0 {
		return f.evalRows(r, result, count)
	}
	m := memos.Get().(*memo)
	defer memos.Put(m)
	return f.produce(r, result, f.scalar.Result, 0, count, func(row int) (types.Value, error) {
		v, isHit, err := m.resultOf(f, id, row)
		if isHit {
			hits++
		}
		return v, err
	})
}

// scalarOf gives the Scalar that a chunk is for, and its index.
func (r *execution) scalarOf(chunk duckdb.DataChunk) (*Scalar, int, error) {
	if args := int(duckdb.DataChunkGetColumnCount(chunk)) - 1; args >= 0 {
		places := duckdb.DataChunkGetVector(chunk, 0)
		if err := duckTypeOf(types.Int4.Type()).expect(duckdb.VectorGetColumnType(places)); err != nil {
			return nil, 0, err
		}
		scalars, place := r.statement.Scalars, int(cells[int32](places, 1)[0])
		if place >= 0 && place < len(scalars) && scalars[place].takes(args) {
			return &scalars[place], place, nil
		} else if aggregate := -1 - place; aggregate >= 0 && aggregate < len(r.aggregates) {
			return r.aggregates[aggregate].handleScalar(), place, nil
		}
	}
	return nil, 0, sqlerr.New(sqlerr.InternalError, "the engine's SQL calls a function that its statement lacks")
}

// takes reports whether the Scalar's SQL has so many arguments.
func (s *Scalar) takes(args int) bool {
	if s.Fold != nil {
		return args == 1
	}
	return args == len(s.Args)
}

// registerOnce calls register, unless DuckDB has a function of that name from an earlier statement.
func (e *Engine) registerOnce(name string, register func() bool) error {
	e.functions.Lock()
	defer e.functions.Unlock()
	if !e.functions.registered[name] && !register() {
		return registrationError(name)
	}
	e.functions.registered[name] = true
	return nil
}

func registrationError(name string) error {
	return sqlerr.New(sqlerr.InternalError, "the engine refused to register %s", name)
}
