package e2e_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/pgweave/pgweave/test/conformance"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

var duckDBKind = conformance.Kind{
	Substitutes: map[string]string{"varchar": "text", "bpchar": "text", "numeric": "numeric(20,6)", "jsonb": "json"},
	Load: func(t *testing.T, schema, dsn string) string {
		path := filepath.Join(t.TempDir(), "source.duckdb")
		withDuckDB(t, path, func(db duck) { db.copySchema(schema, dsn) })
		return fmt.Sprintf("{type: duckdb, path: %q}", path)
	},
}

// Parquet's intervals have no sign and no microseconds.
var filesKind = conformance.Kind{
	Substitutes: map[string]string{"varchar": "text", "bpchar": "text", "numeric": "numeric(20,6)", "jsonb": "json", "interval": "text"},
	NoKeys:      true,
	Load: func(t *testing.T, schema, dsn string) string {
		dir := t.TempDir()
		withDuckDB(t, "", func(db duck) {
			for _, table := range db.copySchema(schema, dsn) {
				db.exec("COPY %s TO '%s.parquet'", table, filepath.Join(dir, table))
			}
		})
		return fmt.Sprintf("{type: files, path: %q}", dir)
	},
}

// A duck is a DuckDB of the test's own, whose errors end the test.
type duck struct {
	t  testing.TB
	db *sql.DB
}

func withDuckDB(t testing.TB, path string, use func(duck)) {
	db, err := sql.Open("duckdb", path+"?autoinstall_known_extensions=false&autoload_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	}()
	use(duck{t, db})
}

func (d duck) exec(format string, args ...any) {
	d.t.Helper()
	statement := fmt.Sprintf(format, args...)
	if _, err := d.db.Exec(statement); err != nil {
		d.t.Fatalf("%v\nin: %s", err, statement)
	}
}

// pairs reads a query of two text columns.
func (d duck) pairs(query string) (pairs [][2]string) {
	d.t.Helper()
	result, err := d.db.Query(query)
	if err != nil {
		d.t.Fatal(err)
	}
	for err == nil && result.Next() {
		var pair [2]string
		err = result.Scan(&pair[0], &pair[1])
		pairs = append(pairs, pair)
	}
	if err := errors.Join(err, result.Err(), result.Close()); err != nil {
		d.t.Fatal(err)
	}
	return pairs
}

// A transfer is how a type goes from PostgreSQL to DuckDB as text: an expression on either side.
type transfer struct{ duckType, write, read string }

func transferOf(pgType string) transfer {
	switch {
	case pgType == "bytea":
		return transfer{"blob", "encode(%s, 'hex')", "unhex(%s)"}
	case pgType == "interval":
		return transfer{
			pgType,
			"extract(year FROM %[1]s) * 12 + extract(month FROM %[1]s) || ' ' || extract(day FROM %[1]s) || ' ' || " +
				"((extract(hour FROM %[1]s) * 60 + extract(minute FROM %[1]s)) * 60000000 + extract(microsecond FROM %[1]s))",
			"to_months(split_part(%[1]s, ' ', 1)::int) + to_days(split_part(%[1]s, ' ', 2)::int) + to_microseconds(split_part(%[1]s, ' ', 3)::bigint)",
		}
	case strings.HasSuffix(pgType, "[]"):
		return transfer{pgType, "to_json(%s)", "%s::json"}
	case pgType == "date" || strings.HasPrefix(pgType, "timestamp"):
		return transfer{pgType, `regexp_replace(%s::text, '^(\S+)(.*) BC$', '\1 (BC)\2')`, "%s"}
	}
	return transfer{pgType, "%s", "%s"}
}

// copySchema copies a PostgreSQL schema's tables, with their primary keys, and gives their names.
func (d duck) copySchema(schema, dsn string) (tables []string) {
	client := harness.NewClient(d.t, dsn)
	for _, table := range rows(d.t, client, `
		SELECT relname, coalesce((SELECT ', ' || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'), '')
		FROM pg_class c WHERE relkind = 'r' AND relnamespace = '`+schema+`'::regnamespace`) {
		name, qualified := table[0], schema+"."+table[0]
		var columns, writes, fields, reads []string
		for i, column := range rows(d.t, client, `
			SELECT '"' || attname || '"', format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN ' NOT NULL' ELSE '' END
			FROM pg_attribute WHERE attrelid = '`+qualified+`'::regclass AND attnum > 0 ORDER BY attnum`) {
			how, field := transferOf(column[1]), fmt.Sprint("f", i)
			columns = append(columns, column[0]+" "+how.duckType+column[2])
			writes, reads = append(writes, fmt.Sprintf(how.write, column[0])), append(reads, fmt.Sprintf(how.read, field))
			fields = append(fields, field+": 'text'")
		}
		path := exportCSV(d.t, dsn, "SELECT "+strings.Join(writes, ", ")+" FROM "+qualified)
		d.exec("CREATE TABLE %s (%s%s)", name, strings.Join(columns, ", "), table[1])
		d.exec(`INSERT INTO %s SELECT %s FROM read_csv('%s', columns = {%s}, auto_detect = false, header = true,
			delim = ',', quote = '"', escape = '"', allow_quoted_nulls = false)`, name, strings.Join(reads, ", "), path, strings.Join(fields, ", "))
		tables = append(tables, name)
	}
	return tables
}

func exportCSV(t testing.TB, dsn, query string) (path string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "rows.csv"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = pgtest.Connect(t, dsn).CopyTo(t.Context(), file, "COPY ("+query+") TO STDOUT (FORMAT csv, HEADER)")
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}
