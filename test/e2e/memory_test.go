package e2e_test

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

var streamedRows = flag.Int("rows", 0, "how many rows TestMemory streams")

const peakLimitMB = 400

func TestMemory(t *testing.T) {
	if *streamedRows == 0 {
		t.Skip("it takes minutes: run `make memory`")
	}
	if runtime.GOOS != "linux" {
		t.Fatal("peak memory is read from Linux's /proc")
	}
	dwh, crm := pgtest.NewDatabase(t), pgtest.NewDatabase(t)
	pgtest.Exec(t, dwh, fmt.Sprintf(`CREATE SCHEMA dwh; CREATE UNLOGGED TABLE dwh.sales AS
		SELECT i::int8 AS sale_id, 1 + i %% 200000 AS customer_id, TIMESTAMP '2023-01-01' + i * INTERVAL '7 seconds' AS sold_at,
			(i %% 9)::int2 AS quantity, (i %% 50000 / 100.0)::numeric(10,2) AS unit_price, md5(i::text) AS receipt
		FROM generate_series(1, %d) i; ANALYZE`, *streamedRows))
	pgtest.Exec(t, crm, `CREATE SCHEMA crm; CREATE UNLOGGED TABLE crm.customers AS
		SELECT i AS customer_id, 'Customer ' || i AS name, 'user' || i || '@example.com' AS email FROM generate_series(1, 200000) i; ANALYZE`)
	sources := map[string]string{"dwh": harness.PostgresSource("dwh", dwh), "crm": harness.PostgresSource("crm", crm)}

	for _, q := range []struct{ name, sql string }{
		{"alone", "SELECT * FROM dwh.sales"},
		{"joined", "SELECT * FROM dwh.sales JOIN crm.customers USING (customer_id)"},
		{"joined-small-side-first", "SELECT * FROM crm.customers JOIN dwh.sales USING (customer_id)"},
	} {
		// The slow reader stalls long enough for a server without back-pressure to buffer most of the result.
		for reader, stall := range map[string]time.Duration{"fast": 0, "slow": 10 * time.Second} {
			t.Run(q.name+"/"+reader, func(t *testing.T) {
				server := serve(t, sources)
				stream(t, server, q.sql, stall)
				peak := server.PeakMB(t)
				t.Logf("peak resident memory: %d MB", peak)
				if peak >= peakLimitMB {
					t.Errorf("want under %d MB", peakLimitMB)
				}
			})
		}
	}
}

func stream(t *testing.T, server *harness.Server, sql string, stall time.Duration) {
	result := pgtest.Connect(t, server.DSN()).ExecParams(t.Context(), sql, nil, nil, nil, nil)
	count := 0
	for ; result.NextRow(); count++ {
		if count == 0 || count == *streamedRows/4 {
			time.Sleep(stall)
		}
	}
	if _, err := result.Close(); err != nil || count != *streamedRows {
		t.Fatalf("read %d of %d rows: %v", count, *streamedRows, err)
	}
}

func TestMemoryIsSharedByAllEngines(t *testing.T) {
	if *streamedRows == 0 {
		t.Skip("it takes minutes: run `make memory`")
	}
	const limitMB = 600
	sources, tables := map[string]string{}, "tables:\n"
	for _, name := range []string{"a", "b", "c", "d"} {
		sources[name] = fmt.Sprintf("{type: files, path: %q}", t.TempDir())
		tables += fmt.Sprintf("  %s.t: {source: %[1]s, sql: 'SELECT range AS n, repeat(md5(range::VARCHAR), 4) AS word FROM range(%d)'}\n", name, *streamedRows)
	}
	server := harness.Serve(t, harness.Binary(t), harness.Catalog(sources)+tables+fmt.Sprintf("limits: {memory: %dMB}", limitMB))
	statements := []string{"SELECT count(*) FROM a.t JOIN b.t u USING (word)"}
	for name := range sources {
		statements = append(statements, "SELECT count(DISTINCT word) FROM "+name+".t")
	}
	var running sync.WaitGroup
	for _, sql := range statements {
		client := server.Client(t)
		client.Timeout = 10 * time.Minute
		running.Go(func() {
			if a := client.Ask(harness.Query{SQL: sql}); a.Err != nil || a.Rows[0][0] != fmt.Sprint(*streamedRows) {
				t.Errorf("%s gave %v, %#v", sql, a.Rows, a.Err)
			}
		})
	}
	running.Wait()
	peak := server.PeakMB(t)
	if t.Logf("peak resident memory: %d MB", peak); peak >= 2*limitMB {
		t.Errorf("five engines were to share %d MB", limitMB)
	}
}
