package sqlgen

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/types"
)

// A Construct is a piece of SQL that a server may get wrong or refuse: a rule over certain types, or a step such as a join.
type Construct struct {
	// Name is the rule's, as in never_push, or the step's.
	Name string
	// Types has the types that tell it from the rule's other uses, followed by zeros.
	Types [4]types.OID
}

// ConstructOver names a rule or a step over some types. All kinds of text count as one, except char(n), which has forms of its own.
func ConstructOver(name string, oids ...types.OID) Construct {
	c := Construct{Name: name}
	for i, oid := range oids[:min(len(oids), len(c.Types))] {
		if c.Types[i] = oid; oid.IsText() && oid != types.Bpchar {
			c.Types[i] = types.Text
		}
	}
	return c
}

// ConstructOf names a call by its function's signature. Where that takes many types, the first argument stands for the rest.
func ConstructOf(f *builtin.Func, args []types.Type, result types.Type) Construct {
	switch {
	case len(args) == 0:
		return ConstructOver(f.Name)
	case f.Form == builtin.Cast:
		return ConstructOver(f.Name, args[0].OID, result.OID)
	case f.Form == builtin.Case:
		return ConstructOver(f.Name, result.OID)
	case f.Form == builtin.NoForm && len(f.Args) > 0 && !slices.ContainsFunc(f.Args, func(oid types.OID) bool { return !oid.Supported() }):
		return ConstructOver(f.Name, f.Args...)
	}
	return ConstructOver(f.Name, args[0].OID)
}

func (c Construct) String() string {
	var names []string
	for _, oid := range c.Types {
		if oid != 0 {
			names = append(names, oid.String())
		}
	}
	if names == nil {
		return c.Name
	}
	return c.Name + "(" + strings.Join(names, ", ") + ")"
}

// SortedConstructs lists the keys of a map by name, and then by types.
func SortedConstructs[V any](m map[Construct]V) []Construct {
	return slices.SortedFunc(maps.Keys(m), func(a, b Construct) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), slices.Compare(a.Types[:], b.Types[:]))
	})
}

// A Makeup is what a SELECT is made of, apart from its columns and constants.
type Makeup struct {
	Tables     []*catalog.Table
	Constructs map[Construct]bool
}

// Includes reports whether m has all the tables and constructs of another.
func (m Makeup) Includes(other Makeup) bool {
	for c := range other.Constructs {
		if !m.Constructs[c] {
			return false
		}
	}
	return !slices.ContainsFunc(other.Tables, func(theirs *catalog.Table) bool {
		return !slices.ContainsFunc(m.Tables, func(t *catalog.Table) bool { return sameTable(t, theirs) })
	})
}

func (m Makeup) String() string {
	var names []string
	for _, c := range SortedConstructs(m.Constructs) {
		names = append(names, c.String())
	}
	return strings.Join(names, " with ")
}

// Experience is what one server has shown that its dialect did not foresee.
type Experience struct {
	// Wrong has the constructs that gave another answer than PostgreSQL's.
	Wrong map[Construct]bool
	// Refused has the statements that the server would not run. None that includes one of them is written.
	Refused []Makeup
	// NoteUse, which may be nil, is told of each construct that is about to be written.
	NoteUse func(Construct)
}

// WithExperience returns a copy of the dialect that avoids what has failed on its server.
func (d *Dialect) WithExperience(e Experience) *Dialect {
	wiser := *d
	wiser.experience = &e
	return &wiser
}

// use reports whether a construct may be written, and notes that it is.
func (w *writer) use(c Construct) bool {
	e := w.dialect.experience
	switch {
	case w.dialect.never[c.Name]:
		w.fail(refuse("%s, which never_push names", c.Name))
		return false
	case e == nil:
		return true
	case e.Wrong[c]:
		w.fail(refuse("%s, which gave another answer when it was tried on this server", c))
		return false
	case e.NoteUse != nil:
		e.NoteUse(c)
	}
	if w.constructs == nil {
		w.constructs = map[Construct]bool{}
	}
	w.constructs[c] = true
	return true
}

// useStep is use for a step, which has no types.
func (w *writer) useStep(name string) { w.use(Construct{Name: name}) }

// allows is use for a call. never_push also bars it by the name of its operator, and by its name at the source.
func (w *writer) allows(f *builtin.Func, args []types.Type, result types.Type) bool {
	if f.Remote != nil && w.dialect.never[f.Remote.Name] || f.Op != nil && w.dialect.never[f.Op.Name] {
		w.fail(refuse("%s, which never_push names", f.Name))
		return false
	}
	return w.use(ConstructOf(f, args, result))
}

// makeup is called once a SELECT is written, and refuses it if the server has refused its like.
func (w *writer) makeup() Makeup {
	m := Makeup{Tables: w.tables, Constructs: w.constructs}
	if e := w.dialect.experience; e != nil {
		if i := slices.IndexFunc(e.Refused, m.Includes); i >= 0 {
			w.fail(refuse("%s, which this server has refused", e.Refused[i]))
		}
	}
	return m
}
