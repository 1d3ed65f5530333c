package exec

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/planner/plan"
)

// memoryTries is how one statement is tried again for want of memory:
//
//	After                            The next try
//	eviction for another's claim     is queued: it waits for its turn, and then for room
//	eviction for a stalled source    spools its inputs first, and is then queued
//	53200 beside others              is queued
//	53200 beside others, if queued   runs alone, and in pieces
//	53200 with no other              runs in pieces, on one thread
//
// One that has run alone is tried again only if others held much that could not be evicted.
type memoryTries struct {
	list    *engineUsers
	request *Request
	// root has all that the statement computes.
	root plan.Node

	// These change only between two tries.
	isQueued, isLast, spoolsInputs, inPieces bool

	// hasTurn is set while the try holds the list's turn. isAdmitted is set once it has had room too, and runsAlone with it for a last try.
	hasTurn, isAdmitted, runsAlone atomic.Bool

	mu sync.Mutex // guards the rest, and is held during a wait
	// piecesMayHelp has a test for each plan that this try has given to the engine.
	piecesMayHelp []func(context.Context) bool
	waited        time.Duration
	gaveUp        bool
}

// withRoom calls try until the statement has had the memory that it needs, or cannot have it. try reports whether it may be repeated.
func (e *Executor) withRoom(ctx context.Context, request Request, root plan.Node, try func(Request) (mayRepeat bool, err error)) error {
	l := &e.engineUsers
	t := &memoryTries{list: l, request: &request, root: root}
	defer t.endTurn()
	for request.tries = t; ; {
		left := l.left.Load()
		mayRepeat, err := try(request)
		hadCompany := l.joined.Load()-left > 1
		if err == nil || !mayRepeat || ctx.Err() != nil || !t.prepareNext(ctx, err, hadCompany) {
			if _, isEvicted := errors.AsType[evictedError](err); isEvicted {
				return context.Cause(ctx)
			}
			return err
		}
		if !t.spoolsInputs {
			if err := t.awaitAdmission(ctx); err != nil {
				return err
			}
		}
	}
}

// prepareNext reports whether another try may end better than the one that has failed with err.
func (t *memoryTries) prepareNext(ctx context.Context, err error, hadCompany bool) bool {
	lostTurn := t.isAdmitted.Swap(false) && !t.hasTurn.Load()
	t.endTurn()
	piecesMayHelp := t.piecesMayHelp
	t.piecesMayHelp = nil
	eviction, isEvicted := errors.AsType[evictedError](err)
	switch {
	case isEvicted:
	case !sqlerr.Is(err, sqlerr.OutOfMemory) || t.gaveUp || !t.isRepeatable():
		return false
	case hadCompany && !t.isQueued, lostTurn && !t.spoolsInputs:
	default:
		holds := func(test func(context.Context) bool) bool { return test(ctx) }
		triesPieces := !t.inPieces && engine.IsOutOfMemory(err) && slices.ContainsFunc(piecesMayHelp, holds)
		triesAlone := hadCompany && (!t.isLast || t.list.hasSettledRivals())
		t.inPieces, t.isLast = t.inPieces || triesPieces, t.isLast || triesAlone
		return triesPieces || triesAlone
	}
	t.isQueued, t.spoolsInputs = true, t.spoolsInputs || eviction.wasStalled || lostTurn
	return true
}

// harmlessVolatiles are the volatile functions of which a call leaves no trace.
var harmlessVolatiles = []string{"random", "random_normal", "gen_random_uuid", "clock_timestamp", "timeofday", "pg_sleep"}

func hasEffects(f *builtin.Func) bool {
	return f.Kind == builtin.Procedure || f.Volatility == builtin.Volatile && (f.Remote != nil || !slices.Contains(harmlessVolatiles, f.Name))
}

// isRepeatable reports whether nobody could tell that the statement was begun more than once.
func (t *memoryTries) isRepeatable() bool {
	callsEffects := func(e plan.Expr) bool {
		c, ok := e.(*plan.Call)
		return ok && hasEffects(c.Func)
	}
	isRepeatable := !t.request.ReadsClient && !slices.ContainsFunc(t.request.Query.Declared, hasEffects)
	plan.Visit(t.root, func(n plan.Node, exprs []plan.Expr) {
		if expand, ok := n.(*plan.Expand); ok {
			isRepeatable = isRepeatable && !slices.ContainsFunc(expand.Calls, func(c plan.SetCall) bool { return hasEffects(c.Call.Func) })
		}
		isRepeatable = isRepeatable && !slices.ContainsFunc(exprs, func(e plan.Expr) bool { return plan.Contains(e, callsEffects) })
	})
	return isRepeatable
}

