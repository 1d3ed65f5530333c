package e2e_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/standin/redshift"
)

// openRedshift gives a stand-in that has run some statements.
func openRedshift(t *testing.T, setup string, options ...redshift.Option) vendorSource {
	s := vendorSource{redshiftVendor, startRedshift(t, options...)}
	if s.standIn == nil {
		t.Skip("the server is not the tests' own")
	}
	s.must(t, "%s", setup)
	return s
}

func serveRedshift(t *testing.T, s vendorSource, tables string) *harness.Server {
	return harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{"w": s.entry("w", "public", "writable: true")})+"tables: {"+tables+"}\n")
}

// wantRunWhole checks the answer of a query that the source runs whole, and gives its plan.
func wantRunWhole(t *testing.T, client *harness.Client, want, sql string) string {
	t.Helper()
	wantRows(t, client, want, sql)
	plan := fmt.Sprint(rows(t, client, "EXPLAIN "+sql))
	if !strings.Contains(plan, ")] [  remote ") {
		t.Errorf("%s\n%s", sql, plan)
	}
	return plan
}

func TestRedshiftUpsertsInsertAKeyOnce(t *testing.T) {
	t.Parallel()
	const setup, keyed = "CREATE TABLE t (id int, n int); CREATE TABLE keys (k int); INSERT INTO keys VALUES (0)", "w.t: {primary_key: [id]}"
	const onConflict = "INSERT INTO w.t VALUES (0, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1"
	const merge = "MERGE INTO w.t USING w.keys ON id = k WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (k, 1)"
	s := openRedshift(t, setup)
	server := serveRedshift(t, s, keyed)
	one := server.Client(t)
	for _, upsert := range []string{onConflict, merge} {
		// Transactions that begin with it take turns.
		const writers = 3
		var writing sync.WaitGroup
		for range writers {
			client := server.Client(t)
			writing.Go(func() { wantCode(t, client, "", "BEGIN; "+upsert+"; "+upsert+"; COMMIT") })
		}
		writing.Wait()
		wantRows(t, one, fmt.Sprintf("[[0 %d]]", 2*writers), "TABLE w.t")
		rows(t, one, "DELETE FROM w.t")

		// This transaction's snapshot is older than another client's row.
		rows(t, one, "BEGIN; UPDATE w.keys SET k = 0")
		s.must(t, "INSERT INTO t VALUES (0, 7)")
		wantCode(t, one, "0A000", upsert)
		rows(t, one, "COMMIT")
		wantRows(t, one, "[[0 7]]", "TABLE w.t")
		rows(t, one, "DELETE FROM w.t")
	}

	// A serializable database settles the race itself.
	s = openRedshift(t, setup, redshift.Serializable())
	one = serveRedshift(t, s, keyed).Client(t)
	rows(t, one, "BEGIN; UPDATE w.keys SET k = 0")
	s.must(t, "BEGIN; INSERT INTO t SELECT 0, 7 WHERE NOT EXISTS (SELECT 1 FROM t); COMMIT")
	wantCode(t, one, "40001", merge+"; COMMIT")
	rows(t, one, "ROLLBACK; BEGIN; UPDATE w.keys SET k = 0; "+merge+"; COMMIT")
	wantRows(t, one, "[[0 8]]", "TABLE w.t")
}

func TestRedshiftCannotRelyOnViolatedKeys(t *testing.T) {
	t.Parallel()
	s := openRedshift(t, `CREATE TABLE p (id int PRIMARY KEY, code varchar(5) UNIQUE, n int); INSERT INTO p VALUES (1, 'a', 0), (1, 'a', 0);
		CREATE TABLE c (parent int REFERENCES p (id), code varchar(5), n int); INSERT INTO c VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0)`)
	queries := map[string]string{
		"SELECT DISTINCT id FROM w.p":                               "[[1]]",
		"SELECT id FROM w.p GROUP BY id":                            "[[1]]",
		"SELECT count(DISTINCT id) FROM w.p":                        "[[1]]",
		"SELECT count(*) FROM w.c JOIN w.p ON parent = id":          "[[2]]",
		"SELECT count(*) FROM w.c LEFT JOIN w.p ON parent = id":     "[[4]]",
		"SELECT count(*) FROM w.c LEFT JOIN w.p ON c.code = p.code": "[[4]]",
		"SELECT count(*) FROM w.c LEFT JOIN w.p ON id = 1":          "[[6]]",
	}
	client := serveRedshift(t, s, "w.q: {sql: SELECT id FROM p}").Client(t)
	direct := harness.NewClient(t, s.dsn)
	for sql, want := range queries {
		wantRunWhole(t, client, want, sql)
		if got := fmt.Sprint(rows(t, direct, strings.ReplaceAll(sql, "w.", ""))); got == want {
			t.Errorf("the stand-in does not rely on the key in %s", sql)
		}
	}
}

