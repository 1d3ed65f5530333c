package hana

import (
	"cmp"
	"context"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/pgweave/pgweave/test/standin/internal/vendorsql"
)

type session struct {
	server   *Server
	database *vendorsql.Server
	ctx      context.Context
	hangUp   context.CancelFunc
	// cancel stops the latest statement, from another session.
	cancel atomic.Pointer[context.CancelFunc]

	challenge challenge
	sql       *vendorsql.Session
	isolation string
	keepsDDL  bool
	lastID    uint64
	prepared  map[uint64]*statement
	// cursor is the one result that may be open.
	cursor *cursor
	// lobs has what the transaction's locators stand for.
	lobs map[uint64]lob
}

type statement struct {
	*vendorsql.Statement
	parameters []vendorsql.Type
}

func (s *Server) serve(ctx context.Context, database *vendorsql.Server, socket net.Conn) {
	c := &session{server: s, database: database, isolation: "READ COMMITTED", prepared: map[uint64]*statement{}, lobs: map[uint64]lob{}}
	c.ctx, c.hangUp = context.WithCancel(ctx)
	defer c.close()
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })
	conn := s.secure(socket)
	if _, err := io.ReadFull(conn, make([]byte, 14)); err != nil {
		return
	}
	for reply := []byte{4, 20, 0, 4, 1, 0, 0, 0}; ; {
		if _, err := conn.Write(reply); err != nil {
			return
		}
		r, err := readRequest(conn)
		if err != nil {
			return
		}
		parts, err := c.answer(r)
		if err != nil {
			parts = []part{s.errorOf(err)}
		}
		id := 0
		if c.sql != nil {
			id = c.sql.ID
		}
		reply = encodeReply(id, parts)
	}
}

func (c *session) close() {
	if c.hangUp(); c.sql != nil {
		c.closeCursor()
		c.server.register(c.sql.ID, nil)
		c.sql.Close()
	}
}

func must(err error) {
	if err != nil {
		panic(vendorsql.AsError(err))
	}
}

func (c *session) answer(r request) (parts []part, err error) {
	defer vendorsql.Catch(&err)
	switch {
	case r.kind == connectInfo:
		return c.locate(r), nil
	case r.kind == authenticate:
		return c.authenticate(r), nil
	case r.kind == connect:
		return c.connect(r), nil
	case c.sql == nil:
		vendorsql.RejectNative(10, "authentication failed")
	}
	c.setVariables(r.parts[clientInfoPart])
	switch r.kind {
	case executeDirect:
		return c.execute(&statement{Statement: c.parse(r)}, r), nil
	case prepare:
		return c.prepare(c.parse(r)), nil
	case execute:
		return c.execute(c.prepared[little.Uint64(r.parts[statementIDPart].data)], r), nil
	case fetchNext:
		return []part{c.fetch(int(little.Uint32(r.parts[fetchSizePart].data)))}, nil
	case readLOB:
		return []part{c.readLOB(r.parts[readLOBRequestPart].data)}, nil
	case closeResultSet:
		c.closeCursor()
	case dropStatement:
		delete(c.prepared, little.Uint64(r.parts[statementIDPart].data))
	case commit:
		c.end("COMMIT")
	case rollback:
		c.end("ROLLBACK")
	default:
		vendorsql.Reject(vendorsql.Unsupported, "message type %d", r.kind)
	}
	return nil, nil
}

// setVariables keeps the session variables where SESSION_CONTEXT finds them, also in a view that another session made.
func (c *session) setVariables(p part) {
	for in := reader(p.data); len(in) > 0; {
		name, value := fromCESU8(in.field()), fromCESU8(in.field())
		c.sql.Must(c.ctx, "SELECT set_config(hana.variable(%s), %s, false)", vendorsql.Quote(name), vendorsql.Quote(value))
	}
}

