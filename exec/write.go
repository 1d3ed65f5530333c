package exec

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/profile"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
)

// A write is an INSERT, UPDATE, DELETE or MERGE at work.
type write struct {
	*execution
	*plan.PlacedWrite
	source *registry.Source
	// feeds matches the stages.
	feeds []*feed
	count int64
	// returned is nil without RETURNING, and kept counts its rows.
	returned *stream
	kept     int64
	// hasBegun is set once the target may have changed.
	hasBegun bool
	// rowGate is between send, which may be left behind, and the feeds and returned.
	rowGate gate
}

// Write runs a write to its end in the request's transaction, and counts its rows. The result is nil without RETURNING,
// and is otherwise complete. After an error the caller rolls back, at least to its last savepoint.
func (e *Executor) Write(ctx context.Context, request Request, statement *plan.Write) (int64, *Result, error) {
	var w *write
	err := e.withRoom(ctx, request, readsOf(statement), func(request Request) (mayRepeat bool, err error) {
		w = &write{execution: newExecution(ctx, e, request), source: request.Snapshot.Source(statement.Table.Source)}
		w.isWrite = true
		err = w.settle(w.do(statement))
		w.cancel()
		for _, f := range w.feeds {
			f.close()
		}
		return !w.hasBegun, cmp.Or(err, w.Close())
	})
	if w.returned != nil {
		defer w.returned.Close() //nolint:errcheck // it reports nothing
	}
	switch {
	case err != nil:
		return 0, nil, err
	case w.returned == nil:
		return w.count, nil, nil
	}
	result, err := e.returning(ctx, request, statement, w.returned)
	return w.count, result, err
}

// ExplainWrite prints a write's plan.
func (e *Executor) ExplainWrite(ctx context.Context, request Request, statement *plan.Write) ([]string, error) {
	placed, err := planWrite(statement, request.Snapshot.Source(statement.Table.Source), e.explainOptions(ctx, request))
	if err != nil {
		return nil, err
	}
	lines := placed.Explain()
	if request.Query.IsRestricted {
		return append(lines[:1], profile.WriteOutline(statement.Table.Source, placed).Lines("  ")...), nil
	}
	return lines, nil
}

func planWrite(statement *plan.Write, source *registry.Source, options planner.Options) (*plan.PlacedWrite, error) {
	if err := CheckWritable(source); err != nil {
		return nil, err
	}
	if dialect, err := options.Dialect(source.Name); err != nil {
		return nil, err
	} else if dialect.Writes == nil {
		return nil, sqlerr.Unsupported("a write to source %q, whose connector has none,", source.Name)
	}
	return planner.OptimizeWrite(statement, options)
}

// readsOf gives a plan with the target and all that the write reads.
func readsOf(statement *plan.Write) plan.Node {
	return statement.Under(&plan.Filter{Input: statement.Join(), Conditions: statement.Exprs()})
}

func (w *write) do(statement *plan.Write) (err error) {
	defer sqlerr.Recover(w.log, &err)
	reads := readsOf(statement)
	if err := w.Snapshot.Resume(w.ctx, reads); err != nil {
		return err
	}
	if err := w.checkIsolation(statement, reads); err != nil {
		return err
	}
	// From here on, what reads the target's source runs inside its transaction.
	guard := func(conn connectors.Writer) error { return w.source.WrapError(guardUpsert(w.ctx, conn, statement)) }
	if err := w.Change(w.ctx, w.Transaction, w.source, guard); err != nil {
		return err
	}
	if err := w.place(statement); err != nil {
		return err
	}
	w.allowEviction()
	for _, s := range w.Stages {
		if err := w.openFeed(s); err != nil {
			return err
		}
	}
	if err := w.settle(nil); err != nil {
		return err
	}
	w.hasBegun = true
	w.record(statement)
	if statement.Returned != nil {
		w.returned = w.emptyStream(w.Returning)
	}
	err = w.change(statement, w.send)
	w.rowGate.close()
	// If reading the rows failed, report that, and not what the target made of it.
	for _, f := range w.feeds {
		err = cmp.Or(f.failure, err)
	}
	return err
}

// checkIsolation refuses a write that would read its source's tables outside the transaction's snapshot. all is a plan with
// the target and all that the write reads.
func (w *write) checkIsolation(statement *plan.Write, all plan.Node) error {
	if w.Transaction.level() != sql.LevelRepeatableRead {
		return nil
	}
	dialect, err := w.source.Dialect(w.ctx)
	if err != nil || dialect.Writes == nil || !dialect.Writes.IgnoresSnapshot {
		return err
	}
	others := plan.HomeOf(plan.Replace(all, statement.Target, plan.OneRow())).Sources
	if statement.Verb == plan.Insert && statement.Conflict == nil && !slices.Contains(others, w.source.Name) {
		return nil
	}
	return sqlerr.Unsupported("under REPEATABLE READ, a write that reads tables of source %q, whose writes ignore the snapshot,", w.source.Name).
		WithHint("Use SERIALIZABLE, which locks the rows that it reads, or READ COMMITTED.")
}

// place plans the write. If that is refused and it uses DEFAULT, it is planned once more, with NULL for the defaults that the
// source says are NULL. The source is asked each time, since defaults may change.
func (w *write) place(statement *plan.Write) (err error) {
	options := w.runOptions(w.ctx, w.Request)
	options.Evaluate = w.evaluate
	if w.PlacedWrite, err = planWrite(statement, w.source, options); !sqlerr.Is(err, sqlerr.FeatureNotSupported) || !statement.HasDefaults() {
		return err
	}
	var nulls []int
	failure := w.Change(w.ctx, w.Transaction, w.source, func(conn connectors.Writer) (err error) {
		nulls, err = nullDefaults(w.ctx, conn, statement.Target.Table)
		return w.source.WrapError(err)
	})
	if failure != nil || nulls == nil {
		return cmp.Or(failure, err)
	}
	w.PlacedWrite, err = planWrite(statement.WithNulls(nulls), w.source, options)
	return err
}

