package e2e_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/test/internal/harness"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestWriteFromFilesInS3(t *testing.T) {
	store, bucket := openS3(t)
	for key, content := range map[string]string{
		"day/1.csv": "id|note\n1|Ünï\n2|\\x\n", "day/2.csv": "id|note\n3|\"a|b\"\n", "it's.json.gz": gzipped(`{"note": "j", "id": 4} {"id": 5}`),
		"bad.csv": "6,ok\nseven,x\n8,much too long\n9,ok\n", "list": fmt.Sprintf(`{"entries": [{"url": "s3://%s/day/2.csv"}]}`, bucket),
		"avro/1": avroFile(t, "snappy", 10), "avro/2": avroFile(t, "deflate", 12), "part.parquet": parquetFile(t, 14), "dated": "16,01.02.2024\n",
	} {
		if _, err := store.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader(content)}); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PGWEAVE_TEST_REDSHIFT", "")
	s := redshiftVendor.open(t)
	schema := s.newSchema(t, "t", "days")
	s.must(t, "CREATE TABLE %s.t (id int, note varchar(8))", schema)
	s.must(t, "CREATE TABLE %s.days (id int, day date)", schema)
	staging := fmt.Sprintf(`staging: {url: "s3://%s/staged", access_key_id: test, secret_access_key: test-secret, region: us-east-1}`, bucket)
	server := serve(t, map[string]string{
		"w": s.entry("w", schema, "writable: true", staging), "bare": s.entry("bare", schema, "writable: true"), "reader": s.entry("reader", schema),
		"some":  s.entry("some", schema, "writable: true", staging, `filter: {note: "j"}`),
		"wrong": s.entry("wrong", schema, "writable: true", strings.Replace(staging, "id: test", "id: unknown-key", 1)),
	})
	client := server.Client(t)
	call := func(table, key, options string) string {
		return fmt.Sprintf("CALL pgweave.load_from_s3('%s', 's3://%s/%s'%s)", table, bucket, key, options)
	}
	const all = "SELECT id, COALESCE(note, '-') FROM w.t ORDER BY 1"

	rows(t, client, call("w.t", "day/", `, delimiter => '|', header => true, null_as => '\x'`))
	rows(t, client, call("W.T", "it''s", ", format => 'json', compression => 'gzip', columns => ARRAY['note', 'id']"))
	const loaded = "[[1 Ünï] [2 -] [3 a|b] [4 j] [5 -]]"
	wantRows(t, client, loaded, all)

	rows(t, client, "BEGIN; "+call("w.t", "list", ", manifest => true, delimiter => '|', ignoreheader => 1, columns => 'ID, note'"))
	wantRows(t, client, "[[2]]", "SELECT count(*) FROM w.t WHERE id = 3")
	err := client.Ask(harness.Query{SQL: call("w.t", "bad", ", maxerror => 1")}).Err
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "22P04" || !strings.Contains(e.Message, "/bad.csv, line 2: ") || !strings.Contains(e.Detail, "line 3: String length") {
		t.Errorf("got %#v", err)
	}
	rows(t, client, "COMMIT")
	wantRows(t, client, loaded, all)

	for sql, code := range map[string]string{
		call("w.none", "day/", ""): "42P01", call("w.t", "day/", ", columns => 'other'"): "42703", call("w.t", "day/", ", columns => 'id, id'"): "42701",
		call("w.t", "day/", ", gzip => true"): "22023", call("w.t", "day/", ", header => true, header => true"): "42601", call("w.t", "day/", ", 'csv'"): "42883",
		call("bare.t", "day/", ""): "0A000", call("some.t", "day/", ""): "0A000", call("reader.t", "day/", ""): "0A000",
		"CALL pgweave.load_from_s3('w.t', 'day/')": "22023", "SET TRANSACTION READ ONLY; " + call("w.t", "day/", ""): "25006",
	} {
		wantCode(t, client, code, sql)
	}
	err = client.Ask(harness.Query{SQL: call("wrong.t", "day/", "")}).Err
	if text := fmt.Sprintf("%#v", err); !strings.Contains(text, "S3ServiceException") || strings.Contains(text, "unknown-key") {
		t.Errorf("got %s", text)
	}

	config, failure := pgconn.ParseConfig(server.DSN())
	if failure != nil {
		t.Fatal(failure)
	}
	var told []string
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { told = append(told, n.Severity+" "+n.Message) }
	conn, failure := pgconn.ConnectConfig(t.Context(), config)
	if failure != nil {
		t.Fatal(failure)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	if err := conn.Exec(t.Context(), call("w.t", "bad", ", maxerror => 2")).Close(); err != nil {
		t.Fatal(err)
	}
	if len(told) != 3 || !strings.HasPrefix(told[0], "WARNING skipped s3://"+bucket+"/bad.csv, line 2: ") || told[2] != "NOTICE rows loaded: 2" {
		t.Errorf("the client was told %q", told)
	}
	wantRows(t, client, "[[6] [9]]", "SELECT id FROM w.t WHERE id > 5 ORDER BY 1")

	rows(t, client, "DELETE FROM w.t")
	rows(t, client, call("w.t", "avro/", ", format => 'avro', compression => 'snappy', columns => 'id, note', region => 'eu-central-1'"))
	rows(t, client, call("w.t", "part.parquet", ", format => 'parquet'"))
	wantRows(t, client, "[[10 snappy] [11 -] [12 deflate] [13 -] [14 Pärq] [15 -]]", all)
	rows(t, client, call("w.days", "dated", ", dateformat => 'DD.MM.YYYY'"))
	wantRows(t, client, "[[16 2024-02-01]]", "TABLE w.days")
}

