package registry

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/exec/pool"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/planner/plan"
)

// A source that nothing uses goes dormant: it is no longer discovered, since some sources bill for each query or cannot
// pause while they get any. Its next user waits for a discovery, so that no plan runs on older metadata than it would otherwise.
type dormancy struct {
	// isUsed is set if a connection has been asked for since the last discovery was due.
	isUsed atomic.Bool
	// isDormant is set from when a discovery is left out until the next one. since is when one was last left out, or nil.
	isDormant atomic.Bool
	since     atomic.Pointer[time.Time]
}

// skipsDiscovery is called when a periodic discovery is due, and makes the source dormant if that is to be left out.
func (s *Source) skipsDiscovery() bool {
	if s.dormancy.isUsed.Swap(false) || s.config.IsDiscoveredWhenIdle() || s.IsDown() || s.Health().Busy > 0 || s.feedsCaches() {
		return false
	}
	s.dormancy.since.Store(new(time.Now()))
	s.dormancy.isDormant.Store(true)
	return true
}

// feedsCaches reports whether a cached table of the source can get new rows without a use of the pool: from a change feed, or
// from another server. Queries of that cache rely on the table's keys.
func (s *Source) feedsCaches() bool {
	var fed []catalog.Name
	for name, entry := range s.registry.catalog.Tables {
		if entry.Cache != nil && (entry.Cache.Refresh.Changes || s.registry.catalog.CacheStore != "") {
			fed = append(fed, name)
		}
	}
	return s.registry.Snapshot().sourcesBehind(fed)[s]
}

// Acquire is the pool's, after a discovery if the source is dormant.
func (s *Source) Acquire(ctx context.Context) (*pool.Lease, error) {
	if err := s.resume(ctx); err != nil {
		return nil, err
	}
	return s.Pool.Acquire(ctx)
}

// TryAcquire is the pool's, after a discovery if the source is dormant.
func (s *Source) TryAcquire(ctx context.Context) (*pool.Lease, error) {
	if err := s.resume(ctx); err != nil {
		return nil, err
	}
	return s.Pool.TryAcquire(ctx)
}

// AcquireIdle is the pool's, unless the source is dormant.
func (s *Source) AcquireIdle() *pool.Lease {
	if s.dormancy.isDormant.Load() {
		return nil
	}
	s.dormancy.isUsed.Store(true)
	return s.Pool.AcquireIdle()
}

// resume discovers a dormant source.
func (s *Source) resume(ctx context.Context) error {
	s.dormancy.isUsed.Store(true)
	if !s.dormancy.isDormant.Load() {
		return nil
	} else if err := s.Unreachable(); err != nil {
		return err
	}
	err := s.whileDiscovering(ctx, func() error {
		if !s.dormancy.isDormant.Load() {
			return nil
		}
		return s.updateLocked(ctx)
	})
	if err != nil {
		s.Stale.Wake() // the caller may have less patience than a discovery takes
	}
	return err
}

// ErrOutdated is the cause of Resume's error for a statement that must be bound again.
var ErrOutdated = errors.New("the columns or keys of a table have changed since its source was last used")

// Resume is called before a statement that was bound under this snapshot is planned. It discovers the dormant sources of its
// tables, also one that the plan will not read: a join is skipped because of a key that the source may have dropped.
func (s *Snapshot) Resume(ctx context.Context, root plan.Node) error {
	var stale map[*Source][]*catalog.Table
	plan.Visit(root, func(n plan.Node, _ []plan.Expr) {
		scan, ok := n.(*plan.Scan)
		if !ok || s.Source(scan.Table.Source) == nil {
			return
		}
		source := s.Source(scan.Table.Source)
		source.dormancy.isUsed.Store(true)
		if since, k := source.dormancy.since.Load(), s.states[source]; since != nil && k != nil && k.at.Before(*since) {
			if stale == nil {
				stale = map[*Source][]*catalog.Table{}
			}
			stale[source] = append(stale[source], cmp.Or(scan.Table.Stored, scan.Table))
		}
	})
	for source, tables := range stale {
		if err := source.resume(ctx); err != nil {
			return source.WrapError(err)
		}
		if s != s.registry.Snapshot() && source.known.Load().Contradicts(s.states[source].Metadata, tables) {
			return sqlerr.New(sqlerr.SerializationFailure, "source %q: %w", source.Name, ErrOutdated).WithHint("Run the statement again.")
		}
	}
	return nil
}
