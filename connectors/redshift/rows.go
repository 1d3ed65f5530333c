package redshift

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/pgbase"
)

// drainTime is how long the rest of an abandoned result is read before it is cancelled, which takes a new connection.
const drainTime = 50 * time.Millisecond

// Query streams a plain result. A cursor would have the leader node store all of it first.
func (c *conn) Query(ctx context.Context, sql string, columns []connectors.Type) (connectors.Rows, error) {
	// Another part of the same statement may have failed, whose error is the one to tell.
	if c.writing && c.aborted != nil {
		return nil, c.aborted
	}
	if err := c.preserveCase(ctx, sql); err != nil {
		return nil, err
	}
	c.upserting.mayHaveSnapshot = true
	work, cancel := context.WithCancel(ctx)
	result := c.pg.ExecParams(work, sql, nil, nil, nil, formatsFor(columns))
	rows := &sqlkit.Stream{Ctx: ctx, BatchRows: c.batchRows, Finish: func(isAbandoned bool) error {
		defer cancel()
		// In a snapshot the rest is read however long it takes, since a cancel would end the transaction.
		if isAbandoned && !c.inSnapshot {
			defer time.AfterFunc(drainTime, cancel).Stop()
		}
		_, err := result.Close()
		if err = translate(ctx, err); err != nil {
			c.aborted = err
		}
		return err
	}}
	return pgbase.Read(rows, c.pg, result, func(fields []pgconn.FieldDescription) ([]decoder, error) { return decodersFor(fields, columns) })
}

var _ connectors.BatchTester = (*conn)(nil)

// Fail sends the queries in one pipeline. A Sync after each lets the next one run after an error.
func (c *conn) Fail(ctx context.Context, queries []string) ([]bool, error) {
	pipeline := c.pg.StartPipeline(ctx)
	for _, sql := range queries {
		pipeline.SendQueryParams(sql, nil, nil, nil, nil)
		pipeline.SendPipelineSync()
	}
	failed, err := make([]bool, len(queries)), pipeline.Flush()
	for i := 0; i < len(queries) && err == nil; {
		var result any
		result, err = pipeline.GetResults()
		switch result := result.(type) {
		case *pgconn.ResultReader:
			_, err = result.Close()
		case *pgconn.PipelineSync:
			i++
		}
		if _, isRaised := errors.AsType[*pgconn.PgError](err); isRaised && !c.pg.IsClosed() {
			failed[i], err = true, nil
		}
	}
	return failed, cmp.Or(translate(ctx, cmp.Or(err, pipeline.Close())), ctx.Err())
}
