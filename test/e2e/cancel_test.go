package e2e_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// An endless is a database with the table e.t, of which a join with itself runs whole in a source and for hours.
type endless struct{ reference string }

func newEndless(t *testing.T) endless {
	e := endless{reference: pgtest.NewDatabase(t)}
	pgtest.Exec(t, e.reference, "CREATE SCHEMA e; CREATE TABLE e.t AS SELECT generate_series(1, 500) AS n; ANALYZE")
	return e
}

// isAtWork asks the PostgreSQL that the stand-ins run on too, which no other test may be using.
func (e endless) isAtWork(t *testing.T) func(*harness.Server) bool {
	client := harness.NewClient(t, e.reference)
	return func(*harness.Server) bool {
		return len(rows(t, client, `SELECT FROM pg_stat_activity
			WHERE state = 'active' AND backend_type = 'client backend' AND query_start < now() - interval '300 ms'`)) > 0
	}
}

func (e endless) check(t *testing.T, entry string, isAtWork func(*harness.Server) bool) {
	server := serve(t, map[string]string{"e": entry})
	const sql = "SELECT count(*) FROM e.t a JOIN e.t b ON a.n <> b.n JOIN e.t c ON b.n <> c.n JOIN e.t d ON c.n <> d.n JOIN e.t f ON d.n <> f.n"
	endInEachWay(t, server, sql, func() bool { return isAtWork(server) })
}

// endInEachWay logs how long the work outlasts each way in which a statement can end.
func endInEachWay(t *testing.T, server *harness.Server, sql string, isAtWork func() bool) {
	const timeout = 2 * time.Second
	for cause, end := range map[string]func(conn *pgconn.PgConn, sent time.Time) error{
		"a cancel":      func(conn *pgconn.PgConn, _ time.Time) error { return conn.CancelRequest(t.Context()) },
		"a lost client": func(conn *pgconn.PgConn, _ time.Time) error { return conn.Conn().Close() },
		"a time-out": func(_ *pgconn.PgConn, sent time.Time) error {
			time.Sleep(time.Until(sent.Add(timeout)))
			return nil
		},
	} {
		conn, sent := pgtest.Connect(t, server.DSN()), time.Time{}
		if cause == "a time-out" {
			ask(t, conn, fmt.Sprint("SET statement_timeout = ", timeout.Milliseconds()))
		}
		eventually(t, "the source is at work", func() bool {
			// A slow machine may let a time-out pass unseen.
			if sent.IsZero() || cause == "a time-out" && time.Since(sent) > timeout {
				conn.Frontend().SendQuery(&pgproto3.Query{String: sql})
				if sent = time.Now(); conn.Frontend().Flush() != nil {
					t.Fatal("the query cannot be sent")
				}
			}
			return isAtWork()
		})
		if err := end(conn, sent); err != nil {
			t.Fatal(err)
		}
		ended := time.Now()
		eventually(t, "the work is gone after "+cause, func() bool { return !isAtWork() })
		t.Logf("gone %s after %s", time.Since(ended).Round(time.Millisecond), cause)
	}
}

func TestWorkEndsInEachKindOfSource(t *testing.T) {
	t.Run("postgres", func(t *testing.T) {
		e := newEndless(t)
		e.check(t, harness.PostgresSource("e", e.reference), e.isAtWork(t))
	})
	if !*thorough {
		return
	}
	for _, v := range []vendor{mssqlVendor, hanaVendor, redshiftVendor} {
		t.Run(v.name, func(t *testing.T) {
			e := newEndless(t)
			e.check(t, v.open(t).load(t, "e", e.reference), e.isAtWork(t))
		})
	}
	for kind, load := range map[string]func(*testing.T, string, string) string{"duckdb": duckDBKind.Load, "files": filesKind.Load} {
		t.Run(kind, func(t *testing.T) {
			if runtime.GOOS != "linux" {
				t.Skip("processor time is read from Linux's /proc")
			}
			e := newEndless(t)
			e.check(t, load(t, "e", e.reference), func(server *harness.Server) bool {
				before := server.CPUTime(t)
				time.Sleep(300 * time.Millisecond)
				return server.CPUTime(t) > before+20*time.Millisecond
			})
		})
	}
}
