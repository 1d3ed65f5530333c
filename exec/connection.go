package exec

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/pool"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/pg/sqlerr"
)

// pinTimeout bounds a wait that could be a deadlock: a pinned connection is kept until its transaction ends.
const pinTimeout = time.Minute

// mostConnections is how many connections a statement tries, if they turn out to have died in the pool.
const mostConnections = 3

// endTimeout bounds the wait for a source to give up a transaction's snapshot or writes.
const endTimeout = 5 * time.Second

// A Transaction gives a client's queries their connections.
type Transaction struct {
	snapshot, readOnly bool
	// Serializable, which is set before the first query, asks that level of the sources that can be written to.
	Serializable bool

	mu      sync.Mutex
	pins    map[*registry.Source]*pin
	writing writeState
	// Caches holds the versions of the cached tables that a snapshot sees. End releases them.
	Caches interface{ Release() }
}

// A pin is the one connection that holds a source's snapshot, or what was written to it. Fragments take turns on it.
type pin struct {
	turn chan struct{}
	// lease belongs to whoever has the turn.
	lease *pool.Lease
	// writer is set where the connection is in a transaction that may write. depth counts the savepoints that it has.
	writer    connectors.Writer
	depth     int
	committed bool
}

// NewTransaction begins one. With snapshot, all its queries see one state of each source that can offer that.
func NewTransaction(snapshot bool) *Transaction { return &Transaction{snapshot: snapshot} }

// NewReadOnlySnapshot begins a snapshot that will not write. One that may write holds locks on what it reads in some sources.
func NewReadOnlySnapshot() *Transaction { return &Transaction{snapshot: true, readOnly: true} }

// HasSnapshotOf reports whether the queries that a read-only snapshot has run in a source do see one state of it.
// It is called while none runs.
func (t *Transaction) HasSnapshotOf(source *registry.Source) bool {
	p := t.pinsNow()[source]
	return p != nil && p.lease != nil && isInSnapshot(p.lease.Conn)
}

// IsSnapshot reports whether all its queries must see one state.
func (t *Transaction) IsSnapshot() bool { return t.snapshot }

