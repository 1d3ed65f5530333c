package e2e_test

import (
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// The table has enough rows for the engine to use several threads, where a plan allows that.
const parallelTable = `
CREATE SCHEMA lab;
CREATE TABLE lab.t AS
SELECT i AS id, i * 7919 % 1000 AS g, (i * 31 % 9973 / 100.0)::numeric(8,2) AS price, DATE '2024-01-01' + i % 400 AS day, 'the word ' || i % 77 AS word
FROM generate_series(1, 60000) i;
ANALYZE`

func TestSeveralThreadsGivePostgreSQLsAnswers(t *testing.T) {
	t.Parallel()
	lab := pgtest.NewDatabase(t)
	pgtest.Exec(t, lab, parallelTable)
	server := harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{"lab": harness.PostgresSource("lab", lab)}))
	client, reference := server.Client(t, "SET pgweave.pushdown = off"), harness.NewClient(t, lab)
	for _, sql := range []string{
		"SELECT a.g, avg(a.price / 7), stddev(b.price), count(DISTINCT b.day) FROM lab.t a JOIN lab.t b ON b.id = a.g + 1 GROUP BY 1",
		"SELECT to_char(day, 'YYYY Mon'), max(regexp_replace(word, '\\s+', '-', 'g')), sum(price ^ 2), percentile_disc(0.3) WITHIN GROUP (ORDER BY price) FROM lab.t GROUP BY 1",
		"SELECT g, jsonb_agg(jsonb_build_object('id', id, 'day', day) ORDER BY id DESC), mode() WITHIN GROUP (ORDER BY word) FROM lab.t GROUP BY 1",
		"SELECT id, initcap(word), avg(price) OVER (PARTITION BY g % 3 ORDER BY id ROWS 40 PRECEDING) FROM lab.t ORDER BY price, id LIMIT 50000 OFFSET 9",
		"SELECT array_agg(id), string_agg(word, '') FROM (SELECT * FROM lab.t ORDER BY day, id) s",
		"SELECT array_agg(n) FROM generate_series(1, 100000) n",
		"SELECT sum(CASE WHEN g <> 0 THEN 1000 / g END) FROM lab.t WHERE id <> 55555 AND 10 / (id - 55555) < 3",
		"SELECT sum(price / (id - 55555)) FROM lab.t",
	} {
		q := harness.Query{SQL: sql, Ordered: strings.Contains(sql, "LIMIT")}
		if difference := q.Difference(client.Ask(q), reference.Ask(q)); difference != "" {
			t.Errorf("%s\nin: %s", difference, sql)
		}
	}
}
