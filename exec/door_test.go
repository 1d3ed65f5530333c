package exec_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/planner/plan"
)

// fakeCaches answer every query from source b. They are their own Choice.
type fakeCaches struct {
	query *plan.Query
	// damaged is how many more evictions will find something.
	damaged, chosen int
	isHeld          bool
}

func (*fakeCaches) Remember(ctx context.Context, r exec.Request, run func(context.Context, exec.Request) (*exec.Result, error)) (*exec.Result, error) {
	return run(ctx, r)
}

func (c *fakeCaches) Choose(context.Context, exec.Request) exec.Choice {
	c.chosen, c.isHeld = c.chosen+1, true
	return c
}

func (c *fakeCaches) Evict(error) bool {
	c.damaged--
	return c.isHeld && c.damaged >= 0
}

func (*fakeCaches) Explain(exec.Request, exec.Choice) []string { return []string{"Cache: read"} }
func (c *fakeCaches) Query() (*plan.Query, exec.Reader)        { return c.query, nil }
func (*fakeCaches) Name() string                               { return "" }
func (*fakeCaches) Notes() []string                            { return nil }
func (*fakeCaches) Annotate(err error) error                   { return err }
func (c *fakeCaches) Release()                                 { c.isHeld = false }

func TestTriesWithCaches(t *testing.T) {
	const fromSource, fromCache, always = 10, 3, 1000
	damage, refusal := sqlerr.New(sqlerr.IOError, "bad block"), sqlerr.Unsupported("this")
	for name, c := range map[string]struct {
		failure           error
		failures, damaged int
		isSnapshot        bool
		// rows is 0 where the query fails.
		rows, chosen int
	}{
		"no failure":            {rows: fromCache, chosen: 1},
		"one damaged file":      {failure: damage, failures: 1, damaged: 1, rows: fromCache, chosen: 2},
		"endless damage":        {failure: damage, failures: always, damaged: always, rows: fromSource, chosen: 8},
		"nothing to evict":      {failure: damage, failures: always, chosen: 1},
		"a refusal":             {failure: refusal, failures: always, rows: fromSource, chosen: 1},
		"damage in a snapshot":  {failure: damage, failures: 1, damaged: 1, isSnapshot: true, chosen: 1},
		"refusal in a snapshot": {failure: refusal, failures: 1, isSnapshot: true, chosen: 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, twoSources, fromSource)
			// The failure comes with the first batch, as a damaged file's does.
			w.b.OnBatch = func(int) error {
				if len(w.b.Queries()) <= c.failures {
					return c.failure
				}
				return nil
			}
			caches := &fakeCaches{query: w.request("SELECT id FROM b.t").Query, damaged: c.damaged}
			request := w.request("SELECT id FROM a.t")
			request.Caches, request.Transaction = caches, exec.NewTransaction(c.isSnapshot)
			switch result, err := w.executor.Run(t.Context(), request); {
			case err == nil && caches.isHeld != (c.rows == fromCache):
				t.Errorf("while the rows are open, the caches are held: %t", caches.isHeld)
				fallthrough
			case err == nil:
				w.expectRows(result, c.rows)
			case c.rows > 0 || !sqlerr.Is(err, sqlerr.From(c.failure).Code):
				t.Errorf("got %v", err)
			}
			request.Transaction.End(t.Context())
			if caches.chosen != c.chosen || caches.isHeld {
				t.Errorf("the caches were chosen %d times, and are still held: %t", caches.chosen, caches.isHeld)
			}
			w.expectIdle()
		})
	}
}

func TestNoSecondTryOnceARowIsOut(t *testing.T) {
	w := newWorld(t, twoSources, 10)
	w.b.OnBatch = func(sent int) error {
		if sent > 0 {
			return sqlerr.New(sqlerr.IOError, "bad block")
		}
		return nil
	}
	caches := &fakeCaches{query: w.request("SELECT id FROM b.t").Query, damaged: 1}
	request := w.request("SELECT id FROM a.t")
	request.Caches = caches
	if _, err := w.count(w.start(request)); !sqlerr.Is(err, sqlerr.IOError) || caches.chosen != 1 || caches.damaged != 0 {
		t.Errorf("got %v, with %+v", err, caches)
	}
}

func TestExplainPlansWhatWouldRun(t *testing.T) {
	w := newWorld(t, twoSources, 10)
	for _, analyze := range []bool{false, true} {
		caches := &fakeCaches{query: w.request("SELECT id FROM b.t").Query}
		request := w.request("SELECT id FROM a.t")
		request.Caches = caches
		lines, err := w.executor.Explain(t.Context(), request, analyze)
		w.must(err)
		text := strings.Join(lines, "\n")
		if !strings.Contains(text, "remote b") || !strings.HasSuffix(text, "Cache: read") || strings.Contains(text, "Rows: 3") != analyze || caches.isHeld {
			t.Errorf("got %s", text)
		}
	}
}

const join = "SELECT x.id FROM a.t x JOIN b.t y ON x.n = y.n ORDER BY 1"

// The fake's connections make no temporary tables.
func TestFailedShipJoinIsPlannedAgain(t *testing.T) {
	w := newWorld(t, twoSources, 5000).withEngine()
	request := w.request(join)
	request.Join = "ship"
	lines, err := w.executor.Explain(t.Context(), request, false)
	if text := strings.Join(lines, "\n"); err != nil || !strings.Contains(text, "ship") {
		t.Fatalf("the first plan ships nothing: %s, %v", text, err)
	}
	w.expectRows(w.start(request), 3)
	w.expectIdle()
}

func TestFailureOfTheCluster(t *testing.T) {
	for code, runsHere := range map[sqlerr.Code]bool{sqlerr.ConnectionFailure: true, sqlerr.DivisionByZero: false, sqlerr.QueryCanceled: false} {
		w := newWorld(t, withCluster, 10).withEngine()
		w.cluster.OnQuery = func(string) error { return sqlerr.New(code, "it failed") }
		result, err := w.executor.Run(t.Context(), w.request(join))
		if err == nil {
			w.expectRows(result, 3)
		}
		if (err == nil) != runsHere || len(w.cluster.Queries()) != 1 {
			t.Errorf("after %s: got %v, and the cluster was sent %q", code, err, w.cluster.Queries())
		}
		w.expectIdle()
	}
}

func TestBindJoinSendsTheKeysThatItHas(t *testing.T) {
	for keys, sent := range map[int]int{3: 1, 0: 0} {
		w := newWorld(t, twoSources, 100_000).withEngine()
		w.b.Rows = keys
		request := w.request(join)
		request.Join = "bind"
		w.expectRows(w.start(request), keys)
		if queries := w.a.Queries(); len(queries) != sent || sent > 0 && !regexp.MustCompile(`IN \('1'.*'2'.*'3'`).MatchString(queries[0]) {
			t.Errorf("with %d keys, a was sent %q", keys, queries)
		}
		w.expectIdle()
	}
}
