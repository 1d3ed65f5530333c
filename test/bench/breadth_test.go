package bench_test

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"iter"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/race"
	"github.com/pgweave/pgweave/test/pgtest"
)

// The benchmarks named Breadth... time each feature beside one PostgreSQL, on small and large inputs. -lines picks some by name.

// namedQueries reads a file in which a line "-- name: NAME", perhaps followed by "ordered" or "approximate", comes before each query.
func namedQueries(b *testing.B, path string) iter.Seq2[string, harness.Query] {
	return func(yield func(string, harness.Query) bool) {
		for _, text := range strings.Split(readFile(b, path), "\n-- name: ")[1:] {
			header, sql, _ := strings.Cut(text, "\n")
			name, marks, _ := strings.Cut(header, " ")
			if !yield(name, harness.Query{SQL: sql, Ordered: strings.Contains(marks, "ordered"), Approximate: strings.Contains(marks, "approximate")}) {
				return
			}
		}
	}
}

// raceQueries times a file of named queries on the retail data. The setup statements run on pgweave only.
func raceQueries(b *testing.B, path string, setup ...string) {
	r := retailRace(b, setup...)
	for name, q := range namedQueries(b, path) {
		r.Query(name, q)
	}
	r.Report()
}

func retailRace(b *testing.B, setup ...string) *race.Race {
	return race.New(b, serve(b, retail(b), "").DSN(), retail(b)["whole"], setup...)
}

// sizes has the numbers of rows that each feature is timed on.
func sizes() []int { return []int{10, 10_000 * *scale} }

func BenchmarkBreadthAnalysis(b *testing.B) { raceQueries(b, "testdata/analysis.sql") }

func BenchmarkBreadthCatalogs(b *testing.B) { raceQueries(b, "testdata/catalogs.sql") }

// BenchmarkBreadthReading takes the rows of one source, and of a join across two, through each interface.
func BenchmarkBreadthReading(b *testing.B) {
	r := retailRace(b)
	for _, rows := range sizes() {
		for kind, from := range map[string]string{"table": "s.* FROM dwh.sales s", "join": "s.*, p.name FROM dwh.sales s JOIN erp.products p USING (product_id)"} {
			sql := fmt.Sprintf("SELECT %s WHERE sale_id <= %d", from, rows)
			name := func(how string) string { return fmt.Sprintf("%s/%s/%d", how, kind, rows) }
			r.Query(name("text"), harness.Query{SQL: sql})
			r.Query(name("binary"), harness.Query{SQL: sql, Binary: true})
			fetches := strings.Repeat("FETCH 1000 c;", 1+rows/1000)
			r.Work(name("cursor"), script(b, "BEGIN; DECLARE c CURSOR FOR "+sql+";"+fetches+"COMMIT"))
			r.Work(name("scroll"), script(b, "BEGIN; DECLARE c SCROLL CURSOR FOR "+sql+"; MOVE ALL c; FETCH BACKWARD ALL c; COMMIT"))
			for _, format := range []string{"text", "csv", "binary"} {
				r.Work(name("copy-to-"+format), func(conn *pgconn.PgConn) (string, error) {
					var seen summary
					tag, err := conn.CopyTo(b.Context(), byteCounter{&seen}, fmt.Sprintf("COPY (%s) TO STDOUT (FORMAT %s)", sql, format))
					return fmt.Sprint(tag, seen), err
				})
			}
		}
	}
	r.Report()
}

func BenchmarkBreadthTemporaryTables(b *testing.B) {
	r := retailRace(b)
	for _, rows := range sizes() {
		create := fmt.Sprintf("CREATE TEMP TABLE picked AS SELECT * FROM dwh.sales WHERE sale_id <= %d;", rows)
		r.Work(fmt.Sprint("create/", rows), script(b, create+"DROP TABLE picked"))
		r.Work(fmt.Sprint("create-and-join/", rows), script(b, create+
			"SELECT category, sum(unit_price) FROM picked JOIN erp.products USING (product_id) GROUP BY 1; DROP TABLE picked"))
	}
	r.Work("insert-by-row/100", script(b, "CREATE TEMP TABLE picked (id int, name text);"+
		strings.Repeat("INSERT INTO picked VALUES (1, 'one');", 100)+"SELECT count(*) FROM picked; DROP TABLE picked"))
	r.Report()
}

