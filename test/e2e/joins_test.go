package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// analyzed gives what EXPLAIN ANALYZE says, and fails the test unless that has every phrase.
func analyzed(t *testing.T, client *harness.Client, sql string, phrases ...string) string {
	t.Helper()
	text := strings.Join(slices.Concat(rows(t, client, "EXPLAIN ANALYZE "+sql)...), "\n")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
	return text
}

func mustGive(t *testing.T, client *harness.Client, sql, want string) {
	t.Helper()
	if got := fmt.Sprint(rows(t, client, sql)); got != want {
		t.Errorf("got %s, want %s\nin: %s", got, want, sql)
	}
}

func TestBindJoinGoesByTheRealKeys(t *testing.T) {
	client := serve(t, map[string]string{
		"a": harness.PostgresSource("a", newSource(t, "a"), "statistics: off"), "b": harness.PostgresSource("b", newSource(t, "b"), "statistics: off"),
	}).Client(t)
	for _, c := range []struct{ filter, note, count string }{
		{"id % 1000 = 0", "sent keys=100", "100"},
		{"id BETWEEN 1001 AND 21000", "sent the keys' range", "20000"},
		{"word = 'none'", "not sent, for want of keys", "0"},
	} {
		sql := "SELECT count(*) FROM b.numbers y JOIN (SELECT * FROM a.numbers WHERE " + c.filter + ") x ON x.id = y.id WHERE x.word || y.word <> ''"
		mustGive(t, client, sql, "[["+c.count+"]]")
		analyzed(t, client, sql, c.note)
	}
}

// Each of these has a reader that could stop early, in a join that waits for another reader of the same rows.
func TestLargeCTEJoinsItself(t *testing.T) {
	t.Parallel()
	client := serve(t, map[string]string{"a": harness.PostgresSource("a", newSource(t, "a"))}).Client(t, "SET pgweave.pushdown = off")
	const with = "WITH c AS (SELECT id * 3 + n AS id FROM a.numbers, generate_series(0, 2) n) "
	for sql, want := range map[string]string{
		"SELECT x.id - y.id FROM c x JOIN c y ON x.id = y.id + 1 LIMIT 2":                        "[[1] [1]]",
		"SELECT count(*) FROM c x JOIN c y ON x.id = y.id + 1 WHERE 100 / (x.id + y.id) > 9":     "[[2]]",
		"SELECT 1 FROM a.numbers WHERE id IN (SELECT x.id FROM c x JOIN c y USING (id)) LIMIT 1": "[[1]]",
	} {
		mustGive(t, client, with+sql, want)
	}
}

const temporaryTables = "SELECT count(*) FROM pg_class WHERE relpersistence = 't' AND relkind = 'r'"

func TestShippedTablesAreGoneAfterwards(t *testing.T) {
	p := newPair(t)
	p.sources["flaky"] = harness.PostgresSource("flaky", p.relay.DSN, "temp_tables: true")
	server := serve(t, p.sources)
	client, conn := server.Client(t, "SET pgweave.join = ship"), pgtest.Connect(t, server.DSN())
	const few = " JOIN (SELECT * FROM steady.numbers WHERE id <= 10) s USING (id)"

	analyzed(t, client, "SELECT count(*) FROM flaky.numbers"+few, "ship join", "actual rows=10 ")
	mustGive(t, p.flaky, temporaryTables, "[[0]]")

	if a := client.Ask(harness.Query{SQL: "SELECT 1 / (id - 5) FROM flaky.numbers" + few}); a.Code() != "22012" {
		t.Errorf("got %v, want a division by zero", a.Err)
	}
	mustGive(t, p.flaky, temporaryTables, "[[0]]")

	cancelWhen(t, conn, "SET pgweave.join = ship; SELECT * FROM flaky.stuck"+few, func() {
		p.awaitSleepers(t, "1")
		mustGive(t, p.flaky, temporaryTables, "[[1]]")
	})
	mustGive(t, p.flaky, temporaryTables, "[[0]]")
}

