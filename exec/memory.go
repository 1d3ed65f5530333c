package exec

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/exec/spill"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// An engine cannot spill all that a statement holds: the hash table of a join stays in memory until the last row is read. So
// when memory is short, results that nobody reads are read into their spools, which ends their statements. evict.go frees
// the memory of those that wait for a source, and retry.go runs a statement again that has lacked memory.

const (
	// unreadAfter is how long a result must go unread before it may be spooled. It is also how often that is looked at.
	unreadAfter = 100 * time.Millisecond
	// memoryPerUnread limits the number of unread results. Each holds batches that its engine does not count.
	memoryPerUnread = 32 << 20
	// roomyDivisor says how little the engines must hold for a query to count as alone: 1/roomyDivisor of the budget.
	roomyDivisor = 8
)

// engineUsers lists the executions for which some engine computes.
type engineUsers struct {
	budget *budget.Budget
	spill  *spill.Space
	// joined and left count the users that have come and gone.
	joined, left atomic.Int64
	// turn is held by the query that is next to wait for memory and to run again. isAwaited is set during that wait.
	turn      chan struct{}
	isAwaited atomic.Bool
	// queued counts those that wait for the turn or for memory.
	queued atomic.Int64
	// reserving is held by the join that is next to get a reservation.
	reserving chan struct{}
	// lastSpooled is when a batch of an unread result was last spooled, in Unix nanoseconds, or 0 if that has ended.
	lastSpooled atomic.Int64

	mu sync.Mutex // guards the rest
	// users has the oldest first.
	users      []*engineUser
	isWatching bool
}

// An engineUser is an execution as the engines see it. It joins its list when one first computes for it.
type engineUser struct {
	budget.Worker
	list    *engineUsers
	account *engine.Account
	cancel  context.CancelFunc
	// tries is nil for an execution that is never tried again.
	tries *memoryTries
	// state says whether it may be evicted. nextStep is the memory at which it next makes room for itself.
	state    atomic.Int32
	nextStep atomic.Int64
	// isKnown is set once it has joined the list, or can no longer.
	isKnown atomic.Bool
	// result is nil until the query has rows to give.
	result atomic.Pointer[stream]
	// late is what it is expected to take after its first row.
	late atomic.Int64
	// spooled counts the bytes that were spooled to free memory.
	spooled atomic.Int64
	// reserved is its reservation, in bytes. working counts its work under way, and lastWork is when some last ended.
	reserved, working, lastWork atomic.Int64

	// The list's lock guards these. streamsWith is the memory with which it was allowed to stream. idleLooks counts the looks in a row
	// that found it idle.
	streamsWith int64
	idleLooks   int
}

// BeginWork implements budget.Worker.
func (u *engineUser) BeginWork(ctx context.Context) {
	if !u.isKnown.Load() {
		u.list.add(u)
	}
	u.Worker.BeginWork(ctx)
	u.working.Add(1)
	u.noteGrowth(ctx)
}

// EndWork implements budget.Worker.
func (u *engineUser) EndWork() {
	u.lastWork.Store(time.Now().UnixNano())
	u.working.Add(-1)
	u.Worker.EndWork()
}

func (l *engineUsers) add(u *engineUser) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if u.isKnown.Swap(true) {
		return
	}
	l.joined.Add(1)
	if l.users = append(l.users, u); !l.isWatching {
		l.isWatching = true
		time.AfterFunc(unreadAfter, l.watch)
	}
}

func (u *engineUser) leave() {
	if u.isKnown.Swap(true) {
		u.list.mu.Lock()
		defer u.list.mu.Unlock()
		u.list.remove(func(other *engineUser) bool { return other == u })
	}
}

// remove is called with mu held.
func (l *engineUsers) remove(isGone func(*engineUser) bool) {
	before := len(l.users)
	l.users = slices.DeleteFunc(l.users, isGone)
	l.left.Add(int64(before - len(l.users)))
}

func (u *engineUser) hasEnded() bool {
	s := u.result.Load()
	return s != nil && s.isOver.Load()
}

func (l *engineUsers) watch() {
	l.spoolUnread()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, u := range l.users {
		if u.idleLooks++; u.working.Load() > 0 {
			u.idleLooks = 0
		}
		// A source that is slow to answer one try must not hold up the others.
		if u.isStalled() && u.tries != nil && u.tries.isAdmitted.Load() && l.queued.Load() > 0 {
			u.tries.endTurn()
		}
	}
	if l.isWatching = len(l.users) > 0; l.isWatching {
		time.AfterFunc(unreadAfter, l.watch)
	}
}

// isUnread reports whether the result waits for a reader, and for nothing else.
func (u *engineUser) isUnread() bool {
	s := u.result.Load()
	return s != nil && !s.isOver.Load() && s.isUnreadFor(unreadAfter) && !s.isBeingRead()
}

// maySpoolMore keeps a result that has no end from filling the disk. It allows more while a query waits for memory.
func (u *engineUser) maySpoolMore() bool {
	total := u.list.budget.Total()
	most := total.Spill / 16
	if !u.list.isAwaited.Load() {
		most = min(most, 4*total.Memory)
	}
	return u.spooled.Load() < most && u.list.spill.Used() < total.Spill/2
}

// spoolUnread starts to spool the oldest unread result, if memory is short and no other is making progress.
func (l *engineUsers) spoolUnread() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove((*engineUser).hasEnded)
	unread := slices.DeleteFunc(slices.Clone(l.users), func(u *engineUser) bool { return !u.isUnread() })
	memory := l.budget.Total().Memory
	isShort := l.isAwaited.Load() || l.budget.InUse() > memory/2 || int64(len(unread)) > memory/memoryPerUnread
	if !isShort || time.Since(time.Unix(0, l.lastSpooled.Load())) < unreadAfter {
		return
	}
	for _, u := range unread {
		if u.maySpoolMore() && !u.result.Load().isSpooling.Swap(true) {
			l.lastSpooled.Store(time.Now().UnixNano())
			go u.spool()
			return
		}
	}
}

func (u *engineUser) spool() {
	s := u.result.Load()
	// The stream keeps any error for its reader.
	_, _ = s.readAhead(func(b *types.Batch) bool {
		u.list.lastSpooled.Store(time.Now().UnixNano())
		u.spooled.Add(int64(b.Size()))
		return u.maySpoolMore()
	})
	s.isSpooling.Store(false)
	u.list.lastSpooled.Store(0)
	u.list.spoolUnread()
}

// awaitMemory reads the first batch of a result that an engine computes, by when that has taken most of the memory that it needs.
// It returns only a lack of memory, and keeps any other error for the reader.
func (r *execution) awaitMemory(result *Result) error {
	if !r.asUser.isKnown.Load() || r.ReadsClient {
		return nil
	}
	if err := prefetch(result); sqlerr.Is(err, sqlerr.OutOfMemory) {
		return err
	}
	return nil
}
