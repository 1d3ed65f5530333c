package hana

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"

	hdb "github.com/SAP/go-hdb/driver"
	"github.com/google/go-cmp/cmp"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/internal/conntest"
	"github.com/pgweave/pgweave/test/pgtest"
	standin "github.com/pgweave/pgweave/test/standin/hana"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var connect = conntest.Connecting[*conn](Connector())

func TestEveryTypeArrivesWhole(t *testing.T) {
	long := strings.Repeat("a😀", 1600)
	cases := []struct {
		native, literal, want string
		served                connectors.Type
	}{
		{"BOOLEAN", "FALSE", "f", connectors.Bool.Type()},
		{"TINYINT", "255", "255", connectors.Int2.Type()},
		{"BIGINT", "-9223372036854775808", "-9223372036854775808", connectors.Int8.Type()},
		{"DECIMAL(18,4)", "-0.005", "-0.0050", connectors.Decimal(18, 4)},
		{"DECIMAL(18,0)", "999999999999999999", "999999999999999999", connectors.Decimal(18, 0)},
		{"DECIMAL(28,28)", "0.000001", "0.0000010000000000000000000000", connectors.Decimal(28, 28)},
		{"DECIMAL(38,1)", "-9999999999999999999999999999999999999.9", "-9999999999999999999999999999999999999.9", connectors.Decimal(38, 1)},
		{"DECIMAL", "-0.0150", "-0.0150", connectors.Numeric.Type()},
		{"REAL", "0.1", "0.1", connectors.Float4.Type()},
		{"DOUBLE", "1e300", "1e+300", connectors.Float8.Type()},
		{"NVARCHAR(5)", "N'ä😀 '", "ä😀 ", connectors.Varchar.WithLength(5)},
		{"NVARCHAR(5)", "''", "", connectors.Varchar.WithLength(5)},
		{"NCLOB", "N'" + long + "'", long, connectors.Text.Type()},
		{"VARBINARY(4)", "X'00FF'", `\x00ff`, connectors.Bytea.Type()},
		{"BLOB", "X'" + strings.Repeat("AB", 3000) + "'", `\x` + strings.Repeat("ab", 3000), connectors.Bytea.Type()},
		{"BINTEXT", "X'00FF'", `\x00ff`, connectors.Bytea.Type()},
		{"DATE", "'0000-00-00'", conntest.Null, connectors.Date.Type()},
		{"TIME", "''", conntest.Null, connectors.Time.WithMod(0)},
		{"TIME", "TIME '00:00:00'", "00:00:00", connectors.Time.WithMod(0)},
		{"SECONDDATE", "'0000-00-00'", conntest.Null, connectors.Timestamp.WithMod(0)},
		{"TIMESTAMP", "'0000-00-00'", conntest.Null, connectors.Timestamp.Type()},
		{"DATE", "DATE '0001-01-01'", "0001-01-01", connectors.Date.Type()},
		{"DATE", "DATE '1582-10-04'", "1582-10-04", connectors.Date.Type()},
		{"TIME", "TIME '24:00:00'", "24:00:00", connectors.Time.WithMod(0)},
		{"SECONDDATE", "'1582-10-15 01:02:03'", "1582-10-15 01:02:03", connectors.Timestamp.WithMod(0)},
		{"TIMESTAMP", "'9999-12-31 23:59:59.9999999'", "9999-12-31 23:59:59.999999", connectors.Timestamp.Type()},
		{"REAL_VECTOR", "'[1,2]'", "[1,2]", connectors.OpaqueType("hana", "real_vector")},
	}
	c := connect(t, standin.Start(t).DSN())
	for i, k := range cases {
		name := fmt.Sprint("T", i)
		for _, sql := range []string{"CREATE COLUMN TABLE %s (v " + k.native + ")", "INSERT INTO %s VALUES (" + k.literal + ")", "INSERT INTO %s VALUES (NULL)"} {
			if err := c.Exec(t.Context(), fmt.Sprintf(sql, name)); err != nil {
				t.Fatalf("%s: %v", k.native, err)
			}
		}
		sql, types := conntest.Scan(conntest.Table(t, c, standin.User, name))
		described, describeErr := c.Describe(t.Context(), "SELECT v FROM "+name+" -- as written")
		got, err := conntest.Read(t, c, sql, types)
		if err != nil || describeErr != nil || types[0] != k.served || described[0].Type != k.served || !slices.Equal(got, []string{k.want, conntest.Null}) {
			t.Errorf("%s: type %v, described as %v (%v), rows %.100q (%v)", k.native, types[0], described, describeErr, got, err)
		}
	}
}

