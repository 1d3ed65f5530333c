package e2e_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/conformance"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/internal/querygen"
	"github.com/pgweave/pgweave/test/pgtest"
)

const inTrino = "scale-out: Trino runs"

func (c cluster) engine(when string) string {
	return fmt.Sprintf("engine: {trino: {url: %q, when: %s}}\n", c.url, when)
}

// reached is the entry of a PostgreSQL's schema that the cluster reaches too.
func (c cluster) reached(schema, dsn string, extra ...string) string {
	return harness.PostgresSource(schema, dsn, append(extra, "trino_catalog: "+c.postgresCatalog(dsn))...)
}

func planOf(t *testing.T, client *harness.Client, sql string) string {
	t.Helper()
	var lines []string
	for _, row := range rows(t, client, "EXPLAIN ANALYZE "+sql) {
		lines = append(lines, row[0])
	}
	return strings.Join(lines, "\n")
}

// retailKind has three PostgreSQL databases, of which one sorts linguistically and has a column that ignores case.
func (c cluster) retailKind() conformance.Kind {
	kind := conformance.Postgres()
	kind.Load = func(_ *testing.T, schema, dsn string) string { return c.reached(schema, dsn) }
	return kind
}

func TestTrinoEngineAnswers(t *testing.T) {
	c := openTrino(t)
	data := conformance.Load(t, c.retailKind())
	server := harness.Serve(t, harness.Binary(t), data.Catalog+c.engine("always"))
	client, reference := server.Client(t), harness.NewClient(t, data.Reference)
	paths, _ := filepath.Glob("../conformance/testdata/queries/*.sql")
	paths = append(paths, "../bench/testdata/dashboards.sql")
	asked, scaled := 0, 0
	for _, path := range paths {
		for _, entry := range strings.Split("\n"+readText(t, path), "\n-- name: ")[1:] {
			header, sql, _ := strings.Cut(entry, "\n")
			if strings.Contains(header, "params=") {
				continue
			}
			q := harness.Query{SQL: sql, Ordered: strings.Contains(header, " ordered"), Approximate: strings.Contains(header, " approximate")}
			if d := q.Difference(client.Ask(q), reference.Ask(q)); d != "" {
				t.Errorf("%s: %s", header, d)
			}
			asked++
			if strings.Contains(fmt.Sprint(client.Ask(harness.Query{SQL: "EXPLAIN " + sql}).Rows), inTrino) {
				scaled++
			}
			if filepath.Base(path) != "dashboards.sql" {
				continue
			}
			// Every join must be one of Trino's steps, which are printed as notes.
			if plan := planOf(t, client, sql); !strings.Contains(plan, inTrino) || strings.Contains(plan, "distributed join") || strings.Contains(plan, "lookup join") || strings.Contains(plan, "not in Trino") {
				t.Errorf("%s:\n%s", header, plan)
			}
		}
	}
	t.Logf("%d of %d queries were planned for Trino, and %d ran here after they failed there", scaled, asked, strings.Count(server.Log(), "failed in Trino"))
	if scaled == 0 {
		t.Fail()
	}
}

