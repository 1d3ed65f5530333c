package exec

import (
	"context"
	"errors"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
)

// Caches is the package cache, as one query uses it. That package is a floor above this one.
type Caches interface {
	// Remember gives the query's result from the result cache, or else calls run.
	Remember(ctx context.Context, request Request, run func(context.Context, Request) (*Result, error)) (*Result, error)
	// Choose decides which cached tables, views and replicas the query reads. It gives nil where nothing is cached.
	Choose(ctx context.Context, request Request) Choice
	// Explain gives EXPLAIN's lines about the caches. The choice may be nil.
	Explain(request Request, choice Choice) []string
}

// A Choice is the versions of the caches that one try of a query reads. They stay readable until Release.
type Choice interface {
	// Query gives the query as rewritten to read them, and what runs its cached fragments. The query is nil if it reads none.
	Query() (*plan.Query, Reader)
	// Name is equal for two choices whose queries are alike and read the same versions, so that one plan serves both.
	Name() string
	// Notes say which caches are read, and why others are not.
	Notes() []string
	// Evict gives up the damaged files or lost replicas that an error points to, and reports whether there were any.
	Evict(err error) bool
	// Annotate adds to the error of a source that is down why no cache has answered in its place.
	Annotate(err error) error
	// Release may be called more than once.
	Release()
}

// Run takes a bound query to its rows. Sessions, loads, refreshes and doctor all come through here,
// except for Write and Explain. The context lasts until the result is closed.
//
// A query that fails before its first row is planned again if one of these may help:
//
//	Failure                                  Next try                  At most
//	Trino fails                              without Trino             once for each choice of caches
//	a ship join fails                        without it, and Trino     once for each choice of caches
//	a source refuses our SQL                 with less pushed down     mostRefusals times, the last with no pushdown
//	a cache's file or replica is unreadable  with the other caches     mostEvictions times, then with none
//	0A000 while a cache is read              with no cache             once
//	53200, or eviction                       see memoryTries           until it has run alone
//
// A transaction that keeps a snapshot stays with its first choice of caches.
func (e *Executor) Run(ctx context.Context, request Request) (*Result, error) {
	if request.Caches != nil {
		return request.Caches.Remember(ctx, request, e.compute)
	}
	return e.compute(ctx, request)
}

// mostEvictions allows for a chain of cached views that are all damaged. Each eviction uncovers the next.
const mostEvictions = 8

