package pool

import (
	"context"
	"sync"
	"time"

	"github.com/pgweave/pgweave/connectors"
)

// A connection that was used within pingAfter is lent without a ping. If it has gone silent since, its first statement looks like
// any slow one. So when that has had no answer for silentAfter, the server is asked over another connection whether it is at work on it.

const (
	silentAfter = time.Second
	// witnessTimeout bounds that question, with its ping or login.
	witnessTimeout = 5 * time.Second
)

// A SilenceWatch lasts from before a lease's first statement until its first answer.
type SilenceWatch struct {
	pool      *Pool
	conn      connectors.Witness
	mayResend func() bool

	mu               sync.Mutex // guards the rest
	timer            *time.Timer
	hasEnded, hasCut bool
}

// WatchForSilence cuts the connection if the server shows that it is lost, and if mayResend holds. It gives nil where there is no need or no way.
func (l *Lease) WatchForSilence(mayResend func() bool) *SilenceWatch {
	conn, ok := l.Conn.(connectors.Witness)
	if !ok || l.reused.IsZero() || l.wasPinged || l.wasWatched.Swap(true) {
		return nil
	}
	w := &SilenceWatch{pool: l.pool, conn: conn, mayResend: mayResend}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(silentAfter, w.check)
	return w
}

// End reports whether the connection was cut. The statement must then be sent on another, even if it has just had its answer.
func (w *SilenceWatch) End() (hasCut bool) {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.hasEnded = true
	return w.hasCut
}

func (w *SilenceWatch) check() {
	if !w.mayResend() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), witnessTimeout)
	defer cancel()
	other, err := w.pool.TryAcquire(ctx)
	isLost := false
	if other != nil {
		witness, ok := other.Conn.(connectors.Witness)
		isLost = ok && witness.HasLost(ctx, w.conn)
		other.Release()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.hasEnded:
	case isLost:
		w.hasCut = true
		w.conn.Cut()
	case other == nil && err == nil:
		// The pool is full.
		w.timer.Reset(silentAfter)
	}
}
