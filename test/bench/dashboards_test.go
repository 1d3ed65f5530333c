package bench_test

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/race"
)

// rivalLimit is when postgres_fdw is stopped. Over a slow link it may send a query for each row, so its long runs there are timed once.
const rivalLimit = 25 * time.Second

// A timing is one query's seconds on pgweave, on one PostgreSQL and through postgres_fdw.
type timing struct {
	name                string
	pgweave, local, fdw float64
}

func dashboardQueries(b *testing.B) iter.Seq2[string, harness.Query] {
	return namedQueries(b, "testdata/dashboards.sql")
}

// BenchmarkPlanning times a client's EXPLAIN, of a text that is new each time and so in no cache.
func BenchmarkPlanning(b *testing.B) {
	client, slowest := serve(b, retail(b), "").Client(b), time.Duration(0)
	for name, q := range dashboardQueries(b) {
		times := make([]time.Duration, 301)
		for i := range times {
			start := time.Now()
			if err := client.Ask(harness.Query{SQL: fmt.Sprintf("EXPLAIN /* %d */ %s", i, q.SQL)}).Err; err != nil {
				b.Fatal(err)
			}
			times[i] = time.Since(start)
		}
		slices.Sort(times)
		fmt.Printf("%-26s %v\n", name, times[len(times)/2])
		slowest = max(slowest, times[len(times)/2])
	}
	b.ReportMetric(1000*slowest.Seconds(), "slowest-ms")
}

func BenchmarkDashboards(b *testing.B) {
	b.Run("loopback", func(b *testing.B) { writeChart(b, dashboards(b, retail(b), nil)) })
	b.Run("20ms", func(b *testing.B) {
		dsns := map[string]string{"whole": retail(b)["whole"]}
		var relays []*harness.Relay
		for _, schema := range schemas {
			relay := harness.NewRelay(b, retail(b)[schema])
			relay.Delay.Store(int64(20 * time.Millisecond))
			dsns[schema], relays = relay.DSN, append(relays, relay)
		}
		dashboards(b, dsns, relays)
	})
}

func dashboards(b *testing.B, dsns map[string]string, relays []*harness.Relay) []timing {
	contenders := []string{serve(b, dsns, "").DSN(), dsns["whole"], federate(b, dsns)}
	var timings []timing
	var overLocal, overFDW float64
	fmt.Printf("%-26s %10s %10s %10s %14s %14s\n", "median ms", "pgweave", "local", "fdw", "pgweave kB", "fdw kB")
	for name, q := range dashboardQueries(b) {
		want := harness.NewClient(b, dsns["whole"]).Ask(q)
		var work []func()
		var once []float64
		moved := make([]string, len(contenders))
		for i, dsn := range contenders {
			isRival, client := i == len(contenders)-1, harness.NewClient(b, dsn)
			if isRival {
				client = harness.NewClient(b, dsn, fmt.Sprintf("SET statement_timeout = %d", rivalLimit.Milliseconds()))
			}
			kilobytes(relays)
			began := time.Now()
			got := client.Ask(q)
			took := time.Since(began)
			if d := q.Difference(got, want); (d != "" || want.Err != nil) && (!isRival || took < rivalLimit) {
				b.Fatalf("%s, contender %d: %s %v", name, i, d, want.Err)
			}
			if moved[i] = kilobytes(relays); isRival && relays != nil && took > rivalLimit/5 {
				once = append(once, took.Seconds())
				continue
			}
			work = append(work, draining(b, dsn, q.SQL))
			work[i]()
		}
		seconds := append(race.Medians(work...), once...)
		t := timing{name, seconds[0], seconds[1], seconds[2]}
		timings, overLocal, overFDW = append(timings, t), overLocal+math.Log(t.local/t.pgweave), overFDW+math.Log(t.fdw/t.pgweave)
		fmt.Printf("%-26s %10.1f %10.1f %10.1f %14s %14s\n", name, 1000*t.pgweave, 1000*t.local, 1000*t.fdw, moved[0], moved[2])
	}
	b.ReportMetric(math.Exp(overLocal/float64(len(timings))), "x-local")
	b.ReportMetric(math.Exp(overFDW/float64(len(timings))), "x-fdw")
	return timings
}

// kilobytes gives what the sources have sent since the last call.
func kilobytes(relays []*harness.Relay) string {
	if relays == nil {
		return "-"
	}
	var bytes int64
	for _, r := range relays {
		bytes += r.Moved.Swap(0)
	}
	return fmt.Sprint(bytes / 1000)
}
