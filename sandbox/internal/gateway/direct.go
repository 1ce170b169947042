package gateway

import (
	"context"
	"net"
	"slices"

	"github.com/sandbox/sandbox/internal/hostrule"
)

// Direct is a connection that a program made without the proxy.
type Direct struct {
	Conn net.Conn
	// To is the HOST:PORT that the container says it is for.
	To string
	// Opened tells the program that it is connected. A connection that is closed without it was refused.
	Opened func() error
	// Forwarded lists the ports of this machine that the container knows as ports of its own localhost.
	Forwarded []uint16
}

// ServeDirect handles a connection to its end, as Serve does a tunnel, and closes it.
func (g *Gateway) ServeDirect(d Direct) {
	defer d.Conn.Close()
	if g.enter() != nil {
		return
	}
	defer g.open.Done()
	defer context.AfterFunc(g.life, func() { d.Conn.Close() })()
	defer hangUp(d.Conn)

	t, r := parseTarget(d.To, 0)
	if r != nil {
		_ = g.reject(protocolTCP, r)
		return
	}
	c := newClient(d.Conn)
	f, r := g.admit(g.life, t, protocolTCP, "https", c.caller, c.await)
	if r != nil {
		return
	}
	defer f.end()
	if f.answered {
		_ = d.Opened() // What a program sent before it left is still there to read.
		f.playServer(c, "http")
		return
	}
	server, err := f.connect(f.ctx)
	if err != nil {
		_ = f.fail(unreachable(t, err))
		return
	}
	if d.Opened() != nil {
		return
	}
	// On a forwarded port the program calls the server localhost, so no name inside could pass the checks.
	if t.Host == hostrule.Loopback && slices.Contains(d.Forwarded, t.Port) && !f.terminated() {
		f.relay(c, server)
		return
	}
	f.carry(c, readAhead(server))
}
