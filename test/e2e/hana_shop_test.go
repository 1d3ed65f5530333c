package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
	"github.com/pgweave/pgweave/test/standin/hana"
)

// hanaWith starts a stand-in that has run some statements.
func hanaWith(t *testing.T, script string, options ...hana.Option) (*hana.Server, vendorSource) {
	standIn := hana.Start(t, options...)
	s := vendorSource{hanaVendor, reachHANA(t, standIn.DSN())}
	for sql := range strings.SplitSeq(script, ";\n") {
		s.must(t, "%s", sql)
	}
	return standIn, s
}

// serveHANA serves the login's schema as erp. more is the rest of the catalog.
func serveHANA(t *testing.T, s vendorSource, more string, keys ...string) *harness.Client {
	return harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{"erp": s.entry("erp", hana.User, keys...)})+more).Client(t)
}

// wantPushed checks that a query runs in its source whole, as SQL that has some text.
func wantPushed(t *testing.T, client *harness.Client, sql, text string) {
	t.Helper()
	if plan := fmt.Sprint(rows(t, client, "EXPLAIN "+sql)); strings.Contains(plan, "-- local") || !strings.Contains(plan, text) {
		t.Errorf("%s is not sent whole with %s:\n%s", sql, text, plan)
	}
}

const hanaSales = `CREATE COLUMN TABLE sales (mandt NVARCHAR(3), region NVARCHAR(2), item INT, amount DECIMAL(9,2), day DATE);
	INSERT INTO sales VALUES ('100', 'DE', 1, 10, '2024-01-01');
	INSERT INTO sales VALUES ('100', 'DE', 2, 20, '0000-00-00');
	INSERT INTO sales VALUES ('100', 'FR', 1, 40, '2024-03-01');
	INSERT INTO sales VALUES ('200', 'DE', 1, 80, '2024-01-01');
	CREATE SCHEMA _SYS_BIC;
`

func TestHANACalculationViewsHaveFixedRows(t *testing.T) {
	t.Parallel()
	for _, seesAll := range []bool{false, true} {
		_, s := hanaWith(t, hanaSales+`CREATE VIEW _SYS_BIC."s/CV" AS SELECT region, item, amount FROM sales;
			CREATE VIEW near AS SELECT * FROM _SYS_BIC."s/CV";
			CREATE VIEW far AS SELECT region, TO_NCLOB(item) AS item, amount FROM near;
			CREATE VIEW plain AS SELECT region FROM sales;
			CREATE SYNONYM weaver.alias FOR _SYS_BIC."s/CV";
			CREATE VIRTUAL TABLE weaver.virtual AT there.db._SYS_BIC."s/CV";
			CREATE VIEW over_virtual AS SELECT * FROM virtual;
			CREATE SYNONYM weaver.virtual_alias FOR weaver.virtual;
			CREATE SYNONYM weaver.far_alias FOR weaver.far;
			CREATE FUNCTION f () RETURNS TABLE (region NVARCHAR(2), item INT, amount DECIMAL(9,2)) AS BEGIN RETURN SELECT * FROM near; END`)
		if seesAll {
			s.must(t, "GRANT CATALOG READ TO weaver")
		}
		client := serveHANA(t, s, `tables:
  erp.direct: {remote: _SYS_BIC."s/CV"}
  erp.written: {sql: "SELECT * FROM near -- as it's written"}
  erp.written_alias: {sql: SELECT * FROM virtual_alias}
  erp.of_table: {sql: SELECT region FROM sales}
functions: {erp.f: {}}
`)
		for _, pushdown := range []string{"on", "off"} {
			rows(t, client, "SET pgweave.pushdown = "+pushdown)
			for name := range strings.FieldsSeq("direct near far alias far_alias written f() virtual over_virtual virtual_alias written_alias") {
				wantRows(t, client, "[[3]]", "SELECT count(*) FROM erp."+name)
				wantRows(t, client, "[[DE 20.00] [DE 90.00]]", "SELECT region, amount FROM erp."+name+" WHERE region = 'DE' ORDER BY 2")
			}
		}
		for name, want := range map[string]bool{"plain": !seesAll, "of_table": false, "sales": false} {
			if plan := fmt.Sprint(rows(t, client, "EXPLAIN TABLE erp."+name)); strings.Contains(plan, "OVER (") != want {
				t.Errorf("with CATALOG READ %t: %s", seesAll, plan)
			}
		}
	}
}

