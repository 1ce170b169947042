package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
)

// The protocols of a record.
const (
	protocolHTTP    = "http"
	protocolConnect = "connect"
	protocolSOCKS   = "socks5"
	protocolMCP     = "mcp"
	protocolTCP     = "tcp" // a connection that was made without the proxy
)

// flow is one client's allowed traffic with one target. It ends in one record, or two if it is refused midway.
type flow struct {
	g        *Gateway
	target   hostrule.Target
	protocol string
	caller   event.Caller
	permit
	// answered marks a flow that is not allowed, and whose server the gateway plays. It has no way to the target.
	answered bool
	// rules are the target's own, if it has any.
	rules []hostrule.RequestRule
	// apis are those that the target serves.
	apis []api
	// via is the host's own proxy for the target. If it is nil, the gateway dials addrs, which have been checked.
	via   *url.URL
	addrs []netip.Addr

	// ctx's end closes the flow's connections to the target.
	ctx            context.Context
	cancel         context.CancelFunc
	sent, received atomic.Int64
	recorded       sync.Once
}

// admit is the one way to a flow: it decides on the name, then checks the addresses. A refusal is recorded.
// The scheme picks among the host's own proxies.
func (g *Gateway) admit(ctx context.Context, t hostrule.Target, protocol, scheme string, caller event.Caller, await waiter) (*flow, *refusal) {
	f := &flow{g: g, target: t, protocol: protocol, caller: caller, rules: g.policy.rulesFor(t), apis: g.policy.apisFor(t)}
	f.ctx, f.cancel = context.WithCancel(g.life)
	f.search([]byte(t.Host))
	var r *refusal
	f.permit, r = g.decide(ctx, t, await)
	if r != nil && g.answersAll {
		f.answered = true
		// This uses up the flow's one record. Each thing that the client sends gets a record of its own instead.
		f.recorded.Do(f.cancel)
		return f, nil
	}
	if r == nil {
		f.via = g.network.proxyFor(scheme, t)
		f.addrs, r = g.resolve(ctx, t, f.via != nil)
	}
	if r != nil {
		return nil, f.fail(r)
	}
	// @downloads takes nothing away: what mode public allows in full is not held to fetching.
	if f.fetchOnly && g.openToAll(t, f.addrs) {
		f.permit = permit{by: event.ByProfile}
	}
	g.records.announce(f.identify(event.Network{Allowed: true, By: f.by, Opening: true}))
	return f, nil
}

// connect opens a connection to the target.
func (f *flow) connect(ctx context.Context) (net.Conn, error) {
	if f.answered {
		return nil, errors.New("it is not allowed")
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if f.via == nil {
		return f.adopt(f.g.network.dialAny(ctx, f.addrs, f.target.Port))
	}
	conn, err := f.adopt(f.g.dialThrough(ctx, f.via, f.target))
	if err != nil {
		return nil, fmt.Errorf("the host's proxy failed: %w", err)
	}
	return conn, nil
}

// adopt has a new connection counted, and closed with the flow.
func (f *flow) adopt(conn net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return &countedConn{Conn: conn, flow: f, release: context.AfterFunc(f.ctx, func() { conn.Close() })}, nil
}

// endWhenStalled ends the flow once no byte has moved for stallTimeout. It is for a flow of which one side has finished
// sending. A peer that waits for the rest looks the same as one that is gone, so only silence tells them apart.
func (f *flow) endWhenStalled() {
	moved := func() int64 { return f.sent.Load() + f.received.Load() }
	for {
		before := moved()
		select {
		case <-f.ctx.Done():
			return
		case <-time.After(stallTimeout):
		}
		if moved() == before {
			f.cancel()
			return
		}
	}
}

// end closes and records the flow, unless that has been done.
func (f *flow) end() { f.finish(event.Network{Allowed: true, By: f.by}) }

// fail ends the flow with r, which it returns for the client.
func (f *flow) fail(r *refusal) *refusal {
	if r.status == http.StatusBadGateway {
		f.finish(event.Network{Allowed: true, By: f.by, Reason: r.reason})
	} else {
		r.command = allowCommand(r.flag, f.g.session)
		f.finish(event.Network{By: r.by, Reason: r.reason, Flag: r.flag, Command: r.command, Method: r.method, URL: r.url})
	}
	return r
}

// finish closes the flow and records it with the verdict in n. Only the first call counts.
func (f *flow) finish(n event.Network) {
	f.recorded.Do(func() {
		f.cancel()
		sent, received := f.sent.Load(), f.received.Load()
		if !n.Allowed && sent > 0 {
			// What went out before the refusal gets a record of its own, as allowed. Otherwise a client could end with a
			// bad request, and have all that it sent pass for refused.
			f.g.records.record(f.identify(event.Network{Allowed: true, By: f.by, Sent: sent, Received: received}))
		} else {
			n.Sent, n.Received = sent, received
		}
		f.g.records.record(f.identify(n))
	})
}

// identify adds the flow's host, protocol and program to a record.
func (f *flow) identify(n event.Network) event.Network {
	n.Host = f.target.String()
	n.Protocol = f.protocol
	n.Process = f.caller
	return n
}

// urlHost returns the target as a URL of that scheme spells it: without the port, if that is the default one.
func (f *flow) urlHost(scheme string) string {
	return strings.TrimSuffix(f.target.String(), ":"+strconv.Itoa(int(defaultPort(scheme))))
}

// countedConn is a connection to the target that adds its bytes to the flow's totals.
type countedConn struct {
	net.Conn
	flow *flow
	// release keeps the flow's end from closing the connection.
	release func() bool
}

func (c *countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.flow.received.Add(int64(n))
	return n, err
}

// Write counts first, since the answer may end the flow before the write returns.
func (c *countedConn) Write(p []byte) (int, error) {
	c.flow.sent.Add(int64(len(p)))
	n, err := c.Conn.Write(p)
	c.flow.sent.Add(int64(n - len(p))) // This takes back what was not written.
	return n, err
}

func (c *countedConn) CloseWrite() error { return closeWrite(c.Conn) }

func (c *countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