func TestRedshiftCannotRelyOnAKeyThatIsNewerThanDiscovery(t *testing.T) {
	t.Parallel()
	s := openRedshift(t, "CREATE TABLE p (id int)")
	client := serveRedshift(t, s, "").Client(t)
	rows(t, client, "TABLE w.p")
	s.must(t, "DROP TABLE p; CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1), (1)")
	wantRunWhole(t, client, "[[1]]", "SELECT DISTINCT id FROM w.p")
	wantRunWhole(t, client, "[[4]]", "SELECT count(*) FROM w.p a LEFT JOIN w.p b USING (id)")
}

func TestRedshiftLoadSeesAKeyThatIsInsertedWhileItReads(t *testing.T) {
	t.Parallel()
	s := openRedshift(t, "CREATE TABLE t (id int, n int NOT NULL); CREATE TABLE u (id int, n int); INSERT INTO u VALUES (1, NULL)")
	catalog := harness.Catalog(map[string]string{"w": s.entry("w", "public", "writable: true")}) + "loads: {l: {sql: TABLE w.u, into: w.t, mode: upsert, key: [id]}}\n"
	client := harness.Serve(t, harness.Binary(t), catalog).Client(t)
	// A run that fails after it has locked the target leaves no staging table in the way of the next.
	wantCode(t, client, "23502", "CALL pgweave.run_load('l')")
	s.must(t, "UPDATE u SET n = 5")
	var isStaging atomic.Bool
	s.standIn.Refuse(func(sent string) bool {
		if strings.HasPrefix(sent, "CREATE TEMP TABLE") && !isStaging.Swap(true) {
			s.must(t, "INSERT INTO t VALUES (1, 0)")
		}
		return false
	})
	rows(t, client, "CALL pgweave.run_load('l')")
	wantRows(t, client, "[[1 5]]", "TABLE w.t")
	if !isStaging.Load() {
		t.Error("the other client never wrote")
	}
}

func TestRedshiftServesDatasharesViewsAndStructs(t *testing.T) {
	t.Parallel()
	s := openRedshift(t, `CREATE TABLE shared.public.sales (id int, note varchar(5)); INSERT INTO shared.public.sales VALUES (1, 'a'), (2, 'b');
		CREATE TABLE sales (other int);
		CREATE VIEW late AS SELECT id AS "Id", note FROM shared.public.sales WITH NO SCHEMA BINDING;
		CREATE TABLE events (id int, "who.given" varchar(9), "who.age" int); INSERT INTO events VALUES (1, 'Ana', 30), (2, 'Bo', 40)`)
	consumer := s
	consumer.dsn = strings.Replace(s.dsn, "/dev", "/"+redshift.SharedDatabase, 1)
	client := serve(t, map[string]string{
		"w": s.entry("w", "public"), "x": s.entry("x", "shared.public", "writable: true"), "c": consumer.entry("c", "public"),
	}).Client(t)
	for _, table := range []string{"x.sales", "c.sales", "w.late"} {
		wantRunWhole(t, client, "[[2 b]]", "SELECT * FROM "+table+" WHERE id > 1")
	}
	wantCode(t, client, "0A000", "DELETE FROM x.sales")
	wantRunWhole(t, client, "[[2 Bo 40]]", "SELECT * FROM w.events WHERE who_age > 30 AND who_given = 'Bo'")
}

func TestRedshiftReadsATablesQueryUnderItsOwnCaseSetting(t *testing.T) {
	t.Parallel()
	s := openRedshift(t, `CREATE TABLE t (customerid int); INSERT INTO t VALUES (1); CREATE TABLE u ("N" int); INSERT INTO u VALUES (2)`)
	client := serveRedshift(t, s, `w.q: {sql: 'SELECT t."CustomerID" AS id, ''"A"'' AS quoted FROM t -- it''s'}`).Client(t)
	wantRows(t, client, `[[1 "A"]]`, "TABLE w.q")
	wantRunWhole(t, client, `[[1 "A" 2]]`, "SELECT * FROM w.q, w.u")
}

