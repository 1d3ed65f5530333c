package e2e_test

import (
	"flag"
	"testing"

	"github.com/pgweave/pgweave/test/conformance"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/race"
)

var breadth = flag.Bool("breadth", false, "time each kind of source beside one PostgreSQL")

// TestBreadthOfSources is a benchmark, and a test only because the conformance data is loaded by tests. A stand-in's lines
// mostly time the stand-in.
func TestBreadthOfSources(t *testing.T) {
	if !*breadth {
		t.Skip("make breadth runs it")
	}
	t.Run("postgres", func(t *testing.T) { raceSource(t, conformance.Postgres()) })
	t.Run("duckdb", func(t *testing.T) { raceSource(t, duckDBKind) })
	t.Run("files", func(t *testing.T) { raceSource(t, filesKind) })
	t.Run("http", func(t *testing.T) { raceSource(t, httpKind(t)) })
	forEachVendor(t, func(t *testing.T, s vendorSource) { raceSource(t, s.kind()) })
}

func raceSource(t *testing.T, kind conformance.Kind) {
	data := conformance.Load(t, kind)
	r := race.New(t, harness.Serve(t, harness.Binary(t), data.Catalog).DSN(), data.Reference)
	for name, sql := range map[string]string{
		"one-row":    "SELECT sold_on, unit_price FROM dwh.sales WHERE sale_id = 4711",
		"all-rows":   "SELECT sale_id, sold_at, unit_price, channel FROM dwh.sales",
		"grouping":   "SELECT store_id, sum(unit_price) FROM dwh.sales WHERE quantity > 2 GROUP BY 1",
		"small-join": "SELECT s.sale_id, p.name FROM dwh.sales s JOIN erp.products p USING (product_id) WHERE s.sale_id = 4711",
		"large-join": "SELECT c.region_id, count(*), sum(s.unit_price) FROM dwh.sales s JOIN crm.customers c USING (customer_id) GROUP BY 1",
	} {
		r.Query(name, harness.Query{SQL: sql})
	}
	r.Report()
}
