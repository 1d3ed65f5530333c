package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

const (
	gatedRows = 20_000
	unpushed  = "/*+ pushdown(off) join(distributed) */ "
)

// A gatedServer has 40MB of memory, and a view b.gated that stalls in mid-stream until its gate is opened.
type gatedServer struct {
	*busyServer
	t      *testing.T
	source *harness.Client
}

func newGatedServer(t *testing.T) gatedServer {
	dsns := newBusyDatabases(t, 1000)
	pgtest.Exec(t, dsns[0], "CREATE TABLE a.copies (n int)")
	pgtest.Exec(t, dsns[1], fmt.Sprintf(`CREATE TABLE b.many AS SELECT n, 1 + n %% 1000 AS id FROM generate_series(1, %d) n; ANALYZE b.many;
		CREATE FUNCTION b.pass() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM pg_advisory_xact_lock_shared(1)';
		CREATE VIEW b.gated AS TABLE b.many UNION ALL SELECT 0, b.pass()`, gatedRows))
	return gatedServer{newBusyServer(t, dsns, "limits: {memory: 40MB, queue_timeout: 1m}"), t, harness.NewClient(t, dsns[1])}
}

// hungry joins a table to others for which the engine holds some 28 MB that it cannot spill. Each of the table's rows matches once.
func hungry(table string) string {
	var sql strings.Builder
	sql.WriteString("SELECT t.n FROM " + table + " t")
	for i := range 7 {
		fmt.Fprintf(&sql, " JOIN a.facts f%d ON f%[1]d.id = 1 + (t.id + %[1]d) %% 1000", i)
	}
	return sql.String()
}

// stall closes the gate and starts a statement that reads b.gated. finish opens the gate, and waits until the statement has counted all the rows.
func (s gatedServer) stall(conn *pgconn.PgConn, sql string) (finish func()) {
	rows(s.t, s.source, "SELECT pg_advisory_lock(1)")
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		s.wantCount(conn, unpushed+sql, gatedRows+1)
	}()
	eventually(s.t, "the source waits at the gate", func() bool {
		return len(rows(s.t, s.source, "SELECT FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()")) > 0
	})
	s.awaitRest()
	return func() {
		rows(s.t, s.source, "SELECT pg_advisory_unlock(1)")
		<-ended
	}
}

func TestJoinThatWaitsForItsSourceGivesBackItsMemory(t *testing.T) {
	t.Parallel()
	s := newGatedServer(t)
	conn, other := s.connect(), s.connect()
	statements := [][2]string{{"BEGIN", "INSERT INTO a.copies " + hungry("b.gated")}}
	if *thorough {
		statements = append(statements, [2]string{"BEGIN", hungry("b.gated")}, [2]string{"BEGIN ISOLATION LEVEL REPEATABLE READ", hungry("b.gated")})
	}
	for _, statement := range statements {
		s.must(conn, statement[0])
		finish := s.stall(conn, statement[1])
		s.wantCount(other, unpushed+hungry("b.many"), gatedRows)
		finish()
		s.must(conn, "COMMIT")
	}
	wantRows(t, s.Client(t), fmt.Sprintf("[[%d %[1]d]]", gatedRows+1), "SELECT count(*), count(DISTINCT n) FROM a.copies")
}

// It cannot be run again, so the stalled query is, in its place.
func TestStatementWithEffectsHasFirstClaimOnMemory(t *testing.T) {
	t.Parallel()
	s := newGatedServer(t)
	finish := s.stall(s.connect(), hungry("b.gated"))
	client := s.Client(t, "SET application_name = ''")
	const once = "set_config('application_name', current_setting('application_name') || 'x', false)"
	wantRows(t, client, fmt.Sprintf("[[%d x]]", gatedRows), unpushed+"SELECT count(*), "+once+" FROM ("+hungry("b.many")+") q")
	wantRows(t, client, "[[x]]", "SHOW application_name")
	finish()
}

func TestQueriesThatFitAloneAllAnswer(t *testing.T) {
	t.Parallel()
	s := newGatedServer(t)
	sessions := 6
	if *thorough {
		sessions = 40
	}
	s.together(sessions, func(conn *pgconn.PgConn, number int) {
		if number%2 == 0 {
			s.wantCount(conn, unpushed+hungry("b.many"), gatedRows)
		} else {
			s.wantCount(conn, unpushed+"SELECT n FROM b.many UNION ALL "+hungry("b.many"), 2*gatedRows)
		}
	})
}
