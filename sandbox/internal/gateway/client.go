package gateway

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
)

// client is a connection from the container. Its buffer is the bound on what is read before a decision.
type client struct {
	net.Conn
	in *bufio.Reader
	// caller is the program that made it, if the connection has a Caller method to say so.
	caller event.Caller
}

func newClient(conn net.Conn) *client {
	c := &client{Conn: conn, in: bufio.NewReaderSize(conn, maxHead)}
	if known, ok := conn.(interface{ Caller() event.Caller }); ok {
		c.caller = known.Caller()
	}
	return c
}

func (c *client) Read(p []byte) (int, error) { return c.in.Read(p) }
func (c *client) CloseWrite() error          { return closeWrite(c.Conn) }

// readWithin bounds the reads that follow, and any under way; zero lifts the bound. It can fail only on a closed
// connection, which the next read reports.
func (c *client) readWithin(d time.Duration) {
	var deadline time.Time
	if d != 0 {
		deadline = time.Now().Add(d)
	}
	_ = c.SetReadDeadline(deadline)
}

// peekPast returns all that has arrived, once that is more than n bytes, and consumes nothing.
func (c *client) peekPast(n int) ([]byte, error) {
	if _, err := c.in.Peek(n + 1); err != nil {
		return nil, err
	}
	return c.in.Peek(c.in.Buffered())
}

// await is the client's [waiter]. It notices that the client has gone by reading ahead into the buffer.
func (c *client) await(ctx context.Context, wait func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		var err error
		for err == nil {
			_, err = c.peekPast(c.in.Buffered())
		}
		// With a full buffer we cannot tell whether the client is still there, and assume that it is.
		if !errors.Is(err, bufio.ErrBufferFull) {
			cancel()
		}
	}()
	wait(ctx)
	c.readWithin(-time.Second) // A deadline in the past ends the read that is under way.
	<-watched
	c.readWithin(0)
}

// readRequest reads a request's head. Its first byte must have arrived, since the time limit counts from there.
func (c *client) readRequest() (*http.Request, *refusal) {
	c.readWithin(headTimeout)
	defer c.readWithin(0)
	if r := c.awaitHead(); r != nil {
		return nil, r
	}
	req, err := http.ReadRequest(c.in)
	if err != nil {
		return nil, malformed("the request is not valid HTTP")
	}
	return req, nil
}

// awaitHead returns when a whole head is in the buffer, or as soon as it is clear that none will be.
func (c *client) awaitHead() *refusal {
	// seen counts the bytes that have been looked at, and start is where the current line begins.
	var seen, start, lines int
	for {
		data, err := c.peekPast(seen)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			return malformed("the request's head is over %d KiB", maxHead>>10)
		case os.IsTimeout(err):
			return malformed("the request's head did not arrive within %s", headTimeout)
		case err != nil:
			return malformed("the request ends in its head")
		case data[0] < 'A' || data[0] > 'Z':
			return malformed("the gateway speaks HTTP/1.1, CONNECT and SOCKS5, and this is none of them")
		}
		for ; seen < len(data); seen++ {
			if data[seen] != '\n' {
				continue
			}
			line := bytes.TrimSuffix(data[start:seen], []byte("\r"))
			start = seen + 1
			lines++
			switch {
			case len(line) == 0:
				return nil
			case lines == 1 && !bytes.HasSuffix(line, []byte(" HTTP/1.1")) && !bytes.HasSuffix(line, []byte(" HTTP/1.0")):
				return malformed("the request is not HTTP/1.0 or HTTP/1.1")
			case lines > 1+maxHeaderLines:
				return malformed("the request has over %d headers", maxHeaderLines)
			}
		}
	}
}

// expectsContinue reports whether the client waits for a go-ahead before it sends the request's body.
func expectsContinue(req *http.Request) bool {
	return strings.EqualFold(req.Header.Get("Expect"), "100-continue") && req.ProtoAtLeast(1, 1)
}

// sendContinue gives that go-ahead. If the client has gone, the read of its body says so.
func (c *client) sendContinue() { _, _ = io.WriteString(c, "HTTP/1.1 100 Continue\r\n\r\n") }

// hangUp closes a connection so that the last answer still arrives. A close with unread bytes would reset the
// connection, and the client might lose that answer. So it reads on for a moment first.
func hangUp(conn net.Conn) {
	const maxDrained = 1 << 20
	if conn.SetDeadline(time.Now().Add(time.Second)) == nil && closeWrite(conn) == nil {
		_, _ = io.CopyN(io.Discard, conn, maxDrained)
	}
	conn.Close()
}

// closeWrite tells the peer that nothing more will come.
func closeWrite(conn io.Writer) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