func (e *Executor) compute(ctx context.Context, request Request) (*Result, error) {
	r, err := e.startInRoom(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Result{Types: r.result.Types, Rows: r, Choice: r.choice}, nil
}

// startInRoom gives an execution that is past its need for another try with more memory.
func (e *Executor) startInRoom(ctx context.Context, request Request) (r *execution, err error) {
	err = e.withRoom(ctx, request, request.Query.Root, func(request Request) (_ bool, err error) {
		if r, err = e.start(ctx, request); err != nil {
			return true, err
		}
		if err = r.awaitMemory(r.result); err == nil {
			err = r.holdBack(r.asUser.result.Load())
		}
		if err = r.settle(err); err != nil {
			return true, r.abandon(err)
		}
		return false, nil
	})
	return r, err
}

// start tries one choice of caches after another.
func (e *Executor) start(ctx context.Context, request Request) (*execution, error) {
	for evictions := 1; ; evictions++ {
		rewritten, choice := request.withCaches(ctx)
		if choice == nil {
			return e.startCurrent(ctx, request)
		}
		request.Profile.Note(choice.Notes()...)
		readsCaches := rewritten.Query != request.Query
		r, err := e.startCurrent(ctx, rewritten)
		if err == nil && readsCaches {
			// A damaged file shows only when it is read.
			if err = prefetch(r.result); err != nil {
				err = r.abandon(err)
			}
		}
		if err == nil {
			r.choice = choice
			return r, nil
		}
		mayRetry := readsCaches && ctx.Err() == nil
		hasEvicted := mayRetry && choice.Evict(err)
		choice.Release()
		// A source may be able to do what the engine cannot.
		isRefused := sqlerr.Is(err, sqlerr.FeatureNotSupported)
		if !mayRetry || request.Transaction.IsSnapshot() || !hasEvicted && !isRefused {
			return nil, choice.Annotate(err)
		}
		if isRefused || evictions == mostEvictions {
			request.Caches = nil
			request.Profile.Note()
		}
	}
}

// startCurrent first discovers the query's sources again, if they have been idle.
func (e *Executor) startCurrent(ctx context.Context, request Request) (*execution, error) {
	if err := request.Snapshot.Resume(ctx, request.Query.Root); err != nil {
		return nil, err
	}
	return e.startAccepted(ctx, request)
}

// withCaches gives the request as it reads the caches. The caller releases the choice, unless that is nil.
func (r Request) withCaches(ctx context.Context) (Request, Choice) {
	if r.Caches == nil {
		return r, nil
	}
	choice := r.Caches.Choose(ctx, r)
	if choice == nil {
		return r, nil
	}
	if query, reader := choice.Query(); query != nil {
		r.Query, r.Cached = r.Plans.Variant(r.Query, choice.Name(), query), reader
	} else {
		choice.Release()
	}
	return r, choice
}

// A clusterError came from Trino before any row. Running the query here may succeed: Trino may be down, or unable to hold a value.
type clusterError struct{ error }

func (e *clusterError) Unwrap() error { return e.error }

// A shipError says that a ship join could not fill its temporary table.
type shipError struct {
	error
	source string
}

func (e *shipError) Unwrap() error { return e.error }

// startPlacements tries the best plan, and then those that do without what has failed.
func (e *Executor) startPlacements(ctx context.Context, request Request) (*execution, error) {
	options := request.firstOptions(e.runOptions(ctx, request))
	r, err := e.try(ctx, request, options)
	if failure, ok := errors.AsType[*clusterError](err); ok && ctx.Err() == nil {
		e.log.Warn("a query failed in Trino; running it here", "error", failure.error)
		options.Cluster = nil
		if r, err = e.try(ctx, request, options); err == nil {
			r.clusterFailure = failure
		}
	}
	if failure, ok := errors.AsType[*shipError](err); ok && ctx.Err() == nil {
		e.log.Warn("a ship join failed; running the query another way", "source", failure.source, "error", failure.error)
		options.Cluster, options.NoShip = nil, true
		return e.try(ctx, request, options)
	}
	return r, err
}

// firstOptions completes the options of a query's first try.
func (r Request) firstOptions(options planner.Options) planner.Options {
	// A source makes no temporary table in a read-only snapshot, and a failed shipment would abort a transaction that has written.
	// Trino's connections would see neither the snapshot nor the writes, nor the client's settings.
	if options.NoShip = r.Transaction.HoldsAny(); options.NoShip || r.Snapshot == nil {
		return options
	}
	if cluster := r.Snapshot.Cluster(); cluster != nil && !r.needsSourceSettings() {
		options.Cluster = cluster
	}
	return options
}

// try plans the query once and opens the plan.
func (e *Executor) try(ctx context.Context, request Request, options planner.Options) (*execution, error) {
	r := newExecution(ctx, e, request)
	options.Evaluate = r.evaluate
	r.allowEviction()
	if err := r.begin(options); err != nil {
		return nil, r.abandon(err)
	}
	return r, nil
}

// prefetchedRows have been asked for their first batch. end is io.EOF if there was none.
type prefetchedRows struct {
	types.Rows
	first *types.Batch
	end   error
}

// prefetch reads a result's first batch now, and keeps it, or its error, for the reader.
func prefetch(result *Result) error {
	rows := &prefetchedRows{Rows: result.Rows, first: types.NewBatch(result.Types)}
	rows.end = result.Next(rows.first)
	if result.Rows = rows; types.IsEnd(rows.end) {
		return nil
	}
	return rows.end
}

func (r *prefetchedRows) Next(b *types.Batch) error {
	switch {
	case r.end != nil:
		b.Reset()
		return r.end
	case r.first == nil:
		return r.Rows.Next(b)
	}
	copy(b.Columns, r.first.Columns)
	b.Len, r.first = r.first.Len, nil
	return nil
}