// checkUnload reads tables with parallel_reads. Its caller sees to it that no file is left.
func checkUnload(t *testing.T, v writableVendor, staging string) {
	var exact []string
	for _, c := range copiedColumns(t, v.o, "o.every") {
		if !strings.HasPrefix(c.typ, "float") {
			exact = append(exact, c.name)
		}
	}
	rows(t, v.client, "CREATE TABLE w.t AS TABLE o.every")
	client := harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{
		"o": v.entry("o", v.schema, staging), "kept": v.entry("kept", v.schema, staging, "allow_copies: false"),
	})+"tables: {o.every: {remote: t, parallel_reads: 3}, kept.t: {parallel_reads: 3}}\n").Client(t)
	isUnloaded := func(sql string) bool {
		return strings.Contains(fmt.Sprint(rows(t, client, "EXPLAIN ANALYZE "+sql)), "unloaded in")
	}
	for sql, unloads := range map[string]bool{
		"SELECT " + strings.Join(exact, ", ") + " FROM o.every":               true,
		`SELECT n, E'|\r\\''' || n FROM o.every WHERE n % 5 > 0`:              true,
		"SELECT CASE WHEN n > 9 THEN '' END FROM o.every":                     true,
		"SELECT n FROM o.every WHERE n % 5 > 5":                               true,
		`SELECT n FROM o.every WHERE n::text ~ '^(1+)\1$' ORDER BY n LIMIT 2`: true,
		// A float would lose digits.
		"TABLE o.every": false, "SELECT count(*) FROM o.every": false,
	} {
		q := harness.Query{SQL: sql}
		got, want := client.Ask(q), v.o.Ask(q)
		got.Columns = want.Columns // a vendor's text may have more room
		if d := q.Difference(got, want); d != "" || isUnloaded(sql) != unloads {
			t.Errorf("unloaded %t, %s\nin: %s", isUnloaded(sql), d, sql)
		}
	}
	if isUnloaded("SELECT n FROM kept.t") {
		t.Error("rows that may not be copied went to S3")
	}
	wantCode(t, client, "22012", "SELECT 1 / (n - 6000) FROM o.every")
	rows(t, client, "BEGIN; DECLARE left_open CURSOR FOR SELECT n FROM o.every; FETCH 1 FROM left_open; COMMIT")
}
