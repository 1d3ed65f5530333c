package e2e_test

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgweave/pgweave/pg/builtin/fntest"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

var largeCalls = flag.Int("large-calls", 800, "how many calls TestMemoryOfLargeCalls makes with -rows; some 730 functions take turns")

// serveCapped starts a server that is killed, and fails the test, if it passes the bound for its limits.memory.
func serveCapped(t *testing.T, sources map[string]string, more string, limitMB int) *harness.Server {
	server := harness.Serve(t, harness.Binary(t), harness.Catalog(sources)+more+fmt.Sprintf("limits: {memory: %dMB}", limitMB))
	server.CapMemory(t, harness.MemoryBoundMB(limitMB))
	t.Cleanup(func() {
		if !t.Failed() {
			t.Logf("peak %d MB of %d, in %v of processor time", server.PeakMB(t), harness.MemoryBoundMB(limitMB), server.CPUTime(t))
		}
	})
	return server
}

// Wide rows pass from a source through a join, into a cache and out of it, a few at a time.
func TestMemoryOfWideRows(t *testing.T) {
	t.Parallel()
	const width = 500_000
	count, limitMB := 200, 96
	if *streamedRows > 0 {
		count, limitMB = 2000, 256
	}
	a, b := pgtest.NewDatabase(t), pgtest.NewDatabase(t)
	pgtest.Exec(t, a, fmt.Sprintf(`CREATE SCHEMA a; CREATE TABLE a.seeds AS SELECT i AS id, i %% 12 AS kind FROM generate_series(1, %d) i; ANALYZE;
		CREATE VIEW a.wide AS SELECT id, kind, repeat(repeat(md5(id::text), 125), %d / 4000) AS body FROM a.seeds`, count, width))
	pgtest.Exec(t, b, fmt.Sprintf(`CREATE SCHEMA b; CREATE TABLE b.kinds AS SELECT i AS kind, 'kind ' || i AS name FROM generate_series(0, 11) i;
		CREATE TABLE b.many AS SELECT 1 + i %% 12 AS id FROM generate_series(1, %d) i; ANALYZE`, count))
	sources := map[string]string{"a": harness.PostgresSource("a", a), "b": harness.PostgresSource("b", b)}
	mustStream := func(t *testing.T, server *harness.Server, sql string, want int) {
		result, got := pgtest.Connect(t, server.DSN()).ExecParams(t.Context(), sql, nil, nil, nil, nil), 0
		for ; result.NextRow(); got++ {
			id, body := result.Values()[0], result.Values()[1]
			if len(body) != width || !bytes.HasSuffix(body, fmt.Appendf(nil, "%x", md5.Sum(id))) {
				t.Fatalf("row %s has %d bytes: %.40s", id, len(body), body)
			}
		}
		if _, err := result.Close(); err != nil || got != want {
			t.Fatalf("%s gave %d of %d rows: %v", sql, got, want, err)
		}
	}
	const joined = "/*+ join(distributed) */ SELECT id, body, name FROM a.wide JOIN b.kinds USING (kind)"

	t.Run("joined", func(t *testing.T) {
		server := serveCapped(t, sources, "", limitMB)
		mustStream(t, server, joined, count)
		mustStream(t, server, "/*+ join(distributed) */ SELECT id, body FROM a.wide JOIN b.many USING (id) WHERE wide.id <= 12", count)
	})
	t.Run("cached", func(t *testing.T) {
		pgtest.Exec(t, a, fmt.Sprintf("CREATE TABLE a.later AS SELECT * FROM a.seeds WHERE id > %d; DELETE FROM a.seeds WHERE id > %[1]d", count/2))
		server := serveCapped(t, sources, "tables: {a.wide: {cache: {refresh: manual, incremental: {column: id, key: [id]}}}}\n", limitMB)
		client := server.Client(t)
		client.Timeout = 10 * time.Minute
		rows(t, client, "REFRESH MATERIALIZED VIEW a.wide")
		// The second half is an increment, into which the first is merged.
		pgtest.Exec(t, a, "INSERT INTO a.seeds SELECT * FROM a.later")
		rows(t, client, "REFRESH MATERIALIZED VIEW a.wide")
		pgtest.Exec(t, a, "DELETE FROM a.seeds")
		mustStream(t, server, joined, count)
		mustStream(t, server, "SELECT id, body FROM a.wide WHERE (id + kind) % 50 <> 50 - length(body)", count)
	})
}

