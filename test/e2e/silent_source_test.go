package e2e_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

func TestConnectionsThatDiedInThePoolAreReplaced(t *testing.T) {
	t.Parallel()
	dsn := newBusyDatabases(t, 100)[0]
	relay := harness.NewRelay(t, dsn)
	client := serve(t, map[string]string{"a": harness.PostgresSource("a", relay.DSN, "writable: true")}).Client(t)
	for _, sql := range []string{
		"SELECT count(*) FROM a.facts", "/*+ pushdown(off) */ SELECT count(*) FROM a.facts JOIN a.kinds USING (kind)",
		"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM a.facts; COMMIT", "UPDATE a.facts SET id = id + 1000",
	} {
		rows(t, client, "/*+ pushdown(off) */ SELECT FROM a.kinds x, a.kinds y, a.kinds z, a.kinds w")
		relay.ForgetLinks()
		wantCode(t, client, "", sql)
	}
	wantRows(t, client, "[[1001]]", "SELECT min(id) FROM a.facts")
}

func TestConnectionsThatWentSilentInThePoolAreReplaced(t *testing.T) {
	t.Parallel()
	dsn := newBusyDatabases(t, 100)[0]
	pgtest.Exec(t, dsn, "CREATE SEQUENCE a.runs; CREATE VIEW a.slow AS SELECT nextval('a.runs') FROM pg_sleep(1.3)")
	relay := harness.NewRelay(t, dsn)
	client := serve(t, map[string]string{"a": harness.PostgresSource("a", relay.DSN, "writable: true")}).Client(t)
	for _, sql := range []string{"SELECT count(*) FROM a.facts", "UPDATE a.facts SET id = id + 1000"} {
		rows(t, client, busyPoint)
		relay.SilenceLinks()
		wantCode(t, client, "", sql)
	}
	wantRows(t, client, "[[1001]]", "SELECT min(id) FROM a.facts")
	// A statement that is merely slow is sent once.
	wantRows(t, client, "[[1]]", "TABLE a.slow")
}

// The write reaches the source, whose answer is held up. Its statement ends without that answer, and a rollback still undoes it.
func TestCanceledWriteDoesNotWaitForItsSource(t *testing.T) {
	t.Parallel()
	dsns := newBusyDatabases(t, 10)
	relay := harness.NewRelay(t, dsns[0])
	s := newBusyServer(t, [2]string{relay.DSN, dsns[1]}, "")
	conn := s.connect()
	s.must(conn, "BEGIN; DELETE FROM a.kinds WHERE kind = 0; SAVEPOINT s; DELETE FROM a.kinds WHERE kind = 1; SET LOCAL statement_timeout = 100")
	relay.Stall()
	if a := ask(t, conn, "DELETE FROM a.kinds RETURNING kind"); a.Code() != queryCanceled {
		t.Errorf("got %v", a.Err)
	}
	relay.Restore()
	// On a slow machine the connector may have given up the connection by now. Then nothing is kept.
	want := "[[11]]"
	if a := ask(t, conn, "ROLLBACK TO s"); a.Code() == "08006" {
		want = "[[12]]"
	}
	s.must(conn, "COMMIT")
	wantRows(t, s.Client(t), want, "SELECT count(*) FROM a.kinds")
}

// preparedPoint is prepared at its source too from its third run on, and then runs on the session's own goroutine.
const preparedPoint = "SELECT name FROM a.kinds WHERE kind = $1"

