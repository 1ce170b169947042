package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
)

// slowestByte is the time that a transfer may take for each byte, on top of the time for an answer. It comes to 8 KiB a second.
const slowestByte = time.Second / (8 << 10)

// monitoredConn is a connection whose silence is noticed.
type monitoredConn struct {
	*wire.Listener
	io.WriteCloser
	transparent bool
}

func (c monitoredConn) Transparent() bool { return c.transparent }

// OpenRemote is Open for a guest that was started with [wire.HeartbeatFlag] and this timeout. It keeps that guest
// alive, and ends the link when the guest has been silent for as long.
func OpenRemote(ctx context.Context, conn io.ReadWriteCloser, setup wire.Setup, h Handlers, timeout time.Duration) (*Link, wire.Hello, error) {
	c := monitoredConn{Listener: &wire.Listener{Reader: conn}, WriteCloser: conn}
	if t, tells := conn.(interface{ Transparent() bool }); tells {
		c.transparent = t.Transparent()
	}
	l, hello, err := Open(ctx, c, setup, h)
	if err != nil {
		return nil, hello, err
	}
	l.loops.Go(func() { l.session.Fail(l.beat(timeout / wire.BeatsPerTimeout)) })
	l.loops.Go(func() {
		if c.AwaitSilence(timeout, l.Done()) {
			l.session.Fail(fmt.Errorf("nothing came from it for %s", timeout))
		}
	})
	return l, hello, nil
}

// beat sends the guest a byte at every interval, until the link ends or a write fails.
func (l *Link) beat(interval time.Duration) error {
	request, err := encode(wire.Request{Op: wire.OpHeartbeat})
	if err != nil {
		return err
	}
	stream, err := l.send(context.Background(), request)
	if err != nil {
		return err
	}
	defer stream.Close()
	conn := stream.Conn()
	go io.Copy(io.Discard, conn) //nolint:errcheck // That the answers arrive is all that counts.
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-l.Done():
			return l.session.Err()
		case <-ticker.C:
		}
		if _, err := conn.Write([]byte{0}); err != nil {
			return err
		}
	}
}

// Transfer runs OpList, OpPush or OpPull. Any error of use ends the link, since the two sides then disagree about the files.
func (l *Link) Transfer(ctx context.Context, request wire.Request, use func(*wire.Transfer) error) error {
	frames, err := encode(request)
	if err != nil {
		return err
	}
	return l.exchange(ctx, frames, 0, func(stream *wire.Stream) error {
		err := use(wire.NewTransfer(&pacedConn{conn: stream.Conn(), allowed: l.timeouts.answer}))
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return errSilent
		}
		return err
	})
}

// pacedConn is a connection that fails when its peer drags a transfer out. Only the time spent waiting for the peer counts.
type pacedConn struct {
	conn *wire.Conn
	// allowed is how much longer the peer may keep us waiting. Waiting uses it up, and each byte adds to it.
	allowed time.Duration
}

func (p *pacedConn) Read(data []byte) (int, error)  { return p.move(data, p.conn.Read) }
func (p *pacedConn) Write(data []byte) (int, error) { return p.move(data, p.conn.Write) }

func (p *pacedConn) move(data []byte, call func([]byte) (int, error)) (int, error) {
	const maxAllowed = 10 * time.Minute
	began := time.Now()
	_ = p.conn.SetDeadline(began.Add(p.allowed)) // It never fails.
	n, err := call(data)
	p.allowed = min(p.allowed-time.Since(began)+time.Duration(n)*slowestByte, maxAllowed)
	return n, err
}

// Survey returns the greeting anew, for when the workspace's files have arrived.
func (l *Link) Survey(ctx context.Context) (hello wire.Hello, err error) {
	err = l.ask(ctx, wire.Request{Op: wire.OpSurvey}, &hello)
	return hello, err
}
