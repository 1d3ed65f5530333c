package exec

import (
	"context"
	"sync"

	"github.com/pgweave/pgweave/pg/types"
)

// A gate keeps a call that callSource has left behind from touching what its statement goes on to close.
type gate struct {
	mu       sync.Mutex
	isClosed bool
}

// pass makes a call, unless the gate is closed.
func (g *gate) pass(call func() error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isClosed {
		return context.Canceled
	}
	return call()
}

// close waits for a call that is passing.
func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.isClosed = true
}

// rows gives rows that are read through the gate.
func (g *gate) rows(rows types.Rows) types.Rows { return gatedRows{rows, g} }

type gatedRows struct {
	types.Rows
	gate *gate
}

func (r gatedRows) Next(b *types.Batch) error {
	return r.gate.pass(func() error { return r.Rows.Next(b) })
}