func (c *session) parse(r request) *vendorsql.Statement {
	sql := fromCESU8(r.parts[commandPart].data)
	if strings.HasPrefix(sql, "DO BEGIN ") && r.kind == executeDirect {
		sql = c.runBlock(sql)
	}
	return c.parseText(sql)
}

func (c *session) parseText(sql string) *vendorsql.Statement {
	sql, locks := strings.CutSuffix(sql, " FOR UPDATE")
	statements, err := c.sql.Parse(sql)
	if must(err); len(statements) != 1 {
		vendorsql.Reject(vendorsql.Syntax, "a command is one statement")
	}
	if locks && beyondOneTable.MatchString(sql) {
		vendorsql.Reject(vendorsql.Unsupported, "FOR UPDATE takes one table, outside any subquery")
	}
	statements[0].LocksRows = locks
	return statements[0]
}

var beyondOneTable = regexp.MustCompile(`\(SELECT | JOIN | GROUP BY | OVER \(| UNION `)

func (c *session) requireIdle() {
	if c.cursor != nil {
		vendorsql.Reject(vendorsql.Unsupported, "the stand-in has one result open at a time")
	}
}

func (c *session) postgres(sql string) {
	_, err := c.sql.Postgres(c.ctx, sql)
	must(err)
}

func (c *session) end(verb string) {
	c.closeCursor()
	if clear(c.lobs); c.sql.Status() != 'I' {
		c.postgres(verb)
	}
}

func (c *session) prepare(parsed *vendorsql.Statement) []part {
	c.requireIdle()
	columns, inferred, err := c.sql.Describe(c.ctx, parsed, nil)
	must(err)
	s, metadata := &statement{Statement: parsed}, part{kind: parameterMetadataPart, count: len(inferred)}
	for i := range len(inferred) {
		t := inferred[strconv.Itoa(i+1)]
		if t.Kind == vendorsql.Untyped {
			t = nvarchar
		}
		s.parameters, metadata.data = append(s.parameters, t), appendParameterMetadata(metadata.data, t)
	}
	c.lastID++
	c.prepared[c.lastID] = s
	return []part{idPart(statementIDPart, c.lastID), metadata, resultMetadata(columns)}
}

func (c *session) execute(s *statement, r request) []part {
	c.requireIdle()
	if c.administer(s.Statement) {
		return nil
	}
	verb, _, _ := strings.Cut(s.Words(), " ")
	if s.Verb == "" && !slices.Contains([]string{"SAVEPOINT", "RELEASE", "ROLLBACK", "LOCK"}, verb) {
		return c.command(s.Words(), r)
	}
	if !r.autocommit && c.sql.Status() == 'I' {
		c.postgres("BEGIN ISOLATION LEVEL " + c.isolation)
	}
	if s.Verb == "" {
		c.inTransaction(s.Statement)
		return nil
	}
	ctx, cancel := context.WithCancel(c.ctx)
	c.cancel.Store(&cancel)
	rows := decodeParameters(r.parts[parametersPart], s.parameters)
	if s.Verb == "SELECT" {
		return c.open(ctx, s, s.bind(rows[0]), r)
	}
	defer cancel()
	var count int64
	var err error
	if s.Verb == "INSERT" && len(rows) > 1 {
		count, err = c.sql.Load(ctx, s.Table, s.Columns, s.parameters, rows)
	} else {
		count, err = c.sql.Exec(ctx, s.Statement, s.bind(rows[0]))
	}
	must(err)
	// By default, DDL commits the transaction that it is in.
	if r.autocommit || s.Verb == "TRUNCATE" || !c.keepsDDL && (strings.HasPrefix(s.Verb, "CREATE") || strings.HasPrefix(s.Verb, "DROP")) {
		c.end("COMMIT")
	}
	return []part{{kind: rowsAffectedPart, count: 1, data: little.AppendUint32(nil, uint32(count))}}
}

func (s *statement) bind(row [][]byte) map[string]vendorsql.Value {
	values := map[string]vendorsql.Value{}
	for i, t := range s.parameters {
		values[strconv.Itoa(i+1)] = vendorsql.Bound(rules{}, t, row[i])
	}
	return values
}

