package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// The two sides of odd have keys that are equal without being the same.
const lookupTables = `
CREATE SCHEMA a; CREATE SCHEMA b;
CREATE TABLE a.sales AS SELECT i AS id, nullif(i % 2000, 7) AS customer, i / 300 AS day FROM generate_series(1, 70000) i;
CREATE TABLE b.customers AS SELECT i AS id, 'c' || i AS name, i % 3 AS n, i % 50 = 0 AS rare FROM generate_series(1, 1900) i;
CREATE TABLE b.notes AS SELECT i % 40 AS customer, i AS id FROM generate_series(1, 100) i;
ALTER TABLE a.sales ADD PRIMARY KEY (id); ALTER TABLE b.customers ADD PRIMARY KEY (id);
CREATE TABLE a.odd (id int, n numeric, f real, c char(3), i interval, w smallint, v varchar(5), d date, l numeric[]);
CREATE TABLE b.odd (id int, n numeric(8,3), f float8, c char(6), i interval, w bigint, v text, d timestamp, l numeric[]);
INSERT INTO a.odd VALUES (1, 1.0, '-0', 'x', '1 day', 1, 'x ', '2020-01-01', '{1.0}'), (2, 1.00, 'NaN', 'x ', '1 mon', -1, 'x', '2020-01-02', '{NULL}'),
  (3, 'NaN', 0.1, '', '24 hours', 1, '', 'infinity', '{}'), (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL), (5, 1.0001, 0.5, 'X', '0', 2, 'X', NULL, '{1.00}');
INSERT INTO b.odd VALUES (1, 1, 0, 'x', '24 hours', 1, 'x', '2020-01-01', '{1}'), (2, 1, 'NaN', ' x', '30 days', 65535, 'x ', '2020-01-02 01:00', '{NULL}'),
  (3, 'NaN', 0.1, ' ', '1 day', -1, '', 'infinity', '{}'), (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL), (5, 2, 0.5, 'x', '1 s', 1, 'y', NULL, '{2}');
ANALYZE`

