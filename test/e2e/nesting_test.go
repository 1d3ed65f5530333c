package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/nesting"
	"github.com/pgweave/pgweave/test/pgtest"
)

// A nest serves the tables of package nesting under a cap on its memory. The schemas a and b are PostgreSQL sources, and duck is
// a DuckDB file with the table of b.
type nest struct {
	*harness.Server
	reference *harness.Client
}

func newNest(t testing.TB, limitMB int, others map[string]func(dsn string) string) nest {
	if runtime.GOOS != "linux" {
		t.Skip("it reads the server's memory and processor time from /proc")
	}
	dsn := pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, nesting.Tables+"; CREATE SCHEMA duck; CREATE TABLE duck.u AS TABLE b.u; CREATE TABLE duck.t AS TABLE a.t")
	sources := map[string]string{"a": harness.PostgresSource("a", dsn), "b": harness.PostgresSource("b", dsn)}
	for name, load := range others {
		sources[name] = load(dsn)
	}
	server := harness.Serve(t, harness.Binary(t), harness.Catalog(sources)+fmt.Sprintf("\nlimits: {memory: %dMB}\n", limitMB))
	server.CapMemory(t, harness.MemoryBoundMB(limitMB))
	return nest{server, harness.NewClient(t, dsn, "SET jit = off", "SET join_collapse_limit = 1", "SET from_collapse_limit = 1")}
}

func newNestWithDuckDB(t *testing.T, limitMB int) nest {
	return newNest(t, limitMB, map[string]func(string) string{"duck": func(dsn string) string { return duckDBKind.Load(t, "duck", dsn) }})
}

// placements has the ways to spread a query's two tables over sources.
var placements = map[string]func(f nesting.Form, n int) string{
	"two sources": func(f nesting.Form, n int) string { return f.SQL(n, "b") },
	"duckdb":      func(f nesting.Form, n int) string { return strings.ReplaceAll(f.SQL(n, "duck"), "a.t", "duck.t") },
}

// someForms returns every form for a thorough run, and otherwise a few that the seed picks.
func someForms(dice *rand.Rand, few int) []nesting.Form {
	forms := slices.Clone(nesting.Forms)
	if *thorough {
		return forms
	}
	dice.Shuffle(len(forms), func(i, j int) { forms[i], forms[j] = forms[j], forms[i] })
	return forms[:few]
}

func formNamed(name string) nesting.Form {
	return nesting.Forms[slices.IndexFunc(nesting.Forms, func(f nesting.Form) bool { return f.Name == name })]
}

func (n nest) mustAgree(t *testing.T, client *harness.Client, sql string) {
	t.Helper()
	q := harness.Query{SQL: sql}
	if difference := q.Difference(client.Ask(q), n.reference.Ask(q)); difference != "" {
		t.Errorf("%.500s\nin: %.1000s", difference, sql)
	}
}

func TestNestingIsAnswered(t *testing.T) {
	t.Parallel()
	// The engine takes some 4 MB for each join, and cannot cut into pieces a statement that a duckdb source runs whole.
	nests := map[string]nest{"two sources": newNestWithDuckDB(t, 256)}
	if *thorough {
		nests["duckdb"] = newNestWithDuckDB(t, 1024)
	}
	forms := nesting.Forms
	if !*thorough {
		// These need each way in which a statement is reshaped for the engine.
		forms = nil
		for _, name := range []string{"nested between", "and", "distinct aggregates", "unequal exists", "tables without an order"} {
			forms = append(forms, formNamed(name))
		}
	}
	for _, form := range forms {
		for placement, n := range nests {
			t.Run(form.Name+"/"+placement, func(t *testing.T) { n.mustAgree(t, n.Client(t), placements[placement](form, form.Usual)) })
		}
	}
}

// The engine takes some 4 MB for each join, however few its rows, so these do not fit in one piece.
func TestNestingOfJoinsFitsInLittleMemory(t *testing.T) {
	t.Parallel()
	n := newNest(t, 64, nil)
	client := n.Client(t, "SET pgweave.join = distributed")
	for _, name := range []string{"joins", "left joins", "chain of joining ctes"} {
		n.mustAgree(t, client, formNamed(name).SQL(50, "b"))
	}
}

