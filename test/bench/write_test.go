package bench_test

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/race"
	"github.com/pgweave/pgweave/test/pgtest"
)

// BenchmarkInsertSelect moves a table between two sources, and compares that with a pipe from one binary COPY into another.
func BenchmarkInsertSelect(b *testing.B) {
	const columns = "(id bigint, sold_at timestamptz, customer int, quantity smallint, price numeric(10,2), channel varchar(10), note text)"
	rows, from, to := 100_000**scale, pgtest.NewDatabase(b), pgtest.NewDatabase(b)
	pgtest.Exec(b, to, "CREATE SCHEMA dwh; CREATE TABLE dwh.sales "+columns)
	pgtest.Exec(b, from, fmt.Sprintf(`CREATE SCHEMA erp; CREATE TABLE erp.sales %s; INSERT INTO erp.sales
		SELECT i, timestamptz '2024-01-01Z' + i * interval '5 s', i %% 4000, i %% 9, i %% 9973 / 100.0, (ARRAY['web', 'shop'])[1 + i %% 2], 'sale number ' || i
		FROM generate_series(1, %d) i`, columns, rows))
	pgtest.Exec(b, from, "VACUUM ANALYZE")
	server := harness.Serve(b, harness.Binary(b), harness.Catalog(map[string]string{
		"erp": harness.PostgresSource("erp", from), "dwh": harness.PostgresSource("dwh", to, "writable: true"),
	}))
	reader, writer, client := pgtest.Connect(b, from), pgtest.Connect(b, to), pgtest.Connect(b, server.DSN())
	check := func(written int64, err error) {
		if err != nil || written != int64(rows) {
			b.Fatalf("wrote %d rows of %d: %v", written, rows, err)
		}
	}
	empty := func() { pgtest.Exec(b, to, "TRUNCATE dwh.sales; CHECKPOINT") }
	seconds := race.Medians(empty, func() {
		tag, err := client.ExecParams(b.Context(), "INSERT INTO dwh.sales SELECT * FROM erp.sales", nil, nil, nil, nil).Close()
		check(tag.RowsAffected(), err)
	}, empty, func() {
		out, in, err := os.Pipe()
		if err != nil {
			b.Fatal(err)
		}
		read := make(chan error)
		go func() {
			buffered := bufio.NewWriterSize(in, 64<<10)
			_, err := reader.CopyTo(b.Context(), buffered, "COPY erp.sales TO STDOUT (FORMAT binary)")
			read <- cmp.Or(err, buffered.Flush(), in.Close())
		}()
		tag, err := writer.CopyFrom(b.Context(), out, "COPY dwh.sales FROM STDIN (FORMAT binary)")
		check(tag.RowsAffected(), cmp.Or(err, out.Close(), <-read))
	})
	b.ReportMetric(seconds[3]/seconds[1], "x-pipe")
	b.ReportMetric(float64(rows)/seconds[1], "rows/s")
	b.ReportMetric(float64(server.PeakMB(b)), "peak-MB")
}
