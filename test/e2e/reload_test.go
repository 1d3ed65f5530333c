package e2e_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

func TestReloadReachesOpenSessions(t *testing.T) {
	p := newCompany(t)
	const count = "SELECT count(*) FROM crm.customers"
	ana, tied, loose := pgtest.Connect(t, p.DSNOf("ana", "pw")), p.as("ana", "BEGIN ISOLATION LEVEL REPEATABLE READ"), p.as("ana", "BEGIN")
	other, gone := p.as("viewer", "BEGIN ISOLATION LEVEL REPEATABLE READ"), p.as("bo")
	if _, err := ana.Prepare(t.Context(), "q", count, nil); err != nil {
		t.Fatal(err)
	}
	prepared := func() string {
		r := ana.ExecPrepared(t.Context(), "q", nil, nil, nil).Read()
		return fmt.Sprintf("%s%s", r.Rows, codeOf(r.Err))
	}
	for _, client := range []*harness.Client{tied, loose} {
		wantRows(t, client, "[[2]]", count)
	}
	wantRows(t, gone, "[[1]]", count)
	wantRows(t, other, "[[3]]", "SELECT count(*) FROM rep.by_region")
	before := prepared()

	p.catalog = strings.Replace(p.catalog, "  bo: {", "  bob: {", 1)
	p.change(`attributes: {region: "1"}`, `attributes: {region: "2"}`)
	if after := prepared(); before != "[[2]]" || after != "[[1]]" {
		t.Errorf("the prepared statement gave %s, then %s", before, after)
	}
	wantRows(t, loose, "[[1]]", count)
	wantCode(t, tied, "40001", count)
	wantRows(t, other, "[[3]]", "SELECT count(*) FROM rep.by_region")
	wantCode(t, gone, "28000", count)

	p.change("select: [rep.*, crm.customers, dwh.*]", "select: []")
	if after := prepared(); after != "[]"+denied {
		t.Errorf("with its grant gone, the prepared statement gave %s", after)
	}
}

func TestBadCatalogChangesNothing(t *testing.T) {
	p := newCompany(t)
	for mistake, want := range map[[2]string]string{
		{"roles: [owner]", "roles: [ownr]"}:                                      `there is no role \"ownr\"`,
		{"SELECT id, email FROM", "SELECT id, emial FROM"}:                       "emial",
		{"rows: {crm.customers: \"region", "rows: {crm.custmers: \"region"}:      `did you mean \"customers\"`,
		{"crm.customers.email:", "crm.customers.emial:"}:                         "to mask",
		{"sql: SELECT * FROM dwh.sales,", "sql: SELEC,"}:                         "load copy_sales",
		{"result_cache:", "tls: {cert: none.crt, key: none.key}\nresult_cache:"}: "none.crt",
		{"version: 1", "version: [1"}:                                            "catalog.yaml:",
	} {
		if refusal := p.Reload(strings.Replace(p.catalog, mistake[0], mistake[1], 1)); !strings.Contains(refusal, want) {
			t.Errorf("%s: got %q, want %q", mistake[1], refusal, want)
		}
		wantRows(t, p.as("ana"), "[[1 a***] [2 b***]]", "SELECT * FROM rep.emails ORDER BY 1")
	}
}

