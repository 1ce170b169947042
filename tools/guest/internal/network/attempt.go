//go:build linux

package network

import (
	"context"
	"net"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
)

// roomTimeout is how long a connection waits for another to end, while the session has as many as it may.
const roomTimeout = time.Second

// openStream opens a stream to the host, and says which connection it carries.
func (n *Network) openStream(ctx context.Context, client wire.Client) (*wire.Stream, error) {
	first, err := wire.Frames{}.AddJSON(wire.KindClient, client)
	if err != nil {
		return nil, err
	}
	stream, err := n.session.Open(ctx)
	if err != nil {
		return nil, err
	}
	if err := stream.Send(first); err != nil {
		_ = stream.Close()
		return nil, err
	}
	return stream, nil
}

// attempt is a connection that the host has been asked for.
type attempt struct {
	stream *wire.Stream
	// answered closes when opened is set.
	answered chan struct{}
	opened   bool
}

// attempt asks the host for a connection. In a flood, the first that finds no room waits for it, and those that follow
// are refused at once until there is some.
func (n *Network) attempt(client wire.Client) (*attempt, error) {
	timeout := roomTimeout
	if n.full.Load() {
		timeout = time.Millisecond
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	stream, err := n.openStream(ctx, client)
	n.full.Store(err != nil)
	if err != nil {
		n.sayFull()
		return nil, err
	}
	a := &attempt{stream: stream, answered: make(chan struct{})}
	go func() {
		defer close(a.answered)
		frame, err := stream.Receive()
		a.opened = err == nil && frame.Kind == wire.KindOpened
		n.reached.set(client.To, a.opened)
	}()
	return a, nil
}

// refusedWithin waits so long for the host's answer, and reports whether that was a no.
func (a *attempt) refusedWithin(timeout time.Duration) bool {
	select {
	case <-a.answered:
		return !a.opened
	case <-time.After(timeout):
		return false
	}
}

func (a *attempt) carry(local *net.TCPConn) {
	join(local, a.stream, func() bool {
		<-a.answered
		return a.opened
	})
}
