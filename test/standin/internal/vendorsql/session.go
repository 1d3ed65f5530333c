package vendorsql

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
)

// A Session is one client's state, on a PostgreSQL connection of its own. It does one thing at a time.
// Cancelling a method's context stops its statement, and leaves the session usable.
type Session struct {
	ID               int
	Database, Schema string
	// Settings are the protocol's to keep, for its functions to read.
	Settings map[string]string

	server  *Server
	profile *Profile
	conn    *pgconn.PgConn
}

// Connect opens a session, which the caller must close.
func (s *Server) Connect(ctx context.Context) (*Session, error) {
	config, err := pgconn.ParseConfig(s.postgres)
	if err != nil {
		return nil, err
	}
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: time.Minute}
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Session{
		ID: 50 + int(s.sessions.Add(1)), Database: s.profile.Database, Schema: s.profile.Schema,
		Settings: map[string]string{}, server: s, profile: s.profile, conn: conn,
	}, nil
}

// Close ends the session, and with it any transaction and its temporary tables.
func (s *Session) Close() { _ = s.conn.Close(context.Background()) }

// Postgres runs PostgreSQL's own SQL, such as BEGIN, and gives the rows of the last statement.
func (s *Session) Postgres(ctx context.Context, sql string) ([][][]byte, error) {
	results, err := s.conn.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	return results[len(results)-1].Rows, nil
}

// Must is Postgres for formatted SQL. It rejects the statement on an error.
func (s *Session) Must(ctx context.Context, format string, args ...any) [][][]byte {
	rows, err := s.Postgres(ctx, fmt.Sprintf(format, args...))
	check(err)
	return rows
}

// Status is 'I' outside a transaction, 'T' inside one, and 'E' inside one that has failed.
func (s *Session) Status() byte { return s.conn.TxStatus() }

// Reset rolls back, and drops the temporary tables.
func (s *Session) Reset(ctx context.Context) error {
	_, err := s.Postgres(ctx, fmt.Sprintf("ROLLBACK; DISCARD TEMP; DELETE FROM standin.tables WHERE schema_id = %d", -s.ID))
	return err
}

// Parse records a text that the client sent, and parses it.
func (s *Session) Parse(sql string) ([]*Statement, error) {
	s.server.record(sql)
	if refuses := s.server.refuses.Load(); refuses != nil && (*refuses)(sql) {
		sql = "SELECT )"
	}
	return s.profile.Parse(sql)
}

// Describe gives a statement's columns without running it. Parameters are keyed as in [Token.Text];
// for those that are not given, it gives the types that their places call for.
func (s *Session) Describe(ctx context.Context, st *Statement, params map[string]Value) (columns []Column, inferred map[string]Type, err error) {
	defer Catch(&err)
	t := &translator{Profile: s.profile, ctx: ctx, session: s, params: params, inferred: map[string]*Type{}}
	columns, inferred = t.statement(st).columns, map[string]Type{}
	for name, of := range t.inferred {
		inferred[name] = *of
	}
	return columns, inferred, nil
}

// A Receiver takes the result of a query. Values are in PostgreSQL's text for their storage types, nil is NULL,
// and a row is valid only during the call. An error from Row stops the query.
type Receiver struct {
	Columns func([]Column)
	Row     func([][]byte) error
}

// Run runs a statement, and gives the number of rows that it returned or changed.
func (s *Session) Run(ctx context.Context, st *Statement, params map[string]Value, to Receiver) (count int64, err error) {
	defer Catch(&err)
	s.server.statements.Add(1)
	r := (&translator{Profile: s.profile, ctx: ctx, session: s, params: params}).statement(st)
	if st.LocksRows {
		r.sql += " FOR UPDATE"
	}
	if r.columns != nil {
		to.Columns(r.columns)
	}
	if count, err = s.run(ctx, r.sql, to.Row); r.columns == nil && !listed(" INSERT UPDATE DELETE MERGE ", st.Verb) {
		count = 0
	}
	return count, err
}

// Exec runs a statement, and drops any rows.
func (s *Session) Exec(ctx context.Context, st *Statement, params map[string]Value) (count int64, err error) {
	return s.Run(ctx, st, params, Receiver{func([]Column) {}, func([][]byte) error { return nil }})
}

// Types gives those of some of a table's columns. No columns stand for all.
func (s *Session) Types(ctx context.Context, table, columns []string) (types []Type, err error) {
	defer Catch(&err)
	target := s.mustFind(ctx, table)
	for _, c := range target.pick(s.profile.positions(target.columns, columns)) {
		types = append(types, c.Type)
	}
	return types, nil
}

// Lock keeps other sessions from writing a table until the transaction ends.
func (s *Session) Lock(ctx context.Context, table []string) (err error) {
	defer Catch(&err)
	_, err = s.Postgres(ctx, "LOCK "+s.mustFind(ctx, table).physical()+" IN EXCLUSIVE MODE")
	return err
}

// LockOutReaders keeps other sessions from reading some tables too. isFirst is set in a transaction that has done nothing yet,
// whose snapshot is then taken after the lock.
func (s *Session) LockOutReaders(ctx context.Context, tables [][]string, isFirst bool) {
	var physical []string
	for _, table := range tables {
		physical = append(physical, s.mustFind(ctx, table).physical())
	}
	if isFirst {
		s.Must(ctx, "COMMIT AND CHAIN") // Finding the table has taken a snapshot.
	}
	s.Must(ctx, "LOCK %s", strings.Join(physical, ", "))
}

// Load inserts many rows at once, given in PostgreSQL's text for some types. No columns stand for all.
func (s *Session) Load(ctx context.Context, table, columns []string, types []Type, rows [][][]byte) (count int64, err error) {
	defer Catch(&err)
	s.server.statements.Add(1)
	t, target := &translator{Profile: s.profile, ctx: ctx, session: s}, s.mustFind(ctx, table)
	return s.run(ctx, t.insert(target, t.positions(target.columns, columns), t.unnest(types, rows)), nil)
}

func (s *Session) run(ctx context.Context, sql string, row func([][]byte) error) (count int64, err error) {
	s.server.running.Add(1)
	defer s.server.running.Add(-1)
	if s.profile.has(StatementRollback) && s.Status() == 'T' {
		s.Must(context.Background(), "SAVEPOINT statement")
		defer func() {
			if err != nil {
				s.Must(context.Background(), "ROLLBACK TO statement")
			}
			s.Must(context.Background(), "RELEASE statement")
		}()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	results := s.conn.Exec(ctx, sql)
	for results.NextResult() {
		reader := results.ResultReader()
		for ctx.Err() == nil && reader.NextRow() {
			s.server.rows.Add(1)
			if err := row(reader.Values()); err != nil {
				cancel(err)
			}
		}
		tag, _ := reader.Close() // The error comes again below.
		count = tag.RowsAffected()
	}
	if err = results.Close(); ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return count, err
}
