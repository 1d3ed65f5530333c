package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/pgbase"
)

// drainTime is how long the rest of an abandoned result is read before it is cancelled, which costs the server a process.
const drainTime = 5 * time.Millisecond

const binaryFormat = 1

func (c *conn) Query(ctx context.Context, sql string, columns []connectors.Type) (connectors.Rows, error) {
	return c.Relay(ctx, sql, nil, columns, nil)
}

func (c *conn) Relay(ctx context.Context, sql string, params *connectors.Batch, columns []connectors.Type, formats []connectors.Format) (connectors.Rows, error) {
	result := resultShape{columns: columns, relayed: formats}
	switch {
	case c.needsSettings() || c.isPooled:
		return c.queryWithSettings(ctx, sql, params, result)
	case params != nil:
		return c.queryPrepared(ctx, sql, params, result)
	}
	return c.start(ctx, result, func(formats []int16) pgbase.Reader {
		return c.pg.ExecParams(context.Background(), sql, nil, nil, nil, formats)
	})
}

func (c *conn) start(ctx context.Context, result resultShape, send func(formats []int16) pgbase.Reader) (connectors.Rows, error) {
	if err := c.guardRead(ctx); err != nil {
		return nil, err
	}
	return c.read(ctx, result, new(int64), send)
}

// read sends a statement and streams its rows. Once they end, count has the number in the statement's tag.
func (c *conn) read(ctx context.Context, result resultShape, count *int64, send func(formats []int16) pgbase.Reader) (connectors.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c.pg.IsBusy() {
		return nil, connectors.Errorf(connectors.SourceError, "the connection's last result is still open")
	}
	w := c.watch(ctx)
	reader := send(result.wireFormats())
	rows := &sqlkit.Stream{Ctx: ctx, BatchRows: c.batchRows, Finish: func(isAbandoned bool) error {
		if isAbandoned {
			defer time.AfterFunc(drainTime, w.cancel).Stop()
		}
		tag, err := reader.Close()
		*count = tag.RowsAffected()
		w.finish()
		return c.finishQuery(ctx, err)
	}}
	return pgbase.Read(rows, c.pg, reader, func(fields []pgconn.FieldDescription) ([]pgbase.Decoder, error) {
		decoders := make([]pgbase.Decoder, len(result.columns))
		for i := range decoders {
			decoders[i] = result.decoder(i)
		}
		return decoders, c.checkFields(fields, result.columns)
	})
}
