package sqlgen

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/guard"
	"github.com/pgweave/pgweave/planner/plan"
)

// Writes is how a server's tables are changed. A function that returns false refuses.
type Writes struct {
	// Statement assembles the SQL of a modification. It refuses one that would not behave as in PostgreSQL, for example by
	// storing another value. pgweave then computes the values itself and stages them.
	Statement func(*Modification) (string, bool)
	// Stage describes a connection's nth staging table, for a Shipper to make.
	Stage func(n int, columns []types.Type) (*catalog.Table, bool)
	// Identify returns a copy of a table whose scan locks its rows until the transaction ends. identity has the positions of
	// the columns that identify a row: a key, or else columns that Identify adds at the end.
	Identify func(*catalog.Table) (locked *catalog.Table, identity []int, ok bool)
	// CheckValue is nil for a server that assigns values as PostgreSQL does. Otherwise pgweave converts each constant and
	// staged value to its column's type, and CheckValue returns an error for one that the server would not store unchanged. It
	// is never given NULL.
	CheckValue func(*catalog.Column, types.Value) error
	// NoAlias is set where the target can only be called by its name.
	NoAlias bool
	// Inserted, unless it is "", is what the returned values of an INSERT must call the new row.
	Inserted string
	// OneSnapshot is set where no transaction sees what others commit after it has begun.
	OneSnapshot bool
	// IgnoresSnapshot is set where a write under REPEATABLE READ reads the latest rows, and so can undo another's update.
	IgnoresSnapshot bool
	// CancelAborts is set where stopping a query ends its transaction. Only the client then stops one.
	CancelAborts bool
}

// A Modification is an INSERT, UPDATE, DELETE or MERGE whose parts are written.
type Modification struct {
	Verb  string
	Table *catalog.Table
	// Alias is what the other parts call the table.
	Alias string
	// Source is an item of FROM, or "". An INSERT has Select instead, which writes its query with the given select list. An
	// INSERT with neither has one action for each row.
	Source string
	Select func(items []string) string
	// SourceTable is set where Source is one table as it stands, and no subquery.
	SourceTable *catalog.Table
	// RereadsTarget is set where Source or a subquery reads the table that is changed. HasSubquery is set where On or an action has one.
	RereadsTarget, HasSubquery bool
	// On is the join condition, or "". Identity, if not nil, is used instead: it has the values of the columns that Identify
	// added.
	On       string
	Identity []Operand
	Actions  []Action
	// Finished is set where each value has passed CheckValue, and no row of the table has two matches.
	Finished bool
	// MatchesOnce is set where the keys of the Source show that no row of the table has two matches.
	MatchesOnce bool
	// OnConflict, unless it is nil, is for a row that repeats a key. It calls that row "excluded".
	// ConflictColumns or ConflictConstraint may name the key.
	OnConflict         *Action
	ConflictColumns    []*catalog.Column
	ConflictConstraint string
	// Returning is a select list, or nil.
	Returning []string
	// ReturnsExpression is set where one of its items is more than a bare column.
	ReturnsExpression bool
	// CountQuery is set by Writes.Statement where the server may not report how many rows it wrote. It gives that number
	// as a bigint, if it runs first.
	CountQuery string
}

// An Action is what a Modification does with one row. When and Verb are spelt as in PostgreSQL's MERGE.
type Action struct {
	When, Condition, Verb string
	Columns               []*catalog.Column
	// Values have their columns' type OIDs. Where there is a CheckValue they also have the type modifiers, except a length. A
	// value without SQL is DEFAULT.
	Values []Operand
	// Reads has, for each value, the columns of the changed row that it reads.
	Reads [][]*catalog.Column
	// Overriding is "", SYSTEM or USER.
	Overriding string
}

// QuoteTable writes the name of a source's table.
func QuoteTable(table *catalog.Table) string {
	return lists.Join(table.Remote, ".", QuoteName)
}

