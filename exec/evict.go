package exec

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// The only way to take a hash table from a statement is to stop it and run it again later, which is to evict it. That is possible
// until its first row goes out. So a statement that holds much is held back: its result is spooled until the engine is done with it.
//
// It is evicted if it waits for a source while another needs its memory, or if a statement needs that memory which has a claim:
// one that cannot be run again, or is on its last try.

const (
	// A statement that holds at most lightBytes is neither held back nor evicted.
	lightBytes = 4 << 20
	// growthSteps is in how many steps of the budget a statement's growth is noticed.
	growthSteps = 32
	// stalledLooks is at how many looks in a row, unreadAfter apart, a statement must be idle to count as stalled.
	stalledLooks = 10
	// longestHandover bounds a statement's wait for those that it has evicted to free their memory.
	longestHandover = time.Second
)

// The states of an engineUser.
const (
	// settled is for one that cannot be evicted, as once it may have sent a row.
	settled int32 = iota
	evictable
	evictedForClaim
	evictedForStall
)

// An evictedError ends a try, and never reaches the client.
type evictedError struct{ wasStalled bool }

func (evictedError) Error() string { return "the statement was stopped to free its memory" }

// allowEviction lasts until settle.
func (r *execution) allowEviction() {
	if r.tries != nil {
		r.asUser.state.Store(evictable)
	}
}

// settle ends the time in which the execution may be evicted. It gives an evictedError if that has happened, and otherwise err.
func (r *execution) settle(err error) error {
	r.asUser.state.CompareAndSwap(evictable, settled)
	if state := r.asUser.state.Load(); state != settled {
		return evictedError{wasStalled: state == evictedForStall}
	}
	return err
}

// abandon closes an execution that has failed with err, and gives the error of its try.
func (r *execution) abandon(err error) error {
	_ = r.Close() // the first failure is the one to report
	return r.settle(err)
}

// holdBack spools the rest of a result whose first batch has been computed, unless the execution holds little enough to stream.
// It returns only a lack of memory, and keeps any other error for the reader.
func (r *execution) holdBack(s *stream) error {
	if !r.asUser.isKnown.Load() || r.asUser.mayStream() {
		return nil
	}
	if err := r.asUser.spoolAhead(s); sqlerr.Is(err, sqlerr.OutOfMemory) {
		return err
	}
	return nil
}

// spoolAhead reads a stream into its spool, as far as maySpoolMore allows.
func (u *engineUser) spoolAhead(s *stream) error {
	if !s.isSpooling.Swap(true) {
		defer s.isSpooling.Store(false)
	}
	_, err := s.readAhead(func(b *types.Batch) bool {
		u.spooled.Add(int64(b.Size()))
		return u.maySpoolMore()
	})
	return err
}

// mayStream lets the statements that stream hold together as little as still leaves the engines roomy.
func (u *engineUser) mayStream() bool {
	l, held := u.list, u.account.Held()+u.late.Load()
	if held <= lightBytes && u.reserved.Load() == 0 || !u.mayBeEvicted() {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	memory := l.budget.Total().Memory
	// In a full engine, a join takes over blocks that others have spilled. Those are not noted as its own.
	if u.reserved.Load() > 0 && l.heldBy(isAnyone) > memory/4*3 {
		return false
	}
	together := held
	for _, other := range l.users {
		if other != u && !other.hasEnded() {
			together += other.streamsWith
		}
	}
	if held > lightBytes && together > memory/roomyDivisor {
		return false
	}
	u.streamsWith = held
	return true
}

func isAnyone(*engineUser) bool { return true }

func (u *engineUser) mayBeEvicted() bool {
	return u.state.Load() == evictable && u.tries.isRepeatable()
}

// noteGrowth makes room for a statement whose memory has grown by a step, and waits until that is free.
func (u *engineUser) noteGrowth(ctx context.Context) {
	held := u.account.Held()
	if held <= lightBytes || held < u.nextStep.Load() {
		return
	}
	u.nextStep.Store(held + u.list.budget.Total().Memory/growthSteps)
	evicted := u.list.makeRoomFor(u)
	stillHolds := func(other *engineUser) bool { return other.account.Held() > lightBytes }
	for began := time.Now(); slices.ContainsFunc(evicted, stillHolds) && time.Since(began) < longestHandover && ctx.Err() == nil; {
		time.Sleep(time.Millisecond)
	}
}

func (l *engineUsers) makeRoomFor(growing *engineUser) (evicted []*engineUser) {
	l.mu.Lock()
	defer l.mu.Unlock()
	memory, held := l.budget.Total().Memory, l.heldBy(isAnyone)
	isOther := func(u *engineUser) bool { return u != growing }
	switch {
	case slices.ContainsFunc(l.users, (*engineUser).runsAlone):
		return l.evict(func(u *engineUser) bool { return !u.runsAlone() }, isAnyone)
	case held > memory/2 && !growing.mayBeEvicted():
		return l.evict(isOther, isAnyone)
	case held > memory/4*3:
		return l.evict(isOther, (*engineUser).isStalled)
	}
	return nil
}

func (u *engineUser) runsAlone() bool { return u.tries != nil && u.tries.runsAlone.Load() }

// The rest of this file is called with the list's lock held.

func (u *engineUser) isStalled() bool { return u.idleLooks >= stalledLooks }

func (l *engineUsers) heldBy(counts func(*engineUser) bool) (bytes int64) {
	for _, u := range l.users {
		if counts(u) {
			bytes += u.account.Held()
		}
	}
	return bytes
}

// evict stops the largest of some rivals that mayGo allows, until the rest leave the engines roomy.
func (l *engineUsers) evict(isRival, mayGo func(*engineUser) bool) (evicted []*engineUser) {
	var candidates []*engineUser
	held, excess := map[*engineUser]int64{}, -l.budget.Total().Memory/roomyDivisor
	for _, u := range l.users {
		if isRival(u) && u.state.Load() <= evictable {
			held[u] = u.account.Held()
			excess += held[u]
		}
		if held[u] > lightBytes && mayGo(u) && u.mayBeEvicted() {
			candidates = append(candidates, u)
		}
	}
	slices.SortFunc(candidates, func(a, b *engineUser) int { return cmp.Compare(held[b], held[a]) })
	for _, u := range candidates {
		state := evictedForClaim
		if u.isStalled() {
			state = evictedForStall
		}
		if excess > 0 && u.state.CompareAndSwap(evictable, state) {
			u.cancel()
			evicted, excess = append(evicted, u), excess-held[u]
		}
	}
	return evicted
}
