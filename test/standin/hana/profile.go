package hana

import (
	_ "embed" // for setup.sql
	"strings"

	sql "github.com/pgweave/pgweave/test/standin/internal/vendorsql"
)

//go:embed setup.sql
var setup string

func profile(isUnhelpful bool) *sql.Profile {
	return &sql.Profile{
		Rules: rules{}, Functions: functions(isUnhelpful), Views: views(), SystemSchema: "SYS", Database: Tenant, Schema: User, Setup: setup, MaxNameLength: 127,
		Features: sql.NationalStrings | sql.HexStrings | sql.QuestionParameters | sql.HashTables | sql.BooleanLiterals | sql.TypedLiterals |
			sql.RowEquality | sql.Top | sql.Limit | sql.NullsClause | sql.NullsLow | sql.OptionalAlias | sql.Placeholders | sql.PartitionClause | sql.GroupingSets |
			sql.LooseKeys | sql.OrderedSubquery | sql.EnforcedKeys | sql.StatementRollback | sql.EagerCase,
		Reserved: "LIMIT MINUS TOP START CONNECT USING",
		Fold:     fold, ModelSchema: modelSchema, Model: model,
	}
}

func fold(name string, quoted bool) string {
	if quoted {
		return name
	}
	return strings.ToUpper(name)
}

