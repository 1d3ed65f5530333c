// Package connectors defines the interfaces and types that a data source implements to plug into pgweave. Each type of
// source has its own package below this one.
package connectors

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/pgweave/pgweave/engine/budget"
)

// A Connector is one kind of source.
type Connector struct {
	// Type is the value of a source's `type` in the catalog, such as "postgres".
	Type string
	// Open checks the configuration. It must not contact the server.
	Open func(Config) (Source, error)
}

// Config is a source's entry in the catalog.
type Config struct {
	Name string
	// DSN holds secrets: no error or log line may show it.
	DSN string
	// Path is an absolute path. For a files source it may also be an S3 URL.
	Path      string
	BatchRows int
	// NativeText accepts the source's collation in place of PostgreSQL's.
	NativeText bool
	// KeepsNames is set where the source's names are served in their own case.
	KeepsNames bool
	// IsEngine is set for the cluster that the catalog's `engine` names. If a query fails on that
	// cluster, pgweave runs it locally.
	IsEngine bool
	// TempDir is a folder that the source may spill into.
	TempDir string
	// DataDir is the server's data folder, or "" if it has none.
	DataDir string
	// Budget is the memory and disk that pgweave's own embedded engines share. Other sources have no use for it.
	Budget *budget.Budget
	// Staging is nil unless the catalog gives one. Its keys are secrets.
	Staging *Staging
	// Entry is the source's whole entry in the catalog. Tables has the entries of its tables, keyed by their `remote`,
	// which defaults to the table's name in double quotes. The connector must not change either.
	Entry  SourceEntry
	Tables map[string]*TableEntry
	// TypeNamed reads the name of a type, such as numeric(12,2), as PostgreSQL does.
	TypeNamed func(name string) (Type, error)
	Log       *slog.Logger
}

// A Source makes connections to one database. pgweave pools them.
type Source interface {
	Connect(ctx context.Context) (Conn, error)
	// Dialect says what a server with these facts can compute. It must not contact the server.
	Dialect(Facts) *Dialect
	// Close is called after every Conn's Close.
	Close() error
}

// A LoginChecker is a Source whose Connect sends statements that its server may bill for.
type LoginChecker interface {
	// CheckLogin logs in and out without sending any statement.
	CheckLogin(ctx context.Context) error
}

// A Settler is a Source that must read a table's rows to learn its columns. Where that would take long, Tables gives a
// table that is Pending, and Describe gives ErrPending.
type Settler interface {
	// Settle reads such a table, however long that takes. Its columns are known from then on.
	Settle(ctx context.Context, table *Table) error
}

// ErrPending is the error of a Settler's Describe for a query whose columns are not yet known.
var ErrPending = errors.New("its columns are not yet known")

// A Parameterizer is a Source whose tables can take the catalog's `parameters`.
type Parameterizer interface {
	// Arguments writes the parameters as the SQL that follows the table's name in FROM. It must not contact the server.
	Arguments(parameters map[string]string) (string, error)
}

// A NamedParameterizer is a Parameterizer that also has tables with NamesArguments.
type NamedParameterizer interface {
	// NamedArguments is Arguments for such a table.
	NamedArguments(parameters map[string]string) string
}

// Facts is what a server says of itself. It is stored, so that queries can be planned while the server is down.
type Facts struct {
	Version string
	// DefaultSchema is the schema that the login's unqualified names are in, spelt as TableNames takes it.
	DefaultSchema string
	// Traits holds whatever else the connector's dialect needs to know.
	Traits map[string]string
	// Library is nil for a server that defines no types and has no extensions.
	Library *Library `json:",omitempty"`
}

