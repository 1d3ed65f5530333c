// Package fn is the contract between the families of functions and the rest of pgweave.
// A family lists Defs; package builtin joins each to its signature in PostgreSQL's catalog.
package fn

import (
	"context"

	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// A Def implements one of PostgreSQL's functions, operators, casts or aggregates.
// Exactly one of Eval, Rows and Aggregate is set.
type Def struct {
	// Sig is the name and the declared argument types as pg_type spells them: "substr(text,int4,int4)",
	// "+(date,interval)", "-(int4)", "array_length(anyarray,int4)", "concat(any)".
	// A cast is "cast(from,to)".
	Sig string
	// Safe promises that no argument makes it fail, which lets the planner move it.
	Safe bool

	Eval      Eval
	Rows      Rows
	Aggregate func(c *Call) Aggregator

	// Short may be set beside Eval, for a function of one or two numerics or integers. It gives a faster way for one call, or nil.
	// A result that is an integer or a boolean has the scale 0.
	Short func(c *Call) numeric.Operation
}

// Eval computes a scalar. Where PostgreSQL's function is strict, it is never called with a NULL.
// The arguments of VARIADIC "any" come one by one; those of another VARIADIC come as one array.
// It must not change args, and must copy any string of theirs that it keeps past the call, apart from its result.
type Eval func(c *Call, args []types.Value) (types.Value, error)

// Rows computes a set. It calls emit with each row, which emit does not keep, and stops at emit's error.
type Rows func(c *Call, args []types.Value, emit func(row ...types.Value) error) error

// An Aggregator folds one group's rows, in the aggregate's order. It sees NULLs too.
// An ordered-set aggregate gets its direct arguments first, on every row.
type Aggregator interface {
	Add(args []types.Value) error
	// Result may be called more than once, and with no row added.
	Result() (types.Value, error)
}

// A Merger is an Aggregator whose answer does not depend on the order of rows,
// so that the engine can run it in parts and need not collect the group.
type Merger interface {
	Aggregator
	// Merge adds the rows of other, which is of the same kind and stays as it is.
	Merge(other Aggregator)
	// Size is about the bytes that it holds.
	Size() int
}

// A Compact is a Merger whose state usually fits in a few words. The engine keeps those with the group, where it can count
// and spill them, and makes a Merger only for a group that outgrows them. All zeros is the state of no rows.
type Compact interface {
	Merger
	// Words is the length of a state.
	Words() int
	// AddTo and MergeInto do for a state what Add and Merge do for the Merger, which stays as it is. AddTo keeps no
	// argument. Where the result would not fit, they change nothing and return false.
	AddTo(state []uint64, args []types.Value) bool
	MergeInto(state, other []uint64) bool
	// Load gives a new Merger the rows of a state.
	Load(state []uint64)
}

// A ShortAdder is a Compact of one numeric or integer, which also takes that as a numeric.Short.
type ShortAdder interface {
	Compact
	// AddShortTo is like AddTo.
	AddShortTo(state []uint64, x numeric.Short) bool
}

// A Selector is an ordered-set Aggregator that may find its answer without having its rows sorted.
type Selector interface {
	Aggregator
	// TakeUnsorted is called before the first of so many rows. If it returns true, the rows come in any order.
	TakeUnsorted(order SortTerm, rows int) bool
}

// A Call is one place where a query uses a function. Threads share it.
type Call struct {
	*Env
	// Args and Result are the actual types, with polymorphism resolved.
	Args   []types.Type
	Result types.Type
	// Order is an aggregate's ORDER BY.
	Order []SortTerm
}

// Env is what functions know of the statement that calls them.
type Env struct {
	types.Settings
	// Context ends when the statement does. A function that can run long watches it.
	Context context.Context
	// StatementStart is a timestamptz.
	StatementStart int64
	Session        Session
	Catalog        Catalog
	// Memory is nil where nothing is counted.
	Memory Memory
}

// Session is the client's connection, as functions see it. Threads may call it at once.
type Session interface {
	User() string
	Database() string
	BackendPID() int32
	// Schemas is the search path, less the schemas that do not exist.
	Schemas() []string
	// Setting is what SHOW gives.
	Setting(name string) (value string, ok bool)
	// SetSetting is SET, or SET LOCAL, and returns what SHOW then gives.
	SetSetting(name, value string, local bool) (string, error)
}
