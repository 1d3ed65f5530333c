package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/pgbase"
)

const (
	// cancelGrace is how long a server has to stop before its connection is given up.
	cancelGrace = 2 * time.Second
	// cancelAgain spaces cancel requests. A server ignores one that comes before it has read the query.
	cancelAgain = 100 * time.Millisecond
	// justAnswered is how long an answer shows that the connection is alive.
	justAnswered = 500 * time.Microsecond
)

// A conn never passes the driver a context that can end, since the driver would then drop the connection. It cancels
// queries itself: see watch.
type conn struct {
	sqlkit.Names
	pg        *pgconn.PgConn
	source    *source
	batchRows int
	// isBroken is set when a cancel request may still be on its way, or a snapshot is lost.
	isBroken   bool
	inSnapshot bool
	// writing is set during a Writer's transaction. guarded is set while that transaction has the savepoint that
	// guardRead set for a query.
	writing, guarded bool
	// prepared has each statement that the server keeps, by its text.
	prepared      map[string]*pgconn.StatementDescription
	preparedCount int
	// client has the settings given to Configure, until they are restored. hadSettings is set once the current
	// transaction has used such settings.
	client      connectors.Settings
	hadSettings bool
	isReadOnly  bool
	// grace, unless it is 0, takes the place of cancelGrace.
	grace time.Duration
	// answeredAt is when the server last ended an exchange without an error.
	answeredAt time.Time
	pooling
}

// watch cancels the work at the server when ctx ends. Call finish once the server has answered in full: it waits until
// the server has taken every cancel request, so that none can hit the next query.
func (c *conn) watch(ctx context.Context) *watcher {
	w := &watcher{conn: c, answered: make(chan struct{})}
	w.interrupting.Add(1)
	w.stop = context.AfterFunc(ctx, w.interrupt)
	return w
}

// A watcher serves one exchange.
type watcher struct {
	conn *conn
	// stop succeeds once, unless the context has ended. If it fails, interrupt has been called.
	stop         func() bool
	answered     chan struct{}
	interrupting sync.WaitGroup
	isSettled    bool
}

func (w *watcher) interrupt() {
	defer w.interrupting.Done()
	w.isSettled = w.conn.interrupt(w.answered)
}

// cancel does what the end of the context would.
func (w *watcher) cancel() {
	if w.stop() {
		w.interrupt()
	}
}

func (w *watcher) finish() {
	if w.stop() {
		return
	}
	close(w.answered)
	w.interrupting.Wait()
	if !w.isSettled || w.conn.pg.Conn().SetDeadline(time.Time{}) != nil {
		w.conn.isBroken = true
	}
}

var _ connectors.PromptStopper = (*conn)(nil)

func (c *conn) StopWithin(grace time.Duration) { c.grace = grace }

// interrupt reports whether the server stopped and acknowledged every request in time.
func (c *conn) interrupt(answered <-chan struct{}) bool {
	deadline := time.Now().Add(cmp.Or(c.grace, cancelGrace))
	if c.pg.Conn().SetDeadline(deadline) != nil {
		return false
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	for c.pg.CancelRequest(ctx) == nil && ctx.Err() == nil {
		select {
		case <-answered:
			return true
		case <-time.After(cancelAgain):
		}
	}
	return false
}

// do runs an exchange that only reads, unless a transaction is open.
func (c *conn) do(ctx context.Context, exchange func(context.Context) error) error {
	return c.inOwnTransaction(ctx, c.beginReading, "ROLLBACK", exchange)
}

// doWrite runs an exchange whose changes last.
func (c *conn) doWrite(ctx context.Context, exchange func(context.Context) error) error {
	return c.inOwnTransaction(ctx, c.beginWriting, "COMMIT", exchange)
}

// exchange runs one whole exchange with the server.
func (c *conn) exchange(ctx context.Context, exchange func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w := c.watch(ctx)
	err := exchange(context.Background())
	w.finish()
	return c.finishQuery(ctx, err)
}

func (c *conn) exec(ctx context.Context, sql string) error {
	return c.doWrite(ctx, func(ctx context.Context) error { return c.pg.Exec(ctx, sql).Close() })
}

// control sends statements that begin or end a transaction.
func (c *conn) control(ctx context.Context, statements ...string) error {
	return c.exchange(ctx, func(ctx context.Context) error { return c.pg.Exec(ctx, strings.Join(statements, "; ")).Close() })
}

// finishQuery makes the connection ready for the next query, and converts the last one's error to one with a SQLSTATE.
func (c *conn) finishQuery(ctx context.Context, err error) error {
	if (c.inSnapshot || c.guarded) && !c.pg.IsClosed() && c.pg.TxStatus() == 'E' {
		ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
		defer cancel()
		if c.isBroken || c.pg.Exec(ctx, "ROLLBACK TO SAVEPOINT pgweave").Close() != nil {
			c.isBroken = true
		}
	}
	wasRead := c.isShipping || c.inQuery && !c.isCall
	if c.inQuery {
		c.inQuery = false
		c.abort()
	}
	c.hadSettings = c.hadSettings && c.pg.TxStatus() != 'I'
	if err == nil {
		c.answeredAt = time.Now()
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	raised, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return connectors.Errorf(connectors.ConnectionFailure, "connection lost: %v", err)
	case raised.Code == "40001":
		// A standby ends the connection over a conflict with recovery inside a savepoint. It is up, and a retry may succeed.
	case raised.SeverityUnlocalized == "FATAL" || raised.SeverityUnlocalized == "PANIC":
		return connectors.Errorf(connectors.ConnectionFailure, "connection lost: %s", raised.Message)
	}
	if refusal := c.pooledRefusal(raised, wasRead); refusal != nil {
		return refusal
	}
	if refusal := c.versionRefusal(raised); refusal != nil {
		return refusal
	}
	return &connectors.Error{Code: connectors.Code(raised.Code), Message: raised.Message, Detail: raised.Detail, Hint: raised.Hint}
}

// BeginSnapshot takes the snapshot at once. A query that fails or is abandoned rolls back to a savepoint, so the
// snapshot survives it.
func (c *conn) BeginSnapshot(ctx context.Context) error {
	return c.begin(ctx, "SELECT 1")
}

func (c *conn) begin(ctx context.Context, first string) error {
	err := c.control(ctx, slices.Concat([]string{"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", first}, c.setUpReading(), []string{"SAVEPOINT pgweave"})...)
	c.inSnapshot = err == nil
	return err
}

func (c *conn) EndSnapshot(ctx context.Context) error {
	c.inSnapshot = false
	return c.control(ctx, "ROLLBACK")
}

func (c *conn) Ping(ctx context.Context) error {
	// No work needs stopping here, and a connection that does not answer may as well be dropped.
	return c.finishQuery(ctx, c.pg.Ping(ctx))
}

// Broken also counts an idle connection with unread input as lost. A server only sends unasked when it is
// closing the connection. One that has just answered is spared that system call.
func (c *conn) Broken() bool {
	if c.isBroken || c.pg.IsClosed() || !c.inSnapshot && !c.writing && !c.isShipping && c.pg.TxStatus() != 'I' {
		return true
	}
	return !c.pg.IsBusy() && time.Since(c.answeredAt) > justAnswered && hasInput(c.pg)
}

func (c *conn) Close() error { return pgbase.Close(c.pg, cancelGrace) }