// A Conn is one connection, used by one goroutine at a time. When a call's context ends, the work must
// stop at the server too. An error that the data causes must carry the SQLSTATE that PostgreSQL would
// give, and a lost connection one of class 08.
type Conn interface {
	Facts(ctx context.Context) (Facts, error)
	// TableNames lists a schema's tables and views. The schema is spelt as in the catalog's `schemas`.
	TableNames(ctx context.Context, schema string) ([]string, error)
	// Tables describes the named tables, in a few queries however many there are. It leaves out tables that no longer
	// exist. The caller fills in pgweave's own names (Table.Name, Table.Source, Column.Name). The last part of each
	// Table.Remote must be the name that was asked for.
	Tables(ctx context.Context, schema string, names []string) ([]Table, error)
	// Resolve splits a table's name, as the server reads it, into a schema and a table for Tables.
	// The schema is "" where the name has none.
	Resolve(remote string) (schema, table string, err error)
	// Describe gives the columns of a query in the server's dialect without reading its rows.
	Describe(ctx context.Context, sql string) ([]Column, error)
	// Query runs a SELECT and converts its columns to these types. The context applies until the Rows is closed. If
	// columns is empty, only the number of rows matters: the SELECT then has one dummy column, which is not read.
	Query(ctx context.Context, sql string, columns []Type) (Rows, error)
	// Broken reports, without asking the server, that the connection is of no further use.
	Broken() bool
	Close() error
}

// A TableDescriber is a Conn that has more to find out about a query that is served as a table.
type TableDescriber interface {
	// DescribeTable takes the place of Describe for the catalog's `sql` tables.
	DescribeTable(ctx context.Context, sql string) ([]Column, error)
}

// A Snapshotter is a Conn whose queries can all see one state of the database.
type Snapshotter interface {
	BeginSnapshot(ctx context.Context) error
	EndSnapshot(ctx context.Context) error
}

// A ConditionalSnapshotter is a Snapshotter whose BeginSnapshot does nothing where the database allows no snapshots.
type ConditionalSnapshotter interface {
	Snapshotter
	// InSnapshot reports whether one has begun.
	InSnapshot() bool
}

// An Identifier is a Conn that can tell a table from another that has taken its name.
type Identifier interface {
	// Identify is only called for a table that is not defined by SQL. It leaves out whatever the server
	// does not report.
	Identify(ctx context.Context, table *Table) (Identity, error)
}

// An Identity tells a table from another that takes its name later. The fewer changes it detects, the more columns a
// cache must compare to notice them.
type Identity struct {
	// Parts maps the name of the table, and of each relation that holds its rows (such as a partition), to a text that
	// changes when that relation is replaced.
	Parts   map[string]string
	Detects Detection
}

// A Detection says which changes to a table are sure to change its Identity.
type Detection uint8

// Each of these includes those before it.
const (
	// DetectsNothing promises nothing. It suits a view, whose underlying tables may be replaced while the
	// view stays the same.
	DetectsNothing Detection = iota
	// DetectsSwaps is for an identity that changes when another table takes the name.
	DetectsSwaps
	// DetectsTruncates is for one that TRUNCATE changes too.
	DetectsTruncates
)

// A Shipper is a Conn that can copy rows into the temporary tables that its Dialect describes, as a ship join needs.
type Shipper interface {
	// Ship makes the table and fills it by the server's fastest path. It does not close rows.
	Ship(ctx context.Context, table *Table, rows Rows) error
	// Drop removes the table, also after a Ship that failed. If it cannot, the connection is Broken.
	Drop(ctx context.Context, table *Table) error
}

// ReplicaSchema is the schema of a source in which pgweave keeps the copies that `replicate_to` asks for.
const ReplicaSchema = "pgweave_cache"

// A Replicator is a Source that can keep copies of cached tables in ReplicaSchema. Each method is given a connection of
// that source. TableNames and Tables must find the copies.
type Replicator interface {
	// WriteReplica makes a table with the columns c0, c1 and so on, and the schema if need be. Nobody sees the table
	// before it has all its rows. It does not close rows.
	WriteReplica(ctx context.Context, conn Conn, name string, columns []Type, rows Rows) error
	// DropReplica removes such a table if it exists. It may fail while a query reads it.
	DropReplica(ctx context.Context, conn Conn, name string) error
}

// An Examiner is a Conn that can tell `pgweave doctor` which privileges its login lacks.
type Examiner interface {
	// MissingPrivileges names each missing privilege and says what it is needed for.
	MissingPrivileges(ctx context.Context) ([]string, error)
}

