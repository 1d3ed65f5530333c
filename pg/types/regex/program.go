package regex

import (
	"slices"
	"unicode/utf8"
)

// A program is a nondeterministic automaton. It stops growing soon after maxStates.
type program struct {
	states []state
	// firstBytes has the bytes that a match can start with; all of them, if it can be empty.
	firstBytes [256]bool
	// looksAround is set if some state tests the text around a place.
	looksAround bool
}

// A state with a set consumes one character of that set. Any other leads to next and to other without consuming one, if
// its assertion or lookaround holds.
type state struct {
	set         *charSet
	holds       assertion
	look        *lookaround
	next, other int
}

const nowhere = -1

// A lookaround has states of its own. Those of a lookbehind read the text backwards.
type lookaround struct {
	entry, exit     int
	behind, negated bool
}

func (p *program) add(s state) int {
	p.states = append(p.states, s)
	return len(p.states) - 1
}

func (p *program) fork(next, other int) int { return p.add(state{next: next, other: other}) }

// addPart compiles t so that it leads to next, and returns its entry state. Each part within t that the second pass
// needs gets an entry and an exit of its own.
func (p *program) addPart(t *part, next int) int {
	t.exit = p.fork(next, nowhere)
	switch {
	case t.traits&(hasCaptures|hasBackrefs) == 0 || t.kind == reference:
		t.entry = p.addExpr(t.expr, t.exit, compileMode{})
	case t.kind == iteration:
		t.entry = p.addExpr(t.expr, t.exit, compileMode{})
		p.addPart(t.subs[0], nowhere)
	case t.kind == choice:
		t.entry = nowhere
		for _, sub := range t.subs {
			t.entry = p.fork(p.addPart(sub, t.exit), t.entry)
		}
	default:
		t.entry = t.exit
		for _, sub := range slices.Backward(t.subs) {
			t.entry = p.addPart(sub, t.entry)
		}
	}
	return t.entry
}

type compileMode struct{ backward, loose bool }

// addExpr adds the states of e, which lead to next, and returns the first.
func (p *program) addExpr(e *expr, next int, how compileMode) int {
	switch {
	case len(p.states) > maxStates:
		return next
	case e.op == opChar:
		return p.add(state{set: e.set, next: next})
	case e.op == opRepeat:
		return p.addRepeat(e, next, how)
	case e.op == opBackref:
		return p.addExpr(e.subs[0], next, compileMode{loose: true})
	case e.op == opChoice:
		entry := nowhere
		for _, sub := range e.subs {
			entry = p.fork(p.addExpr(sub, next, how), entry)
		}
		return entry
	case e.op == opSequence && len(e.subs) > 0:
		order := slices.Backward(e.subs)
		if how.backward {
			order = slices.All(e.subs)
		}
		for _, sub := range order {
			next = p.addExpr(sub, next, how)
		}
		return next
	case e.op == opLook && !how.loose:
		p.looksAround = true
		look := &lookaround{exit: p.fork(nowhere, nowhere), behind: e.behind, negated: e.negated}
		look.entry = p.addExpr(e.subs[0], look.exit, compileMode{backward: e.behind})
		return p.add(state{look: look, next: next, other: nowhere})
	case e.op == opAssert && !how.loose:
		p.looksAround = p.looksAround || !e.isAnchor
		return p.add(state{holds: e.holds, next: next, other: nowhere})
	}
	// Even an empty expression adds a state, so that maxStates also limits the work for (((){255}){255}){255}.
	return p.fork(next, nowhere)
}

func (p *program) addRepeat(e *expr, next int, how compileMode) int {
	entry := p.fork(next, nowhere)
	if e.max == unbounded {
		again := p.addExpr(e.subs[0], entry, how)
		p.states[entry].other = again
		if e.min == 0 {
			return entry
		}
		entry = again
	} else {
		for range e.max - e.min {
			entry = p.fork(p.addExpr(e.subs[0], entry, how), next)
		}
	}
	for i := range e.min {
		if i > 0 || e.max != unbounded {
			entry = p.addExpr(e.subs[0], entry, how)
		}
	}
	return entry
}

func (p *program) markFirstBytes(at, exit int, seen []bool) {
	if at == nowhere || seen[at] {
		return
	}
	seen[at] = true
	s := p.states[at]
	if s.set == nil && at != exit {
		p.markFirstBytes(s.next, exit, seen)
		p.markFirstBytes(s.other, exit, seen)
		return
	}
	for b := range p.firstBytes {
		p.firstBytes[b] = p.firstBytes[b] || at == exit || b >= utf8.RuneSelf || s.set.has(rune(b))
	}
}
