package redshift

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
)

// An upsert inserts the rows whose keys it does not find. The server enforces no keys, and its snapshot isolation lets two
// transactions both find no row and both insert it. So an upsert locks its table before the transaction takes its snapshot,
// and then sees every earlier row. Once there is a snapshot, a lock would come too late.

var _ connectors.UpsertGuard = (*conn)(nil)

// upserting is what one transaction has done.
type upserting struct {
	mayHaveSnapshot bool
	// locked is the Remote of the table that was locked before the snapshot, or nil.
	locked []string
	// inherited names the temporary tables of the transaction before, which a rollback does not remove.
	inherited []string
}

func (c *conn) RestartLocked(ctx context.Context, tables []*connectors.Table) error {
	if err := c.Commit(ctx); err != nil {
		return err
	}
	if err := c.Begin(ctx, sql.LevelReadCommitted); err != nil {
		c.isBroken = true
		return err
	}
	c.upserting.inherited = slices.Sorted(maps.Keys(c.shipped))
	return c.change(ctx, "LOCK "+sqlkit.JoinEach(tables, connectors.QuoteTable, ", "))
}

// dropInherited is called once a transaction has ended without its writes.
func (c *conn) dropInherited(ctx context.Context) {
	for _, name := range c.upserting.inherited {
		c.isBroken = c.isBroken || c.Exec(ctx, "DROP TABLE "+name) != nil
	}
	c.upserting.inherited = nil
}

func (c *conn) BeforeUpsert(ctx context.Context, table *connectors.Table) error {
	if !c.upserting.mayHaveSnapshot {
		c.upserting.locked = table.Remote
		return c.change(ctx, "LOCK "+connectors.QuoteTable(table))
	}
	// Without a key, two MERGEs may both insert in PostgreSQL too.
	if slices.Equal(c.upserting.locked, table.Remote) || table.PrimaryKey == nil && table.Unique == nil {
		return nil
	}
	// A serializable database aborts one of two such transactions by itself.
	if isSerializable, err := c.isSerializable(ctx); isSerializable || err != nil {
		return err
	}
	return connectors.Errorf(connectors.FeatureNotSupported, "an upsert after the start of a transaction is not supported, since it could duplicate a key").
		WithHint("Begin the transaction with an upsert into this table, or " + makeSerializable)
}
