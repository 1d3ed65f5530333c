package e2e_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/querygen"
	"github.com/pgweave/pgweave/test/internal/writegen"
	"github.com/pgweave/pgweave/test/pgtest"
)

var (
	otherVersions  = flag.String("postgres", "", "folders of other versions' programs, with blanks between; by default those of Debian's packages")
	versionQueries = flag.Int("version-queries", 0, "how many queries are generated for each other version")
)

// forEachVersion gives a server of each version but the reference's.
func forEachVersion(t *testing.T, test func(t *testing.T, dsn string, major int)) {
	dirs := strings.Fields(*otherVersions)
	if len(dirs) == 0 {
		found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
		for _, program := range found {
			dirs = append(dirs, filepath.Dir(program))
		}
	}
	if pgtest.Major() != 17 || len(dirs) == 0 {
		t.Skip("needs PostgreSQL 17 and another version: make versions")
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(filepath.Dir(dir)), func(t *testing.T) {
			dsn := pgtest.Start(t, dir)
			number, err := strconv.Atoi(rows(t, harness.NewClient(t, dsn), "SHOW server_version_num")[0][0])
			if err != nil {
				t.Fatal(err)
			}
			test(t, dsn, number/10000)
		})
	}
}

func TestVersionsGenerated(t *testing.T) {
	if *versionQueries == 0 {
		t.Skip("make versions")
	}
	forEachVersion(t, func(t *testing.T, dsn string, major int) {
		sources, reference := []querygen.Source{{Name: "other", Major: major}, {Name: "pg"}}, pgtest.NewDatabase(t)
		g := querygen.New(sources, pgtest.Major(), querygen.Existing(t, reference))
		pgtest.Exec(t, reference, g.Script(sources[0])+g.Script(sources[1]))
		pgtest.Exec(t, dsn, g.Script(sources[0]))
		server := serve(t, map[string]string{
			"other": harness.PostgresSource("other", dsn, "temp_tables: true"), "pg": harness.PostgresSource("pg", reference),
		})
		g.Compare(t, querygen.Run{
			Seeds: chosenSeeds(t), Seed: *seed, Count: *versionQueries, Connections: *connections,
			Reference: reference, Connect: server.Client, Modes: chosenModes(),
		})
	})
}

func TestVersionsWritten(t *testing.T) {
	forEachVersion(t, func(t *testing.T, dsn string, major int) {
		reference := pgtest.NewDatabase(t)
		pgtest.Exec(t, dsn, writegen.Target)
		pgtest.Exec(t, reference, writegen.Target+writegen.Other)
		run := generatedWrites(t, serve(t, map[string]string{
			"w": harness.PostgresSource("w", dsn, "writable: true", "temp_tables: true"), "o": harness.PostgresSource("o", reference),
		}), reference)
		if major < 17 {
			run.MayRefuse = 0.3 // for want of MERGE, or of its RETURNING
		}
		run.Compare(t)
	})
}

const (
	otherVersionSQL = `CREATE SCHEMA other; CREATE TABLE other.spans (iv interval, ivs interval[]);
		CREATE TABLE other.t (k int, i int, big int8, f float8, n numeric, s text, b bytea, ts timestamp, tz timestamptz, iv interval);
		INSERT INTO other.t VALUES (1, 2147483647, 9223372036854775807, 'Infinity', 'NaN', '1.99 years', '\x6162', 'infinity', 'infinity', '-2 years'),
			(2, -1, 0, 2.5, 2.5, 'infinity', '', '2024-02-29', '2024-02-29', '2147483647 days 24:00');`
	referenceVersionSQL = `CREATE SCHEMA pg; CREATE TABLE pg.t (iv interval, n numeric);
		INSERT INTO pg.t VALUES ('infinity', 'Infinity'), ('-infinity', 2.5), ('-2 years', '-Infinity');`
)

