package cost

import (
	"sync"
	"time"

	"github.com/pgweave/pgweave/planner/plan"
)

const (
	// A History has at most mostFacts facts, each for at most factLifetime.
	mostFacts    = 10_000
	factLifetime = time.Hour
	// Nothing is learned from a run of less than slowRun.
	slowRun = 30 * time.Millisecond
	// A count of rows is noted if its estimate was off by rowsFactor, and by leastRows.
	rowsFactor, leastRows = 2, 10_000
	// A time is replaced only by one that is fasterShare of it or less. So load on the machine cannot make plans take turns.
	fasterShare = 0.8
	// A source's speed is noted from a read of leastBytes or more.
	leastBytes = 8 << 20
)

// A History keeps what runs have shown: the rows of fragments, the times of plans, and how fast each source sends. Its zero
// value is empty, and it may be used from several goroutines.
type History struct {
	mu    sync.RWMutex
	facts map[factKey]fact
}

type factKey struct {
	// user is "" for the speed of a source, which says nothing of its rows.
	user, source string
	signature    uint64
}

type fact struct {
	value   float64
	expires time.Time
}

func (h *History) get(key factKey) (float64, bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	f, ok := h.facts[key]
	return f.value, ok && time.Now().Before(f.expires)
}

func (h *History) put(key factKey, value float64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.facts == nil {
		h.facts = map[factKey]fact{}
	}
	// A map's order is random, so this drops a random fact.
	for other := range h.facts {
		if len(h.facts) < mostFacts {
			break
		}
		delete(h.facts, other)
	}
	h.facts[key] = fact{value: value, expires: time.Now().Add(factLifetime)}
}

// putFastest notes a time, and reports whether it was the first or clearly the shortest.
func (h *History) putFastest(key factKey, seconds float64) bool {
	if known, ok := h.get(key); ok && seconds > fasterShare*known {
		return false
	}
	h.put(key, seconds)
	return true
}

// An Experience is what one user's runs have shown. Users do not share it, since a count could tell of rows that one of them
// may not read. The zero Experience knows nothing and learns nothing.
type Experience struct {
	history *History
	user    string
}

// Of gives a user's part of the history.
func (h *History) Of(user string) Experience { return Experience{history: h, user: user} }

// IsKept reports whether runs are learned from.
func (e Experience) IsKept() bool { return e.history != nil }

func (e Experience) bySignature(signature uint64) (float64, bool) {
	if signature == 0 || !e.IsKept() {
		return 0, false
	}
	return e.history.get(factKey{user: e.user, signature: signature})
}

// Rows gives how many rows the fragment with this signature had, where the estimate was far off.
func (e Experience) Rows(signature uint64) (float64, bool) { return e.bySignature(signature) }

// Seconds gives how long the plan with this signature took at best.
func (e Experience) Seconds(signature uint64) (float64, bool) { return e.bySignature(signature) }

// SecondsPerByte gives how long a query has taken at best for each byte, by Width, that it read from a source.
func (e Experience) SecondsPerByte(source string) (float64, bool) {
	if !e.IsKept() {
		return 0, false
	}
	return e.history.get(factKey{source: source})
}

// Learn notes a run that reached its end, and marks its plan as outdated if there was news. sent gives the rows of a Remote
// that was read to its end.
func (e Experience) Learn(placed *plan.Placed, took time.Duration, sent func(*plan.Remote) (rows float64, ok bool)) {
	// A plan that wins a choice may be quick, and must be known to be.
	if !e.IsKept() || took < slowRun && placed.Signature == 0 {
		return
	}
	isNews := placed.Signature != 0 && e.history.putFastest(factKey{user: e.user, signature: placed.Signature}, took.Seconds())
	if e.learnRows(placed, took, sent) || isNews {
		placed.Outdated.Store(true)
	}
}

func (e Experience) learnRows(placed *plan.Placed, took time.Duration, sent func(*plan.Remote) (float64, bool)) (isNews bool) {
	for _, r := range plan.Remotes(placed.Node) {
		for _, s := range r.Shipments {
			isNews = e.learnRows(s.Plan, took, sent) || isNews
		}
		rows, ok := sent(r)
		if !ok {
			continue
		}
		if bytes := rows * Width(r.Columns); bytes >= leastBytes {
			e.history.putFastest(factKey{source: r.Source}, took.Seconds()/bytes)
		}
		if low, high := min(rows, r.Rows), max(rows, r.Rows); r.Signature != 0 && high >= rowsFactor*low && high-low >= leastRows {
			e.history.put(factKey{user: e.user, signature: r.Signature}, max(rows, 1))
			isNews = true
		}
	}
	return isNews
}
