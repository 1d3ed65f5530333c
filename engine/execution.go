package engine

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// An execution is one running statement. It is also the types.Rows of its result.
type execution struct {
	engine     *Engine
	statement  *Statement
	handle     handle
	inputs     []*input
	aggregates []*aggregateCall
	// trials has one for each Scalar.
	trials   []memoTrial
	activity activity

	// The cause of ctx is the statement's first error.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// stopped is set when ctx ends. Unlike ctx.Err, it is cheap enough to check for every row.
	stopped atomic.Bool
	// mayWiden is set where the statement may turn a chunk of an input into far more bytes.
	mayWiden atomic.Bool
	// planned is closed when DuckDB has planned the statement, and interrupted when it was told to stop.
	planned, interrupted chan struct{}
	readers              sync.WaitGroup
	callbackErrors       callbackErrors

	// busy is held during each call into DuckDB, and guards the rest.
	busy sync.Mutex
	connection
	result *duckdb.Result
	// chunk is the part of the result that unread is reading.
	chunk  duckdb.DataChunk
	unread chunkReader
	// outcome is set when the execution has ended and its resources are freed: io.EOF, or the error.
	outcome error
}

func newExecution(ctx context.Context, e *Engine, s *Statement, own connection) *execution {
	r := &execution{
		engine: e, statement: s, connection: own, activity: activity{worker: budget.WorkerOf(ctx)},
		planned: make(chan struct{}), interrupted: make(chan struct{}),
	}
	r.handle = newHandle(r)
	r.trials = make([]memoTrial, len(s.Scalars))
	r.mayWiden.Store(makesLongValues(s))
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	for i, source := range s.Inputs {
		if i == len(r.inputHandles) {
			r.inputHandles = append(r.inputHandles, newHandle(nil))
		}
		r.inputs = append(r.inputs, newInput(r, source, r.inputHandles[i]))
	}
	context.AfterFunc(r.ctx, func() {
		r.stopped.Store(true)
		duckdb.Interrupt(own.conn)
		close(r.interrupted)
	})
	return r
}

// step calls do, which calls into DuckDB, unless the execution has ended. An error ends the execution.
func (r *execution) step(do func() error) error {
	r.busy.Lock()
	defer r.busy.Unlock()
	if r.outcome != nil {
		return r.outcome
	}
	var err error
	r.activity.enter(r.ctx)
	if r.ctx.Err() == nil {
		ownerOf(r.statement).during(func() { err = do() })
	}
	r.activity.leave(r.ctx)
	// An interrupted result can look complete, so a canceled context overrides whatever DuckDB returned.
	if r.ctx.Err() != nil {
		err = hideEOF(context.Cause(r.ctx))
	}
	if err != nil {
		r.finish(err)
	}
	return err
}

func (r *execution) exec(sql string) error {
	return r.step(func() error { return r.execute(sql) })
}

func (r *execution) execute(sql string) error {
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(r.conn, sql, &result) != duckdb.StateSuccess {
		return r.errorFor(duckdb.ResultError(&result))
	}
	return nil
}

func (r *execution) start() error {
	if err := r.step(r.prepare); err != nil {
		return err
	}
	return r.step(r.submit)
}

func (r *execution) prepare() error {
	s := r.statement
	if r.prepared.Ptr != nil {
		return nil
	}
	if strings.IndexByte(s.SQL, 0) >= 0 {
		return errNUL
	}
	// DuckDB returns no row until its streaming buffer is full, so keep the buffer small. A parallel statement has read its
	// Inputs by then, and its threads need room to work ahead.
	if !r.hasBufferSize {
		size := "1KB"
		if r.engine.helpers != nil {
			size = "1MB"
		}
		if err := r.execute("SET max_streaming_buffer_size = " + Quote(size)); err != nil {
			return err
		}
		r.hasBufferSize = true
	}
	if s.Zone != "" {
		if err := r.execute("SET SESSION TimeZone = " + Quote(s.Zone)); err != nil {
			return err
		}
	}
	if s.ManySubqueries {
		if err := r.execute("SET SESSION delim_join_as_cte = false"); err != nil {
			return err
		}
	}
	if err := r.registerFunctions(); err != nil {
		return err
	}
	if duckdb.Prepare(r.conn, s.SQL, &r.prepared) != duckdb.StateSuccess {
		return r.errorFor(duckdb.PrepareError(r.prepared))
	}
	if duckdb.PreparedStatementType(r.prepared) != duckdb.StatementTypeSelect {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "only a SELECT can be run here")
	}
	return nil
}