// End is called when all the transaction's results are closed. It undoes what is not committed.
func (t *Transaction) End(ctx context.Context) {
	if t.Caches != nil {
		t.Caches.Release()
		t.Caches = nil
	}
	if pins := t.pinsNow(); len(pins) > 0 {
		tidySource(func() {
			var ending sync.WaitGroup
			for _, p := range pins {
				ending.Go(func() { p.end(ctx) })
			}
			ending.Wait()
		})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pins, t.writing = nil, writeState{}
}

// take waits for the turn on the connection. release may be called more than once.
func (p *pin) take(ctx context.Context) (release func(), err error) {
	select {
	case p.turn <- struct{}{}:
		return sync.OnceFunc(func() { <-p.turn }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// end gives the connection back, once a query that is being stopped has let go of it.
func (p *pin) end(ctx context.Context) {
	p.turn <- struct{}{}
	if p.lease == nil {
		return
	}
	defer p.lease.Release()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	// The pool drops a connection that failed, which undoes its transaction too.
	switch {
	case p.lease.Broken():
	case p.writer == nil:
		_ = endSnapshot(ctx, p.lease.Conn)
	case !p.committed:
		_ = p.writer.Rollback(ctx)
	}
}

func (t *Transaction) pinsNow() map[*registry.Source]*pin {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.pins)
}

// connect lends a connection until release is called: the transaction's own if it keeps one, and else one from the pool.
func (t *Transaction) connect(ctx context.Context, source *registry.Source, h *openStreams) (_ *pool.Lease, release func(), err error) {
	if t.Holds(source) {
		p, release, err := t.turn(ctx, source, h)
		if err != nil {
			return nil, nil, err
		}
		return p.lease, release, nil
	}
	acquire := t.acquire
	if t.HoldsAny() {
		acquire = t.acquireInTime
	}
	lease, err := acquire(ctx, source, h)
	if err != nil {
		return nil, nil, err
	}
	return lease, lease.Release, nil
}

// Inspect lends the connection that holds a transaction's snapshot of a source, for calls other than queries.
func (e *Executor) Inspect(ctx context.Context, t *Transaction, source *registry.Source, ask func(connectors.Conn) error) error {
	p, release, err := t.turn(ctx, source, &e.openStreams)
	if err != nil {
		return err
	}
	defer release()
	return ask(p.lease.Conn)
}

// turn waits until the transaction's one connection to a source is free. The first call takes that connection and begins on it.
func (t *Transaction) turn(ctx context.Context, source *registry.Source, h *openStreams) (_ *pin, release func(), err error) {
	t.mu.Lock()
	if t.pins == nil {
		t.pins = map[*registry.Source]*pin{}
	}
	if t.pins[source] == nil {
		t.pins[source] = &pin{turn: make(chan struct{}, 1)}
	}
	p := t.pins[source]
	t.mu.Unlock()

	stop := h.spoolStalled(source)
	release, err = p.take(ctx)
	stop()
	if err != nil {
		return nil, nil, err
	}
	if p.lease == nil {
		err = t.begin(ctx, p, source, h)
	} else if p.lease.Broken() {
		err = lostTransaction(source)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return p, release, nil
}

// begin starts the transaction at a source. In a writable source it is read-write from the start, since a read-only
// snapshot could not be upgraded at the first write.
func (t *Transaction) begin(ctx context.Context, p *pin, source *registry.Source, h *openStreams) error {
	for tries := 1; ; tries++ {
		lease, err := t.acquireInTime(ctx, source, h)
		if err != nil {
			return err
		}
		var writer connectors.Writer
		begin := func() { writer, err = t.beginOn(ctx, lease.Conn, source, h) }
		mayTryAgain := tries < mostConnections
		silence := lease.WatchForSilence(func() bool { return mayTryAgain })
		hasReturned := callSource(ctx, begin, lease.Discard)
		wasCut := silence.End()
		if !hasReturned {
			return ctx.Err()
		} else if wasCut {
			lease.Discard()
			continue
		}
		if err == nil {
			p.lease, p.writer = lease, writer
			return nil
		}
		if lease.Release(); !mayTryAgain || !lease.HadDied(err) {
			return source.WrapError(err)
		}
	}
}

// beginOn gives a writer if the transaction may write.
func (t *Transaction) beginOn(ctx context.Context, conn connectors.Conn, source *registry.Source, h *openStreams) (_ connectors.Writer, err error) {
	defer sqlerr.Recover(nil, &err)
	if isPooled(conn) {
		defer h.spoolStalledIfSlow(source)()
	}
	if writer, writes := conn.(connectors.Writer); writes && source.Writable() && !t.readOnly {
		return writer, writer.Begin(ctx, t.level())
	}
	// Whoever begins a read-only snapshot asks HasSnapshotOf, and can do without one. A client cannot.
	if err := beginSnapshot(ctx, conn); err != nil || t.readOnly {
		return nil, err
	}
	return nil, requireSnapshot(conn)
}

// acquireInTime is for a transaction that keeps connections. Two such may wait for each other, and no spool can free those.
func (t *Transaction) acquireInTime(ctx context.Context, source *registry.Source, h *openStreams) (*pool.Lease, error) {
	bounded, cancel := context.WithTimeout(ctx, pinTimeout)
	defer cancel()
	lease, err := t.acquire(bounded, source, h)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return nil, sqlerr.New(sqlerr.TooManyConnections, "source %q has had no free connection for a minute", source.Name).
			WithHint("End open transactions that have written or are REPEATABLE READ, or raise the source's max_connections.")
	}
	return lease, err
}

// acquire takes a connection from the pool. While it waits, it frees those that stalled streams hold.
func (t *Transaction) acquire(ctx context.Context, source *registry.Source, h *openStreams) (*pool.Lease, error) {
	if lease := source.AcquireIdle(); lease != nil {
		return lease, nil
	}
	stop := h.spoolStalledIfSlow(source)
	lease, err := source.TryAcquire(ctx)
	stop()
	if lease != nil || err != nil {
		return lease, err
	}
	defer h.spoolStalled(source)()
	return source.Acquire(ctx)
}
