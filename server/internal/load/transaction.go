package load

import (
	"context"
	"time"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/datetime"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/stmt"
)

const rollBackTimeout = 5 * time.Second

// A transaction runs a load's statements, which are in PostgreSQL's SQL, and writes to its target's source.
type transaction struct {
	*job
	loads   *Loads
	ctx     context.Context
	sources *exec.Transaction
	source  *registry.Source
	// tables is the catalog snapshot, with the tables added that the transaction has created or found.
	tables *registry.Snapshot
	// needsDiscovery is set once it has made or found a table that other sessions do not know, so that its commit must rediscover the source.
	needsDiscovery bool
	// time is what now() gives.
	time time.Time
	// onRows, unless nil, is called with the size of each batch that passes through on its way to the target's source.
	onRows func(int)
}

func (l *Loads) inTransaction(ctx context.Context, j *job, do func(*transaction) error) (err error) {
	t := &transaction{job: j, loads: l, ctx: ctx, sources: exec.NewTransaction(false), tables: l.Registry.Snapshot(), time: time.Now()}
	if t.source, err = t.tables.SourceFor(j.Into); err != nil {
		return err
	}
	committing := false
	defer func() {
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollBackTimeout)
		defer cancel()
		t.sources.End(ending)
		if committing {
			l.Outdate(t.source.Name)
		}
		if committing && t.needsDiscovery {
			t.source.Rediscover(context.WithoutCancel(ctx))
		}
	}()
	if err := do(t); err != nil {
		return err
	}
	committing = true
	return t.sources.Commit(ctx)
}

func (t *transaction) withWriter(do func(connectors.Writer) error) error {
	return t.loads.Executor.Change(t.ctx, t.sources, t.source, func(w connectors.Writer) error { return t.source.WrapError(do(w)) })
}

// find gives nil for a table that the source lacks. It asks the source, since another process may have made it.
func (t *transaction) find(name catalog.Name) (table *catalog.Table, err error) {
	if table, _, err = t.tables.Lookup(t.ctx, name); table != nil && table.Source == t.source.Name || err != nil {
		return table, err
	}
	found, err := t.findAll(func(table string) bool { return table == name.Table })
	if len(found) == 0 || err != nil {
		return nil, err
	}
	t.addTable(found[0])
	return found[0], nil
}

// findAll asks the source for the tables of the target's schema whose names are wanted.
func (t *transaction) findAll(wanted func(table string) bool) ([]*catalog.Table, error) {
	var tables []*catalog.Table
	err := t.withWriter(func(w connectors.Writer) (err error) {
		tables, err = t.source.FindTables(t.ctx, w.(connectors.Conn), t.Into.Schema, wanted)
		return err
	})
	if err != nil {
		return nil, err
	}
	return tables, nil
}

func (t *transaction) create(name catalog.Name, columns []catalog.Column) (*catalog.Table, error) {
	var table *catalog.Table
	err := t.withWriter(func(w connectors.Writer) (err error) {
		table, err = t.source.CreateTable(t.ctx, w, name, columns)
		return err
	})
	// When two transactions create one table at once, PostgreSQL fails the later one with a unique violation in its
	// catalog.
	if sqlerr.Is(err, "23505") {
		return nil, sqlerr.New(sqlerr.DuplicateTable, "table %s was made by another transaction", name)
	} else if err != nil {
		return nil, err
	}
	t.addTable(table)
	return table, nil
}

func (t *transaction) addTable(table *catalog.Table) {
	if table != nil {
		t.tables = t.tables.With(table)
		t.needsDiscovery = t.needsDiscovery || t.source.Discovers(table.Name)
	}
}

// A typedValue is a parameter of a statement, or a value in a result's row.
type typedValue struct {
	types.Type
	types.Value
}

func text(s string) typedValue { return typedValue{types.Text.Type(), types.NewStr(s)} }

