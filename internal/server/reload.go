package server

import (
	"context"
	"os"
	"time"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/registry"
)

const (
	// The catalog is read this often, or so seldom that reading it takes a twentieth of the time.
	// No notice of the system's covers includes, secrets' files, swapped links and network disks alike.
	readEvery = 500 * time.Millisecond
	// settleTime is how long a changed catalog must stay the same, since half of a file may be valid and lack a row filter.
	settleTime = 250 * time.Millisecond
)

// A Reload is the last attempt to take a changed catalog.
type Reload struct {
	At time.Time
	// Err is nil if it was taken.
	Err error
	// Taken and Refused count all attempts.
	Taken, Refused int
}

// LastReload is zero before the first.
func (s *Server) LastReload() Reload {
	if last := s.lastReload.Load(); last != nil {
		return *last
	}
	return Reload{}
}

// A reading is a catalog, or why its files are none.
type reading struct {
	catalog *catalog.Catalog
	err     error
}

func read(path string) (r reading) {
	r.catalog, r.err = catalog.Load(path)
	return r
}

func (r reading) isLike(other reading) bool {
	if r.err != nil || other.err != nil {
		return r.err != nil && other.err != nil && r.err.Error() == other.err.Error()
	}
	return registry.Alike(r.catalog, other.catalog)
}

// Watch reloads the catalog whenever its files change or a signal comes, until ctx ends.
func (s *Server) Watch(ctx context.Context, path string, signals <-chan os.Signal) {
	tried := reading{catalog: s.Latest.Load().Registry.Catalog()}
	for last, pause, isAsked, hasChanged := tried, readEvery, false, false; ; {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			isAsked = true
		case <-time.After(pause):
		}
		began, now := time.Now(), read(path)
		if !now.isLike(last) {
			last, pause, hasChanged = now, settleTime, true
			continue
		}
		if pause = max(readEvery, 20*time.Since(began)); isAsked || hasChanged && !now.isLike(tried) {
			s.reload(ctx, now)
			tried = now
		}
		isAsked, hasChanged = false, false
	}
}

func (s *Server) reload(ctx context.Context, r reading) {
	outcome := s.LastReload()
	if outcome.Err = r.err; r.err == nil {
		outcome.Err = s.take(ctx, r.catalog, func() (*registry.Registry, error) { return s.Latest.Load().Registry.Next(ctx, r.catalog) })
	}
	switch outcome.At = time.Now(); {
	case ctx.Err() != nil:
	case outcome.Err != nil:
		outcome.Refused++
		s.options.Log.Error("the catalog was not reloaded; the last good one stays", "error", outcome.Err)
	default:
		outcome.Taken++
		s.options.Log.Info("the catalog was reloaded")
	}
	s.lastReload.Store(&outcome)
}
