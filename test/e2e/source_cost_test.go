package e2e_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/querygen"
	"github.com/pgweave/pgweave/test/pgtest"
)

var costQueries = flag.Int("cost-queries", 300, "how many generated queries TestSourceCosts plans, one for each seed")

// costedForms are the ways to write a subquery's rows, and costedUses the places where {} stands for them.
var (
	costedForms = []string{
		"SELECT k FROM pg.wild",
		"SELECT DISTINCT k FROM pg.wild",
		"SELECT DISTINCT k + 1 FROM pg.wild",
		"SELECT DISTINCT ON (k) id FROM pg.wild ORDER BY k, d",
		"SELECT k FROM pg.wild GROUP BY k",
		"SELECT k FROM pg.wild GROUP BY k HAVING count(*) > 1",
		"SELECT max(id) FROM pg.wild GROUP BY k",
		"SELECT k FROM pg.wild GROUP BY ROLLUP (k)",
		"SELECT k FROM pg.wild UNION SELECT i4 FROM pg.mild",
		"SELECT k FROM pg.wild UNION ALL SELECT id FROM pg.mild",
		"SELECT k FROM pg.wild INTERSECT SELECT id FROM pg.mild",
		"SELECT k FROM pg.wild EXCEPT SELECT i4 FROM pg.mild",
		"SELECT k FROM pg.wild ORDER BY d LIMIT 3000",
		"SELECT k FROM pg.wild ORDER BY k FETCH FIRST 2 ROWS WITH TIES",
		"SELECT rank() OVER (ORDER BY k)::int FROM pg.wild",
		"SELECT w.k FROM pg.wild w LEFT JOIN pg.mild m ON m.k = w.id WHERE m.id IS NULL",
		"WITH c AS (SELECT DISTINCT k FROM pg.wild) SELECT k FROM c",
		"WITH c AS (SELECT k, id FROM pg.wild) SELECT c.k FROM c JOIN c AS d ON d.id = c.k",
		"WITH c AS MATERIALIZED (SELECT k FROM pg.wild) SELECT k FROM c",
		"WITH c AS NOT MATERIALIZED (SELECT k, id FROM pg.wild) SELECT c.k FROM c JOIN c AS d ON d.id = c.k",
	}
	costedUses = []string{
		"SELECT id FROM pg.mild WHERE id IN ({})",
		"SELECT id FROM pg.mild WHERE id NOT IN ({})",
		"SELECT id FROM pg.mild WHERE id IN ({}) OR b",
		"SELECT id FROM pg.mild WHERE id = ALL ({})",
		"SELECT id FROM pg.mild WHERE id >= ALL ({})",
		"SELECT id FROM pg.mild WHERE id = 7 AND k IN ({})",
		"SELECT id FROM pg.mild WHERE 100 / i4 IN ({})",
		"SELECT id FROM pg.mild WHERE (id, k) IN (SELECT x, x FROM ({}) s(x))",
		"SELECT id FROM pg.mild WHERE (id, k) NOT IN (SELECT x, x FROM ({}) s(x))",
		"SELECT id, id IN ({}) FROM pg.mild",
		"SELECT id FROM pg.mild o WHERE EXISTS (SELECT FROM ({}) s(x) WHERE x = o.id)",
		"SELECT id FROM pg.mild o WHERE NOT EXISTS (SELECT FROM ({}) s(x) WHERE x = o.id)",
		"SELECT id FROM pg.mild JOIN ({}) s(x) ON x = id",
		"WITH s(x) AS MATERIALIZED ({}) SELECT (SELECT count(*) FROM s WHERE x = id) FROM pg.mild",
		"SELECT x FROM ({}) s(x) WHERE x = 7",
		"SELECT x FROM ({}) s(x) LIMIT 5",
		"WITH s(x) AS ({}) SELECT id FROM pg.mild WHERE id IN (TABLE s) AND k NOT IN (TABLE s)",
	}
)

// What pgweave sends a PostgreSQL that has all of a query's tables must not plan far worse there than the query itself.
func TestSourceCosts(t *testing.T) {
	t.Parallel()
	source, dsn := querygen.Source{Name: "pg"}, pgtest.NewDatabase(t)
	g := querygen.New([]querygen.Source{source}, pgtest.Major(), querygen.Existing(t, dsn))
	pgtest.Exec(t, dsn, g.Script(source)+source.Enlarge())
	judge := querygen.CostJudge{
		Source: harness.NewClient(t, dsn), Subject: serve(t, map[string]string{"pg": harness.PostgresSource("pg", dsn)}).Client(t),
	}
	t.Run("subqueries", func(t *testing.T) {
		for _, use := range costedUses {
			for _, form := range costedForms {
				sql := strings.ReplaceAll(use, "{}", form)
				if fault, isCompared := judge.Judge(sql); !isCompared {
					t.Errorf("not sent whole: %s", sql)
				} else if fault != "" {
					t.Error(fault)
				}
			}
		}
	})
	t.Run("generated", func(t *testing.T) {
		seeds := chosenSeeds(t)
		for n := 0; *onlySeeds == "" && n < *costQueries; n++ {
			seeds = append(seeds, *seed+uint64(n))
		}
		g.CompareCosts(t, judge, seeds)
	})
}