func TestTrinoEngineGenerated(t *testing.T) {
	c := openTrino(t)
	// Without the types that cannot go through Trino, fewer queries stay here.
	lacks := []string{"timetz", "_int4", "_text", "_numeric", "interval"}
	sources := []querygen.Source{{Name: "pg"}, {Name: "one", Lacks: lacks}, {Name: "icu", Lacks: lacks}}
	reference := pgtest.NewDatabase(t)
	g := querygen.New(sources, pgtest.Major(), querygen.Existing(t, reference))
	entries := map[string]string{}
	for i, dsn := range []string{pgtest.NewDatabase(t), pgtest.NewDatabase(t), pgtest.NewDatabase(t, pgtest.ICU)} {
		pgtest.Exec(t, reference, g.Script(sources[i]))
		pgtest.Exec(t, dsn, g.Script(sources[i]))
		entries[sources[i].Name] = c.reached(sources[i].Name, dsn)
	}
	server := harness.Serve(t, harness.Binary(t), harness.Catalog(entries)+c.engine("always"))
	g.Compare(t, querygen.Run{
		Seeds: chosenSeeds(t), Seed: *seed, Count: *vendorQueries, Connections: *connections,
		Reference: reference, Connect: server.Client, Modes: harness.Pushdown[:1],
	})
	planned, client := 0, server.Client(t)
	for i := range uint64(*vendorQueries) {
		if strings.Contains(fmt.Sprint(client.Ask(harness.Query{SQL: "EXPLAIN " + g.Query(*seed+i).SQL}).Rows), inTrino) {
			planned++
		}
	}
	t.Logf("%d were planned for Trino", planned)
	for line := range strings.Lines(server.Log()) {
		if _, reason, ok := strings.Cut(line, "failed in Trino"); ok {
			t.Logf("%.200s", reason)
		}
	}
}

const shopData = `CREATE SCHEMA a; CREATE SCHEMA b;
	CREATE TABLE a.orders (id int PRIMARY KEY, mandt text, item int, day text, until timestamp, at timestamptz);
	INSERT INTO a.orders VALUES (1, '100', 1, '20240229', '2024-01-01', '2024-01-01 23:00+00'), (2, '200', 1, '20240301', NULL, NULL), (3, '100', 2, '00000000', 'infinity', NULL);
	CREATE TABLE b.items (item int PRIMARY KEY, name text, span interval, price numeric, doc json, opens time, closes time);
	INSERT INTO b.items VALUES (1, 'lamp', '1 day', 1.50, '{"a":  1.0}', '09:00', '24:00'), (2, 'tent', NULL, 'NaN', NULL, '10:00:00.5', NULL);
	CREATE TABLE b.secrets AS SELECT 1 AS item; ANALYZE`

func TestTrinoEngineKeepsTheCatalogsRules(t *testing.T) {
	c, dsn := openTrino(t), pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, shopData)
	sources := harness.Catalog(map[string]string{"a": c.reached("a", dsn, `filter: {mandt: "100"}`, "writable: true"), "b": c.reached("b", dsn)}) +
		`tables: {a.orders: {columns: {day: {type: date, format: YYYYMMDD, null_if: "00000000"}}}, b.secrets: {allow_copies: false}}` + "\n"
	client := harness.Serve(t, harness.Binary(t), sources+c.engine("always")).Client(t)
	expect := func(sql, answer, note string) {
		t.Helper()
		expectRows(t, client, sql, answer)
		if plan := planOf(t, client, sql); !strings.Contains(plan, note) || note != inTrino && strings.Contains(plan, inTrino) {
			t.Errorf("want %q in:\n%s", note, plan)
		}
	}
	const joined = " FROM a.orders JOIN b.items USING (item) ORDER BY id"
	expect("SELECT id, name, day"+joined, "1|lamp|2024-02-29\n3|tent|NULL", inTrino)
	// The worker's connections are not in UTC.
	expect("SELECT id, extract(hour FROM at) FROM a.orders JOIN b.items USING (item) WHERE extract(hour FROM at) = 23", "1|23", inTrino)
	expect("SELECT until"+joined, "2024-01-01 00:00:00\ninfinity", "it failed there")
	expect("SELECT price, doc, opens"+joined, "1.50|{\"a\":  1.0}|09:00:00\nNaN|NULL|10:00:00.5", inTrino)
	expect("SELECT closes"+joined, "24:00:00\nNULL", "it failed there")
	expect("SELECT span"+joined, "1 day\nNULL", "a value of type interval")
	expect("SELECT id FROM a.orders JOIN b.secrets USING (item)", "1", "allow_copies: false")
	expect("/*+ join(distributed) */ SELECT id"+joined, "1\n3", "distributed join")

	rows(t, client, "BEGIN")
	expect("SELECT id"+joined, "1\n3", inTrino)
	rows(t, client, "DELETE FROM a.orders WHERE id = 1")
	expect("SELECT id"+joined, "3", "it reads")
	rows(t, client, "ROLLBACK")
	rows(t, client, "BEGIN ISOLATION LEVEL REPEATABLE READ")
	expect("SELECT id"+joined, "1\n3", "it reads")

	// The division would fail for the row that the filter hides.
	restricted := harness.Serve(t, harness.Binary(t), sources+c.engine("always")+`
users: {postgres: {password: secret, roles: [clerk]}}
roles: {clerk: {select: ["*"], rows: {a.orders: "item IN (SELECT item FROM b.items WHERE name = 'lamp')"}, masks: {b.items.name: "left(name, 1)"}}}`)
	client = harness.NewClient(t, restricted.DSN()+"&password=secret")
	expect("SELECT id, name"+joined, "1|l", inTrino)
	expect("SELECT id FROM a.orders JOIN b.items USING (item) WHERE 6 / (id - 3) < 0", "1", inTrino)

	client = harness.Serve(t, harness.Binary(t), sources+c.engine("auto")).Client(t)
	expect("SELECT id"+joined, "1\n3", "within the 2048 MB that is run here")
}

