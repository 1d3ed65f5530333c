package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/querygen"
	"github.com/pgweave/pgweave/test/pgtest"
)

// Aggregates over a fact table and its dimensions, many of which a source computes in part.
func TestStarsGenerated(t *testing.T) {
	t.Parallel()
	const queriesForOne = 10
	compareWritten(t, false, (*querygen.Generator).Stars, querygen.Run{Count: *queryCount / queriesForOne, Plans: map[string]float64{
		"GROUP BY": 20, "_of_sums": 2, "weighted_": 0.5, "UNION ALL": 1, " some ": 1, "computed#": 5,
	}})
}

func TestEstimatesLearnFromOwnRunsOnly(t *testing.T) {
	t.Parallel()
	dsn := pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, `CREATE SCHEMA a; CREATE SCHEMA b;
		CREATE VIEW a.slow AS SELECT i AS id FROM pg_sleep(0.05), generate_series(1, 777) i;
		CREATE TABLE b.t AS SELECT i AS id FROM generate_series(1, 1000) i; ANALYZE`)
	server := harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{
		"a": harness.PostgresSource("a", dsn), "b": harness.PostgresSource("b", dsn+"&application_name=b"),
	})+`
users:
  ana: {password: pw, roles: [reader]}
  bo: {password: pw, roles: [reader]}
  cy: {password: pw, roles: [limited]}
roles:
  reader: {select: [a.*, b.*]}
  limited: {select: [a.*, b.*], rows: {b.t: id < 5}}
`)
	const sql = "SELECT count(*) FROM a.slow FULL JOIN b.t USING (id)"
	client := func(user string) *harness.Client { return harness.NewClient(t, server.DSNOf(user, "pw")) }
	explain := func(c *harness.Client) string {
		return strings.Join(slices.Concat(rows(t, c, "EXPLAIN "+sql)...), "\n")
	}
	ana, bo, cy := client("ana"), client("bo"), client("cy")
	before := fmt.Sprint(explain(bo), explain(cy))
	mustGive(t, ana, sql, "[[1000]]")
	mustGive(t, cy, sql, "[[777]]")
	if plan := explain(ana); !strings.Contains(plan, "estimated rows=777") {
		t.Errorf("the run has not corrected the estimate:\n%s", plan)
	}
	if after := fmt.Sprint(explain(bo), explain(cy)); after != before {
		t.Errorf("another user, or one with a row filter, now sees:\n%s\ninstead of:\n%s", after, before)
	}
}