// Modify gives the one statement that does a write whose tables are all in the dialect's source. Its Types are those of the
// returned columns. Where the dialect cannot, the error is a *Refusal.
func Modify(ctx context.Context, d *Dialect, settings *types.Settings, write *plan.Write) (Select, error) {
	w := newWriter(ctx, d, settings)
	m := &Modification{Verb: string(write.Verb), Table: write.Target.Table, Alias: "t0", Finished: write.Finished}
	name := m.Table.Remote[len(m.Table.Remote)-1]
	if d.Writes.NoAlias {
		// If the table has a name like t3, number the other aliases from there on, so that none clashes with it.
		m.Alias = QuoteName(name)
		w.names, _ = strconv.Atoi(strings.TrimPrefix(strings.ToLower(name[:min(len(name), 7)]), "t"))
		w.names = max(w.names, 0)
	} else if write.Verb == plan.Insert {
		m.Alias = cmp.Or(d.Writes.Inserted, m.Alias)
	}
	m.MatchesOnce = write.Join().MatchesOnce()
	write, err := guard.Write(ctx, w.server(), write)
	if err != nil {
		return Select{}, w.unguardable(err)
	}
	row, source := rowOf(write.Target, m.Alias), w.modifiedFrom(write)
	both := (*scope)(nil).with(row).with(source)
	subqueries := w.subqueryCount
	conditions := lists.Map(write.On, func(c plan.Expr) string { return w.rowTest(c, both) })
	m.On = strings.Join(conditions, " AND ")
	if write.Identity != nil {
		m.Identity = w.exprs(plan.Exprs(write.Identity), both)
	}
	for _, a := range write.Actions {
		m.Actions = append(m.Actions, w.action(write.Target, a, both))
	}
	m.HasSubquery = w.subqueryCount > subqueries
	m.RereadsTarget = slices.ContainsFunc(w.tables, func(t *catalog.Table) bool { return sameTable(t, m.Table) })
	if c := write.Conflict; c != nil {
		m.ConflictColumns, m.ConflictConstraint = columnsAt(m.Table, c.Columns), c.Constraint
		if c.Excluded != nil {
			maps.Copy(row.columns, rowOf(c.Excluded, "excluded").columns)
		}
		m.OnConflict = new(w.action(write.Target, c.Action, both))
	}
	var out Select
	if write.Returned != nil {
		row.columns[write.ActionTaken] = &binding{Operand: Operand{SQL: "merge_action()", Type: types.Text.Type()}}
		for _, it := range write.Computed {
			row.columns[it.Column] = &binding{Operand: w.expr(it.Expr, both)}
		}
		out.Types = w.addReturning(m, write.Returned.Columns, both)
	}
	if w.err != nil {
		return out, w.err
	}
	if write.Source != nil && write.Verb == plan.Insert {
		m.Select = func(items []string) string { return w.print(source, items) }
	} else if write.Source != nil {
		m.Source = source.from()
		if source.table != nil && source.table.SQL == "" {
			m.SourceTable = source.table
		}
	}
	var ok bool
	if out.SQL, ok = d.Writes.Statement(m); !ok && m.Returning != nil {
		w.fail(refuse("this %s with RETURNING", write.Verb))
	} else if !ok {
		w.fail(refuse("this %s", write.Verb))
	}
	w.checkLength(out.SQL)
	out.CountQuery = m.CountQuery
	return out, w.err
}

// rowOf reads a scan's columns under an alias.
func rowOf(scan *plan.Scan, alias string) *block {
	b := newBlock()
	for i, c := range scan.Columns {
		b.columns[c] = &binding{Operand: columnOperand(alias, &scan.Table.Columns[i])}
		// Whatever a server believes of the target's keys, it cannot leave the target out.
		b.columns[c].Form.MayBeKey = false
	}
	return b
}

// modifiedFrom gives an INSERT's source as its own SELECT, and any other as one table.
func (w *writer) modifiedFrom(write *plan.Write) *block {
	if write.Source == nil {
		return newBlock()
	}
	b := w.node(write.Source, nil)
	if write.Verb == plan.Insert || b.isPlain() && !b.isJoin && len(b.where) == 0 && b.ctes == nil {
		return b
	}
	return w.wrap(b)
}

func columnsAt(table *catalog.Table, places []int) (columns []*catalog.Column) {
	for _, place := range places {
		columns = append(columns, &table.Columns[place])
	}
	return columns
}

func (w *writer) action(target *plan.Scan, a plan.Action, s *scope) Action {
	written := Action{
		When: string(a.When), Verb: string(a.Verb), Overriding: a.Overriding,
		Columns: columnsAt(target.Table, a.Columns), Values: make([]Operand, len(a.Values)), Reads: make([][]*catalog.Column, len(a.Values)),
	}
	if a.Condition != nil {
		written.Condition = w.condition(a.Condition, s)
	}
	for i, value := range a.Values {
		if value == nil {
			continue
		}
		written.Values[i] = w.assigned(value, written.Columns[i], s)
		for column := range plan.Reads(value) {
			if place := slices.Index(target.Columns, column); place >= 0 {
				written.Reads[i] = append(written.Reads[i], &target.Table.Columns[place])
			}
		}
	}
	return written
}

func (w *writer) assigned(value plan.Expr, column *catalog.Column, s *scope) Operand {
	check, to := w.dialect.Writes.CheckValue, column.Type
	// Test the written operand and not the expression, because a column of the source may turn out to be a constant.
	switch o := w.draft(value, s); {
	case check == nil || w.err != nil:
		return w.written(o)
	case o.Const != nil:
		fitted, err := types.Assign(to, *o.Const)
		if err == nil && !fitted.IsNull() {
			err = check(column, fitted)
		}
		w.fail(err)
		return w.expr(&plan.Const{Value: fitted, Typ: to}, s)
	case to.Mod() >= 0 && !to.OID.IsText() && o.Type != to:
		return w.expr(&plan.Call{Func: builtin.CastOf(value.Type(), to), Args: []plan.Expr{value}, Typ: to}, s)
	default:
		return w.written(o)
	}
}

func (w *writer) addReturning(m *Modification, columns []*plan.Column, s *scope) (columnTypes []types.Type) {
	for _, o := range w.exprs(plan.Exprs(columns), s) {
		if w.dialect.ResultColumn != nil && w.err == nil {
			o.SQL = w.dialect.ResultColumn(o)
		}
		m.Returning, columnTypes = append(m.Returning, o.SQL), append(columnTypes, o.Type)
		m.ReturnsExpression = m.ReturnsExpression || o.SQL != o.Stored
	}
	if len(columns) == 0 {
		m.Returning = []string{"1"}
	}
	return columnTypes
}
