package wire

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// idle has what ends a connection that waits for its client's next request. It is set up once, to spare each statement that work.
type idle struct {
	// status is the TransactionStatus during such a wait, and else 0.
	status   atomic.Int32
	timer    *time.Timer
	lifetime context.Context
}

// watchIdle is called once the session has told its first state.
func (c *conn) watchIdle() (stop func()) {
	lifetime := c.state.Lifetime
	if lifetime == nil {
		lifetime = context.Background()
	}
	c.idle.lifetime, c.idle.timer = lifetime, time.AfterFunc(longestTimer, c.timeOut)
	stopDraining, stopLifetime := context.AfterFunc(c.server.draining, c.endIfUnwanted), context.AfterFunc(lifetime, c.endIfUnwanted)
	return func() {
		stopDraining()
		stopLifetime()
		c.idle.timer.Stop()
	}
}

// endIfUnwanted ends a waiting connection if its login has ended, or if the server is draining and no transaction is open.
func (c *conn) endIfUnwanted() {
	switch status := TransactionStatus(c.idle.status.Load()); {
	case status == Idle && c.server.draining.Err() != nil:
		c.end(errShutdown)
	case status != 0 && c.idle.lifetime.Err() != nil:
		c.end(context.Cause(c.idle.lifetime))
	}
}

func (c *conn) timeOut() {
	switch TransactionStatus(c.idle.status.Load()) {
	case Idle:
		c.end(sqlerr.New(sqlerr.IdleSessionTimeout, "terminating connection due to idle-session timeout"))
	case InTransaction, Failed:
		c.end(sqlerr.New(sqlerr.IdleInTransactionTimeout, "terminating connection due to idle-in-transaction timeout"))
	}
}

// awaitRequest waits for the client's next request, for as long as an idle session may last.
func (c *conn) awaitRequest() error {
	if c.ready && c.state.Transaction == Idle && c.server.draining.Err() != nil {
		return errShutdown
	}
	if !c.ready || c.in.reader.Buffered() > 0 {
		return context.Cause(c.ctx)
	}
	c.idle.status.Store(int32(c.state.Transaction))
	defer c.idle.status.Store(0)
	c.endIfUnwanted()
	if c.state.IdleLimit > 0 {
		c.idle.timer.Reset(c.state.IdleLimit)
		defer c.idle.timer.Stop()
	}
	if _, err := c.in.reader.Peek(1); err != nil {
		return err
	}
	return context.Cause(c.ctx)
}
