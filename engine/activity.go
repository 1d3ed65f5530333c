package engine

import (
	"context"
	"sync"

	"github.com/pgweave/pgweave/engine/budget"
)

// An activity tells a statement's Worker, and the count of computing threads, when the statement computes. It does so from
// the start of a call into DuckDB to its end, except while one of its threads waits for an Input.
type activity struct {
	worker budget.Worker

	mu      sync.Mutex // guards the fields below
	isIn    bool
	waiting int
}

func (a *activity) enter(ctx context.Context) {
	computing.Add(1)
	a.change(ctx, func() { a.isIn = true })
}

func (a *activity) leave(ctx context.Context) {
	computing.Add(-1)
	a.change(ctx, func() { a.isIn = false })
}

// wait calls block, which waits for an Input. It returns when the statement has its turn again.
func (a *activity) wait(ctx context.Context, block func()) {
	computing.Add(-1)
	a.change(ctx, func() { a.waiting++ })
	block()
	// A thread that pauses for a short statement leaves its core to that, and not to a helper.
	computing.Add(1)
	if !a.change(ctx, func() { a.waiting-- }) {
		// Another thread still waits, but this one goes on, and needs the turn too.
		a.worker.BeginWork(ctx)
		a.worker.EndWork()
	}
}

// change edits the fields, and reports whether the statement now computes.
func (a *activity) change(ctx context.Context, edit func()) bool {
	a.mu.Lock()
	before := a.isIn && a.waiting == 0
	edit()
	after := a.isIn && a.waiting == 0
	a.mu.Unlock()
	if after && !before {
		a.worker.BeginWork(ctx)
	} else if before && !after {
		a.worker.EndWork()
	}
	return after
}

func (a *activity) isWaiting() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.waiting > 0
}
