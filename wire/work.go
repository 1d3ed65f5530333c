package wire

import (
	"context"
	"errors"
	"math"
	"os"
	"sync"
	"time"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// watchDelay spares short statements the cost of watching the socket.
const watchDelay = 200 * time.Millisecond

// longestTimer is for a timer that is made before it is needed.
const longestTimer = math.MaxInt64

var errClientLost = sqlerr.New(sqlerr.ConnectionFailure, "connection to client lost")

// work is the state of a busy period: a time in which a connection handles messages without waiting for its client. A
// cancel request ends the period's context. So a request that arrives between a pipelined Bind and its Execute still
// takes effect, and one that arrives while the connection is idle does nothing.
type work struct {
	// watch calls watchSocket, which ends by sending to watched.
	watch      *time.Timer
	watched    chan struct{}
	isWatching bool
	// copying is set while the data of COPY FROM STDIN is read. Waiting for that data does not end the busy period.
	copying bool

	// mu guards the rest. The connection's own goroutine needs it only to write.
	mu     sync.Mutex
	isBusy bool
	// ctx serves one period after another, until one is canceled.
	ctx context.Context
	end context.CancelCauseFunc
}

func (w *work) cancel(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isBusy {
		w.end(cause)
	}
}

// beginWork starts a busy period unless one is under way, and returns its context.
func (c *conn) beginWork() context.Context {
	w := &c.work
	if w.isBusy {
		return w.ctx
	}
	w.mu.Lock()
	if w.ctx == nil || w.ctx.Err() != nil {
		w.ctx, w.end = context.WithCancelCause(c.ctx)
	}
	w.isBusy = true
	w.mu.Unlock()
	if w.watch == nil {
		w.watched, w.watch = make(chan struct{}), time.AfterFunc(longestTimer, c.watchSocket)
	}
	w.watch.Reset(watchDelay)
	w.isWatching = true
	return w.ctx
}

func (c *conn) watchSocket() {
	if err := c.socket.watch(); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.end(errClientLost)
	}
	c.work.watched <- struct{}{}
}

func (c *conn) stopWatch() {
	w := &c.work
	if w.isWatching && !w.watch.Stop() {
		_ = c.socket.SetReadDeadline(longAgo)
		<-w.watched
		_ = c.socket.SetReadDeadline(time.Time{})
	}
	w.isWatching = false
}

// endWork ends the busy period, if there is one.
func (c *conn) endWork() {
	w := &c.work
	if !w.isBusy {
		return
	}
	c.stopWatch()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isBusy, w.copying = false, false
}

// Read is called when the connection's input buffer is empty. It ends the busy period, since it may wait for the
// client.
func (c *conn) Read(p []byte) (int, error) {
	if !c.work.copying {
		c.endWork()
	}
	// Ending the connection sets a read deadline, but endWork may just have cleared it.
	if err := context.Cause(c.ctx); err != nil {
		return 0, err
	}
	return c.socket.Read(p)
}
