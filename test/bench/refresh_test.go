package bench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/race"
	"github.com/pgweave/pgweave/test/pgtest"
)

// Of the newest 5% of the orders, a tenth is updated. As many again are added, or commit late, or are deleted.
const (
	ordersSQL = `CREATE SCHEMA s;
		CREATE TABLE s.orders AS SELECT i::bigint AS id, timestamptz '2024-01-01' + i * interval '1.000001 s' AS changed_at, i %% 200000 AS customer,
			(i %% 9973 / 7.0)::numeric(12,2) AS amount, (ARRAY['open', 'paid', 'shipped'])[i %% 3 + 1] AS state, md5(i::text) AS note
		FROM generate_series(1, %d) i;
		ALTER TABLE s.orders ADD PRIMARY KEY (id); CREATE INDEX ON s.orders (changed_at)`
	changeSQL = `DO $$ DECLARE top bigint := max(id) FROM s.orders; latest timestamptz := max(changed_at) FROM s.orders; BEGIN
		UPDATE s.orders SET amount = amount + 1, changed_at = latest + (top - id) * interval '1 ms' WHERE id > top - %[1]d / 20 AND id %% 10 = %[2]d;
		INSERT INTO s.orders SELECT top + i, latest + i * interval '1 s' - interval '100 s', 1, 1, 'open', md5(i::text) FROM generate_series(1, %[1]d / 200) i;
		DELETE FROM s.orders WHERE id BETWEEN top - 2000 AND top - 1900;
	END $$`
)

func BenchmarkVerifiedRefresh(b *testing.B) {
	dsn, count := pgtest.NewDatabase(b), 100_000**scale
	pgtest.Exec(b, dsn, fmt.Sprintf(ordersSQL, count))
	pgtest.Exec(b, dsn, "VACUUM ANALYZE")
	relay := harness.NewRelay(b, dsn)
	server := harness.Serve(b, harness.Binary(b), harness.Catalog(map[string]string{"s": harness.PostgresSource("s", relay.DSN)})+
		"tables: {s.orders: {cache: {refresh: manual, incremental: {column: changed_at}}}}\n")
	measure := func(sql string) (seconds, bytes float64) {
		work, began, before := draining(b, server.DSN(), sql), time.Now(), relay.Moved.Load()
		work()
		return time.Since(began).Seconds(), float64(relay.Moved.Load() - before)
	}
	measure("REFRESH MATERIALIZED VIEW s.orders")
	var times, bytes []float64
	for run := range *race.Runs {
		fullSeconds, fullBytes := measure("CALL pgweave.refresh('s.orders', full => true)")
		pgtest.Exec(b, dsn, fmt.Sprintf(changeSQL, count, run))
		seconds, moved := measure("REFRESH MATERIALIZED VIEW s.orders")
		fmt.Printf("full: %.2f s, %.1f MB; verified: %.2f s, %.1f MB\n", fullSeconds, fullBytes/1e6, seconds, moved/1e6)
		times, bytes = append(times, seconds/fullSeconds), append(bytes, moved/fullBytes)
		q := harness.Query{SQL: "SELECT count(*), sum(id), sum(amount), max(changed_at) FROM s.orders"}
		if d := q.Difference(server.Client(b).Ask(q), harness.NewClient(b, dsn).Ask(q)); d != "" {
			b.Fatal(d)
		}
	}
	slices.Sort(times)
	timeShare, byteShare := times[len(times)/2], slices.Max(bytes)
	b.ReportMetric(timeShare, "time-share")
	b.ReportMetric(byteShare, "byte-share")
	if timeShare >= 1.0/3 || byteShare >= 0.03 {
		b.Errorf("a verified refresh took %.2f of a full one's time and %.3f of its bytes; the limits are a third and 0.03", timeShare, byteShare)
	}
}
