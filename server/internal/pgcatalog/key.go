package pgcatalog

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/types"
)

// A description is a relation's columns and keys.
type description struct {
	*catalog.Table
	// keys has the primary key and the unique ones.
	keys []*constraint
}

var undescribed = &description{Table: &catalog.Table{Rows: -1}}

// The kinds of constraint, as pg_constraint.contype has them.
const (
	primaryKey = 'p'
	uniqueKey  = 'u'
	foreignKey = 'f'
	notNull    = 'c'
)

// A constraint that is a primary or unique key is also an index, of the same name and OID.
type constraint struct {
	oid   types.OID
	name  string
	kind  byte
	table *relation
	// columns and targetColumns hold places in their tables' columns.
	columns       []int
	target        *relation
	targetColumns []int
	// targetKey is nil where the columns that a foreign key refers to are no key that we know of.
	targetKey *constraint
}

// description never asks a source, so describe comes first.
func (r *relation) description() *description {
	if d := r.described.Load(); d != nil {
		return d
	}
	return undescribed
}

func (r *relation) describeAs(t *catalog.Table) {
	d := &description{Table: t}
	if slices.ContainsFunc(t.PrimaryKey, t.MayBeNullInKey) {
		d.keys = r.addConstraint(t, d.keys, constraint{kind: uniqueKey, columns: t.PrimaryKey})
	} else if t.PrimaryKey != nil {
		d.keys = r.addConstraint(t, d.keys, constraint{kind: primaryKey, columns: t.PrimaryKey})
	}
	for _, columns := range t.Unique {
		d.keys = r.addConstraint(t, d.keys, constraint{kind: uniqueKey, columns: columns})
	}
	r.described.CompareAndSwap(nil, d)
}

// addConstraint gives a constraint the name that PostgreSQL would choose, since sources' own names are not kept.
func (r *relation) addConstraint(t *catalog.Table, others []*constraint, c constraint) []*constraint {
	if len(others) == blockSize-1 {
		return others
	}
	label, columns := map[byte]string{primaryKey: "pkey", uniqueKey: "key", foreignKey: "fkey"}[c.kind], ""
	if c.kind != primaryKey {
		columns = strings.Join(columnNames(t, c.columns), "_")
	}
	isTaken := func() bool {
		return r.index.byName[catalog.Name{Schema: r.schema.name, Table: c.name}] != nil ||
			slices.ContainsFunc(others, func(other *constraint) bool { return other.name == c.name })
	}
	c.name = objectName(r.name, columns, label)
	for n := 1; isTaken(); n++ {
		c.name = objectName(r.name, columns, label+strconv.Itoa(n))
	}
	c.table, c.oid = r, r.oid+1+types.OID(len(others))
	return append(others, &c)
}

// objectName shortens the longer of the first two parts until the whole is a name.
func objectName(table, columns, label string) string {
	if columns != "" {
		columns = "_" + columns
	}
	for len(table)+len(columns)+1+len(label) > types.NameBytes {
		if len(table) >= len(columns) {
			table = table[:len(table)-1]
		} else {
			columns = columns[:len(columns)-1]
		}
	}
	return strings.ToValidUTF8(table, "") + strings.ToValidUTF8(columns, "") + "_" + label
}

func columnNames(t *catalog.Table, places []int) []string {
	return each(places, func(place int) string { return t.Columns[place].Name })
}

// links is an index's foreign keys, from either end.
type links struct{ from, to map[*relation][]*constraint }

// linked needs every table described, since any may refer to any other.
func (x *index) linked(ctx context.Context) *links {
	if l := x.links.Load(); l != nil {
		return l
	}
	tables := slices.DeleteFunc(slices.Clone(x.sorted), func(r *relation) bool { return r.kind != 'r' })
	complete := describe(ctx, tables...)
	remote := func(source string, name []string) string { return source + "\x00" + strings.Join(name, "\x00") }
	byRemote := map[string]*relation{}
	for _, r := range tables {
		byRemote[remote(r.description().Source, r.description().Remote)] = r
	}
	l := &links{from: map[*relation][]*constraint{}, to: map[*relation][]*constraint{}}
	for _, r := range tables {
		d := r.description()
		all := slices.Clip(d.keys)
		for _, key := range d.ForeignKeys {
			if c, ok := referenceTo(byRemote[remote(d.Source, key.Remote)], key); ok {
				all = r.addConstraint(d.Table, all, c)
			}
		}
		for _, c := range all[len(d.keys):] {
			l.from[r], l.to[c.target] = append(l.from[r], c), append(l.to[c.target], c)
		}
	}
	if complete {
		x.links.Store(l)
	}
	return l
}

// referenceTo fails for a table or a column that is not served.
func referenceTo(target *relation, key catalog.ForeignKey) (constraint, bool) {
	if target == nil {
		return constraint{}, false
	}
	c, d := constraint{kind: foreignKey, columns: key.Columns, target: target}, target.description()
	for _, name := range key.RemoteColumns {
		c.targetColumns = append(c.targetColumns, slices.IndexFunc(d.Columns, func(c catalog.Column) bool { return c.Remote == name }))
	}
	for _, k := range slices.Backward(d.keys) {
		if slices.Equal(slices.Sorted(slices.Values(k.columns)), slices.Sorted(slices.Values(c.targetColumns))) {
			c.targetKey = k
		}
	}
	return c, !slices.Contains(c.targetColumns, -1)
}

// references lists a described relation's foreign keys.
func (r *relation) references(ctx context.Context) []*constraint {
	if len(r.description().ForeignKeys) == 0 {
		return nil
	}
	return r.index.linked(ctx).from[r]
}