func TestNestingIsRefusedAtItsLimits(t *testing.T) {
	t.Parallel()
	client := newNest(t, 256, nil).Client(t)
	for name, size := range map[string]int{"unequal exists": 151, "joins": 601, "grouping sets": 1000, "in list": 500_000} {
		if a := client.Ask(harness.Query{SQL: formNamed(name).SQL(size, "b")}); a.Code() != "54001" {
			t.Errorf("%s of size %d: got %v, want 54001", name, size, a.Err)
		}
	}
}

// TestNestingStops ends queries far above their usual size, at a moment and in a way that the seed picks.
func TestNestingStops(t *testing.T) {
	t.Parallel()
	n := newNestWithDuckDB(t, 256)
	for _, form := range someForms(rand.New(rand.NewPCG(*seed, 0)), 6) {
		for _, times := range []int{2, 4, 9, 30} {
			dice := rand.New(rand.NewPCG(*seed, uint64(times*len(form.SQL(1, "b")))))
			if !*thorough && times != 4 {
				continue
			}
			placement := []string{"two sources", "duckdb"}[dice.IntN(2)]
			way := []string{"cancel", "terminate", "time-out"}[dice.IntN(3)]
			after := time.Duration(20+dice.IntN(300)) * time.Millisecond
			t.Run(fmt.Sprintf("%s/%d/%s/%s", form.Name, times*form.Usual, placement, way), func(t *testing.T) {
				if spent := n.stop(t, placements[placement](form, times*form.Usual), way, after); spent > time.Second {
					t.Errorf("the server computed for %s more", spent)
				}
			})
		}
	}
}

// stop ends a query once the server has computed for a while, and returns the processor time that it takes from then on.
func (n nest) stop(t *testing.T, sql, way string, after time.Duration) time.Duration {
	conn, other := pgtest.Connect(t, n.DSN()), pgtest.Connect(t, n.DSN())
	if way == "time-out" {
		ask(t, conn, fmt.Sprint("SET statement_timeout = ", after.Milliseconds()))
	}
	ctx, giveUp := context.WithTimeout(t.Context(), 2*time.Minute)
	defer giveUp()
	began, answers := n.CPUTime(t), make(chan harness.Answer, 1)
	go func() { answers <- harness.Ask(ctx, conn, harness.Query{SQL: sql}) }()
	for len(answers) == 0 && n.CPUTime(t)-began < after {
		time.Sleep(5 * time.Millisecond)
	}
	told := n.CPUTime(t)
	if len(answers) == 0 {
		tellToStop(t, conn, other, way)
	}
	a := <-answers
	if code := a.Code(); a.Err != nil && !slices.Contains([]string{"57014", "57P01", "54000", "54001", "54011", "53200"}, code) {
		t.Errorf("%.300s", a.Err)
	}
	// An answer may go out before the work has ended.
	for last := time.Duration(0); n.CPUTime(t) > last; time.Sleep(50 * time.Millisecond) {
		last = n.CPUTime(t)
	}
	return n.CPUTime(t) - told
}

func tellToStop(t *testing.T, conn, other *pgconn.PgConn, way string) {
	var err error
	switch way {
	case "cancel":
		err = conn.CancelRequest(t.Context())
	case "terminate":
		err = ask(t, other, fmt.Sprintf("SELECT pg_terminate_backend(%d)", conn.PID())).Err
	}
	if err != nil {
		t.Error(err)
	}
}