// A function or an aggregate that makes much of little gives its answer or a clear error, and the server stays in its bound.
func TestMemoryOfFunctions(t *testing.T) {
	t.Parallel()
	const tooLarge = "53200 or 54000"
	const oneDocument = "SELECT jsonb_array_length(jsonb_agg(jsonb_build_object('id', g, 'name', 'Customer ' || g))) FROM generate_series(1, 1900000) g"
	for _, c := range []struct {
		name string
		// limitMB is 0 for the quick cases, which have 64MB.
		limitMB   int
		sql, want string
	}{
		{"padding", 0, "SELECT length(max(lpad(g::text, 200000, 'x'))) FROM generate_series(1, 2500) g", "200000"},
		{"one value", 0, "SELECT md5(repeat('x', 200000000 + g)) FROM generate_series(1, 2) g", tooLarge},
		{"constants", 0, "SELECT " + strings.Repeat("repeat('x', 30000000), ", 20) + "1", tooLarge},
		{"after a grouping", 0, "SELECT length(max(lpad(g::text, 100000))) FROM (SELECT g FROM generate_series(1, 2100) g GROUP BY g) s", "100000"},
		{"after a sort", 0, `SELECT string_agg(right(lpad(g::text, 100000), 4), '') = (SELECT string_agg(g::text, '') FROM generate_series(3100, 1001, -1) g)
			FROM (SELECT g FROM generate_series(1001, 3100) g ORDER BY g DESC) s`, "t"},
		{"long series", 0, "SELECT count(*), sum(g - n) FROM generate_series(1, 2) a, generate_series(a, 1499999 + a) WITH ORDINALITY s(g, n)", "3000000 1500000"},
		{"the engine's own", 0, "WITH RECURSIVE r(s) AS (SELECT 'xx' UNION ALL SELECT s || s FROM r) SELECT max(length(s)) FROM r", tooLarge},
		{"replace", 0, "SELECT length(replace(s, 'x', s)) FROM (SELECT repeat('x', 100000 + g) FROM generate_series(1, 2) g) t(s)", tooLarge},
		{"states", 0, "SELECT count(m) FROM (SELECT max(ARRAY[repeat('x', 100000) || g]) FROM generate_series(1, 9000) g GROUP BY g) t(m)", tooLarge},
		{"long constant", 0, "SELECT sum(length(g || repeat('x', 5000000))) FROM generate_series(1, 9) g", "45000009"},

		{"repeat", 2048, "SELECT count(md5(repeat('x', 100000000 + g))) FROM generate_series(1, 100) g", "100"},
		{"lpad", 256, "SELECT right(max(lpad(g::text, 2000000, 'x')), 5) FROM generate_series(1, 5000) g", "xxxx9"},
		{"string_to_array", 256, "SELECT cardinality(string_to_array(repeat('a,', 16000000), ','))", "16000001"},
		{"string_to_array of rows", 256, "SELECT max(cardinality(string_to_array(repeat('a,', 16000000 + g), ','))) FROM generate_series(1, 2) g", "16000003"},
		{"jsonb", 256, "SELECT jsonb_array_length(('[' || repeat('1,', 30000000) || '1]')::jsonb)", tooLarge},
		{"jsonb with room", 2048, "SELECT jsonb_array_length(('[' || repeat('1,', 30000000) || '1]')::jsonb)", "30000001"},
		{"lateral series", 256, "SELECT count(*) FROM generate_series(1, 20) a, LATERAL generate_series(a, 9000000 + a)", "180000020"},
		{"wide after a grouping", 256, "SELECT length(max(lpad(g::text, 2000000))) FROM (SELECT g FROM generate_series(1, 3000) g GROUP BY g) s", "2000000"},
		{"shorter series", 256, "SELECT count(*) FROM generate_series(1, 30) a, LATERAL generate_series(a, 1000000 + a)", "30000030"},
		{"jsonb_agg", 256, oneDocument, tooLarge},
		{"jsonb_agg with room", 512, oneDocument, "1900000"},
		{"jsonb_agg in groups", 256, `SELECT sum(jsonb_array_length(j)) FROM (SELECT jsonb_agg(jsonb_build_object('id', g, 'name', 'Customer ' || g) ORDER BY g)
			FROM generate_series(1, 1900000) g GROUP BY g % 100000) t(j)`, "1900000"},
		{"sum", 256, "SELECT count(s), round(sum(s)) FROM (SELECT sum(g::numeric / 3) FROM generate_series(1, 5000000) g GROUP BY g) t(s)", "5000000 4166667500000"},
		{"stddev", 256, "SELECT count(*), count(s) FROM (SELECT stddev(g::numeric / 3) FROM generate_series(1, 2000000) g GROUP BY g % 1900000) t(s)", "1900000 100000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.limitMB > 0 && *streamedRows == 0 {
				t.Skip("it takes long: run `make memory`")
			}
			client := serveCapped(t, noSources(t), "", cmp.Or(c.limitMB, 64)).Client(t)
			client.Timeout = 10 * time.Minute
			if c.want != tooLarge {
				mustGive(t, client, c.sql, "[["+c.want+"]]")
				return
			}
			a := client.Ask(harness.Query{SQL: c.sql})
			if failure, ok := errors.AsType[*pgconn.PgError](a.Err); !ok || !strings.Contains(tooLarge, failure.Code) {
				t.Errorf("want the error %s, and got %.100v, %v", tooLarge, a.Rows, a.Err)
			}
			// What the statement held is free again.
			mustGive(t, client, "SELECT max(length(repeat('x', 20000000 + g))) FROM generate_series(1, 2) g", "[[20000002]]")
		})
	}
}

