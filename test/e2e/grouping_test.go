package e2e_test

import (
	"fmt"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// PostgreSQL 17 cannot be the reference here: it takes what WHERE says of a key to hold also in the sets that leave the
// key out. These are PostgreSQL 18's answers, and a source of either version must give them.
func TestKeysAreNullInTheSetsThatLeaveThemOut(t *testing.T) {
	t.Parallel()
	entries := map[string]string{}
	for _, name := range []string{"a", "b"} {
		dsn := pgtest.NewDatabase(t)
		pgtest.Exec(t, dsn, fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE %[1]s.t (k int, v int); INSERT INTO %[1]s.t VALUES (3, 1), (3, 2), (4, 5)", name))
		entries[name] = harness.PostgresSource(name, dsn)
	}
	server := serve(t, entries)
	const rollup, sets = " FROM a.t WHERE k = 3 GROUP BY ROLLUP (k)", " GROUP BY GROUPING SETS (k, v) ORDER BY k, v"
	for sql, want := range map[string]string{
		"SELECT grouping(k)" + rollup + " ORDER BY k DESC":                                         "[[1] [0]]",
		"SELECT count(*) FROM (SELECT DISTINCT k" + rollup + ") d":                                 "[[2]]",
		"SELECT row_number() OVER (PARTITION BY k)" + rollup:                                       "[[1] [1]]",
		"SELECT sum(v) FROM a.t WHERE k = 3" + sets:                                                "[[3] [1] [2]]",
		"SELECT (SELECT sum(v) FROM a.t WHERE k = o.k" + sets + " LIMIT 1) FROM b.t o WHERE v = 1": "[[3]]",
		"SELECT (NOT k = 3) IS NULL FROM a.t GROUP BY ROLLUP (k = 3) ORDER BY 1":                   "[[f] [f] [t]]",
	} {
		for _, mode := range harness.Pushdown {
			if got := fmt.Sprint(rows(t, server.Client(t, mode.Set), sql)); got != want {
				t.Errorf("pushdown %s: got %s, want %s\nin: %s", mode.Name, got, want, sql)
			}
		}
	}
}
