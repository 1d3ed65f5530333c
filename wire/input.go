package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"time"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

const (
	lengthSize = 4
	// keptBufferSize is the most memory that a buffer keeps after a large message.
	keptBufferSize = 256 << 10
	// maxReadAhead is the most bytes that watchedSocket.watch buffers from a client that keeps sending.
	maxReadAhead = 1 << 20
)

// longAgo, as a deadline, interrupts a blocked read.
var longAgo = time.Unix(1, 0)

// input cuts a client's bytes into messages. pgproto3.Backend is not used for this, since it allocates
// whatever length a header claims and cannot step over a message.
type input struct {
	reader *bufio.Reader
	body   bytes.Buffer
}

func (in *input) length() (int, error) {
	b, err := in.reader.Peek(lengthSize)
	if err != nil {
		return 0, err
	}
	length := int(int32(binary.BigEndian.Uint32(b))) - lengthSize
	_, err = in.reader.Discard(lengthSize)
	return length, err
}

func (in *input) startupPacket() ([]byte, error) {
	length, err := in.length()
	if err != nil {
		return nil, err
	}
	if length < 4 || length > maxStartupSize {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "invalid length of startup packet")
	}
	return in.read(length)
}

// header gives the next message's type and the length of its body.
func (in *input) header() (kind byte, length int, err error) {
	if in.body.Cap() > keptBufferSize {
		in.body = bytes.Buffer{}
	}
	if kind, err = in.reader.ReadByte(); err != nil {
		return 0, 0, err
	}
	length, err = in.length()
	return kind, length, err
}

// read returns the next length bytes, which are valid until more is read. The buffer grows only as bytes arrive, so a
// false length in a header allocates nothing.
func (in *input) read(length int) ([]byte, error) {
	if length <= in.reader.Buffered() {
		body, _ := in.reader.Peek(length) // it is all there
		_, err := in.reader.Discard(length)
		return body, err
	}
	in.body.Reset()
	_, err := io.CopyN(&in.body, in.reader, int64(length))
	return in.body.Bytes(), err
}

// A watchedSocket detects that its client has disconnected while a statement runs. It does so by reading ahead.
type watchedSocket struct {
	net.Conn
	// ahead holds the bytes that watch has read. Nothing else may touch it while watch runs.
	ahead bytes.Buffer
}

func (s *watchedSocket) Read(p []byte) (int, error) {
	if s.ahead.Len() > 0 {
		return s.ahead.Read(p)
	}
	s.ahead = bytes.Buffer{}
	return s.Conn.Read(p)
}

// watch buffers input until the socket fails or reaches its deadline, and returns that error. It returns nil once it
// holds maxReadAhead bytes.
func (s *watchedSocket) watch() error {
	_, err := io.CopyN(&s.ahead, s.Conn, int64(maxReadAhead-s.ahead.Len()))
	return err
}
