package registry

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/planner/plan"
)

func TestASourceThatGoesIsDownWithinTenSeconds(t *testing.T) {
	for how, leave := range map[string]func(*world, *Source){
		"drops and refuses": func(w *world, _ *Source) { w.b.setDown(true) },
		"drops and hangs":   func(w *world, _ *Source) { w.b.with(func() { w.b.life, w.b.delay = w.b.life+1, time.Hour }) },
		"fails a query": func(w *world, s *Source) {
			w.b.with(func() { w.b.down = true })
			_ = s.WrapError(sqlerr.New(sqlerr.ConnectionFailure, "gone"))
		},
	} {
		t.Run(how, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t)
				r := w.open(twoSources + "    max_connections: 1")
				leave(w, r.Snapshot().Source("b"))
				time.Sleep(10 * time.Second)
				if health := r.Health(); health[0].Outage != nil || health[1].Outage == nil {
					t.Errorf("the health is %+v", health)
				}
			})
		})
	}
}

func TestAnIdleSourceIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		r := w.open(twoSources)
		began := time.Now()
		expect := func(dialed, open int, reachedBy time.Time) {
			t.Helper()
			time.Sleep(time.Minute)
			h := r.Health()[1]
			w.b.with(func() {
				if w.b.dialed != dialed || w.b.open != open || w.b.described != 1 || h.Outage != nil || h.Reached.Before(began) || h.Reached.After(reachedBy) {
					t.Errorf("dialed %d, open %d, described %d: %+v", w.b.dialed, w.b.open, w.b.described, h)
				}
			})
		}
		expect(1, 1, began)
		// A server that drops what is idle gets one login, which is not kept.
		w.b.setDown(false)
		expect(2, 0, time.Now().Add(time.Second))

		w.b.setDown(true)
		w.expectDown(r.CheckSource(t.Context(), "b"))
		if r.Health()[1].Outage == nil {
			t.Error("a check that failed leaves the source up")
		}
		w.b.setDown(false)
		if err := r.CheckSource(t.Context(), "b"); err != nil || r.Health()[1].Outage != nil {
			t.Errorf("a check leaves the source down: %v", err)
		}
	})
}

func TestADormantSourceGetsNothingUntilItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		r := w.open(twoSources)
		s := r.Snapshot().Source("b")
		expect := func(described, open int) {
			t.Helper()
			w.b.with(func() {
				if w.b.described != described || w.b.open != open {
					t.Errorf("described %d times, and %d are open; want %d and %d", w.b.described, w.b.open, described, open)
				}
			})
		}
		time.Sleep(21 * time.Minute)
		expect(1, 0)

		// A new column does not spoil the plan of the first query. A source in use is discovered on time.
		w.b.with(func() { w.b.tables["orders"] = "id total tax" })
		w.acquire(s).Release()
		if expect(2, 1); len(w.table(r, "b.orders").Columns) != 3 {
			t.Error("the new column is not served")
		}
		time.Sleep(time.Hour)
		expect(3, 0)

		// Another key does, also for a plan that would take no connection.
		old := r.Snapshot()
		scan := &plan.Scan{Table: w.table(r, "b.orders")}
		w.b.with(func() { w.b.tables["orders"] = "total id tax" })
		if err := old.Resume(t.Context(), scan); !sqlerr.Is(err, "40001") || !errors.Is(err, ErrOutdated) {
			t.Errorf("got %v", err)
		}
		if err := r.Snapshot().Resume(t.Context(), &plan.Scan{Table: w.table(r, "b.orders")}); err != nil {
			t.Error(err)
		}
		// A statement that does not read the changed table goes on.
		other := *scan.Table
		other.Remote = []string{"elsewhere"}
		if err := old.Resume(t.Context(), &plan.Scan{Table: &other}); err != nil {
			t.Error(err)
		}
	})
}

func TestAScheduleOrAFedCacheKeepsASourceDiscovered(t *testing.T) {
	for keys, want := range map[string]int{
		"    discover_every: 5m":                                            5,
		"tables: {b.orders: {cache: {refresh: changes}}}":                   5,
		"tables: {b.orders: {cache: {refresh: manual}}}\ncache_store: both": 5,
		"tables: {b.orders: {cache: {refresh: manual}}}":                    1,
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			w.open(twoSources + keys)
			time.Sleep(21 * time.Minute)
			w.b.with(func() {
				if w.b.described != want {
					t.Errorf("with %s: described %d times", keys, w.b.described)
				}
			})
		})
	}
}

func TestARefusedPasswordWaitsForALongPauseOrAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.b.refuses = true
		r := w.open(twoSources)
		expect := func(dialed int) {
			t.Helper()
			if _, err := r.Snapshot().Source("b").Acquire(t.Context()); !sqlerr.Is(err, sqlerr.UnableToConnect) {
				t.Errorf("got %v", err)
			}
			w.b.with(func() {
				if w.b.dialed != dialed {
					t.Errorf("%d logins, want %d", w.b.dialed, dialed)
				}
			})
		}
		time.Sleep(10 * time.Minute)
		expect(1)
		time.Sleep(time.Hour)
		expect(2)

		w.b.with(func() { w.b.refuses = false })
		next, err := r.Next(t.Context(), r.Catalog(), time.Second)
		if err != nil {
			t.Fatal(err)
		}
		defer next.Close()
		w.acquire(next.Snapshot().Source("b")).Release()
	})
}

func TestASlowSourceIsDiscoveredInTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.b.slowness = 3 * time.Minute
		began := time.Now()
		r := w.open(twoSources)
		if took := time.Since(began); took > time.Minute {
			t.Errorf("the start took %s", took)
		}
		time.Sleep(6 * time.Minute)
		if health := r.Health(); health[1].Outage != nil {
			t.Errorf("the health is %+v", health)
		}
		w.table(r, "b.orders")
	})
}
