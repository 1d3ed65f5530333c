package e2e_test

import (
	"context"
	"slices"
	"time"

	"github.com/pgweave/pgweave/test/pgtest"
)

const (
	soakParts, samplesPerPart = 10, 60
	// A shorter soak is still filling its pools and caches when it ends.
	shortestSettledSoak = 5 * time.Minute
	mostGrowth          = 1.1
)

// The heap that is in use shows a leak sooner than the resident memory does, which swings with the collector.
var memoryMetrics = []string{"process_resident_memory_bytes", "go_gc_heap_live_bytes"}

// fillEngine runs joins until DuckDB's list of the blocks that it has freed is at its full length, of some 35 MB.
// Otherwise that would grow through all of a soak, as a leak does.
func (s *soak) fillEngine() {
	if *soakTime < shortestSettledSoak {
		return
	}
	const joins = 20_000
	conn := pgtest.Connect(s.t, s.server.DSNOf("ana", "pw"))
	defer func() { _ = conn.Close(s.t.Context()) }()
	for range joins {
		if a := ask(s.t, conn, "/*+ cache(off) join(distributed) */ SELECT name FROM a.kinds JOIN b.facts ON id = kinds.kind WHERE id < 50"); a.Err != nil {
			s.t.Fatal(a.Err)
		}
	}
}

// sampleMemory gives each metric's MB at even intervals, until ctx ends.
func (s *soak) sampleMemory(ctx context.Context) map[string][]int {
	samples := map[string][]int{}
	ticker := time.NewTicker(max(*soakTime/(soakParts*samplesPerPart), 100*time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return samples
		case <-ticker.C:
			for _, name := range memoryMetrics {
				samples[name] = append(samples[name], s.metric(name)/1_000_000)
			}
		}
	}
}

// mustBeFlat compares the last three tenths of the time with the three after the first.
func (s *soak) mustBeFlat(name string, samples []int) {
	if *soakTime < shortestSettledSoak {
		return
	}
	median := func(from, to int) int {
		part := slices.Sorted(slices.Values(samples[from*len(samples)/soakParts : to*len(samples)/soakParts]))
		return part[len(part)/2]
	}
	var medians []int
	for i := range soakParts {
		medians = append(medians, median(i, i+1))
	}
	growth := float64(median(7, 10)) / float64(median(1, 4))
	s.t.Logf("%s: median MB in each tenth %v, at most %d, late to early %.2f", name, medians, slices.Max(samples), growth)
	if growth > mostGrowth {
		s.t.Errorf("%s grew", name)
	}
}
