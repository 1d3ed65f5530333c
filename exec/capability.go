package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// This file asks a connection for some of the optional interfaces of package connectors, and says what happens without each.

// isPooled reports whether a pooler, such as PgBouncer, stands between the connection and its server.
func isPooled(conn connectors.Conn) bool {
	detector, ok := conn.(connectors.PoolerDetector)
	return ok && detector.IsPooled()
}

// beginSnapshot does nothing in a source that has no snapshots. Each query then sees the source as it is at that moment.
func beginSnapshot(ctx context.Context, conn connectors.Conn) error {
	if snapshotter, ok := conn.(connectors.Snapshotter); ok {
		return snapshotter.BeginSnapshot(ctx)
	}
	return nil
}

func endSnapshot(ctx context.Context, conn connectors.Conn) error {
	if snapshotter, ok := conn.(connectors.Snapshotter); ok {
		return snapshotter.EndSnapshot(ctx)
	}
	return nil
}

// requireSnapshot fails if beginSnapshot has had no effect because of a setting of the database.
func requireSnapshot(conn connectors.Conn) error {
	if conditional, ok := conn.(connectors.ConditionalSnapshotter); ok && !conditional.InSnapshot() {
		return connectors.Errorf(connectors.FeatureNotSupported, "REPEATABLE READ and SERIALIZABLE are not supported where the database allows no snapshots").
			WithHint("Use READ COMMITTED, or allow them. On SQL Server, run ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON.")
	}
	return nil
}

// isInSnapshot reports whether beginSnapshot has had any effect.
func isInSnapshot(conn connectors.Conn) bool {
	if conditional, ok := conn.(connectors.ConditionalSnapshotter); ok {
		return conditional.InSnapshot()
	}
	_, ok := conn.(connectors.Snapshotter)
	return ok
}

// configurationFor leaves a connection as it is if it takes no settings.
func configurationFor(work connectors.Work) configuration {
	return func(ctx context.Context, conn connectors.Conn) (connectors.Conn, func(), error) {
		if configurable, ok := conn.(connectors.Configurable); ok {
			return configurable.Configure(ctx, work)
		}
		return byDefault(ctx, conn)
	}
}

// query starts the fragment in the best way that the connection offers. The last resort is Conn.Query.
func (f *fragment) query(ctx context.Context, conn connectors.Conn, n plan.Node, sql string) (_ *Result, err error) {
	result := &Result{Types: f.remote.Types}
	var params *types.Batch
	if _, prepares := conn.(connectors.Preparer); prepares && f.remote.Prepared != nil && n == f.remote.Input {
		sql, params = f.remote.Prepared.SQL, f.remote.Prepared.Arguments
	}
	relayer, relays := conn.(connectors.Relayer)
	pruner, prunes := conn.(plan.Pruner)
	scanner, scans := conn.(connectors.Scanner)
	switch scan := f.divisible(n); {
	case scans:
		result.Rows, err = f.scan(ctx, n, scanner.Scan)
	case prunes:
		result.Rows, err = f.queryPruned(ctx, pruner, n)
	case f.batches != nil:
		f.notes = append(f.notes, fmt.Sprintf("sent keys in %d batches", len(f.batches)))
		p := f.newParallelRead(ctx)
		p.start([]connectors.Conn{conn}, f.batches, f.remote.Types)
		result.Rows = p
	// Behind a pooler, the second reader could wait for ever for the server connection that holds the first one's snapshot.
	case scan != nil && !isPooled(conn):
		result.Rows, err = f.readInParts(ctx, conn, n, sql, scan)
	case relays && f.isResult && len(f.Relay) == len(result.Types):
		var formats []connectors.Format
		formats, result.Types = f.relayed()
		result.Rows, err = relayer.Relay(ctx, sql, params, f.remote.Types, formats)
	case params != nil:
		result.Rows, err = conn.(connectors.Preparer).QueryPrepared(ctx, sql, params, f.remote.Types)
	default:
		result.Rows, err = f.queryPlainly(ctx, conn, n, sql)
	}
	return result, err
}

// queryPlainly sends the keys of a lookup as parameters, if the dialect asks for that.
func (f *fragment) queryPlainly(ctx context.Context, conn connectors.Conn, n plan.Node, sql string) (types.Rows, error) {
	preparer, prepares := conn.(connectors.Preparer)
	if dialect, err := f.site.dialect(ctx); prepares && err == nil && dialect.KeyParameters != nil {
		if parameterized, params, _ := sqlgen.WriteParameterized(ctx, dialect, &f.Env.Settings, n, f.remote.Columns); params != nil {
			return preparer.QueryPrepared(ctx, parameterized, params, f.remote.Types)
		}
	}
	return conn.Query(ctx, sql, f.remote.Types)
}

// shipperOf fails where the connection makes no temporary tables. The query is then planned without ship joins.
func shipperOf(conn connectors.Conn) (connectors.Shipper, error) {
	if shipper, ok := conn.(connectors.Shipper); ok {
		return shipper, nil
	}
	return nil, errors.New("its connections make no temporary tables")
}

// partitionsOf gives nil where the source knows of none. The table is then read by ranges of its key.
func partitionsOf(ctx context.Context, conn connectors.Conn, table *connectors.Table) ([]*connectors.Table, error) {
	if partitioner, ok := conn.(connectors.Partitioner); ok && table.SQL == "" {
		return partitioner.Partitions(ctx, table)
	}
	return nil, nil
}

// unload gives nil where the source cannot write a query's rows to files. They then come over its connections.
func unload(ctx context.Context, conn connectors.Conn, sql string, columns []types.Type) (*connectors.Unloaded, error) {
	if unloader, ok := conn.(connectors.Unloader); ok {
		return unloader.Unload(ctx, sql, columns)
	}
	return nil, nil
}

// guardUpsert does nothing for a source that enforces its keys itself.
func guardUpsert(ctx context.Context, conn connectors.Writer, statement *plan.Write) error {
	if guard, ok := conn.(connectors.UpsertGuard); ok && statement.IsUpsert() {
		return guard.BeforeUpsert(ctx, statement.Target.Table)
	}
	return nil
}

// nullDefaults gives the columns whose default is NULL, or nil where the source cannot tell. A write that needs to know is then refused.
func nullDefaults(ctx context.Context, conn connectors.Writer, table *connectors.Table) ([]int, error) {
	if teller, ok := conn.(connectors.DefaultFinder); ok {
		return teller.NullDefaults(ctx, table)
	}
	return nil, nil
}

// appendRows reports false where the source cannot add rows straight to a table. They then go through a staging table.
func appendRows(ctx context.Context, conn connectors.Writer, table *connectors.Table, rows types.Rows) (count int64, ok bool, err error) {
	if appender, ok := conn.(connectors.Appender); ok {
		return appender.Append(ctx, table, rows)
	}
	return 0, false, nil
}