// views has the columns of the system's views that a client may want, under SAP's names.
func views() map[string]sql.View {
	const (
		name    = " NVARCHAR(256)"
		owner   = "SCHEMA_NAME" + name + ", TABLE_NAME" + name + ", "
		columns = "COLUMN_NAME" + name + ", POSITION INTEGER, DATA_TYPE_NAME NVARCHAR(16), LENGTH INTEGER, SCALE INTEGER, IS_NULLABLE NVARCHAR(5), COMMENTS NVARCHAR(5000)" +
			", DEFAULT_VALUE NVARCHAR(5000), GENERATION_TYPE NVARCHAR(32)"
		listed = `SELECT schema_name, o.name, c.name, position, type,
			CASE WHEN type = 'DECIMAL' AND precision = 0 THEN 34 ELSE greatest(length, precision) END,
			CASE WHEN precision > 0 THEN scale END, upper(nullable::text), c.comment,
			CASE WHEN has_default THEN '?' END, CASE WHEN identity THEN 'BY DEFAULT AS IDENTITY' END
			FROM standin.objects o JOIN standin.columns c ON table_id = o.id WHERE `
		keyed = ` FROM standin.objects o JOIN standin.keys k ON k.table_id = o.id CROSS JOIN unnest(positions, target_positions) WITH ORDINALITY p(own, other, n)
			JOIN standin.columns c ON c.table_id = o.id AND c.position = own `
		keyColumns = owner + "CONSTRAINT_NAME" + name + ", COLUMN_NAME" + name + ", POSITION SMALLINT, "
		isView     = "is_view AND o.options NOT IN ('SYNONYM', 'FUNCTION', 'VIRTUAL')"
		isTable    = "(NOT is_view OR o.options = 'VIRTUAL')"
		objectType = "CASE WHEN b.options IN ('SYNONYM', 'FUNCTION') THEN b.options WHEN b.is_view AND b.options <> 'VIRTUAL' THEN 'VIEW' ELSE 'TABLE' END"

		parameterColumns = "PARAMETER_NAME" + name + ", POSITION INTEGER, DATA_TYPE_NAME NVARCHAR(16), LENGTH INTEGER, SCALE INTEGER, HAS_DEFAULT_VALUE NVARCHAR(5)"
		parameterFields  = "o.name, p.name, position, type, greatest(length, precision), CASE WHEN precision > 0 THEN scale END, upper(has_default::text)"
		ofParameters     = " FROM standin.objects o JOIN standin.parameters p ON table_id = o.id WHERE "
		isModel          = "schema_name = '" + modelSchema + "'"
		// A replicated table is on two hosts.
		copies = "CASE WHEN options LIKE '%REPLICA AT ALL LOCATIONS%' THEN 2 END"
	)
	return map[string]sql.View{
		"SYS.DUMMY":      {Columns: "DUMMY NVARCHAR(1)", SQL: "SELECT 'X'"},
		"SYS.M_DATABASE": {Columns: "DATABASE_NAME" + name + ", VERSION NVARCHAR(32)", SQL: "SELECT '" + Tenant + "', '" + version + "'"},
		"SYS.SCHEMAS":    {Columns: "SCHEMA_NAME" + name, SQL: "SELECT name FROM standin.schemas"},
		"SYS.TABLES": {
			Columns: owner + "COMMENTS NVARCHAR(5000), IS_USER_DEFINED_TYPE NVARCHAR(5), IS_TEMPORARY NVARCHAR(5), TABLE_OID BIGINT, TABLE_TYPE NVARCHAR(16)",
			SQL:     "SELECT schema_name, name, comment, 'FALSE', 'FALSE', id, CASE WHEN is_view THEN 'VIRTUAL' ELSE 'COLUMN' END FROM standin.objects o WHERE " + isTable,
		},
		"SYS.VIEWS": {
			Columns: "SCHEMA_NAME" + name + ", VIEW_NAME" + name + ", COMMENTS NVARCHAR(5000), VIEW_TYPE" + name + ", HAS_PARAMETERS NVARCHAR(5), DEFINITION NCLOB",
			SQL: "SELECT schema_name, name, comment, CASE WHEN " + isModel + " THEN 'CALC' ELSE 'ROW' END," +
				" upper((id IN (SELECT table_id FROM standin.parameters))::text), pg_get_viewdef(to_regclass('data.t' || id)) FROM standin.objects o WHERE " + isView,
		},
		"SYS.SYNONYMS": {
			Columns: "SCHEMA_NAME" + name + ", SYNONYM_NAME" + name + ", OBJECT_DATABASE" + name + ", OBJECT_SCHEMA" + name + ", OBJECT_NAME" + name +
				", OBJECT_TYPE NVARCHAR(32), IS_VALID NVARCHAR(5)",
			SQL: "SELECT o.schema_name, o.name, NULL, b.schema_name, b.name, " + objectType + ", 'TRUE'" +
				" FROM hana.synonyms s JOIN standin.objects o USING (id) JOIN standin.objects b ON b.id = base_id",
		},
		"SYS.FUNCTIONS": {
			Columns: "SCHEMA_NAME" + name + ", FUNCTION_NAME" + name + ", FUNCTION_USAGE_TYPE NVARCHAR(9)",
			SQL:     "SELECT schema_name, name, 'TABLE' FROM standin.objects WHERE options = 'FUNCTION'",
		},
		"SYS.FUNCTION_PARAMETERS": {
			Columns: "SCHEMA_NAME" + name + ", FUNCTION_NAME" + name + ", " + parameterColumns + ", PARAMETER_TYPE NVARCHAR(7)",
			SQL:     "SELECT schema_name, " + parameterFields + ", 'IN'" + ofParameters + "options = 'FUNCTION'",
		},
		"SYS.VIEW_PARAMETERS": {
			Columns: "SCHEMA_NAME" + name + ", VIEW_NAME" + name + ", " + parameterColumns,
			SQL:     "SELECT schema_name, " + parameterFields + ofParameters + isView + " AND NOT " + isModel,
		},
		"SYS.CS_VIEW_PARAMETERS": {
			Columns: "SCHEMA_NAME" + name + ", OBJECT_NAME" + name + ", PARAMETER_NAME" + name + ", IS_MANDATORY NVARCHAR(5), DEFAULT_VALUE" + name,
			SQL:     "SELECT schema_name, o.name, '$$' || p.name || '$$', 'TRUE', CASE WHEN has_default THEN '?' ELSE '' END" + ofParameters + isModel,
		},
		// SAP does not say which dependencies a login without CATALOG READ sees. Here it sees none.
		"SYS.OBJECT_DEPENDENCIES": {
			Columns: "DEPENDENT_SCHEMA_NAME" + name + ", DEPENDENT_OBJECT_NAME" + name + ", BASE_SCHEMA_NAME" + name + ", BASE_OBJECT_NAME" + name + ", BASE_OBJECT_TYPE NVARCHAR(32)",
			SQL: "SELECT o.schema_name, o.name, b.schema_name, b.name, " + objectType + " FROM hana.dependencies d JOIN standin.objects o USING (id)" +
				" JOIN standin.objects b ON b.id = base_id WHERE 'CATALOG READ' IN (TABLE hana.privileges)",
		},
		"SYS.TABLE_COLUMNS": {Columns: owner + columns, SQL: listed + isTable},
		"SYS.VIEW_COLUMNS":  {Columns: "SCHEMA_NAME" + name + ", VIEW_NAME" + name + ", " + columns, SQL: listed + isView},
		"SYS.CONSTRAINTS": {
			Columns: keyColumns + "IS_PRIMARY_KEY NVARCHAR(5), IS_UNIQUE_KEY NVARCHAR(5)",
			SQL:     "SELECT schema_name, o.name, k.name, c.name, n, upper((k.kind = 'PRIMARY KEY')::text), 'TRUE'" + keyed + "WHERE k.kind IN ('PRIMARY KEY', 'UNIQUE')",
		},
		"SYS.REFERENTIAL_CONSTRAINTS": {
			Columns: keyColumns + "REFERENCED_SCHEMA_NAME" + name + ", REFERENCED_TABLE_NAME" + name + ", REFERENCED_COLUMN_NAME" + name + ", IS_ENFORCED NVARCHAR(5), IS_VALIDATED NVARCHAR(5)",
			SQL: "SELECT o.schema_name, o.name, k.name, c.name, n, t.schema_name, t.name, tc.name, 'TRUE', 'TRUE'" + keyed +
				"JOIN standin.objects t ON t.id = target_id JOIN standin.columns tc ON tc.table_id = t.id AND tc.position = other",
		},
		"SYS.TABLE_PARTITIONS": {
			Columns: owner + "PART_ID INTEGER",
			SQL:     "SELECT schema_name, name, coalesce(n, 0) FROM standin.objects LEFT JOIN generate_series(1, coalesce(standin.partitions(id), " + copies + ")) n ON true",
		},
		"SYS.M_TABLES": {
			Columns: owner + "RECORD_COUNT BIGINT, IS_PARTITIONED NVARCHAR(5), IS_REPLICATED NVARCHAR(5)",
			SQL: `SELECT schema_name, name, standin.measure(id, 'count(*)'), upper((standin.partitions(id) IS NOT NULL)::text),
				upper((` + copies + ` IS NOT NULL)::text) FROM standin.objects WHERE NOT is_view`,
		},
		"SYS.M_CS_COLUMNS": {
			Columns: owner + "COLUMN_NAME" + name + ", DISTINCT_COUNT BIGINT",
			SQL: `SELECT schema_name, o.name, c.name, standin.measure(id, 'count(DISTINCT c' || position || ')')
				FROM standin.objects o JOIN standin.columns c ON table_id = o.id WHERE NOT is_view`,
		},
		"SYS.EFFECTIVE_PRIVILEGES": {Columns: "USER_NAME" + name + ", PRIVILEGE" + name, SQL: "SELECT '" + User + "', name FROM hana.privileges"},
	}
}