func TestResultsThatWouldBeMisread(t *testing.T) {
	c := connect(t, standin.Start(t).DSN(), "CREATE TABLE t (v REAL_VECTOR, s NVARCHAR(3), d DECIMAL(5,3))", "INSERT INTO t VALUES ('[1]', '1', 1.125)")
	for column, want := range map[string]connectors.Type{"v": connectors.Text.Type(), "s": connectors.Int4.Type(), "d": connectors.Decimal(5, 2)} {
		_, err := conntest.Read(t, c, "SELECT "+column+" FROM t", []connectors.Type{want})
		if conntest.ExpectCode(t, err, connectors.DatatypeMismatch); c.Broken() {
			t.Fatalf("column %s broke the connection", column)
		}
	}
}

func TestDiscovery(t *testing.T) {
	server := standin.Start(t)
	c := connect(t, server.DSN(),
		`CREATE TABLE vbak (mandt NVARCHAR(3), "Vbeln" NVARCHAR(10) COMMENT 'Order', at TIMESTAMP UNIQUE, n INT UNIQUE, PRIMARY KEY ("Vbeln", mandt))`,
		`CREATE TABLE vbap (m NVARCHAR(3), v NVARCHAR(10), FOREIGN KEY (v, m) REFERENCES vbak ("Vbeln", mandt))`,
		"COMMENT ON TABLE vbak IS 'Orders'", `CREATE VIEW "sales/CV" AS SELECT n FROM vbak`, `CREATE SCHEMA "empty"`,
		"INSERT INTO vbak VALUES ('100', '1', NULL, 1)", "INSERT INTO vbak VALUES ('100', '2', NULL, 2)")
	names, err := c.TableNames(t.Context(), "weaver")
	if slices.Sort(names); err != nil || !slices.Equal(names, []string{"VBAK", "VBAP", "sales/CV"}) {
		t.Errorf("names %q, %v", names, err)
	}
	if names, err := c.TableNames(t.Context(), `"empty"`); err != nil || names != nil {
		t.Errorf("an empty schema: %q, %v", names, err)
	}
	_, err = c.TableNames(t.Context(), "empty")
	conntest.ExpectCode(t, err, connectors.InvalidSchemaName)

	before := server.Statements()
	tables, err := c.Tables(t.Context(), "WEAVER", names)
	if asked := server.Statements() - before; err != nil || asked > 9 {
		t.Fatalf("%d statements, %v", asked, err)
	}
	want := connectors.Table{
		Remote: []string{"WEAVER", "VBAK"}, Description: "Orders", Rows: 2, PrimaryKey: []int{1, 0}, Unique: [][]int{{3}},
		Columns: []connectors.Column{
			{Remote: "MANDT", Type: connectors.Varchar.WithLength(3), Native: "NVARCHAR", NotNull: true, Distinct: 1},
			{Remote: "Vbeln", Type: connectors.Varchar.WithLength(10), Native: "NVARCHAR", NotNull: true, Distinct: 2, Description: "Order"},
			{Remote: "AT", Type: connectors.Timestamp.Type(), Native: "TIMESTAMP", Read: readFilledDate, FormerRead: "{0}"},
			{Remote: "N", Type: connectors.Int4.Type(), Native: "INTEGER", Distinct: 2},
		},
	}
	if diff := cmp.Diff(want, tables[0], cmp.AllowUnexported(connectors.Type{})); diff != "" {
		t.Error(diff)
	}
	if got := fmt.Sprint(tables[1].ForeignKeys, tables[2].Rows); got != "[{[1 0] [WEAVER VBAK] [Vbeln MANDT]}] -1" {
		t.Errorf("a reference and a view's rows: %s", got)
	}
	if schema, name, err := c.Resolve(`_sys_bic."sales/CV_""X"""`); schema != `"_SYS_BIC"` || name != `sales/CV_"X"` || err != nil {
		t.Errorf("resolved to %s, %s, %v", schema, name, err)
	}
}

