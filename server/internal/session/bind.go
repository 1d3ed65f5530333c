package session

import (
	"context"

	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/stmt"
)

// A bound is a query, with all that its meaning depended on.
type bound struct {
	query *plan.Query
	// literals is set where the query has parameters in place of literals of the client's text, and has their values.
	literals []types.Value
	// write is set for an INSERT, UPDATE, DELETE or MERGE. query is then its Query.
	write   *plan.Write
	hints   stmt.Hints
	catalog catalogView
	formats types.Settings
}

func (s *Session) bindSelect(ctx context.Context, st *prepared, query *stmt.Select) error {
	return s.bind(ctx, st, query.Hints, func(b *bound, scope planner.Scope) (err error) {
		b.query, b.literals, err = s.gen.Plans.Bind(ctx, query, scope, b.catalog.audience)
		return err
	})
}

// bind keeps the last binding unless the visible tables, or the meaning of a literal such as 'now', have changed.
func (s *Session) bind(ctx context.Context, st *prepared, hints stmt.Hints, resolve func(*bound, planner.Scope) error) (err error) {
	s.settings.NoteQuery()
	s.updateOrigins(ctx, st.bound)
	if s.isCurrent(st.bound) {
		return nil
	}
	checked := stmt.Hints{}
	for name, value := range hints {
		if checked[name], err = s.settings.Check(name, value); err != nil {
			return err
		}
	}
	b, scope := s.newBound(st, checked)
	err = resolve(b, scope)
	if s.rediscover(ctx, err, scope, func(scope planner.Scope) { _ = resolve(b, scope) }) {
		b, scope = s.newBound(st, checked)
		err = resolve(b, scope)
	}
	if err == nil && s.updateOrigins(ctx, b) {
		b, scope = s.newBound(st, checked)
		err = resolve(b, scope)
	}
	if err != nil {
		return err
	}
	st.bound = b
	if b.literals == nil {
		st.params = b.query.Params
	}
	return nil
}

func (s *Session) isCurrent(b *bound) bool {
	if b == nil || b.catalog != s.catalog() {
		return false
	}
	formats := s.settings.Formats(b.formats.Now)
	if b.query.ReadsClock {
		formats.Now = s.tx.start
	}
	formats.Names = b.catalog.View
	return b.formats == formats
}

func (s *Session) newBound(st *prepared, hints stmt.Hints) (*bound, planner.Scope) {
	b := &bound{catalog: s.catalog(), formats: s.formats(), hints: hints}
	return b, planner.Scope{
		Snapshot: b.catalog.View, SearchPath: b.catalog.Path(), Settings: &b.formats, Params: st.params, NoParams: st.simple, User: b.catalog.user,
	}
}
