package link

import (
	"context"
	"net"

	"github.com/sandbox/sandbox/internal/wire"
)

// Connection is one that a program made to the proxy, a name, an address or a forwarded port. It has CloseWrite.
type Connection struct {
	*wire.Conn
	// Client is the guest's word, and has not been checked.
	Client wire.Client
	stream *wire.Stream
}

var _ net.Conn = Connection{}

// Opened tells the program that it is connected, and must come before the first Write. To refuse, close without it.
func (c Connection) Opened() error { return c.stream.Send(wire.Frames{}.Add(wire.KindOpened)) }

func (l *Link) acceptClients() {
	for {
		stream, err := l.session.Accept()
		if err != nil {
			return
		}
		go l.serveClient(stream)
	}
}

func (l *Link) serveClient(stream *wire.Stream) {
	defer stream.Close()
	var client wire.Client
	if err := stream.ReceiveClient(&client); err != nil {
		return
	}
	conn := Connection{Conn: stream.Conn(), Client: client, stream: stream}
	isProxy := client.To == wire.Destination{}
	switch {
	case isProxy && l.handlers.Proxy != nil:
		l.handlers.Proxy(conn)
	case !isProxy && l.handlers.Direct != nil:
		l.handlers.Direct(conn)
	}
}

// Expect tells a guest without the filter that programs may now connect to a port.
func (l *Link) Expect(ctx context.Context, port uint16) error {
	return l.ask(ctx, wire.Request{Op: wire.OpExpect, Port: int(port)}, &wire.Reply{})
}

// UseAuthorities tells the guest that processes which start from now on need the authorities of its Setup.
func (l *Link) UseAuthorities(ctx context.Context) error {
	return l.ask(ctx, wire.Request{Op: wire.OpUseAuthorities}, &wire.Reply{})
}
