package hana

import (
	"context"
	"database/sql/driver"
	"errors"
	"net"
	"slices"
	"sync/atomic"

	hdb "github.com/SAP/go-hdb/driver"

	"github.com/pgweave/pgweave/connectors/sqlkit"
)

type hdbConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.Validator
}

// A session wraps the driver's connection, so that a query cannot make the driver panic, can read LOBs, and can be
// cancelled during a fetch.
type session struct {
	hdbConn
	socket net.Conn
	// interrupt ends the session and its work, from another goroutine.
	interrupt func()
	snapshot  driver.Tx
	// readsConstants is set during a query whose types are known to be harmless, and which is therefore not prepared.
	readsConstants bool
	// isInterrupted is set once the session has been interrupted.
	isInterrupted atomic.Bool
}

func (s *session) IsValid() bool { return !s.isInterrupted.Load() && s.hdbConn.IsValid() }

func (s *session) prepare(ctx context.Context, sql string) (driver.Stmt, []hdb.ColumnType, error) {
	var metadata hdb.StmtMetadata
	statement, err := s.PrepareContext(hdb.WithStmtMetadata(ctx, &metadata), sql)
	if err != nil {
		return nil, nil, err
	}
	return statement, metadata.ColumnTypes(), nil
}

func (s *session) QueryContext(ctx context.Context, sql string, _ []driver.NamedValue) (driver.Rows, error) {
	r := &result{session: s, ctx: ctx}
	open := r.openPrepared
	if s.readsConstants {
		open = r.openDirectly
	}
	if err := open(sql); err != nil {
		r.free()
		return nil, err
	}
	r.interrupted = make(chan struct{})
	r.unwatch = context.AfterFunc(ctx, func() {
		defer close(r.interrupted)
		if r.reading.Load() {
			s.isInterrupted.Store(true)
			s.interrupt()
		}
	})
	return r, nil
}

// openPrepared learns the types first, since a row with one that the driver does not know makes it panic in a goroutine of its own.
func (r *result) openPrepared(sql string) (err error) {
	var columns []hdb.ColumnType
	if r.statement, columns, err = r.session.prepare(r.ctx, sql); err != nil {
		return err
	}
	for _, c := range columns {
		r.natives = append(r.natives, wireTypes[c.DatabaseTypeName()])
	}
	if i := slices.Index(r.natives, ""); i >= 0 {
		return sqlkit.Changed("column %d of the result has a type that the driver cannot read", i+1)
	}
	// A LOB's locator lasts only as long as its transaction.
	if r.session.snapshot == nil && slices.ContainsFunc(r.natives, isLOB) {
		if r.transaction, err = r.session.BeginTx(r.ctx, driver.TxOptions{}); err != nil {
			return err
		}
	}
	r.Rows, err = r.statement.(driver.StmtQueryContext).QueryContext(r.ctx, nil)
	return err
}

func (r *result) openDirectly(sql string) (err error) {
	if r.Rows, err = r.session.hdbConn.QueryContext(r.ctx, sql, nil); err != nil {
		return err
	}
	for i := range r.Columns() {
		r.natives = append(r.natives, wireTypes[r.Rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)])
	}
	return nil
}

type result struct {
	driver.Rows
	session *session
	ctx     context.Context
	// natives has the catalog's name for each column's type.
	natives []string
	// statement and transaction may be nil.
	statement   driver.Stmt
	transaction driver.Tx

	// reading is set while the driver may be waiting for the server, during which it heeds no context.
	reading     atomic.Bool
	unwatch     func() bool
	interrupted chan struct{}
}

func (r *result) Next(values []driver.Value) error {
	return r.read(func() error { return r.Rows.Next(values) })
}

func (r *result) read(do func() error) error {
	r.reading.Store(true)
	defer r.reading.Store(false)
	select {
	case <-r.ctx.Done():
		return r.ctx.Err()
	default:
		return do()
	}
}

func (r *result) Close() error {
	if !r.unwatch() {
		<-r.interrupted
	}
	// After a failed fetch, Close repeats that error, which has already been reported.
	err := r.Rows.Close()
	r.free()
	if _, isServers := errors.AsType[hdb.Error](err); isServers {
		return nil
	}
	return err
}

// free drops the statement and its transaction. If it cannot, the session is of no further use.
func (r *result) free() {
	var err error
	if r.statement != nil {
		err = r.statement.Close()
	}
	if r.transaction != nil {
		err = errors.Join(err, r.transaction.Rollback())
	}
	if err != nil {
		r.session.isInterrupted.Store(true)
	}
}
