package wire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// The most streams that each side may have open. The guest opens them for its programs' connections only.
const (
	MaxHostStreams  = 512
	MaxGuestStreams = 128
)

// ErrProtocol is wrapped by the errors of a peer that sent what no honest one does.
var ErrProtocol = errors.New("protocol violation")

var errStalled = errors.New("the other side stopped reading")

// Session is one end of the connection. It may be used from many goroutines.
type Session struct {
	mux    *yamux.Session
	ledger *ledger
	end    context.CancelCauseFunc
	// hangUp closes the connection once.
	hangUp func() error
}

// Host starts the host's end. The session fails if the guest leaves one write unread for as long as stall. Closing
// conn must unblock its Read and Write.
func Host(conn io.ReadWriteCloser, stall time.Duration) *Session {
	s := newSession(conn, 1, MaxHostStreams, MaxGuestStreams)
	out := &batch{w: conn, escape: !transparent(conn), stall: stall}
	if !out.escape {
		out.pending = []byte{escapeByte, plainCode}
	}
	s.start(yamux.Client, hostWindow, conn, out)
	return s
}

// Guest starts the guest's end.
func Guest(conn io.ReadWriteCloser) *Session {
	s := newSession(conn, 0, MaxGuestStreams, MaxHostStreams)
	s.start(yamux.Server, guestWindow, &unescaper{r: conn}, &batch{w: conn})
	return s
}

// newSession takes the parity of the ids of this side's streams, and how many streams each side may have open.
func newSession(conn io.Closer, parity uint32, ours, theirs int) *Session {
	alive, end := context.WithCancelCause(context.Background())
	streams := &ledger{alive: alive, parity: parity, slots: make(chan struct{}, ours), entries: map[uint32]*entry{}, peerRoom: theirs}
	return &Session{ledger: streams, end: end, hangUp: sync.OnceValue(conn.Close)}
}

func (s *Session) start(side func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), window uint32, in io.Reader, out *batch) {
	out.ledger, out.fail = s.ledger, s.Fail
	// No timeouts: a host that was suspended for an hour finds its session as it left it.
	config := &yamux.Config{
		AcceptBacklog: MaxHostStreams, MaxStreamWindowSize: window, LogOutput: io.Discard,
		KeepAliveInterval: math.MaxInt64, ConnectionWriteTimeout: math.MaxInt64,
	}
	filter := &packetFilter{r: bufio.NewReaderSize(in, 64<<10), ledger: s.ledger, window: window}
	mux, err := side(&transport{batch: out, in: filter, session: s}, config)
	if err != nil {
		panic(err) // only for a bad config, which is constant
	}
	s.mux = mux
}

// transport is the connection as yamux sees it.
type transport struct {
	*batch
	in      *packetFilter
	session *Session
}

func (t *transport) Read(p []byte) (int, error) {
	n, err := t.in.Read(p)
	if errors.Is(err, io.EOF) {
		err = errors.New("the connection closed")
	}
	if err != nil {
		t.session.end(err)
	}
	return n, err
}

// Close is called by yamux when it gives up, which it does by itself only for a peer that overruns a window.
func (t *transport) Close() error {
	t.session.Fail(ErrProtocol)
	return nil
}

// Open starts a stream. It waits while this side has as many as it may.
func (s *Session) Open(ctx context.Context) (*Stream, error) {
	select {
	case s.ledger.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.Done():
		return nil, s.Err()
	}
	return s.wrap(s.mux.OpenStream())
}

// Accept returns the next stream that the peer opened.
func (s *Session) Accept() (*Stream, error) { return s.wrap(s.mux.AcceptStream()) }

func (s *Session) wrap(raw *yamux.Stream, err error) (*Stream, error) {
	if err != nil {
		s.Fail(err)
		return nil, s.Err()
	}
	e := s.ledger.lookup(raw.StreamID())
	if e == nil {
		s.Fail(ErrProtocol)
		return nil, s.Err()
	}
	return newStream(e.ctx, s, raw), nil
}

// Done is closed when the session has ended, and Err then says why.
func (s *Session) Done() <-chan struct{} { return s.ledger.alive.Done() }

// Err is nil while the session lives.
func (s *Session) Err() error { return context.Cause(s.ledger.alive) }

// Fail ends the session for a reason, unless it has ended already, and closes the connection.
func (s *Session) Fail(reason error) {
	s.end(reason)
	_ = s.hangUp() // Close reports it
}

// Close ends the session and waits for its goroutines. It can be called twice.
func (s *Session) Close() error {
	s.Fail(net.ErrClosed)
	_ = s.mux.Close() // never fails
	return s.hangUp()
}
