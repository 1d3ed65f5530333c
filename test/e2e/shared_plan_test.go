package e2e_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

const sharedPlanTables = `CREATE SCHEMA %s;
	CREATE TABLE %[1]s.t AS SELECT i AS id, i %% 7 AS k, (i / 4.0)::numeric(8,2) AS amount, ('c' || i %% 5)::char(3) AS code, 'n' || i AS note,
		DATE '2024-01-01' + i AS day, TIMESTAMPTZ '2024-01-01 00:00Z' + i * INTERVAL '1 hour' AS at FROM generate_series(1, 2000) i;
	ALTER TABLE %[1]s.t ADD PRIMARY KEY (id); ANALYZE %[1]s.t;`

func sharedPlanSources(t *testing.T) (reference string, sources map[string]string) {
	reference, sources = pgtest.NewDatabase(t), map[string]string{}
	for _, schema := range []string{"a", "b"} {
		pgtest.Exec(t, reference, fmt.Sprintf(sharedPlanTables, schema))
		sources[schema] = harness.PostgresSource(schema, reference, "temp_tables: true")
	}
	pgtest.Exec(t, reference, "UPDATE b.t SET note = upper(note)")
	return reference, sources
}

// Each statement runs with each value in turn, as a literal and as a parameter, by sessions whose settings differ.
func TestSharedPlansGiveEachStatementsAnswer(t *testing.T) {
	t.Parallel()
	dsn, sources := sharedPlanSources(t)
	server := serve(t, sources)
	setups := []string{"SET search_path = a", "SET search_path = a", "SET search_path = b; SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'ISO, DMY'"}
	subjects := lists.Map(setups, func(set string) *harness.Client { return server.Client(t, set) })
	references := lists.Map(setups, func(set string) *harness.Client { return harness.NewClient(t, dsn, set) })
	numbers := []string{"1", "2", "3", "4", "007", "2147483648", "9223372036854775808", "5.0", "2.5", "-1", "NULL", "6"}
	texts := []string{"'1'", "'2'", "'3'", "'4'", "'é'", "'99999999999'", "'n5'", "'c1 '", "'it''s'", "''", "' 6'"}
	days := []string{"'2024-01-02'", "'2024-01-03'", "'2024-01-04'", "'2024-01-05'", "'01/02/2024'", "'2024-02-30'", "'today'", "'infinity'", "'2024-01-06'"}
	for format, values := range map[string][]string{
		"SELECT * FROM t WHERE id = %s":                                                                              numbers,
		"SELECT 'é', note FROM t WHERE id = %s AND missing":                                                          numbers,
		"SELECT id FROM t WHERE amount IN (%s, 1.25)":                                                                numbers,
		"SELECT x.note, y.note FROM t x JOIN b.t y ON y.id = x.k WHERE x.id = %s":                                    numbers,
		"SELECT count(*), max(y.note) FROM t x JOIN b.t y USING (id) WHERE x.id < %s":                                numbers,
		"SELECT k, count(*) FROM t WHERE k <> 1 GROUP BY ROLLUP (k = 3), k HAVING k = %s":                            numbers,
		"SELECT id FROM t WHERE k = 3 ORDER BY id LIMIT %s":                                                          numbers[:4],
		"SELECT id FROM t WHERE id = 12 / (%s - 4)":                                                                  numbers[:5],
		"SELECT * FROM (SELECT 1 n, note FROM a.t UNION SELECT 4, note FROM b.t) u WHERE n = %s AND note ILIKE 'n1'": numbers,
		"SELECT 'é', note FROM t WHERE id = %s":                                                                      texts,
		"SELECT count(*) FROM t WHERE code = %[1]s OR note IN (%[1]s::text, 'n1')":                                   texts,
		"SELECT count(*) FROM t x JOIN b.t y USING (id) WHERE x.day >= %s AND y.k = 2":                               days,
		"SELECT count(*) FROM t WHERE at < %s":                                                                       days,
		"SELECT count(*) FROM t WHERE day < %s::timestamptz AND day < current_date + 1":                              days,
	} {
		for _, value := range values {
			var argument []byte
			if value != "NULL" {
				argument = []byte(strings.Trim(value, "'"))
			}
			for i, subject := range subjects {
				queries := []harness.Query{{SQL: fmt.Sprintf(format, value), Binary: i == 1}}
				// Whether PostgreSQL matches a parameter with a key of GROUP BY depends on its plan.
				if !strings.Contains(format, "ROLLUP") {
					queries = append(queries, harness.Query{SQL: fmt.Sprintf(format, "$1"), Params: [][]byte{argument}})
				}
				for _, q := range queries {
					got, want := subject.Ask(q), references[i].Ask(q)
					if difference := q.Difference(got, want); difference != "" || errorPosition(got) != errorPosition(want) {
						t.Errorf("%s; %s with %s: %s\nat %d, want %d", setups[i], q.SQL, value, difference, errorPosition(got), errorPosition(want))
					}
				}
			}
		}
	}

	client := subjects[0]
	for id := range 4 {
		sql := fmt.Sprintf("SELECT query FROM pg_stat_activity WHERE pid = pg_backend_pid() AND pid <> %d", id+1<<30)
		if got := rows(t, client, sql); got[0][0] != sql {
			t.Errorf("the activity of %s is %s", sql, got)
		}
	}
	rows(t, client, "CREATE TEMP TABLE t AS SELECT 1 AS id, 'mine' AS note")
	if got := rows(t, client, "SELECT * FROM t WHERE id = 1"); fmt.Sprint(got) != "[[1 mine]]" {
		t.Errorf("a temporary table does not hide the source's: %s", got)
	}
}

func errorPosition(a harness.Answer) int32 {
	if e, ok := errors.AsType[*pgconn.PgError](a.Err); ok {
		return e.Position
	}
	return 0
}

func TestSharedPlansFollowUsersAndCaches(t *testing.T) {
	t.Parallel()
	dsn, sources := sharedPlanSources(t)
	server := harness.Serve(t, harness.Binary(t), harness.Catalog(sources)+`
tables: {b.t: {cache: {refresh: manual}}}
roles:
  boss: {admin: true}
  clerk: {select: ["a.*", "b.*"], rows: {a.t: "k = pgweave.attribute('k')::int"}}
users:
  root: {password: pw, roles: [boss]}
  one: {password: pw, roles: [clerk], attributes: {k: "1"}}
  two: {password: pw, roles: [clerk], attributes: {k: "2"}}
`)
	clients := lists.Map([]string{"root", "one", "two"}, func(user string) *harness.Client { return harness.NewClient(t, server.DSNOf(user, "pw")) })
	for _, prefix := range []string{"old", "new"} {
		pgtest.Exec(t, dsn, "UPDATE b.t SET note = '"+prefix+"' || id")
		rows(t, clients[0], "REFRESH MATERIALIZED VIEW b.t")
		pgtest.Exec(t, dsn, "UPDATE b.t SET note = 'not cached'")
		for id := 1; id < 30; id++ {
			for k, client := range clients {
				want := "[]"
				if k == 0 || id%7 == k {
					want = fmt.Sprintf("[[%s%d]]", prefix, id)
				}
				if got := fmt.Sprint(rows(t, client, fmt.Sprintf("SELECT y.note FROM a.t x JOIN b.t y USING (id) WHERE x.id = %d", id))); got != want {
					t.Fatalf("user %d, row %d: got %s, want %s", k, id, got, want)
				}
			}
		}
	}
}
