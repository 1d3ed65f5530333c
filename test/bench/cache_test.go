package bench_test

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/race"
)

// A lookback of 11 days in three years has each incremental refresh read and replace 1% of the sales.
const cachedTables = `tables:
  dwh.sales: {cache: {refresh: manual, incremental: {column: sold_on, lookback: 11d}}}
  crm.customers: {cache: {refresh: manual}}
  crm.regions: {cache: {refresh: manual}}
  erp.products: {cache: {refresh: manual}}
  erp.stores: {cache: {refresh: manual}}
  erp.returns: {cache: {refresh: manual}}
`

func BenchmarkCaches(b *testing.B) {
	dsns := retail(b)
	tables := serve(b, dsns, cachedTables)
	status := func(sql string) float64 {
		a := harness.NewClient(b, tables.DSN()).Ask(harness.Query{SQL: sql})
		if a.Err != nil {
			b.Fatal(a.Err)
		}
		n, _ := strconv.ParseFloat(a.Rows[0][0], 64)
		return n
	}
	for status("SELECT count(*) FROM pgweave.caches WHERE state = 'empty' AND error IS NULL") > 0 {
		time.Sleep(time.Second)
	}
	full := status("SELECT refresh_seconds FROM pgweave.caches WHERE name = 'dwh.sales'")
	part := race.Medians(draining(b, tables.DSN(), "REFRESH MATERIALIZED VIEW dwh.sales"))[0]
	fmt.Printf("refresh of dwh.sales: %.2f s whole, %.2f s for 1%%\n", full, part)
	b.ReportMetric(part/full, "refresh-share")

	contenders := []string{dsns["whole"], tables.DSN(), serve(b, dsns, "result_cache: {ttl: 1h}\n").DSN()}
	var overAll, overScans, ofResults []float64
	fmt.Printf("%-26s %10s %10s %10s\n", "median ms", "local", "tables", "results")
	for name, q := range dashboardQueries(b) {
		want := harness.NewClient(b, dsns["whole"]).Ask(q)
		var work []func()
		for i, dsn := range contenders {
			if i > 0 {
				if d := q.Difference(harness.NewClient(b, dsn).Ask(q), want); d != "" || want.Err != nil {
					b.Fatalf("%s, contender %d: %s %v", name, i, d, want.Err)
				}
			}
			work = append(work, draining(b, dsn, q.SQL))
			work[i]()
		}
		seconds := race.Medians(work...)
		fmt.Printf("%-26s %10.1f %10.1f %10.2f\n", name, 1000*seconds[0], 1000*seconds[1], 1000*seconds[2])
		overAll, ofResults = append(overAll, seconds[0]/seconds[1]), append(ofResults, seconds[0]/seconds[2])
		// PostgreSQL answers these two from an index.
		if name != "one-customer" && name != "latest-sales" {
			overScans = append(overScans, seconds[0]/seconds[1])
		}
	}
	b.ReportMetric(geometricMean(overAll), "x-tables")
	b.ReportMetric(geometricMean(overScans), "x-scans")
	b.ReportMetric(geometricMean(ofResults), "x-results")
}

func geometricMean(ratios []float64) float64 {
	sum := 0.0
	for _, ratio := range ratios {
		sum += math.Log(ratio)
	}
	return math.Exp(sum / float64(len(ratios)))
}
