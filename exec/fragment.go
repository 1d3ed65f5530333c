package exec

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/pool"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A fragment is the part of a plan that one site runs: a plan.Remote in one execution.
type fragment struct {
	*execution
	remote *plan.Remote
	site   site
	// keyInputs are other fragments' join keys, which narrow this one. keyOutputs are gathered from its rows for others.
	keyInputs, keyOutputs []*keySet
	choices               [][]keyArm
	taken                 atomic.Bool
	// batches replace the fragment's SQL where its keys are too many for one IN list. Each is a query with some of them.
	batches []string
	// batched is the plan of one of them.
	batched plan.Node
	// ranged, if it is set, is the plan with the range of those keys, for a source that takes no batches.
	ranged plan.Node
	// isResult is set for the one fragment whose rows are the query's.
	isResult bool
	// configure is for each connection on which the fragment runs.
	configure configuration

	// ready is closed once the rest is set.
	ready   chan struct{}
	stream  *stream
	err     error
	notes   []string
	opening time.Duration
	// isDetached is set where the query is still being sent in the background, which may add to notes.
	isDetached bool
	// shipped matches the Remote's shipments, as far as they were opened.
	shipped []*stream
}

// start sends the fragment's query as soon as the fragments that narrow it have run.
func (f *fragment) start() {
	defer close(f.ready)
	defer sqlerr.Recover(f.log, &f.err)
	narrowed, sql, err := f.narrowed()
	began := time.Now()
	switch {
	case err != nil:
		f.err = err
	case narrowed == nil:
		f.stream = f.emptyStream(f.remote.Types)
	default:
		f.stream, f.err = f.site.open(f, narrowed, sql)
	}
	f.opening = time.Since(began)
	if f.err == nil && len(f.keyOutputs) > 0 {
		f.err = f.gatherKeys()
	}
}

// send takes a connection to the fragment's source, fills the temporary tables of its ship joins, and starts its query.
func (f *fragment) send(n plan.Node, sql string) (*stream, error) {
	shipped, err := f.openShipments()
	defer shipped.close()
	if err != nil {
		return nil, err
	}
	for tries := 1; ; tries++ {
		lease, release, err := f.Transaction.connect(f.ctx, f.site.source, &f.openStreams)
		if err != nil {
			return nil, err
		}
		mayTryAgain := tries < mostConnections
		silence := lease.WatchForSilence(func() bool { return mayTryAgain && f.mayResend(n) })
		s, err := f.sendOn(lease, release, shipped, n, sql)
		if wasCut := silence.End(); wasCut && err == nil {
			_ = s.Close() // it reports nothing
		} else if !mayTryAgain || !wasCut && (!lease.HadDied(err) || !f.mayResend(n)) || f.ctx.Err() != nil {
			return s, err
		}
	}
}

// mayResend reports whether the query can be sent on another connection. A shipment's rows can be read only once, and a
// source's function may have changed something.
func (f *fragment) mayResend(n plan.Node) bool {
	return len(f.remote.Shipments) == 0 && !f.Transaction.Holds(f.site.source) && plan.FindSourceStep(n) == nil
}

// sendOn calls release if it fails, and otherwise leaves that to the stream.
func (f *fragment) sendOn(lease *pool.Lease, release func(), shipped shipments, n plan.Node, sql string) (*stream, error) {
	source, conn := f.site.source, lease.Conn
	if isPooled(conn) {
		defer f.openStreams.spoolStalledIfSlow(source)()
	}
	undoPrompt := f.promptly(conn)
	isPrompt := undoPrompt != nil
	if giveBack := release; isPrompt {
		release = func() {
			undoPrompt()
			giveBack()
		}
	}
	// After a panic the connection's state is unknown, so it is discarded. If it leaked, closing the source would wait for it for ever.
	attempt := func(call func() error) error {
		hasPanicked := true
		err := f.recovering(func() error {
			err := call()
			hasPanicked = false
			return err
		})
		if hasPanicked {
			lease.Discard()
		} else if err != nil {
			shipped.drop(f.ctx, conn)
		}
		if err != nil {
			release()
		}
		return err
	}
	if len(shipped) > 0 {
		if err := attempt(func() error { return shipped.ship(f.ctx, conn) }); err != nil {
			return nil, &shipError{source: source.Name, error: source.WrapError(err)}
		}
	}
	var s *stream
	var err error
	open := func() (err error) {
		s, err = f.openOn(conn, n, sql, isPrompt, func() {
			shipped.drop(f.ctx, conn)
			release()
		})
		return err
	}
	if isPrompt {
		err = attempt(open)
		return s, err
	}
	closeIfOpen := func() {
		if err == nil {
			_ = s.Close() // it reports nothing
		}
	}
	if !callSource(f.ctx, func() { err = attempt(open) }, closeIfOpen) {
		f.isDetached = true
		return nil, f.ctx.Err()
	}
	return s, err
}

// openOn starts the fragment's query. The stream calls release at its end.
func (f *fragment) openOn(conn connectors.Conn, n plan.Node, sql string, isPrompt bool, release func()) (*stream, error) {
	source := f.site.source
	f.configure = f.configuration(n)
	configured, restore, err := f.configure(f.ctx, conn)
	if err != nil {
		return nil, source.WrapError(err)
	}
	// To stop the query's only fragment is to stop the query, which spares a short one a context.
	ctx, cancel, isAlone := f.ctx, context.CancelFunc(func() {}), isPrompt && f.isResult
	if !isAlone {
		ctx, cancel = f.queryContext()
	}
	result, err := f.query(ctx, configured, n, sql)
	result.Rows = f.noteAnswers(result.Rows)
	if err != nil {
		cancel()
		restore()
		return nil, f.wrapError(n, err)
	}
	s := f.newStream(result, cancel)
	if isAlone {
		s.unwant = f.cancel
	} else if !isPrompt {
		s.wanted, s.unwant = context.WithCancel(f.ctx)
	}
	s.wrapError = func(err error) error { return f.wrapError(n, err) }
	s.release = func() {
		f.openStreams.remove(source, s)
		restore()
		release()
	}
	// gatherKeys must see every row, so until it has run, nobody else may spool any.
	s.isSpooling.Store(len(f.keyOutputs) > 0)
	f.openStreams.add(source, s)
	return s, nil
}

// take hands the rows to the engine, and stops them when the engine's statement ends.
func (f *fragment) take(ctx context.Context) (types.Rows, error) {
	if f.taken.Swap(true) {
		return nil, sqlerr.New(sqlerr.InternalError, "a fragment's rows were asked for twice")
	}
	select {
	case <-f.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if f.err != nil {
		return nil, f.err
	}
	context.AfterFunc(ctx, f.stream.interrupt)
	return f.stream, nil
}

func (f *fragment) close() {
	if f.stream != nil {
		_ = f.stream.Close() // it reports nothing
	}
}
