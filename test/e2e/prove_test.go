package e2e_test

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pgweave/pgweave/test/conformance"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// forEachStandIn gives each stand-in a table s.t, and its catalog.
func forEachStandIn(t *testing.T, test func(t *testing.T, s vendorSource, catalog string)) {
	forEachVendor(t, func(t *testing.T, s vendorSource) {
		if s.standIn == nil {
			t.Skip("it is no stand-in")
		}
		schema := s.newSchema(t, "t")
		s.must(t, "CREATE TABLE %s.t (id int, n int, word varchar(10))", schema)
		for _, row := range []string{"1, 5, 'a'", "2, 6, 'a '", "3, 7, 'a'"} {
			s.must(t, "INSERT INTO %s.t VALUES (%s)", schema, row)
		}
		test(t, s, harness.Catalog(map[string]string{"s": s.entry("s", schema)}))
	})
}

// sentFor counts the texts that a source gets while a query runs.
func sentFor(t *testing.T, s vendorSource, client *harness.Client, want, sql string) int {
	t.Helper()
	before := len(s.standIn.Received())
	wantRows(t, client, want, sql)
	return len(s.standIn.Received()) - before
}

func TestProofTakesFewStatementsAndIsKept(t *testing.T) {
	t.Parallel()
	const sql = "SELECT word, sum(n), count(*) FROM s.t WHERE id > 0 AND word LIKE 'a%' AND n IN (5, 6, 7) GROUP BY 1 ORDER BY 1 LIMIT 5"
	const want = "[[a 12 2] [a  6 1]]"
	forEachStandIn(t, func(t *testing.T, s vendorSource, catalog string) {
		server := harness.Serve(t, harness.Binary(t), catalog)
		client := server.Client(t)
		rows(t, client, "TABLE s.t")
		first, second := sentFor(t, s, client, want, sql), sentFor(t, s, client, want, sql)
		if first <= second || first > second+3 {
			t.Errorf("the first run sent %d statements, and the second %d", first, second)
		}
		server.Restart(catalog)
		client = server.Client(t)
		rows(t, client, "TABLE s.t")
		before := len(s.standIn.Received())
		wantRows(t, client, want, sql)
		if slices.ContainsFunc(s.standIn.Received()[before:], func(sent string) bool { return strings.Contains(sent, "LEFT JOIN (") }) {
			t.Error("the rules were tried again after a restart")
		}
	})
}

func TestDisprovedRuleIsShownAndNoWriteUsesIt(t *testing.T) {
	naive := buildNaive(t)
	forEachStandIn(t, func(t *testing.T, s vendorSource, catalog string) {
		if naiveRules[s.name]["="] == "" {
			t.Skip("it has no naive equality")
		}
		t.Setenv("PGWEAVE_NAIVE", s.name+" =")
		server := harness.Serve(t, naive, strings.Replace(catalog, "type: ", "writable: true, type: ", 1))
		server.MayFallBack = true
		client := server.Client(t)
		// The table has no key, so the write may be refused.
		if a := client.Ask(harness.Query{SQL: "DELETE FROM s.t WHERE word = 'a  '"}); a.Err != nil && a.Code() != "0A000" {
			t.Fatal(a.Err)
		}
		wantRows(t, client, "[[1] [3]]", "SELECT id FROM s.t WHERE word = 'a' ORDER BY 1")
		wantRows(t, client, "[[t]]", "SELECT not_pushed LIKE '=(text, text): for %' FROM pgweave.sources")
		explained := fmt.Sprint(rows(t, client, "EXPLAIN SELECT id FROM s.t WHERE word = 'a' AND n = 7"))
		if !strings.Contains(explained, "=(text, text), which gave another answer") || !regexp.MustCompile(`(=|BETWEEN) 7`).MatchString(explained) {
			t.Errorf("only the equality of text should stay here:\n%s", explained)
		}
	})
}

const rankedRows = "SELECT id, rank() OVER (ORDER BY n) FROM s.t WHERE id > 1 ORDER BY 1"

func serveWhereWindowsAreRefused(t *testing.T, s vendorSource, catalog string) *harness.Server {
	s.standIn.Refuse(func(sent string) bool {
		return strings.Contains(sent, " OVER ") && strings.Contains(strings.ToLower(sent), `."t" `)
	})
	server := harness.Serve(t, harness.Binary(t), catalog)
	server.MayFallBack = true
	return server
}

