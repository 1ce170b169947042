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

func listen(conn net.Conn) *serverConn {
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

// relay copies both ways until both have ended. Nothing of the client's is sent unless cleared returns true.
func (f *flow) relay(c *client, server io.ReadWriter, cleared func() bool) {
	stop := context.AfterFunc(f.ctx, func() { hangUp(c.Conn) })
	defer stop()
	pour := func(to io.Writer, from io.Reader) {
		if err := copyGrowing(to, from); err != nil || closeWrite(to) != nil {
			f.cancel()
			return
		}
		go f.endWhenStalled()
	}
	received := make(chan struct{})
	go func() {
		defer close(received)
		pour(c, server)
	}()
	if cleared() {
		pour(server, c)
	} else {
		f.cancel()
	}
	<-received
}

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
