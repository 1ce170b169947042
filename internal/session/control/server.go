package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
)

// closeGrace is how long a client has to read its answer once the server closes.
const closeGrace = time.Second

// Handlers are what a session does for other processes. Each may be called from many goroutines.
type Handlers struct {
	Allow func(ctx context.Context, host string) error
	// Stop makes the session wind down, and does not wait for that.
	Stop func() error
	// Exec is [wire.Runner]'s. What the user should hear of meanwhile goes to events, which never blocks, and which must
	// not be called once Exec has returned.
	Exec func(ctx context.Context, cmd wire.Command, events event.Sink) (int, error)
	// Questions are put to the terminals that attach.
	Questions *Questions
}

// Server answers on a session's socket.
type Server struct {
	handlers Handlers
	socket   string
	listener *net.UnixListener
	// life ends, by end, when the server closes.
	life    context.Context
	end     context.CancelFunc
	serving sync.WaitGroup
}

// Listen serves the socket of a session that this process has open. It replaces one that a dead process left.
func Listen(paths session.Paths, handlers Handlers) (*Server, error) {
	s := &Server{handlers: handlers, socket: paths.Socket()}
	if err := os.Remove(s.socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	err := withAddress(s.socket, func(address string) (err error) {
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address})
		return err
	})
	if err != nil {
		return nil, err
	}
	// The address may be a temporary path, which could lead to another file by the time that the listener closes.
	s.listener.SetUnlinkOnClose(false)
	// Until now the mode of the session's folder has kept other users out.
	if err := os.Chmod(s.socket, 0o600); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.serving.Go(s.accept)
	return s, nil
}

// Close ends every request and removes the socket. Call it before the session's lock is let go. It can be called
// twice, and on nil.
func (s *Server) Close() {
	if s == nil {
		return
	}
	if err := s.listener.Close(); err != nil {
		return // It has been closed before.
	}
	_ = os.Remove(s.socket) // The next holder replaces one that stays.
	s.end()
	s.serving.Wait()
}

func (s *Server) accept() {
	for {
		c, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(100 * time.Millisecond) // The process has no descriptor to spare, for now.
		default:
			s.serving.Go(func() { s.serve(newConn(c)) })
		}
	}
}

func (s *Server) serve(c *conn) {
	defer c.Close()
	// No client may keep the server from closing, by sending nothing or by not reading.
	stop := context.AfterFunc(s.life, func() {
		_ = c.SetReadDeadline(time.Now())
		_ = c.SetWriteDeadline(time.Now().Add(closeGrace))
	})
	defer stop()
	request, err := c.receive()
	if err != nil {
		return
	}
	var status int
	switch request.Op {
	case opAllow:
		err = s.handlers.Allow(s.life, request.Host)
	case opStop:
		err = s.handlers.Stop()
	case opExec:
		status, err = s.exec(c, request)
	case opAttach:
		s.handlers.Questions.serve(s.life, c)
	default:
		err = fault.New(fault.Failed, fmt.Errorf("the session's process does not know the request %q", request.Op),
			"An older release of sandbox started it.")
	}
	_ = c.send(message{Op: opDone, Status: status, Failure: failureOf(err)}) // The client may have gone.
}