func TestHANAsEmptyValuesAreNull(t *testing.T) {
	t.Parallel()
	_, s := hanaWith(t, `CREATE COLUMN TABLE t (id INT PRIMARY KEY, d DATE NOT NULL, at TIMESTAMP, second SECONDDATE, clock TIME);
		INSERT INTO t VALUES (1, '0000-00-00', '0000-00-00', '0000-00-00', '');
		INSERT INTO t VALUES (2, '2024-02-29', '2024-02-29 01:02:03.0000019', '2024-02-29 01:02:03', '01:02:03');
		INSERT INTO t VALUES (3, '0001-01-01', NULL, NULL, '00:00:00')`)
	client, reference := serveHANA(t, s, "", "writable: true"), harness.NewClient(t, pgtest.NewDatabase(t))
	rows(t, reference, `CREATE SCHEMA erp; CREATE TABLE erp.t (id int, d date, at timestamp, second timestamp(0), clock time(0));
		INSERT INTO erp.t VALUES (1, NULL, NULL, NULL, NULL), (2, '2024-02-29', '2024-02-29 01:02:03.000001', '2024-02-29 01:02:03', '01:02:03'),
		(3, '0001-01-01', NULL, NULL, '00:00')`)
	for _, condition := range []string{
		"d IS NULL", "d < '2000-01-01'", "NOT d > '2000-01-01'", "d <> '2024-02-29'", "d IN ('2024-02-29', NULL)", "d >= timestamp '2024-02-28 12:00'",
		"d < timestamp '2024-02-29 12:00'", "at = '2024-02-29 01:02:03.000001'", "'2024-02-29 01:02:03.000001' >= at", "at > date '2024-02-29' OR d < '0002-01-01'",
		"second <= '2024-02-29 01:02:03.5'", "clock < '01:00'", "clock IS NULL", "extract(year FROM d) < 2000", "date_trunc('month', at) IS NULL",
	} {
		wantRowsOf(t, client, reference, "SELECT id FROM erp.t WHERE "+condition+" ORDER BY id")
		wantRowsOf(t, client, reference, "SELECT "+condition+", count(*) FROM erp.t GROUP BY 1 ORDER BY 1")
	}
	for _, sql := range []string{
		"SELECT * FROM erp.t ORDER BY d", "SELECT min(d), count(d), min(at), count(second), count(clock) FROM erp.t",
		"SELECT count(*) FROM erp.t a JOIN erp.t b USING (d)", "SELECT count(*) FROM erp.t a JOIN erp.t b USING (at)",
		"UPDATE erp.t SET second = '2000-01-01' WHERE d < '2000-01-01'", "DELETE FROM erp.t WHERE clock > '00:00'", "SELECT * FROM erp.t ORDER BY id",
	} {
		wantRowsOf(t, client, reference, sql)
	}
	wantPushed(t, client, "SELECT id FROM erp.t WHERE d BETWEEN '2024-01-01' AND '2024-12-31'", `t1."D" <= DATE '2024-12-31' AND`)
	wantPushed(t, client, "SELECT 1 FROM erp.t a JOIN erp.t b USING (d)", `ON t1."D" = t2."D" AND`)
}