// inTransaction runs LOCK TABLE, or a statement about savepoints, which are spelt as PostgreSQL's are.
func (c *session) inTransaction(s *vendorsql.Statement) {
	words := s.Words()
	if !strings.HasPrefix(words, "LOCK") {
		c.postgres(words)
		return
	}
	if len(s.Tokens) != 8 || !strings.HasSuffix(words, " IN EXCLUSIVE MODE") {
		vendorsql.Reject(vendorsql.Syntax, "incorrect syntax near %q", words)
	}
	must(c.sql.Lock(c.ctx, []string{s.Tokens[2].Text, s.Tokens[4].Text}))
}

// command runs the statements that are about sessions.
func (c *session) command(words string, r request) []part {
	const newIsolation = 2
	if level, ok := strings.CutPrefix(words, "SET TRANSACTION ISOLATION LEVEL "); ok {
		c.isolation = level
		number := map[string]int{"READ COMMITTED": 1, "REPEATABLE READ": 2, "SERIALIZABLE": 3}[level]
		return []part{{kind: transactionFlagsPart, count: 1, data: intOption(newIsolation, number)}}
	}
	if state, ok := strings.CutPrefix(words, "SET TRANSACTION AUTOCOMMIT DDL "); ok {
		if r.autocommit {
			vendorsql.Reject(vendorsql.Unsupported, "AUTOCOMMIT DDL needs a session whose autocommit is off")
		}
		c.end("COMMIT")
		c.keepsDDL = state == "OFF"
		return nil
	}
	if schema, ok := strings.CutPrefix(words, "SET SCHEMA "); ok {
		c.sql.Schema = schema
		return nil
	}
	action, idText, _ := strings.Cut(strings.TrimPrefix(words, "ALTER SYSTEM "), " SESSION ")
	id, _ := strconv.Atoi(idText)
	switch victim := c.server.session(id); {
	case action != "CANCEL" && action != "DISCONNECT":
		vendorsql.Reject(vendorsql.Syntax, "incorrect syntax near %q", words)
	case victim == nil:
		vendorsql.RejectNative(729, "unknown session")
	case action == "DISCONNECT":
		victim.hangUp()
	case victim.cancel.Load() != nil:
		(*victim.cancel.Load())()
	}
	return nil
}

var errorNumbers = map[string]int{
	"0A000": 7, "57014": 139, "42601": 257, "42P20": 257, "42P01": 259, "42703": 260, "42803": 260, "42704": 264, "42804": 266, "42702": 268,
	"22001": 274, "23502": 287, "42P07": 288, "23505": 301, "22007": 303, "22008": 303, "22012": 304, "21000": 305, "22003": 314,
	"42883": 328, "22P02": 339, "3F000": 362,
}

// dataErrors has the column store's words for some errors, which an unhelpful server gives in place of their numbers.
var dataErrors = map[int]string{
	303: "invalid DATE, TIME or TIMESTAMP value", 304: "AttributeEngine: divide by zero", 305: "single-row query returns more than one row",
	314: "AttributeEngine: overflow in numeric calculation", 339: "attribute value is not a valid number",
}

func (s *Server) errorOf(err error) part {
	const generalError, columnStoreError, errorLevel = 2, 2048, 1
	e := vendorsql.AsError(err)
	number := cmp.Or(errorNumbers[e.Problem.State()], generalError)
	if e.Problem == vendorsql.Native {
		number = e.Number
	}
	if words, ok := dataErrors[number]; ok && s.isUnhelpful {
		number, e.Message = columnStoreError, "column store error: search table error: "+words
	}
	b := little.AppendUint32(little.AppendUint64(nil, uint64(number)), uint32(len(e.Message)))
	return part{kind: errorPart, count: 1, data: append(append(append(b, errorLevel), "HY000"+e.Message...), 0)}
}
