package registry

import (
	"context"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/access"
	"github.com/pgweave/pgweave/internal/sqlerr"
	"github.com/pgweave/pgweave/planner"
)

// checkRoles binds every row filter and mask. One on a misspelt table would leave the real one open.
func checkRoles(ctx context.Context, snapshot *Snapshot, roles map[string]*catalog.Role) (mistakes catalog.Mistakes) {
	for role, r := range roles {
		check := func(name catalog.Name, rule access.Rule, at catalog.Place) {
			t := &trial{Snapshot: snapshot, views: map[catalog.Name]bool{}}
			if t.err = planner.CheckRule(ctx, t, name, rule); t.err != nil && !t.doubtful() {
				mistakes.Add(at, "role %q: %s%s", role, sqlerr.From(t.err).Message, t.hint())
			}
		}
		for name, rows := range r.Rows {
			check(name, access.Rule{Rows: rows}, r.Place.Of("rows", name.String()))
		}
		for column, mask := range r.Masks {
			check(column.Of, access.Rule{Masks: map[string]string{column.Column: mask}}, r.Place.Of("masks", column.String()))
		}
	}
	return mistakes
}
