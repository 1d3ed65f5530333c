package cache

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/access"
	"github.com/pgweave/pgweave/internal/status"
	"github.com/pgweave/pgweave/internal/types"
)

var statusColumns = []catalog.Column{
	{Name: "name", Type: types.Text.Type()},
	{Name: "kind", Type: types.Text.Type()},
	{Name: "state", Type: types.Text.Type()},
	{Name: "refreshing", Type: types.Bool.Type()},
	{Name: "next_refresh", Type: types.Timestamptz.Type()},
	{Name: "failures", Type: types.Int4.Type()},
	{Name: "error", Type: types.Text.Type()},
	{Name: "version", Type: types.Text.Type()},
	{Name: "rows", Type: types.Int8.Type()},
	{Name: "bytes", Type: types.Int8.Type()},
	{Name: "as_of", Type: types.Timestamptz.Type()},
	{Name: "refreshed_at", Type: types.Timestamptz.Type()},
	{Name: "full_refresh_at", Type: types.Timestamptz.Type()},
	{Name: "refresh_seconds", Type: types.Float8.Type()},
	{Name: "replicas", Type: types.Text.Type().Array()},
}

// Status is the table pgweave.caches. Only those who may refresh a cache see its error and size, which policies do not filter.
func (c *Caches) Status(viewer *access.User) *catalog.Table {
	return status.Table("caches", statusColumns, len(c.keepers), func(context.Context) (rows [][]types.Value) {
		for _, k := range c.sortedKeepers() {
			if mayRefresh := viewer.MayRefresh(k.name); mayRefresh || viewer.Sees(k.name) {
				rows = append(rows, k.status(mayRefresh))
			}
		}
		return rows
	})
}

// status matches statusColumns.
func (k *keeper) status(inFull bool) []types.Value {
	next := k.nextRefresh()
	k.mu.Lock()
	defer k.mu.Unlock()
	kind, state, failure := "table", "empty", types.Null
	if k.isView {
		kind = "view"
	}
	if err := cmp.Or(k.trouble.err, k.replicating.err); err != nil && inFull {
		failure = status.Text(err.Error())
	}
	e := k.current
	if limit, _ := k.staleAfter(); e != nil && limit > 0 && time.Since(e.AsOf) > limit {
		state = "stale"
	} else if e != nil {
		state = "ready"
	}
	row := []types.Value{
		types.NewStr(k.name.String()), types.NewStr(kind), types.NewStr(state), types.NewBool(k.isRefreshing), status.Time(next),
		types.NewInt(int64(k.trouble.failures)), failure,
	}
	if e == nil {
		return append(row, make([]types.Value, len(statusColumns)-len(row))...)
	}
	var replicas []types.Value
	for _, source := range slices.Sorted(maps.Keys(e.replicas)) {
		replicas = append(replicas, types.NewStr(source))
	}
	var rows, bytes types.Value
	if n, size := e.Size(); inFull {
		rows, bytes = types.NewInt(n), types.NewInt(size)
	}
	return append(row, types.NewStr(e.ID), rows, bytes, status.Time(e.AsOf), status.Time(e.Refreshed), status.Time(e.Full),
		types.NewFloat(e.Took.Seconds()), types.NewList(replicas))
}
