package conntest

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/pgweave/pgweave/connectors"
)

// A Session is a connection that also runs statements.
type Session interface {
	connectors.Conn
	connectors.Pinger
	connectors.Snapshotter
	Exec(ctx context.Context, sql string) error
}

// Connecting gives a function that logs in until the test ends, and runs some statements.
func Connecting[S Session](connector connectors.Connector) func(t testing.TB, dsn string, statements ...string) S {
	return func(t testing.TB, dsn string, statements ...string) S {
		t.Helper()
		s := Connect(t, connector, dsn).(S)
		for _, sql := range statements {
			if err := s.Exec(t.Context(), sql); err != nil {
				t.Fatalf("%v\nin: %.200s", err, sql)
			}
		}
		return s
	}
}

// OneInteger is the columns of most test queries.
var OneInteger = []connectors.Type{connectors.Int4.Type()}

// Numbers is a subquery, without its alias, of the integers n from 0 to 9,999. It needs Digits.
const Numbers = "(SELECT a.n * 1000 + b.n * 100 + c.n * 10 + d.n AS n FROM digits a, digits b, digits c, digits d)"

// Endless keeps a server busy for hours before its first row. It needs Digits.
const Endless = "SELECT MAX(x.n + y.n + z.n) FROM " + Numbers + " x, " + Numbers + " y, " + Numbers + " z"

// Digits makes the table of that name, with one row an INSERT since HANA takes no more.
func Digits() []string {
	statements := []string{"CREATE TABLE digits (n int)"}
	for n := range 10 {
		statements = append(statements, fmt.Sprintf("INSERT INTO digits VALUES (%d)", n))
	}
	return statements
}

// CheckErrors runs queries of one integer that must fail, and leave the connection usable.
func CheckErrors(t *testing.T, s Session, codes map[string]connectors.Code) {
	for sql, code := range codes {
		_, err := Read(t, s, sql, OneInteger)
		ExpectCode(t, err, code)
	}
	if s.Broken() || s.Ping(t.Context()) != nil {
		t.Error("the connection did not survive")
	}
}

// CheckCancel cancels a query of one integer once the server has sent that many of its rows. The server must then stop it.
func CheckCancel(t *testing.T, server Server, s Session, sql string, afterRows int64) {
	ctx, cancel := context.WithCancel(t.Context())
	before := server.Rows()
	go func() {
		Await(t, server.Running, 1)
		Await(t, func() int64 { return min(server.Rows()-before, afterRows) }, afterRows)
		cancel()
	}()
	rows, err := s.Query(ctx, sql, OneInteger)
	for batch := connectors.NewBatch(OneInteger); err == nil; {
		err = rows.Next(batch)
	}
	if Await(t, server.Running, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v\nin: %s", err, sql)
	}
}

// CheckSnapshot has one session delete from Digits, which the other must not see before its snapshot ends.
func CheckSnapshot(t *testing.T, writer, reader Session) {
	count := func(step error, want string) {
		t.Helper()
		if got, err := Read(t, reader, "SELECT COUNT(*) FROM digits", OneInteger); step != nil || err != nil || got[0] != want {
			t.Errorf("got %v, %v, %v; want %s", got, step, err, want)
		}
	}
	count(reader.BeginSnapshot(t.Context()), "10")
	count(writer.Exec(t.Context(), "DELETE FROM digits WHERE n > 2"), "10")
	count(reader.EndSnapshot(t.Context()), "3")
}
