// Package e2e_test runs the real binary against a real PostgreSQL that holds the same data.
// The suites share one package because each test binary that links DuckDB is slow to build.
package e2e_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/conformance"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

func TestMain(m *testing.M) {
	if os.Getenv(panicVariable) != "" {
		os.Exit(mainThatPanics())
	}
	pgtest.Main(m)
}

var thorough = flag.Bool("thorough", false, "run the conformance suite under every setting, and doctor with every rule")

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]conformance.Kind{"postgres": conformance.Postgres(), "duckdb": duckDBKind, "files": filesKind} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kind.Brief = !*thorough && name != "postgres"
			conformance.Run(t, harness.Binary(t), kind)
		})
	}
}

func serve(t testing.TB, sources map[string]string) *harness.Server {
	t.Helper()
	return harness.Serve(t, harness.Binary(t), harness.Catalog(sources))
}

// rows runs a query that must succeed.
func rows(t testing.TB, client *harness.Client, sql string) [][]string {
	t.Helper()
	a := client.Ask(harness.Query{SQL: sql})
	if a.Err != nil {
		t.Fatalf("%v\nin: %.300s", a.Err, sql)
	}
	return a.Rows
}

// eventually waits for a condition. Its deadline only keeps a fault from hanging the suite.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func readText(t testing.TB, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
