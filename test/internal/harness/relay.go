package harness

import (
	"context"
	"io"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Relay stands between pgweave and a source. It counts what the source sends, and can break the link.
type Relay struct {
	// DSN reaches the source through the relay.
	DSN string
	// Moved counts the bytes that the source has sent.
	Moved atomic.Int64
	// Delay, in nanoseconds, is added to each round trip of the links that are made after it is set.
	Delay atomic.Int64

	source    string
	cutAt     atomic.Int64
	isStalled atomic.Bool
	// forgotten counts the calls of ForgetLinks.
	forgotten atomic.Int64
	// swallows is set if forgotten links stay open.
	swallows atomic.Bool

	mu sync.Mutex // guards up and takeDown
	// up ends, and every link with it, when the source goes down.
	up       context.Context
	takeDown context.CancelFunc
}

// NewRelay relays to a database on loopback for the rest of the test.
func NewRelay(t testing.TB, dsn string) *Relay {
	t.Helper()
	u, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{source: u.Host}
	u.Host = listener.Addr().String()
	r.DSN = u.String()
	r.Restore()
	var links sync.WaitGroup
	links.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			links.Go(func() { r.link(client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		r.Restore()
		r.Break()
		links.Wait()
	})
	return r
}

// Break drops every link, and each new one until Restore.
func (r *Relay) Break() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.takeDown()
}

// BreakAfter calls Break once the source has sent so many more bytes.
func (r *Relay) BreakAfter(bytes int64) { r.cutAt.Store(r.Moved.Load() + bytes) }

// ForgetLinks has each link that is open now end when it is next used, as a firewall does that has dropped its state.
func (r *Relay) ForgetLinks() { r.forgotten.Add(1) }

// SilenceLinks has each link that is open now drop what it is sent, as a firewall does that gives no sign.
func (r *Relay) SilenceLinks() {
	r.swallows.Store(true)
	r.ForgetLinks()
}

// A forgetfulWriter passes nothing on once its relay has forgotten its link.
type forgetfulWriter struct {
	io.Writer
	relay     *Relay
	forgotten int64
}

func (w forgetfulWriter) Write(b []byte) (int, error) {
	switch {
	case w.relay.forgotten.Load() == w.forgotten:
		return w.Writer.Write(b)
	case w.relay.swallows.Load():
		return len(b), nil
	}
	return 0, net.ErrClosed
}

// Stall holds back all that the source sends, until Restore.
func (r *Relay) Stall() { r.isStalled.Store(true) }

// Restore ends a Break or a Stall.
func (r *Relay) Restore() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cutAt.Store(0)
	r.isStalled.Store(false)
	if r.up == nil || r.up.Err() != nil {
		r.up, r.takeDown = context.WithCancel(context.Background())
	}
}

func (r *Relay) link(client net.Conn) {
	r.mu.Lock()
	ctx, end := context.WithCancel(r.up)
	r.mu.Unlock()
	var pumps sync.WaitGroup
	defer pumps.Wait()
	defer end()
	defer func() { _ = client.Close() }()
	source, err := new(net.Dialer).DialContext(ctx, "tcp", r.source)
	if err != nil {
		return
	}
	defer func() { _ = source.Close() }()
	pump := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from)
		end()
	}
	var toSource io.Writer = source
	if delay := time.Duration(r.Delay.Load()); delay > 0 {
		line := delayLine{ctx: ctx, delay: delay, parcels: make(chan parcel, inFlight)}
		pumps.Go(func() { line.deliver(source) })
		toSource = line
	}
	toSource = forgetfulWriter{toSource, r, r.forgotten.Load()}
	pumps.Go(func() { pump(toSource, client) })
	pumps.Go(func() { pump(meter{r, client}, source) })
	<-ctx.Done()
}

type meter struct {
	relay  *Relay
	client io.Writer
}

func (m meter) Write(b []byte) (int, error) {
	for m.relay.isStalled.Load() {
		time.Sleep(10 * time.Millisecond)
	}
	moved := m.relay.Moved.Add(int64(len(b)))
	if cut := m.relay.cutAt.Load(); cut > 0 && moved > cut {
		m.relay.Break()
		return 0, net.ErrClosed
	}
	return m.client.Write(b)
}

// inFlight is how many writes a delayLine holds, enough that it limits no transfer.
const inFlight = 4096

// A delayLine passes each write on later, without holding up the next.
type delayLine struct {
	ctx     context.Context
	delay   time.Duration
	parcels chan parcel
}

type parcel struct {
	due  time.Time
	data []byte
}

func (l delayLine) Write(b []byte) (int, error) {
	select {
	case l.parcels <- parcel{due: time.Now().Add(l.delay), data: slices.Clone(b)}:
		return len(b), nil
	case <-l.ctx.Done():
		return 0, net.ErrClosed
	}
}

func (l delayLine) deliver(to io.Writer) {
	for {
		select {
		case p := <-l.parcels:
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other pump sees a broken link too
		case <-l.ctx.Done():
			return
		}
	}
}
