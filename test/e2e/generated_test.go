package e2e_test

import (
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/conformance"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/querygen"
	"github.com/pgweave/pgweave/test/pgtest"
)

var (
	seed        = flag.Uint64("seed", 1, "the seed of TestGenerated's first query")
	onlySeeds   = flag.String("seeds", "", "the seeds that TestGenerated runs in place of a range, with commas between")
	queryCount  = flag.Int("queries", 1000, "how many queries TestGenerated runs, one for each seed")
	modeNames   = flag.String("modes", "on,off,distributed,bind,ship,lookup", "the settings of pushdown and strategy under which TestGenerated runs each query")
	connections = flag.Int("connections", 3, "how many of TestGenerated's queries run at once")
)

func chosenSeeds(t *testing.T) (seeds []uint64) {
	if err := json.Unmarshal([]byte("["+*onlySeeds+"]"), &seeds); err != nil {
		t.Fatal(err)
	}
	return seeds
}

func chosenModes() []harness.Mode {
	return slices.DeleteFunc(slices.Concat(harness.Pushdown, harness.Strategies), func(m harness.Mode) bool {
		return !slices.Contains(strings.Split(*modeNames, ","), m.Name)
	})
}

func lackedBy(kind conformance.Kind) []string {
	return slices.AppendSeq([]string{"timetz", "_numeric"}, maps.Keys(kind.Substitutes))
}

// twoPostgresSources have the extended types, if the reference allows.
func twoPostgresSources() []querygen.Source {
	isExtended := pgtest.Major() >= 17
	return []querygen.Source{{Name: "pg", Extended: isExtended}, {Name: "icu", Extended: isExtended}}
}

func TestGenerated(t *testing.T) {
	t.Parallel()
	compareGenerated(t, false, querygen.Run{Count: *queryCount})
}

// The two PostgreSQL sources also have enums, composites, citext, ranges and the other types of their own, held and opaque.
func TestTypesGenerated(t *testing.T) {
	t.Parallel()
	if pgtest.Major() < 17 {
		t.Skip("needs PostgreSQL 17")
	}
	compareGenerated(t, true, querygen.Run{Count: *queryCount})
}

// The first round leaves a template, the second and third make its generic plan, and the others run that.
func TestGeneratedWithOtherLiterals(t *testing.T) {
	t.Parallel()
	const rounds, queriesForOne = 5, 50
	compareGenerated(t, false, querygen.Run{Rounds: rounds, Count: *queryCount / queriesForOne})
}

func compareGenerated(t *testing.T, isExtended bool, run querygen.Run) {
	compareWritten(t, isExtended, func(g *querygen.Generator) *querygen.Generator { return g }, run)
}

// compareWritten compares the queries of a variant of the generator.
func compareWritten(t *testing.T, isExtended bool, variant func(*querygen.Generator) *querygen.Generator, run querygen.Run) {
	sources := []querygen.Source{
		{Name: "pg", Extended: isExtended}, {Name: "icu", Extended: isExtended},
		{Name: "duck", Lacks: lackedBy(duckDBKind)}, {Name: "files", Lacks: lackedBy(filesKind)},
	}
	reference := pgtest.NewDatabase(t)
	g := variant(querygen.New(sources, pgtest.Major(), querygen.Existing(t, reference)))
	for _, s := range sources {
		pgtest.Exec(t, reference, g.Script(s))
	}
	entries := map[string]string{"duck": duckDBKind.Load(t, "duck", reference), "files": filesKind.Load(t, "files", reference)}
	for i, dsn := range []string{pgtest.NewDatabase(t), pgtest.NewDatabase(t, pgtest.ICU)} {
		pgtest.Exec(t, dsn, g.Script(sources[i]))
		entries[sources[i].Name] = harness.PostgresSource(sources[i].Name, dsn, "temp_tables: true")
	}
	run.Seeds, run.Seed, run.Connections = chosenSeeds(t), *seed, *connections
	run.Reference, run.Connect, run.Modes = reference, serve(t, entries).Client, chosenModes()
	g.Compare(t, run)
}
