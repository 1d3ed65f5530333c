package e2e_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// twins is two writable sources behind pgweave, and one PostgreSQL with the tables of both.
type twins struct {
	a, b, reference string
	server          *harness.Server
}

func writesLines(t testing.TB, name string) (lines []string) {
	for line := range strings.Lines(readText(t, "testdata/writes", name)) {
		switch sql, needs17 := strings.CutSuffix(strings.TrimSpace(line), " -- 17"); {
		case needs17 && pgtest.Major() < 17:
			t.Log("left out, since it needs PostgreSQL 17:", sql)
		case !strings.HasPrefix(sql, "--"):
			lines = append(lines, sql)
		}
	}
	return lines
}

// newTwins gives source a a linguistic collation and these further keys, and the catalog this further text.
func newTwins(t *testing.T, more string, keys ...string) twins {
	p := twins{a: pgtest.NewDatabase(t, pgtest.ICU), b: pgtest.NewDatabase(t), reference: pgtest.NewDatabase(t)}
	a, b := readText(t, "testdata/writes", "a.sql"), readText(t, "testdata/writes", "b.sql")
	pgtest.Exec(t, p.a, a)
	pgtest.Exec(t, p.b, b)
	pgtest.Exec(t, p.reference, a+b)
	p.server = harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{
		"a": harness.PostgresSource("a", p.a, append(keys, "writable: true")...), "b": harness.PostgresSource("b", p.b, "writable: true"),
	})+more)
	return p
}

// alike runs a statement on both, and compares their answers.
func alike(t *testing.T, ours, theirs *harness.Client, q harness.Query) bool {
	t.Helper()
	got, want := ours.Ask(q), theirs.Ask(q)
	if difference := q.Difference(got, want); difference != "" {
		t.Errorf("%s\nin: %s", difference, q.SQL)
	}
	return got.Err == nil && want.Err == nil
}

func wantCode(t *testing.T, client *harness.Client, code, sql string) {
	t.Helper()
	if a := client.Ask(harness.Query{SQL: sql}); a.Code() != code || code == "" && a.Err != nil {
		t.Errorf("got %v, want SQLSTATE %q\nin: %s", a.Err, code, sql)
	}
}

func wantRows(t *testing.T, client *harness.Client, want, sql string) {
	t.Helper()
	if got := strings.ReplaceAll(fmt.Sprint(rows(t, client, sql)), harness.Null, "NULL"); got != want {
		t.Errorf("got %s, want %s\nin: %s", got, want, sql)
	}
}

const everyRow = `SELECT to_json(t)::text FROM a.items t UNION ALL SELECT to_json(t)::text FROM a.heap t UNION ALL SELECT to_json(t)::text FROM a.auto t
	UNION ALL SELECT to_json(t)::text FROM a.parts_1 t UNION ALL SELECT 'in 2 ' || to_json(t) FROM a.parts_2 t UNION ALL SELECT to_json(t)::text FROM a.child t
	UNION ALL SELECT to_json(t)::text FROM a.odd t UNION ALL SELECT to_json(t)::text FROM a.every t`

func TestWriteStatements(t *testing.T) {
	p := newTwins(t, "", "temp_tables: true", "max_connections: 1")
	theirs := harness.NewClient(t, p.reference)
	modes := harness.Pushdown[:1]
	if *thorough {
		modes = slices.Concat(harness.Pushdown, harness.Strategies)
	}
	for _, mode := range modes {
		t.Run(mode.Name, func(t *testing.T) {
			ours := p.server.Client(t, mode.Set)
			for _, sql := range writesLines(t, "statements.sql") {
				alike(t, ours, theirs, harness.Query{SQL: "BEGIN"})
				if alike(t, ours, theirs, harness.Query{SQL: sql, Binary: mode.Name == "off"}) {
					alike(t, ours, theirs, harness.Query{SQL: "/*+ pushdown(on) */ " + everyRow + " -- after " + sql})
				}
				alike(t, ours, theirs, harness.Query{SQL: "ROLLBACK"})
			}
		})
	}
}

