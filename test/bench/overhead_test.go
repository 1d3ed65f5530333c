package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/race"
	"github.com/pgweave/pgweave/test/pgtest"
)

// BenchmarkPointQueries reads one row by its key, beside PgBouncer. That keeps prepared statements in session mode in any version.
func BenchmarkPointQueries(b *testing.B) {
	const sql = "SELECT sold_at, quantity, unit_price FROM dwh.sales WHERE sale_id = :id"
	comparePgbench(b, sql, 5000, "pgbouncer", pgtest.StartPooler(b, retail(b)["dwh"], "pool_mode = session"))
}

// BenchmarkLookups joins that row to its customer and product, beside postgres_fdw.
func BenchmarkLookups(b *testing.B) {
	const sql = `SELECT s.sold_at, s.quantity, c.name, p.name FROM dwh.sales s
		JOIN crm.customers c USING (customer_id) JOIN erp.products p USING (product_id) WHERE s.sale_id = :id`
	comparePgbench(b, sql, 400, "fdw", federate(b, retail(b)))
}

// comparePgbench has each of eight clients run a query so many times, for random sales. It reports pgweave's rate as a multiple of a rival's.
func comparePgbench(b *testing.B, sql string, times int, rival, rivalDSN string) {
	script := filepath.Join(b.TempDir(), "query.sql")
	if err := os.WriteFile(script, fmt.Appendf(nil, "\\set id random(1, %d)\n%s;\n", 100_000**scale, sql), 0o600); err != nil {
		b.Fatal(err)
	}
	server := serve(b, retail(b), "")
	for _, mode := range []string{"prepared", "simple"} {
		pgbench := func(dsn string) func() {
			return func() {
				run := exec.CommandContext(b.Context(), pgtest.Program(b, "pgbench"), "-n", "-M", mode, "-c", "8", "-t", fmt.Sprint(times), "-f", script, dsn)
				if output, err := run.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, output)
				}
			}
		}
		seconds := race.Medians(pgbench(server.DSN()), pgbench(rivalDSN))
		b.ReportMetric(seconds[1]/seconds[0], "x-"+rival+"-"+mode)
	}
}

func BenchmarkExtract(b *testing.B) {
	const sql = "SELECT * FROM dwh.sales"
	server := serve(b, retail(b), "")
	seconds := race.Medians(draining(b, server.DSN(), sql), draining(b, retail(b)["dwh"], sql))
	b.ReportMetric(seconds[1]/seconds[0], "x-direct")
	b.ReportMetric(float64(server.PeakMB(b)), "peak-MB")
}

// BenchmarkSpillingJoin joins two sides of 20 million rows in 500 MB.
func BenchmarkSpillingJoin(b *testing.B) {
	rows, dsns := 400_000**scale, map[string]string{}
	for _, schema := range []string{"erp", "dwh"} {
		dsns[schema] = pgtest.NewDatabase(b)
		pgtest.Exec(b, dsns[schema], fmt.Sprintf(`CREATE SCHEMA %s; CREATE UNLOGGED TABLE %[1]s.lines AS
			SELECT i::int8 AS id, (i %% 1000)::numeric(10,2) AS amount, 'a line that is number ' || i AS note FROM generate_series(1, %d) i; ANALYZE`, schema, rows))
	}
	server := serve(b, dsns, "limits: {memory: 500MB}\n")
	client := server.Client(b, "SET pgweave.join = distributed")
	client.Timeout = time.Hour
	b.ResetTimer()
	a := client.Ask(harness.Query{SQL: "SELECT count(*) FILTER (WHERE a.note = b.note AND a.amount = b.amount) FROM erp.lines a JOIN dwh.lines b USING (id)"})
	if a.Err != nil || strings.Join(a.Rows[0], "") != fmt.Sprint(rows) {
		b.Fatalf("got %v, %v; want %d", a.Rows, a.Err, rows)
	}
	b.ReportMetric(float64(server.PeakMB(b)), "peak-MB")
}
