package querygen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/internal/harness"
)

// A Run compares the queries of consecutive seeds.
type Run struct {
	Seed               uint64
	Count, Connections int
	// Seeds, if any, take the place of Seed and Count.
	Seeds []uint64
	// Reference is the DSN of a PostgreSQL that has every source's tables.
	Reference string
	// Connect opens a client of the server under test.
	Connect func(t testing.TB, setup ...string) *harness.Client
	// Modes are the settings under each of which every query runs.
	Modes []harness.Mode
	// Users, if any, take the place of Reference and Connect. Each query runs as one after another.
	Users []User
}

// A User has a reference of their own, which holds what they may see.
type User struct {
	Name, Reference string
	Connect         func(t testing.TB, setup ...string) *harness.Client
}

// Existing gives a test for the functions that a PostgreSQL has, for New.
func Existing(t testing.TB, dsn string) func(signature string) bool {
	a := harness.NewClient(t, dsn).Ask(harness.Query{SQL: `
		SELECT proname || '(' || array_to_string(ARRAY(
			SELECT typname FROM unnest(proargtypes::oid[]) WITH ORDINALITY a(oid, n) JOIN pg_type USING (oid) ORDER BY n), ',') || ')'
		FROM pg_proc`})
	if a.Err != nil {
		t.Fatal(a.Err)
	}
	exists := map[string]bool{}
	for _, row := range a.Rows {
		exists[row[0]] = true
	}
	return func(signature string) bool { return exists[signature] }
}

// A worker has a seat for each user.
type worker []seat

// A seat has one connection to each side for each zone and mode.
type seat struct {
	user       string
	modes      []harness.Mode
	references map[string]*harness.Client
	subjects   map[string][]*harness.Client
}

func (r Run) newWorker(t *testing.T) (w worker) {
	if r.Users == nil {
		r.Users = []User{{Reference: r.Reference, Connect: r.Connect}}
	}
	for _, u := range r.Users {
		w = append(w, u.newSeat(t, r.Modes))
	}
	return w
}

// try gives the worst verdict of any user, and the last one's reference's answer.
func (w worker) try(q Query) (worst verdict, want harness.Answer) {
	for _, s := range w {
		var v verdict
		if v, want = s.try(q); v.outcome > worst.outcome {
			worst, worst.reason = v, strings.TrimSpace(s.user+" "+v.reason)
		}
	}
	return worst, want
}

func (u User) newSeat(t *testing.T, modes []harness.Mode) seat {
	w := seat{user: u.Name, modes: modes, references: map[string]*harness.Client{}, subjects: map[string][]*harness.Client{}}
	for _, zone := range zones {
		set := "SET TimeZone = " + quote(zone)
		w.references[zone] = harness.NewClient(t, u.Reference, set)
		for _, mode := range modes {
			subject := u.Connect(t, set, mode.Set)
			subject.Timeout = 30 * time.Second
			w.subjects[zone] = append(w.subjects[zone], subject)
		}
	}
	return w
}

// try gives the worst verdict of any mode.
func (w seat) try(q Query) (worst verdict, want harness.Answer) {
	reference := w.references[q.Zone]
	want = reference.Ask(q.Query)
	for i, subject := range w.subjects[q.Zone] {
		if v := judge(reference, q, subject.Ask(q.Query), want); v.outcome > worst.outcome {
			worst = v
			worst.plan = func() string {
				explain := q.Query
				explain.SQL, explain.Binary = "EXPLAIN "+q.SQL, false
				return strings.Join(slices.Concat(subject.Ask(explain).Rows...), "\n")
			}
			worst.reason = fmt.Sprintf("mode %s, zone %s, binary %t: %s", w.modes[i].Name, q.Zone, q.Binary, v.reason)
		}
	}
	return worst, want
}

