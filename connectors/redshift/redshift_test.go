package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/internal/conntest"
	"github.com/pgweave/pgweave/test/pgtest"
	standin "github.com/pgweave/pgweave/test/standin/redshift"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var connect = conntest.Connecting[*conn](Connector())

func TestEveryTypeArrivesWhole(t *testing.T) {
	long := strings.Repeat("a😀", 13_107)
	c := connect(t, standin.Start(t).DSN())
	for i, k := range []struct {
		native, literal, want string
		served                connectors.Type
	}{
		{"boolean", "false", "f", connectors.Bool.Type()},
		{"bigint", "'-9223372036854775808'", "-9223372036854775808", connectors.Int8.Type()},
		{"decimal(38,1)", "-9999999999999999999999999999999999999.9", "-9999999999999999999999999999999999999.9", connectors.Decimal(38, 1)},
		{"real", "'0.1'", "0.1", connectors.Float4.Type()},
		{"double precision", "'0.30000000000000004'", "0.30000000000000004", connectors.Float8.Type()},
		{"double precision", "'NaN'", "NaN", connectors.Float8.Type()},
		{"char(3)", "'a'", "a  ", connectors.Bpchar.WithLength(3)},
		{"varchar(7)", "'ä😀 '", "ä😀 ", connectors.Varchar.WithLength(7)},
		{"varchar(max)", "'" + long + "'", long, connectors.Text.Type()},
		{"varbyte", "FROM_HEX('00ff')", `\x00ff`, connectors.Bytea.Type()},
		{"date", "'0001-01-01'", "0001-01-01", connectors.Date.Type()},
		{"date", "'0044-03-15 BC'", "0044-03-15 BC", connectors.Date.Type()},
		{"time", "'23:59:59.999999'", "23:59:59.999999", connectors.Time.Type()},
		{"timestamp", "'1969-12-31 23:59:59.5'", "1969-12-31 23:59:59.5", connectors.Timestamp.Type()},
		{"timestamptz", "'2024-02-29 23:00:00-05:30'", "2024-03-01 04:30:00+00", connectors.Timestamptz.Type()},
		{"super", `JSON_PARSE('{"a":[1]}')`, `{"a":[1]}`, connectors.JSON.Type()},
	} {
		name := fmt.Sprint("t", i)
		if err := c.Exec(t.Context(), fmt.Sprintf("CREATE TABLE %s (v %s); INSERT INTO %[1]s VALUES (%[3]s); INSERT INTO %[1]s VALUES (NULL)", name, k.native, k.literal)); err != nil {
			t.Fatalf("%s: %v", k.native, err)
		}
		sql, types := conntest.Scan(conntest.Table(t, c, "public", name))
		described, describeErr := c.Describe(t.Context(), "SELECT v FROM "+name+" -- as written")
		got, err := conntest.Read(t, c, sql, types)
		if err != nil || describeErr != nil || types[0] != k.served || described[0].Type != k.served || !slices.Equal(got, []string{k.want, conntest.Null}) {
			t.Errorf("%s: type %v, described as %v (%v), rows %.100q (%v)", k.native, types[0], described, describeErr, got, err)
		}
	}
}

