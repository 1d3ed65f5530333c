package connectors

import (
	"context"
	"database/sql"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// What a connector says of how its server's tables are changed.
type (
	// Writes is the part of a Dialect that a source needs to be `writable`.
	Writes = sqlgen.Writes
	// Staging is a place in S3 through which a source loads rows.
	Staging = catalog.Staging
	// Modification is an INSERT, UPDATE, DELETE or MERGE whose parts have already been written as SQL.
	Modification = sqlgen.Modification
	// Action is what a Modification does with one row.
	Action = sqlgen.Action
)

// QuoteTable writes the parts of a table's Remote, each in double quotes.
func QuoteTable(table *Table) string { return sqlgen.QuoteTable(table) }

// A Writer is a Conn of a source whose Dialect has Writes. All of its work happens between Begin and
// Commit or Rollback. A query in the transaction sees the earlier writes, and must not undo them if it
// fails or is abandoned. After any other call has failed, pgweave rolls back, at least to a savepoint
// that is older than the client's statement.
type Writer interface {
	// Shipper fills the staging tables. A rollback must leave none behind.
	Shipper

	// Begin takes LevelReadCommitted, LevelRepeatableRead or LevelSerializable.
	Begin(ctx context.Context, level sql.IsolationLevel) error
	// Commit fails unless every write was kept. If the outcome is unknown, it leaves the connection Broken.
	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error
	// Savepoint creates the savepoint for a nesting depth, which counts from 1. Release and RollbackTo discard the
	// deeper savepoints.
	Savepoint(ctx context.Context, depth int) error
	Release(ctx context.Context, depth int) error
	RollbackTo(ctx context.Context, depth int) error

	// Modify runs a statement from Writes.Statement, and gives the number of rows written. If the
	// statement returns rows, Modify passes them to receive, in the types of returning, and closes them
	// afterwards. Otherwise receive is nil.
	Modify(ctx context.Context, sql string, returning []Type, receive func(Rows) error) (int64, error)
	// CreateTable makes a table in a schema, which is spelt as for TableNames, and describes it as Tables does.
	// The columns have a Name, a Type and NotNull.
	CreateTable(ctx context.Context, schema, name string, columns []Column) (Table, error)
	DropTables(ctx context.Context, tables []*Table) error
	Truncate(ctx context.Context, tables []*Table, restartIdentity bool) error
}

// An Appender is a Writer whose bulk path can fill some tables without a staging table.
type Appender interface {
	// Append inserts rows into the table's listed columns, and does not close rows. If the bulk path would not behave
	// exactly as INSERT does, it reads no row and returns false.
	Append(ctx context.Context, table *Table, rows Rows) (count int64, ok bool, err error)
}

// A DefaultFinder is a Writer that can tell which columns default to NULL. pgweave then writes NULL for them where the
// server does not take the keyword DEFAULT.
type DefaultFinder interface {
	// NullDefaults gives the indexes of the columns whose default is NULL.
	NullDefaults(ctx context.Context, table *Table) ([]int, error)
}

// An UpsertGuard is a Writer whose server enforces no keys, so that two transactions could both insert the same one.
type UpsertGuard interface {
	// BeforeUpsert is called before INSERT ... ON CONFLICT, or a MERGE that can insert, reads any row.
	BeforeUpsert(ctx context.Context, table *Table) error
	// RestartLocked commits, and begins a transaction that has locked the tables, in order, before it takes its snapshot. The staging
	// tables are kept. A load calls it when it has staged its rows, so that it locks its target only while it applies them.
	RestartLocked(ctx context.Context, tables []*Table) error
}

// A StateUpgrader is a Writer whose CreateTable has changed, so that the state tables of loads that an earlier release
// created may need altering.
type StateUpgrader interface {
	// UpgradeLoadState alters those of the tables that need it.
	UpgradeLoadState(ctx context.Context, tables []*Table) error
}

// StagingPrefix begins the name of each staging table that a load's writers share. Such tables are never served, and
// need not survive a crash.
const StagingPrefix = "pgweave_stage_"

// An Import is files in S3, as a client names them.
type Import struct {
	URL string
	// Columns is nil to fill all columns of the server's table.
	Columns []Column
	// Options are a client's text, which the Importer must check.
	Options map[string]string
}

// An Importer is a Writer whose server can load files from S3 by itself.
type Importer interface {
	// Import loads the files into the table. skipped describes the rows that were left out, as the options may allow.
	Import(ctx context.Context, table *Table, files Import) (count int64, skipped []string, err error)
}
