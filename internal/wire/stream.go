package wire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
)

// Stream carries frames both ways, with flow control of its own. One goroutine may receive while many send.
type Stream struct {
	session *Session
	raw     *yamux.Stream
	ctx     context.Context
	unwatch func() bool
	closed  atomic.Bool

	in      *bufio.Reader
	payload []byte

	sendMu  sync.Mutex
	sendErr error // a frame that was cut short cannot be followed by another
}

func newStream(ctx context.Context, session *Session, raw *yamux.Stream) *Stream {
	s := &Stream{session: session, raw: raw, ctx: ctx}
	s.in = bufio.NewReaderSize(streamReader{s}, 1024)
	s.unwatch = context.AfterFunc(ctx, s.interrupt)
	return s
}

// Context ends as soon as the peer closes the stream or the session ends, even if frames are still unread.
func (s *Stream) Context() context.Context { return s.ctx }

// interrupt wakes the reads and writes that can no longer succeed.
func (s *Stream) interrupt() {
	past := time.Unix(1, 0)
	if s.closed.Load() || s.session.Err() != nil {
		_ = s.raw.SetDeadline(past)
	} else if s.ctx.Err() != nil {
		_ = s.raw.SetWriteDeadline(past)
	}
}

// explain turns yamux's error into the one that a socket would give.
func (s *Stream) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case s.closed.Load():
		return net.ErrClosed
	case s.session.Err() != nil:
		return s.session.Err()
	case errors.Is(err, yamux.ErrTimeout):
		return os.ErrDeadlineExceeded
	default:
		return err
	}
}

type streamReader struct{ *Stream }

func (r streamReader) Read(p []byte) (int, error) {
	n, err := r.raw.Read(p)
	return n, r.explain(err)
}

// Send writes frames in one piece. It blocks while the peer does not read, and fails once the peer has closed.
func (s *Stream) Send(frames Frames) error {
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	if s.sendErr != nil {
		return s.sendErr
	}
	if s.ctx.Err() != nil || s.closed.Load() {
		return s.explain(syscall.EPIPE)
	}
	n, err := s.raw.Write(frames)
	if err != nil && s.ctx.Err() != nil {
		err = syscall.EPIPE
	}
	err = s.explain(err)
	if n > 0 {
		s.sendErr = err
	}
	return err
}

// Receive returns the next frame, whose payload is valid until the next call. The error is io.EOF if the peer closed
// the stream between frames.
func (s *Stream) Receive() (Frame, error) {
	frame, err := readFrame(s.in, s.payload)
	s.payload = frame.Payload
	return frame, err
}

// Close ends both directions. The peer can still read what was sent. It does not block, and can be called twice.
func (s *Stream) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	s.unwatch()
	s.interrupt()
	go func() {
		_ = s.raw.Close()
		// yamux keeps the stream until the peer closes it too, which a hostile one never does.
		if s.ctx.Err() == nil {
			_, _ = io.Copy(io.Discard, s.raw)
			s.raw.Shrink()
		}
	}()
	return nil
}
