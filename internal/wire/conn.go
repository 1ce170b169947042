package wire

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Conn is a stream used as a TCP connection is: bytes, deadlines and half-close.
type Conn struct {
	stream *Stream

	readMu    sync.Mutex
	remaining int  // bytes of the current frame that have not been read
	ended     bool // the peer has sent KindEnd

	writeMu sync.Mutex
	out     Frames
	sentEnd atomic.Bool
}

// Conn gives the rest of the stream over to bytes.
func (s *Stream) Conn() *Conn { return &Conn{stream: s} }

func (c *Conn) Read(p []byte) (int, error) {
	c.readMu.Lock()
	defer c.readMu.Unlock()
	if c.stream.closed.Load() {
		return 0, net.ErrClosed
	}
	for c.remaining == 0 {
		if c.ended {
			return 0, io.EOF
		}
		kind, size, err := readHeader(c.stream.in)
		if err != nil {
			return 0, err
		}
		hasData := kind == KindData && size > 0
		if !hasData && kind != KindEnd {
			err := Frame{Kind: kind}.Unexpected()
			c.stream.session.Fail(err)
			return 0, err
		}
		c.remaining, c.ended = size, kind == KindEnd
	}
	n, err := c.stream.in.Read(p[:min(len(p), c.remaining)])
	c.remaining -= n
	return n, cutShort(err)
}

func (c *Conn) Write(p []byte) (int, error) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	if c.sentEnd.Load() {
		return 0, syscall.EPIPE
	}
	for sent := 0; sent < len(p); sent += MaxData {
		c.out = c.out[:0].Add(KindData, p[sent:min(sent+MaxData, len(p))])
		if err := c.stream.Send(c.out); err != nil {
			return sent, err
		}
	}
	return len(p), nil
}

// CloseWrite gives the peer an end of file, and leaves the other direction open.
func (c *Conn) CloseWrite() error {
	if c.sentEnd.Swap(true) {
		return nil
	}
	return c.stream.Send(Frames{}.Add(KindEnd))
}

// Close ends both directions; the peer's writes fail from then on.
func (c *Conn) Close() error { return c.stream.Close() }

// LocalAddr is a placeholder.
func (c *Conn) LocalAddr() net.Addr { return c.stream.raw.LocalAddr() }

// RemoteAddr is a placeholder.
func (c *Conn) RemoteAddr() net.Addr { return c.stream.raw.RemoteAddr() }

// SetDeadline is as for any net.Conn.
func (c *Conn) SetDeadline(t time.Time) error {
	defer c.stream.interrupt()
	return c.stream.raw.SetDeadline(t)
}

// SetReadDeadline is as for any net.Conn.
func (c *Conn) SetReadDeadline(t time.Time) error {
	defer c.stream.interrupt()
	return c.stream.raw.SetReadDeadline(t)
}

// SetWriteDeadline is as for any net.Conn, but a write that it cuts short is the last.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	defer c.stream.interrupt()
	return c.stream.raw.SetWriteDeadline(t)
}
