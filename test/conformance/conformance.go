// Package conformance checks a connector: with a retail data set in three sources of its kind, pgweave must answer
// every query as one PostgreSQL holding all the tables does. The caller's TestMain calls pgtest.Main.
package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// A Kind is one kind of source.
type Kind struct {
	// Load copies a schema's tables out of the PostgreSQL database at dsn into a new source, and gives the source's
	// entry in the catalog, on one line: {type: duckdb, path: ...}. The source is named as the schema is.
	Load func(t *testing.T, schema, dsn string) string
	// Substitutes maps a type that the source cannot hold to the type that it holds in its place, before Load and in
	// the reference too. A key is a name in pg_type, such as varchar; "numeric" means those of no stated precision.
	Substitutes map[string]string
	// SubstitutesIn, for sources of several kinds, takes its place.
	SubstitutesIn func(schema string) map[string]string
	// NoKeys has the catalog declare the primary keys, since the source cannot.
	NoKeys bool
	// Tables, which may be nil, takes the place of NoKeys for a source whose tables the catalog declares. It is called after
	// the last Load, and gives the lines below `tables:`.
	Tables func() string
	// Skips names the queries that need a type for which the source has a substitute.
	Skips []string
	// RowsSent, which may be nil, counts the rows that the sources have returned. A query that one source can answer
	// is then held to twice the rows of its answer, unless Unmeasured names it.
	RowsSent   func() int64
	Unmeasured []string
	// Brief runs each query under three of the seven settings, which take turns.
	Brief bool

	// staysOnPostgres is set where the databases that Load is given are the sources.
	staysOnPostgres bool
}

// Postgres is the kind whose sources are PostgreSQL databases, one of which sorts linguistically and has a column
// that ignores case. It is also held to limits on the bytes that its sources send.
func Postgres() Kind {
	return Kind{staysOnPostgres: true, Load: func(_ *testing.T, schema, dsn string) string {
		return harness.PostgresSource(schema, dsn, "temp_tables: true")
	}}
}

// Run serves the data with a build of pgweave that has the connector, and runs each query as a subtest:
// with pushdown on and off in text and in binary, and with keys and tables sent wherever they can be.
func Run(t *testing.T, binary string, kind Kind) {
	reference, catalog, relays := load(t, kind)
	server := harness.Serve(t, binary, catalog)
	s := suite{reference: harness.NewClient(t, reference), clients: map[string]*harness.Client{}, relays: relays}
	for _, mode := range slices.Concat(harness.Pushdown, harness.Strategies) {
		s.clients[mode.Name] = server.Client(t, mode.Set)
	}
	for i, e := range readEntries(t) {
		t.Run(e.name, func(t *testing.T) {
			if slices.Contains(kind.Skips, e.name) {
				t.Skip("the source lacks a type that the query needs")
			}
			others := slices.Concat(harness.Pushdown[1:], harness.Strategies)
			textModes, binaryModes := harness.Pushdown, slices.Concat(harness.Pushdown, harness.Strategies)
			if kind.Brief {
				textModes, binaryModes = harness.Pushdown[:1], []harness.Mode{harness.Pushdown[0], others[i%len(others)]}
			}
			s.compare(t, e, textModes)
			e.Binary = true
			s.compare(t, e, binaryModes)
			if e.budget > 0 && kind.staysOnPostgres && !t.Failed() {
				s.measure(t, e)
			}
			if e.budget > 0 && e.readsOneSource() && kind.RowsSent != nil && !slices.Contains(kind.Unmeasured, e.name) && !t.Failed() {
				s.count(t, e, kind.RowsSent)
			}
		})
	}
}

type suite struct {
	reference *harness.Client
	clients   map[string]*harness.Client
	relays    []*harness.Relay
}

func (s suite) compare(t *testing.T, e entry, modes []harness.Mode) {
	want := s.reference.Ask(e.Query)
	if (want.Err != nil) != strings.HasPrefix(e.name, "error-") {
		t.Fatalf("the query does not suit its name: the reference's error is %v", want.Err)
	}
	for _, mode := range modes {
		if d := e.Difference(s.clients[mode.Name].Ask(e.Query), want); d != "" {
			t.Fatalf("mode %s, binary %t: %s\n%s", mode.Name, e.Binary, d, strings.TrimSpace(e.SQL))
		}
	}
}

// measure follows compare, so that the reading of tables' columns is not counted.
func (s suite) measure(t *testing.T, e entry) {
	moved := func() (bytes int64) {
		for _, r := range s.relays {
			bytes += r.Moved.Swap(0)
		}
		return bytes
	}
	moved()
	if err := s.clients["on"].Ask(e.Query).Err; err != nil {
		t.Fatal(err)
	}
	if bytes := moved(); bytes > e.budget || bytes == 0 && !strings.HasPrefix(e.name, "probe-") {
		t.Errorf("the sources sent %d bytes, want 1 to %d", bytes, e.budget)
	}
}

func (s suite) count(t *testing.T, e entry, rowsSent func() int64) {
	before := rowsSent()
	answer := s.clients["on"].Ask(e.Query)
	sent := rowsSent() - before
	t.Logf("%d rows sent for an answer of %d", sent, len(answer.Rows))
	if answer.Err != nil || sent == 0 || sent > 2*int64(len(answer.Rows)) {
		t.Errorf("the source sent %d rows for an answer of %d (%v)", sent, len(answer.Rows), answer.Err)
	}
}

const ignoreCase = `
	CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
	ALTER TABLE crm.words ALTER word TYPE varchar(40) COLLATE ci`

func load(t *testing.T, kind Kind) (reference, catalog string, relays []*harness.Relay) {
	reference = pgtest.NewDatabase(t)
	sources := map[string]string{}
	for _, schema := range []string{"crm", "erp", "dwh"} {
		if kind.SubstitutesIn != nil {
			kind.Substitutes = kind.SubstitutesIn(schema)
		}
		script := readFile(t, "testdata/data/common.sql") + readFile(t, "testdata/data/"+schema+".sql") +
			harness.Substitute(schema, kind.Substitutes) + "ANALYZE;"
		pgtest.Exec(t, reference, script)
		dsn := reference
		if kind.staysOnPostgres {
			var options []pgtest.Option
			if schema == "crm" {
				options, script = append(options, pgtest.ICU), script+ignoreCase
			}
			source := pgtest.NewDatabase(t, options...)
			pgtest.Exec(t, source, script)
			relay := harness.NewRelay(t, source)
			relays, dsn = append(relays, relay), relay.DSN
		}
		sources[schema] = kind.Load(t, schema, dsn)
	}
	catalog = harness.Catalog(sources)
	if kind.Tables != nil {
		catalog += "tables:\n" + kind.Tables()
	} else if kind.NoKeys {
		catalog += primaryKeys(t, reference)
	}
	return reference, catalog, relays
}

func primaryKeys(t *testing.T, reference string) string {
	keys := harness.NewClient(t, reference).Ask(harness.Query{SQL: `
		SELECT conrelid::regclass, substring(pg_get_constraintdef(oid) FROM '\((.*)\)') FROM pg_constraint
		WHERE contype = 'p' AND connamespace <> 'pg_catalog'::regnamespace`})
	if keys.Err != nil {
		t.Fatal(keys.Err)
	}
	text := "tables:\n"
	for _, row := range keys.Rows {
		text += fmt.Sprintf("  %s: {primary_key: [%s]}\n", row[0], row[1])
	}
	return text
}