func (r *execution) submit() error {
	var pending duckdb.PendingResult
	defer duckdb.DestroyPending(&pending)
	if duckdb.PendingPreparedStreaming(r.prepared, &pending) != duckdb.StateSuccess {
		return r.errorFor(duckdb.PendingError(pending))
	}
	close(r.planned)
	// Starting a statement clears an earlier interrupt.
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if r.statement.Yields || r.engine.helpers != nil {
		if err := r.awaitFirstRow(pending); err != nil {
			return err
		}
	}
	r.result = new(duckdb.Result)
	if duckdb.ExecutePending(pending, r.result) != duckdb.StateSuccess {
		return r.errorFor(duckdb.ResultError(r.result))
	}
	return r.checkColumns()
}

func (r *execution) checkColumns() error {
	columns := r.statement.Columns
	if got := int(duckdb.ColumnCount(r.result)); len(columns) > 0 && got != len(columns) {
		return sqlerr.New(sqlerr.InternalError, "the engine gave %d columns in place of %d", got, len(columns))
	}
	for i, t := range columns {
		if err := duckTypeOf(t).expect(duckdb.ColumnLogicalType(r.result, duckdb.IdxT(i))); err != nil {
			return err
		}
	}
	return nil
}

// Next implements types.Rows.
func (r *execution) Next(b *types.Batch) error {
	b.Reset()
	err := r.step(func() (err error) {
		for b.Len == 0 && err == nil {
			err = r.fetch(b)
		}
		return err
	})
	if err != nil {
		b.Reset()
	}
	return err
}

var errNUL = sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x00`)

func (r *execution) fetch(b *types.Batch) (err error) {
	if r.unread.isDone() {
		if err := r.fetchChunk(); err != nil {
			return err
		}
	}
	if b.Len, err = r.unread.read(b.Columns, r.borrow); err != nil {
		return err
	}
	for i, t := range r.statement.Columns {
		if t.OID.IsText() && bytes.IndexByte(b.Columns[i].Data, 0) >= 0 {
			return errNUL
		}
	}
	if r.unread.isDone() {
		duckdb.DestroyDataChunk(&r.chunk)
	}
	return nil
}

func (r *execution) fetchChunk() error {
	if r.chunk = duckdb.FetchChunk(*r.result); r.chunk.Ptr != nil {
		if h := r.engine.helpers; h != nil {
			h.start()
		}
		return r.unread.open(r.chunk, r.statement.Columns)
	}
	if message := duckdb.ResultError(r.result); message != "" {
		return r.errorFor(message)
	}
	return io.EOF
}

// borrow makes room for rows of so many bytes that are about to be copied into Go.
func (r *execution) borrow(bytes int) error {
	if bytes <= mostReadAtOnce || r.statement.Memory == nil {
		return nil
	}
	return r.statement.Memory.Borrow(fn.Copies * bytes)
}

// Close implements types.Rows.
func (r *execution) Close() error {
	r.release()
	return nil
}

func (r *execution) release() {
	r.cancel(context.Canceled)
	r.busy.Lock()
	defer r.busy.Unlock()
	if r.outcome == nil {
		r.finish(hideEOF(context.Cause(r.ctx)))
	}
}

// finish ends the execution and frees all that it holds.
func (r *execution) finish(outcome error) {
	r.outcome = outcome
	if errors.Is(outcome, io.EOF) {
		outcome = context.Canceled
	}
	r.cancel(outcome)
	<-r.interrupted
	duckdb.DestroyDataChunk(&r.chunk)
	if r.result != nil {
		duckdb.DestroyResult(r.result)
	}
	// With worker threads, only closing the connection is sure to wait for the last callback, so it cannot be reused.
	isReusable := types.IsEnd(r.outcome) && r.engine.isSerial && len(r.aggregates) == 0 && r.statement.Zone == "" && !r.statement.ManySubqueries
	if !isReusable {
		r.close()
	} else if r.key == "" {
		r.unprepare()
	}
	r.readers.Wait()
	for _, in := range r.inputs {
		in.drop()
	}
	for _, call := range r.aggregates {
		call.handle.drop()
	}
	r.handle.drop()
	r.engine.releaseConnection(r.connection, isReusable)
}
