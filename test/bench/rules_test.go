package bench_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/race"
	"github.com/pgweave/pgweave/test/pgtest"
)

// BenchmarkRuledPointQueries compares a user who has a row filter with one who has no rule. The filter is on another table, so
// both run the same plan, and the difference is the check that the source's views and names have not changed.
func BenchmarkRuledPointQueries(b *testing.B) {
	const queries = 2000
	dsn := pgtest.NewDatabase(b)
	pgtest.Exec(b, dsn, `CREATE SCHEMA s; CREATE TABLE s.ruled (id int);
		CREATE TABLE s.orders (id int PRIMARY KEY, total int); INSERT INTO s.orders SELECT i, i FROM generate_series(1, 10000) i;
		DO $$ BEGIN FOR i IN 1..20 LOOP EXECUTE format('CREATE VIEW s.v%s AS TABLE s.orders', i); END LOOP; END $$; ANALYZE`)
	server := harness.Serve(b, harness.Binary(b), harness.Catalog(map[string]string{"s": harness.PostgresSource("s", dsn)})+`
users: {free: {password: pw, roles: [free]}, ruled: {password: pw, roles: [ruled]}}
roles: {free: {select: [s.*]}, ruled: {select: [s.*], rows: {s.ruled: id = 1}}}`)
	source := harness.NewClient(b, dsn)
	for _, c := range []struct{ name, table string }{{"table", "s.orders"}, {"view", "s.v1"}} {
		var cpu [2]time.Duration
		var work []func()
		for i, user := range []string{"free", "ruled"} {
			conn := pgtest.Connect(b, server.DSNOf(user, "pw"))
			if _, err := conn.Prepare(b.Context(), "point", "SELECT total FROM "+c.table+" WHERE id = $1", nil); err != nil {
				b.Fatal(err)
			}
			work = append(work, func() {
				before := cpuTime(b, server, source)
				for id := 1; id <= queries; id++ {
					result := conn.ExecPrepared(b.Context(), "point", [][]byte{fmt.Append(nil, id)}, nil, nil).Read()
					if result.Err != nil || len(result.Rows) != 1 {
						b.Fatalf("got %d rows and %v", len(result.Rows), result.Err)
					}
				}
				cpu[i] += cpuTime(b, server, source) - before
			})
		}
		seconds := race.Medians(work...)
		b.ReportMetric(seconds[1]/seconds[0], "x-time-"+c.name)
		b.ReportMetric(float64(cpu[1])/float64(cpu[0]), "x-cpu-"+c.name)
		b.ReportMetric(float64((cpu[1]-cpu[0]).Microseconds())/float64(queries**race.Runs), "extra-cpu-µs-"+c.name)
	}
}

// cpuTime sums that of the server and of its connections' processes at the source, on Linux.
func cpuTime(b *testing.B, server *harness.Server, source *harness.Client) (sum time.Duration) {
	backends := source.Ask(harness.Query{SQL: "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'"})
	if backends.Err != nil {
		b.Fatal(backends.Err)
	}
	for _, pid := range append(backends.Rows, []string{fmt.Sprint(server.PID())}) {
		stat, err := os.ReadFile("/proc/" + pid[0] + "/stat")
		if err != nil {
			b.Fatal(err)
		}
		// After the program's name, the 12th and 13th fields are the user and system time, in hundredths of a second.
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		var user, system int
		if _, err := fmt.Sscan(fields[11]+" "+fields[12], &user, &system); err != nil {
			b.Fatal(err)
		}
		sum += time.Duration(user+system) * 10 * time.Millisecond
	}
	return sum
}