func TestAnotherStrategyAnswersWhereNoTableCanBeMade(t *testing.T) {
	dsn := newSource(t, "locked")
	pgtest.Exec(t, dsn, "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = on', current_database()); END $$")
	client := serve(t, map[string]string{
		"locked": harness.PostgresSource("locked", dsn, "temp_tables: true"), "open": harness.PostgresSource("open", newSource(t, "open")),
	}).Client(t, "SET pgweave.join = ship")
	const sql = "SELECT count(*) FROM locked.numbers JOIN (SELECT * FROM open.numbers WHERE id <= 10) s USING (id)"
	if planned := fmt.Sprint(rows(t, client, "EXPLAIN "+sql)); !strings.Contains(planned, "ship join") {
		t.Fatalf("no ship join was planned:\n%s", planned)
	}
	mustGive(t, client, sql, "[[10]]")
}

func TestParallelReads(t *testing.T) {
	dsn := pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, `CREATE SCHEMA s; SET search_path = s;
		CREATE TABLE keyed (id bigint PRIMARY KEY);
		INSERT INTO keyed SELECT generate_series(1, 5000) UNION ALL VALUES (-9223372036854775807), (9223372036854775807);
		CREATE TABLE parted (id int, word text) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (1000);
		CREATE TABLE high (word text, id int); ALTER TABLE parted ATTACH PARTITION high FOR VALUES FROM (1000) TO (2000);
		INSERT INTO parted SELECT i, i FROM generate_series(0, 1999) i; ANALYZE`)
	catalog := harness.Catalog(map[string]string{"s": harness.PostgresSource("s", dsn, "max_connections: 3")}) +
		"tables: {s.keyed: {parallel_reads: 4}, s.parted: {parallel_reads: 4}}\n"
	client, direct := harness.Serve(t, harness.Binary(t), catalog).Client(t), harness.NewClient(t, dsn)
	compare := func(sql, note string) {
		t.Helper()
		q := harness.Query{SQL: sql}
		if d := q.Difference(client.Ask(q), direct.Ask(q)); d != "" {
			t.Errorf("%s: %s", sql, d)
		}
		analyzed(t, client, sql, note)
	}
	compare("SELECT * FROM s.keyed", "read in 4 parts on 3 connections")
	compare("SELECT word FROM s.parted WHERE id > 5", "read in 2 parts")
	pgtest.Exec(t, dsn, "CREATE TABLE s.rest PARTITION OF s.parted DEFAULT; INSERT INTO s.parted VALUES (NULL, 'none'), (5000, 'late')")
	compare("SELECT * FROM s.parted", "read in 3 parts")
	if a := client.Ask(harness.Query{SQL: "SELECT 1 / (id - 1500) FROM s.parted"}); a.Code() != "22012" {
		t.Errorf("got %d rows and %v, want one part's error", len(a.Rows), a.Err)
	}
}

func TestKeptPlansFollowParametersAndTime(t *testing.T) {
	dsn := newSource(t, "s")
	client, direct := serve(t, map[string]string{"s": harness.PostgresSource("s", dsn)}).Client(t), harness.NewClient(t, dsn)
	seen := map[string]bool{}
	const rounds = 20
	for round := range rounds {
		q := harness.Query{SQL: "SELECT word FROM s.numbers WHERE id = $1", Params: [][]byte{fmt.Append(nil, round)}, Binary: round%2 == 0}
		if d := q.Difference(client.Ask(q), direct.Ask(q)); d != "" {
			t.Fatalf("round %d: %s", round, d)
		}
		for _, sql := range []string{"SELECT now() FROM s.numbers LIMIT 1", "SELECT 'now'::timestamp, 1"} {
			seen[fmt.Sprint(rows(t, client, sql))] = true
		}
	}
	if len(seen) != 2*rounds {
		t.Errorf("got %d different times, want %d", len(seen), 2*rounds)
	}
}
