package e2e_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/conformance"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/querygen"
	"github.com/pgweave/pgweave/test/pgtest"
)

var vendorQueries = flag.Int("vendor-queries", 150, "how many queries TestVendorGenerated runs on each vendor, from -seed on")

var vendors = []vendor{mssqlVendor, hanaVendor, redshiftVendor, mysqlVendor}

func forEachVendor(t *testing.T, test func(*testing.T, vendorSource)) {
	for _, v := range vendors {
		t.Run(v.name, func(t *testing.T) { test(t, v.open(t)) })
	}
}

func TestVendorConformance(t *testing.T) {
	t.Parallel()
	forEachVendor(t, func(t *testing.T, s vendorSource) { conformance.Run(t, harness.Binary(t), s.kind()) })
}

func TestVendorsTogether(t *testing.T) {
	t.Parallel()
	if !*thorough {
		t.Skip("make conformance runs it")
	}
	sources := map[string]vendorSource{"crm": mssqlVendor.open(t), "erp": hanaVendor.open(t), "dwh": redshiftVendor.open(t)}
	conformance.Run(t, harness.Binary(t), conformance.Kind{
		Load:          func(t *testing.T, schema, dsn string) string { return sources[schema].load(t, schema, dsn) },
		SubstitutesIn: func(schema string) map[string]string { return sources[schema].substitutes },
		NoKeys:        true, Skips: sources["dwh"].kind().Skips, Brief: true,
	})
}

func TestVendorGenerated(t *testing.T) {
	t.Parallel()
	forEachVendor(t, func(t *testing.T, s vendorSource) { compareGeneratedOn(t, s.lacks(), s.load) })
}

func compareGeneratedOn(t *testing.T, lacks []string, load func(t *testing.T, schema, dsn string) string) {
	// The PostgreSQL has the types that the vendor lacks.
	sources := []querygen.Source{{Name: "pg"}, {Name: "one", Lacks: lacks}, {Name: "two", Lacks: lacks}}
	reference := pgtest.NewDatabase(t)
	g := querygen.New(sources, pgtest.Major(), querygen.Existing(t, reference))
	entries := map[string]string{"pg": harness.PostgresSource("pg", reference)}
	for i, source := range sources {
		if pgtest.Exec(t, reference, g.Script(source)); i > 0 {
			entries[source.Name] = load(t, source.Name, reference)
		}
	}
	g.Compare(t, querygen.Run{
		Seeds: chosenSeeds(t), Seed: *seed, Count: *vendorQueries, Connections: *connections,
		Reference: reference, Connect: serve(t, entries).Client, Modes: chosenModes(),
	})
}

func TestReplicasOnVendors(t *testing.T) {
	t.Parallel()
	forEachVendor(t, func(t *testing.T, s vendorSource) {
		reference := pgtest.NewDatabase(t)
		pgtest.Exec(t, reference, `CREATE SCHEMA s; CREATE SCHEMA v; CREATE TABLE v.sales AS SELECT i AS id, i % 4 AS item FROM generate_series(1, 40) i;
			CREATE TABLE s.items (item int, code varchar(3), name text, price numeric(19,2), since date);
			INSERT INTO s.items VALUES (1, '😀😀 ', 'a', 1.5, '2024-02-29'), (2, 'a', 'A ', NULL, NULL), (3, 'A', 'A', -2, '0001-01-01')`)
		entries := map[string]string{"s": harness.PostgresSource("s", reference), "v": s.load(t, "v", reference)}
		client := harness.Serve(t, harness.Binary(t), harness.Catalog(entries)+"tables: {s.items: {cache: {refresh: manual, replicate_to: [v]}}}\n").Client(t)
		q := harness.Query{SQL: "SELECT code, name, price, since, count(*) FROM v.sales JOIN s.items USING (item) GROUP BY 1, 2, 3, 4"}
		for _, change := range []string{"SELECT", "UPDATE s.items SET price = price + 1"} {
			pgtest.Exec(t, reference, change)
			rows(t, client, "REFRESH MATERIALIZED VIEW s.items")
			if plan := fmt.Sprint(rows(t, client, "EXPLAIN "+q.SQL)); !strings.Contains(plan, "its replica in v") || strings.Count(plan, "remote ") != 1 {
				t.Fatalf("%s\n%v", plan, rows(t, client, "SELECT error FROM pgweave.caches"))
			}
			if d := q.Difference(client.Ask(q), harness.NewClient(t, reference).Ask(q)); d != "" {
				t.Error(d)
			}
		}
	})
}
