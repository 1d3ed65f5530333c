package e2e_test

import (
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// The engine has quicker ways for short numerics, large groups, long frames and repeated arguments, which few rows do not reach.
func TestFastPathsGivePostgreSQLsDigits(t *testing.T) {
	t.Parallel()
	lab, statements := pgtest.NewDatabase(t), strings.Split(readText(t, "testdata", "fast_paths.sql"), "\n\n")
	pgtest.Exec(t, lab, readText(t, "..", "conformance", "testdata", "data", "common.sql")+statements[0])
	server := harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{"lab": harness.PostgresSource("lab", lab)}))
	client, reference := server.Client(t, "SET pgweave.pushdown = off"), harness.NewClient(t, lab)
	for _, sql := range statements[1:] {
		q := harness.Query{SQL: sql}
		got, want := client.Ask(q), reference.Ask(q)
		if mustFail := strings.HasPrefix(sql, "SELECT max("); mustFail != (want.Err != nil) {
			t.Errorf("PostgreSQL gives the error %v\nin: %s", want.Err, sql)
		}
		if difference := q.Difference(got, want); difference != "" {
			t.Errorf("%s\nin: %s", difference, sql)
		}
	}
}
