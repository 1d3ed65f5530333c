package regex

import (
	"context"
	"unicode/utf8"
)

// A machine runs a program over one text. Once err is set, its runs end early and their answers mean nothing.
type machine struct {
	*program
	ctx   context.Context
	text  string
	err   error
	spans []Span

	// visited holds, for each state, the number of the last step that reached it. rounds counts the steps.
	visited []uint64
	rounds  uint64
	// work counts the steps since the context was last looked at.
	work  int
	spare []*threadSet

	// texts counts those that matchByDFA was asked about.
	texts int
	dfa   dfa
}

// A thread is one path through the automaton: the state at which it waits for a character, and where its match starts.
type thread struct{ state, start int }

// A threadSet holds the automaton's live threads at one position in the text, ordered by where their matches start.
type threadSet struct {
	*machine
	threads, before []thread
	at, exit        int
	round           uint64
	// arrival is the earliest start of a match that ends at this position, or -1.
	arrival int
}

func (m *machine) begin(at, exit int) *threadSet {
	if len(m.spare) == 0 {
		m.spare = append(m.spare, &threadSet{machine: m})
	}
	r := m.spare[len(m.spare)-1]
	m.spare, r.exit = m.spare[:len(m.spare)-1], exit
	r.moveTo(at)
	return r
}

func (r *threadSet) end() { r.spare = append(r.spare, r) }

func (r *threadSet) moveTo(at int) {
	const workPerCheck = 1 << 16
	r.work++
	if r.work > workPerCheck && r.err == nil {
		r.work, r.err = 0, r.ctx.Err()
	}
	r.rounds++
	r.at, r.round, r.arrival, r.threads, r.before = at, r.rounds, -1, r.before[:0], r.threads
}

// reach adds a thread for each state that can be reached from state at without consuming a character.
func (r *threadSet) reach(at, start int) {
	for at != nowhere && r.visited[at] != r.round {
		r.visited[at] = r.round
		r.work++
		switch s := &r.states[at]; {
		case at == r.exit:
			r.arrival = start
			return
		case s.set != nil:
			r.threads = append(r.threads, thread{at, start})
			return
		case s.holds != nil && !s.holds(r.text, r.at), s.look != nil && r.matchesLookaround(s.look, r.at) == s.look.negated:
			return
		default:
			r.reach(s.other, start)
			at = s.next
		}
	}
}

// step consumes one character. It drops the threads whose match starts after latest.
func (r *threadSet) step(backward bool, latest int) {
	var char rune
	var size int
	if backward {
		char, size = utf8.DecodeLastRuneInString(r.text[:r.at])
		size = -size
	} else {
		char, size = utf8.DecodeRuneInString(r.text[r.at:])
	}
	r.moveTo(r.at + size)
	for _, t := range r.before {
		if s := &r.states[t.state]; t.start <= latest && s.set.has(char) {
			r.reach(s.next, t.start)
		}
	}
}

func (r *threadSet) alive() bool { return len(r.threads) > 0 && r.err == nil }

func (m *machine) matchesLookaround(look *lookaround, at int) bool {
	limit := len(m.text)
	if look.behind {
		limit = 0
	}
	r := m.begin(at, look.exit)
	defer r.end()
	for r.reach(look.entry, 0); r.arrival < 0 && r.at != limit && r.alive(); {
		r.step(look.behind, 0)
	}
	return r.arrival >= 0
}

// ends lists, in rising order, the places up to limit where a match of t from start can end.
func (m *machine) ends(t *part, start, limit int) []int {
	ends := make([]int, 0, 8)
	r := m.begin(start, t.exit)
	defer r.end()
	for r.reach(t.entry, 0); ; r.step(false, 0) {
		if r.arrival >= 0 {
			ends = append(ends, r.at)
		}
		if r.at == limit || !r.alive() {
			return ends
		}
	}
}

// covers reports whether t can match exactly the span.
func (m *machine) covers(t *part, span Span) bool {
	r := m.begin(span.Start, t.exit)
	defer r.end()
	for r.reach(t.entry, 0); r.at < span.End && r.alive(); {
		r.step(false, 0)
	}
	return r.at == span.End && r.arrival >= 0
}

// A goal says which match a search wants. The longest and the shortest are among those that start first.
type goal uint8

const (
	anyMatch goal = iota
	longestMatch
	shortestMatch
)

func (m *machine) search(root *part, from int, want goal) Span {
	r := m.begin(from, root.exit)
	defer r.end()
	best, latest := noSpan, len(m.text)
	for m.err == nil {
		if best == noSpan {
			r.skipToCandidate()
			r.reach(root.entry, r.at)
		}
		if r.arrival >= 0 {
			best, latest = (Span{r.arrival, r.at}), r.arrival
			if want == shortestMatch {
				latest--
			}
		}
		if r.at == len(m.text) || best != noSpan && (want == anyMatch || !r.alive()) {
			break
		}
		r.step(false, latest)
	}
	return best
}

// skipToCandidate skips bytes that cannot start a match. It does nothing while a thread is alive.
func (r *threadSet) skipToCandidate() {
	if len(r.threads) > 0 || r.arrival >= 0 {
		return
	}
	at := r.at
	for at < len(r.text) && !r.firstBytes[r.text[at]] {
		at++
	}
	if at != r.at {
		r.moveTo(at)
	}
}

// After is where the character at a byte of text ends; past the end of text, it is one byte further.
func After(text string, at int) int {
	_, size := utf8.DecodeRuneInString(text[at:])
	return at + max(size, 1)
}
