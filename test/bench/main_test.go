// Package bench_test times the real binary beside its rivals, in one run, and reports ratios.
package bench_test

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

var (
	scale  = flag.Int("scale", 50, "how many times the conformance data to load; 50 is 5 million sales")
	loaded = flag.String("loaded", "", "a DSN with %s for the databases whole, crm, erp and dwh, where they are loaded already")
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var schemas = []string{"crm", "erp", "dwh"}

// databases has the DSN of each source, and of "whole", which holds all the tables. The benchmarks share them.
var databases = map[string]string{}

// tableSizes finds the numbers of sales, customers and products in the data's scripts.
var tableSizes = regexp.MustCompile(`\b(100000|4000|400)\b`)

func retail(b *testing.B) map[string]string {
	if *loaded != "" {
		for _, name := range append([]string{"whole"}, schemas...) {
			databases[name] = fmt.Sprintf(*loaded, name)
		}
	}
	if len(databases) > 0 {
		return databases
	}
	databases["whole"] = pgtest.NewDatabase(b)
	for _, schema := range schemas {
		databases[schema] = pgtest.NewDatabase(b)
		loadRetail(b, databases["whole"], schema)
		loadRetail(b, databases[schema], schema)
	}
	return databases
}

func loadRetail(b *testing.B, dsn, schema string) {
	script := tableSizes.ReplaceAllStringFunc(readFile(b, "../conformance/testdata/data/"+schema+".sql"), func(digits string) string {
		rows, _ := strconv.Atoi(digits)
		return strconv.Itoa(rows * *scale)
	})
	pgtest.Exec(b, dsn, readFile(b, "../conformance/testdata/data/common.sql")+script)
	pgtest.Exec(b, dsn, "VACUUM ANALYZE")
}

func readFile(b *testing.B, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	return string(text)
}

func serve(b *testing.B, dsns map[string]string, more string) *harness.Server {
	sources := map[string]string{}
	for _, schema := range schemas {
		if dsn, ok := dsns[schema]; ok {
			sources[schema] = harness.PostgresSource(schema, dsn, "temp_tables: true")
		}
	}
	return harness.Serve(b, harness.Binary(b), harness.Catalog(sources)+more)
}

// federate makes a database that reaches the sources through a tuned postgres_fdw.
func federate(b *testing.B, dsns map[string]string) string {
	script := "CREATE EXTENSION postgres_fdw;"
	for _, schema := range schemas {
		u, err := url.Parse(dsns[schema])
		if err != nil {
			b.Fatal(err)
		}
		script += fmt.Sprintf(`
			CREATE SERVER %[1]s FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%s', dbname '%s',
				sslmode 'disable', use_remote_estimate 'true', fetch_size '10000', async_capable 'true');
			CREATE USER MAPPING FOR postgres SERVER %[1]s OPTIONS (user 'postgres');
			CREATE SCHEMA %[1]s; IMPORT FOREIGN SCHEMA %[1]s FROM SERVER %[1]s INTO %[1]s OPTIONS (import_collate 'false');`,
			schema, u.Hostname(), u.Port(), strings.TrimPrefix(u.Path, "/"))
	}
	dsn := pgtest.NewDatabase(b)
	pgtest.Exec(b, dsn, script+`DO $$ DECLARE t regclass; BEGIN
		FOR t IN SELECT ftrelid FROM pg_foreign_table LOOP EXECUTE format('ANALYZE %s', t); END LOOP; END $$`)
	return dsn
}

// draining gives work that runs a query and drops its rows.
func draining(b *testing.B, dsn, sql string) func() {
	conn := pgtest.Connect(b, dsn)
	return func() {
		if err := conn.Exec(b.Context(), sql).Close(); err != nil {
			b.Fatal(err)
		}
	}
}