// BenchmarkNestingGrowth compares the server's processor time for a query with that for one a tenth of its size.
func BenchmarkNestingGrowth(b *testing.B) {
	const mostGrowth = 20
	n := newNest(b, 256, nil)
	client, runs := n.Client(b), 0
	timeOf := func(b *testing.B, sql string) time.Duration {
		began, first := n.CPUTime(b), runs
		for n.CPUTime(b)-began < 400*time.Millisecond {
			// The comment keeps the server from reusing a plan.
			runs++
			if a := client.Ask(harness.Query{SQL: fmt.Sprintf("%s -- %d", sql, runs)}); a.Err != nil {
				b.Fatal(a.Err)
			}
		}
		return (n.CPUTime(b) - began) / time.Duration(runs-first)
	}
	for _, c := range []struct {
		verb, form string
		size       int
		most       time.Duration
	}{
		{"", "case of a case", 300, time.Second},
		{"", "case of a subquery", 500, time.Second},
		{"", "nested between", 10, time.Second},
		{"", "nested between", 100, time.Second},
		{"", "searched case", 10_000, 2 * time.Second},
		{"", "exists", 60, time.Second},
		{"", "exists", 600, time.Second},
		{"", "unequal exists", 60, time.Second},
		{"EXPLAIN ", "joins", 300, time.Second / 2},
		{"EXPLAIN ", "joins", 600, time.Second},
		{"EXPLAIN ", "chain of ctes", 300, time.Second / 2},
	} {
		b.Run(fmt.Sprint(c.verb, c.form, "/", c.size), func(b *testing.B) {
			form := formNamed(c.form)
			small, large := timeOf(b, c.verb+form.SQL(c.size/10, "b")), timeOf(b, c.verb+form.SQL(c.size, "b"))
			growth := float64(large) / float64(small)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(large.Seconds()*1000, "cpu-ms")
			b.ReportMetric(growth, "times-a-tenth")
			if growth > mostGrowth || large > c.most {
				b.Errorf("it takes %s, which is %.0f times as long as a tenth of it", large, growth)
			}
		})
	}
	b.Logf("the server's peak was %d MB", n.PeakMB(b))
}

// TestNestingOfSharedSubqueries draws subqueries that can share a read, over keys and values with NULLs, repeats and gaps.
func TestNestingOfSharedSubqueries(t *testing.T) {
	t.Parallel()
	n := newNest(t, 256, nil)
	dice := rand.New(rand.NewPCG(*seed, 0))
	pick := func(choices ...string) string { return choices[dice.IntN(len(choices))] }
	queries := 25
	if *thorough {
		queries = 200
	}
	var clients []*harness.Client
	for _, mode := range slices.Concat(harness.Pushdown, harness.Strategies) {
		clients = append(clients, n.Client(t, mode.Set))
	}
	for range queries {
		key := pick("u.k = t.k", "t.n = u.n", "u.k = t.k AND u.n = t.n", "u.id::bigint = t.n", "u.n % 2 = t.n", "u.k::text = t.n::text")
		test := func() string {
			rows := "FROM b.u WHERE " + key + pick("", "", " AND u.n > 0", " AND u.id < 7", " AND u.n IS NULL", " AND u.id > 99", " AND u.id <> t.id", " AND u.n <> 0 AND 6 / u.n > 3")
			return pick(
				"EXISTS (SELECT "+rows+")", "NOT EXISTS (SELECT "+rows+")",
				pick("t.n", "t.k", "t.n % 3")+pick(" IN", " NOT IN")+" (SELECT "+pick("n", "id", "nullif(k, 1)", "2")+" "+rows+")",
				"(SELECT "+pick("count(*)", "count(n) + t.k", "count(DISTINCT n)", "sum(n)", "avg(id)", "coalesce(max(n), 5)", "min(id) FILTER (WHERE n > 0)")+" "+rows+") > 1",
				"CASE WHEN t.n <> 0 THEN EXISTS (SELECT FROM b.u WHERE u.k = 4 / t.n) END",
			)
		}
		sql := pick(
			fmt.Sprintf("SELECT id, %s, %s, %s, %s FROM a.t", test(), test(), test(), test()),
			fmt.Sprintf("SELECT id FROM a.t WHERE %s AND %s", test(), test()),
			fmt.Sprintf("SELECT id FROM a.t WHERE %s AND (%s OR %s)", test(), test(), test()),
			fmt.Sprintf("SELECT k, count(*) FILTER (WHERE %s), count(%s), bool_and(%s) FROM a.t GROUP BY k", test(), test(), test()),
		)
		for _, client := range clients {
			n.mustAgree(t, client, sql)
		}
	}
}
