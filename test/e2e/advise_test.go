package e2e_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// ddlOf drops the reasons from what advise prints, and the start of each statement.
func ddlOf(advice string) (changes []string) {
	for line := range strings.Lines(advice) {
		if at := strings.LastIndex(line, " ALTER "); at >= 0 {
			changes = append(changes, map[bool]string{true: "already "}[strings.HasPrefix(line, "--")]+strings.TrimSpace(line[at+len(" ALTER "):]))
		}
	}
	return changes
}

func TestAdvise(t *testing.T) {
	t.Setenv("PGWEAVE_TEST_REDSHIFT", "")
	s, other := redshiftVendor.open(t), pgtest.NewDatabase(t)
	pgtest.Exec(t, other, "CREATE SCHEMA o; CREATE TABLE o.wanted AS SELECT 7 AS id")
	schema := s.newSchema(t)
	for _, sql := range []string{
		"CREATE TABLE %s.digits (n int)", "INSERT INTO %s.digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
		"CREATE TABLE %s.customers (id int ENCODE AZ64, name varchar(200))", "CREATE TABLE %s.unused (id int)", "CREATE VIEW %s.seen AS SELECT n FROM %[1]s.digits",
		`CREATE TABLE %s.sales (customer int, promo int, "Sold on" date, channel varchar(8), price float8)`,
		"INSERT INTO %s.customers SELECT a.n * 20 + b.n * 2 + c.n, 'c' FROM %[1]s.digits a, %[1]s.digits b, %[1]s.digits c WHERE c.n < 2",
		// Most sales have no promotion.
		"INSERT INTO %s.sales SELECT id, CASE WHEN n = 0 THEN id ELSE 0 END, DATE '2024-01-01' + n, 'web', 1.5 FROM %[1]s.customers, %[1]s.digits",
	} {
		s.must(t, sql, schema)
	}
	server := serve(t, map[string]string{"dwh": s.entry("dwh", schema, "names: keep"), "o": harness.PostgresSource("o", other)})
	client := server.Client(t)
	remote, alone := []string{"--server", server.DSN()}, []string{"--catalog", server.Path("catalog.yaml"), "--data-dir", server.Path("data")}
	advise := func(how []string, table string) (string, error) {
		out, err := exec.Command(harness.Binary(t), append([]string{"advise", table}, how...)...).CombinedOutput()
		return string(out), err
	}
	want := func(table, ddl string, reasons ...string) string {
		t.Helper()
		out, err := advise(remote, table)
		if got := strings.Join(ddlOf(out), " "); err != nil || got != ddl {
			t.Errorf("%s: %v\n got %s\nwant %s\n%s", table, err, got, ddl, out)
		}
		for _, reason := range reasons {
			if !strings.Contains(out, reason) {
				t.Errorf("%s: no word of %q in\n%s", table, reason, out)
			}
		}
		return out
	}
	const encodings = `COLUMN "customer" ENCODE AZ64; COLUMN "promo" ENCODE AZ64; COLUMN "Sold on" ENCODE RAW; COLUMN "channel" ENCODE BYTEDICT; COLUMN "price" ENCODE ZSTD;`
	want("dwh.sales", `already DISTSTYLE AUTO; COMPOUND SORTKEY ("Sold on"); `+encodings, "No query of the table has been served")

	for range 3 {
		rows(t, client, `SELECT count(*) FROM dwh.sales JOIN dwh.customers c ON c.id = promo WHERE "Sold on" > '2024-01-05'`)
	}
	rows(t, client, "SELECT sum(price) FROM dwh.sales JOIN dwh.customers c ON c.id = customer WHERE channel IN ('web', 'shop')")
	rows(t, client, "SELECT price FROM dwh.sales JOIN o.wanted ON id = customer WHERE channel = 'web'")
	sales := want("DWH.Sales", `DISTSTYLE KEY DISTKEY "customer"; COMPOUND SORTKEY ("Sold on", "channel"); `+encodings,
		"customer was joined with dwh.customers.id (200 rows) in 1 query", "promo is joined on, but one value or NULL has 90% of its rows",
		"Sold on was filtered by a range in 3 queries and by value in 0")
	want("dwh.customers", `DISTSTYLE ALL; SORTKEY AUTO; already COLUMN "id" ENCODE AZ64; COLUMN "name" ENCODE ZSTD;`, "was joined with the larger dwh.sales.promo")
	want("dwh.unused", `already DISTSTYLE AUTO; SORTKEY AUTO; COLUMN "id" ENCODE AZ64;`, "Run ANALYZE")

	eventually(t, "advise alone knows what the server has served", func() bool {
		out, _ := advise(alone, "dwh.sales")
		return out == sales
	})
	server.Restart("")
	if out, err := advise(remote, "dwh.sales"); out != sales {
		t.Errorf("after a restart: %v\n%s", err, out)
	}
	for _, how := range [][]string{remote, alone} {
		for table, word := range map[string]string{"dwh.none": "no table dwh.none", "dwh.seen": "that Redshift stores", "o.wanted": "that Redshift stores", "sales": "a schema and a table"} {
			if out, err := advise(how, table); err == nil || !strings.Contains(out, word) {
				t.Errorf("%s %s: %v, %s", how[0], table, err, out)
			}
		}
	}
	wantRows(t, server.Client(t), "[[customers] [digits] [sales] [unused]]", "SELECT DISTINCT table_name FROM pgweave.advice ORDER BY 1")
}