func TestHANAsEmptyDateInAKeyIsNull(t *testing.T) {
	t.Parallel()
	_, s := hanaWith(t, `CREATE COLUMN TABLE t (d DATE PRIMARY KEY, n DECIMAL(9,2));
		INSERT INTO t VALUES ('0000-00-00', 1);
		INSERT INTO t VALUES ('2024-02-29', 2);
		CREATE COLUMN TABLE early (d DATE);
		INSERT INTO early VALUES ('1500-03-01')`)
	client, reference := serveHANA(t, s, "", "writable: true"), harness.NewClient(t, pgtest.NewDatabase(t))
	rows(t, reference, "CREATE SCHEMA erp; CREATE TABLE erp.t (d date UNIQUE, n numeric(9,2)); INSERT INTO erp.t VALUES (NULL, 1), ('2024-02-29', 2)")
	const merge = "MERGE INTO erp.t USING (VALUES %s) s (k) ON n = k WHEN MATCHED THEN UPDATE SET n = n / 3 WHEN NOT MATCHED THEN INSERT VALUES (date '2000-01-01' + k, k)"
	wantCode(t, client, "21000", fmt.Sprintf(merge, "(7), (1), (1)"))
	for _, sql := range []string{
		"SELECT d, d IS NULL, d < '2000-01-01', extract(year FROM d), date_trunc('month', d::timestamp) FROM erp.t ORDER BY 1",
		"SELECT count(d), min(d) FROM erp.t", "SELECT count(*) FROM erp.t a JOIN erp.t b USING (d)",
		"SELECT contype FROM pg_constraint WHERE conrelid = 'erp.t'::regclass",
		fmt.Sprintf(merge, "(7), (1), (8)"), "UPDATE erp.t SET n = n / 7 WHERE d IS NULL RETURNING *",
		"INSERT INTO erp.t VALUES ('2024-02-29', 5) ON CONFLICT (d) DO UPDATE SET n = excluded.n", "SELECT * FROM erp.t ORDER BY 1",
		"DELETE FROM erp.t WHERE n / 3 < 0.1 RETURNING *", "SELECT * FROM erp.t ORDER BY 1",
	} {
		wantRowsOf(t, client, reference, sql)
	}
	// The driver gives 29 February 1500 as this day too.
	wantCode(t, client, "22008", "TABLE erp.early")
}

func TestHANALocksOnlyTheRowsThatAChangeReads(t *testing.T) {
	t.Parallel()
	_, s := hanaWith(t, "CREATE COLUMN TABLE t (id INT PRIMARY KEY, n DECIMAL(9,2));\nINSERT INTO t VALUES (1, 0);\nINSERT INTO t VALUES (2, 0)")
	server := harness.Serve(t, harness.Binary(t), harness.Catalog(map[string]string{"erp": s.entry("erp", hana.User, "writable: true")}))
	const staged, writers, rounds = "UPDATE erp.t SET n = n / 1 + 1 WHERE id = ", 3, 5
	holder := server.Client(t)
	rows(t, holder, "BEGIN; "+staged+"1")
	var writing sync.WaitGroup
	for range writers {
		client := server.Client(t, "SET statement_timeout = '20s'")
		writing.Go(func() { wantCode(t, client, "", strings.Repeat(staged+"2;", rounds)) })
	}
	writing.Wait()
	rows(t, holder, "COMMIT")
	wantRows(t, holder, "[[1.00] [15.00]]", "SELECT n FROM erp.t ORDER BY id")
}

func TestHANAsCDSViewsHaveAClientOrAreRefused(t *testing.T) {
	t.Parallel()
	_, s := hanaWith(t, hanaSales+`CREATE VIEW cds AS SELECT item FROM sales WHERE mandt = SESSION_CONTEXT('CDS_CLIENT');
		CREATE VIEW over_cds AS SELECT * FROM cds;
		CREATE VIEW plain AS SELECT item FROM sales;
		CREATE SYNONYM weaver.alias FOR weaver.cds;
		GRANT CATALOG READ TO weaver`)
	filtered, bare := serveHANA(t, s, "", `filter: {mandt: "100"}`), serveHANA(t, s, "")
	for name := range strings.FieldsSeq("cds over_cds alias") {
		sql := "SELECT count(*) FROM erp." + name
		wantRows(t, filtered, "[[3]]", sql)
		if a := bare.Ask(harness.Query{SQL: sql}); !strings.Contains(fmt.Sprint(a.Err), "CDS_CLIENT") {
			t.Errorf("%s gives %v, %v", sql, a.Rows, a.Err)
		}
	}
	wantRows(t, bare, "[[4]]", "SELECT count(*) FROM erp.plain")
}

func TestHANAProvesTextRulesThatTakeOnlyShortText(t *testing.T) {
	t.Parallel()
	standIn, s := hanaWith(t, "CREATE COLUMN TABLE t (short NVARCHAR(9))", hana.Unhelpful())
	client := serveHANA(t, s, "")
	wantPushed(t, client, "SELECT length(short) FROM erp.t", "REPLACE_REGEXPR")
	rows(t, client, "SELECT length(short) FROM erp.t")
	if !slices.ContainsFunc(standIn.Received(), func(sent string) bool {
		return strings.Contains(sent, "LENGTH(REPLACE_REGEXPR") && strings.Contains(sent, "Straße")
	}) {
		t.Error("length was not tried")
	}
}

