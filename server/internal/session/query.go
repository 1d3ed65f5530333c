package session

import (
	"cmp"
	"context"

	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/stmt"
	"github.com/pgweave/pgweave/server/internal/session/settings"
)

func (s *Session) describeSelect(ctx context.Context, st *prepared, query *stmt.Select) error {
	if err := s.bindSelect(ctx, st, query); err != nil {
		return err
	}
	return st.settleColumns()
}

// openQuery starts a portal's bound query.
func (s *Session) openQuery(p *portal) (*cursor, error) {
	if err := s.prepareCalls(p, ""); err != nil {
		return nil, err
	}
	request := s.queryRequest(p)
	if p.sendsAllAs != nil && !s.settings.Charset().Converts() {
		request.Relay = wantedFormats(p.sendsAllAs)
	}
	return cursorOver(s.runner(p).Run(p.ctx, request))
}

func (s *Session) describeExplain(ctx context.Context, st *prepared, e *stmt.Explain) error {
	st.columns = textColumns("QUERY PLAN")
	if e.JSON {
		st.columns[0] = column("QUERY PLAN", types.JSON.Type())
	}
	if e.Write != nil {
		return s.bindWrite(ctx, st, e.Write)
	}
	return s.bindSelect(ctx, st, e.Select)
}

func (s *Session) openExplain(p *portal, e *stmt.Explain) (*cursor, error) {
	lines, err := s.explain(p, e)
	if err != nil {
		return nil, err
	}
	return textCursor(types.OID(p.columns[0].Type), 1, e.Rows(lines)), nil
}

func (s *Session) explain(p *portal, e *stmt.Explain) ([]string, error) {
	if w := p.bound.write; w != nil && w.Table.Source != "" {
		return s.shared.Executor.ExplainWrite(p.ctx, s.request(p), w)
	}
	if e.Analyze {
		if err := s.prepareCalls(p, ""); err != nil {
			return nil, err
		}
	}
	return s.runner(p).Explain(p.ctx, s.queryRequest(p), e.Analyze)
}

func (s *Session) request(p *portal) exec.Request {
	b, formats := p.bound, s.formats()
	formats.Names = b.catalog.View
	_, readsClient := p.statement.(*stmt.CopyIn)
	args := p.args
	if b.literals != nil {
		args = b.literals
	}
	return exec.Request{
		Query: b.query, Params: args, Snapshot: b.catalog.snapshot, Transaction: s.sources(), Profile: p.profile, User: s.identity.user.Name,
		Pushdown: s.hinted(b, settings.Pushdown) == "on", Join: s.hinted(b, settings.Join), Plans: b.catalog.gen.Plans, ReadsClient: readsClient,
		Env: &fn.Env{
			Settings: formats, Context: p.ctx, StatementStart: s.received,
			Session: functionSession{user: b.catalog.user.Name, startup: s.startup, settings: s.settings, catalog: b.catalog.View}, Catalog: b.catalog.View,
		},
	}
}

// hinted is a setting as it holds for one statement.
func (s *Session) hinted(b *bound, setting string) string {
	return cmp.Or(b.hints[setting], s.settings.Text(setting))
}

// queryRequest is the request of a portal's query, with the caches if it may read them.
func (s *Session) queryRequest(p *portal) exec.Request {
	request := s.request(p)
	if s.hinted(p.bound, settings.Cache) == "on" && !s.readsOwnWrites(p.bound.query) {
		request.Caches = p.bound.catalog.gen.Caches.ForClient(p.ctx, request)
	}
	return request
}

// A runner is the executor, or the guard of origins in front of it.
type runner interface {
	Run(context.Context, exec.Request) (*exec.Result, error)
	Explain(ctx context.Context, request exec.Request, analyze bool) ([]string, error)
}

func (s *Session) runner(p *portal) runner {
	if p.bound.catalog.user.HasRules() {
		return guardedRunner{runner: s.shared.Executor, session: s, bound: p.bound}
	}
	return s.shared.Executor
}