func TestPreparedStatementEndsWhenItsSourceWaitsOrIsSilent(t *testing.T) {
	t.Parallel()
	dsn := newBusyDatabases(t, 1)[0]
	relay, locker := harness.NewRelay(t, dsn), harness.NewClient(t, dsn)
	client := serve(t, map[string]string{"a": harness.PostgresSource("a", relay.DSN, "max_connections: 1")}).Client(t)
	rows(t, client, "PREPARE p AS "+preparedPoint+"; EXECUTE p(1); EXECUTE p(2); EXECUTE p(3)")
	want := fmt.Sprint(rows(t, locker, strings.Replace(preparedPoint, "$1", "1", 1)))
	for _, fault := range []struct{ begin, end func() }{
		{func() { rows(t, locker, "BEGIN; LOCK a.kinds") }, func() { rows(t, locker, "COMMIT") }},
		{relay.Stall, relay.Restore},
	} {
		fault.begin()
		wantCode(t, client, queryCanceled, "SET statement_timeout = 100; EXECUTE p(1)")
		fault.end()
		eventually(t, "the statement runs again", func() bool { return fmt.Sprint(client.Ask(harness.Query{SQL: "EXECUTE p(1)"}).Rows) == want })
	}
}

// BenchmarkSilentSource times how soon statements end whose source has begun to drop packets.
func BenchmarkSilentSource(b *testing.B) {
	const timeout, most = 200 * time.Millisecond, time.Second
	dsns := newBusyDatabases(b, 1000)
	for name, c := range map[string]struct{ before, sql, code string }{
		"read":           {busyPoint, busyPoint, queryCanceled},
		"prepared":       {"PREPARE p AS " + preparedPoint + "; EXECUTE p(1); EXECUTE p(2); EXECUTE p(3)", "EXECUTE p(4)", queryCanceled},
		"join":           {busyJoin, busyJoin, queryCanceled},
		"begin":          {busyPoint + "; COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ", busyPoint, queryCanceled},
		"in-transaction": {"BEGIN; UPDATE a.kinds SET name = name", busyPoint, queryCanceled},
		"write":          {"BEGIN; UPDATE a.kinds SET name = name", "UPDATE a.kinds SET name = name", queryCanceled},
		"insert":         {"BEGIN; UPDATE a.kinds SET name = name", "INSERT INTO a.kinds TABLE b.kinds", queryCanceled},
		"savepoint":      {"BEGIN; UPDATE a.kinds SET name = name; SAVEPOINT s", "DELETE FROM a.kinds", queryCanceled},
		"ddl":            {"BEGIN; UPDATE a.kinds SET name = name", "CREATE TABLE a.made (n int)", queryCanceled},
		"rollback":       {"BEGIN; UPDATE a.kinds SET name = name", "ROLLBACK", ""},
	} {
		b.Run(name, func(b *testing.B) {
			relay := harness.NewRelay(b, dsns[0])
			s := newBusyServer(b, [2]string{relay.DSN, dsns[1]}, "")
			conn := s.connect()
			s.must(conn, "SET statement_timeout = 200")
			s.must(conn, c.before)
			relay.Stall()
			defer relay.Restore()
			began := time.Now()
			err := conn.Exec(b.Context(), c.sql).Close()
			s.must(conn, "ROLLBACK")
			took := time.Since(began)
			if c.code != "" {
				took -= timeout
			}
			if b.ReportMetric(float64(took.Milliseconds()), "ms"); codeOf(err) != c.code || took > most {
				b.Errorf("got %v after %s", err, took)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func TestSecondSignalEndsTheProcess(t *testing.T) {
	t.Parallel()
	relay := harness.NewRelay(t, newBusyDatabases(t, 1)[0])
	server := serve(t, map[string]string{"a": harness.PostgresSource("a", relay.DSN, "writable: true")})
	rows(t, server.Client(t), "BEGIN; UPDATE a.kinds SET name = name")
	relay.Stall()
	server.Signal(syscall.SIGINT)
	eventually(t, "the server drains", func() bool { return strings.Contains(server.Log(), "draining") })
	// To roll the transaction back would take longer than the process may.
	server.Signal(syscall.SIGTERM)
	if !strings.Contains(server.Log(), "ending at once") {
		t.Errorf("the server waited for its source:\n%s", server.Log())
	}
	relay.Restore()
	server.Restart("")
}