func TestHANASynonymsAndVariables(t *testing.T) {
	t.Parallel()
	_, s := hanaWith(t, `CREATE SCHEMA other;
		CREATE COLUMN TABLE other.t (id INT PRIMARY KEY, mandt NVARCHAR(3));
		INSERT INTO other.t VALUES (1, '100');
		INSERT INTO other.t VALUES (2, '200');
		CREATE VIEW other.cds AS SELECT id FROM other.t WHERE mandt = SESSION_CONTEXT('CDS_CLIENT');
		CREATE SYNONYM weaver.things FOR other.t;
		CREATE SYNONYM weaver.cds FOR other.cds;
		CREATE SYNONYM other.again FOR weaver.things`)
	client := serveHANA(t, s, "tables: {erp.again: {remote: other.again}}\n", `variables: {CDS_CLIENT: "200"}`)
	wantRows(t, client, "[[again] [cds] [things]]", "SELECT table_name FROM information_schema.tables WHERE table_schema = 'erp' ORDER BY 1")
	wantRows(t, client, "[[2 200]]", "SELECT * FROM erp.things JOIN erp.cds USING (id)")
	wantRows(t, client, "[[3]]", "SELECT sum(id) FROM erp.again")
	wantRows(t, client, "[[things]]", "SELECT table_name FROM information_schema.table_constraints WHERE constraint_type = 'PRIMARY KEY' AND table_schema = 'erp'")
}

func TestHANAFunctions(t *testing.T) {
	t.Parallel()
	_, s := hanaWith(t, hanaSales+`CREATE VIEW _SYS_BIC."s/CV" (IN ip_scale INT DEFAULT 1, IN ip_region NVARCHAR(9), IN client NVARCHAR(3) DEFAULT '100')
			AS SELECT item, amount * :ip_scale AS amount FROM sales WHERE region = :ip_region AND mandt = :client;
		CREATE VIEW since (IN p_day DATE, IN p_region NVARCHAR(2) DEFAULT 'DE') AS SELECT mandt, item FROM sales WHERE day >= :p_day AND region = :p_region;
		CREATE FUNCTION days (IN least DECIMAL(9,1)) RETURNS TABLE (day DATE) AS BEGIN RETURN SELECT day FROM sales WHERE amount >= :least AND mandt = '100'; END;
		CREATE SYNONYM weaver.days_too FOR weaver.days`)
	client := serveHANA(t, s, `tables:
  erp.since: {parameters: {p_day: "2024-02-01", p_region: FR}}
functions:
  erp.orders_in: {remote: _SYS_BIC."s/CV"}
  erp.sold_since: {remote: since}
  erp.days: {}
  erp.days_too: {}
`, `filter: {mandt: "100"}`)
	for sql, want := range map[string]string{
		"SELECT * FROM erp.orders_in('DE') ORDER BY 1":                                    "[[1 10.00] [2 20.00]]",
		"SELECT amount FROM erp.orders_in(ip_scale => '3', ip_region => upper('fr'))":     "[[120.00]]",
		"SELECT * FROM erp.sold_since('2024-01-01')":                                      "[[100 1]]",
		"SELECT count(*) FROM erp.sold_since(current_date - 100000, p_region => chr(39))": "[[0]]",
		"SELECT count(*), count(day) FROM erp.days(20)":                                   "[[2 1]]",
		"SELECT count(*) FROM erp.days_too(NULL)":                                         "[[0]]",
		"SELECT count(erp.days) FROM (SELECT erp.days(0)) erp":                            "[[2]]",
		"SELECT sum(s.amount) FROM erp.sales s JOIN erp.orders_in('FR') USING (item)":     "[[50.00]]",
		"SELECT count(*) FROM erp.sales, erp.days(0)":                                     "[[9]]",
		"TABLE erp.since": "[[100 1]]",
	} {
		wantRows(t, client, want, sql)
	}
	rows(t, client, "PREPARE p AS SELECT sum(amount) FROM erp.orders_in($1)")
	wantRows(t, client, "[[30.00]]", "EXECUTE p('DE')")
	wantRows(t, client, "[[40.00]]", "EXECUTE p('FR')")
	wantPushed(t, client, "SELECT sum(amount) FROM erp.orders_in('DE') WHERE item > 1", `(PLACEHOLDER."$$IP_REGION$$" => 'DE')`)
	for sql, code := range map[string]string{
		"SELECT * FROM erp.orders_in('x'' OR ''1'' = ''1')":     "0A000",
		"SELECT * FROM erp.orders_in(NULL)":                     "0A000",
		"SELECT * FROM erp.orders_in('DE', client => '200')":    "42883",
		"SELECT * FROM erp.orders_in()":                         "42883",
		"SELECT * FROM erp.sales s, erp.days(s.amount)":         "0A000",
		"SELECT * FROM erp.days(1) WITH ORDINALITY":             "0A000",
		"SELECT erp.sold_since('2024-01-01')":                   "0A000",
		"SELECT * FROM erp.sold_since('2024-01-01', 'DEUTSCH')": "22001",
	} {
		wantCode(t, client, code, sql)
	}
}

