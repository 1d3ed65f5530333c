package hana

import (
	"cmp"
	"context"
	"slices"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
)

// namesAtOnce is far below the server's limit for a list.
const namesAtOnce = 5000

// Each of these queries starts its rows with the table's name.
const (
	namedTables = "SCHEMA_NAME = {schema} AND TABLE_NAME IN ({names})"
	// oneTable ends a query about a single table.
	oneTable = "SCHEMA_NAME = {schema} AND TABLE_NAME = {names}"

	namesQuery = `SELECT TABLE_NAME FROM SYS.TABLES WHERE SCHEMA_NAME = {schema} AND IS_USER_DEFINED_TYPE = 'FALSE' AND IS_TEMPORARY = 'FALSE'
UNION ALL SELECT VIEW_NAME FROM SYS.VIEWS WHERE SCHEMA_NAME = {schema}
UNION ALL SELECT SYNONYM_NAME FROM SYS.SYNONYMS WHERE SCHEMA_NAME = {schema} AND OBJECT_TYPE IN ('TABLE', 'VIEW') AND IS_VALID = 'TRUE'`
	columnsQuery = `SELECT TABLE_NAME, COLUMN_NAME, DATA_TYPE_NAME, LENGTH, SCALE, IS_NULLABLE, COMMENTS FROM (
SELECT SCHEMA_NAME, TABLE_NAME, COLUMN_NAME, DATA_TYPE_NAME, LENGTH, SCALE, IS_NULLABLE, COMMENTS, POSITION FROM SYS.TABLE_COLUMNS
UNION ALL SELECT SCHEMA_NAME, VIEW_NAME, COLUMN_NAME, DATA_TYPE_NAME, LENGTH, SCALE, 'TRUE', COMMENTS, POSITION FROM SYS.VIEW_COLUMNS
) AS c WHERE ` + namedTables + ` ORDER BY TABLE_NAME, POSITION`
	tablesQuery = `SELECT TABLE_NAME, COMMENTS, VIEW_TYPE, HAS_PARAMETERS FROM (
SELECT SCHEMA_NAME, TABLE_NAME, COMMENTS, CASE WHEN TABLE_TYPE = 'VIRTUAL' THEN 'VIRTUAL' ELSE '' END AS VIEW_TYPE, 'FALSE' AS HAS_PARAMETERS FROM SYS.TABLES
UNION ALL SELECT SCHEMA_NAME, VIEW_NAME, COMMENTS, VIEW_TYPE, HAS_PARAMETERS FROM SYS.VIEWS
) AS t WHERE ` + namedTables
	keysQuery = `SELECT TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, IS_PRIMARY_KEY FROM SYS.CONSTRAINTS
WHERE ` + namedTables + ` AND (IS_PRIMARY_KEY = 'TRUE' OR IS_UNIQUE_KEY = 'TRUE') ORDER BY TABLE_NAME, CONSTRAINT_NAME, POSITION`
	referencesQuery = `SELECT TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_SCHEMA_NAME, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME
FROM SYS.REFERENTIAL_CONSTRAINTS WHERE ` + namedTables + ` AND IS_ENFORCED = 'TRUE' AND IS_VALIDATED = 'TRUE' ORDER BY TABLE_NAME, CONSTRAINT_NAME, POSITION`
	rowsQuery       = `SELECT TABLE_NAME, RECORD_COUNT FROM SYS.M_TABLES WHERE ` + namedTables
	partitionsQuery = `SELECT DISTINCT PART_ID FROM SYS.TABLE_PARTITIONS WHERE PART_ID IS NOT NULL AND ` + oneTable + `
AND EXISTS (SELECT 1 FROM SYS.M_TABLES WHERE IS_PARTITIONED = 'TRUE' AND IS_REPLICATED = 'FALSE' AND ` + oneTable + `)`
	// The counts are by partition, and 0 for a column that is not in memory.
	distinctQuery = `SELECT TABLE_NAME, COLUMN_NAME, MAX(DISTINCT_COUNT) FROM SYS.M_CS_COLUMNS WHERE ` + namedTables + ` GROUP BY TABLE_NAME, COLUMN_NAME`
)

