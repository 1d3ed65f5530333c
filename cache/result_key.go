package cache

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/pgweave/pgweave/cache/internal/shape"
	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/planner/plan"
)

// resultKey gives the request's key in the result cache. It is "" where that cache is skipped, and whyNot is for EXPLAIN.
func (u *cacheUse) resultKey(request exec.Request) (key, whyNot string) {
	c := u.caches
	if c.results == nil || !u.isClient {
		return "", ""
	}
	root := branchOf(request.Query)
	needs := shape.NeedsOf(root.Node)
	switch {
	case request.Transaction.IsSnapshot():
		return "", "the transaction keeps a snapshot"
	case needs.Session != "":
		return "", "the query uses " + needs.Session
	case needs.Volatile != "":
		return "", "the query uses " + needs.Volatile
	case request.Query.ReadsClock:
		return "", "the query has a literal such as 'now'"
	case len(needs.Tables) == 0:
		return "", "the query reads no table"
	case request.Snapshot != c.registry.Snapshot():
		return "", "the tables have changed"
	case slices.ContainsFunc(slices.Collect(maps.Values(u.minAsOf)), never.Equal):
		return "", "the followed tables do not have your last write yet"
	}
	settings := request.Env.Settings
	settings.Zone, settings.Now, settings.Names = nil, 0, nil
	zone, _ := request.Env.Session.Setting("timezone")
	// The binder has put each user's row filters, masks and attributes into the plan.
	sum := shape.Of(plan.Arguments(request.Params).Fill(root.Node), root.Columns).
		With(c.stateOf(request, needs), zone, fmt.Sprint(settings, request.Pushdown), request.Join)
	// Another user's result may be of a view that lacks this one's write.
	for _, f := range c.followersOf(needs.Tables) {
		sum = sum.With(u.minAsOf[f].String())
	}
	return string(sum[:]), ""
}

// stateOf gives a text that changes with the catalog snapshot, and with each change to what a query reads. It is taken
// before the query runs, so a result that races with a change is kept under a key that nobody asks for again.
func (c *Caches) stateOf(request exec.Request, needs shape.Needs) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.snapshot != request.Snapshot {
		c.snapshot, c.snapshots = request.Snapshot, c.snapshots+1
	}
	state := strconv.AppendUint(nil, c.snapshots, 10)
	for _, name := range namesIn(needs) {
		state = strconv.AppendUint(append(state, ' '), c.changes[name], 10)
	}
	for _, table := range needs.Tables {
		state = strconv.AppendUint(append(state, ' '), c.writes[table.Source], 10)
	}
	return string(state)
}
