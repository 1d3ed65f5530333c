package redshift

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/pgbase"
)

var versionNumber = regexp.MustCompile(`Redshift \S+`)

func (c *conn) Facts(ctx context.Context) (connectors.Facts, error) {
	found, err := c.Ask(ctx, "SELECT version(), current_schema()")
	if err != nil {
		return connectors.Facts{}, err
	}
	if len(found) != 1 || !versionNumber.MatchString(found[0][0]) {
		return connectors.Facts{}, connectors.Errorf(connectors.FeatureNotSupported, "the server is not Redshift").
			WithHint(`For PostgreSQL, use "type: postgres".`)
	}
	facts := connectors.Facts{Version: strings.TrimPrefix(versionNumber.FindString(found[0][0]), "Redshift ")}
	if schema := found[0][1]; schema != "" {
		facts.DefaultSchema = connectors.QuoteName(schema)
	}
	if err := c.learnCase(ctx); err != nil {
		return facts, err
	}
	facts.Traits = map[string]string{caseSetting: c.names.configured}
	collation, err := c.AskOptional(ctx, "the database's collation", "SELECT db_collation()")
	if len(collation) == 1 {
		facts.Traits[collationTrait] = collation[0][0]
	}
	return facts, err
}

// collationTrait names the database's collation among the facts.
const collationTrait = "collation"

var names = sqlkit.Names{Quotes: `""`, Fold: strings.ToLower, HasDatabase: true, Forms: "table, schema.table or database.schema.table"}

// Each of these queries starts its rows with the table's name.
const (
	columnsSQL = `SELECT table_name, column_name, data_type, character_maximum_length, numeric_precision, numeric_scale, is_nullable, remarks, collation_name
FROM svv_columns WHERE table_schema = {schema} AND table_name IN ({names}) ORDER BY table_name, ordinal_position`

	commentsSQL = `SELECT table_name, remarks, table_type FROM svv_tables WHERE table_schema = {schema} AND table_name IN ({names})`

	rowsSQL = `SELECT c.relname, c.reltuples FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = {schema} AND c.relname IN ({names}) AND c.relkind = 'r' AND c.reltuples > 0`

	distinctSQL = `SELECT tablename, attname, n_distinct FROM pg_stats WHERE schemaname = {schema} AND tablename IN ({names})`
)

func (c *conn) newCatalog(log *sqlkit.Log) sqlkit.Catalog {
	// A query that the login may not run would end the transaction.
	isWriting := func([]string) bool { return c.writing }
	return sqlkit.Catalog{
		Conn: c, Log: log, Quote: quote, SplitSchema: names.SplitSchema, ColumnsSQL: columnsSQL, AddColumn: addColumn,
		TableNamesSQL: "SELECT table_name FROM svv_tables WHERE table_schema = {schema}",
		Details: []sqlkit.Detail{
			{SQL: commentsSQL, Optional: "comments", Skip: isWriting, Row: func(d *sqlkit.Draft, r sqlkit.Record) {
				d.Description, d.Derived = r[1], r[2] == "VIEW"
			}},
			{SQL: rowsSQL, Optional: "row counts", Skip: isWriting, Row: sqlkit.RowCount},
			{SQL: distinctSQL, Optional: "distinct counts", Skip: isWriting, Row: addDistinct},
		},
	}
}

func (c *conn) TableNames(ctx context.Context, spelt string) ([]string, error) {
	schema, err := names.SplitSchema(spelt)
	if err != nil {
		return nil, err
	}
	if len(schema) > 1 {
		return c.shared().TableNames(ctx, spelt)
	}
	found, err := c.Catalog.TableNames(ctx, spelt)
	if !sqlkit.HasCode(err, connectors.InvalidSchemaName) {
		return found, err
	}
	// The local catalog lists no table there. The schema may be a datashare's, or empty.
	if found, sharedErr := c.shared().TableNames(ctx, spelt); sharedErr == nil {
		return found, nil
	}
	if exists, failure := c.Ask(ctx, c.Fill("SELECT 1 FROM pg_namespace WHERE nspname = {schema}", schema)); failure != nil || len(exists) > 0 {
		return nil, failure
	}
	return nil, err
}

