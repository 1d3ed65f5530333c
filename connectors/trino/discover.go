package trino

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pgweave/pgweave/connectors"
)

const (
	// Statistics take a query for each table, so they get only so long, and the rest of the tables have none.
	statisticsTimeout = 20 * time.Second
	statisticsAtOnce  = 4
)

func (c *conn) Facts(ctx context.Context) (connectors.Facts, error) {
	facts := connectors.Facts{Version: c.version}
	if c.catalog != "" {
		facts.DefaultSchema = qualified(c.catalog, c.schema)
	}
	traits, err := c.caseTraits(ctx)
	facts.Traits = traits
	return facts, err
}

func qualified(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = connectors.QuoteName(part)
	}
	return strings.Join(quoted, ".")
}

var namePart = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^".\s]+))\s*(\.|$)`)

// splitName folds each part, in quotes too, as Trino does.
func splitName(name string, most int) (parts []string, err error) {
	for rest := name; len(parts) < most; {
		m := namePart.FindStringSubmatch(rest)
		if m == nil {
			break
		}
		parts, rest = append(parts, strings.ToLower(m[2]+strings.ReplaceAll(m[1], `""`, `"`))), rest[len(m[0]):]
		if m[3] == "" {
			return parts, nil
		}
	}
	return nil, connectors.Errorf(connectors.InvalidName, "%q is not a name of at most %d parts", name, most)
}

func (c *conn) Resolve(remote string) (schema, table string, err error) {
	parts, err := splitName(remote, 3)
	if err != nil {
		return "", "", err
	}
	return qualified(parts[:len(parts)-1]...), parts[len(parts)-1], nil
}

func (c *conn) splitSchema(spelt string) (catalog, schema string, err error) {
	parts, err := splitName(spelt, 2)
	switch {
	case spelt == "" || len(parts) == 1 && c.catalog == "":
		return "", "", connectors.Errorf(connectors.InvalidSchemaName, `name a catalog in the DSN, or give each of "schemas" as catalog.schema`)
	case err != nil:
		return "", "", err
	case len(parts) == 1:
		return c.catalog, parts[0], nil
	}
	return parts[0], parts[1], nil
}

// inSchema fills a query of a schema's metadata: {0} is the catalog's name, {1} that as text, and {2} the schema as text.
func inSchema(template, catalog, schema string, more ...connectors.Operand) string {
	return connectors.Fill(template, append([]connectors.Operand{
		raw(connectors.QuoteName(catalog)), raw(connectors.QuoteText(catalog)), raw(connectors.QuoteText(schema)),
	}, more...)...)
}

const namesSQL = `SELECT '' FROM {0}.information_schema.schemata WHERE schema_name = {2}
UNION ALL SELECT table_name FROM {0}.information_schema.tables WHERE table_schema = {2}`

func (c *conn) TableNames(ctx context.Context, spelt string) ([]string, error) {
	catalog, schema, err := c.splitSchema(spelt)
	if err != nil {
		return nil, err
	}
	found, err := ask[[1]string](ctx, c.source, inSchema(namesSQL, catalog, schema))
	if err == nil && len(found) == 0 {
		err = connectors.Errorf(connectors.InvalidSchemaName, "catalog %q has no schema %q", catalog, schema)
	}
	names := []string{}
	for _, row := range found {
		if row[0] != "" {
			names = append(names, row[0])
		}
	}
	slices.Sort(names)
	return names, err
}

const (
	columnsSQL = `SELECT table_name, column_name, data_type, is_nullable, comment FROM {0}.information_schema.columns
WHERE table_schema = {2} AND table_name IN ({3}) ORDER BY table_name, ordinal_position`
	tablesSQL = `SELECT table_name, table_type, NULL FROM {0}.information_schema.tables WHERE table_schema = {2} AND table_name IN ({3})
UNION ALL SELECT table_name, NULL, comment FROM system.metadata.table_comments WHERE catalog_name = {1} AND schema_name = {2} AND table_name IN ({3})`
)

func (c *conn) Tables(ctx context.Context, spelt string, names []string) ([]connectors.Table, error) {
	catalog, schema, err := c.splitSchema(spelt)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	list := make([]connectors.Operand, len(names))
	for i, name := range names {
		list[i] = raw(connectors.QuoteText(name))
	}
	wanted := raw(connectors.Join(list, ", "))
	columns, err := ask[[5]string](ctx, c.source, inSchema(columnsSQL, catalog, schema, wanted))
	if err != nil {
		return nil, err
	}
	var tables []connectors.Table
	places := map[string]int{}
	for _, row := range columns {
		if _, isBegun := places[row[0]]; !isBegun {
			places[row[0]], tables = len(tables), append(tables, connectors.Table{Remote: []string{catalog, schema, row[0]}, Rows: -1})
		}
		column, table := newColumn(row[1], row[2]), &tables[places[row[0]]]
		column.NotNull, column.Description = row[3] == "NO", row[4]
		table.Columns = append(table.Columns, column)
	}
	remarks, err := ask[[3]string](ctx, c.source, inSchema(tablesSQL, catalog, schema, wanted))
	if err != nil {
		return nil, err
	}
	for _, row := range remarks {
		if i, ok := places[row[0]]; ok {
			tables[i].Derived, tables[i].Description = tables[i].Derived || row[1] == "VIEW", tables[i].Description+row[2]
		}
	}
	if c.estimates {
		c.addStatistics(ctx, tables)
	}
	return tables, ctx.Err()
}

// addStatistics passes over a table whose statistics cannot be had, and views, whose own would take a plan.
func (c *conn) addStatistics(ctx context.Context, tables []connectors.Table) {
	const nameField, distinctField, rowsField = 0, 2, 4
	ctx, cancel := context.WithTimeout(ctx, statisticsTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(statisticsAtOnce)
	for i := range tables {
		if table := &tables[i]; !table.Derived {
			group.Go(func() error {
				// Each row is a column's, but for one without a name.
				found, _ := ask[[5]any](ctx, c.source, "SHOW STATS FOR "+qualified(table.Remote...))
				for _, row := range found {
					if count, ok := row[rowsField].(float64); ok {
						table.Rows = count
					}
					if i := slices.IndexFunc(table.Columns, func(c connectors.Column) bool { return c.Remote == row[nameField] }); i >= 0 {
						table.Columns[i].Distinct, _ = row[distinctField].(float64)
					}
				}
				return nil
			})
		}
	}
	_ = group.Wait()
}

func (c *conn) Describe(ctx context.Context, sql string) ([]connectors.Column, error) {
	q, _, err := c.start(ctx, "SELECT * FROM ("+sql+"\n) AS q LIMIT 0")
	if err != nil {
		return nil, err
	}
	defer q.close()
	columns := make([]connectors.Column, len(q.columns))
	for i, column := range q.columns {
		columns[i] = newColumn(column.Name, column.Type)
	}
	return columns, nil
}