func TestReloadLeavesRunningWorkAlone(t *testing.T) {
	t.Parallel()
	first, second := newSource(t, "s"), pgtest.NewDatabase(t)
	pgtest.Exec(t, second, "CREATE SCHEMA s; CREATE TABLE s.numbers AS SELECT 7 AS id, 'seven'::text AS word")
	steady := harness.PostgresSource("steady", newSource(t, "steady"))
	catalog := func(dsn string) string {
		return harness.Catalog(map[string]string{"s": harness.PostgresSource("s", dsn), "steady": steady}) + `result_cache: {ttl: 1h}
views:
  v.top: {sql: SELECT max(id) AS top FROM s.numbers, cache: {refresh: manual, substitute: true}}
  v.kept: {sql: SELECT max(id) FROM steady.numbers, cache: {refresh: manual}}`
	}
	server := harness.Serve(t, harness.Binary(t), catalog(first))
	client, reader, writer := server.Client(t), server.Client(t), server.Client(t, "BEGIN ISOLATION LEVEL REPEATABLE READ")
	awaitCaches(t, client)
	const keptVersion = "SELECT version FROM pgweave.caches WHERE name = 'v.kept'"
	version := fmt.Sprint(rows(t, client, keptVersion))
	wantRows(t, client, "[[100000]]", "SELECT max(id) FROM s.numbers")
	wantRows(t, writer, "[[100000]]", "SELECT count(*) FROM steady.numbers")
	rows(t, reader, "DECLARE c CURSOR WITH HOLD FOR SELECT * FROM s.numbers JOIN steady.numbers USING (id); FETCH 1 c")

	if refusal := server.Reload(catalog(second)); refusal != "" {
		t.Fatal(refusal)
	}
	wantRows(t, client, "[[7]]", "SELECT max(id) FROM s.numbers")
	wantRows(t, client, "[[7]]", "TABLE v.top")
	wantRows(t, client, version, keptVersion)
	awaitCaches(t, client)
	wantRows(t, writer, "[[100000]]", "TABLE v.top")
	if rest := rows(t, reader, "FETCH ALL c"); len(rest) != numbersCount-1 {
		t.Errorf("the cursor had %d more rows", len(rest))
	}
	rows(t, writer, "COMMIT")
	wantRows(t, writer, "[[7]]", "TABLE v.top")
	old := harness.NewClient(t, first)
	eventually(t, "the old source has no connection left", func() bool {
		return rows(t, old, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'")[0][0] == "1"
	})
}

func TestReloadNoticesEveryKindOfChange(t *testing.T) {
	t.Parallel()
	dsn := pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, "CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS a")
	catalog := func(keys ...string) string {
		return harness.Catalog(map[string]string{"s": harness.PostgresSource("s", dsn, keys...)})
	}
	server := harness.Serve(t, harness.Binary(t), catalog())
	client := server.Client(t)
	taken := func(change func() error) {
		t.Helper()
		if refusal := server.ReloadBy(change); refusal != "" {
			t.Fatal(refusal)
		}
	}
	// Kubernetes has the file link into a folder, and swaps the link to that.
	mount := func(name, view string) error {
		return errors.Join(os.Mkdir(server.Path(name), 0o700),
			os.WriteFile(server.Path(name, "views.yaml"), []byte("views: {v.v: {sql: "+view+"}}"), 0o600),
			os.Symlink(name, server.Path("..next")), os.Rename(server.Path("..next"), server.Path("..data")))
	}
	taken(func() error {
		return errors.Join(mount("..one", "SELECT 1"), os.Symlink("..data/views.yaml", server.Path("views.yaml")),
			os.WriteFile(server.Path("catalog.yaml"), []byte(catalog()+"include: [views.yaml]"), 0o600))
	})
	wantRows(t, client, "[[1]]", "TABLE v.v")
	taken(func() error { return mount("..two", "SELECT 2") })
	wantRows(t, client, "[[2]]", "TABLE v.v")

	for change, sql := range map[string]string{"CREATE TABLE s.later ()": "TABLE s.later", "ALTER TABLE s.t ADD b int DEFAULT 2": "SELECT b FROM s.t"} {
		pgtest.Exec(t, dsn, change)
		// It takes one try, unless the source has been slow to answer.
		eventually(t, sql+" runs", func() bool { return client.Ask(harness.Query{SQL: sql}).Err == nil })
	}
	pgtest.Exec(t, dsn, "ALTER TABLE s.t ADD c int DEFAULT 3")
	taken(func() error { return syscall.Kill(server.PID(), syscall.SIGHUP) })
	wantRows(t, client, "[[1 2 3]]", "TABLE s.t")

	taken(func() error {
		return os.WriteFile(server.Path("catalog.yaml"), []byte(catalog("discover_every: 1s")), 0o600)
	})
	pgtest.Exec(t, dsn, "ALTER TABLE s.t ADD d int DEFAULT 4")
	eventually(t, "the new column is served", func() bool { return len(rows(t, client, "TABLE s.t")[0]) == 4 })
}
