package link

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/sandbox/sandbox/internal/wire"
)

// maxDials keeps the clients of a published port from taking the streams that tool calls need.
const maxDials = 128

// Dial connects to a port on the container's loopback; the connection has CloseWrite. It waits while maxDials are
// open. If nothing listens there, the error does not wrap ErrLost.
func (l *Link) Dial(ctx context.Context, port int) (net.Conn, error) {
	select {
	case l.dials <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-l.Done():
		return nil, l.Err()
	}
	release := sync.OnceFunc(func() { <-l.dials })
	var reply wire.Reply
	stream, err := l.begin(ctx, wire.Request{Op: wire.OpDial, Port: port}, &reply)
	if err == nil && reply.Error != "" {
		_ = stream.Close()
		err = fmt.Errorf("connect to port %d in the container: %.200s", port, reply.Error)
	}
	if err != nil {
		release()
		return nil, err
	}
	return &dialed{Conn: stream.Conn(), release: release}, nil
}

type dialed struct {
	*wire.Conn
	release func()
}

func (d *dialed) Close() error {
	d.release()
	return d.Conn.Close()
}