func TestRefusedStatementIsPlannedAgain(t *testing.T) {
	t.Parallel()
	const sql = rankedRows
	forEachStandIn(t, func(t *testing.T, s vendorSource, catalog string) {
		server := serveWhereWindowsAreRefused(t, s, catalog)
		client := server.Client(t)
		wantRows(t, client, "[[2 1] [3 2]]", sql)
		before, rowsBefore := len(s.standIn.Received()), s.rowsSent()
		wantRows(t, client, "[[2 1] [3 2]]", sql)
		if sent := s.standIn.Received()[before:]; strings.Contains(fmt.Sprint(sent), " OVER ") || s.rowsSent()-rowsBefore != 2 {
			t.Errorf("the filter alone should be pushed down: %q", sent)
		}
		if explained := fmt.Sprint(rows(t, client, "EXPLAIN "+sql)); !strings.Contains(explained, "which this server has refused") {
			t.Errorf("EXPLAIN does not say why:\n%s", explained)
		}
		wantRows(t, client, "[[t]]", "SELECT not_pushed LIKE '%window%the server refused it%' FROM pgweave.sources")
	})
}

func TestRefusalInASnapshotIsRemembered(t *testing.T) {
	t.Parallel()
	const sql = rankedRows
	forEachStandIn(t, func(t *testing.T, s vendorSource, catalog string) {
		server := serveWhereWindowsAreRefused(t, s, catalog)
		client := server.Client(t, "SET default_transaction_isolation = 'repeatable read'")
		if a := client.Ask(harness.Query{SQL: sql}); !strings.Contains(fmt.Sprintf("%#v", a.Err), "Run the transaction again") {
			t.Errorf("got %v and %#v", a.Rows, a.Err)
		}
		wantRows(t, client, "[[2 1] [3 2]]", sql)
	})
}

var (
	sqlWord = regexp.MustCompile(`\b[A-Z][A-Z_0-9]+\b`)
	// quotedText is a name or a constant, and generatedAlias marks the SQL of a plan.
	quotedText, generatedAlias = regexp.MustCompile(`"[^"]*"|'[^']*'`), regexp.MustCompile(`\bAS t\d+\b`)
)

func wordsOf(sql string) []string {
	if !generatedAlias.MatchString(sql) {
		return nil
	}
	return sqlWord.FindAllString(quotedText.ReplaceAllString(sql, ""), -1)
}

// The server refuses one in ten of the keywords and functions that a plain read of a table does not need.
func TestConformanceWhereConstructsAreRefused(t *testing.T) {
	t.Parallel()
	forEachVendor(t, func(t *testing.T, s vendorSource) {
		if s.standIn == nil || !*thorough && s.name != "redshift" {
			t.Skip("it is no stand-in, or is left to -thorough")
		}
		data := conformance.Load(t, s.kind())
		var needed, refused syncSet
		s.standIn.Refuse(func(sql string) bool {
			needed.add(wordsOf(sql)...)
			return false
		})
		if differences := data.Differences(t, harness.Binary(t), "SET pgweave.pushdown = off"); differences != nil {
			t.Fatal(differences)
		}
		s.standIn.Refuse(func(sql string) bool {
			return slices.ContainsFunc(wordsOf(sql), func(word string) bool {
				hash := fnv.New32a()
				fmt.Fprint(hash, *seed, word)
				isRefused := hash.Sum32()%10 == 0 && !needed.has(word)
				if isRefused {
					refused.add(word)
				}
				return isRefused
			})
		})
		if differences := data.Differences(t, harness.Binary(t)); differences != nil {
			t.Error(strings.Join(differences, "\n"))
		}
		if t.Log("refused:", refused.sorted()); len(refused.sorted()) == 0 {
			t.Error("nothing was refused")
		}
	})
}

