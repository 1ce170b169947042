package gateway

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
)

// Dial connects the host's own MCP client, under the same policy, questions and record as the container. A loopback
// target that no entry names is decided as that port of host.sandbox.internal. No credential is brokered, and
// since its requests are not read, a host that takes only some is refused.
func (g *Gateway) Dial(ctx context.Context, hostport string) (net.Conn, error) {
	t, err := hostrule.ParseTarget(hostport, 0)
	if err != nil {
		return nil, fmt.Errorf("connect to %q: %w", hostport, err)
	}
	_, named := g.policy.named(t)
	isLoopback := t.Host == localhost || t.Host == "127.0.0.1" || t.Host == "::1"
	if isLoopback && !named && !g.policy.denied(t) {
		t.Host = hostrule.Loopback
	}
	if err := g.enter(); err != nil {
		return nil, err
	}
	defer g.open.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.life, cancel)()

	// There is no client to watch here: a caller that gives up ends ctx.
	await := func(ctx context.Context, wait func(context.Context)) { wait(ctx) }
	f, r := g.admit(ctx, t, protocolMCP, "https", event.Caller{}, await)
	if r != nil {
		return nil, r
	}
	if len(f.rules) > 0 {
		return nil, f.fail(refuse(event.ByProfile, "%s has network.rules, which cannot be applied to a remote MCP server", t))
	}
	if f.fetchOnly {
		return nil, f.fail(f.notAFetch("MCP"))
	}
	conn, err := f.connect(ctx)
	if err != nil {
		return nil, f.fail(unreachable(t, err))
	}
	g.open.Add(1)
	end := sync.OnceFunc(func() {
		f.end()
		g.open.Done()
	})
	context.AfterFunc(f.ctx, end)
	return &hostConn{Conn: conn, end: end}, nil
}

// hostConn is recorded when it is closed.
type hostConn struct {
	net.Conn
	end func()
}

func (c *hostConn) Close() error {
	defer c.end()
	return c.Conn.Close()
}