// A BatchTester is a Conn that can learn in one round trip which of several queries fail. A proof has such a query for each
// rule that must raise an error, and otherwise sends them one by one.
type BatchTester interface {
	// Fail runs each query whatever became of the others, and drops its rows. It is called outside any transaction.
	Fail(ctx context.Context, queries []string) ([]bool, error)
}

// A SampleReader is a Conn whose Describe and Query take several round trips each. A proof, which reads only constants, uses these instead.
type SampleReader interface {
	// SampleColumn describes a table's column that holds a type, and whose name is written without quotes.
	SampleColumn(name string, t Type) Column
	// QuerySample is Query for SQL that reads no table.
	QuerySample(ctx context.Context, sql string, columns []Type) (Rows, error)
}

// A Preparer is a Conn that keeps prepared statements for reuse. It goes with a Dialect that has TakesParameter or KeyParameters.
type Preparer interface {
	// QueryPrepared is Query for SQL with parameters such as $1, whose values are the one row of params.
	QueryPrepared(ctx context.Context, sql string, params *Batch, columns []Type) (Rows, error)
}

// A PromptStopper is a Conn that can be called without a goroutine to leave behind, should its server not answer.
type PromptStopper interface {
	// StopWithin has each call return so soon after the end of its context, even if that breaks the connection. 0 undoes it.
	StopWithin(time.Duration)
}

// A Relayer is a Conn of a server that encodes values as PostgreSQL does, with its default settings in UTC.
type Relayer interface {
	// Relay is like Query, or like QueryPrepared if there are params. Columns whose format is not Decoded are left as
	// the server encoded them, in vectors of bytes.
	Relay(ctx context.Context, sql string, params *Batch, columns []Type, formats []Format) (Rows, error)
}

// A Format is the form in which a Relayer gives a column.
type Format uint8

// The formats. The last two are those of PostgreSQL's protocol.
const (
	Decoded Format = iota
	AsText
	AsBinary
)

// A SnapshotSharer is a Snapshotter whose snapshot other connections to the source can join.
type SnapshotSharer interface {
	Snapshotter
	ExportSnapshot(ctx context.Context) (id string, err error)
	// JoinSnapshot takes the place of BeginSnapshot.
	JoinSnapshot(ctx context.Context, id string) error
}

// A PoolerDetector is a Conn that can tell whether it reaches its server through a connection pooler. Any call on such a
// connection may wait until another of ours has ended its transaction.
type PoolerDetector interface {
	IsPooled() bool
}

// A Partitioner is a Conn that can read a table partition by partition.
type Partitioner interface {
	// Partitions gives one Table for each partition. Together they hold each of the table's rows exactly once. It gives
	// none if the table cannot be read that way.
	Partitions(ctx context.Context, table *Table) ([]*Table, error)
}

// An Unloader is a Conn whose server can put a query's rows where several readers can fetch them at once.
type Unloader interface {
	// Unload is like Query. It gives nil where it could not give these columns exactly.
	Unload(ctx context.Context, sql string, columns []Type) (*Unloaded, error)
}

// Unloaded is a query's rows, in parts that need no connection and may be read at the same time.
type Unloaded struct {
	Parts []func(context.Context) (Rows, error)
	// Remove is called once no part is being read.
	Remove func()
}

// A DropDetector is a Conn that can tell, while it is idle and without sending anything, that its server has dropped it.
// The pool asks each second, and so learns that a source is down before a query does.
type DropDetector interface {
	Dropped() bool
}

// A Pinger is a Conn whose connection can be lost unnoticed. The pool pings an idle connection before it hands it out.
type Pinger interface {
	Ping(ctx context.Context) error
}

// A Witness is a Conn that can tell a slow statement on another connection from a lost one. The pool asks when a connection that it
// did not ping gives no answer.
type Witness interface {
	// HasLost reports whether the server is doing nothing for another connection of the source, which is waiting for it.
	HasLost(ctx context.Context, other Witness) bool
	// Cut breaks the connection, and so ends the call that another goroutine is making on it.
	Cut()
}
