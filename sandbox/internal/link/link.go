// Package link is the host's side of the conversation with a guest. It distrusts the guest: every answer is bounded
// in size and time, and one that breaks the protocol ends the link. It cannot know whether an answer is true, and it
// does not escape text for a terminal.
package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
)

// ErrLost is wrapped by the errors of a link that has ended. The container is of no more use.
var ErrLost = errors.New("lost the container")

// Handlers take what the guest sends unasked.
type Handlers struct {
	// Proxy serves a client of the guest's loopback proxy, on a goroutine of its own. The connection is a [Connection],
	// and is closed when Proxy returns.
	Proxy func(net.Conn)
	// Direct is the same for a connection that was made without the proxy.
	Direct func(Connection)
	// Sighted gets what the guest saw under the Setup's Watch.
	Sighted func(wire.Sighting)
	// Sink gets Output and Process events, and Container events of the states log and oom. While it blocks, so do the
	// processes that print. It must not call the Link.
	Sink event.Sink
}

// Link is a connection to one guest. It may be used from many goroutines. A Go error from a method means that the
// container broke, and wraps ErrLost, or that the context ended.
type Link struct {
	session  *wire.Session
	setup    wire.Setup
	handlers Handlers
	timeouts timeouts
	loops    sync.WaitGroup
	dials    chan struct{}
	commands inFlight
	events   eventStream
}

// Open greets the guest at the other end of conn. It owns conn from then on, and closes it on an error.
func Open(ctx context.Context, conn io.ReadWriteCloser, setup wire.Setup, h Handlers) (*Link, wire.Hello, error) {
	return open(ctx, conn, setup, h, timeouts{answer: 5 * time.Minute, stall: time.Minute, grace: 10 * time.Second})
}

func open(ctx context.Context, conn io.ReadWriteCloser, setup wire.Setup, h Handlers, t timeouts) (*Link, wire.Hello, error) {
	l := &Link{session: wire.Host(conn, t.stall), setup: setup, handlers: h, timeouts: t, dials: make(chan struct{}, maxDials)}
	l.loops.Go(l.acceptClients)
	hello, err := l.greet(ctx)
	if err != nil {
		_ = l.Close()
		return nil, wire.Hello{}, err
	}
	l.loops.Go(l.readEvents)
	return l, hello, nil
}

// greet sends the setup and reads the guest's greeting. Their stream stays open, for the guest's events.
func (l *Link) greet(ctx context.Context) (hello wire.Hello, err error) {
	stopOnCancel := context.AfterFunc(ctx, func() { l.session.Fail(ctx.Err()) })
	defer stopOnCancel()
	timeout := time.AfterFunc(l.timeouts.stall, func() { l.session.Fail(errSilent) })
	defer timeout.Stop()
	request, err := encode(wire.Request{Op: wire.OpSetup, Setup: &l.setup})
	if err != nil {
		return hello, err
	}
	l.events.stream, err = l.send(ctx, request)
	if err == nil {
		err = receive(l.events.stream, &hello)
	}
	if err == nil && isImpossible(hello) {
		err = fmt.Errorf("%w: impossible greeting", wire.ErrProtocol)
	}
	return hello, l.failure(ctx, err)
}

func isImpossible(hello wire.Hello) bool {
	limits := hello.Limits
	return len(hello.Shell) > wire.MaxNote || limits.Memory < 0 || limits.CPUs < 0 || limits.PIDs < 0
}

// Done is closed when the link has ended, for whatever reason.
func (l *Link) Done() <-chan struct{} { return l.session.Done() }

// Err says why the link ended, and wraps ErrLost. It is nil until then.
func (l *Link) Err() error {
	if err := l.session.Err(); err != nil {
		// The cause is not wrapped: a caller must not take it for the end of its own context or input.
		return fmt.Errorf("%w: %s", ErrLost, err.Error())
	}
	return nil
}

// Close ends the connection, which makes the guest exit. It can be called twice.
func (l *Link) Close() error {
	err := l.session.Close()
	l.loops.Wait()
	return err
}
