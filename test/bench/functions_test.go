package bench_test

import (
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/race"
	"github.com/pgweave/pgweave/test/pgtest"
)

// BenchmarkBreadthFunctions has the engine compute each family of functions and each kind of aggregate. pgweave's time includes
// that of fetching the rows.
func BenchmarkBreadthFunctions(b *testing.B) {
	lab := pgtest.NewDatabase(b)
	pgtest.Exec(b, lab, readFile(b, "../conformance/testdata/data/common.sql")+readFile(b, "testdata/samples.sql"))
	pgtest.Exec(b, lab, "VACUUM ANALYZE")
	server := harness.Serve(b, harness.Binary(b), harness.Catalog(map[string]string{"lab": harness.PostgresSource("lab", lab)}))
	r := race.New(b, server.DSN(), lab, "SET pgweave.pushdown = off")
	for name, q := range namedQueries(b, "testdata/functions.sql") {
		r.Query(name, q)
	}
	r.Report()
}