func TestTrinoEngineJoinsItsOwnTables(t *testing.T) {
	c, dsn := openTrino(t), pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, shopData)
	memory := c.newCatalog("memory")
	c.run("CREATE TABLE %s.default.hits AS SELECT i %% 3 AS item, CAST(0.25 AS decimal(5,2)) AS cost FROM UNNEST(sequence(1, 300)) t(i)", memory)
	client := harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{
		"b": c.reached("b", dsn), "lake": fmt.Sprintf("{type: trino, dsn: %q, trino_catalog: %s}", c.url+"/"+memory, memory),
	})+c.engine("always")).Client(t)
	const sql = "SELECT name, sum(cost) FROM lake.hits JOIN b.items USING (item) GROUP BY 1 ORDER BY 1"
	expectRows(t, client, sql, "lamp|25.00\ntent|25.00")
	if plan := planOf(t, client, sql); !strings.Contains(plan, inTrino) || strings.Contains(plan, "distributed join") || strings.Contains(plan, "lookup join") {
		t.Error(plan)
	}
}

func TestTrinoEngineDoctor(t *testing.T) {
	c, dsn, other := openTrino(t), pgtest.NewDatabase(t), pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, shopData+"; UPDATE a.orders SET until = NULL; UPDATE b.items SET closes = NULL")
	pgtest.Exec(t, other, shopData+"; UPDATE b.items SET name = initcap(name), closes = NULL; DROP TABLE b.secrets")
	path := filepath.Join(t.TempDir(), "catalog.yaml")
	catalog := harness.Catalog(map[string]string{"a": c.reached("a", dsn), "b": harness.PostgresSource("b", dsn, "trino_catalog: "+c.postgresCatalog(other))})
	if err := os.WriteFile(path, []byte(catalog+c.engine("auto")), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(harness.Binary(t), "doctor", "--catalog", path, "--rule", "sum").CombinedOutput()
	for _, want := range []string{
		"(trino) (engine): ", "1 table alike\nb through", "b.items stays here for a query that moves span (interval)",
		"b.items differs: its first rows", "b.secrets differs: Trino gets an error", "differ in 2 tables",
	} {
		if err == nil || !strings.Contains(string(out), want) {
			t.Fatalf("no %q in:\n%s", want, out)
		}
	}
}

// endlessJoin has Trino compare 40 billion pairs.
const endlessJoin = "SELECT count(*) FROM a.n x JOIN b.n y ON x.i < y.i"