// changedCalls are missing from some version, or give another value there.
var changedCalls = []string{
	"age(ts)", "age(tz, '2024-01-01')", "timezone(ts)", "timezone(tz)", "random(k, k)", "make_interval(weeks => i, days => i)",
	"s::interval", "to_date('2024 UTC' || left(s, 0), 'YYYY TZ')", "to_char(tz, 'tzh of')", "to_number('12,454.8' || left(s, 0), 'V990')",
	"n ^ 3", "width_bucket(270 + k::float8, 1.7976931348623157e308, 180, 3)", "pg_size_pretty(big)", "justify_interval(iv)",
	"(SELECT count(*) FROM generate_series('2024-01-01', '2024-01-09'::timestamptz, '1 day', 'UTC' || left(s, 0)))",
	`i::int2::int4::"char"::text`, "ltrim(b, 'a')", "regexp_replace(s, 'i', 'x', k)", "factorial(i / abs(i))", "var_samp(n) OVER (PARTITION BY k)",
	`regexp_match(s, '[^\S]')`, "extract(quarter FROM iv)", "iv < '2562047788 hours'", "1 / f", "n::float8 / 0", "exp(-f)", "chr(i % 2 * 65)",
	"'2024-01-01'::timestamp + k * interval '1 hour' - '2020-01-01'", "'294276-01-01'::timestamp + k * interval '1 day' - '4000-01-01 BC'",
}

func TestVersionsGiveOneAnswer(t *testing.T) {
	forEachVersion(t, func(t *testing.T, dsn string, major int) {
		reference := pgtest.NewDatabase(t)
		pgtest.Exec(t, reference, otherVersionSQL+referenceVersionSQL)
		pgtest.Exec(t, dsn, otherVersionSQL)
		server := serve(t, map[string]string{
			"other": harness.PostgresSource("other", dsn, "temp_tables: true", "writable: true"), "pg": harness.PostgresSource("pg", reference),
		})
		ours, theirs := server.Client(t), harness.NewClient(t, reference)
		for _, call := range changedCalls {
			for _, k := range []int{1, 2} {
				alike(t, ours, theirs, harness.Query{SQL: fmt.Sprintf("SELECT DISTINCT %s FROM other.t WHERE k = %d", call, k)})
			}
		}
		for _, mode := range slices.Concat(harness.Pushdown, harness.Strategies) {
			for _, key := range []string{"iv", "n"} {
				alike(t, server.Client(t, mode.Set), theirs, harness.Query{SQL: "SELECT k, p.iv, p.n, isfinite(p.iv) FROM other.t JOIN pg.t p USING (" + key + ")"})
			}
		}
		const everyday = "EXPLAIN SELECT to_char(ts, 'YYYY-MM'), avg(date_part('epoch', ts - '2024-01-01')), sum(n / 2) FROM other.t GROUP BY 1"
		if plan := fmt.Sprint(rows(t, ours, everyday)); major >= 13 && !strings.Contains(plan, "GROUP BY") {
			t.Errorf("the source is not sent the aggregate: %s", plan)
		}
		if major < 17 {
			testInfiniteIntervals(t, server, theirs)
		}
	})
}

func testInfiniteIntervals(t *testing.T, server *harness.Server, theirs *harness.Client) {
	ours := server.Client(t)
	for _, sql := range []string{"SELECT max(ts - '2024-01-01') FROM other.t", "SELECT max(f * interval '1 day') FROM other.t"} {
		wantCode(t, ours, "0A000", sql)
		alike(t, server.Client(t, "SET pgweave.pushdown = off"), theirs, harness.Query{SQL: sql})
	}
	for _, rows := range []string{"VALUES ('infinity')", "SELECT iv FROM pg.t", "SELECT NULL, ARRAY['1 day', iv] FROM pg.t WHERE n = 2.5"} {
		wantCode(t, ours, "0A000", "INSERT INTO other.spans "+rows)
	}
	wantRows(t, ours, "[[-2 years]]", "INSERT INTO other.spans SELECT iv FROM pg.t WHERE isfinite(iv) RETURNING iv")
	wantRows(t, ours, "[[1]]", "SELECT count(*) FROM other.spans")
}
