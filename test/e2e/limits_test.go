package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

func TestLongInList(t *testing.T) {
	const length = 50_000
	server := serve(t, newPair(t).sources)
	numbers, words := make([]string, length), make([]string, length)
	for i := range length {
		numbers[i], words[i] = fmt.Sprint(2*i+1), fmt.Sprintf("'%d'", 2*i+1)
	}
	for _, mode := range harness.Pushdown {
		t.Run(mode.Name, func(t *testing.T) {
			conn := pgtest.Connect(t, server.DSN())
			if err := ask(t, conn, mode.Set).Err; err != nil {
				t.Fatal(err)
			}
			mustCount(t, conn, "steady.numbers WHERE id IN ("+strings.Join(numbers, ",")+")", length)
			mustCount(t, conn, "steady.numbers WHERE id::text NOT IN ("+strings.Join(words, ",")+")", numbersCount-length)
			mustCount(t, conn, "steady.numbers a JOIN flaky.numbers b USING (id) WHERE greatest(a.id, b.id) IN ("+strings.Join(numbers, ",")+")", length)
		})
	}
}

func TestLongChainsAreRefused(t *testing.T) {
	conn := pgtest.Connect(t, serve(t, map[string]string{"steady": harness.PostgresSource("steady", newSource(t, "steady"))}).DSN())
	for _, link := range []string{"+1", "::int", " UNION ALL SELECT 1"} {
		if a := ask(t, conn, "SELECT 1"+strings.Repeat(link, 50_000)); !strings.HasPrefix(a.Code(), "54") {
			t.Errorf("a chain of %q: got %v, want an error of class 54", link, a.Err)
		}
		mustCount(t, conn, "steady.numbers", numbersCount)
	}
}

func TestSQLReachesOnlyTheFilesThatTheCatalogNames(t *testing.T) {
	root := t.TempDir()
	served := filepath.Join(root, "served")
	if err := os.Mkdir(served, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"served/public.csv", "private.csv"} {
		if err := os.WriteFile(filepath.Join(root, name), []byte("id,word\n1,one\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	conn := pgtest.Connect(t, serve(t, map[string]string{"files": fmt.Sprintf("{type: files, path: %q}", served)}).DSN())
	refusals := []string{"0A000", "42601", "42883", "42P01"}
	for _, sql := range []string{
		"SELECT pg_read_file('ROOT/private.csv')",
		"SELECT pg_read_binary_file('ROOT/private.csv') FROM files.public",
		"SELECT * FROM pg_ls_dir('ROOT')",
		"SELECT * FROM pg_stat_file('ROOT/private.csv')",
		"SELECT lo_import('ROOT/private.csv')",
		"SELECT * FROM read_csv('ROOT/private.csv')",
		"SELECT * FROM files.public, read_text('ROOT/private.csv')",
		"SELECT * FROM glob('ROOT/*')",
		"SELECT * FROM 'ROOT/private.csv'",
		`SELECT * FROM "ROOT/private.csv"`,
		`SELECT * FROM files."../private"`,
		`SELECT * FROM files."../private.csv"`,
		"COPY files.public FROM 'ROOT/private.csv'",
		"COPY files.public TO 'ROOT/served/written.csv'",
		"COPY (SELECT 1) TO 'ROOT/written.csv'",
		"ATTACH 'ROOT/written.duckdb'",
	} {
		if a := ask(t, conn, strings.ReplaceAll(sql, "ROOT", root)); !slices.Contains(refusals, a.Code()) {
			t.Errorf("%s: got %v and %v, want a refusal", sql, a.Rows, a.Err)
		}
	}
	mustCount(t, conn, "files.public", 1)
	for _, dir := range []string{root, served} {
		if written, _ := filepath.Glob(filepath.Join(dir, "written*")); written != nil {
			t.Errorf("SQL wrote %s", written)
		}
	}
}

func TestOnlyIsRefusedWhereItMatters(t *testing.T) {
	dsn := pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, "CREATE SCHEMA s; CREATE TABLE s.parent (a int); CREATE TABLE s.child () INHERITS (s.parent); INSERT INTO s.child VALUES (1)")
	client := serve(t, map[string]string{"s": harness.PostgresSource("s", dsn)}).Client(t)
	for sql, code := range map[string]string{"TABLE ONLY s.parent": "0A000", "COPY s.parent TO STDOUT": "0A000", "TABLE ONLY s.child": "", "TABLE s.parent": ""} {
		if a := client.Ask(harness.Query{SQL: sql}); a.Code() != code || code == "" && len(a.Rows) != 1 {
			t.Errorf("%s gave %v, %v", sql, a.Rows, a.Err)
		}
	}
}

func TestFullJoinRefusesAVolatileSubquery(t *testing.T) {
	dsn := pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, "CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS k, 'a' AS word, true AS b")
	client := serve(t, map[string]string{"s": harness.PostgresSource("s", dsn)}).Client(t, "SET pgweave.pushdown = off")
	for fallback, code := range map[string]string{"random() < 2": "0A000", "r.b": "", "l.b": ""} {
		sql := "SELECT l.k FROM s.t l FULL JOIN s.t r ON l.word = r.word AND l.k IN (SELECT k FROM s.t WHERE k = l.k AND coalesce(b, " + fallback + "))"
		if a := client.Ask(harness.Query{SQL: sql}); a.Code() != code || code == "" && len(a.Rows) != 1 {
			t.Errorf("%s gave %v, %v", sql, a.Rows, a.Err)
		}
	}
}
