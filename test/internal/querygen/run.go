package querygen

import (
	"fmt"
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
	// Rounds, unless it is 0, has each query compare columns with literals, and run so many times with other ones.
	Rounds uint64
	// Plans has phrases that EXPLAIN must show in the first mode once a query has run, each for at least so many percent of the queries.
	Plans map[string]float64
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
	var answers []harness.Answer
	for _, subject := range w.subjects[q.Zone] {
		answers = append(answers, subject.Ask(q.Query))
	}
	worst = judgeModes(reference, q, answers, want)
	mode := worst.mode
	worst.plan = func() string { return w.explain(q, mode) }
	worst.reason = fmt.Sprintf("mode %s, zone %s, binary %t: %s", w.modes[mode].Name, q.Zone, q.Binary, worst.reason)
	return worst, want
}

func (w seat) explain(q Query, mode int) string {
	return strings.Join(slices.Concat(w.subjects[q.Zone][mode].Ask(harness.Query{SQL: "EXPLAIN " + q.SQL}).Rows...), "\n")
}

// Compare runs the queries, reports each kind of difference with a shrunk example, and checks that the run was broad enough.
func (g *Generator) Compare(t *testing.T, r Run) {
	for _, fault := range g.play(t, r).report(t) {
		t.Error(fault)
	}
}

// play runs the queries. A short run can miss a share by chance, so one that does goes on with the next seeds,
// until it meets every share or is long.
func (g *Generator) play(t *testing.T, r Run) *tally {
	all := newTally(g, r.Plans)
	all.rounds = r.Rounds
	workers := make([]worker, r.Connections)
	for i := range workers {
		workers[i] = r.newWorker(t)
	}
	if len(r.Seeds) > 0 {
		all.runEach(t, workers, r.Seeds)
		return all
	}
	for goal := r.Count; goal > all.queries; {
		var seeds []uint64
		for n := all.queries; n < goal; n++ {
			seeds = append(seeds, r.Seed+uint64(n))
		}
		all.runEach(t, workers, seeds)
		if all.outcomes[differed] == 0 && slices.ContainsFunc(all.shares(), share.isMissed) {
			goal = min(2*goal, longRun)
		}
	}
	return all
}

func (all *tally) runEach(t *testing.T, workers []worker, seeds []uint64) {
	var next atomic.Int64
	var running sync.WaitGroup
	for _, w := range workers {
		running.Go(func() {
			for n := next.Add(1); n <= int64(len(seeds)); n = next.Add(1) {
				if len(seeds) == 1 {
					t.Log(all.generator.Query(seeds[0]).SQL)
				}
				all.run(t, w, seeds[n-1])
				if n%10_000 == 0 {
					t.Logf("%d queries", n)
				}
			}
		})
	}
	running.Wait()
}

// shrinkTries bounds the queries that shrinking one example takes.
const shrinkTries = 150

func (all *tally) run(t *testing.T, w worker, seed uint64) {
	g := *all.generator
	g.round = min(all.rounds, 1)
	q := g.Query(seed)
	v, want := w.try(q)
	for g.round < all.rounds && v.outcome != differed {
		g.round++
		q = g.Query(seed)
		v, want = w.try(q)
	}
	if len(all.leastPlans) > 0 {
		all.countPlan(w[0].explain(q, 0))
	}
	if !all.count(seed, q, v, want) {
		return
	}
	if v.kind[0] != ' ' { // A kind with no SQLSTATE is a crash or a time-out, which is slow to repeat.
		q = g.Shrink(seed, shrinkTries, func(simpler Query) bool {
			again, _ := w.try(simpler)
			if again.kind == v.kind {
				v = again
			}
			return again.kind == v.kind
		})
	}
	t.Logf("seed %d, %s\n%s;\n%s", seed, v.reason, q.SQL, v.plan())
}
