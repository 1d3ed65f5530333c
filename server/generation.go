package server

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/catalog/access"
	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/server/internal/generation"
	"github.com/pgweave/pgweave/server/internal/lineage"
	"github.com/pgweave/pgweave/server/internal/load"
	"github.com/pgweave/pgweave/server/internal/login"
	"github.com/pgweave/pgweave/server/internal/pgcatalog"
	"github.com/pgweave/pgweave/server/internal/problem"
)

// prepare builds a catalog's generation without starting any of its parts. Once it has succeeded, install must follow.
func (s *Server) prepare(ctx context.Context, c *catalog.Catalog, openSources func() (*registry.Registry, error)) (_ *generation.Generation, err error) {
	g := &generation.Generation{Tracer: lineage.Tracer{Memory: s.lineages}}
	if err := s.checkListeners(c); err != nil {
		return nil, err
	}
	var loginErr error
	g.Logins, loginErr = login.New(c, s.logins)
	if g.Registry, err = openSources(); err != nil {
		return nil, errors.Join(loginErr, err)
	}
	if err = errors.Join(loginErr, s.addJobs(ctx, g)); err == nil {
		err = s.Journal.Audit(s.auditOf(c))
	}
	if err != nil {
		if g.Caches != nil {
			g.Caches.Retire()
		}
		s.retiring.Go(g.Registry.Close)
		return nil, err
	}
	return g, nil
}

// install makes a generation the latest.
func (s *Server) install(ctx context.Context, g *generation.Generation) {
	before, c := s.Latest.Load(), g.Registry.Catalog()
	g.Logins.TakeOver()
	s.Executor.Usage.CountIn(s.Adviser(g).Sources)
	s.budget.SetTotal(ctx, totalOf(c))
	engine.SetCeiling(totalOf(c).Memory)
	planner.SetParseMemory(totalOf(c).Memory)
	waiting := ctx
	if before != nil {
		before.Loads.Retire()
		before.Registry.Stop()
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, patienceFor(before.Registry.Catalog(), c))
		defer cancel()
	}
	g.Caches.TakeOver(waiting, s.latestOrNone().Caches)
	g.Registry.Start(ctx)
	g.Plans, g.Catalogs = planner.NewCache(s.Quotas.Plans), pgcatalog.New(s.started, func(viewer *access.User) []*catalog.Table { return s.statusTables(g, viewer) })
	if s.options.Serves {
		g.Loads.Start(ctx)
	}
	s.Latest.Store(g)
	if before != nil {
		s.retire(before)
	}
	s.published.Wake()
}

func (s *Server) latestOrNone() *generation.Generation {
	return cmp.Or(s.Latest.Load(), &generation.Generation{Caches: s.noCaches})
}

// addJobs gives a generation its caches and loads. It fails if the catalog has problems for which it must be refused.
func (s *Server) addJobs(ctx context.Context, g *generation.Generation) error {
	var cacheErr, loadErr error
	before := s.latestOrNone()
	g.Caches, cacheErr = before.Caches.Next(ctx, g.Registry)
	g.Loads, loadErr = load.New(load.Options{
		Registry: g.Registry, Executor: s.Executor, Outdate: s.noCaches.OutdateSource, Log: s.options.Log, Journal: s.Journal, Queue: &s.loadQueue,
	}, before.Loads)
	if err := errors.Join(cacheErr, loadErr); err != nil {
		return err
	}
	if before.Registry != nil {
		return cmp.Or(causedByEdit(ctx, before, g).Mistakes().Err(), ctx.Err())
	}
	// At the start there is no catalog to fall back on, so a load that does not bind only fails its own runs.
	return cmp.Or(g.Caches.Problems(ctx, g.Registry.Snapshot()).Refusal(), ctx.Err())
}

// statusTables lists those of the schema pgweave, as a user may see them.
func (s *Server) statusTables(g *generation.Generation, viewer *access.User) []*catalog.Table {
	return []*catalog.Table{
		g.Caches.Status(viewer), g.Loads.Status(viewer), s.Adviser(g).Status(viewer),
		g.Registry.Status(viewer), s.Journal.Status(viewer), lineage.Status(viewer, g.Lineage),
		problem.Status(viewer, func(ctx context.Context) []problem.Entry { return s.review(ctx, g) }),
	}
}

// auditOf has no File where no log is kept.
func (s *Server) auditOf(c *catalog.Catalog) catalog.Audit {
	if !s.options.Serves || c.Audit == nil && c.IsOpen() {
		return catalog.Audit{}
	}
	audit := *cmp.Or(c.Audit, &catalog.Audit{Size: 100 << 20, Keep: 20})
	if audit.File == "" && s.options.DataDir != "" {
		audit.File = filepath.Join(s.options.DataDir, "audit.jsonl")
	} else if audit.File == "" {
		s.options.Log.Warn("there is no audit log; give --data-dir or audit.file")
	}
	return audit
}

// retire closes a generation once its last statement has ended.
func (s *Server) retire(g *generation.Generation) {
	g.Registry.Release()
	s.retiring.Go(func() {
		select {
		case <-g.Registry.Released():
		case <-s.closing:
		}
		g.Loads.Close()
		g.Caches.Retire()
		g.Plans.Close()
		g.Registry.Close()
	})
}

func (s *Server) closeGenerations() error {
	g := s.Latest.Load()
	if g != nil {
		g.Loads.Close()
	}
	// Refreshes end first, since they hold connections.
	s.noCaches.Stop()
	close(s.closing)
	if g != nil {
		s.retire(g)
	}
	s.retiring.Wait()
	s.noCaches.Close()
	return nil
}
