// Package pool lends the connections of one source, knows whether that source is up, and keeps its passwords out of errors.
package pool

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/schedule"
	"github.com/pgweave/pgweave/pg/sqlerr"
)

const (
	// pingAfter is how long a connection may lie idle before it must answer a ping, within pingTimeout.
	pingAfter   = time.Second
	pingTimeout = 500 * time.Millisecond
	// deathShowsWithin is how soon after it was lent a connection fails that had died in the pool. One that fails later
	// may have been ended on purpose, by the source's admin.
	deathShowsWithin = time.Second
	// connectTimeout bounds a connector that has no limit of its own.
	connectTimeout = time.Minute
	// slowFailure is how long a failed attempt to connect must take for queries to be spared their own.
	slowFailure = time.Second
	// DiscardPatience is the longest that Release waits for a broken connection to close.
	DiscardPatience = 50 * time.Millisecond
)

// A Pool caps and keeps a source's connections. puddle does not fit: its TryAcquire cannot tell a full pool from an empty one.
type Pool struct {
	// Stale is woken when the source should be discovered again: it could not be reached, or an error shows that its tables have changed.
	Stale schedule.Wakeup

	name    string
	driver  connectors.Source
	log     *slog.Logger
	secrets *strings.Replacer

	// slots has an element for each lease. A connection is made only when none is idle, so this caps them too.
	slots   chan struct{}
	closed  chan struct{}
	waiting atomic.Int32
	// unreachable is why the source does not answer, from a slow failure to connect until a probe gets through.
	unreachable atomic.Pointer[sqlerr.Error]
	// outage is nil unless the last attempt to reach the source failed.
	outage atomic.Pointer[Outage]
	// isSuspect is set from the loss of a connection until the source is checked.
	isSuspect atomic.Bool
	// reached is when the source last answered, in Unix microseconds, or 0.
	reached atomic.Int64
	// loggingIn is held by a login that must run alone. loggedIn is when one last succeeded, in Unix microseconds, and
	// loginFailure why one last failed.
	loggingIn    chan struct{}
	loggedIn     atomic.Int64
	loginFailure atomic.Pointer[sqlerr.Error]
	// refusal is nil unless the source has refused the password since it last took it.
	refusal atomic.Pointer[refusal]
	// lastLoss is when a lent connection was last found broken, in Unix microseconds. Those that were idle then must answer a ping.
	lastLoss atomic.Int64
	// closing waits for the connections that are closed in the background.
	closing sync.WaitGroup
	// idleCount is len(idle), for those who must not wait for mu.
	idleCount atomic.Int32

	mu   sync.Mutex
	idle []idleConn // guarded by mu; the most recently used is last
}

// New makes an empty pool for the driver that was opened with this configuration.
func New(driver connectors.Source, config connectors.Config) *Pool {
	return &Pool{
		Stale: schedule.NewWakeup(), name: config.Name, driver: driver, log: config.Log, secrets: Redactor(config.DSN),
		slots: make(chan struct{}, config.Entry.MaxConnections), closed: make(chan struct{}), loggingIn: make(chan struct{}, 1),
	}
}

// setIdle is called with mu held.
func (p *Pool) setIdle(idle []idleConn) {
	p.idle = idle
	p.idleCount.Store(int32(len(idle)))
}

type idleConn struct {
	conn  connectors.Conn
	since time.Time
}

// A Lease is the sole use of a connection.
type Lease struct {
	Conn connectors.Conn

	pool     *Pool
	released atomic.Bool
	// reused is when the connection was taken from among the idle ones, or zero for a new one.
	reused time.Time
	// wasPinged is set if it then had to answer a ping. wasWatched is set from its first statement on.
	wasPinged  bool
	wasWatched atomic.Bool
	// wasBroken is set by Release.
	wasBroken atomic.Bool
}

// HadDied reports, after Release, whether the error of the first statement shows that the connection had died in the pool.
func (l *Lease) HadDied(err error) bool {
	return l.wasBroken.Load() && sqlerr.InClass(err, "08", "57P") && time.Since(l.reused) < deathShowsWithin
}

