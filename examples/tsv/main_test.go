package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pgweave/pgweave/test/conformance"
	"github.com/pgweave/pgweave/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestConformance(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "pgweave")
	if out, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	conformance.Run(t, binary, conformance.Kind{Load: load, NoKeys: true, Brief: testing.Short()})
}

func load(t *testing.T, schema, dsn string) string {
	dir, conn := t.TempDir(), pgtest.Connect(t, dsn)
	tables := conn.ExecParams(t.Context(), `
		SELECT relname, string_agg(attname || ':' || format_type(atttypid, atttypmod), E'\t' ORDER BY attnum) || E'\n'
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
		WHERE relkind = 'r' AND relnamespace = $1::regnamespace GROUP BY 1`, [][]byte{[]byte(schema)}, nil, nil, nil).Read()
	if tables.Err != nil {
		t.Fatal(tables.Err)
	}
	for _, table := range tables.Rows {
		text := bytes.NewBuffer(table[1])
		if _, err := conn.CopyTo(t.Context(), text, fmt.Sprintf("COPY %s.%s TO STDOUT", schema, table[0])); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, string(table[0])+".tsv"), text.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return fmt.Sprintf("{type: tsv, path: %q, names: keep}", dir)
}
