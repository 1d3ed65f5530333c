package postgres

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/pgbase"
)

// maxPrepared bounds the statements that one connection keeps at the server.
const maxPrepared = 200

// takesParameter leaves out the types that have values which this server cannot read.
func (s server) takesParameter(t connectors.Type) bool {
	_, named := s.typeName(t)
	return named && s.utf8 && s.holdsAll(t.OID.Type()) && !t.OID.IsArray() && !t.OID.IsDefined() && !t.OID.IsOpaque()
}

func (c *conn) QueryPrepared(ctx context.Context, sql string, params *connectors.Batch, columns []connectors.Type) (connectors.Rows, error) {
	return c.Relay(ctx, sql, params, columns, nil)
}

// encodeParams gives the one row of a batch, which may be nil, in the binary format.
func encodeParams(params *connectors.Batch) (oids []uint32, values [][]byte) {
	if params == nil {
		return nil, nil
	}
	oids, values = make([]uint32, len(params.Columns)), make([][]byte, len(params.Columns))
	for i := range params.Columns {
		v := &params.Columns[i]
		oids[i] = uint32(v.Type.OID)
		if !v.Nulls[0] {
			values[i] = connectors.NewBinaryEncoder(v.Type)([]byte{}, v, 0)
		}
	}
	return oids, values
}

func (c *conn) queryPrepared(ctx context.Context, sql string, params *connectors.Batch, result resultShape) (connectors.Rows, error) {
	oids, values := encodeParams(params)
	statement, known := c.prepared[sql]
	// Seldom does one text come with other types.
	known = known && slices.Equal(statement.ParamOIDs, oids)
	if !known {
		var err error
		if statement, err = c.prepare(ctx, sql, oids); err != nil {
			return nil, err
		}
		c.prepared[sql] = statement
	}
	rows, err := c.start(ctx, result, func(formats []int16) pgbase.Reader {
		return c.pg.ExecStatement(context.Background(), statement, values, []int16{binaryFormat}, formats)
	})
	// The table has changed, or a function has deallocated the statement.
	if known && sqlkit.HasCode(err, "0A000", "26000") {
		delete(c.prepared, sql)
		return c.queryPrepared(ctx, sql, params, result)
	}
	return rows, err
}

func (c *conn) prepare(ctx context.Context, sql string, oids []uint32) (statement *pgconn.StatementDescription, err error) {
	if c.preparedCount%maxPrepared == 0 {
		c.prepared = map[string]*pgconn.StatementDescription{}
		if c.preparedCount > 0 {
			if err := c.exec(ctx, "DEALLOCATE ALL"); err != nil {
				return nil, err
			}
		}
	}
	c.preparedCount++
	name := "pgweave_" + strconv.Itoa(c.preparedCount)
	err = c.do(ctx, func(ctx context.Context) (err error) {
		statement, err = c.pg.Prepare(ctx, name, sql, oids)
		return err
	})
	return statement, err
}