func TestLogins(t *testing.T) {
	server := standin.Start(t)
	connect(t, server.DSN(), `CREATE SCHEMA "Sales"`)
	jdbc := "jdbc:sap://" + server.Addr() + "/?databaseName=HXE&currentSchema=Sales&user=weaver&password="
	facts, err := connect(t, jdbc+standin.Password).Facts(t.Context())
	if err != nil || facts.DefaultSchema != `"Sales"` || facts.Traits[utf8Trait] != "yes" || !strings.Contains(facts.Traits[differingTrait+"upper"], "𐐀") {
		t.Errorf("%+v, %v", facts, err)
	}
	for _, dsn := range []string{jdbc + "wrong", server.DSN() + "?databaseName=NONE", server.DSN() + "?encrypt=true&connectTimeout=300"} {
		source, _ := open(connectors.Config{DSN: dsn})
		_, err := source.Connect(t.Context())
		if _, isOfPassword := errors.AsType[connectors.RefusedLogin](err); err == nil || isOfPassword != strings.HasSuffix(dsn, "wrong") {
			t.Errorf("%s: got %v", dsn, err)
		}
	}
	secondary, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || secondary.Close() != nil {
		t.Fatal(err)
	}
	connect(t, strings.Replace(jdbc, "//", "//"+secondary.Addr().String()+";", 1)+standin.Password)
}

func TestTLSWithASelfSignedCertificate(t *testing.T) {
	server := standin.Start(t)
	roots, name := "&trustStore="+url.QueryEscape(server.CertificateFile), "&hostNameInCertificate="+standin.HostName
	for keys, problem := range map[string]string{
		roots + name: "", roots + name + "&databaseName=HXE": "", "&validateCertificate=false": "",
		name: "unknown authority", roots: "cannot validate certificate for 127.0.0.1",
	} {
		source, err := open(connectors.Config{DSN: server.DSN() + "?encrypt=true" + keys})
		if err != nil {
			t.Fatal(err)
		}
		c, err := source.Connect(t.Context())
		if (err == nil) != (problem == "") || err != nil && !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: got %v", keys, err)
		}
		if err == nil {
			if c.(*conn).Dropped() {
				t.Errorf("%s: a new connection counts as dropped", keys)
			}
			_ = c.Close()
		}
	}
	c := connect(t, server.DSN()+"?encrypt=true"+roots+name, conntest.Digits()...)
	conntest.CheckCancel(t, server, c, "SELECT SLEEP_SECONDS(600) FROM DUMMY", 0)
}

func TestALockedUserIsARefusedLogin(t *testing.T) {
	dsn := standin.Start(t).DSN()
	logIn := func(dsn string) error {
		source, _ := open(connectors.Config{DSN: dsn})
		_, err := source.Connect(t.Context())
		return err
	}
	for range 6 {
		_ = logIn(strings.Replace(dsn, "@", "wrong@", 1))
	}
	if err, ok := errors.AsType[connectors.RefusedLogin](logIn(dsn)); !ok || !strings.Contains(err.Error(), "locked") {
		t.Errorf("got %v", err.Err)
	}
}

func TestSessionVariablesReachViews(t *testing.T) {
	dsn := standin.Start(t).DSN()
	connect(t, dsn, "CREATE TABLE t (mandt NVARCHAR(3), n INT)", "INSERT INTO t VALUES ('100', 1)", "INSERT INTO t VALUES ('200', 2)",
		"CREATE VIEW cds AS SELECT n FROM t WHERE mandt = SESSION_CONTEXT('CDS_CLIENT')")
	got, err := conntest.Read(t, connect(t, dsn+"?sessionVariable:CDS_CLIENT=200"), "SELECT n FROM cds", conntest.OneInteger)
	if err != nil || !slices.Equal(got, []string{"2"}) {
		t.Errorf("got %v, %v", got, err)
	}
	logins, err := parseDSN("SERVERNODE=erp:1;Locale=de_DE;SESSIONVARIABLE:Own=a b")
	if err != nil || logins[0].Locale != "de_DE" || logins[0].SessionVariables["Own"] != "a b" {
		t.Errorf("got %+v, %v", logins, err)
	}
}

