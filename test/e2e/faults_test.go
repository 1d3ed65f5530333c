package e2e_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

const (
	numbersCount  = 100_000
	queryCanceled = "57014"
)

// newSource makes a database with a table that outgrows any buffer on the way, and a view that never answers.
func newSource(t *testing.T, schema string) (dsn string) {
	dsn = pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, fmt.Sprintf(`CREATE SCHEMA %s; SET search_path = %[1]s;
		CREATE UNLOGGED TABLE numbers AS SELECT i AS id, md5(i::text) AS word FROM generate_series(1, %d) i;
		CREATE VIEW stuck AS SELECT 1 AS id FROM pg_sleep(600); ANALYZE`, schema, numbersCount))
	return dsn
}

// A pair is two sources. The link to flaky can be broken.
type pair struct {
	relay   *harness.Relay
	flaky   *harness.Client
	sources map[string]string
}

const flakyPassword = "not-for-messages"

func newPair(t *testing.T) pair {
	dsn := newSource(t, "flaky")
	relay := harness.NewRelay(t, dsn)
	return pair{relay: relay, flaky: harness.NewClient(t, dsn), sources: map[string]string{
		"flaky":  harness.PostgresSource("flaky", strings.Replace(relay.DSN, "@", ":"+flakyPassword+"@", 1)),
		"steady": harness.PostgresSource("steady", newSource(t, "steady")),
	}}
}

func ask(t *testing.T, conn *pgconn.PgConn, sql string) harness.Answer {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	return harness.Ask(ctx, conn, harness.Query{SQL: sql})
}

func mustCount(t *testing.T, conn *pgconn.PgConn, from string, want int) {
	t.Helper()
	if a := ask(t, conn, "SELECT count(*) FROM "+from); a.Err != nil || a.Rows[0][0] != fmt.Sprint(want) {
		t.Errorf("counting %.100s: got %v, %v; want %d", from, a.Rows, a.Err, want)
	}
}

// mustBlameFlaky then restores the source, and checks that the same connection reaches it again.
func (p pair) mustBlameFlaky(t *testing.T, conn *pgconn.PgConn, sql string) {
	t.Helper()
	a := ask(t, conn, sql)
	if !strings.HasPrefix(a.Code(), "08") || !strings.Contains(a.Err.Error(), "flaky") || strings.Contains(fmt.Sprintf("%#v", a.Err), flakyPassword) {
		t.Errorf("got %d rows and %v; want an error of class 08 that names the source and not its password", len(a.Rows), a.Err)
	}
	mustCount(t, conn, "steady.numbers", numbersCount)
	p.relay.Restore()
	eventually(t, "the source is used again", func() bool { return ask(t, conn, "SELECT id FROM flaky.numbers LIMIT 1").Err == nil })
}

func TestLostSource(t *testing.T) {
	p := newPair(t)
	server := serve(t, p.sources)
	for name, sql := range map[string]string{
		"alone":      "SELECT * FROM flaky.numbers",
		"joined":     "SELECT * FROM steady.numbers JOIN flaky.numbers USING (id)",
		"aggregated": "SELECT count(*) FROM steady.numbers s LEFT JOIN flaky.numbers f ON f.word = s.word AND f.id + s.id > 0",
	} {
		for fault, cause := range map[string]func(){"down": p.relay.Break, "cut": func() { p.relay.BreakAfter(1_000_000) }} {
			t.Run(name+"/"+fault, func(t *testing.T) {
				conn := pgtest.Connect(t, server.DSN())
				mustCount(t, conn, "flaky.numbers", numbersCount)
				cause()
				p.mustBlameFlaky(t, conn, sql)
			})
		}
	}
	t.Run("down-from-the-start", func(t *testing.T) {
		p.relay.Break()
		p.mustBlameFlaky(t, pgtest.Connect(t, serve(t, p.sources).DSN()), "SELECT * FROM flaky.numbers")
	})
}

func (p pair) awaitSleepers(t *testing.T, count string) {
	t.Helper()
	eventually(t, "the source runs "+count+" of the queries", func() bool {
		return rows(t, p.flaky, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")[0][0] == count
	})
}

// cancelWhen runs a query and cancels it once wait returns.
func cancelWhen(t *testing.T, conn *pgconn.PgConn, sql string, wait func()) {
	t.Helper()
	answer := make(chan harness.Answer, 1)
	go func() { answer <- ask(t, conn, sql) }()
	wait()
	if err := conn.CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	if a := <-answer; a.Code() != queryCanceled {
		t.Errorf("got %v, want SQLSTATE %s", a.Err, queryCanceled)
	}
	mustCount(t, conn, "flaky.numbers", numbersCount)
}

func TestCancel(t *testing.T) {
	p := newPair(t)
	server := serve(t, p.sources)
	for name, sql := range map[string]string{
		"alone": "SELECT * FROM flaky.stuck", "joined": "SELECT * FROM steady.numbers JOIN flaky.stuck USING (id)",
		"looked-up": "/*+ join(lookup) */ SELECT * FROM steady.numbers n LEFT JOIN flaky.stuck USING (id) WHERE n.id = 1",
	} {
		t.Run("source/"+name, func(t *testing.T) {
			cancelWhen(t, pgtest.Connect(t, server.DSN()), sql, func() { p.awaitSleepers(t, "1") })
			p.awaitSleepers(t, "0")
		})
		t.Run("lost-client/"+name, func(t *testing.T) {
			conn := pgtest.Connect(t, server.DSN())
			conn.Frontend().SendQuery(&pgproto3.Query{String: sql})
			if err := conn.Frontend().Flush(); err != nil {
				t.Fatal(err)
			}
			p.awaitSleepers(t, "1")
			if err := conn.Conn().Close(); err != nil {
				t.Fatal(err)
			}
			p.awaitSleepers(t, "0")
		})
	}
	t.Run("engine", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("processor time is read from Linux's /proc")
		}
		const endless = `SELECT count(*) FROM flaky.numbers a, steady.numbers b, generate_series(1, 1000) c WHERE (a.id + b.id + c) % 7 = 3`
		start := server.CPUTime(t)
		cancelWhen(t, pgtest.Connect(t, server.DSN()), endless, func() {
			eventually(t, "the engine is busy", func() bool { return server.CPUTime(t) > start+time.Second })
		})
		eventually(t, "the engine is idle", func() bool {
			before := server.CPUTime(t)
			time.Sleep(time.Second)
			return server.CPUTime(t) <= before+20*time.Millisecond
		})
	})
}

func TestOneSourceConnectionServesManySelfJoins(t *testing.T) {
	const clients = 8
	server := serve(t, map[string]string{
		"narrow": harness.PostgresSource("narrow", newSource(t, "narrow"), "max_connections: 1"),
		"tight":  harness.PostgresSource("tight", newSource(t, "tight"), "max_connections: 1"),
	})
	joins := []string{
		"narrow.numbers a JOIN narrow.numbers b USING (id) JOIN narrow.numbers c USING (id)",
		"narrow.numbers a JOIN tight.numbers b USING (id) JOIN narrow.numbers c ON c.word = b.word",
		"tight.numbers a JOIN narrow.numbers b USING (id) JOIN tight.numbers c ON c.word = b.word",
	}
	var running sync.WaitGroup
	for i := range clients {
		conn := pgtest.Connect(t, server.DSN())
		if err := ask(t, conn, harness.Pushdown[i%2].Set).Err; err != nil {
			t.Fatal(err)
		}
		running.Go(func() {
			for j := range joins {
				mustCount(t, conn, joins[(i+j)%len(joins)], numbersCount)
			}
		})
	}
	running.Wait()
}