// Neither a boolean column nor a batch of keys is a rule of the fragment's own plan.
func TestRefusedFiltersWithNoRuleAreAvoided(t *testing.T) {
	t.Parallel()
	s := mssqlVendor.open(t)
	if s.standIn == nil {
		t.Skip("the server is not the tests' own")
	}
	s.must(t, "CREATE TABLE t (id int PRIMARY KEY, b bit)")
	s.must(t, "INSERT INTO t VALUES (0, 1)")
	for count := 1; count < 8192; count *= 2 {
		s.must(t, "INSERT INTO t SELECT id + %d, 0 FROM t", count)
	}
	keys := pgtest.NewDatabase(t)
	pgtest.Exec(t, keys, "CREATE SCHEMA p; CREATE TABLE p.keys AS SELECT generate_series(-1, 2998) AS id; ANALYZE")
	server := serve(t, map[string]string{"s": s.entry("s", "dbo"), "p": harness.PostgresSource("p", keys)})
	server.MayFallBack = true
	client := server.Client(t, "SET pgweave.join = bind")
	wantRows(t, client, "[[8192]]", "SELECT count(*) FROM s.t")
	s.standIn.Refuse(func(sql string) bool { return strings.Contains(sql, `"t"`) && strings.Contains(sql, "WHERE") })
	wantRows(t, client, "[[0]]", "SELECT id FROM s.t WHERE b")
	wantRows(t, client, "[[3000 2999]]", "SELECT count(*), count(t.id) FROM p.keys LEFT JOIN s.t USING (id)")
	if refusals := strings.Count(server.Log(), "a source refused a statement"); refusals < 2 {
		t.Errorf("%d refusals were logged", refusals)
	}
}

type syncSet struct{ words sync.Map }

func (s *syncSet) add(words ...string) {
	for _, word := range words {
		s.words.Store(word, true)
	}
}

func (s *syncSet) has(word string) bool {
	_, ok := s.words.Load(word)
	return ok
}

func (s *syncSet) sorted() (words []string) {
	for word := range s.words.Range {
		words = append(words, word.(string))
	}
	slices.Sort(words)
	return words
}

// Each of these operators has a sample that must fail, which takes a statement of its own.
func TestProofOfManyRulesTakesThreeRoundTrips(t *testing.T) {
	t.Parallel()
	const sql = `SELECT a.id + 1, a.n - a.id, a.n * 2, a.n / a.id, a.n % a.id, -a.n, a.n::smallint, length(a.word), rank() OVER (ORDER BY a.word)
		FROM s.t a JOIN s.t b ON a.word = b.word AND a.id = b.id WHERE a.word LIKE 'a%' AND a.n IN (SELECT n FROM s.t WHERE id < 2)`
	forEachStandIn(t, func(t *testing.T, s vendorSource, catalog string) {
		counted := newMeter(t, &s.dsn)
		client := serve(t, map[string]string{"s": s.entry("s", regexp.MustCompile(`pgweave_\w+`).FindString(catalog))}).Client(t)
		rows(t, client, "TABLE s.t")
		tripsOfRun := func() int64 {
			before, texts := counted.requests.Load(), len(s.standIn.Received())
			wantRows(t, client, "[[2 4 10 5 0 -5 5 1 1]]", sql)
			trips := counted.requests.Load() - before
			// An idle connection is pinged, which is no part of the proof.
			for _, text := range s.standIn.Received()[texts:] {
				if ping.MatchString(text) {
					trips--
				}
			}
			return trips
		}
		if first, second := tripsOfRun(), tripsOfRun(); first <= second || first > second+3 {
			t.Errorf("%d round trips, and then %d:\n%.100q", first, second, s.standIn.Received())
		}
	})
}

var ping = regexp.MustCompile(`(?i)^select 1( from dummy)?;?$`)

func TestPaddedTextIsProvedByItself(t *testing.T) {
	t.Parallel()
	forEachVendor(t, func(t *testing.T, s vendorSource) {
		if s.standIn == nil || s.name == "hana" {
			t.Skip("it is no stand-in, or has no char(n)")
		}
		schema := s.newSchema(t, "t")
		s.must(t, "CREATE TABLE %s.t (word varchar(3), code char(3))", schema)
		s.must(t, "INSERT INTO %s.t VALUES ('a', 'a')", schema)
		client := serve(t, map[string]string{"s": s.entry("s", schema)}).Client(t)
		wantRows(t, client, "[[a]]", "SELECT word FROM s.t WHERE word = 'a'")
		const sql = "SELECT word FROM s.t WHERE code = 'a'"
		if first, second := sentFor(t, s, client, "[[a]]", sql), sentFor(t, s, client, "[[a]]", sql); first <= second {
			t.Errorf("the first run sent %d statements, and the second %d", first, second)
		}
		wantRunWhole(t, client, "[[0]]", "SELECT count(*) FROM s.t WHERE 'A' IN ('a', code) OR 'A' IN ('a', word)")
		wantRows(t, client, "[[0]]", "SELECT count(*) FROM pgweave.sources WHERE not_pushed <> ''")
	})
}
