package session

import (
	"slices"

	"github.com/pgweave/pgweave/catalog/access"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/server/internal/generation"
	"github.com/pgweave/pgweave/server/internal/pgcatalog"
	"github.com/pgweave/pgweave/server/internal/session/settings"
	"github.com/pgweave/pgweave/server/internal/session/temptable"
	"github.com/pgweave/pgweave/wire"
)

// A catalogView is the tables that the session sees. The fields from gen on are what that depends on, so == tells whether it is outdated.
type catalogView struct {
	*pgcatalog.View
	audience planner.Audience
	gen      *generation.Generation
	user     *access.User
	snapshot *registry.Snapshot
	path     string
	temp     *temptable.Set
}

// catalog gives the same View for as long as nothing behind it changes.
func (s *Session) catalog() catalogView {
	now := catalogView{
		View: s.catalogView.View, audience: s.catalogView.audience,
		gen: s.gen, user: s.identity.user, snapshot: s.snapshot(), path: s.settings.Text(settings.SearchPath), temp: s.temp,
	}
	if now != s.catalogView {
		tables := s.temp.Served(pgcatalog.TempSchema, now.user.Name)
		now.audience = planner.Audience{}
		// A temporary table can hide any other.
		if len(tables) == 0 {
			now.audience = planner.Audience{Snapshot: now.snapshot, Viewer: s.startup.Database + "\x00" + now.user.Identity()}
		}
		now.View = s.gen.Catalogs.View(now.snapshot, pgcatalog.Client{
			Context: s.ctx, User: now.user, Database: s.startup.Database, Path: s.settings.Path(),
			Tables: tables, Session: sessionState{s, now.user},
		})
		s.catalogView = now
	}
	return now
}

func (s *Session) formats() types.Settings {
	formats := s.settings.Formats(s.tx.start)
	formats.Names = s.catalog().View
	return formats
}

// A functionSession is the session as one statement's functions see it, from any thread.
type functionSession struct {
	user     string
	startup  wire.Startup
	settings *settings.Settings
	catalog  *pgcatalog.View
}

func (v functionSession) User() string { return v.user }

func (v functionSession) Database() string { return v.startup.Database }

func (v functionSession) BackendPID() int32 { return v.startup.ProcessID }

func (v functionSession) Schemas() []string {
	var schemas []string
	existing := v.catalog.Schemas()
	for _, schema := range v.settings.Path() {
		if slices.Contains(existing, schema) && !slices.Contains(schemas, schema) {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

func (v functionSession) Setting(name string) (string, bool) {
	e, err := v.settings.Show(name)
	return e.Value, err == nil
}

func (v functionSession) SetSetting(name, value string, local bool) (string, error) {
	return v.settings.Set(name, value, local)
}

// snapshot gives the tables as the transaction sees them.
func (s *Session) snapshot() *registry.Snapshot {
	if s.tables != nil {
		return s.tables
	}
	return s.gen.Registry.Snapshot()
}

// beginStatement moves the session to the latest generation, unless the transaction is pinned to the one that it has.
func (s *Session) beginStatement() {
	s.begin()
	if s.gen != s.shared.Latest.Load() && !s.isPinned() {
		s.gen.Registry.Release()
		s.gen = s.shared.Latest.Hold()
	}
	s.identify()
}

// isPinned holds where the transaction keeps connections to sources, or has a portal that may yet take one.
func (s *Session) isPinned() bool {
	return s.tx.sources != nil && s.tx.sources.HoldsAny() ||
		slices.ContainsFunc(s.openPortals(), func(p *portal) bool { return p.bound != nil && p.cursor == nil && !p.spent })
}
