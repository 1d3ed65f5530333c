package pgbase

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// ReadBuffer spares a system call for each 8 KB of rows.
const ReadBuffer = 64 << 10

// headerSize is that of a message's type and length.
const headerSize = 5

// An input is what a server has sent. The driver's way with a row takes longer than decoding it. So the input hands the driver
// one message at a time, and between two of those, rows can be taken straight from its buffer.
type input struct {
	buffer *bufio.Reader
	// left is how much of the current message the driver has yet to read.
	left int
}

const inputKey = "pgbase.input"

// Connect logs in, for a connection whose results go through Read.
func Connect(ctx context.Context, config *pgconn.Config) (*pgconn.PgConn, error) {
	var in *input
	own := *config
	own.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		in = &input{buffer: bufio.NewReaderSize(r, ReadBuffer)}
		return pgproto3.NewFrontend(in, w)
	}
	pg, err := pgconn.ConnectConfig(ctx, &own)
	if err == nil {
		pg.CustomData()[inputKey] = in
	}
	return pg, err
}

// messageSize counts the header too. It leaves a length that cannot be for the driver to refuse.
func messageSize(header []byte) int {
	return max(1+int(int32(binary.BigEndian.Uint32(header[1:]))), headerSize)
}

func (in *input) Read(p []byte) (int, error) {
	if in.left == 0 {
		header, err := in.buffer.Peek(headerSize)
		if err != nil {
			return 0, err
		}
		in.left = messageSize(header)
	}
	n, err := in.buffer.Read(p[:min(len(p), in.left)])
	in.left -= n
	return n, err
}

// takeRow gives the body of the next message if that is a row and has all arrived, and otherwise nil. It may be called only
// after the driver has given a row, and its result is valid until the next read.
func (in *input) takeRow() []byte {
	const dataRow = 'D'
	arrived, _ := in.buffer.Peek(in.buffer.Buffered()) // it cannot fail
	if len(arrived) < headerSize || arrived[0] != dataRow {
		return nil
	}
	size := messageSize(arrived)
	if size > len(arrived) {
		return nil
	}
	_, _ = in.buffer.Discard(size) // it cannot fail
	return arrived[headerSize:size]
}
