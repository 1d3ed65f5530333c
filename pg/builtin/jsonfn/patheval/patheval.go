// Package patheval runs a jsonpath over a jsonb, with PostgreSQL 17's results and errors.
package patheval

import (
	"errors"
	"iter"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/builtin/timefn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/jsonb"
	"github.com/pgweave/pgweave/pg/types/jsonpath"
)

// An Item is one of the values that a path finds.
type Item struct {
	// Doc is empty for a date or time.
	Doc      jsonb.Doc
	Datetime *timefn.Datetime

	// For an array or an object, origin is the document that contains it and at is its byte offset there.
	origin *origin
	at     int
}

// An origin is a document that items are parts of. Only .keyvalue() needs it, to give each object an id.
type origin struct {
	doc     jsonb.Doc
	id      int
	offsets map[int]int
}

func rootItem(d jsonb.Doc, id int) Item { return Item{Doc: d, origin: &origin{doc: d, id: id}} }

func (it Item) is(kind jsonb.Kind) bool { return it.Doc != "" && it.Doc.Kind() == kind }

// IsContainer reports whether the item is an array or an object.
func (it Item) IsContainer() bool { return it.Doc != "" && !it.Doc.IsScalar() }

// children yields an object's keys and values, or an array's elements with no key.
func (it Item) children() iter.Seq2[jsonb.Doc, Item] {
	return func(yield func(jsonb.Doc, Item) bool) {
		if !it.IsContainer() {
			return
		}
		var key jsonb.Doc
		for at, part := range it.Doc.PlacedParts() {
			if key == "" && it.is(jsonb.KindObject) {
				key = part
				continue
			}
			if !yield(key, Item{Doc: part, origin: it.origin, at: it.at + at}) {
				return
			}
			key = ""
		}
	}
}

// A Variable is a value that PASSING gives a name.
type Variable struct {
	Name  string
	Value func() (Item, error)
}

// Options says how a path is run.
type Options struct {
	Env *fn.Env
	// Variables come from Vars, an object, or else from Passing.
	Vars    jsonb.Doc
	Passing []Variable
	// UsesZone allows the conversions and comparisons that depend on the session's time zone.
	UsesZone bool
	// Silent says that the caller will ignore an error that IsSuppressible.
	Silent bool
}

// A suppressible error is one that a filter takes as unknown, and that silent or ON ERROR hides.
type suppressible struct{ error }

func (s suppressible) Unwrap() error { return s.error }

// IsSuppressible reports whether err is about the items that a path met, such as a missing key in strict mode.
func IsSuppressible(err error) bool {
	if err == nil {
		return false
	}
	_, ok := errors.AsType[suppressible](err)
	return ok
}

func fail(code sqlerr.Code, format string, args ...any) error {
	return suppressible{sqlerr.New(code, format, args...)}
}

// Query gives the items that a path finds. With an error it gives those that it had found by then.
func Query(path *jsonpath.Path, d jsonb.Doc, o Options) ([]Item, error) {
	r, err := newEvaluator(path, d, o)
	if err != nil {
		return nil, err
	}
	return r.collect(path.Root, r.root)
}

// Exists reports whether a path finds an item.
func Exists(path *jsonpath.Path, d jsonb.Doc, o Options) (bool, error) {
	r, err := newEvaluator(path, d, o)
	if err != nil {
		return false, err
	}
	return r.exists(path.Root, r.root)
}

// An evaluator is the state of one path's evaluation over one document.
type evaluator struct {
	Options
	lax bool
	// ignoreStructuralErrors is set in lax mode, and also after .** in strict mode.
	ignoreStructuralErrors bool
	root, current          Item
	vars                   Item
	// last is the last index of the innermost array that is being subscripted.
	last   int
	nextID int
	// rootOrigin is root's. room has the first item of the first few sequences, which is often all that they have.
	rootOrigin origin
	room       [3]Item
	roomUsed   int
}

func newEvaluator(path *jsonpath.Path, d jsonb.Doc, o Options) (*evaluator, error) {
	r := &evaluator{
		Options:                o,
		lax:                    !path.Strict,
		ignoreStructuralErrors: !path.Strict,
		rootOrigin:             origin{doc: d},
		nextID:                 1 + len(o.Passing),
	}
	r.root = Item{Doc: d, origin: &r.rootOrigin}
	if o.Vars == "" {
		return r, nil
	}
	if o.Vars.Kind() != jsonb.KindObject {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `"vars" argument is not an object`)
	}
	r.vars, r.nextID = rootItem(o.Vars, 1), 2
	return r, nil
}

// A sequence collects a path's results. Adding to a nil sequence returns errFound, which stops the search at the first
// result.
type sequence struct {
	items []Item
	bytes int
}

var errFound = errors.New("an item was found")

func (s *sequence) add(env *fn.Env, it Item) error {
	const itemBytes = 40
	if s == nil {
		return errFound
	}
	s.items = append(s.items, it)
	s.bytes += itemBytes
	if it.origin == nil || it.origin.id > 0 {
		s.bytes += len(it.Doc) // It may have been made for this sequence.
	}
	if err := env.Context.Err(); err != nil {
		return err
	}
	return env.MakeRoom(s.bytes)
}

func (r *evaluator) collect(n *jsonpath.Node, it Item) ([]Item, error) {
	var found sequence
	if r.roomUsed < len(r.room) {
		found.items = r.room[r.roomUsed : r.roomUsed : r.roomUsed+1]
		r.roomUsed++
	}
	err := r.follow(n, it, &found)
	return found.items, err
}

// exists looks at every item in strict mode, since any of them may fail.
func (r *evaluator) exists(n *jsonpath.Node, it Item) (bool, error) {
	if !r.lax {
		items, err := r.collect(n, it)
		return len(items) > 0, err
	}
	err := r.follow(n, it, nil)
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

// operand is collect, but in lax mode an array stands for its elements.
func (r *evaluator) operand(n *jsonpath.Node, it Item) ([]Item, error) {
	items, err := r.collect(n, it)
	if err != nil || !r.lax || len(items) == 1 && !items[0].is(jsonb.KindArray) {
		return items, err
	}
	var flat sequence
	for _, item := range items {
		if err := r.elements(nil, item, &flat); err != nil {
			return nil, err
		}
	}
	return flat.items, nil
}

func (r *evaluator) variable(name string) (Item, error) {
	for key, value := range r.vars.children() {
		if key.Text() == name {
			return value, nil
		}
	}
	for i, v := range r.Passing {
		if v.Name == name {
			it, err := v.Value()
			if it.IsContainer() {
				it = rootItem(it.Doc, i+1)
			}
			return it, err
		}
	}
	return Item{}, sqlerr.New(sqlerr.UndefinedObject, `could not find jsonpath variable "%s"`, name)
}
