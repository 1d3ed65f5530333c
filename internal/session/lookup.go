package session

import (
	"context"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/sqlerr"
	"github.com/pgweave/pgweave/planner"
)

// A watchedSnapshot notes the names that are looked up in it.
type watchedSnapshot struct {
	catalog.Snapshot
	names []catalog.Name
}

func (w *watchedSnapshot) Lookup(ctx context.Context, name catalog.Name) (*catalog.Table, *catalog.View, error) {
	w.names = append(w.names, name)
	return w.Snapshot.Lookup(ctx, name)
}

// foundNews asks the sources of a statement that names an unknown table or column whether they have it by now.
func (s *Session) foundNews(ctx context.Context, failure error, scope planner.Scope, resolve func(planner.Scope)) bool {
	if !sqlerr.Is(failure, sqlerr.UndefinedTable) && !sqlerr.Is(failure, sqlerr.UndefinedColumn) || s.tables != nil {
		return false
	}
	before, watched := s.snapshot(), &watchedSnapshot{Snapshot: scope.Snapshot}
	scope.Snapshot = watched
	resolve(scope)
	before.LookAgain(ctx, watched.names)
	return s.snapshot() != s.sight.snapshot
}