// change runs statements of the write under the client's settings, which the target's defaults, checks and triggers may read.
func (w *write) change(statement *plan.Write, do func(connectors.Writer) error) error {
	configure := configurationFor(workOfWrite(&w.Env.Settings, statement))
	return w.Change(w.ctx, w.Transaction, w.source, func(conn connectors.Writer) error {
		configured, restore, err := configure(w.ctx, conn.(connectors.Conn))
		if err != nil {
			return w.source.WrapError(err)
		}
		defer restore()
		return w.source.WrapError(do(configured.(connectors.Writer)))
	})
}

func (w *write) openFeed(s plan.Stage) error {
	dialect, err := w.source.Dialect(w.ctx)
	if err != nil {
		return err
	}
	result, err := w.open(s.Plan)
	if err != nil {
		return err
	}
	if err := w.awaitMemory(result); err != nil {
		return cmp.Or(err, result.Close())
	}
	rows := w.newStream(result, func() {})
	if !w.ReadsClient {
		w.asUser.result.Store(rows)
	}
	w.feeds = append(w.feeds, &feed{source: rows, targets: s.For, checkFits: dialect.Writes.CheckValue, onRows: w.OnRows})
	if err := w.holdBack(rows); err != nil {
		return err
	}
	// One connection cannot read and write at once, and a statement must not see its own rows.
	if slices.Contains(plan.HomeOf(s.Plan.Node).Sources, w.source.Name) {
		_, err = rows.readAhead(func(*types.Batch) bool { return true })
	}
	return err
}

func (w *write) send(conn connectors.Writer) (err error) {
	if w.Direct != nil {
		var isDone bool
		if w.count, isDone, err = appendRows(w.ctx, conn, w.Direct, w.rowGate.rows(w.feeds[0].into(w.Direct))); isDone || err != nil {
			return err
		}
	}
	for i, s := range w.Stages {
		if err := conn.Ship(w.ctx, s.Table, w.rowGate.rows(w.feeds[i].into(s.Table))); err != nil {
			return err
		}
	}
	if err := w.modify(conn); err != nil {
		return err
	}
	for _, s := range w.Stages {
		if err := conn.Drop(w.ctx, s.Table); err != nil {
			return err
		}
	}
	return nil
}

func (w *write) modify(conn connectors.Writer) error {
	readsBack := w.Before != "" || w.After != ""
	var receive func(types.Rows) error
	if w.returned != nil && !readsBack {
		receive = w.keepReturned
	}
	if err := w.readBack(conn, w.Before); err != nil {
		return err
	}
	if err := w.countAhead(conn); err != nil {
		return err
	}
	for _, sql := range w.Statements {
		count, err := conn.Modify(w.ctx, sql, w.Returning, receive)
		if w.CountQuery == "" {
			w.count += count
		}
		if err != nil {
			return err
		}
	}
	if err := w.readBack(conn, w.After); err != nil || !readsBack || w.kept == w.count {
		return err
	}
	return sqlerr.Unsupported("RETURNING of %d rows whose keys lead to %d", w.count, w.kept).WithHint("A key may come twice in the table, or a trigger may have changed it.")
}

func (w *write) countAhead(conn connectors.Writer) error {
	if w.CountQuery == "" {
		return nil
	}
	columns := []types.Type{types.Int8.Type()}
	rows, err := conn.(connectors.Conn).Query(w.ctx, w.CountQuery, columns)
	if err != nil {
		return err
	}
	return types.EachRow(rows, columns, func(row []types.Value) { w.count = row[0].Int() })
}

func (w *write) readBack(conn connectors.Writer, sql string) error {
	if sql == "" {
		return nil
	}
	rows, err := conn.(connectors.Conn).Query(w.ctx, sql, w.Returning)
	if err != nil {
		return err
	}
	return cmp.Or(w.keepReturned(rows), rows.Close())
}

func (w *write) keepReturned(rows types.Rows) error {
	for {
		b := types.NewBatch(w.Returning)
		if err := rows.Next(b); types.IsEnd(err) {
			return nil
		} else if err != nil {
			return err
		}
		w.kept += int64(b.Len)
		if err := w.rowGate.pass(func() error { return w.returned.spool.Push(b) }); err != nil {
			return err
		}
	}
}

// returning computes RETURNING for every row, since an error in any of them must fail the statement.
func (e *Executor) returning(ctx context.Context, request Request, statement *plan.Write, returned *stream) (*Result, error) {
	table := &catalog.Table{Name: statement.Table.Name}
	for _, c := range statement.Returned.Columns {
		table.Columns = append(table.Columns, catalog.Column{Name: c.Name, Type: c.Typ})
	}
	table.Local = func(_ context.Context, r catalog.Request) (types.Rows, error) {
		return Pick(returned, returned.columns, r.Columns), nil
	}
	query := *statement.Query
	query.Root = plan.Replace(query.Root, statement.Returned, &plan.Scan{Table: table, Columns: statement.Returned.Columns})
	request.Query, request.Plans, request.Profile = &query, nil, nil
	r, err := e.start(ctx, request)
	if err != nil {
		return nil, err
	}
	all := r.newStream(&Result{Types: r.result.Types, Rows: r}, func() {})
	if _, err := all.readAhead(func(*types.Batch) bool { return true }); err != nil {
		return nil, cmp.Or(err, all.Close())
	}
	return &Result{Types: all.columns, Rows: all}, nil
}
