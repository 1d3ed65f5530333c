package e2e_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/test/internal/harness"
)

// These are the least speeds that pass, as multiples of one PostgreSQL's: of the geometric mean, and of any one query.
const (
	leastMeanSpeed  = 1.0
	leastQuerySpeed = 0.2
)

// BenchmarkTPC times each query once on one PostgreSQL and once through pgweave, and compares the answers.
// -bench='TPC/tpcds/q04|TPC/tpch' picks queries.
func BenchmarkTPC(b *testing.B) {
	for _, w := range []workload{tpch, tpcds} {
		b.Run(w.name, w.time)
	}
}

// A tpcTiming is how long one query took on each side.
type tpcTiming struct {
	name              string
	postgres, pgweave time.Duration
	note              string
}

func (t tpcTiming) speed() float64 { return t.postgres.Seconds() / t.pgweave.Seconds() }

func (w workload) time(b *testing.B) {
	postgres, pgweave := w.clients(b)
	rows(b, postgres, "SELECT 1")
	rows(b, pgweave, "SELECT 1")
	var timings []tpcTiming
	for _, named := range w.texts(b) {
		b.Run(named[0], func(b *testing.B) {
			timing, q := tpcTiming{name: named[0]}, harness.Query{SQL: named[1]}
			var got, want harness.Answer
			want, timing.postgres = askTimed(postgres, q)
			got, timing.pgweave = askTimed(pgweave, q)
			if hasTimedOut(want) {
				timing.note = "PostgreSQL timed out, so the answer is not checked"
			} else if d := harness.DifferenceBeyondTies(postgres, q.SQL, got, want); d != "" {
				timing.note = "the answer differs"
				b.Error(d)
			}
			if got.Err != nil {
				timing.note = got.Err.Error()
				b.Error(got.Err)
			}
			timings = append(timings, timing)
			b.ReportMetric(float64(timing.pgweave), "ns/op")
			b.ReportMetric(timing.speed(), "x-postgres")
		})
	}
	if len(timings) > 0 {
		w.report(b, timings)
	}
}

func askTimed(client *harness.Client, q harness.Query) (harness.Answer, time.Duration) {
	start := time.Now()
	answer := client.Ask(q)
	return answer, min(time.Since(start), *tpcTimeout)
}

func hasTimedOut(a harness.Answer) bool {
	failure, ok := errors.AsType[*pgconn.PgError](a.Err)
	return ok && failure.Code == string(sqlerr.QueryCanceled)
}

// report prints the timings, the slowest beside PostgreSQL first. The mean is judged only if every query has run.
func (w workload) report(b *testing.B, timings []tpcTiming) {
	slices.SortFunc(timings, func(x, y tpcTiming) int { return cmp.Compare(x.speed(), y.speed()) })
	fmt.Printf("\n%-6s %11s %14s %14s\n", w.name, "pgweave, ms", "PostgreSQL, ms", "times as fast")
	logSum := 0.0
	for _, t := range timings {
		fmt.Printf("%-6s %11d %14d %14.2f  %s\n", t.name, t.pgweave.Milliseconds(), t.postgres.Milliseconds(), t.speed(), t.note)
		logSum += math.Log(t.speed())
		if t.speed() < leastQuerySpeed {
			b.Errorf("%s takes %.1f times as long as on PostgreSQL", t.name, 1/t.speed())
		}
	}
	mean := math.Exp(logSum / float64(len(timings)))
	fmt.Printf("geometric mean of %d queries at scale %g: %.2f\n\n", len(timings), *scale, mean)
	if len(timings) == w.queries && mean < leastMeanSpeed {
		b.Errorf("the geometric mean is %.2f, want at least %g", mean, leastMeanSpeed)
	}
}