func TestLookupJoin(t *testing.T) {
	t.Parallel()
	dsn := pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, lookupTables)
	server := serve(t, map[string]string{"a": harness.PostgresSource("a", dsn, "max_connections: 1"), "b": harness.PostgresSource("b", dsn, "max_connections: 1")})
	reference, auto, forced := harness.NewClient(t, dsn), server.Client(t), server.Client(t, "SET pgweave.join = lookup")
	const sold, gaveWay = " FROM a.sales s JOIN b.customers c ON c.id = s.customer ", "gave way to the engine"
	// check compares the answer, and wants the phrases in EXPLAIN ANALYZE. Unless one says so, the join must not have given way.
	check := func(t *testing.T, client *harness.Client, sql string, phrases ...string) {
		t.Helper()
		mustGive(t, client, sql, fmt.Sprint(rows(t, reference, sql)))
		if slices.Contains(phrases, gaveWay) {
			analyzed(t, client, sql, phrases...)
		} else if text := analyzed(t, client, sql, append(phrases, "looked up")...); strings.Contains(text, gaveWay) {
			t.Errorf("the lookup join gave way:\n%s", text)
		}
	}

	t.Run("limits", func(t *testing.T) {
		for _, client := range []*harness.Client{auto, server.Client(t, "BEGIN ISOLATION LEVEL REPEATABLE READ")} {
			check(t, client, "SELECT s.id, c.name"+sold+"ORDER BY s.id LIMIT 20 OFFSET 5", "sent keys=")
			// The newest hundred sales have no customer.
			check(t, client, "SELECT s.id, c.name"+sold+"ORDER BY s.id DESC LIMIT 20", "read again")
			check(t, client, "SELECT s.id"+sold+"ORDER BY s.day, c.name DESC, s.id LIMIT 5")
			check(t, client, "SELECT sum(id) FROM (SELECT s.id"+sold+"WHERE c.rare ORDER BY s.id LIMIT 9) q")
			check(t, client, "SELECT s.id, n.id"+sold+"LEFT JOIN b.notes n ON n.customer = s.day + c.n ORDER BY s.id, n.id LIMIT 30")
			check(t, client, "SELECT id FROM a.sales s WHERE NOT EXISTS (SELECT FROM b.customers c WHERE c.id = s.customer) ORDER BY id LIMIT 3")
			check(t, client, "SELECT s.id"+sold+"WHERE s.day + c.n < 0 ORDER BY s.id LIMIT 5", gaveWay)
			client.Ask(harness.Query{SQL: "ROLLBACK"})
		}
		check(t, forced, "SELECT s.id"+sold+"WHERE s.id < 30 ORDER BY s.id DESC LIMIT 100")
		check(t, forced, "SELECT count(*) FROM (SELECT s.customer"+sold+"ORDER BY s.id LIMIT 9) q FULL JOIN b.notes n USING (customer)")
		check(t, auto, "SELECT max(t.id - q.id) FROM (SELECT s.id, s.customer"+sold+"ORDER BY s.id LIMIT 9) q JOIN a.sales t USING (customer)")
	})

	t.Run("the real rows decide", func(t *testing.T) {
		check(t, auto, "SELECT s.id, c.name"+sold+"WHERE s.id BETWEEN 5 AND 9 ORDER BY 1", "sent keys=4")
		// The engine takes over the rows that were read, so none is sent twice.
		check(t, auto, "SELECT s.id, c.name"+sold+"WHERE s.id <= 9000 ORDER BY 1", gaveWay, "actual rows=9000 ")
	})

	t.Run("keys", func(t *testing.T) {
		for _, key := range strings.Fields("n f c i w v d l") {
			for _, where := range []string{"true", "x.id = 1"} {
				check(t, forced, fmt.Sprintf("SELECT x.id, y.id FROM a.odd x LEFT JOIN b.odd y ON y.%[1]s = x.%[1]s WHERE %s ORDER BY 1, 2", key, where))
			}
		}
	})

	t.Run("subqueries", func(t *testing.T) {
		const few = " FROM a.sales s WHERE s.id IN (6, 7, 8, 45) ORDER BY s.id"
		check(t, auto, "SELECT (SELECT n.id FROM b.notes n WHERE n.customer = s.customer ORDER BY n.id DESC LIMIT 1 OFFSET 1)"+few)
		check(t, auto, "SELECT EXISTS (SELECT FROM b.notes n WHERE n.customer = s.customer), s.customer - 5 NOT IN (SELECT w FROM b.odd)"+few)
		check(t, auto, "SELECT s.id, l.* FROM a.sales s LEFT JOIN LATERAL (SELECT n.id, 1 FROM b.notes n WHERE n.customer = s.customer AND n.id > s.id ORDER BY n.id LIMIT 2) l ON true "+
			"WHERE s.id IN (6, 7, 8, 45) ORDER BY 1, 2")
		if a := auto.Ask(harness.Query{SQL: "SELECT (SELECT n.id FROM b.notes n WHERE n.customer = s.customer)" + few}); a.Code() != "21000" {
			t.Errorf("got %v, want 21000", a.Err)
		}
	})

	t.Run("guards", func(t *testing.T) {
		check(t, auto, "SELECT s.id"+sold+"WHERE c.n + s.day <> 0 AND 10 / (c.n + s.day) > 6 ORDER BY s.id LIMIT 5")
		if a := auto.Ask(harness.Query{SQL: "SELECT s.id / c.n" + sold + "WHERE s.id = 3"}); a.Code() != "22012" {
			t.Errorf("got %v, want 22012", a.Err)
		}
	})

	t.Run("one plan for many values", func(t *testing.T) {
		for i := range 12 {
			for _, sql := range []string{
				fmt.Sprintf("SELECT c.name, s.day < %d"+sold+"WHERE s.id = %d AND c.n <> %d", i%2, 2001+i, i%3),
				fmt.Sprintf("SELECT s.id"+sold+"WHERE s.day > %d AND c.n = %d AND c.id + s.day > %d ORDER BY s.day > %d, c.name, s.id LIMIT 3", 225+i%3, i%3, 10*i, 229+i%2),
				fmt.Sprintf("SELECT s.id"+sold+"WHERE s.day > %d AND c.n = %d ORDER BY s.id DESC LIMIT 3", i, i%3),
			} {
				mustGive(t, auto, sql, fmt.Sprint(rows(t, reference, sql)))
			}
		}
	})

	t.Run("too many matches to hold", func(t *testing.T) {
		check(t, forced, "SELECT sum(s.id # c.id) FROM a.sales s JOIN b.customers c ON c.n = s.day WHERE s.id <= 600", gaveWay)
	})
}