func (c cluster) serveNumbers(t *testing.T) *harness.Server {
	dsn, memory := pgtest.NewDatabase(t), c.newCatalog("memory")
	pgtest.Exec(t, dsn, "CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.n AS SELECT generate_series(1, 200000) AS i; CREATE TABLE b.n AS TABLE a.n; ANALYZE")
	c.run("CREATE TABLE %s.default.n AS SELECT i FROM UNNEST(sequence(1, 10000)) t(i)", memory)
	return harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{
		"a": c.reached("a", dsn), "b": c.reached("b", dsn), "lake": fmt.Sprintf("{type: trino, dsn: %q}", c.url+"/"+memory),
	})+c.engine("always"))
}

func TestTrinoCancel(t *testing.T) {
	c := openTrino(t)
	server := c.serveNumbers(t)
	conn := pgtest.Connect(t, server.DSN())
	hasTasks := func() bool {
		return fmt.Sprint(c.run(`SELECT count(*) FROM system.runtime.tasks t JOIN system.runtime.queries q USING (query_id)
			WHERE q.source = 'pgweave' AND query LIKE '%%JOIN%%' AND t.state NOT IN ('FINISHED', 'FAILED', 'CANCELED', 'ABORTED')`)) != "[[0]]"
	}
	for _, sql := range []string{endlessJoin, "SELECT count(*) FROM lake.n x JOIN lake.n y ON x.i < y.i JOIN lake.n z ON y.i < z.i"} {
		answer := make(chan harness.Answer)
		go func() { answer <- harness.Ask(context.Background(), conn, harness.Query{SQL: sql}) }()
		eventually(t, "Trino runs the query", func() bool { return c.queries("state = 'RUNNING' AND query LIKE '%JOIN%'") == 1 })
		began := time.Now()
		if err := conn.CancelRequest(t.Context()); err != nil {
			t.Fatal(err)
		}
		a := <-answer
		t.Logf("the client had its error after %s", time.Since(began))
		// The client hears of it only once Trino has.
		if left := c.queries("state NOT IN ('FINISHED', 'FAILED') AND query LIKE '%JOIN%'"); a.Code() != "57014" || left != 0 {
			t.Errorf("%v, and %d queries still run", a.Err, left)
		}
		eventually(t, "the tasks are gone", func() bool { return !hasTasks() })
		endInEachWay(t, server, sql, hasTasks)
	}
}

func TestTrinoWorkerKilled(t *testing.T) {
	needsTrino(t)
	port, killCoordinator, err := startTrinoNode()
	if err != nil {
		t.Fatal(err)
	}
	// It goes before the catalogs, whose removal would wait for a worker.
	defer killCoordinator()
	_, killWorker, err := startTrinoNode(port)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(killWorker)
	c := cluster{t, "http://127.0.0.1:" + port}
	c.awaitNodes(2)
	server := c.serveNumbers(t)

	// One query has sent rows when the worker dies, and the other has not.
	streaming := pgtest.Connect(t, server.DSN()).ExecParams(t.Context(), "SELECT x.i, y.i FROM a.n x JOIN b.n y ON x.i % 1000 = y.i % 1000", nil, nil, nil, nil)
	if !streaming.NextRow() {
		t.Fatal(streaming.Close())
	}
	const grouped = "SELECT count(*), count(DISTINCT x.i + y.i) FROM a.n x JOIN b.n y ON x.i % 2000 = y.i % 2000"
	client, answer := server.Client(t), make(chan harness.Answer)
	client.Timeout = 10 * time.Minute
	go func() { answer <- client.Ask(harness.Query{SQL: grouped}) }()
	eventually(t, "Trino runs both", func() bool { return c.queries("state = 'RUNNING'") == 2 })
	killWorker()

	count := 1
	for streaming.NextRow() {
		count++
	}
	if _, err := streaming.Close(); err == nil {
		t.Errorf("the stream ended after %d rows without an error", count)
	} else {
		t.Logf("after %d rows: %.200v", count, err)
	}
	if a := <-answer; fmt.Sprint(a.Rows) != "[[20000000 200000]]" || !strings.Contains(server.Log(), "failed in Trino") {
		t.Errorf("%v, %v", a.Rows, a.Err)
	}
}
