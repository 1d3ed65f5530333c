package engine

import (
	"strings"
	"sync"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// A frame carries a chunk's arguments to a Go function, and its results back.
type frame struct {
	unread chunkReader
	// columns has the rows that were read last, and texts each column's bytes as one string, which its values share.
	columns []types.Vector
	texts   []string
	args    []types.Value
	result  types.Vector
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func (f *frame) release() {
	clear(f.texts)
	clear(f.args)
	frames.Put(f)
}

// retype empties a vector for values of t. Numerics are kept as text, which is how functions see them.
func retype(v *types.Vector, t types.Type) {
	v.Reset()
	v.Type, v.InWords = t, t.OID.IsWord()
}

// open starts on the arguments in a chunk, which follow its first column.
func (f *frame) open(chunk duckdb.DataChunk, args []types.Type) error {
	for len(f.columns) < len(args) {
		f.columns = append(f.columns, types.Vector{})
		f.texts = append(f.texts, "")
	}
	f.args = append(f.args[:0], make([]types.Value, len(args))...)
	for i, t := range args {
		retype(&f.columns[i], t)
	}
	return f.unread.open(chunk, 1, args)
}

// load reads the next rows of arguments, and counts them.
func (f *frame) load(r *execution) (int, error) {
	count, err := f.unread.read(f.columns, r.borrow)
	for i := range f.args {
		if v := &f.columns[i]; len(v.Data) > mostReadAtOnce {
			f.texts[i], v.Data = sharedString(v.Data), nil
		} else {
			f.texts[i] = string(v.Data)
		}
	}
	return count, err
}

// sharedRow returns a row's arguments as substrings of f.texts, without allocating. Keeping one keeps the whole column
// alive.
func (f *frame) sharedRow(row int) []types.Value {
	for i := range f.args {
		switch v := &f.columns[i]; {
		case v.Nulls[row] || v.InWords:
			f.args[i] = v.Value(row)
		case row == 0:
			f.args[i] = types.NewStr(f.texts[i][:v.Words[0]])
		default:
			f.args[i] = types.NewStr(f.texts[i][v.Words[row-1]:v.Words[row]])
		}
	}
	return f.args
}

// ownRow returns copies of a row's arguments, which may be kept.
func (f *frame) ownRow(row int) []types.Value {
	for i, v := range f.sharedRow(row) {
		if v.Str() != "" {
			f.args[i] = types.NewStr(strings.Clone(v.Str()))
		}
	}
	return f.args
}

// produce writes count values of type t into a vector, from row at.
func (f *frame) produce(r *execution, dst duckdb.Vector, t types.Type, at, count int, value func(row int) (types.Value, error)) error {
	if err := duckTypeOf(t).expect(duckdb.VectorGetColumnType(dst)); err != nil {
		return err
	}
	retype(&f.result, t)
	w := vectorWriter{pending: &f.result, dst: dst, at: at}
	for row := range count {
		if r.stopped.Load() {
			return r.ctx.Err()
		}
		v, err := value(row)
		if err != nil {
			return err
		}
		if err := w.append(v); err != nil {
			return err
		}
	}
	return w.flush()
}

// evalScalar evaluates a Scalar for a chunk. The first column holds the Scalar's index, and the others its arguments.
func (r *execution) evalScalar(chunk duckdb.DataChunk, result duckdb.Vector) error {
	if duckdb.DataChunkGetSize(chunk) == 0 {
		return nil
	}
	s, err := r.scalarOf(chunk)
	if err != nil {
		return err
	}
	f := frames.Get().(*frame)
	defer f.release()
	if err := f.open(chunk, s.Args); err != nil {
		return err
	}
	if s.Fold != nil {
		return r.foldLists(f, s, result)
	}
	for !f.unread.isDone() {
		at := f.unread.at
		count, err := f.load(r)
		if err != nil {
			return err
		}
		if err := f.evalRows(r, s, result, at, count); err != nil {
			return err
		}
	}
	return nil
}

func (r *execution) foldLists(f *frame, s *Scalar, result duckdb.Vector) error {
	arg := f.unread.vectors[0]
	lists := cells[listCell](arg.vector, f.unread.size)
	elements, _ := elementsOf(arg.vector)
	return f.produce(r, result, s.Result, 0, len(lists), func(row int) (types.Value, error) {
		if arg.valid.isNull(row) {
			return s.Fold(Elements{})
		}
		return s.Fold(Elements{elements[lists[row].offset:][:lists[row].length]})
	})
}

func (r *execution) scalarOf(chunk duckdb.DataChunk) (*Scalar, error) {
	if args := int(duckdb.DataChunkGetColumnCount(chunk)) - 1; args >= 0 {
		places := duckdb.DataChunkGetVector(chunk, 0)
		if err := duckTypeOf(types.Int4.Type()).expect(duckdb.VectorGetColumnType(places)); err != nil {
			return nil, err
		}
		scalars, place := r.statement.Scalars, int(cells[int32](places, 1)[0])
		if place >= 0 && place < len(scalars) && len(scalars[place].Args) == args {
			return &scalars[place], nil
		} else if aggregate := -1 - place; aggregate >= 0 && aggregate < len(r.aggregates) {
			return r.aggregates[aggregate].handleScalar(), nil
		}
	}
	return nil, sqlerr.New(sqlerr.InternalError, "the engine's SQL calls a function that its statement lacks")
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
