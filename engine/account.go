package engine

import (
	"cmp"
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
)

// An Account is a statement's fn.Memory. It draws on what is left beneath the process's ceiling.
type Account struct {
	ctx   context.Context
	owner owner
	// borrowed is the largest that Borrow was given, rounded up. It is written with mu held.
	borrowed atomic.Int64
	// callers counts the engine's threads that are in the statement's functions. Each may need what one borrows.
	callers atomic.Int64
	// taken is how much of borrowed and kept is counted against the ceiling. It is written with mu held.
	taken atomic.Int64

	mu              sync.Mutex // guards the fields below
	kept, mostTaken int64
	isClosed        bool
}

const (
	// An Account takes memory in steps, of which the first is free.
	accountStep = fn.Uncounted
	// longestWait ends a wait for a statement that may never finish, such as an idle cursor of the same client.
	longestWait = 30 * time.Second
)

var (
	// takenByAccounts sums what all accounts have taken.
	takenByAccounts atomic.Int64
	// holderWaits is locked by an account that waits while it holds memory. Two such could be waiting for each other.
	holderWaits sync.Mutex
	lastOwner   atomic.Uint64
)

// NewAccount makes one that never waits past the end of ctx.
func NewAccount(ctx context.Context) *Account {
	return &Account{ctx: ctx, owner: owner(lastOwner.Add(1))}
}

// Held is what the statement's functions hold and, on Linux, what DuckDB has allocated for it.
func (a *Account) Held() int64 { return a.taken.Load() + a.owner.held() }

// Borrow implements fn.Memory.
func (a *Account) Borrow(bytes int) error {
	bytes *= max(int(a.callers.Load()), 1)
	if int64(bytes) <= a.borrowed.Load() {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	borrowed := max(a.borrowed.Load(), int64(bytes)/accountStep*accountStep+accountStep)
	if err := a.hold(borrowed + a.kept); err != nil {
		return err
	}
	a.borrowed.Store(borrowed)
	return nil
}

// callFunctions calls do, in which one thread runs some of the statement's functions.
func (r *execution) callFunctions(do func() error) error {
	if a, ok := r.statement.Memory.(*Account); ok {
		a.callers.Add(1)
		defer a.callers.Add(-1)
	}
	return do()
}

// Keep implements fn.Memory.
func (a *Account) Keep(bytes int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.hold(a.borrowed.Load() + a.kept + int64(bytes)); err != nil {
		return err
	}
	a.kept += int64(bytes)
	return nil
}

// Close gives all back. Nothing is counted after it.
func (a *Account) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	// Otherwise the garbage would stay while the engines use the same room.
	const worthCollecting = 64 << 20
	if a.mostTaken > max(worthCollecting, roomBeneathCeiling()/4) && !a.isClosed {
		debug.FreeOSMemory()
	}
	_ = a.hold(0) // giving back cannot fail
	a.isClosed = true
}

func (a *Account) hold(bytes int64) error {
	more := max(bytes, 0)/accountStep*accountStep - a.taken.Load()
	switch {
	case more == 0 || a.isClosed:
		return nil
	case more < 0:
		giveBeneathCeiling(-more)
	case !takeBeneathCeiling(more) && !a.await(more):
		return cmp.Or[error](a.ctx.Err(), sqlerr.New(sqlerr.OutOfMemory, outOfMemory).
			WithDetail("The statement's functions and aggregates need %d MB.", bytes>>20).
			WithHint("Work on shorter values or fewer groups, or raise limits.memory."))
	}
	a.mostTaken = max(a.mostTaken, a.taken.Add(more))
	takenByAccounts.Add(more)
	return nil
}

// await takes some bytes once other accounts have given them back. It gives up at once if all that those hold would not do.
func (a *Account) await(bytes int64) bool {
	mayFit := func() bool { return bytes <= roomBeneathCeiling()+takenByAccounts.Load()-a.taken.Load() }
	if !mayFit() {
		return false
	}
	if a.taken.Load() > 0 {
		if !holderWaits.TryLock() {
			return false
		}
		defer holderWaits.Unlock()
	}
	for start := time.Now(); mayFit() && time.Since(start) < longestWait && a.ctx.Err() == nil; {
		time.Sleep(10 * time.Millisecond)
		if takeBeneathCeiling(bytes) {
			return true
		}
	}
	return false
}