// spoolInputs reads fragments into their spools, if an earlier try held its memory while it waited for one. It then waits for room.
func (r *execution) spoolInputs(fragments []*fragment) error {
	if r.asUser.state.Load() != evictable || !r.tries.spoolsInputs {
		return nil
	}
	var spooling sync.WaitGroup
	for _, f := range fragments {
		spooling.Go(func() {
			if <-f.ready; f.err == nil {
				_ = r.asUser.spoolAhead(f.stream) // the stream keeps it for the engine
			}
		})
	}
	spooling.Wait()
	// The result has an allowance of its own.
	r.asUser.spooled.Store(0)
	return r.tries.awaitAdmission(r.ctx)
}

// awaitAdmission has a try that is queued wait for its turn and for room, within what is left of limits.queue_timeout.
func (t *memoryTries) awaitAdmission(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.isQueued || t.isAdmitted.Load() {
		return nil
	}
	l, limit := t.list, time.Duration(t.request.Snapshot.Registry().Catalog().Limits.QueueTimeout)
	defer func(began time.Time) { t.waited += time.Since(began) }(time.Now())
	waiting, cancel := context.WithTimeout(ctx, limit-t.waited)
	defer cancel()
	l.queued.Add(1)
	defer l.queued.Add(-1)
	select {
	case l.turn <- struct{}{}:
		t.hasTurn.Store(true)
		l.awaitRoom(waiting, t)
	case <-waiting.Done():
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case waiting.Err() != nil:
		t.gaveUp = true
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory").WithDetail("The statement waited %s for others to free theirs.", limit).
			WithHint("Try again later, or raise limits.memory or limits.queue_timeout.")
	}
	t.runsAlone.Store(t.isLast)
	t.isAdmitted.Store(true)
	return nil
}

// endTurn may be called from any goroutine, and more than once.
func (t *memoryTries) endTurn() {
	if t.hasTurn.Swap(false) {
		t.runsAlone.Store(false)
		<-t.list.turn
	}
}

// awaitRoom waits until the engines hold little, or until those that use them now have ended. It evicts those that are stalled.
func (l *engineUsers) awaitRoom(ctx context.Context, t *memoryTries) {
	isRival := func(u *engineUser) bool { return u.tries != t }
	l.mu.Lock()
	earlier := slices.Clone(l.users)
	l.mu.Unlock()
	l.isAwaited.Store(true)
	defer l.isAwaited.Store(false)
	for isRoomy := false; !isRoomy && len(earlier) > 0; {
		l.spoolUnread()
		// By the end of this, the budget has measured the engines again.
		select {
		case <-time.After(3 * budget.Period / 2):
		case <-ctx.Done():
			return
		}
		l.mu.Lock()
		l.evict(isRival, (*engineUser).isStalled)
		earlier = slices.DeleteFunc(earlier, func(u *engineUser) bool {
			return !isRival(u) || !slices.Contains(l.users, u) || u.waitsForItsReader() || u.isStalled() && u.account.Held() <= lightBytes
		})
		isRoomy = max(l.budget.InUse(), l.heldBy(isRival)) < l.budget.Total().Memory/roomyDivisor
		for _, u := range l.users {
			if !isRival(u) {
				u.idleLooks = 0
			}
		}
		l.mu.Unlock()
	}
}

// waitsForItsReader holds for an unread result that is too long to spool. Nobody waits for it, since it may be their own cursor.
func (u *engineUser) waitsForItsReader() bool { return u.isUnread() && !u.maySpoolMore() }

// hasSettledRivals reports whether statements that cannot be evicted hold much memory, which they will free in time.
func (l *engineUsers) hasSettledRivals() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	isRival := func(u *engineUser) bool {
		return u.account.Held() > lightBytes && !u.mayBeEvicted() && !u.waitsForItsReader()
	}
	return l.heldBy(isRival) > l.budget.Total().Memory/roomyDivisor
}