func TestABAPDictionary(t *testing.T) {
	t.Parallel()
	script := `CREATE COLUMN TABLE dd02t (tabname NVARCHAR(30), ddlanguage NVARCHAR(1), as4local NVARCHAR(1), ddtext NVARCHAR(60));
		INSERT INTO dd02t VALUES ('VBAP', 'E', 'A', 'Order items');
		INSERT INTO dd02t VALUES ('VBAP', 'D', 'A', 'Positionen');
		CREATE COLUMN TABLE dd04t (rollname NVARCHAR(30), ddlanguage NVARCHAR(1), as4local NVARCHAR(1), ddtext NVARCHAR(60));
		INSERT INTO dd04t VALUES ('ERDAT', 'E', 'A', 'Created on');
		CREATE COLUMN TABLE dd03l (tabname NVARCHAR(30), fieldname NVARCHAR(30), as4local NVARCHAR(1), position NVARCHAR(4), keyflag NVARCHAR(1),
			rollname NVARCHAR(30), datatype NVARCHAR(4));
		CREATE COLUMN TABLE vbap (vbeln NVARCHAR(10) NOT NULL, posnr NVARCHAR(6) NOT NULL, erdat NVARCHAR(8) NOT NULL, erzet NVARCHAR(6) NOT NULL, wide NVARCHAR(20));
		INSERT INTO vbap VALUES ('1', '000010', '20240229', '235959', '10000000000000000001');
		INSERT INTO vbap VALUES ('1', '000020', '00000000', '000000', '');
		INSERT INTO vbap VALUES ('2', '000010', '        ', '', '00000000000000000000');
		INSERT INTO vbap VALUES ('3', '000100', '99991231', '      ', ' ');
		CREATE COLUMN TABLE rates (datbi NVARCHAR(8) PRIMARY KEY, odd NVARCHAR(4), own NVARCHAR(8), kept NVARCHAR(4));
		INSERT INTO rates VALUES ('00000000', '12', '99999999', '0007')`
	for i, field := range []string{
		"VBAP .INCLUDE X -", "VBAP VBELN X CHAR", "VBAP POSNR X NUMC", "VBAP ERDAT - DATS", "VBAP ERZET - TIMS", "VBAP WIDE - NUMC",
		"RATES DATBI X DATS", "RATES ODD - NUMC", "RATES OWN - DATS", "RATES KEPT - NUMC",
	} {
		f := strings.Fields(field)
		script += fmt.Sprintf(";\nINSERT INTO dd03l VALUES ('%s', '%s', 'A', '%04d', '%s', '%[2]s', '%[5]s')", f[0], f[1], i, f[2], f[3])
	}
	_, s := hanaWith(t, script)
	client := serveHANA(t, s, `tables: {erp.rates: {columns: {own: {type: date, format: YYYYMMDD, null_if: "99999999"}, kept: {type: text}}}}`+"\n", "dictionary: sap")
	reference := harness.NewClient(t, pgtest.NewDatabase(t))
	rows(t, reference, `CREATE SCHEMA erp; CREATE TABLE erp.vbap (vbeln varchar(10), posnr int, erdat date, erzet time(0), wide numeric(20), PRIMARY KEY (vbeln, posnr));
		COMMENT ON TABLE erp.vbap IS 'Order items'; COMMENT ON COLUMN erp.vbap.erdat IS 'Created on';
		INSERT INTO erp.vbap VALUES ('1', 10, '2024-02-29', '23:59:59', 10000000000000000001), ('1', 20, NULL, '00:00', NULL), ('2', 10, NULL, NULL, 0),
		('3', 100, '9999-12-31', NULL, NULL)`)
	for sql, stored := range map[string]string{
		"SELECT * FROM erp.vbap":                                                   "",
		"SELECT * FROM erp.vbap WHERE erdat < '2024-03-01'":                        `t1."ERDAT" <= '20240301' AND`,
		"SELECT * FROM erp.vbap WHERE erdat > timestamp '2024-02-28 12:00'":        `t1."ERDAT" >= '20240228' AND`,
		"SELECT * FROM erp.vbap WHERE erdat IN ('2024-02-29', '2000-01-01')":       `t1."ERDAT" IN ('20240229', '20000101') AND`,
		"SELECT * FROM erp.vbap WHERE erdat IS NULL OR NOT erdat > '3000-01-01'":   "",
		"SELECT * FROM erp.vbap WHERE posnr = 10 OR erzet <= '12:00'":              `(t1."POSNR" = '000010' OR t1."ERZET" <= '120000') AND`,
		"SELECT * FROM erp.vbap WHERE posnr > -1 AND posnr < 1000000 AND wide = 0": `t1."WIDE" = '00000000000000000000' AND`,
		"SELECT a.vbeln FROM erp.vbap a JOIN erp.vbap b USING (posnr)":             `t1."POSNR" = t2."POSNR" AND`,
		"SELECT extract(year FROM erdat), sum(posnr) FROM erp.vbap GROUP BY 1":     "GROUP BY",
	} {
		wantRowsOf(t, client, reference, "SELECT * FROM ("+sql+") q ORDER BY q")
		wantPushed(t, client, sql, stored)
	}
	wantRowsOf(t, client, reference, `SELECT obj_description(conrelid), col_description(conrelid, 3), pg_get_constraintdef(oid) FROM pg_constraint
		WHERE conrelid = 'erp.vbap'::regclass`)
	wantRows(t, client, "[[1 0 0 0007]]", "SELECT count(*), count(datbi), count(own), min(kept) FROM erp.rates")
	wantCode(t, client, "22P02", "SELECT odd FROM erp.rates")
}

func TestAnUnhelpfulHANAGivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 3000)
	values := []string{"1, '😀', '" + long + "b'", "2, '\uFFFD', '" + long + "a'", "3, 'Ø', ''", "4, '', '😀'"}
	_, s := hanaWith(t, "CREATE COLUMN TABLE t (id INT, short NVARCHAR(9), long NVARCHAR(5000), b VARBINARY(5000));\nINSERT INTO t (id, short, long) VALUES ("+
		strings.Join(values, ");\nINSERT INTO t (id, short, long) VALUES (")+")", hana.Unhelpful())
	client, reference := serveHANA(t, s, "", "writable: true"), harness.NewClient(t, pgtest.NewDatabase(t))
	rows(t, reference, `CREATE SCHEMA erp; CREATE TABLE erp.t (id int, short varchar(9) COLLATE "C", long varchar(5000) COLLATE "C", b bytea);
		INSERT INTO erp.t VALUES (`+strings.Join(values, "), (")+")")
	for _, sql := range []string{
		"SELECT sum(length(long)), sum(length(short)), max(right(long, 1)), sum(strpos(long, 'a')) FROM erp.t", "SELECT id FROM erp.t WHERE long LIKE '%_b'",
		"SELECT id FROM erp.t ORDER BY long LIMIT 2", "SELECT id FROM erp.t ORDER BY short LIMIT 3", "SELECT max(short) FROM erp.t",
		`UPDATE erp.t SET b = '\x` + strings.Repeat("ab", 4500) + "' WHERE id = 1", "SELECT id, b FROM erp.t ORDER BY 1",
	} {
		wantRowsOf(t, client, reference, sql)
	}
	wantPushed(t, client, "SELECT id FROM erp.t WHERE length(short) < 2 ORDER BY short LIMIT 3", "LIMIT 3")
}