// Tables asks the local catalog first, since that is the quickest and tells the most.
func (c *conn) Tables(ctx context.Context, spelt string, wanted []string) (tables []connectors.Table, err error) {
	schema, err := names.SplitSchema(spelt)
	if err != nil {
		return nil, err
	}
	finders := []func(context.Context, string, []string) ([]connectors.Table, error){c.Catalog.Tables, c.lateBindingViews, c.sharedTables}
	if len(schema) > 1 {
		finders = finders[2:]
	} else if c.writing {
		finders = finders[:1] // a query that is refused would end the transaction
	}
	for i := 0; i < len(finders) && len(wanted) > 0; i++ {
		found, err := finders[i](ctx, spelt, wanted)
		if err != nil {
			return nil, err
		}
		isFound := map[string]bool{}
		for _, table := range found {
			isFound[table.Remote[len(schema)]], tables = true, append(tables, c.withStructsFlattened(table))
		}
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return isFound[name] })
	}
	return tables, nil
}

// lateBindingViews describes the views that svv_columns leaves out: those that read another database, or a table that is gone.
func (c *conn) lateBindingViews(ctx context.Context, spelt string, wanted []string) (views []connectors.Table, err error) {
	schema, err := names.SplitSchema(spelt)
	if err != nil {
		return nil, err
	}
	listed, err := c.Ask(ctx, c.Fill(commentsSQL+" AND table_type = 'VIEW'", schema, wanted...))
	if err != nil {
		return nil, err
	}
	for _, r := range listed {
		view := connectors.Table{Remote: []string{schema[0], r[0]}, Description: r[1], Derived: true, Rows: -1}
		sql := "SELECT * FROM " + connectors.QuoteTable(&view)
		if err := c.preserveCase(ctx, sql); err != nil {
			return nil, err
		}
		if view.Columns, err = c.describe(ctx, sql); err != nil {
			if ctx.Err() != nil || c.Broken() {
				return nil, err
			}
			view.Unreadable, view.Columns = err.Error(), []connectors.Column{newColumn("unreadable", "integer", 0, 0)}
		}
		views = append(views, view)
	}
	return views, nil
}

func addColumn(d *sqlkit.Draft, r sqlkit.Record) {
	column := newColumn(r[1], r[2], cmp.Or(r.Int(3), r.Int(4)), r.Int(5))
	if nestedTypes.MatchString(r[2]) {
		column = connectors.Column{Remote: r[1], Native: r[2]} // for withStructsFlattened
	}
	column.NotNull, column.Description = r[6] == "NO", r[7]
	// The server refuses to compare columns of two collations as they are stored.
	if column.Collation != "" {
		column.Collation = cmp.Or(r[8], column.Collation)
	}
	d.Add(column.Remote, column)
}

func addDistinct(d *sqlkit.Draft, r sqlkit.Record) {
	if column := d.Column(r[1]); column != nil {
		column.Distinct = pgbase.Distinct(r.Float(2), d.Rows)
	}
}

func (c *conn) Describe(ctx context.Context, sql string) ([]connectors.Column, error) {
	// A user's query is read under the server's own setting, whatever the last statement needed.
	if err := c.setCaseSensitive(ctx, false); err != nil {
		return nil, err
	}
	return c.describe(ctx, sql)
}

func (c *conn) describe(ctx context.Context, sql string) ([]connectors.Column, error) {
	fields, err := pgbase.Describe(c.pg, sql, func(exchange func(context.Context) error) error { return translate(ctx, exchange(ctx)) })
	var columns []connectors.Column
	for _, f := range fields {
		t := connectors.OID(f.DataTypeOID).WithMod(f.TypeModifier)
		size, scale, isDecimal := t.Digits()
		if !isDecimal {
			size, _ = t.Length()
		}
		columns = append(columns, newColumn(f.Name, cmp.Or(ownOIDs[t.OID], t.OID.String()), size, scale))
	}
	return columns, err
}
