package wire

import (
	"bufio"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/netip"
	"runtime/debug"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// finalWriteTimeout is how long the server tries to send the error that ends a connection.
const finalWriteTimeout = time.Second

// A conn is one client's connection. Other goroutines use only its secret, work.cancel, idle.status and end.
type conn struct {
	server *Server
	socket watchedSocket
	in     input
	out    output
	// ctx lasts as long as the connection. If its cause is a sqlerr.Error, that is sent to the client as FATAL.
	ctx context.Context
	end context.CancelCauseFunc

	// certificate is the one that the client was shown, and nil without TLS.
	certificate *x509.Certificate
	// saslFinal is SCRAM's server-final message. It is sent only after Config.Connect has accepted the client.
	saslFinal string

	id      int32
	secret  [4]byte
	session Session
	work    work
	idle    idle

	// state is the session's state at the last ReadyForQuery. ready is set until the next message arrives.
	state State
	ready bool
	// skipping is set from an error in the extended protocol until the next Sync.
	skipping bool
}

func (s *Server) serveConn(ctx context.Context, socket net.Conn) {
	c := &conn{server: s, socket: watchedSocket{Conn: socket}, out: output{socket: socket}}
	c.in.reader, c.out.conn = bufio.NewReader(c), c
	c.ctx, c.end = context.WithCancelCause(ctx)
	interrupted := make(chan struct{})
	context.AfterFunc(c.ctx, func() {
		defer close(interrupted)
		_ = socket.SetReadDeadline(longAgo)
		_ = socket.SetWriteDeadline(time.Now().Add(finalWriteTimeout))
	})

	c.end(c.recoverPanic(c.run))
	<-interrupted
	c.endWork()
	// A cause that is not a sqlerr.Error is a broken socket or a Terminate message, and needs no reply.
	if e, ok := errors.AsType[*sqlerr.Error](context.Cause(c.ctx)); ok {
		s.config.Log.Debug("connection ended", "client", socket.RemoteAddr(), "reason", e)
		c.out.send(c.out.response("FATAL", e))
	}
	_ = socket.SetWriteDeadline(time.Now().Add(finalWriteTimeout))
	c.out.flush()
	s.release(c)
	_ = c.socket.Close()
}

// logIn reads the startup packet, authenticates the client and opens its session, all within the login timeout.
func (c *conn) logIn() error {
	limit := c.server.config.LoginTimeout()
	defer time.AfterFunc(limit, func() {
		c.end(sqlerr.New(sqlerr.QueryCanceled, "the client did not log in within %s", limit))
	}).Stop()
	startup, err := c.readStartup()
	if err != nil {
		return err
	}
	if err := c.server.register(c); err != nil {
		return err
	}
	startup.ProcessID = c.id
	startup.Interrupt = c.interrupt
	startup.Challenge = challenge{c}
	startup.Encrypted = c.certificate != nil
	startup.Client = addrPort(c.socket.RemoteAddr())
	startup.Server = addrPort(c.socket.LocalAddr())
	// EOF is not a failed login: psql hangs up when it is asked for a password, prompts its user, and connects again.
	c.session, err = c.server.config.Connect(c.ctx, startup)
	if errors.Is(err, io.EOF) {
		return err
	} else if err != nil {
		return sqlerr.From(err)
	}
	if c.saslFinal != "" {
		c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(c.saslFinal)})
	}
	c.out.send(&pgproto3.AuthenticationOk{})
	c.server.config.Log.Debug("session opened", "id", c.id, "user", startup.User, "client", c.socket.RemoteAddr())
	return nil
}

func (c *conn) run() error {
	if err := c.server.whileLoggingIn(c.logIn); err != nil {
		return err
	}
	defer c.session.Close()
	c.sync(&pgproto3.BackendKeyData{ProcessID: uint32(c.id), SecretKey: c.secret[:]})
	defer c.watchIdle()()

	for c.out.err == nil {
		if err := c.awaitRequest(); err != nil {
			return err
		}
		if err := c.receive(); err != nil {
			return err
		}
	}
	return c.out.err
}

func addrPort(a net.Addr) netip.AddrPort {
	tcp, _ := a.(*net.TCPAddr)
	at := tcp.AddrPort()
	return netip.AddrPortFrom(at.Addr().Unmap(), at.Port())
}

func (c *conn) interrupt(terminate bool) {
	if terminate {
		c.end(errShutdown)
	} else {
		c.work.cancel(errCanceled)
	}
}

// receive reads and answers one message. Its error ends the connection.
func (c *conn) receive() error {
	kind, length, err := c.in.header()
	if err != nil {
		return err
	}
	message, err := newMessage(kind, length)
	if err != nil {
		return err
	}
	if _, ok := message.(*pgproto3.Terminate); ok {
		return io.EOF
	}
	c.ready = false
	_, isSync := message.(*pgproto3.Sync)
	if c.skipping && !isSync {
		_, err := c.in.reader.Discard(length)
		return err
	}
	c.skipping = false

	if length > MaxMessageSize {
		c.fail(sqlerr.New(sqlerr.ProgramLimitExceeded,
			"a message of %d bytes is larger than the limit of %d MB", length, MaxMessageSize>>20))
		_, err = c.in.reader.Discard(length)
	} else {
		err = c.handle(message, length)
	}
	if err != nil {
		return err
	}
	switch message.(type) {
	case *pgproto3.Query, *pgproto3.Sync, *pgproto3.FunctionCall:
		c.sync()
	}
	return nil
}

func (c *conn) handle(message pgproto3.FrontendMessage, length int) error {
	body, err := c.in.read(length)
	if err != nil {
		return err
	}
	err = c.recoverPanic(func() error {
		if message.Decode(body) != nil {
			return sqlerr.New(sqlerr.ProtocolViolation, "invalid message format")
		}
		return c.dispatch(c.beginWork(), message)
	})
	if ended := context.Cause(c.ctx); ended != nil {
		return ended
	}
	if err != nil {
		c.fail(err)
	}
	return nil
}

// recoverPanic turns a panic into an error, so that a bug in one statement does not end the other clients' sessions.
func (c *conn) recoverPanic(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			c.server.config.Log.Error("panic", "session", c.id, "value", p, "stack", string(debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", p).
				WithHint("This is a bug in pgweave. The server's log has the details.")
		}
	}()
	return f()
}

func (c *conn) fail(err error) {
	if sqlerr.Is(err, sqlerr.InternalError) {
		c.server.config.Log.Error("statement failed", "session", c.id, "error", err)
	}
	c.endWork()
	c.skipping = true
	c.session.Fail()
	c.out.send(c.out.response("ERROR", err))
	c.out.flush()
}

// sync ends the implicit transaction and sends ReadyForQuery. The messages in more are sent just before that.
func (c *conn) sync(more ...pgproto3.BackendMessage) {
	c.endWork()
	c.state, c.ready, c.skipping = c.session.Sync(), true, false
	c.out.encode = c.state.Encode
	if c.state.Err != nil {
		c.out.send(c.out.response("ERROR", c.state.Err))
	}
	for _, p := range c.state.Changed {
		c.out.send(&pgproto3.ParameterStatus{Name: p.Name, Value: c.out.sanitize(p.Value)})
	}
	for _, message := range more {
		c.out.send(message)
	}
	c.out.send(&pgproto3.ReadyForQuery{TxStatus: byte(c.state.Transaction)})
	c.out.flush()
	c.out.release()
}
