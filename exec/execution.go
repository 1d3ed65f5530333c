package exec

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/duckdialect"
	"github.com/pgweave/pgweave/planner/plan"
)

// An execution is one try of a query. As Rows, it is the query's result.
type execution struct {
	*Executor
	Request
	ctx    context.Context
	cancel context.CancelFunc
	plan   *planner.Plan
	result *Result
	// began is when the plan was opened.
	began time.Time
	// account is charged for what the functions of Env hold.
	account *engine.Account
	// choice is nil unless the caches were asked.
	choice Choice
	// isWrite is set where the rows go into a table.
	isWrite bool
	// clusterFailure is set where the query runs here because the cluster failed.
	clusterFailure error
	// delivered counts the result's rows, and recording is the run's number in its profile, or 0.
	delivered meter
	recording int

	asUser engineUser

	// noteProgress is told of each batch.
	noteProgress func()

	// holdsSources is set while the execution holds its registry, which keeps a reload from closing the sources.
	holdsSources atomic.Bool

	workers sync.WaitGroup
	// mu guards lookups, and fragments and pieces, to which shipments add their own.
	mu        sync.Mutex
	fragments map[*plan.Remote]*fragment
	pieces    []*stream
	lookups   lookupOutcomes
}

func newExecution(ctx context.Context, e *Executor, request Request) *execution {
	r := &execution{Executor: e, Request: request, fragments: map[*plan.Remote]*fragment{}}
	if r.noteProgress, _ = ctx.Value(progressKey{}).(func()); r.noteProgress == nil {
		r.noteProgress = func() {}
	}
	r.asUser.Worker, r.asUser.list = budget.WorkerOf(ctx), &e.engineUsers
	r.ctx, r.cancel = context.WithCancel(budget.WithWorker(ctx, &r.asUser))
	r.account, r.Env = engine.NewAccount(r.ctx), new(*request.Env)
	r.Env.Memory = r.account
	r.asUser.account, r.asUser.cancel, r.asUser.tries = r.account, r.cancel, request.tries
	r.holdsSources.Store(request.Snapshot.Registry().Hold())
	return r
}

func (r *execution) begin(options planner.Options) (err error) {
	defer sqlerr.Recover(r.log, &err)
	options.Env, options.Seen = r.Env, r.experience(r.Request)
	if r.plan, err = r.Plans.Optimize(r.Query, options); err != nil {
		return err
	}
	r.record(options)
	r.began = time.Now()
	if r.result, err = r.open(r.plan.Placed); err != nil {
		return err
	}
	s, isStream := r.result.Rows.(*stream)
	if !isStream {
		s = r.newStream(r.result, r.cancel)
		r.result.Rows = s
	}
	if !r.ReadsClient {
		r.asUser.result.Store(s)
	}
	return r.awaitAcceptance()
}

func (r *execution) Next(b *types.Batch) error {
	err := r.result.Next(b)
	switch {
	case err == nil:
		r.delivered.add(b)
		r.noteProgress()
		// Passing rows on is work too, also where no engine computes them.
		r.asUser.Worker.BeginWork(r.ctx)
		r.asUser.Worker.EndWork()
	case types.IsEnd(err):
		r.learn()
	case r.choice != nil:
		r.choice.Evict(err)
		return r.choice.Annotate(err)
	}
	return err
}

// Close stops all work, and returns once every connection is given back, except to a source that does not answer.
func (r *execution) Close() (err error) {
	if r.result != nil {
		err = r.result.Close()
	}
	r.cancel()
	r.workers.Wait()
	for _, s := range slices.Backward(r.pieces) {
		_ = s.Close() // it reports nothing
	}
	for _, f := range r.fragments {
		f.close()
	}
	for _, rows := range r.lookups.supplied {
		_ = rows.Close() // it reports nothing
	}
	r.asUser.leave()
	r.account.Close()
	if r.recording > 0 {
		r.Profile.End(r.recording)
	}
	if r.choice != nil {
		r.choice.Release()
	}
	if r.holdsSources.Swap(false) {
		r.Snapshot.Registry().Release()
	}
	return err
}

