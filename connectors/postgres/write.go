package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/pgbase"
)

const guardTimeout = 30 * time.Second

var (
	_ connectors.Writer        = (*conn)(nil)
	_ connectors.Appender      = (*conn)(nil)
	_ connectors.StateUpgrader = (*conn)(nil)
)

// Begin takes a snapshot at once, where the level has one.
func (c *conn) Begin(ctx context.Context, level sql.IsolationLevel) error {
	statements := []string{"BEGIN ISOLATION LEVEL " + level.String()}
	if level != sql.LevelReadCommitted {
		statements = append(statements, "SELECT 1")
	}
	if c.isPooled {
		statements = c.beginWritingAt(level)
	}
	err := c.control(ctx, statements...)
	c.writing = err == nil
	return err
}

// guardRead sets a savepoint before a query in a Writer's transaction. Without one, cancelling the query would abort
// the whole transaction.
func (c *conn) guardRead(ctx context.Context) error {
	if !c.writing {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// The SAVEPOINT statement itself must not be cancelled, for the same reason.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), guardTimeout)
	defer cancel()
	err := c.change(ctx, "SAVEPOINT pgweave")
	c.guarded = err == nil
	return err
}

// unguard gives the SQL that releases guardRead's savepoint. It must come before any statement other than a query.
func (c *conn) unguard() string {
	if !c.guarded {
		return ""
	}
	c.guarded = false
	return "RELEASE pgweave; "
}

func (c *conn) change(ctx context.Context, sql string) error { return c.exec(ctx, c.unguard()+sql) }

func (c *conn) Commit(ctx context.Context) error {
	// The server would answer the COMMIT of an aborted transaction by rolling back, without an error.
	if c.pg.TxStatus() != 'T' {
		return cmp.Or(c.Rollback(ctx), error(connectors.Errorf("40000", "the transaction was aborted")))
	}
	c.writing, c.guarded = false, false
	return c.control(ctx, "COMMIT")
}

func (c *conn) Rollback(ctx context.Context) error {
	c.writing, c.guarded = false, false
	return c.control(ctx, "ROLLBACK")
}

func (c *conn) Savepoint(ctx context.Context, depth int) error {
	return c.change(ctx, fmt.Sprintf("SAVEPOINT pgweave_%d", depth))
}

func (c *conn) Release(ctx context.Context, depth int) error {
	c.guarded = false
	return c.exec(ctx, fmt.Sprintf("RELEASE pgweave_%d", depth))
}

func (c *conn) RollbackTo(ctx context.Context, depth int) error {
	c.guarded = false
	return c.exec(ctx, fmt.Sprintf("ROLLBACK TO pgweave_%d", depth))
}

func (c *conn) Modify(ctx context.Context, sql string, returning []connectors.Type, receive func(connectors.Rows) error) (count int64, err error) {
	if receive == nil {
		err = c.do(ctx, func(ctx context.Context) error {
			results, err := c.pg.Exec(ctx, c.unguard()+sql).ReadAll()
			if err == nil {
				count = results[len(results)-1].CommandTag.RowsAffected()
			}
			return err
		})
		return count, err
	}
	if c.guarded {
		if err := c.change(ctx, ""); err != nil {
			return 0, err
		}
	}
	returned, err := c.read(ctx, resultShape{columns: returning}, &count, func(formats []int16) pgbase.Reader {
		return c.pg.ExecParams(context.Background(), sql, nil, nil, nil, formats)
	})
	if err != nil {
		return 0, err
	}
	err = cmp.Or(receive(returned), returned.Close())
	return count, err
}

// copiesAsInsertSQL is false where COPY would skip a rule, override an identity, or refuse what INSERT takes.
const copiesAsInsertSQL = `
SELECT relkind IN ('r', 'p') AND NOT relhasrules AND NOT relrowsecurity AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid
  AND (attidentity = 'a' OR attgenerated <> '') AND attname IN (SELECT json_array_elements_text($2)::name)) AS alike
FROM pg_class c WHERE oid = $1::text::regclass`

func (c *conn) Append(ctx context.Context, table *connectors.Table, given connectors.Rows) (count int64, ok bool, err error) {
	if slices.ContainsFunc(table.Columns, func(c connectors.Column) bool { return c.Read != "" }) {
		return 0, false, nil
	}
	var names []string
	for _, column := range table.Columns {
		names = append(names, column.Remote)
	}
	list, err := json.Marshal(names)
	if err != nil {
		return 0, false, err
	}
	// COPY's binary format does not say its types, so a column that has changed since it was discovered could be misread.
	// This query checks them, and its lock keeps them as they are.
	empty, err := c.Query(ctx, "SELECT "+sqlkit.ColumnNames(table)+" FROM "+connectors.QuoteTable(table)+" LIMIT 0", sqlkit.Types(table))
	if err == nil {
		err = empty.(*sqlkit.Stream).End()
	}
	if err != nil {
		return 0, false, nil //nolint:nilerr // the login may insert without being able to read
	}
	found, err := askPrepared[struct{ Alike bool }](ctx, c, copiesAsInsertSQL, connectors.QuoteTable(table), string(list))
	if err != nil || len(found) == 0 || !found[0].Alike {
		return 0, false, err
	}
	data := c.newCopyData(given, sqlkit.Types(table))
	count, err = c.copyFrom(ctx, c.do, data, "COPY "+sqlkit.Into(table)+" FROM STDIN (FORMAT "+data.format+")")
	return count, true, err
}

const loadStatePrefix = "pgweave_load"

func (c *conn) CreateTable(ctx context.Context, schema, name string, columns []connectors.Column) (connectors.Table, error) {
	remote, err := schemaName(schema)
	if err != nil {
		return connectors.Table{}, err
	}
	known, err := c.typeMap(ctx)
	if err != nil {
		return connectors.Table{}, err
	}
	definitions := make([]string, len(columns))
	for i, column := range columns {
		native, ok := server{library: newLibrary(&connectors.Library{Types: known.types})}.latest().typeName(column.Type)
		if !ok {
			return connectors.Table{}, connectors.Errorf(connectors.FeatureNotSupported, "a new table's column of type %s is not supported", column.Type.OID)
		}
		definitions[i] = connectors.QuoteName(column.Name) + " " + native
		if column.NotNull {
			definitions[i] += " NOT NULL"
		}
	}
	table, create := connectors.Table{Remote: []string{remote, name}}, "CREATE TABLE "
	if strings.HasPrefix(name, connectors.StagingPrefix) {
		create = "CREATE UNLOGGED TABLE "
	}
	if err := c.change(ctx, create+connectors.QuoteTable(&table)+" ("+strings.Join(definitions, ", ")+")"); err != nil {
		return table, err
	}
	if strings.HasPrefix(name, loadStatePrefix) {
		if err := c.giveReplicaIdentity(ctx, &table); err != nil {
			return table, err
		}
	}
	return sqlkit.DescribeNew(ctx, c, schema, name)
}

// giveReplicaIdentity is for a table that holds the state of loads. A publication FOR ALL TABLES includes that table
// too, and updates to it would fail without a replica identity.
func (c *conn) giveReplicaIdentity(ctx context.Context, table *connectors.Table) error {
	return c.change(ctx, "ALTER TABLE "+connectors.QuoteTable(table)+" REPLICA IDENTITY FULL")
}

// lacksIdentitySQL leaves out a table that the login may not alter.
const lacksIdentitySQL = `SELECT c.relname::text AS name FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1 AND c.relname = $2 AND c.relkind = 'r' AND c.relreplident = 'd' AND pg_catalog.pg_has_role(c.relowner, 'USAGE')
	AND NOT EXISTS (SELECT FROM pg_catalog.pg_index i WHERE i.indrelid = c.oid AND i.indisprimary)`

// UpgradeLoadState gives a replica identity to the tables that the first release made without one.
func (c *conn) UpgradeLoadState(ctx context.Context, tables []*connectors.Table) error {
	for _, table := range tables {
		lacking, err := ask[struct{ Name string }](ctx, c, lacksIdentitySQL, table.Remote...)
		if err == nil && len(lacking) > 0 {
			err = c.giveReplicaIdentity(ctx, table)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func tableList(tables []*connectors.Table) string {
	return sqlkit.JoinEach(tables, connectors.QuoteTable, ", ")
}

func (c *conn) DropTables(ctx context.Context, tables []*connectors.Table) error {
	return c.change(ctx, "DROP TABLE "+tableList(tables))
}

func (c *conn) Truncate(ctx context.Context, tables []*connectors.Table, restartIdentity bool) error {
	if restartIdentity {
		return c.change(ctx, "TRUNCATE "+tableList(tables)+" RESTART IDENTITY")
	}
	return c.change(ctx, "TRUNCATE "+tableList(tables))
}
