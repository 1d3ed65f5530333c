// Package race times the same work on pgweave and on one PostgreSQL, in turn, and prints the ratios with the worst first.
package race

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// Runs is how many timings a median is taken of.
var Runs = flag.Int("runs", 3, "how many timings a median is taken of")

var lines = flag.String("lines", "", "time only the lines whose names match this")

// shortestTiming is how long quick work is repeated for, so that one timing is more than the clock's noise.
const shortestTiming = 30 * time.Millisecond

// A Race has a connection to each contender.
type Race struct {
	t              testing.TB
	pgweave, local *pgconn.PgConn
	results        []result
}

// A result has one line's seconds.
type result struct {
	name           string
	pgweave, local float64
}

func (r result) speedUp() float64 { return r.local / r.pgweave }

// New starts a race between two DSNs. The setup statements run on pgweave only.
func New(t testing.TB, pgweave, local string, setup ...string) *Race {
	r := &Race{t: t, pgweave: pgtest.Connect(t, pgweave), local: pgtest.Connect(t, local)}
	for _, sql := range setup {
		if err := r.pgweave.Exec(t.Context(), sql).Close(); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// Query checks that the two answer a query alike, and then times it.
func (r *Race) Query(name string, q harness.Query) {
	if !isWanted(name) {
		return
	}
	ctx := r.t.Context()
	want := harness.Ask(ctx, r.local, q)
	if d := q.Difference(harness.Ask(ctx, r.pgweave, q), want); d != "" || want.Err != nil {
		r.t.Errorf("%s: %s %v", name, d, want.Err)
		return
	}
	r.time(name, func(conn *pgconn.PgConn) error {
		if q.Binary || q.Params != nil {
			_, err := conn.ExecParams(ctx, q.SQL, q.Params, nil, nil, resultFormats(q.Binary)).Close()
			return err
		}
		return conn.Exec(ctx, q.SQL).Close()
	})
}

func resultFormats(isBinary bool) []int16 {
	if isBinary {
		return []int16{1}
	}
	return nil
}

// Work times any use of a connection. It gives a summary of what the client saw, which must be the same on both at first.
func (r *Race) Work(name string, do func(*pgconn.PgConn) (seen string, err error)) {
	if !isWanted(name) {
		return
	}
	got, ourErr := do(r.pgweave)
	want, theirErr := do(r.local)
	if got != want || ourErr != nil || theirErr != nil {
		r.t.Errorf("%s: got %s, %v; want %s, %v", name, got, ourErr, want, theirErr)
		return
	}
	r.time(name, func(conn *pgconn.PgConn) error {
		_, err := do(conn)
		return err
	})
}

func isWanted(name string) bool { return regexp.MustCompile(*lines).MatchString(name) }

func (r *Race) time(name string, do func(*pgconn.PgConn) error) {
	on := func(conn *pgconn.PgConn) func() float64 {
		return func() float64 {
			start, count := time.Now(), 0.0
			for ; time.Since(start) < shortestTiming; count++ {
				if err := do(conn); err != nil {
					r.t.Fatalf("%s: %v", name, err)
				}
			}
			return time.Since(start).Seconds() / count
		}
	}
	seconds := mediansOf(on(r.pgweave), on(r.local))
	r.results = append(r.results, result{name, seconds[0], seconds[1]})
}

// Report prints the lines, and gives pgweave's speed as a multiple of PostgreSQL's: the geometric mean and the worst.
func (r *Race) Report() (mean, worst float64) {
	if len(r.results) == 0 {
		return math.NaN(), math.NaN()
	}
	slices.SortFunc(r.results, func(a, b result) int { return cmp.Compare(a.speedUp(), b.speedUp()) })
	fmt.Printf("%-44s %8s %12s %12s\n", r.t.Name(), "x-local", "pgweave ms", "local ms")
	var logs float64
	for _, line := range r.results {
		fmt.Printf("%-44s %8.2f %12.3f %12.3f\n", line.name, line.speedUp(), 1000*line.pgweave, 1000*line.local)
		logs += math.Log(line.speedUp())
	}
	mean, worst = math.Exp(logs/float64(len(r.results))), r.results[0].speedUp()
	if b, ok := r.t.(*testing.B); ok {
		b.ReportMetric(mean, "x-local")
		b.ReportMetric(worst, "worst-x-local")
	}
	return mean, worst
}

// Medians gives the seconds that each piece of work takes. They run in turn, so that all meet the same noise.
func Medians(work ...func()) []float64 {
	timers := make([]func() float64, len(work))
	for i, do := range work {
		timers[i] = func() float64 {
			start := time.Now()
			do()
			return time.Since(start).Seconds()
		}
	}
	return mediansOf(timers...)
}

func mediansOf(timers ...func() float64) []float64 {
	times := make([][]float64, len(timers))
	for range *Runs {
		for i, timer := range timers {
			times[i] = append(times[i], timer())
		}
	}
	middles := make([]float64, len(timers))
	for i := range times {
		slices.Sort(times[i])
		middles[i] = times[i][len(times[i])/2]
	}
	return middles
}