// open starts a plan. One that is a single fragment, only constants or a lookup join does not need the engine.
func (r *execution) open(p *plan.Placed) (*Result, error) {
	if remote, ok := p.Node.(*plan.Remote); ok && slices.Equal(remote.Columns, p.Columns) {
		r.Usage.Note(remote, remote)
		f := r.register(remote)[0]
		f.isResult = r.plan != nil && p == r.plan.Placed
		f.start()
		if f.err != nil {
			return nil, f.err
		}
		return &Result{Types: f.stream.columns, Rows: f.stream}, nil
	}
	if plan.IsConstant(p.Node) {
		return r.constantRows(p.Branch), nil
	}
	r.Usage.Note(p.Node, plan.Remotes(p.Node)...)
	rest, result, err := r.lookUp(p)
	if result != nil || err != nil {
		return result, err
	}
	pieces, err := r.compile(plan.Branch{Node: rest, Columns: p.Columns})
	if err != nil {
		return nil, err
	}
	remotes := plan.Remotes(rest)
	if r.plan != nil && p == r.plan.Placed {
		r.asUser.reserve(r.ctx, expectedBytes(remotes))
	}
	fragments := r.register(remotes...)
	for _, f := range fragments {
		r.workers.Go(f.start)
	}
	for _, piece := range pieces {
		r.feedInputs(piece, fragments)
	}
	// Wait for what can fail in a way that another plan would avoid. Once a row has gone out, it is too late to plan again.
	for _, f := range fragments {
		if len(f.remote.Shipments) > 0 || f.site.isOptional {
			if <-f.ready; f.err != nil {
				return nil, f.err
			}
		}
	}
	if err := r.spoolInputs(fragments); err != nil {
		return nil, err
	}
	return r.runPieces(pieces)
}

// feedInputs tells a statement where to read its leaves.
func (r *execution) feedInputs(piece *duckdialect.Piece, fragments []*fragment) {
	for i, leaf := range piece.Leaves {
		if leaf == nil {
			continue
		}
		input := &piece.Statement.Inputs[i]
		if remote, ok := leaf.(*plan.Remote); ok {
			input.Rows, input.Open = remote.Rows, fragments[slices.IndexFunc(fragments, func(f *fragment) bool { return f.remote == remote })].take
			continue
		}
		input.Rows = constantRowCount(leaf)
		input.Open = func(context.Context) (types.Rows, error) {
			return r.constantRows(plan.Branch{Node: leaf, Columns: plan.Outputs(leaf)}), nil
		}
	}
}

// register makes the fragments of some Remotes, and connects those that pass keys to each other.
func (r *execution) register(remotes ...*plan.Remote) []*fragment {
	r.mu.Lock()
	defer r.mu.Unlock()
	fragments := make([]*fragment, len(remotes))
	for i, remote := range remotes {
		fragments[i] = &fragment{execution: r, remote: remote, site: r.site(remote.Source), ready: make(chan struct{})}
		if rows := r.lookups.supplied[remote]; rows != nil {
			fragments[i].site = rows.site()
		}
		r.fragments[remote] = fragments[i]
	}
	for _, f := range fragments {
		for _, filter := range f.remote.Keys {
			if !r.lookups.redirect(&filter) {
				continue
			}
			keys := &keySet{KeyFilter: filter, from: r.fragments[filter.From], values: map[types.Value]bool{}}
			f.keyInputs, keys.from.keyOutputs = append(f.keyInputs, keys), append(keys.from.keyOutputs, keys)
		}
		f.connectChoices(fragments)
	}
	return fragments
}

// evaluate runs a plan of one value.
func (r *execution) evaluate(p *plan.Placed) (value types.Value, err error) {
	result, err := r.open(p)
	if err != nil {
		return types.Null, err
	}
	err = types.EachRow(result, result.Types, func(row []types.Value) { value = row[0] })
	return value, err
}
