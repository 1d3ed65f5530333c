package sqlgen

import (
	"cmp"

	"github.com/pgweave/pgweave/internal/plan"
)

// barrierClauses end a subquery so that the server runs nothing from around it on the rows that it drops.
func (d *Dialect) barrierClauses() (top, tail string, ok bool) {
	const moreThanAnyTable = 1 << 60
	if tail := cmp.Or(d.Fence, d.Barrier); tail != "" {
		return "", tail, true
	} else if d.Limit == nil {
		return standardLimit(moreThanAnyTable, 0, false)
	}
	return d.Limit(moreThanAnyTable, 0, false)
}

// barrier writes none for a server that has none, which checkBarriers then keeps from all that leaks.
func (w *writer) barrier(n *plan.Limit, outer *scope) *block {
	b := w.node(n.Input, outer)
	if top, tail, ok := w.dialect.barrierClauses(); ok {
		b = w.ready(b, sorted)
		b.top, b.tail, b.stage = top, b.tail+clause(" ", tail), sealed
	} else {
		w.lacksBarrier = true
	}
	return b
}

// checkBarriers is given all of a statement once that is written.
func (w *writer) checkBarriers(whole func() plan.Node) {
	if w.lacksBarrier && plan.FindLeak(whole(), true) != nil {
		w.fail(refuse("an expression that can fail, beside a row filter"))
	}
}
