package exec

import (
	"context"
	"database/sql"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/pg/sqlerr"
)

// A writeState is what a transaction knows of its writes. Only the goroutine that runs its statements changes it.
type writeState struct {
	// source is nil until the first write, and again once that is rolled back. The transaction's mu guards it.
	source *registry.Source
	// depth counts the client's savepoints. since counts those of them that were made before the first write.
	depth, since int
}

// Written gives the source that the transaction has written to, or nil.
func (t *Transaction) Written() *registry.Source {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.writing.source
}

func (t *Transaction) setWritten(source *registry.Source) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writing.source = source
}

// Holds reports whether the transaction's queries of a source must all run on one connection, which it keeps until End.
func (t *Transaction) Holds(source *registry.Source) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.snapshot || t.pins[source] != nil
}

// HoldsAny reports whether Holds does for some source.
func (t *Transaction) HoldsAny() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.snapshot || len(t.pins) > 0
}

// KeepsConnections reports whether the transaction has taken a connection that it keeps.
func (t *Transaction) KeepsConnections() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.pins) > 0
}

func (t *Transaction) level() sql.IsolationLevel {
	switch {
	case t.Serializable:
		return sql.LevelSerializable
	case t.snapshot:
		return sql.LevelRepeatableRead
	}
	return sql.LevelReadCommitted
}

// CheckWritable fails for a source that the catalog does not let be changed.
func CheckWritable(source *registry.Source) error {
	if source.Writable() {
		return nil
	}
	return sqlerr.Unsupported("a write to source %q, which is not writable,", source.Name).WithHint(`Give it "writable: true" in the catalog.`)
}

func (t *Transaction) checkTarget(source *registry.Source) error {
	if first := t.Written(); first != nil && first != source {
		return sqlerr.Unsupported("a write to source %q in a transaction that has written to source %q", source.Name, first.Name).
			WithHint("Commit first. Two sources could not commit as one.")
	}
	return CheckWritable(source)
}

// Change lends the connection on which a transaction writes to a source. If it fails, the caller rolls back, at least to its
// last savepoint. do may then still be running, if ctx has ended and the source does not answer.
func (e *Executor) Change(ctx context.Context, t *Transaction, source *registry.Source, do func(connectors.Writer) error) error {
	if err := t.checkTarget(source); err != nil {
		return err
	}
	return e.onWriter(ctx, t, source, func(p *pin, call writerCall) error {
		if t.Written() == nil {
			t.setWritten(source)
			t.writing.since = t.writing.depth
		}
		// Savepoints are made at the source only now, just before a write that they may have to undo.
		for ; p.depth < t.writing.depth; p.depth++ {
			depth := p.depth + 1
			if err := call(func() error { return source.WrapError(p.writer.Savepoint(ctx, depth)) }, p.lease.Discard); err != nil {
				return err
			}
		}
		return call(func() error { return do(p.writer) }, func() {})
	})
}

// A writerCall makes a call to a source, which is left behind if the source does not answer a cancel. The call then keeps the
// connection's turn until it has returned and ifLeft has run. So a rollback comes after it.
type writerCall func(call func() error, ifLeft func()) error

func (e *Executor) onWriter(ctx context.Context, t *Transaction, source *registry.Source, do func(*pin, writerCall) error) error {
	p, release, err := t.turn(ctx, source, &e.openStreams)
	if err != nil {
		return err
	}
	isLeft := false
	defer func() {
		if !isLeft {
			release()
		}
	}()
	if p.writer == nil {
		return sqlerr.Unsupported("a write to source %q, whose connector has none,", source.Name)
	}
	return do(p, func(call func() error, ifLeft func()) error {
		var err error
		cleanUp := func() {
			ifLeft()
			release()
		}
		if isLeft = !callSource(ctx, func() { err = e.recovering(call) }, cleanUp); isLeft {
			return ctx.Err()
		}
		return err
	})
}

// SetDepth tells a transaction how many savepoints its client now has.
func (t *Transaction) SetDepth(depth int) { t.writing.depth = depth }

// Release forgets the client's savepoints from a depth on, which counts from 1.
func (e *Executor) Release(ctx context.Context, t *Transaction, depth int) error {
	err := e.unwind(ctx, t, depth, depth-1, connectors.Writer.Release)
	if err == nil {
		t.writing.since = min(t.writing.since, depth-1)
	}
	return err
}

// RollBackTo undoes what was written after the client's savepoint of a depth.
func (e *Executor) RollBackTo(ctx context.Context, t *Transaction, depth int) error {
	if err := e.unwind(ctx, t, depth, depth, connectors.Writer.RollbackTo); err != nil {
		return err
	}
	if depth <= t.writing.since {
		t.setWritten(nil)
	}
	return nil
}

// unwind releases or rolls back to the savepoint of a depth, in each source that has it. left is how many savepoints remain there.
func (e *Executor) unwind(ctx context.Context, t *Transaction, depth, left int, do func(connectors.Writer, context.Context, int) error) error {
	for source, p := range t.pinsNow() {
		if p.depth < depth {
			continue
		}
		err := e.onWriter(ctx, t, source, func(p *pin, call writerCall) error {
			// After one that was left behind, nobody knows which savepoints the source has.
			return call(func() error { return source.WrapError(do(p.writer, ctx, depth)) }, p.lease.Discard)
		})
		if err != nil {
			return err
		}
		p.depth = left
	}
	return nil
}

// Commit keeps what the transaction wrote. It is called when all the results that read that source are closed, and
// End follows it.
func (t *Transaction) Commit(ctx context.Context) error {
	source := t.Written()
	if source == nil {
		return nil
	}
	p := t.pinsNow()[source]
	// A query whose rows are no longer wanted may still be ending.
	release, err := p.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	if p.lease.Broken() {
		return lostTransaction(source)
	} else if err := ctx.Err(); err != nil {
		return err
	}
	err = p.writer.Commit(ctx)
	p.committed = true
	if err == nil {
		return nil
	}
	defer p.lease.Discard()
	if p.lease.Conn.Broken() {
		return sqlerr.New(sqlerr.TransactionResolutionUnknown, "source %q was lost during COMMIT, so the outcome of the transaction is unknown", source.Name).
			WithHint("Look at the source's tables before you run it again.")
	}
	return source.WrapError(err)
}

func lostTransaction(source *registry.Source) error {
	return sqlerr.New(sqlerr.ConnectionFailure, "source %q: the connection that held this transaction is lost, and nothing of it is kept", source.Name)
}

// queryContext gives the context of the fragment's query. In some sources, cancelling a query aborts its transaction.
// There the query is cancelled only with the client's statement, and not merely because its rows are no longer needed.
func (f *fragment) queryContext() (context.Context, context.CancelFunc) {
	if f.site.source.Writable() && f.Transaction.Holds(f.site.source) {
		if dialect, err := f.site.dialect(f.ctx); err == nil && dialect.Writes != nil && dialect.Writes.CancelAborts {
			return f.Env.Context, func() {}
		}
	}
	return context.WithCancel(f.ctx)
}