func noSources(t *testing.T) map[string]string {
	return map[string]string{"none": fmt.Sprintf("{type: files, path: %q}", t.TempDir())}
}

// One long call ends with its statement, whether the planner folds it or the engine calls it.
func TestLongCallsEndWhenCanceled(t *testing.T) {
	t.Parallel()
	server := serveCapped(t, noSources(t), "", 2048)
	calls := []string{
		`repeat('a', 300 + N) || 'b' || repeat('a', 400) ~ '^(a*)(a*)(a*)(a*)(a*)b\1\2\3\4\5$'`,
		"repeat('a', 5000000 + N) LIKE '%' || repeat('a', 100000) || 'b%'",
		"('[' || repeat('1,', 30000000 + N) || '1]')::jsonb IS NULL",
	}
	if *streamedRows > 0 {
		calls = append(calls,
			"('[' || repeat('[1],', 200000 + N) || '[2]]')::jsonb @> ('[' || repeat('[2],', 200000) || '[2]]')::jsonb",
			"string_to_array(repeat('a,', 16000000 + N), ',')::text IS NULL",
			"('{' || repeat('1,', 15000000 + N) || '1}')::int[]::numeric[] IS NULL",
			"upper(repeat('é', 60000000 + N)) IS NULL",
			"regexp_replace(repeat('a', 50000000 + N), 'a', 'b', 'g') IS NULL",
			"jsonb_path_query_array(('[' || repeat('1,', 100000 + N) || '1]')::jsonb, '$[*] ? (@ > $[*])') IS NULL",
		)
	}
	statements := []string{
		"SELECT count(factorial(32000 + g % 2)), count(power(7.0 + g, 30000.0 / 11)) FROM generate_series(1, 5000) g",
	}
	if *streamedRows > 0 {
		statements = append(statements, "SELECT length(array_agg(g ORDER BY repeat('x', 20) || md5(g::text))::text) FROM generate_series(1, 5000000) g")
	}
	for _, call := range calls {
		statements = append(statements, "SELECT "+strings.ReplaceAll(call, "+ N", ""), "SELECT "+strings.ReplaceAll(call, "+ N", "+ g")+" FROM generate_series(1, 9) g")
	}
	// DuckDB's own LIKE would try each place for each %.
	mustGive(t, server.Client(t), "SELECT count(*) FROM generate_series(1, 9) g WHERE repeat('a', 200 + g) LIKE '%a%a%a%a%a%a%a%a%_b'", "[[0]]")
	conn := pgtest.Connect(t, server.DSN())
	for _, sql := range statements {
		late, err := cancelAtWork(t, server, conn, 250*time.Millisecond, func() error { return harness.Ask(t.Context(), conn, harness.Query{SQL: sql}).Err })
		if t.Logf("%v after the cancel of %.60s", late, sql); late > time.Second || codeOf(err) != queryCanceled {
			t.Fatalf("%s gave %v", sql, err)
		}
	}
}

