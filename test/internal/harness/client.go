package harness

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgweave/pgweave/pg/types"
)

// A Mode is a setting that must not change an answer, and the statement that makes it.
type Mode struct{ Name, Set string }

// Pushdown has pushdown on and off.
var Pushdown = []Mode{{"on", "SET pgweave.pushdown = on"}, {"off", "SET pgweave.pushdown = off"}}

// Strategies forces each strategy of joins across sources.
var Strategies = []Mode{
	{"distributed", "SET pgweave.join = distributed"}, {"bind", "SET pgweave.join = bind"}, {"ship", "SET pgweave.join = ship"},
	{"lookup", "SET pgweave.join = lookup"},
}

// A Query is a statement, how to send it and how to judge its rows.
type Query struct {
	SQL    string
	Params [][]byte
	// Binary prepares the statement and reads its rows in binary. Otherwise they come as text.
	Binary bool
	// Ordered rows must come in the reference's order.
	Ordered bool
	// Approximate floats may differ by rounding.
	Approximate bool
}

// A Client is one connection, opened again if it is lost.
type Client struct {
	// Timeout limits each query. The default is two minutes.
	Timeout time.Duration

	dsn           string
	setup         []string
	beforeConnect func() error
	conn          *pgconn.PgConn
	types         definedTypes
}

// NewClient gives a client, for the rest of the test, whose every connection first runs the setup statements.
func NewClient(t testing.TB, dsn string, setup ...string) *Client {
	c := &Client{dsn: dsn, setup: setup, beforeConnect: func() error { return nil }}
	t.Cleanup(func() {
		if c.conn != nil {
			_ = c.conn.Close(context.Background())
		}
	})
	return c
}

func (c *Client) connect(ctx context.Context) error {
	if c.conn != nil && !c.conn.IsClosed() {
		return nil
	}
	if err := c.beforeConnect(); err != nil {
		return err
	}
	conn, err := pgconn.Connect(ctx, c.dsn)
	if err != nil {
		return err
	}
	for _, sql := range c.setup {
		if err := conn.Exec(ctx, sql).Close(); err != nil {
			_ = conn.Close(ctx)
			return fmt.Errorf("%s: %s", sql, err.Error()) // Unwrapped, so that it cannot pass for the query's own error.
		}
	}
	c.conn, c.types = conn, definedTypes{}
	return nil
}

// Ask runs a query to its end.
func (c *Client) Ask(q Query) Answer {
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(c.Timeout, 2*time.Minute))
	defer cancel()
	if err := c.connect(ctx); err != nil {
		return Answer{Err: err}
	}
	return ask(ctx, c.conn, c.types, q)
}

// InTransaction reports whether a transaction block is open.
func (c *Client) InTransaction() bool { return c.conn != nil && c.conn.TxStatus() != 'I' }

// Describe gives the columns of a prepared statement.
func (c *Client) Describe(sql string) (columns []Column) {
	if statement, err := c.conn.Prepare(context.Background(), "", sql, nil); err == nil {
		for _, f := range statement.Fields {
			columns = append(columns, Column{Name: f.Name, OID: f.DataTypeOID, Modifier: f.TypeModifier})
		}
	}
	return columns
}

// Ask runs a query to its end on a connection of the caller's.
func Ask(ctx context.Context, conn *pgconn.PgConn, q Query) Answer {
	return ask(ctx, conn, definedTypes{}, q)
}

func ask(ctx context.Context, conn *pgconn.PgConn, known definedTypes, q Query) Answer {
	a := run(ctx, conn, q)
	if a.Err == nil {
		namer := typeNamer{ctx: ctx, conn: conn, known: known}
		namer.name(&a, q.Binary)
	}
	return a
}

func run(ctx context.Context, conn *pgconn.PgConn, q Query) (a Answer) {
	switch {
	case q.Binary:
		statement, err := conn.Prepare(ctx, "", q.SQL, nil)
		if err != nil {
			return Answer{Err: err}
		}
		a = read(conn.ExecPrepared(ctx, "", q.Params, nil, []int16{pgtype.BinaryFormatCode}))
		a.Params = statement.ParamOIDs
	case q.Params != nil:
		a = read(conn.ExecParams(ctx, q.SQL, q.Params, nil, nil, nil))
	default:
		results := conn.Exec(ctx, q.SQL)
		if results.NextResult() {
			a = read(results.ResultReader())
		}
		a.Err = cmp.Or(a.Err, results.Close())
	}
	return a
}

func read(result *pgconn.ResultReader) (a Answer) {
	fields := result.FieldDescriptions()
	for _, f := range fields {
		a.Columns = append(a.Columns, Column{Name: f.Name, OID: f.DataTypeOID, Modifier: f.TypeModifier})
	}
	for result.NextRow() {
		row := make([]string, len(fields))
		for i, value := range result.Values() {
			row[i] = cell(value, fields[i])
		}
		a.Rows = append(a.Rows, row)
	}
	tag, err := result.Close()
	a.Tag, a.Err = tag.String(), err
	return a
}

// cell keeps a value's bytes, but spells out binary floats, which may round differently and have many NaNs.
func cell(value []byte, f pgconn.FieldDescription) string {
	isBinary := f.Format == pgtype.BinaryFormatCode
	switch {
	case value == nil:
		return Null
	case isBinary && f.DataTypeOID == pgtype.Float4OID && len(value) == 4:
		return fmt.Sprint(math.Float32frombits(binary.BigEndian.Uint32(value)))
	case isBinary && f.DataTypeOID == pgtype.Float8OID && len(value) == 8:
		return fmt.Sprint(math.Float64frombits(binary.BigEndian.Uint64(value)))
	case isBinary && !holdsOIDs(f.DataTypeOID) && types.OID(f.DataTypeOID).IsArray() && len(value) >= 8:
		// The second word says that there may be NULLs, which PostgreSQL leaves set in a slice that has none.
		array := string(value[:4]) + string(value[8:])
		if f.DataTypeOID == pgtype.Float8ArrayOID {
			const length = "\x00\x00\x00\x08"
			array = strings.ReplaceAll(array, length+"\xff\xf8", length+"\x7f\xf8")
		}
		return array
	}
	return string(value)
}