func (c *conn) newCatalog() sqlkit.Catalog {
	return sqlkit.Catalog{
		Conn: c, Log: c.source.log, Quote: quoteText, SplitSchema: names.SplitSchema,
		NamesAtOnce: namesAtOnce,

		TableNamesSQL: namesQuery, SchemaSQL: "SELECT SCHEMA_NAME FROM SYS.SCHEMAS WHERE SCHEMA_NAME = {schema}",
		ColumnsSQL: columnsQuery, AddColumn: c.addColumn,
		Details: []sqlkit.Detail{
			{SQL: tablesQuery, Row: func(d *sqlkit.Draft, r sqlkit.Record) {
				d.Description, d.NamesArguments = r[1], r[2] == "ROW" && r[3] == "TRUE"
				setRegroups(d.Columns, r[2] != "")
			}},
			{SQL: keysQuery, Optional: "keys", Group: func(d *sqlkit.Draft, key []sqlkit.Record) { d.AddKey(key, key[0][3] == "TRUE", losesDetail) }},
			{SQL: referencesQuery, Optional: "foreign keys", Group: sqlkit.ForeignKeys(mayBeEmpty)},
			{SQL: rowsQuery, Optional: "row counts", Row: sqlkit.RowCount},
			{SQL: distinctQuery, Optional: "distinct counts", Row: sqlkit.DistinctCount},
		},
	}
}

// Tables implements connectors.Conn.
func (c *conn) Tables(ctx context.Context, spelt string, wanted []string) ([]connectors.Table, error) {
	schema, err := names.SplitSchema(spelt)
	if err != nil {
		return nil, err
	}
	tables, err := c.ownTables(ctx, schema[0], wanted)
	if err != nil || len(tables) == len(wanted) {
		return tables, err
	}
	found := map[string]bool{}
	for _, t := range tables {
		found[t.Remote[1]] = true
	}
	more, err := c.synonymTables(ctx, schema[0], slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return found[name] }))
	return append(tables, more...), err
}

// ownTables describes tables and views, but no synonyms.
func (c *conn) ownTables(ctx context.Context, schema string, wanted []string) ([]connectors.Table, error) {
	tables, err := c.Catalog.Tables(ctx, connectors.QuoteName(schema), wanted)
	if err != nil {
		return nil, err
	}
	if c.source.config.Entry.Dictionary == "sap" {
		if err := c.applyDictionary(ctx, schema, tables); err != nil {
			return nil, err
		}
	}
	for i := range tables {
		tables[i].KeyHasNulls = mayHaveEmptyKey(&tables[i])
	}
	if err := c.refuseWithoutClient(ctx, tables); err != nil {
		return nil, err
	}
	return tables, c.clearPlainViews(ctx, tables)
}

func (c *conn) addColumn(d *sqlkit.Draft, r sqlkit.Record) {
	column, ok := columnOf(r[2], r.Int(3), r.Int(4), r[4] != "")
	if !ok {
		c.source.log.Warn("leaving out a column whose type the driver cannot read", "table", r[0], "column", r[1], "type", r[2])
		return
	}
	column.Remote, column.NotNull, column.Description = r[1], r[5] == "FALSE" && !mayBeEmpty(column), r[6]
	column.WasNotNull = r[5] == "FALSE" && !column.NotNull
	d.Add(column.Remote, column)
}

// losesDetail keeps a TIMESTAMP out of keys: two that differ only in their seventh digit are one value here.
func losesDetail(c connectors.Column) bool { return c.Native == "TIMESTAMP" }

// Partitions gives none for a table that is not partitioned (PART_ID 0) or is being repartitioned (PART_ID -1).
// Nor does it for a replicated table, whose PART_IDs number its copies.
func (c *conn) Partitions(ctx context.Context, table *connectors.Table) (partitions []*connectors.Table, err error) {
	if len(table.Remote) != 2 || table.Arguments != "" {
		return nil, nil
	}
	records, err := c.Ask(ctx, c.About(partitionsQuery, table))
	for _, r := range records {
		if r.Int(0) < 1 {
			return nil, err
		}
		partition := *table
		partition.Arguments = " PARTITION (" + r[0] + ")"
		partitions = append(partitions, &partition)
	}
	return partitions, err
}

func (c *conn) Describe(ctx context.Context, sql string) ([]connectors.Column, error) {
	statement, described, err := c.session.prepare(ctx, "SELECT * FROM ("+sql+"\n) AS q")
	if err = c.Translate(ctx, err); err != nil {
		return nil, err
	}
	var columns []connectors.Column
	for _, t := range described {
		column, ok := resultColumn(t)
		if !ok {
			err = connectors.Errorf(connectors.FeatureNotSupported, "column %q is an array, which the driver cannot read", t.Name())
		}
		columns = append(columns, column)
	}
	return columns, cmp.Or(c.Translate(ctx, statement.Close()), err)
}
