package e2e_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

func TestWriteCopy(t *testing.T) {
	p := newTwins(t, "")
	ours, theirs := pgtest.Connect(t, p.server.DSN()), pgtest.Connect(t, p.reference)
	compare := func(what string, do func(*pgconn.PgConn) harness.Answer) {
		t.Helper()
		if difference := (harness.Query{}).Difference(do(ours), do(theirs)); difference != "" {
			t.Errorf("%s\nin: %.200q", difference, what)
		}
	}
	run := func(sql string) {
		t.Helper()
		compare(sql, func(conn *pgconn.PgConn) harness.Answer {
			return harness.Ask(t.Context(), conn, harness.Query{SQL: sql})
		})
	}
	check := func(sql string, data func() io.Reader, shown string) {
		t.Helper()
		compare(sql+shown, func(conn *pgconn.PgConn) harness.Answer {
			tag, err := conn.CopyFrom(t.Context(), data(), sql)
			return harness.Answer{Tag: tag.String(), Err: err}
		})
		run(everyRow + " UNION ALL SELECT to_json(t)::text FROM mine t")
		run("TRUNCATE a.heap, a.every, a.odd")
	}
	run("CREATE TEMP TABLE mine (k int, v varchar(3))")

	const heap, csv = "COPY a.heap FROM STDIN ", "COPY a.heap FROM STDIN (FORMAT csv"
	cases := map[string][]string{
		heap: {
			"", "1\ta\n2\t\\N\n\\N\t\n", "1\tlast", "1\ta\r\n2\tb\r\n", "1\ta\r\n2\tb\n", "1\ta\n2\tb\r\n", "1\t\\\\N\\t\\101\\x41\\xg\\q\\\tx\\\ny\n",
			"1\ta\n\\.\nignored", "1\ta\\.b\n", "1\n", "1\ta\tb\n", "x\ta\n", "1\t\xff\n", "1\t\\377\n", "1\t\\0\n", "1\t\\303\\251\n", "\n",
			"1\t" + strings.Repeat("long", 50_000) + "\n", strings.Repeat("1\tmany\n", 5000) + "bad\t\n",
		},
		heap + "(DELIMITER '|', NULL 'nil', HEADER)": {"any\n1|nil\nnil|a\\|b\n", ""},
		heap + "(ENCODING 'LATIN1')":                 {"1\t\xe9\n"},
		heap + "(ENCODING 'SJIS')":                   {"1\t\x95\x5c\n"},
		heap + "(FORCE_NULL (v))":                    {""},
		heap + "(FORMAT binary)": {
			"", "1\ta\n", copyHeader, copyHeader + "\x00\x01", copyHeader + "\x00\x02\x00\x00\x00\x04\x00", copyHeader + "\xff\xffmore",
			copyHeader + "\x00\x02\xff\xff\xff\xff\x00\x00\x00\x00", copyHeader + "\x00\x02\xff\xff\xff\xff\x00\x00\x00\x01\xff",
			copyHeader + "\x00\x02\xff\xff\xff\xff\x00\x02\x00\x00" + strings.Repeat("x", 1<<17),
		},
		csv + ")":                                      {"1,\n2,\"\"\n,\"a,\"\"b\"\"\r\nc\"\n3,a\"b,\"c\\\n", "1,\"open\n", "1,a\r\n2,\"b\n\"\r\n", "1,\"\n\\.\n\"\n\\.\n2,b\n", "1,a\n2,b\rc\n"},
		csv + ", QUOTE '''', ESCAPE '\\')":             {"1,'a\\'b\\\\c\\d'\n2,\\x\n3,'a''b'\n"},
		csv + ", HEADER match)":                        {"k,v\n1,a\n", "k,w\n", "k\n", ""},
		csv + ", FORCE_NOT_NULL (v), FORCE_NULL (k))":  {"\"\",\n"},
		"COPY a.items (qty, id, name) FROM STDIN":      {"1\t10\tabcdef\n", "1\t10\ta\n1\t10\tb\n", "\\N\t10\ta\n", "1\t10\tabcde  \n"},
		"COPY a.items (nope) FROM STDIN":               {""},
		"COPY a.auto FROM STDIN":                       {"5\t6\n"},
		"COPY a.auto (twice) FROM STDIN":               {"5\n"},
		"COPY a.odd FROM STDIN":                        {"1\tsad\n", "1\tglad\n"},
		"COPY a.child FROM STDIN":                      {"99\t1\n"},
		"COPY mine (v) FROM STDIN":                     {"abc\n\n", "abcd\n"},
		"COPY a.every (ym, tstz, day, ia) FROM STDIN ": {"2\t2024-01-01 00:00:00.6\t01/02/2024\t{1}\n"},
	}
	if pgtest.Major() >= 17 {
		cases[csv+", FORCE_NULL *, FORCE_NOT_NULL (v))"] = []string{"\"\",\"\"\n1,\n"}
	}
	for sql, all := range cases {
		for _, data := range all {
			check(sql, func() io.Reader { return strings.NewReader(data) }, data)
		}
	}
	for _, format := range []string{"text", "csv", "binary"} {
		var data bytes.Buffer
		if _, err := theirs.CopyTo(t.Context(), &data, "COPY (SELECT * FROM b.every) TO STDOUT (FORMAT "+format+")"); err != nil {
			t.Fatal(err)
		}
		check("COPY a.every FROM STDIN (FORMAT "+format+")", func() io.Reader { return iotest.OneByteReader(bytes.NewReader(data.Bytes())) }, "")
	}
	check(heap, func() io.Reader {
		return io.MultiReader(strings.NewReader(strings.Repeat("1\ta\n", 50_000)), iotest.ErrReader(errors.New("called off")))
	}, " that the client calls off")
}

const copyHeader = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"