func TestDiscoveryTrustsNoKey(t *testing.T) {
	server := standin.Start(t)
	c := connect(t, server.DSN(), "CREATE SCHEMA empty", "CREATE TABLE sales (id int PRIMARY KEY, place geometry)", "COMMENT ON TABLE sales IS 'Sold'",
		`CREATE VIEW "it's" AS SELECT id FROM sales`, "INSERT INTO sales (id) VALUES (1), (1), (2)")
	names, err := c.TableNames(t.Context(), "Public")
	if err != nil || !slices.Equal(names, []string{"it's", "sales"}) {
		t.Fatalf("names %q, %v", names, err)
	}
	if names, err := c.TableNames(t.Context(), "empty"); err != nil || names != nil {
		t.Errorf("an empty schema: %q, %v", names, err)
	}
	_, err = c.TableNames(t.Context(), "none")
	conntest.ExpectCode(t, err, connectors.InvalidSchemaName)

	before := server.Statements()
	tables, err := c.Tables(t.Context(), "public", names)
	if asked := server.Statements() - before; err != nil || asked > 4 {
		t.Fatalf("%d statements, %v", asked, err)
	}
	view, sales := tables[0], tables[1]
	got := fmt.Sprint(sales.Description, sales.Rows, sales.PrimaryKey, sales.Columns[0].Distinct, sales.Columns[1].Type.OID, view.Rows)
	if want := "Sold3 [] 2 geometry -1"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOnlyScalarFieldsOfNestedColumnsAreServed(t *testing.T) {
	c := connect(t, standin.Start(t).DSN())
	// The stand-in has no arrays, and no struct inside another.
	c.ColumnsSQL = `SELECT 'events', 'a_n', 'int', 0, 0, 0, 'YES', '', '' UNION ALL SELECT 'events', 'tags', 'array<string>', 0, 0, 0, 'YES', '', ''
		UNION ALL SELECT 'events', 'a', 'struct<n:int,m:map<int,int>,cut:struct<z:', 0, 0, 0, 'YES', '', ''
		UNION ALL SELECT 'events', 'b', 'struct<n:int,m:map<int,int>,B:struct<x:decimal(9,2),y:string>>', 0, 0, 0, 'YES', '', ''
		UNION ALL SELECT 'events', 'b_n', 'int', 0, 0, 0, 'YES', '', ''`
	table := conntest.Table(t, c, "public", "events")
	const want = `t."a_n" AS "a_n", t."b"."b"."x" AS "b_b_x", t."b"."b"."y" AS "b_b_y", t."b_n" AS "b_n"`
	if table.SelectList != want || len(table.Columns) != 4 || table.Columns[1].Type != connectors.Decimal(9, 2) {
		t.Errorf("got %+v", table)
	}
}

func TestATypeOfAnUnknownNameIsReadAsItComes(t *testing.T) {
	for native, want := range map[string]connectors.OID{"int8": connectors.Int8, "bpchar(2)": connectors.Bpchar, "interval hour to minute": connectors.Interval} {
		if got := newColumn("c", native, 0, 0).Type.OID; got != want {
			t.Errorf("%s is served as %s", native, got)
		}
	}
	got, err := conntest.Read(t, connect(t, standin.Start(t).DSN()), "SELECT 12", []connectors.Type{newColumn("c", "novel", 0, 0).Type})
	if err != nil || got[0] != "12" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestFailTellsEachQuerysFate(t *testing.T) {
	c := connect(t, standin.Start(t).DSN())
	failed, err := c.Fail(t.Context(), []string{"SELECT 1 / 0", "SELECT 1", "SELECT nothing", "SELECT 2"})
	if err != nil || fmt.Sprint(failed) != "[true false true false]" || c.Ping(t.Context()) != nil {
		t.Errorf("got %v, %v", failed, err)
	}
}

func TestPostgreSQLIsNotTakenForRedshift(t *testing.T) {
	_, err := connect(t, pgtest.NewDatabase(t)).Facts(t.Context())
	conntest.ExpectCode(t, err, connectors.FeatureNotSupported)
}

func TestErrorsHavePostgresCodes(t *testing.T) {
	conntest.CheckErrors(t, connect(t, standin.Start(t).DSN(), conntest.Digits()...), map[string]connectors.Code{
		"SELECT 1 / (9999 - n) FROM " + conntest.Numbers + " x": "22012", "SELECT 2147483647 + n FROM digits": "22003", "SELECT 1 FROM nothing": "42P01",
		"SELECT (SELECT n FROM digits)": "21000", "SELECT true": connectors.DatatypeMismatch,
	})
}

func TestCancelStopsTheServer(t *testing.T) {
	server := standin.Start(t)
	conntest.CheckCancel(t, server, connect(t, server.DSN(), conntest.Digits()...), conntest.Endless, 0)
}

func TestCancelStopsTheServerUnderTLS(t *testing.T) {
	t.Parallel()
	server := standin.Start(t)
	c := connect(t, strings.Replace(server.DSN(), "sslmode=disable", "sslmode=require", 1), conntest.Digits()...)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		conntest.Await(t, server.Running, 1)
		cancel()
	}()
	if err := c.Exec(ctx, conntest.Endless); !errors.Is(err, context.Canceled) || c.Broken() || server.Running() != 0 {
		t.Errorf("got %v, and %d statements run on", err, server.Running())
	}
}

func TestSnapshotSeesOneStateAndEnds(t *testing.T) {
	dsn := standin.Start(t).DSN()
	conntest.CheckSnapshot(t, connect(t, dsn, conntest.Digits()...), connect(t, dsn))
}

func TestSnapshotLetsTheServerMakeItsOwnTables(t *testing.T) {
	const counts = "(SELECT n, COUNT(*) AS c FROM digits GROUP BY n)"
	c := connect(t, standin.Start(t).DSN(), conntest.Digits()...)
	if err := c.BeginSnapshot(t.Context()); err != nil {
		t.Fatal(err)
	}
	got, err := conntest.Read(t, c, "SELECT COUNT(*) FROM "+counts+" a JOIN "+counts+" b ON a.n = b.n", conntest.OneInteger)
	if err != nil || got[0] != "10" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestConflictsAreSerializationFailures(t *testing.T) {
	for _, message := range []string{
		"1023", "could not complete because of conflict with concurrent transaction", "table 7 dropped by concurrent transaction",
	} {
		conntest.ExpectCode(t, translate(t.Context(), &pgconn.PgError{Code: "XX000", Message: message}), "40001")
	}
}

func TestShipKeepsValuesOrFails(t *testing.T) {
	conntest.CheckShipping(t, connect(t, standin.Start(t).DSN()), temporaryIn(""), map[connectors.Type][]string{
		connectors.Bool.Type():           {"t"},
		connectors.Int8.Type():           {"-9223372036854775808"},
		connectors.Decimal(19, 0):        {"9999999999999999999", "NaN"},
		connectors.Float4.Type():         {"0.1"},
		connectors.Text.Type():           {`it's a\😀 `, strings.Repeat("x", 65_536)},
		connectors.Varchar.WithLength(2): {"😀😀"},
		connectors.Bytea.Type():          {`\x00ff`},
		connectors.Date.Type():           {"0001-01-01", "infinity", "10000-01-01", "0001-12-31 BC"},
		connectors.Time.Type():           {"23:59:59.999999", "24:00"},
		connectors.Timestamptz.Type():    {"1969-12-31 23:59:59.999999+00", "-infinity"},
	})
}

func BenchmarkRead(b *testing.B) {
	const sql = `SELECT n, CAST(n AS bigint) * 1000003, CAST(n AS smallint), CAST(n / 7.0 AS decimal(12,2)), CAST(n AS float8),
		'Customer ' || CAST(n AS varchar(10)), 'web', DATE '2000-01-01' + n, DATEADD(millisecond, n * 1234, TIMESTAMP '2024-01-01'),
		NULLIF(n % 3, 2) = 0 FROM (SELECT x.n FROM digits, ` + conntest.Numbers + " x) y"
	server := standin.Start(b)
	connect(b, server.DSN(), conntest.Digits()...)
	conntest.Replay(b, Connector(), server, sql, func(c connectors.Conn) (count int) {
		for result := c.(*conn).pg.ExecParams(b.Context(), sql, nil, nil, nil, formatsFor(conntest.MixedColumns)); result.NextRow(); {
			count++
		}
		return count
	})
}