func TestRedshiftKeepsSortKeysAndPlainJoins(t *testing.T) {
	t.Parallel()
	s := openRedshift(t, `CREATE TABLE t (day varchar(12), loose varchar(12) COLLATE case_insensitive, code char(2), x float8);
		INSERT INTO t VALUES ('2026-01-01', '2026-01-01', 'a', 'NaN'), ('2026-01-31 ', 'B', 'b', 1), ('2025-12-31', 'a', 'c', 2)`)
	client := serveRedshift(t, s, "w.t: {primary_key: [day]}").Client(t)
	for _, c := range []struct{ where, count, sent string }{
		{"day >= '2026-01-01'", "2", `"day" > '2026-01-00'`},
		{"'2026-01-31' >= day", "2", `"day" < '2026-01-32'`},
		{"day < 'b'", "3", `"day" < 'c'`},
		{"loose > '2026-01-01T'", "2", `"loose" > '2026-01-00'`},
		{"loose < 'a'", "2", "WHERE (CAST("},
		{`day <> 'a\b\'`, "3", `'a\\b\\.'`},
		{"x = 'NaN'", "1", "'NaN'"},
	} {
		if plan := wantRunWhole(t, client, "[["+c.count+"]]", "SELECT count(*) FROM w.t WHERE "+c.where); !strings.Contains(plan, c.sent) {
			t.Errorf("no %s in %s", c.sent, plan)
		}
	}
	wantRows(t, client, "[[0]]", "SELECT count(*) FROM w.t WHERE code LIKE 'ä%'")
	const upsert = "INSERT INTO w.t (day) VALUES ('2025-12-31') ON CONFLICT (day) DO UPDATE SET x = 3"
	if plan := fmt.Sprint(rows(t, client, "EXPLAIN "+upsert)); !strings.Contains(plan, `"t"."day" = t`) {
		t.Errorf("the target is in no plain equality: %s", plan)
	}
}

func TestRedshiftStagingKeepsEmptyBytesAndOutlivesUnload(t *testing.T) {
	_, bucket := openS3(t)
	t.Setenv("PGWEAVE_TEST_REDSHIFT", "")
	staging := func(role string) string {
		return fmt.Sprintf(`staging: {url: "s3://%s/staged", iam_role: %q}`, bucket, role)
	}
	v := openWritable(t, redshiftVendor.open(t), []string{staging(redshift.Role)})
	rows(t, v.client, "CREATE TABLE w.t AS SELECT n, CASE WHEN n % 1000 = 0 THEN ''::bytea END AS b FROM o.every")
	wantRows(t, v.client, "[[6500 6]]", "SELECT count(*), count(b) FROM w.t")

	catalog := harness.Catalog(map[string]string{"w": v.entry("w", v.schema, staging("refused"))}) + "tables: {w.t: {parallel_reads: 2}}\n"
	if got := rows(t, harness.Serve(t, harness.Binary(t), catalog).Client(t), "SELECT n FROM w.t"); len(got) != 6500 {
		t.Errorf("%d rows", len(got))
	}
}

func TestRulesHoldForWhatADatashareMayShow(t *testing.T) {
	t.Parallel()
	s := openRedshift(t, "CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2); CREATE TABLE shared.public.copied (id int)")
	consumer := s
	consumer.dsn = strings.Replace(s.dsn, "/dev", "/"+redshift.SharedDatabase, 1)
	server := harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{
		"s": s.entry("s", "public"), "twin": s.entry("twin", "dev.public"), "x": s.entry("x", "shared.public"), "c": consumer.entry("c", "public"),
	})+"users: {ana: {password: pw, roles: [r]}}\nroles: {r: {select: ['*'], rows: {s.t: id = 1}}}")
	ana := harness.NewClient(t, server.DSNOf("ana", "pw"))
	wantRows(t, ana, "[[1]]", "TABLE s.t")
	wantRows(t, ana, "[[1]]", "TABLE twin.t")
	wantCode(t, ana, denied, "TABLE x.copied")
	wantCode(t, ana, denied, "TABLE c.copied")
}
