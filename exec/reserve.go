package exec

import (
	"context"
	"slices"
	"time"

	"github.com/pgweave/pgweave/planner/plan"
)

// Many joins that begin at once would all run out of memory together, and all read their sources again. So a join reserves what it is
// expected to hold, and waits until that is free. An estimate can be wrong, so a few may always run.

const (
	// smallJoin is the most that a join may hold without a reservation.
	smallJoin = 2 << 20
	// alwaysRunning is how many joins may compute whatever they have reserved. They spill if they must.
	alwaysRunning = 3
	// A reservation lapses while its query has not computed for restAfter. The budget has measured its memory by then.
	restAfter = 250 * time.Millisecond
	// reserveEvery is how often the next in line looks for room.
	reserveEvery = 5 * time.Millisecond
)

// expectedBytes estimates what the engine holds of some fragments' rows. It streams the largest, and keeps the others in hash tables.
func expectedBytes(remotes []*plan.Remote) int64 {
	sum, largest := rowBytes(remotes)
	return sum - largest
}

func rowBytes(remotes []*plan.Remote) (sum, largest int64) {
	const perRow, perWord, perString, most = 48, 8, 80, 1e15
	for _, remote := range remotes {
		width := perRow
		for _, t := range remote.Types {
			if width += perWord; !t.OID.IsWord() {
				width += perString
			}
		}
		bytes := int64(min(remote.Rows*float64(width), most))
		sum, largest = min(sum+bytes, most), max(largest, bytes)
	}
	return sum, largest
}

// lateBytes estimates what a plan may take only after its first row: the hash tables and sorts of a union's later branches.
func lateBytes(n plan.Node) (bytes int64) {
	const perJoin = 4 << 20
	inputs, _ := plan.Parts(n)
	if _, isUnion := n.(*plan.SetOp); !isUnion || len(inputs) == 0 {
		for _, input := range inputs {
			bytes += lateBytes(input)
		}
		return bytes
	}
	for _, branch := range inputs[1:] {
		joins, holdsAll := 0, false
		plan.Visit(branch, func(n plan.Node, exprs []plan.Expr) {
			switch n.(type) {
			case *plan.Join:
				joins++
			case *plan.Aggregate, *plan.Sort, *plan.Window:
				holdsAll = true
			}
			joins += len(plan.Subqueries(exprs...))
		})
		if sum, largest := rowBytes(plan.Remotes(branch)); holdsAll {
			bytes += sum
		} else if joins > 0 {
			bytes += sum - largest
		}
		bytes += int64(joins) * perJoin
	}
	return bytes + lateBytes(inputs[0])
}

// reserve waits in line for so many bytes, or until ctx ends.
func (u *engineUser) reserve(ctx context.Context, bytes int64) {
	if bytes <= smallJoin {
		return
	}
	l := u.list
	select {
	case l.reserving <- struct{}{}:
		defer func() { <-l.reserving }()
	case <-ctx.Done():
		return
	}
	for !l.hasRoom(bytes) && ctx.Err() == nil {
		time.Sleep(reserveEvery)
	}
	u.reserved.Store(bytes)
	u.lastWork.Store(time.Now().UnixNano())
	l.add(u)
}

func (l *engineUsers) hasRoom(bytes int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	memory, running := l.budget.Total().Memory, 0
	for _, u := range l.users {
		if reserved := u.reserved.Load(); reserved > 0 && u.isComputing() && !u.hasEnded() {
			bytes, running = bytes+reserved, running+1
		}
	}
	if l.budget.InUse() > memory/2 {
		// To wait for an unread result to be spooled costs less than to fail first.
		return running < alwaysRunning && !slices.ContainsFunc(l.users, func(u *engineUser) bool { return u.willBeSpooled() })
	}
	return running < alwaysRunning || bytes <= memory/2
}

// willBeSpooled holds for a result that is unread, or that is being spooled and does not wait for its source.
func (u *engineUser) willBeSpooled() bool {
	s := u.result.Load()
	isSpooling := s != nil && s.isSpooling.Load() && !s.isOver.Load() && u.isComputing()
	return (isSpooling || u.isUnread()) && u.maySpoolMore()
}

func (u *engineUser) isComputing() bool {
	return u.working.Load() > 0 || time.Since(time.Unix(0, u.lastWork.Load())) < restAfter
}
