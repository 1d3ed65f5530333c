package querygen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
)

// failures are the queries that went wrong in one way.
type failures struct {
	kind    string
	outcome outcome
	seeds   []uint64
}

// A tally counts a run's outcomes, and holds the run to its shares.
type tally struct {
	generator *Generator
	// leastPlans is Run.Plans.
	leastPlans map[string]float64
	rounds     uint64

	mu                                          sync.Mutex // guards the fields below
	outcomes                                    [differed + 1]int
	queries, crossing, withRows, failing, shown int
	met                                         map[string]bool
	plans                                       map[string]int
	kinds                                       map[string]*failures
}

func newTally(g *Generator, leastPlans map[string]float64) *tally {
	return &tally{generator: g, leastPlans: leastPlans, met: map[string]bool{}, plans: map[string]int{}, kinds: map[string]*failures{}}
}

// Shrinking takes a hundred queries or so, so only the first few of each kind are shown.
const (
	shownOfAKind   = 2
	shownWrongRows = 60
	shownInAll     = 200
)

// count reports whether the query is to be shown.
func (all *tally) count(seed uint64, q Query, v verdict, want harness.Answer) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.queries++
	all.outcomes[v.outcome]++
	if len(q.sources) > 1 {
		all.crossing++
	}
	if want.Err != nil {
		all.failing++
	} else if len(want.Rows) > 0 {
		all.withRows++
		if v.outcome != refused {
			maps.Copy(all.met, q.uses)
		}
	}
	if v.outcome < refused {
		return false
	}
	like := cmp.Or(all.kinds[v.kind], &failures{kind: v.kind, outcome: v.outcome})
	all.kinds[v.kind], like.seeds = like, append(like.seeds, seed)
	if all.shown >= shownInAll || len(like.seeds) > shownOfAKind && (v.kind != wrongRows || len(like.seeds) > shownWrongRows) {
		return false
	}
	all.shown++
	return true
}

func (all *tally) countPlan(plan string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for phrase := range all.leastPlans {
		if strings.Contains(plan, phrase) {
			all.plans[phrase]++
		}
	}
}

// longRun is the number of queries from which chance no longer explains a share.
const longRun = 1000

// A share is the part of a run's queries that do something, with its bounds in percent.
type share struct {
	what            string
	count, of       int
	least, lessThan float64
}

func (s share) percent() float64 { return 100 * float64(s.count) / float64(s.of) }

func (s share) isMissed() bool { return s.percent() < s.least || s.percent() >= s.lessThan }

func (all *tally) shares() []share {
	// The first two shares measure the generator and not the server.
	breadth := 0.0
	if all.queries >= longRun {
		breadth = 50
	}
	shares := []share{
		{"cross sources", all.crossing, all.queries, breadth, 101},
		{"return rows", all.withRows, all.queries, breadth, 101},
		{"are refused", all.outcomes[refused], all.queries, 0, 1},
		{"fail or not depending on the plan", all.outcomes[excused], all.queries, 0, 3},
	}
	for _, phrase := range slices.Sorted(maps.Keys(all.leastPlans)) {
		shares = append(shares, share{fmt.Sprintf("have %q in their plan", phrase), all.plans[phrase], all.queries, all.leastPlans[phrase], 101})
	}
	return shares
}

// report logs the run's figures, and gives the reasons for which it fails.
func (all *tally) report(t *testing.T) (faults []string) {
	kinds := slices.SortedFunc(maps.Values(all.kinds), func(a, b *failures) int { return cmp.Compare(len(b.seeds), len(a.seeds)) })
	for _, like := range kinds {
		slices.Sort(like.seeds)
		line := fmt.Sprintf("%d times %s; seeds %v", len(like.seeds), like.kind, like.seeds[:min(len(like.seeds), 10)])
		if like.outcome == refused {
			t.Log(line)
		} else {
			faults = append(faults, line)
		}
	}
	expected := all.generator.expected()
	missing := slices.DeleteFunc(slices.Clone(expected), func(name string) bool { return all.met[name] })
	t.Logf("%d queries, %d differences, %d errors on the reference", all.queries, all.outcomes[differed], all.failing)
	t.Logf("%d of %d signatures and forms occurred in a query that returned rows", len(expected)-len(missing), len(expected))
	// Only a very long run can be held to meeting everything.
	if all.queries >= 30*len(expected) && len(missing) > 0 {
		faults = append(faults, "never met:\n"+strings.Join(missing, "\n"))
	}
	for _, s := range all.shares() {
		t.Logf("%d (%.2f%%) %s", s.count, s.percent(), s.what)
		if s.isMissed() {
			faults = append(faults, "the share of queries that "+s.what+" is out of bounds")
		}
	}
	return faults
}