// Compare runs the queries, reports each kind of difference with a shrunk example, and checks that the run was broad enough.
func (g *Generator) Compare(t *testing.T, r Run) {
	all := &tally{generator: g, met: map[string]bool{}, kinds: map[string]*failures{}}
	if len(r.Seeds) > 0 {
		r.Count = len(r.Seeds)
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	for range r.Connections {
		w := r.newWorker(t)
		workers.Go(func() {
			for n := next.Add(1); n <= int64(r.Count); n = next.Add(1) {
				seed := r.Seed + uint64(n) - 1
				if len(r.Seeds) > 0 {
					seed = r.Seeds[n-1]
				}
				if r.Count == 1 {
					t.Log(g.Query(seed).SQL)
				}
				all.run(t, w, seed)
				if n%10_000 == 0 {
					t.Logf("%d queries", n)
				}
			}
		})
	}
	workers.Wait()
	all.report(t, r.Count)
}

type failures struct {
	kind    string
	outcome outcome
	seeds   []uint64
}

type tally struct {
	generator *Generator

	mu                                 sync.Mutex // guards the fields below
	outcomes                           [differed + 1]int
	crossing, withRows, failing, shown int
	met                                map[string]bool
	kinds                              map[string]*failures
}

// Shrinking takes a hundred queries or so, so only the first few of each kind are shrunk.
const (
	shrinkTries    = 150
	shownOfAKind   = 2
	shownWrongRows = 60
	shownInAll     = 200
)

func (all *tally) run(t *testing.T, w worker, seed uint64) {
	q := all.generator.Query(seed)
	v, want := w.try(q)
	if !all.count(seed, q, v, want) {
		return
	}
	if v.kind[0] != ' ' { // A kind with no SQLSTATE is a crash or a time-out, which is slow to repeat.
		q = all.generator.Shrink(seed, shrinkTries, func(simpler Query) bool {
			again, _ := w.try(simpler)
			if again.kind == v.kind {
				v = again
			}
			return again.kind == v.kind
		})
	}
	t.Logf("seed %d, %s\n%s;\n%s", seed, v.reason, q.SQL, v.plan())
}

// count reports whether the query is to be shown.
func (all *tally) count(seed uint64, q Query, v verdict, want harness.Answer) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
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

func (all *tally) report(t *testing.T, count int) {
	kinds := slices.SortedFunc(maps.Values(all.kinds), func(a, b *failures) int { return cmp.Compare(len(b.seeds), len(a.seeds)) })
	for _, like := range kinds {
		say := t.Errorf
		if like.outcome == refused {
			say = t.Logf
		}
		slices.Sort(like.seeds)
		say("%d times %s; seeds %v", len(like.seeds), like.kind, like.seeds[:min(len(like.seeds), 10)])
	}
	expected := all.generator.expected()
	missing := slices.DeleteFunc(slices.Clone(expected), func(name string) bool { return all.met[name] })
	t.Logf("%d queries, %d differences, %d errors on the reference", count, all.outcomes[differed], all.failing)
	t.Logf("%d of %d signatures and forms occurred in a query that returned rows", len(expected)-len(missing), len(expected))
	// A short run cannot be held to the shares, nor a middling one to meeting everything.
	if count >= 30*len(expected) && len(missing) > 0 {
		t.Errorf("never met:\n%s", strings.Join(missing, "\n"))
	}
	for _, share := range []struct {
		what            string
		count           int
		least, lessThan float64
	}{
		{"cross sources", all.crossing, 50, 101},
		{"return rows", all.withRows, 50, 101},
		{"are refused", all.outcomes[refused], 0, 1},
		{"fail or not depending on the plan", all.outcomes[excused], 0, 3},
	} {
		percent := 100 * float64(share.count) / float64(count)
		t.Logf("%d (%.2f%%) %s", share.count, percent, share.what)
		if count >= 1000 && (percent < share.least || percent >= share.lessThan) {
			t.Errorf("the share of queries that %s is out of bounds", share.what)
		}
	}
}
