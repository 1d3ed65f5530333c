package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/standin/hana"
	"github.com/pgweave/pgweave/test/standin/redshift"
	"github.com/pgweave/pgweave/test/standin/tds"
)

func TestSQLServerCutsNoTextOfAWidenedColumn(t *testing.T) {
	t.Parallel()
	s := mssqlVendor.open(t)
	schema := s.newSchema(t, "books")
	s.must(t, "CREATE TABLE %s.books (publisher varchar(8))", schema)
	client := serve(t, map[string]string{"w": s.entry("w", schema, "writable: true")}).Client(t)
	s.must(t, "ALTER TABLE %s.books ALTER COLUMN publisher varchar(20)", schema)
	s.must(t, "INSERT INTO %s.books VALUES ('Dark Horse'), ('Dark Horn')", schema)
	wantRows(t, client, "[[Dark Horse]]", "SELECT publisher FROM w.books WHERE publisher = 'Dark Horse'")
	wantRows(t, client, "[[2 10]]", "SELECT count(DISTINCT publisher), max(length(publisher)) FROM w.books")
	rows(t, client, "DELETE FROM w.books WHERE publisher <> 'Dark Horse'")
	wantRows(t, client, "[[Dark Horse]]", "TABLE w.books")
}

func TestSQLServerIsSentOnlyWhatItCanCompile(t *testing.T) {
	t.Parallel()
	s := mssqlVendor.open(t)
	schema := s.newSchema(t, "t")
	s.must(t, "CREATE TABLE %s.t (graph_id_%s bigint, n int, name varchar(9))", schema, strings.Repeat("A7", 16))
	s.must(t, `INSERT INTO %s.t (n, name) VALUES (1, N'Müller'), (2, 'DOM\user')`, schema)
	client := serve(t, map[string]string{"w": s.entry("w", schema)}).Client(t)
	wantRows(t, client, "[[1 Müller]]", "SELECT * FROM w.t WHERE n = 1")
	wantRows(t, client, "[[1 1] [2 0.5]]", "SELECT n, cume_dist() OVER (ORDER BY name) FROM w.t ORDER BY n")

	wantSent := func(sql, answer, fragment string, isSent bool) {
		t.Helper()
		wantRows(t, client, answer, sql)
		if _, remote, _ := strings.Cut(fmt.Sprint(rows(t, client, "EXPLAIN "+sql)), "remote "); strings.Contains(remote, fragment) != isSent {
			t.Errorf("%.100s is sent as %.500s", sql, remote)
		}
	}
	wantSent("SELECT n FROM w.t WHERE name = 'Müller'", "[[1]]", " AS varchar(7))", true)
	wantSent(`SELECT n FROM w.t WHERE name = 'DOM\user'`, "[[2]]", `= 'DOM\user'`, true)
	list := "2"
	for n := range 12_000 {
		list += fmt.Sprint(", ", -n)
	}
	wantSent("SELECT n FROM w.t WHERE n IN ("+list+")", "[[2]]", " IN (", false)
}

func TestRedshiftJoinsColumnsOfTwoCollations(t *testing.T) {
	t.Parallel()
	s := redshiftVendor.open(t)
	schema := s.newSchema(t, "t")
	s.must(t, "CREATE TABLE %s.t (loose varchar(5) COLLATE case_insensitive, strict varchar(5))", schema)
	s.must(t, "INSERT INTO %s.t VALUES ('a', 'A'), ('b', 'b')", schema)
	client := serve(t, map[string]string{"w": s.entry("w", schema)}).Client(t)
	wantRows(t, client, "[[b]]", "SELECT x.loose FROM w.t x JOIN w.t y ON x.loose = y.strict")
}