// These are cancelled once the server has read their large arguments, and is at the work that follows.
func TestLongCallsOfKeysEndWhenCanceled(t *testing.T) {
	if *streamedRows == 0 {
		t.Skip("it takes long: run `make memory`")
	}
	server := serveCapped(t, noSources(t), "", 4096)
	conn := pgtest.Connect(t, server.DSN())
	if a := ask(t, conn, "CREATE TEMP TABLE t AS SELECT ('[' || repeat('1,', 40000000) || g || ']')::jsonb AS j FROM generate_series(1, 2) g"); a.Err != nil {
		t.Fatal(a.Err)
	}
	for _, sql := range []string{
		"SELECT j > '[1]' FROM t", "SELECT jsonb_typeof(j) FROM t ORDER BY j",
		"SELECT count(DISTINCT ARRAY[j]) FROM t", "SELECT cardinality(max(ARRAY[j])) FROM t",
	} {
		late, err := cancelAtWork(t, server, conn, time.Second, func() error { return ask(t, conn, sql).Err })
		if t.Logf("%v after the cancel of %s", late, sql); late > time.Second || codeOf(err) != queryCanceled {
			t.Fatalf("%s gave %v", sql, err)
		}
	}
}

func TestLongParametersAreReadUntilCanceled(t *testing.T) {
	t.Parallel()
	server := serveCapped(t, noSources(t), "", 2048)
	conn, ranges := pgtest.Connect(t, server.DSN()), []byte("{")
	for i := range 1_000_000 {
		ranges = fmt.Appendf(ranges, "[%d,%[1]d],", i*7919%1_000_003)
	}
	ranges = append(ranges, "empty}"...)
	if a := ask(t, conn, "CREATE TEMP TABLE t (r nummultirange)"); a.Err != nil {
		t.Fatal(a.Err)
	}
	asParameter := func(data []byte, format int16) func() error {
		return func() error {
			_, err := conn.ExecParams(t.Context(), "SELECT isempty($1::nummultirange)", [][]byte{data}, nil, []int16{format}, nil).Close()
			return err
		}
	}
	for name, send := range map[string]func() error{
		"text": asParameter(ranges, pgtype.TextFormatCode), "binary": asParameter(binaryRanges(2_000_000), pgtype.BinaryFormatCode),
		"COPY": func() error {
			_, err := conn.CopyFrom(t.Context(), bytes.NewReader(ranges), "COPY t FROM STDIN")
			return err
		},
	} {
		if late, err := cancelAtWork(t, server, conn, 150*time.Millisecond, send); late > time.Second || codeOf(err) != queryCanceled {
			t.Errorf("%s: got %v, %v after the cancel", name, err, late)
		}
	}
}

// binaryRanges encodes a nummultirange of ranges that each start at a number and have no end, in no order.
func binaryRanges(count int) []byte {
	const lowerInclusive, upperInfinite = 0x02, 0x10
	data := binary.BigEndian.AppendUint32(nil, uint32(count))
	for i := range count {
		// The numeric has two digits of base 10,000, a weight of 1, no sign and no scale.
		data = append(data, 0, 0, 0, 17, lowerInclusive|upperInfinite, 0, 0, 0, 12, 0, 2, 0, 1, 0, 0, 0, 0)
		data = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(data, uint16(1+i*7919%9973)), uint16(1+i%9967))
	}
	return data
}

