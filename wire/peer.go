package wire

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// passedCancelCode takes the place of cancelCode between servers, so that a request is passed on only once.
	passedCancelCode = 1234<<16 | 5690
	peerTimeout      = 2 * time.Second
	// maxPassingOn bounds what strangers can have a server send, since a cancel request needs no login.
	maxPassingOn = 64
)

// takeCancel returns once the session's server has acted, since a client takes the end of the connection to mean that.
func (s *Server) takeCancel(ctx context.Context, packet []byte) {
	isPassed := binary.BigEndian.Uint32(packet) == passedCancelCode
	binary.BigEndian.PutUint32(packet, cancelCode)
	var request pgproto3.CancelRequest
	if request.Decode(packet) != nil || s.cancel(int32(request.ProcessID), request.SecretKey) || isPassed {
		return
	}
	defer s.passingOn.Add(-1)
	if s.passingOn.Add(1) > maxPassingOn {
		return
	}
	binary.BigEndian.PutUint32(packet, passedCancelCode)
	message := append(binary.BigEndian.AppendUint32(nil, uint32(4+len(packet))), packet...)
	ctx, stop := context.WithTimeout(ctx, peerTimeout)
	defer stop()
	var sending sync.WaitGroup
	defer sending.Wait()
	for _, peer := range s.config.Peers {
		sending.Go(func() {
			host, port, err := net.SplitHostPort(peer)
			var addresses []string
			if err == nil {
				addresses, err = net.DefaultResolver.LookupHost(ctx, host)
			}
			s.notePeer(peer, err)
			for _, address := range addresses {
				sending.Go(func() { s.notePeer(peer, tell(ctx, net.JoinHostPort(address, port), message)) })
			}
		})
	}
}

func (s *Server) notePeer(peer string, err error) {
	if err != nil {
		s.config.Log.Warn("cannot pass a cancel request on", "peer", peer, "error", err)
	}
}

func tell(ctx context.Context, address string, message []byte) error {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	defer context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Now()) })()
	if _, err = socket.Write(message); err == nil {
		_, err = io.Copy(io.Discard, socket)
	}
	return err
}
