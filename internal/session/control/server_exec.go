package control

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
)

// maxQueued bounds the events, signals and sizes that wait their turn. More are dropped.
const maxQueued = 64

// joined is the holder's side of a command that another process runs.
type joined struct {
	conn           *conn
	stdin          remoteInput
	stdout, stderr remoteOutput
	signals        chan syscall.Signal
	sizes          chan wire.Size
}

// exec runs a client's command, and kills it if the client goes.
func (s *Server) exec(c *conn, request message) (int, error) {
	ctx, kill := context.WithCancel(s.life)
	defer kill()
	j := &joined{
		conn:    c,
		stdin:   remoteInput{conn: c, ended: ctx.Done(), pieces: make(chan []byte, 1)},
		stdout:  remoteOutput{conn: c, stream: event.Stdout},
		stderr:  remoteOutput{conn: c, stream: event.Stderr},
		signals: make(chan syscall.Signal, maxQueued),
		sizes:   make(chan wire.Size, maxQueued),
	}
	cmd := wire.Command{Argv: request.Argv, Dir: request.Dir, Env: request.Env, Stdout: &j.stdout, Stderr: &j.stderr, Signals: j.signals}
	if request.HasInput {
		cmd.Stdin = &j.stdin
	}
	if request.Size != nil {
		cmd.Terminal = &wire.Terminal{Size: *request.Size, Resize: j.sizes}
	}
	go func() {
		defer kill()
		j.listen()
	}()
	events := make(chan event.Event, maxQueued)
	var sending sync.WaitGroup
	sending.Go(func() {
		for e := range events {
			_ = c.send(message{Op: opEvent, Event: e}) // listen notices a client that has gone.
		}
	})
	status, err := s.handlers.Exec(ctx, cmd, func(e event.Event) { offer(events, e) })
	close(events)
	sending.Wait()
	return status, err
}

// listen returns when the client has gone. It never blocks on anything else, so it always notices.
func (j *joined) listen() {
	for {
		m, err := j.conn.receive()
		switch {
		case err != nil:
			return
		case m.Op == opInput:
			offer(j.stdin.pieces, m.Data)
		case m.Op == opSignal:
			offer(j.signals, m.Signal)
		case m.Op == opResize && m.Size != nil:
			offer(j.sizes, *m.Size)
		case m.Op == opUnread && m.Stream == event.Stdout:
			j.stdout.unread.Store(true)
		case m.Op == opUnread:
			j.stderr.unread.Store(true)
		}
	}
}

// offer drops the value if the channel is full.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// remoteInput asks the client for one piece at a time.
type remoteInput struct {
	conn   *conn
	ended  <-chan struct{}
	pieces chan []byte
	rest   []byte
}

func (r *remoteInput) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		if err := r.conn.send(message{Op: opWantInput}); err != nil {
			return 0, err
		}
		select {
		case r.rest = <-r.pieces:
		case <-r.ended:
		}
	}
	if len(r.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// remoteOutput is one of the client's two outputs.
type remoteOutput struct {
	conn   *conn
	stream event.Stream
	unread atomic.Bool
}

func (w *remoteOutput) Write(p []byte) (int, error) {
	if w.unread.Load() {
		return 0, syscall.EPIPE
	}
	if err := w.conn.send(message{Op: opOutput, Stream: w.stream, Data: p}); err != nil {
		return 0, err
	}
	return len(p), nil
}