func TestHANAComputesOnlyTheArmsThatAreReached(t *testing.T) {
	t.Parallel()
	s := hanaVendor.open(t)
	schema := s.newSchema(t, "t")
	s.must(t, "CREATE TABLE %s.t (a int, b int, d date)", schema)
	s.must(t, "INSERT INTO %s.t VALUES (6, 0, '9999-12-31')", schema)
	s.must(t, "INSERT INTO %s.t VALUES (8, 2, '1500-01-01')", schema)
	client := serve(t, map[string]string{"w": s.entry("w", schema)}).Client(t)
	for sql, want := range map[string]string{
		"SELECT sum(CASE WHEN b <> 0 THEN a / b END) FROM w.t":                                 "[[4]]",
		"SELECT count(*) FROM w.t WHERE b <> 0 AND a / b > 1":                                  "[[1]]",
		"SELECT count(*) FROM w.t WHERE b = 0 OR a % b = 0":                                    "[[2]]",
		"SELECT sum(CASE WHEN b = 0 THEN 1 WHEN a / b > 9 THEN a / 0 ELSE a / b END) FROM w.t": "[[5]]",
		"SELECT sum(extract(isodow FROM d)) FROM w.t":                                          "[[6]]",
	} {
		wantRows(t, client, want, sql)
		if plan := fmt.Sprint(rows(t, client, "EXPLAIN "+sql)); strings.Contains(plan, "-- local") {
			t.Errorf("%s\n%s", sql, plan)
		}
	}
	wantCode(t, client, "22012", "SELECT sum(CASE WHEN a = 6 THEN a / b END) FROM w.t")
}

func TestRedshiftSendsEveryDigitOfAReal(t *testing.T) {
	t.Parallel()
	s := redshiftVendor.open(t)
	schema := s.newSchema(t, "t")
	s.must(t, "CREATE TABLE %s.t (x real)", schema)
	s.must(t, "INSERT INTO %s.t VALUES ('1018.57355'), ('1018.57349')", schema)
	client := serve(t, map[string]string{"w": s.entry("w", schema)}).Client(t)
	wantRows(t, client, "[[1018.5735] [1018.57355]]", "SELECT DISTINCT x FROM w.t ORDER BY x")
	wantRows(t, client, "[[1018.57355]]", "SELECT max(x) FROM w.t")
}

func TestAWrongPasswordIsTriedOnce(t *testing.T) {
	t.Parallel()
	erp, crm, dwh := hana.Start(t), tds.Start(t), redshift.Start(t)
	for kind, s := range map[string]struct {
		dsn    string
		dialed func() int64
	}{"hana": {erp.DSN(), erp.Dialed}, "mssql": {crm.DSN(), crm.Dialed}, "redshift": {dwh.DSN(), dwh.Dialed}} {
		entry := fmt.Sprintf("{type: %s, dsn: %q, schemas: {w: w}}", kind, strings.Replace(s.dsn, "@", "wrong@", 1))
		client := serve(t, map[string]string{"w": entry}).Client(t)
		for range 7 {
			wantCode(t, client, "08001", "TABLE w.t")
		}
		if s.dialed() != 1 {
			t.Errorf("%s had %d logins", kind, s.dialed())
		}
	}
	if err := reachHANA(t, erp.DSN()).exec("CREATE SCHEMA w"); err != nil {
		t.Errorf("the user is locked: %v", err)
	}
}

func TestComputedTextLosesNoTrailingBlanks(t *testing.T) {
	t.Parallel()
	// Each wide text has one character, and fills its column in the server's units.
	for _, c := range []struct {
		vendor         vendor
		declared, wide string
	}{{mssqlVendor, "nvarchar(2)", "😀"}, {hanaVendor, "NVARCHAR(2)", "😀"}, {redshiftVendor, "varchar(2)", "é"}} {
		t.Run(c.vendor.name, func(t *testing.T) {
			client := openWritable(t, c.vendor.open(t), nil, "CREATE TABLE %s.t (id int, a "+c.declared+")").client
			rows(t, client, "INSERT INTO w.t VALUES (1, 'a'), (2, '"+c.wide+"')")
			rows(t, client, "UPDATE w.t SET a = a || '   ' WHERE id = 1; UPDATE w.t SET a = a || ''")
			wantCode(t, client, "22001", "UPDATE w.t SET a = a || ' ' WHERE id = 2")
			wantRows(t, client, "[[a .] ["+c.wide+".]]", "SELECT a || '.' FROM w.t ORDER BY id")
		})
	}
}