func TestReplicasAreNoPartitions(t *testing.T) {
	c := connect(t, standin.Start(t).DSN(), "CREATE TABLE whole (n INT)",
		"CREATE TABLE split (n INT) PARTITION BY HASH (n) PARTITIONS 3", "CREATE TABLE copied (n INT) REPLICA AT ALL LOCATIONS")
	for name, want := range map[string]int{"WHOLE": 0, "SPLIT": 3, "COPIED": 0} {
		if got, err := c.Partitions(t.Context(), new(conntest.Table(t, c, standin.User, name))); err != nil || len(got) != want {
			t.Errorf("%s has %d partitions (%v)", name, len(got), err)
		}
	}
}

func TestErrorsHavePostgresCodes(t *testing.T) {
	for _, server := range []*standin.Server{standin.Start(t), standin.Start(t, standin.Unhelpful())} {
		conntest.CheckErrors(t, connect(t, server.DSN(), conntest.Digits()...), map[string]connectors.Code{
			"SELECT TO_INTEGER('x') FROM DUMMY": "22P02", "SELECT TO_DATE('2023-02-30') FROM DUMMY": "22008",
			"SELECT TO_INTEGER(1 / 0) FROM DUMMY": "22012", "SELECT 2147483647 + 1 FROM DUMMY": "22003", "SELECT 1 FROM nothing": "42P01", "SELECT 1": "42601",
			"SELECT (SELECT n FROM digits) FROM DUMMY": "21000", "SELECT TO_INTEGER(1 / (9999 - n)) FROM " + conntest.Numbers + " x": "22012",
		})
	}
}

// A serverError is one that the stand-in cannot be made to raise.
type serverError struct {
	driverError
	number int
}

type driverError = hdb.Error

func (e serverError) Code() int     { return e.number }
func (serverError) Text() string    { return "transaction rolled back" }
func (serverError) IsFatal() bool   { return false }
func (serverError) Unwrap() []error { return nil }

func TestNoWriteFollowsTheServersRollback(t *testing.T) {
	dsn := standin.Start(t).DSN()
	for _, number := range []int{129, 130, 131, 132, 133, 138, 143, 144, 151, 152, 155} {
		c := connect(t, dsn)
		if err := c.Begin(t.Context(), sql.LevelReadCommitted); err != nil {
			t.Fatal(err)
		}
		if err := c.raised(serverError{number: number}); !c.Broken() {
			t.Errorf("the transaction goes on after %v", err)
		}
	}
}

func TestCancelStopsTheServer(t *testing.T) {
	server := standin.Start(t)
	conntest.CheckCancel(t, server, connect(t, server.DSN(), conntest.Digits()...), "SELECT SLEEP_SECONDS(600) FROM DUMMY", 0)
	c := connect(t, server.DSN())
	if conntest.CheckCancel(t, server, c, "SELECT SLEEP_SECONDS(CASE WHEN n = 9999 THEN 600 END) FROM "+conntest.Numbers+" x", 100); !c.Broken() {
		t.Error("a connection whose fetch was cut short is used again")
	}
}

func TestSnapshotSeesOneStateAndEnds(t *testing.T) {
	dsn := standin.Start(t).DSN()
	conntest.CheckSnapshot(t, connect(t, dsn, conntest.Digits()...), connect(t, dsn))
}

func TestShipKeepsValuesOrFails(t *testing.T) {
	conntest.CheckShipping(t, connect(t, standin.Start(t).DSN()), temporary, map[connectors.Type][]string{
		connectors.Bool.Type():        {"t"},
		connectors.Int2.Type():        {"-32768"},
		connectors.Decimal(38, 10):    {"-9999999999999999999999999999.9999999999", "NaN"},
		connectors.Float4.Type():      {"0.1", "-0", "Infinity", "NaN", "1e-45"},
		connectors.Text.Type():        {"a😀 ", strings.Repeat("x", 5001)},
		connectors.Bytea.Type():       {`\x`},
		connectors.Date.Type():        {"1400-03-02", "1400-03-01", "1582-10-10", "infinity", "10000-01-01", "0001-12-31 BC"},
		connectors.Time.Type():        {"23:59:59", "12:00:00.5"},
		connectors.Timestamptz.Type(): {"1969-12-31 23:59:59.999999+00", "-infinity"},
	})
}
