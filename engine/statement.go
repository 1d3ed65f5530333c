// Package engine embeds DuckDB. All of pgweave's cgo and unsafe code is here.
//
// Values have one form inside the engine, which TypeSQL names:
//
//	boolean, integers, floats     the type of the same name; oid and regtype are BIGINT
//	date, time                    DATE, TIME
//	timestamp, timestamptz        TIMESTAMP, in UTC for the latter: the engine knows nothing of zones
//	numeric(p,s) up to 38 digits  DECIMAL(p,s)
//	other numerics, json, jsonb   VARCHAR, as the Value's Str
//	strings, enums, opaque types  VARCHAR
//	all others                    BLOB, as the Value's Str
package engine

import (
	"context"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// A Statement is a SELECT together with the Go streams and functions that it uses. The SQL refers to those by their
// indexes, through InputSQL, ScalarSQL and AggregateSQL, so the same text can be run again with other ones.
type Statement struct {
	SQL string
	// Columns holds the result's types. If it is empty, the SELECT has one dummy column, which is not read.
	Columns    []types.Type
	Inputs     []Input
	Scalars    []Scalar
	Aggregates []Aggregate
	// Memory is charged for the Aggregates' states and for long values on their way into Go. It may be nil.
	Memory fn.Memory
	// Zone, if it is set, replaces UTC as DuckDB's TimeZone. It is for the views in a source's DuckDB file.
	Zone string
	// ManySubqueries has DuckDB plan correlated subqueries without turning them into CTEs, which takes it exponential time.
	ManySubqueries bool
	// Parallel lets several threads run the statement. Its answer must not rest on the order of an Input's rows, and it must
	// need all of them before its first row: later, DuckDB would spin while another thread waits for an Input.
	Parallel bool
	// Yields makes the calling thread sleep instead of spinning while DuckDB's workers compute the first row. That
	// frees a core, and may add a millisecond.
	Yields bool
}

// An Input is a stream that the SQL reads as a table with the columns c0, c1 and so on. If Columns is empty, the table
// has one dummy column.
type Input struct {
	Columns []types.Type
	// Rows is an estimate, by which the engine orders joins.
	Rows float64
	// Open is called at most once: a second scan is an error. The context ends when the statement does.
	// The engine closes the Rows.
	Open func(ctx context.Context) (types.Rows, error)
}

// List is the type of a Scalar's argument or result that the engine holds as BLOB[], for its list() and unnest().
// In Go it is an array of bytea.
var List = types.OID(1 << 31).Type()

// A Scalar is a scalar function written in Go. It is called for NULL arguments too, and from several threads at once.
type Scalar struct {
	Args   []types.Type
	Result types.Type
	// Volatile makes DuckDB call the function for every row, even if its arguments are constants.
	Volatile bool
	// Eval's args, and their strings, are only valid during the call. A Volatile Scalar may keep the strings.
	Eval func(args []types.Value) (types.Value, error)
	// Template may be set to what Eval takes, with its constants filled in. Places then says where each of Args goes.
	Template []types.Value
	Places   []int
	// Short may be set if Args are integers and numerics, and there is no Template. Eval gets only the rows that Short cannot take or
	// fails on.
	Short func(args []numeric.Short) (_ numeric.Short, ok bool)
	// Fold may be set in place of Eval. The one argument is then a GroupSQL, and Args has the types of its columns.
	Fold func(rows Group) (types.Value, error)
}

// An Aggregate is a Go aggregate. It may be used with FILTER and over a window, but not with ORDER BY or DISTINCT.
type Aggregate struct {
	Args   []types.Type
	Result types.Type
	New    func() fn.Merger
	// Argument may be set to a Scalar with the same Args and a Short. Its result is then all that the Merger, a fn.ShortAdder, is given.
	Argument *Scalar
}
