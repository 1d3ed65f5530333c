// Package wire speaks version 3.0 of PostgreSQL's protocol to clients, and hands their requests to a Session.
// It knows no SQL. Whatever a client sends costs it bounded memory and affects only that client's connection.
package wire

import (
	"context"
	"io"
	"net/netip"
	"time"
)

// MaxMessageSize is the most bytes that a client's message may hold. A larger one gets SQLSTATE 54000.
const MaxMessageSize = 64 << 20

// Startup is what a client says when it connects.
type Startup struct {
	User, Database string
	// Parameters lists the settings in `options` and then the others. Of two with one name, the later counts.
	Parameters []Parameter
	// ProcessID is unique among the server's sessions. It is below one billion; higher numbers are left for background
	// jobs.
	ProcessID int32
	// Client and Server are the socket's ends. They are zero unless it is TCP.
	Client, Server netip.AddrPort
	Encrypted      bool
	Challenge      Challenge
	// Interrupt cancels the running statement or, with terminate set, ends the connection. Any goroutine may call it.
	Interrupt func(terminate bool)
}

// A Parameter is a setting's name and value.
type Parameter struct{ Name, Value string }

// A Session answers one client. Its methods are called one at a time, and most handle the protocol message of the same
// name.
//
// A method's context ends when the client cancels or disconnects, and its cause says which. It may also end at any time
// after the method returns, so it must not be kept.
type Session interface {
	// Query runs each statement of a simple query, and stops at the first error.
	Query(ctx context.Context, sql string, out Output) error

	// Parse prepares a statement. A parameter type of 0 is to be inferred.
	Parse(ctx context.Context, statement, sql string, parameterTypes []uint32) error
	Bind(ctx context.Context, b Binding) error
	// DescribeStatement and DescribePortal give nil columns for a statement that is not of a kind to return rows.
	// Parameters that come with an error are sent before it.
	DescribeStatement(ctx context.Context, statement string) (parameterTypes []uint32, columns []Column, err error)
	DescribePortal(portal string) ([]Column, error)
	// Execute sends up to maxRows rows, or all where that is 0. It does not call out.Columns.
	Execute(ctx context.Context, portal string, maxRows int, out Output) error
	CloseStatement(statement string)
	ClosePortal(portal string)

	// Fail tells the session that the client was sent an error, which aborts its transaction.
	Fail()
	// Sync commits the implicit transaction, if there is one. It is called after start-up, Query and Sync.
	Sync() State
	Close()
}

// A Binding makes a portal of a prepared statement.
type Binding struct {
	Portal, Statement string
	Arguments         []Argument
	// BinaryResults has an entry for each column, one for all of them, or none for text.
	BinaryResults []bool
}

// An Argument is a parameter's value. Data is nil for NULL, and is valid only during Bind.
type Argument struct {
	Data   []byte
	Binary bool
}

// A Column describes a column of a result.
type Column struct {
	Name     string
	Type     uint32
	Size     int16
	Modifier int32
	Binary   bool
}

// State is what a client is told when its session is ready for a query.
type State struct {
	Transaction TransactionStatus
	// Err is why the implicit transaction could not commit.
	Err error
	// Changed lists the reported settings that differ from the last State's.
	Changed []Parameter
	// IdleLimit is how long the client may now stay silent before it is dropped; 0 is no limit.
	IdleLimit time.Duration
	// Lifetime, if it is not nil, ends when the client's credentials expire. As soon as the client is idle, it is sent
	// the cause and disconnected. It is the same in each State of a session.
	Lifetime context.Context
	// Encode, unless it is nil, turns the text of names and messages into the client's encoding.
	Encode func(string) string
}

// A TransactionStatus says whether a session is inside a transaction block.
type TransactionStatus byte

// The statuses, as the protocol spells them.
const (
	Idle          TransactionStatus = 'I'
	InTransaction TransactionStatus = 'T'
	Failed        TransactionStatus = 'E'
)

// Output takes a statement's results. A statement that succeeds ends with Complete, Suspend or Empty.
type Output interface {
	Columns(columns []Column)
	// Rows sends the rows in the range [first, end). It blocks while the client is not reading.
	Rows(rows Rows, first, end int) error
	// Warn sends err as a WARNING. The statement continues.
	Warn(err error)
	// Notice sends err as a NOTICE.
	Notice(err error)
	// CopyStart begins a COPY to the client. Each CopyData is one row, and blocks as Rows does.
	CopyStart(binary bool, width int)
	CopyData(data []byte) error
	CopyDone()
	// CopyIn returns a reader of the data of COPY FROM STDIN. The first Read asks the client to send it. Another
	// goroutine may read, provided that no other method runs meanwhile.
	CopyIn(binary bool, width int) io.Reader
	// Complete gives the command tag, such as "SELECT 3".
	Complete(tag string)
	// Suspend says that a portal has reached its row limit.
	Suspend()
	// Empty says that the query held no statement.
	Empty()
}

// Rows encodes some rows straight into the buffer that they are sent from.
type Rows interface {
	// Width is the number of columns.
	Width() int
	// AppendField appends a value in its column's format, or reports that it is NULL.
	AppendField(dst []byte, row, column int) (out []byte, null bool)
}

// A Row is the Rows of one row that is already encoded. A field is nil for NULL.
type Row [][]byte

// Width implements Rows.
func (r Row) Width() int { return len(r) }

// AppendField implements Rows.
func (r Row) AppendField(dst []byte, _, column int) ([]byte, bool) {
	return append(dst, r[column]...), r[column] == nil
}
