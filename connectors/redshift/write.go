package redshift

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
)

var (
	_ connectors.Writer        = (*conn)(nil)
	_ connectors.Appender      = (*conn)(nil)
	_ connectors.DefaultFinder = (*conn)(nil)
)

// Begin gives the database's own level, which is a snapshot at least.
func (c *conn) Begin(ctx context.Context, level sql.IsolationLevel) error {
	if level == sql.LevelSerializable {
		if err := c.requireSerializable(ctx); err != nil {
			return err
		}
	}
	err := c.Exec(ctx, "BEGIN")
	c.upserting = upserting{}
	c.writing, c.inSnapshot, c.namesBefore, c.aborted = err == nil, err == nil, c.names, nil
	return err
}

const makeSerializable = "run ALTER DATABASE ... ISOLATION LEVEL SERIALIZABLE in Redshift."

func (c *conn) isSerializable(ctx context.Context) (bool, error) {
	found, err := c.AskOptional(ctx, "the database's isolation level",
		"SELECT database_isolation_level FROM svv_redshift_databases WHERE database_name = current_database()")
	return len(found) == 1 && strings.EqualFold(strings.TrimSpace(found[0][0]), "Serializable"), err
}

// requireSerializable fails unless that is the database's level. The server accepts any level in BEGIN, and ignores it.
func (c *conn) requireSerializable(ctx context.Context) error {
	if isSerializable, err := c.isSerializable(ctx); isSerializable || err != nil {
		return err
	}
	return connectors.Errorf(connectors.FeatureNotSupported, "SERIALIZABLE is not supported unless svv_redshift_databases shows it as the database's isolation level").
		WithHint("Use REPEATABLE READ, or " + makeSerializable)
}

func (c *conn) Commit(ctx context.Context) error {
	// The server would answer the COMMIT of an aborted transaction by rolling back, without an error.
	if c.pg.TxStatus() != 'T' {
		return cmp.Or(c.Rollback(ctx), error(connectors.Errorf("40000", "the transaction was aborted")))
	}
	c.writing, c.inSnapshot = false, false
	err := c.Exec(ctx, "COMMIT")
	if err != nil {
		c.names = c.namesBefore
		c.dropInherited(ctx)
	}
	return err
}

func (c *conn) Rollback(ctx context.Context) error {
	c.writing, c.inSnapshot, c.names = false, false, c.namesBefore
	clear(c.shipped)
	defer c.dropInherited(ctx)
	return c.Exec(ctx, "ROLLBACK")
}

func (c *conn) Modify(ctx context.Context, sql string, _ []connectors.Type, _ func(connectors.Rows) error) (int64, error) {
	if err := c.preserveEveryCase(ctx, sql); err != nil {
		return 0, err
	}
	c.upserting.mayHaveSnapshot = true
	tag, err := c.pg.ExecParams(ctx, sql, nil, nil, nil, nil).Close()
	return tag.RowsAffected(), translate(ctx, err)
}

func (c *conn) change(ctx context.Context, sql string) error {
	_, err := c.Modify(ctx, sql, nil, nil)
	return err
}

func (c *conn) Append(ctx context.Context, table *connectors.Table, rows connectors.Rows) (count int64, ok bool, err error) {
	counted := &sqlkit.Counted{Rows: rows}
	if err = c.preserveEveryCase(ctx, sqlkit.Into(table)); err == nil {
		err = c.load(ctx, sqlkit.Into(table), sqlkit.Types(table), counted)
	}
	return counted.Count, true, err
}

func (c *conn) NullDefaults(ctx context.Context, table *connectors.Table) ([]int, error) {
	const sql = "SELECT column_name FROM svv_columns WHERE table_schema = {schema} AND table_name IN ({names}) AND column_default IS NULL"
	found, err := c.Ask(ctx, c.About(sql, table))
	return sqlkit.Places(table, found), err
}

// declaredType gives the server's type for a new column that is served as t, or "" if there is none.
func declaredType(t connectors.Type) string {
	const longestChar = 4096
	switch length, sized := t.Length(); {
	case t.OID == connectors.Bpchar && sized && length <= longestChar:
		return fmt.Sprintf("char(%d)", length)
	case t.OID == connectors.Text, t.OID == connectors.Varchar:
		return varchar(t)
	}
	if name, ok := typeName(t); ok {
		return name
	}
	return ""
}