// To show that one long list of values lies within another takes the product of their lengths.
func TestMatchingOfCachedViewsEndsWhenCanceled(t *testing.T) {
	t.Parallel()
	const length = 8000
	list := func(step int) string {
		values := make([]string, length)
		for i := range values {
			values[i] = fmt.Sprint((length + 1 + step*(i+1)) % (length + 1))
		}
		return "SELECT id FROM a.facts WHERE id IN (" + strings.Join(values, ", ") + ")"
	}
	sources := map[string]string{"a": harness.PostgresSource("a", newBusyDatabases(t, 10)[0])}
	server := serveCapped(t, sources, fmt.Sprintf("views: {a.listed: {sql: %q, cache: {refresh: manual, substitute: true}}}\n", list(1)), 256)
	rows(t, server.Client(t), "REFRESH MATERIALIZED VIEW a.listed")
	conn := pgtest.Connect(t, server.DSN())
	late, err := cancelAtWork(t, server, conn, 200*time.Millisecond, func() error { return ask(t, conn, list(-1)).Err })
	if late > time.Second || codeOf(err) != queryCanceled {
		t.Errorf("got %v, %v after the cancel", err, late)
	}
}

// cancelAtWork cancels a statement once the server has computed for a while, and gives the processor time that it takes from then
// on. If that passes a second, the server is restarted.
func cancelAtWork(t *testing.T, server *harness.Server, conn *pgconn.PgConn, after time.Duration, run func() error) (late time.Duration, err error) {
	began, ended := server.CPUTime(t), make(chan struct{})
	go func() {
		defer close(ended)
		err = run()
	}()
	endsWithin := func(since, limit time.Duration) bool {
		for deadline := time.Now().Add(time.Minute); server.CPUTime(t)-since <= limit && time.Now().Before(deadline); {
			select {
			case <-ended:
				return true
			case <-time.After(5 * time.Millisecond):
			}
		}
		return false
	}
	if endsWithin(began, after) {
		return 0, err
	}
	canceled := server.CPUTime(t)
	if err := conn.CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	hasEnded := endsWithin(canceled, time.Second)
	if late = server.CPUTime(t) - canceled; !hasEnded {
		server.Restart("")
		<-ended
	}
	return late, err
}

// Each function and aggregate on large arguments leaves the process within its bound, and ends within a second of its cancel.
func TestMemoryOfLargeCalls(t *testing.T) {
	t.Parallel()
	count, bytes := 12, 1<<20
	if *streamedRows > 0 {
		count, bytes = *largeCalls, 4_000_000
	}
	server := serveCapped(t, noSources(t), "", 256)
	conn, dice := pgtest.Connect(t, server.DSN()), rand.New(rand.NewPCG(*seed, 0))
	outcomes, latest := map[string]int{}, time.Duration(0)
	for call := range fntest.LargeCalls(t, *seed, count, bytes) {
		sql, params := call.Query(dice.IntN(2) == 0)
		late, err := cancelAtWork(t, server, conn, time.Duration(10+dice.IntN(300))*time.Millisecond, func() error {
			_, err := conn.ExecParams(t.Context(), sql, params, nil, nil, nil).Close()
			return err
		})
		code := codeOf(err)
		switch {
		case late > time.Second:
			t.Errorf("%s went on for %v after its cancel\nin: %s", call, late, sql)
			conn = pgtest.Connect(t, server.DSN())
		case conn.IsClosed():
			t.Fatalf("%s: %.300v\nin: %s", call, err, sql)
		case code == "XX000":
			t.Errorf("%s: %.300v\nin: %s", call, err, sql)
		}
		outcomes[code]++
		latest = max(latest, late)
	}
	t.Logf("by SQLSTATE: %v; the latest ended %v after its cancel", outcomes, latest)
	if outcomes[""]+outcomes[queryCanceled] < count/4 {
		t.Error("few of the calls ran")
	}
}
