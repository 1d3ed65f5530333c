// Package temptable holds a session's temporary tables, in memory while that lasts and then in files.
package temptable

import (
	"context"
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/exec/spill"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/stmt"
)

const maxTables = 1000

// A Table is one version of a temporary table, so a rollback only has to take an earlier one.
// Versions share their rows: a later one appends past the end of the one before.
type Table struct {
	Name     Name
	Columns  []catalog.Column
	OnCommit stmt.OnCommit
	contents
}

// A Name has the table's owner, since a shared connection acts as one user after another.
type Name struct{ Owner, Table string }

// A Set is the temporary tables of a session. It never changes: each method gives a new one. The nil Set is empty.
type Set struct{ tables []Table }

func (ts *Set) list() []Table {
	if ts == nil {
		return nil
	}
	return ts.tables
}

// Find reports false if there is no such table.
func (ts *Set) Find(name Name) (Table, bool) {
	if i := slices.IndexFunc(ts.list(), func(t Table) bool { return t.Name == name }); i >= 0 {
		return ts.tables[i], true
	}
	return Table{}, false
}

// Without drops a table, if it is there.
func (ts *Set) Without(name Name) *Set {
	return &Set{slices.DeleteFunc(slices.Clone(ts.list()), func(t Table) bool { return t.Name == name })}
}

// With adds a table, or replaces the one of its name.
func (ts *Set) With(t Table) *Set {
	return &Set{append(ts.Without(t.Name).tables, t)}
}

// Emptied is the table without rows.
func (t Table) Emptied() Table {
	t.contents = contents{}
	return t
}

// Committed applies ON COMMIT.
func (ts *Set) Committed() *Set {
	for _, t := range ts.list() {
		if t.OnCommit == stmt.DropTable {
			ts = ts.Without(t.Name)
		} else if t.OnCommit == stmt.DeleteRows && t.count > 0 {
			ts = ts.With(t.Emptied())
		}
	}
	return ts
}

// Served gives the tables of one user as queries read them, in a schema.
func (ts *Set) Served(schema, owner string) (tables []*catalog.Table) {
	for _, t := range ts.list() {
		if t.Name.Owner != owner {
			continue
		}
		tables = append(tables, &catalog.Table{
			Name: catalog.Name{Schema: schema, Table: t.Name.Table}, Columns: t.Columns, Rows: float64(t.count),
			Local: func(_ context.Context, r catalog.Request) (types.Rows, error) {
				return exec.Pick(t.read(), t.columnTypes(), r.Columns), nil
			},
		})
	}
	return tables
}

// Close frees the rows of the set's tables at once, when nothing reads them any more. The garbage collector frees those of tables
// that were dropped, since a savepoint or a cursor may still need them.
func (ts *Set) Close() {
	for _, t := range ts.list() {
		if t.store != nil {
			t.store.Close()
		}
	}
}

// CheckRoom fails if the session may have no further table.
func (ts *Set) CheckRoom() error {
	if len(ts.list()) == maxTables {
		return sqlerr.New(sqlerr.ConfigurationLimitExceeded, "a session may have %d temporary tables", maxTables)
	}
	return nil
}

// An Adder takes the rows of a batch from first up to, but without, end. It neither changes nor keeps the batch.
type Adder func(b *types.Batch, first, end int) error

// Insert gives the set with all the rows that produce adds to a table, and counts them. If it fails, it gives the set as it was.
func (ts *Set) Insert(t Table, space *spill.Space, produce func(Adder) error) (_ *Set, count int64, err error) {
	before, fitted := t.count, types.NewBatch(t.columnTypes())
	err = produce(func(b *types.Batch, first, end int) error {
		if err := t.fit(fitted, b, first, end); err != nil {
			return err
		}
		return t.add(space, fitted)
	})
	if err != nil {
		return ts, 0, err
	}
	return ts.With(t), t.count - before, nil
}

func (t Table) columnTypes() []types.Type {
	return lists.Map(t.Columns, func(c catalog.Column) types.Type { return c.Type })
}

// fit fills a batch of the table's types with some rows of another, as an INSERT assigns them.
func (t Table) fit(fitted, b *types.Batch, first, end int) error {
	if first == 0 && end == b.Len && t.takesAsItIs(b) {
		types.CopyBatch(fitted, b)
		return nil
	}
	fitted.Reset()
	for row := first; row < end; row++ {
		for i, column := range t.Columns {
			value, err := types.Assign(column.Type, b.Columns[i].Value(row))
			if err != nil {
				return err
			}
			if column.NotNull && value.IsNull() {
				return sqlerr.New(sqlerr.NotNullViolation, `null value in column "%s" of relation "%s" violates not-null constraint`, column.Name, t.Name.Table)
			}
			fitted.Columns[i].Append(value)
		}
		fitted.Len++
	}
	return nil
}

func (t Table) takesAsItIs(b *types.Batch) bool {
	for i, column := range t.Columns {
		if v := &b.Columns[i]; v.Type != column.Type || column.NotNull && slices.Contains(v.Nulls, true) {
			return false
		}
	}
	return true
}
