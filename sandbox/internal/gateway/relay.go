package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
)

// A relay's buffer starts small, as most connections carry little, and grows for those that keep it full.
const (
	firstBuffer = 8 << 10
	maxBuffer   = 128 << 10
)

// serverConn is a connection to the target on which a first read is under way, to see who speaks first.
type serverConn struct {
	replayConn
	// spoke closes when that read has returned.
	spoke chan struct{}
}

// readAhead begins that first read.
func readAhead(conn net.Conn) *serverConn {
	s := &serverConn{replayConn: replayConn{Conn: conn}, spoke: make(chan struct{})}
	go func() {
		defer close(s.spoke)
		first := make([]byte, 512)
		n, _ := conn.Read(first) // the next read fails as well
		s.early = first[:n]
	}()
	return s
}

func (s *serverConn) Read(p []byte) (int, error) {
	<-s.spoke
	return s.replayConn.Read(p)
}

// speaksSSH may be called only before the first Read.
func (s *serverConn) speaksSSH() bool {
	select {
	case <-s.spoke:
		return bytes.HasPrefix(s.early, []byte("SSH-"))
	default:
		return false
	}
}

// relay copies both ways until both have ended.
func (f *flow) relay(c *client, server io.ReadWriter) {
	f.relayIf(c, server, func() bool { return true })
}

// relayIf is relay for a client that has yet to be checked. The server's bytes are passed on at once, but the client's
// only after cleared has returned true.
func (f *flow) relayIf(c *client, server io.ReadWriter, cleared func() bool) {
	stop := context.AfterFunc(f.ctx, func() { hangUp(c.Conn) })
	defer stop()
	copyOneWay := func(to io.Writer, from io.Reader) {
		if err := copyGrowing(to, from); err != nil || closeWrite(to) != nil {
			f.cancel()
			return
		}
		go f.endWhenStalled()
	}
	received := make(chan struct{})
	go func() {
		defer close(received)
		copyOneWay(c, server)
	}()
	if cleared() {
		copyOneWay(server, c)
	} else {
		f.cancel()
	}
	<-received
}

// copyGrowing is io.Copy with a buffer that grows from firstBuffer to maxBuffer.
func copyGrowing(to io.Writer, from io.Reader) error {
	buf := make([]byte, firstBuffer)
	for {
		n, err := from.Read(buf)
		if n > 0 {
			if _, err := to.Write(buf[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if n == len(buf) && n < maxBuffer {
			buf = make([]byte, 4*n)
		}
	}
}