func integer(n int64) typedValue { return typedValue{types.Int4.Type(), types.NewInt(n)} }

// timestamp gives NULL for the zero time.
func timestamp(t time.Time) typedValue {
	if t.IsZero() {
		return typedValue{Type: types.Timestamp.Type()}
	}
	return typedValue{types.Timestamp.Type(), types.NewInt(datetime.FromTime(t))}
}

func (a typedValue) time() time.Time {
	if a.IsNull() {
		return time.Time{}
	}
	return datetime.ToTime(a.Int())
}

func (c Counts) arguments() (args []typedValue) {
	for _, count := range []int64{c.Read, c.Inserted, c.Updated, c.Deleted} {
		args = append(args, typedValue{types.Int8.Type(), types.NewInt(count)})
	}
	return args
}

func countsOf(row []typedValue) Counts {
	return Counts{row[0].Int(), row[1].Int(), row[2].Int(), row[3].Int()}
}

func (t *transaction) prepare(sql string, args []typedValue) (stmt.Statement, planner.Scope, exec.Request, error) {
	now := datetime.FromTime(t.time)
	env := &fn.Env{Context: t.ctx, Settings: types.Settings{Now: now}, StatementStart: now}
	scope := planner.Scope{Snapshot: t.tables, SearchPath: []string{t.Into.Schema}, Settings: &env.Settings}
	request := exec.Request{Env: env, Snapshot: t.tables, Transaction: t.sources, Pushdown: true, OnRows: t.onRows}
	for _, arg := range args {
		scope.Params, request.Params = append(scope.Params, arg.Type), append(request.Params, arg.Value)
	}
	scope.NoParams = args == nil
	statements, err := planner.Parse(sql)
	if err != nil {
		return nil, scope, request, err
	}
	return statements[0], scope, request, nil
}

// withoutPosition drops a position, which is in SQL that the user never saw.
func withoutPosition(err error) error {
	if err == nil || sqlerr.From(err).Position == 0 {
		return err
	}
	return sqlerr.From(err).At(0)
}

func (t *transaction) bind(sql string, args ...typedValue) (*plan.Query, exec.Request, error) {
	statement, scope, request, err := t.prepare(sql, args)
	if err == nil {
		request.Query, err = planner.Bind(t.ctx, statement.(*stmt.Select), scope)
	}
	return request.Query, request, withoutPosition(err)
}

// row gives a query's first row, or nil.
func (t *transaction) row(sql string, args ...typedValue) ([]typedValue, error) {
	rows, err := t.rows(sql, args...)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], err
}

// rows reads the whole of a small result.
func (t *transaction) rows(sql string, args ...typedValue) ([][]typedValue, error) {
	_, request, err := t.bind(sql, args...)
	if err != nil {
		return nil, err
	}
	return t.rowsOf(request)
}

func (t *transaction) rowsOf(request exec.Request) (rows [][]typedValue, err error) {
	result, err := t.loads.Executor.Run(t.ctx, request)
	if err != nil {
		return nil, err
	}
	err = types.EachRow(result, result.Types, func(values []types.Value) {
		var row []typedValue
		for i, v := range values {
			row = append(row, typedValue{result.Types[i], v})
		}
		rows = append(rows, row)
	})
	return rows, err
}

func (t *transaction) open(sql string, args ...typedValue) (*exec.Result, error) {
	_, request, err := t.bind(sql, args...)
	if err != nil {
		return nil, err
	}
	return t.loads.Executor.Run(t.ctx, request)
}

// write adds the statement's rows to a count.
func (t *transaction) write(count *int64, sql string, args ...typedValue) error {
	statement, scope, request, err := t.prepare(sql, args)
	if err != nil {
		return err
	}
	w, err := planner.BindWrite(t.ctx, statement.(*stmt.Write), scope)
	if err != nil {
		return withoutPosition(err)
	}
	written, _, err := t.loads.Executor.Write(t.ctx, request, w)
	*count += written
	return err
}