// BenchmarkBreadthWrites gives each contender a table of its own. Each line leaves that as it found it, or empties it first.
func BenchmarkBreadthWrites(b *testing.B) {
	create := fmt.Sprintf(`CREATE SCHEMA mart; CREATE TABLE mart.lines (id bigint PRIMARY KEY, sold_at timestamp, price numeric(10,2), channel text);
		CREATE SCHEMA erp; CREATE TABLE erp.lines AS SELECT i::bigint AS id, timestamp '2024-01-01' + i * interval '7 s' AS sold_at,
			(i %% 9973 / 100.0)::numeric(10,2) AS price, 'channel ' || i %% 7 AS channel FROM generate_series(1, %d) i;
		ALTER TABLE erp.lines ADD PRIMARY KEY (id); ANALYZE`, sizes()[1])
	local, mart, erp := pgtest.NewDatabase(b), pgtest.NewDatabase(b), pgtest.NewDatabase(b)
	for _, dsn := range []string{local, mart, erp} {
		pgtest.Exec(b, dsn, create)
	}
	server := harness.Serve(b, harness.Binary(b), harness.Catalog(map[string]string{
		"erp": harness.PostgresSource("erp", erp), "mart": harness.PostgresSource("mart", mart, "writable: true"),
	}))
	r := race.New(b, server.DSN(), local)
	const byRow = "INSERT INTO mart.lines VALUES (1, '2024-01-01', 1.5, 'web'); UPDATE mart.lines SET price = price + 1 WHERE id = 1; DELETE FROM mart.lines WHERE id = 1"
	r.Work("one-row", script(b, byRow))
	r.Work("one-row-in-transaction", script(b, "BEGIN;"+byRow+"; COMMIT"))
	r.Work("one-row-returning", script(b, "INSERT INTO mart.lines VALUES (1) ON CONFLICT (id) DO UPDATE SET price = 1 RETURNING id; DELETE FROM mart.lines WHERE id = 1 RETURNING *"))
	r.Work("prepared-batch/100", func(conn *pgconn.PgConn) (string, error) {
		var batch pgconn.Batch
		for id := range 100 {
			batch.ExecParams("INSERT INTO mart.lines (id, channel) VALUES ($1, $2)", [][]byte{[]byte(strconv.Itoa(id)), []byte("web")}, nil, nil, nil)
		}
		batch.ExecParams("DELETE FROM mart.lines WHERE id < 100", nil, nil, nil, nil)
		var seen summary
		err := seen.addResults(conn.ExecBatch(b.Context(), &batch))
		return fmt.Sprint(seen), err
	})
	for _, rows := range sizes() {
		other := fmt.Sprintf("(SELECT * FROM erp.lines WHERE id <= %d) o", rows)
		insert := "TRUNCATE mart.lines; INSERT INTO mart.lines SELECT * FROM " + other + ";"
		r.Work(fmt.Sprint("insert-select/", rows), script(b, insert))
		r.Work(fmt.Sprint("update-from/", rows), script(b, insert+"UPDATE mart.lines l SET price = o.price + 1 FROM "+other+" WHERE o.id = l.id"))
		r.Work(fmt.Sprint("merge/", rows), script(b, insert+"MERGE INTO mart.lines l USING "+other+
			" ON o.id = l.id WHEN MATCHED THEN UPDATE SET channel = upper(o.channel) WHEN NOT MATCHED THEN INSERT (id) VALUES (o.id)"))
		for _, format := range []string{"text", "csv", "binary"} {
			var data bytes.Buffer
			if _, err := pgtest.Connect(b, erp).CopyTo(b.Context(), &data, fmt.Sprintf("COPY (SELECT * FROM %s) TO STDOUT (FORMAT %s)", other, format)); err != nil {
				b.Fatal(err)
			}
			r.Work(fmt.Sprintf("copy-from-%s/%d", format, rows), func(conn *pgconn.PgConn) (string, error) {
				emptied := conn.Exec(b.Context(), "TRUNCATE mart.lines").Close()
				tag, err := conn.CopyFrom(b.Context(), bytes.NewReader(data.Bytes()), "COPY mart.lines FROM STDIN (FORMAT "+format+")")
				return tag.String(), cmp.Or(emptied, err)
			})
		}
	}
	r.Report()
}

// script gives work that sends each statement by itself, as psql does.
func script(b *testing.B, statements string) func(*pgconn.PgConn) (string, error) {
	return func(conn *pgconn.PgConn) (string, error) {
		var seen summary
		for sql := range strings.SplitSeq(strings.TrimSuffix(statements, ";"), ";") {
			if err := seen.addResults(conn.Exec(b.Context(), sql)); err != nil {
				return "", fmt.Errorf("%s: %w", sql, err)
			}
		}
		return fmt.Sprint(seen), nil
	}
}

// A summary stands for what a client has received, whatever the order of the rows.
type summary struct{ bytes, hashes uint64 }

var hashSeed = maphash.MakeSeed()

func (s *summary) add(value []byte) {
	s.bytes, s.hashes = s.bytes+uint64(len(value)), s.hashes+maphash.Bytes(hashSeed, value)
}

func (s *summary) addResults(results *pgconn.MultiResultReader) error {
	for results.NextResult() {
		result := results.ResultReader()
		for result.NextRow() {
			for _, value := range result.Values() {
				s.add(value)
			}
		}
		tag, _ := result.Close() // results.Close gives the same error
		s.add([]byte(tag.String()))
	}
	return results.Close()
}

// A byteCounter takes COPY's data, which servers cut into messages as they like.
type byteCounter struct{ *summary }

func (c byteCounter) Write(data []byte) (int, error) {
	c.bytes += uint64(len(data))
	return len(data), nil
}
