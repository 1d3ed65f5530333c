package wire

import (
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// copyData is an io.Reader over a client's CopyData messages. It always consumes whole messages, so the connection is
// at a message boundary wherever the caller stops reading.
type copyData struct {
	conn *conn
	// request is nil once it is sent.
	request *pgproto3.CopyInResponse
	unread  []byte
	err     error
}

func (o *output) CopyIn(binary bool, width int) io.Reader {
	request := &pgproto3.CopyInResponse{}
	if binary {
		request.OverallFormat = pgproto3.BinaryFormat
	}
	request.ColumnFormatCodes = slices.Repeat([]uint16{uint16(request.OverallFormat)}, width)
	return &copyData{conn: o.conn, request: request}
}

func (d *copyData) Read(p []byte) (int, error) {
	if d.request != nil {
		c := d.conn
		// Stop the goroutine that watches for a disconnect, since only one reader may use the socket.
		c.stopWatch()
		c.work.copying = true
		c.out.send(d.request)
		c.out.flush()
		d.request = nil
	}
	for len(d.unread) == 0 && d.err == nil {
		d.unread, d.err = d.next()
	}
	if len(d.unread) == 0 {
		d.conn.work.copying = false
		return 0, d.err
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *copyData) next() ([]byte, error) {
	message, body, err := d.receive()
	if err != nil {
		d.conn.end(err)
		return nil, errClientLost
	}
	switch m := message.(type) {
	case *pgproto3.CopyData:
		return body, nil
	case *pgproto3.CopyDone:
		return nil, io.EOF
	case *pgproto3.CopyFail:
		_ = m.Decode(body) // the reason is only shown
		return nil, sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", m.Message)
	case *pgproto3.Flush, *pgproto3.Sync:
		return nil, nil // a driver sends these before it knows that the statement is a COPY
	}
	failure := sqlerr.New(sqlerr.ProtocolViolation, "unexpected message during COPY from stdin")
	d.conn.end(failure)
	return nil, failure
}

func (d *copyData) receive() (pgproto3.FrontendMessage, []byte, error) {
	kind, length, err := d.conn.in.header()
	if err != nil {
		return nil, nil, err
	}
	message, err := newMessage(kind, length)
	if err != nil {
		return nil, nil, err
	} else if length > MaxMessageSize {
		return nil, nil, sqlerr.New(sqlerr.ProgramLimitExceeded,
			"a message of %d bytes is larger than the limit of %d MB", length, MaxMessageSize>>20)
	}
	body, err := d.conn.in.read(length)
	return message, body, err
}
