package e2e_test

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

var (
	scale      = flag.Float64("scale", 0.01, "the scale factor of TPC-H and TPC-DS")
	tpcServer  = flag.String("tpc-server", "", "the URL of a PostgreSQL that keeps the data of TPC-H and TPC-DS between runs")
	tpcTimeout = flag.Duration("tpc-timeout", time.Minute, "the longest that a query of TPC-H or TPC-DS may take")
)

// A workload is a benchmark whose data and queries a DuckDB extension makes.
type workload struct {
	name, generator string
	queries         int
	// keys has the primary keys that are not a table's first column.
	keys map[string]string
	// tuning, by table, and setting keep PostgreSQL from plans that take minutes.
	tuning  map[string]string
	setting string
}

var (
	tpch = workload{
		name: "tpch", generator: "dbgen", queries: 22,
		keys:    map[string]string{"lineitem": "l_orderkey, l_linenumber", "partsupp": "ps_partkey, ps_suppkey"},
		tuning:  map[string]string{"lineitem": "CREATE INDEX ON lineitem (l_partkey, l_suppkey)"},
		setting: "enable_nestloop = on",
	}
	tpcds = workload{
		name: "tpcds", generator: "dsdgen", queries: 99,
		keys: map[string]string{
			"store_sales": "ss_item_sk, ss_ticket_number", "store_returns": "sr_item_sk, sr_ticket_number",
			"catalog_sales": "cs_item_sk, cs_order_number", "catalog_returns": "cr_item_sk, cr_order_number",
			"web_sales": "ws_item_sk, ws_order_number", "web_returns": "wr_item_sk, wr_order_number",
			"inventory": "inv_date_sk, inv_item_sk, inv_warehouse_sk",
		},
		setting: "enable_nestloop = off",
	}
	tpcSchemas = []string{"s1", "s2", "s3"}
)

func TestTPCH(t *testing.T) {
	t.Parallel()
	tpch.check(t)
}

func TestTPCDS(t *testing.T) {
	t.Parallel()
	tpcds.check(t)
}

func (w workload) check(t *testing.T) {
	postgres, pgweave := w.clients(t)
	for _, named := range w.texts(t) {
		t.Run(named[0], func(t *testing.T) {
			q := harness.Query{SQL: named[1]}
			want := postgres.Ask(q)
			if want.Err != nil {
				t.Fatalf("the reference failed: %v", want.Err)
			}
			if d := harness.DifferenceBeyondTies(postgres, q.SQL, pgweave.Ask(q), want); d != "" {
				t.Errorf("%s\n%s", d, q.SQL)
			}
		})
	}
}

// texts gives the name and the SQL of each query.
func (w workload) texts(t testing.TB) (queries [][2]string) {
	withDuckDB(t, "", func(db duck) {
		queries = db.pairs("SELECT printf('q%02d', query_nr), query FROM " + w.name + "_queries() ORDER BY 1")
	})
	if len(queries) != w.queries {
		t.Fatalf("DuckDB has %d queries, want %d", len(queries), w.queries)
	}
	return queries
}

// clients connects to a database that has all the tables, and to a pgweave over three that have a third each.
func (w workload) clients(t testing.TB) (postgres, pgweave *harness.Client) {
	d := tpcDatabases{t: t, server: *tpcServer, prefix: strings.ReplaceAll(fmt.Sprintf("%s_%g_", w.name, *scale), ".", "_")}
	if d.server == "" {
		d.server = pgtest.NewDatabase(t)
	}
	if !d.areLoaded() {
		d.load(w)
	}
	sources := map[string]string{}
	for _, schema := range tpcSchemas {
		sources[schema] = harness.PostgresSource(schema, d.url(schema))
	}
	setup := []string{"SET search_path = " + strings.Join(tpcSchemas, ", "), fmt.Sprint("SET statement_timeout = ", tpcTimeout.Milliseconds())}
	postgres, pgweave = harness.NewClient(t, d.url(tpcWhole), setup...), serve(t, sources).Client(t, setup...)
	postgres.Timeout, pgweave.Timeout = 2**tpcTimeout, 2**tpcTimeout
	return postgres, pgweave
}

// tpcDatabases are a workload's databases on one server. Each is named by prefix and then tpcWhole or its schema.
type tpcDatabases struct {
	t              testing.TB
	server, prefix string
}

const tpcWhole = "whole"

func (d tpcDatabases) url(part string) string {
	address, err := url.Parse(d.server)
	if err != nil {
		d.t.Fatal(err)
	}
	address.Path = d.prefix + part
	return address.String()
}

func (d tpcDatabases) areLoaded() bool {
	return len(rows(d.t, harness.NewClient(d.t, d.server),
		"SELECT 1 FROM pg_database WHERE datname = '"+d.prefix+tpcWhole+"' AND shobj_description(oid, 'pg_database') = 'loaded'")) > 0
}

// load fills the whole database and copies the sources from it, so that all have the same indexes and statistics.
func (d tpcDatabases) load(w workload) {
	create := func(part, template string) {
		pgtest.Exec(d.t, d.server, "DROP DATABASE IF EXISTS "+d.prefix+part)
		pgtest.Exec(d.t, d.server, "CREATE DATABASE "+d.prefix+part+" TEMPLATE "+template)
		pgtest.Exec(d.t, d.server, "ALTER DATABASE "+d.prefix+part+" SET "+w.setting)
	}
	create(tpcWhole, "template0")
	withDuckDB(d.t, "", func(db duck) {
		db.exec("CALL %s(sf = %g)", w.generator, *scale)
		for i, table := range db.pairs(`SELECT table_name, string_agg(column_name || ' ' || data_type, ', ' ORDER BY column_index)
			FROM duckdb_columns() WHERE NOT internal GROUP BY 1 ORDER BY 1`) {
			w.copyTable(db, tpcSchemas[i%len(tpcSchemas)], table[0], table[1], d.url(tpcWhole))
		}
	})
	for _, schema := range tpcSchemas {
		create(schema, d.prefix+tpcWhole)
		others := lists.Filter(tpcSchemas, func(other string) bool { return other != schema })
		pgtest.Exec(d.t, d.url(schema), "DROP SCHEMA "+strings.Join(others, ", ")+" CASCADE")
	}
	pgtest.Exec(d.t, d.server, "COMMENT ON DATABASE "+d.prefix+tpcWhole+" IS 'loaded'")
}

func (w workload) copyTable(db duck, schema, table, columns, dsn string) {
	t := db.t
	path := filepath.Join(t.TempDir(), "rows.csv")
	db.exec("COPY %s TO '%s' (HEADER false)", table, path)
	key, ok := w.keys[table]
	if !ok {
		key, _, _ = strings.Cut(columns, " ")
	}
	create := fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s; SET search_path = %[1]s; CREATE UNLOGGED TABLE %s (%s)", schema, table, columns)
	finish := fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s); %s", table, key, w.tuning[table])
	if err := importCSV(t, dsn, create, table, path, finish); err != nil {
		t.Fatalf("loading %s: %v", table, err)
	}
	pgtest.Exec(t, dsn, "VACUUM ANALYZE "+schema+"."+table)
}

func importCSV(t testing.TB, dsn, before, table, path, after string) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	conn, err := pgconn.Connect(t.Context(), dsn)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close(t.Context())) }()
	if err := conn.Exec(t.Context(), before).Close(); err != nil {
		return err
	}
	if _, err := conn.CopyFrom(t.Context(), file, "COPY "+table+" FROM STDIN (FORMAT csv)"); err != nil {
		return err
	}
	return conn.Exec(t.Context(), after).Close()
}