// Release gives the connection back. Its Rows must be closed and its snapshot ended. A second call does nothing.
func (l *Lease) Release() {
	if l.released.Swap(true) {
		return
	}
	p := l.pool
	if l.Conn.Broken() {
		l.wasBroken.Store(true)
		p.lastLoss.Store(time.Now().UnixMicro())
		p.discardBroken(l.Conn, func() { <-p.slots })
		return
	}
	defer func() { <-p.slots }()
	if !p.IsDown() && !p.isSuspect.Load() {
		p.noteReached()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setIdle(append(p.idle, idleConn{conn: l.Conn, since: time.Now()}))
}

// Broken reports that the connection is of no further use, or is no longer this lease's.
func (l *Lease) Broken() bool { return l.released.Load() || l.Conn.Broken() }

// Discard is Release for a connection that is in a state which nobody knows.
func (l *Lease) Discard() {
	if !l.released.Swap(true) {
		l.pool.discard(l.Conn)
		<-l.pool.slots
	}
}

// Acquire waits for a connection, while max_connections are in use. Its errors name the source.
func (p *Pool) Acquire(ctx context.Context) (*Lease, error) {
	if err := p.unreachable.Load(); err != nil {
		return nil, err
	}
	if err := p.takeSlot(ctx); err != nil {
		return nil, err
	}
	// The source may have timed out during the wait. Without this check, each waiter would sit through that timeout in turn.
	if err := p.unreachable.Load(); err != nil {
		<-p.slots
		return nil, err
	}
	return p.lease(ctx)
}

// TryAcquire is Acquire, but gives nil, nil where that would wait for another's lease.
func (p *Pool) TryAcquire(ctx context.Context) (*Lease, error) {
	if err := p.unreachable.Load(); err != nil {
		return nil, err
	}
	select {
	case p.slots <- struct{}{}:
		return p.lease(ctx)
	case <-p.closed:
		return nil, p.ClosedError()
	default:
		return nil, nil
	}
}

// AcquireIdle gives nil unless a connection can be lent without a word to the source.
func (p *Pool) AcquireIdle() *Lease {
	if p.unreachable.Load() != nil || p.refusal.Load() != nil {
		return nil
	}
	select {
	case <-p.closed:
		return nil
	default:
	}
	select {
	case p.slots <- struct{}{}:
	default:
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 || p.needsPing(p.idle[last]) || p.idle[last].conn.Broken() {
		<-p.slots
		return nil
	}
	l := &Lease{pool: p, Conn: p.idle[last].conn, reused: time.Now()}
	p.setIdle(p.idle[:last])
	return l
}

// AcquireOrOverflow never waits for another's lease. If max_connections are in use it opens one more, which release closes.
// Each kind of caller sees to it that it has only one such at a time.
func (p *Pool) AcquireOrOverflow(ctx context.Context) (conn connectors.Conn, release func(), err error) {
	lease, err := p.TryAcquire(ctx)
	if err != nil {
		return nil, nil, err
	} else if lease != nil {
		return lease.Conn, lease.Release, nil
	}
	if conn, err = p.connect(ctx); err != nil {
		return nil, nil, err
	}
	return conn, func() { p.discard(conn) }, nil
}

// Probe tries a source that is Unreachable, and lets queries at it again if it answers.
func (p *Pool) Probe(ctx context.Context) error {
	if p.unreachable.Load() == nil {
		return nil
	}
	if err := p.takeSlot(ctx); err != nil {
		return err
	}
	lease, err := p.lease(ctx)
	if err == nil {
		lease.Release()
		p.unreachable.Store(nil)
	}
	return err
}

func (p *Pool) takeSlot(ctx context.Context) error {
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	select {
	case p.slots <- struct{}{}:
		return nil
	case <-p.closed:
		return p.ClosedError()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ClosedError is what Acquire gives after Drain.
func (p *Pool) ClosedError() error {
	return sqlerr.New(sqlerr.AdminShutdown, "source %q is closed", p.name)
}

// lease fills the slot that the caller has taken, or frees it.
func (p *Pool) lease(ctx context.Context) (*Lease, error) {
	l := &Lease{pool: p}
	if err := p.fill(ctx, l); err != nil {
		<-p.slots
		return nil, err
	}
	return l, nil
}

func (p *Pool) fill(ctx context.Context, l *Lease) (err error) {
	if r := p.refusal.Load(); r.holds() && r.isOfRequest {
		return r.err
	}
	// If one connection fails its ping, a firewall has probably cut the older ones too. They are closed without a ping each.
	for silent := false; ; {
		select {
		case <-p.closed:
			return p.ClosedError()
		case <-ctx.Done():
			return ctx.Err()
		default:
		}
		idle, ok := p.pop()
		if !ok {
			l.Conn, err = p.connect(ctx)
			return err
		}
		if !silent && !idle.conn.Broken() {
			l.wasPinged = p.needsPing(idle)
			if silent = !p.answers(ctx, idle); !silent {
				l.Conn, l.reused = idle.conn, time.Now()
				return nil
			}
		}
		p.discardBroken(idle.conn, func() {})
	}
}

func (p *Pool) pop() (idleConn, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return idleConn{}, false
	}
	last := p.idle[len(p.idle)-1]
	p.setIdle(p.idle[:len(p.idle)-1])
	return last, true
}

func (p *Pool) needsPing(c idleConn) bool {
	return time.Since(c.since) >= pingAfter || c.since.UnixMicro() < p.lastLoss.Load()
}

func (p *Pool) answers(ctx context.Context, c idleConn) bool {
	pinger, ok := c.conn.(connectors.Pinger)
	if !ok || !p.needsPing(c) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return pinger.Ping(ctx) == nil
}

func (p *Pool) connect(ctx context.Context) (conn connectors.Conn, err error) {
	err = p.reach(ctx, func(ctx context.Context) (err error) {
		conn, err = p.driver.Connect(ctx)
		return err
	})
	return conn, err
}

// reach makes an attempt to log in, and notes what that shows of the source.
func (p *Pool) reach(ctx context.Context, logIn func(context.Context) error) error {
	done, err := p.loginTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	start := time.Now()
	attempt, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	err = logIn(attempt)
	switch {
	case err == nil:
		p.noteReached()
		p.loggedIn.Store(time.Now().UnixMicro())
		p.ForgetRefusal()
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case attempt.Err() != nil:
		err = errors.New("no answer within a minute")
	}
	message := "could not connect to source " + strconv.Quote(p.name) + ": " + p.secrets.Replace(err.Error())
	failure := sqlerr.New(sqlerr.UnableToConnect, "%w", namedError(message))
	_, isRefused := errors.AsType[connectors.RefusedLogin](err)
	if isRefused {
		failure = p.noteRefusal(message, false)
	}
	p.loginFailure.Store(failure)
	if !isRefused && time.Since(start) >= slowFailure {
		p.unreachable.Store(failure)
	} else {
		p.unreachable.Store(nil)
	}
	p.NoteOutage(failure)
	p.Stale.Wake()
	return failure
}

func (p *Pool) discard(conn connectors.Conn) {
	if err := conn.Close(); err != nil {
		p.log.Debug("cannot close a connection", "error", p.secrets.Replace(err.Error()))
	}
}

// discardBroken closes a connection and calls then. It waits only a moment for that, which takes seconds if packets are dropped.
func (p *Pool) discardBroken(conn connectors.Conn, then func()) {
	closed := make(chan struct{})
	p.closing.Go(func() {
		defer close(closed)
		p.discard(conn)
		then()
	})
	select {
	case <-closed:
	case <-time.After(DiscardPatience):
	}
}

// Drain refuses new leases, waits for those that are out, and closes every connection.
func (p *Pool) Drain() {
	close(p.closed)
	for range cap(p.slots) {
		p.slots <- struct{}{}
	}
	for idle, ok := p.pop(); ok; idle, ok = p.pop() {
		p.discard(idle.conn)
	}
	p.closing.Wait()
}
