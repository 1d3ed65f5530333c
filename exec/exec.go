// Package exec runs a query: it plans it for this run, opens its fragments in their sources, and feeds the engine.
// Rows stream throughout. What must be held back goes to a spool, so no query waits for a connection that it could free.
//
// Start at Executor.Run. A fragment is the part of a plan that one site runs, and a spool holds its rows until they are read.
package exec

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/exec/profile"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/exec/spill"
	"github.com/pgweave/pgweave/exec/usage"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// An Executor runs the queries of all sessions.
type Executor struct {
	// Usage, which may be nil, is set before the first query.
	Usage *usage.Record
	// Prover is set before the first query. Without one, no construct is tried before its use.
	Prover Prover

	engine      *engine.Engine
	spill       *spill.Space
	log         *slog.Logger
	openStreams openStreams
	engineUsers engineUsers
	history     planner.History
	// revision counts the changes to the refusals that are remembered.
	revision atomic.Int64
}

// New makes an executor whose spools go into a space, and whose engines share a budget.
func New(e *engine.Engine, space *spill.Space, b *budget.Budget, log *slog.Logger) *Executor {
	return &Executor{
		engine: e, spill: space, log: log,
		engineUsers: engineUsers{budget: b, spill: space, turn: make(chan struct{}, 1), reserving: make(chan struct{}, 1)},
	}
}

// Spill is where the executor's spools go.
func (e *Executor) Spill() *spill.Space { return e.spill }

// A Request is a query with all that one run of it depends on.
type Request struct {
	Query       *plan.Query
	Params      []types.Value
	Env         *fn.Env
	Snapshot    *registry.Snapshot
	Transaction *Transaction
	Pushdown    bool
	// User is "" for a query that no client has sent.
	User string
	// Join is the value of pgweave.join.
	Join string
	// Relay, which may be nil, has the format in which the client takes each column. A source that runs the whole query
	// may then give it so, and its type in the Result is Relayed.
	Relay []connectors.Format
	// OnRows, which may be nil, is told of each batch that a write passes on to its target.
	OnRows func(count int)
	// ReadsClient is set for COPY FROM, whose rows can be read only once.
	ReadsClient bool
	// Plans may be nil.
	Plans *planner.Cache
	// Caches, unless it is nil, may answer the query or a part of it.
	Caches Caches
	// Cached runs the fragments that read cached tables. Run sets it, unless the query names such a table itself.
	Cached Reader
	// Profile, which may be nil, is given the run's plan and what flows through it.
	Profile *profile.Profile

	// refusals has the statements that sources have refused in earlier tries of this query.
	refusals []*refusalError
	// tries is nil for a query that is not tried again for want of memory.
	tries *memoryTries
}

// A Reader runs a SELECT in DuckDB's dialect. The context lasts until the Rows is closed.
type Reader interface {
	Query(ctx context.Context, sql string, columns []types.Type) (types.Rows, error)
}

// A Result is a query's rows. A numeric's type may have digits that the query's own column lacks.
type Result struct {
	Types []types.Type
	types.Rows
	// Choice is that of the try which gave the rows, or nil.
	Choice Choice
	// IsFromCopies is set by the result cache for rows that were computed from cached copies alone, with no source read.
	IsFromCopies bool
}

type progressKey struct{}

// WithProgress has the queries of a context call note, from any goroutine, for each batch that they read or give.
func WithProgress(ctx context.Context, note func()) context.Context {
	return context.WithValue(ctx, progressKey{}, note)
}

// planOptions is for a plan that is only looked at. Its constructs are not proved.
func (r Request) planOptions(ctx context.Context) planner.Options {
	return (&proof{Request: r}).planOptions(ctx)
}

// runOptions is for a plan that may run.
func (e *Executor) runOptions(ctx context.Context, request Request) planner.Options {
	options := (&proof{Request: request, prover: e.Prover}).planOptions(ctx)
	options.Revision = e.revision.Load()
	return options
}

func (p *proof) planOptions(ctx context.Context) planner.Options {
	return planner.Options{
		Env: p.Env, Params: p.Params, Pushdown: p.Pushdown, Join: p.Join, Hosts: p.Snapshot.Hosts,
		Dialect: func(source string) (*sqlgen.Dialect, error) { return p.dialect(ctx, source) },
		Prove:   func() error { return p.complete(ctx) },
	}
}

// explainOptions is for a plan that is shown as it would run. A source that is down does not keep it from being shown.
func (e *Executor) explainOptions(ctx context.Context, request Request) planner.Options {
	options := e.runOptions(ctx, request)
	options.Seen = e.experience(request)
	prove := options.Prove
	options.Prove = func() error {
		if err := prove(); ctx.Err() != nil || !registry.IsOutage(err) {
			return err
		}
		return nil
	}
	return options
}