func TestWriteSessions(t *testing.T) {
	for _, mode := range harness.Pushdown {
		t.Run(mode.Name, func(t *testing.T) {
			p := newTwins(t, "result_cache: {ttl: 1h, size: 16MB}\n")
			ours, theirs := p.server.Client(t, mode.Set), harness.NewClient(t, p.reference)
			for _, sql := range writesLines(t, "sessions.sql") {
				// Here the engine would hold the whole of that join before its first row.
				if mode.Name == "on" || !strings.Contains(sql, "abandoned") {
					alike(t, ours, theirs, harness.Query{SQL: sql})
				}
			}
			for _, q := range []harness.Query{
				{SQL: "INSERT INTO a.items (id, name, price) VALUES ($1, $2, $3) RETURNING *", Params: [][]byte{[]byte("50"), nil, []byte("1.005")}},
				{SQL: "UPDATE a.items SET name = $2 FROM b.news n WHERE items.id = $1 AND n.id = $3", Params: [][]byte{[]byte("50"), []byte("'"), []byte("2")}},
				{SQL: "INSERT INTO a.child VALUES ($1)", Params: [][]byte{[]byte("99")}},
			} {
				q.Binary = true
				alike(t, ours, theirs, q)
			}
			alike(t, harness.NewClient(t, p.a), theirs, harness.Query{SQL: everyRow})
		})
	}
}

func TestSeveralColumnsComeFromOneRow(t *testing.T) {
	client := newTwins(t, "").server.Client(t)
	for _, subquery := range []string{"SELECT r, r FROM random() r", "SELECT DISTINCT ON (id) id, n FROM b.twice", "SELECT * FROM (TABLE b.twice LIMIT 1) WHERE n > 0"} {
		wantCode(t, client, "0A000", "UPDATE a.heap SET (k, v) = ("+subquery+")")
	}
	wantRows(t, client, "[[1 b]]", "UPDATE a.heap SET (k, v) = (SELECT * FROM (VALUES (2, 'a'), (1, 'b')) t LIMIT 1) WHERE k = 2 RETURNING *")
}

func TestWritePlans(t *testing.T) {
	client := newTwins(t, "", "temp_tables: true").server.Client(t)
	for sql, want := range map[string]string{
		"INSERT INTO a.heap SELECT id, upper(name) FROM a.items":                           `^INSERT on a.heap\n  remote a: INSERT INTO .* SELECT .*upper.*$`,
		"UPDATE a.items SET qty = k FROM a.heap WHERE v = name":                            `^UPDATE on a.items\n  remote a: UPDATE .* FROM "a"."heap" .*$`,
		"DELETE FROM a.items WHERE id IN (SELECT k FROM a.heap)":                           `^DELETE on a.items\n  remote a: DELETE .*$`,
		"INSERT INTO a.heap SELECT qty, name FROM b.news":                                  `(?s)bulk path.*remote b: SELECT`,
		"DELETE FROM a.items i USING b.news n WHERE n.id = i.id AND n.qty > 1":             `(?s)USING "pg_temp".*remote b: SELECT t1."id" FROM .* WHERE`,
		"DELETE FROM a.items WHERE id IN (SELECT id FROM b.news)":                          `(?s)computed here: a has no exact form for a subquery on another source.*FOR NO KEY UPDATE`,
		"/*+ join(ship) */ INSERT INTO a.heap SELECT k FROM a.heap JOIN b.twice ON k = id": `^INSERT on a.heap\n  remote a: INSERT .* JOIN .*\n.*ship join.*$`,
	} {
		var lines []string
		hint, statement, hinted := strings.Cut(sql, "*/")
		if hint += "*/"; !hinted {
			hint, statement = "", sql
		}
		for _, row := range rows(t, client, hint+"EXPLAIN "+statement) {
			lines = append(lines, row[0])
		}
		if plan := strings.Join(lines, "\n"); !regexp.MustCompile(want).MatchString(plan) {
			t.Errorf("the plan does not match %s:\n%s", want, plan)
		}
	}
	wantRows(t, client, "[[3 4]]", "SELECT (SELECT count(*) FROM a.items), (SELECT count(*) FROM a.heap)")
}
