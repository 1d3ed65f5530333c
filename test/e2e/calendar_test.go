package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

func calendarSQL(schema string) string {
	return fmt.Sprintf(`CREATE SCHEMA %s; CREATE TABLE %[1]s.t (k int, d date, ts timestamp, tz timestamptz);
		INSERT INTO %[1]s.t VALUES (1, '2024-02-29', '2024-02-29', '2024-02-29 00:00+00'), (NULL, '5874897-12-31', '2023-01-31 12:00', NULL);`, schema)
}

func TestCalendarsAtSources(t *testing.T) {
	t.Parallel()
	reference, entries := pgtest.NewDatabase(t), map[string]string{}
	for _, name := range []string{"a", "b"} {
		pgtest.Exec(t, reference, calendarSQL(name))
		entries[name] = harness.PostgresSource(name, reference, "temp_tables: true")
	}
	server := serve(t, entries)
	// At any hour, one of the last two has another date than the sources, which run in UTC.
	for _, zone := range []string{"UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago"} {
		inZone := "SET TimeZone = '" + zone + "'"
		want := harness.NewClient(t, reference, inZone)
		for _, mode := range slices.Concat(harness.Pushdown, harness.Strategies) {
			client := server.Client(t, inZone, mode.Set)
			for _, sql := range []string{
				"SELECT age(ts), age(tz), age(tz, '2023-12-31 23:00+00') FROM a.t",
				"SELECT jsonb_object_agg(ts, tz) FROM a.t",
				// The last date compares with a timestamp, though it is cast to none, and has no day after it.
				"SELECT x.k FROM a.t x JOIN b.t y ON x.d = y.ts",
				"SELECT x.k FROM a.t x JOIN b.t y ON x.d = y.tz",
				"SELECT k FROM a.t WHERE ts = ANY ('{2024-02-29, 5874897-12-31}'::date[])",
				"SELECT k FROM a.t x WHERE d = ALL (SELECT x.d + 1 FROM a.t y WHERE y.k = x.k)",
			} {
				q := harness.Query{SQL: sql}
				if got := client.Ask(q); got.Err != nil || q.Difference(got, want.Ask(q)) != "" {
					t.Errorf("%s, %s: %s\nin: %s", zone, mode.Name, q.Difference(got, want.Ask(q)), sql)
				}
			}
		}
	}
}
