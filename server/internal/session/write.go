package session

import (
	"context"
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/stmt"
	"github.com/pgweave/pgweave/server/internal/pgcatalog"
	"github.com/pgweave/pgweave/server/internal/session/charset"
	"github.com/pgweave/pgweave/server/internal/session/copyin"
	"github.com/pgweave/pgweave/server/internal/session/settings"
	"github.com/pgweave/pgweave/wire"
)

func (s *Session) bindWrite(ctx context.Context, st *prepared, write *stmt.Write) error {
	return s.bind(ctx, st, write.Hints, func(b *bound, scope planner.Scope) error {
		return b.takeWrite(planner.BindWrite(ctx, write, scope))
	})
}

func (b *bound) takeWrite(w *plan.Write, err error) error {
	if err != nil {
		return err
	}
	b.write, b.query = w, w.Query
	if w.Table.Source == "" && w.Table.Name.Schema != pgcatalog.TempSchema {
		return sqlerr.Unsupported("a write to a system table")
	}
	return nil
}

func (s *Session) describeWrite(ctx context.Context, st *prepared, write *stmt.Write) error {
	if err := s.bindWrite(ctx, st, write); err != nil || st.bound.write.Returned == nil {
		return err
	}
	return st.settleColumns()
}

// writeCommand is the command tag of a write, up to its count.
func writeCommand(p *portal) string {
	if verb := p.bound.write.Verb; verb != plan.Insert {
		return string(verb)
	}
	return "INSERT 0"
}

func writeTag(p *portal, count int64) string { return countTag(writeCommand(p), count) }

func (s *Session) runWrite(ctx context.Context, p *portal, _ *stmt.Write, _ wire.Output) (tag string, err error) {
	count, err := s.write(ctx, p, string(p.bound.write.Verb))
	return p.counted(writeCommand(p), count, err)
}

// openWrite runs a write that has RETURNING. For a temporary table, it starts the query of the rows to be inserted.
func (s *Session) openWrite(p *portal, _ *stmt.Write) (*cursor, error) {
	w := p.bound.write
	if w.Table.Source == "" {
		return s.openQuery(p)
	}
	_, result, err := s.writeSource(p, w, string(w.Verb))
	return cursorOver(result, err)
}

// write runs a portal's write, which has no RETURNING, and counts its rows.
func (s *Session) write(ctx context.Context, p *portal, statement string) (count int64, err error) {
	if p.bound.write.Table.Source == "" {
		return s.insertTemp(ctx, p)
	}
	defer p.cancelWith(ctx)()
	count, _, err = s.writeSource(p, p.bound.write, statement)
	return count, err
}

func (s *Session) writeSource(p *portal, w *plan.Write, statement string) (int64, *exec.Result, error) {
	if err := s.prepareToWrite(p, w.Table.Source, statement); err != nil {
		return 0, nil, err
	}
	if err := s.prepareCalls(p, w.Table.Source); err != nil {
		return 0, nil, err
	}
	if p.bound.catalog.user.HasRules() {
		return s.guardedWrite(p, w)
	}
	return s.shared.Executor.Write(p.ctx, s.request(p), w)
}

// prepareToWrite finishes the queries that are open on a source, which must not see what is written after they began.
func (s *Session) prepareToWrite(running *portal, source, statement string) error {
	if err := s.checkWritable(statement); err != nil {
		return err
	}
	s.settings.NoteQuery()
	s.tx.writes = true
	for _, p := range s.openPortals() {
		if _, isQuery := p.statement.(*stmt.Select); isQuery && p != running && !p.spent && reads(p.bound.query, source) {
			s.spoolRest(running.ctx, p)
		}
	}
	return context.Cause(running.ctx)
}

func reads(q *plan.Query, source string) bool {
	return slices.Contains(plan.HomeOf(q.Root).Sources, source)
}

// readsOwnWrites reports whether a query could see something that its transaction has written, and no cache has.
func (s *Session) readsOwnWrites(q *plan.Query) bool {
	if !s.tx.writes {
		return false
	}
	written := s.sources().Written()
	return s.tables != nil || written != nil && reads(q, written.Name)
}

// commitWrites also outdates the cached results of the source. It does so after a failed COMMIT too, whose outcome may be unknown.
func (s *Session) commitWrites(ctx context.Context) error {
	if s.tx.sources == nil {
		return nil
	}
	source := s.tx.sources.Written()
	if source == nil {
		return nil
	}
	err := s.tx.sources.Commit(ctx)
	s.gen.Caches.NoteWrite(s.identity.user.Name, source.Name)
	s.releaseSources()
	if s.tables != nil {
		source.Rediscover(s.ctx)
	}
	return err
}

// complete ends a statement. The last of a simple query first commits, so that a failure there takes the place of its tag.
func (s *Session) complete(ctx context.Context, tag string, out wire.Output) error {
	if t := s.tx; t != nil && t.writes && t.endsQuery && !t.explicit {
		if err := s.commit(ctx); err != nil {
			return err
		}
	}
	out.Complete(tag)
	return nil
}

func (s *Session) copyIn(ctx context.Context, p *portal, c *stmt.CopyIn, out wire.Output) (tag string, err error) {
	formats := s.formats()
	formats.Until = ctx
	options := copyin.Options{CopyIn: c, Charset: s.settings.Charset(), Settings: &formats}
	room := &rowRoom{quota: s.shared.Quotas.inputs}
	defer room.free()
	options.MakeRoom = func(row int) error { return room.grow(ctx, row) }
	if c.Encoding != "" {
		if options.Charset, err = charset.Find(c.Encoding); err != nil {
			return "", err
		}
	}
	options.Binary = func(t types.Type, data []byte) (types.Value, error) {
		// The write holds its source's connection while it reads these rows.
		if t.OID.HasSourceBinary() {
			return types.Null, sqlerr.Unsupported("COPY FROM of type %s in binary", t.OID).WithHint("Use the text or the csv format.")
		}
		return readArgument(ctx, t, wire.Argument{Data: data, Binary: true}, &formats, options.Charset)
	}
	open := func(columns []catalog.Column) (*catalog.Table, error) {
		options.Columns = columns
		rows, err := copyin.New(out.CopyIn(c.Format == "binary", len(columns)), options)
		return streamedTable(columns, rows), err
	}
	err = s.bind(ctx, &p.prepared, nil, func(b *bound, scope planner.Scope) error {
		return b.takeWrite(planner.BindCopy(ctx, c, scope, open))
	})
	if err != nil {
		return "", err
	}
	s.noteTables(p)
	count, err := s.write(ctx, p, "COPY FROM")
	return p.counted("COPY", count, err)
}

// streamedTable can be read once.
func streamedTable(columns []catalog.Column, rows types.Rows) *catalog.Table {
	table := &catalog.Table{Name: catalog.Name{Schema: pgcatalog.TempSchema, Table: "stdin"}, Rows: -1}
	var columnTypes []types.Type
	for _, c := range columns {
		table.Columns, columnTypes = append(table.Columns, catalog.Column{Name: c.Name, Type: c.Type}), append(columnTypes, c.Type)
	}
	table.Local = func(_ context.Context, r catalog.Request) (types.Rows, error) {
		return exec.Pick(rows, columnTypes, r.Columns), nil
	}
	return table
}

func (s *Session) checkWritable(statement string) error {
	if s.settings.Text(settings.ReadOnly) == "on" {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute %s in a read-only transaction", statement)
	}
	return nil
}
