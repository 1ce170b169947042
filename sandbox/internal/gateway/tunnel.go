package gateway

import (
	"cmp"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
)

// tunnel serves a CONNECT or SOCKS5 request. It returns a recorded refusal if it did not get as far as accept.
func (g *Gateway) tunnel(c *client, t hostrule.Target, protocol string, accept func(io.Writer) error) *refusal {
	f, r := g.admit(g.life, t, protocol, "https", c.caller, c.await)
	if r != nil {
		return r
	}
	defer f.end()
	if f.answered {
		_ = accept(c) // A client that has gone is recorded as one that sent nothing.
		f.playServer(c, "http")
		return nil
	}
	conn, err := f.connect(f.ctx)
	if err != nil {
		return f.fail(unreachable(t, err))
	}
	if accept(c) == nil {
		f.carry(c, readAhead(conn))
	}
	return nil
}

// carry looks at how a tunnel opens, and gives it the checks that its protocol allows.
func (f *flow) carry(c *client, server *serverConn) {
	terminated := f.terminated()
	// On the web's ports one address serves many sites, so the name is checked in whatever is spoken there.
	strict := terminated || f.target.Port == 80 || f.target.Port == 443

	c.readWithin(idleTimeout)
	opened := make(chan opening, 1)
	go func() { opened <- c.opening(strict) }()
	var o opening
	select {
	case o = <-opened:
	case <-server.spoke:
		// The server speaks first, as in SMTP or SSH, and its client may be waiting for that. So its words are passed
		// on, while the client's are still checked when they come.
		if !terminated && (!strict || server.speaksSSH()) {
			c.readWithin(0)
			f.relayIf(c, server, func() bool { return f.checkOpening(c, <-opened) })
			return
		}
		o = <-opened
	}
	c.readWithin(0)

	switch {
	case o.kind == opensTLS && terminated:
		if f.checkOpening(c, o) {
			f.terminate(c, server)
		}
	case o.kind == opensSSH && strict:
		// "SSH-2.0-x / HTTP/1.1" is also an HTTP request. So the client is believed only if the server speaks SSH too.
		select {
		case <-server.spoke:
		case <-time.After(headTimeout):
		}
		if terminated || !server.speaksSSH() {
			f.fail(refuse(event.ByGuard, "%s does not take SSH", f.target)).writeHTTP(c)
			return
		}
		f.relay(c, server)
	case o.kind == opensHTTP:
		f.serveRequests(c, "http", server)
	case f.checkOpening(c, o):
		f.relay(c, server)
	}
}

// checkOpening reports whether a tunnel may go on after this opening. It refuses a TLS hello for another host than the flow's.
func (f *flow) checkOpening(c *client, o opening) bool {
	if o.kind != opensTLS {
		return o.kind != opensNever
	}
	_, isAddr := f.target.Addr()
	name, err := hostrule.Normalize(o.serverName)
	switch {
	case o.err != nil:
		_ = f.fail(refuse(event.ByGuard, "the TLS hello for %s is refused: %v", f.target, o.err))
	case err == nil && f.isCalled(name), o.serverName == "" && isAddr:
		return true
	default:
		_ = f.fail(refuse(event.ByGuard, "the TLS server name %.80q is not %s, for which the connection was allowed", o.serverName, f.target.Host))
	}
	// This is a TLS record with the fatal alert access_denied.
	const accessDenied = "\x15\x03\x03\x00\x02\x02\x31"
	_, _ = io.WriteString(c, accessDenied)
	return false
}

// terminate answers the client's TLS itself, to read the requests inside.
func (f *flow) terminate(c *client, server net.Conn) {
	conn := answerTLS(c, f.certificate)
	inner := newClient(conn)
	inner.readWithin(idleTimeout)
	if err := conn.Handshake(); err != nil {
		_ = f.fail(refuse(event.ByGuard, "the gateway has to read the requests to %s, and the program did not accept the session's certificate for it: %v", f.target, cause(err)))
		return
	}
	if _, err := inner.peekPast(0); err == nil {
		f.serveRequests(inner, "https", server)
	}
	_ = conn.CloseWrite()
}

// answerTLS makes the gateway the TLS server of a client. It offers only HTTP/1.1, which is all that it can read.
func answerTLS(c *client, certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)) *tls.Conn {
	return tls.Server(c, &tls.Config{
		GetCertificate:         certificate,
		NextProtos:             []string{"http/1.1"},
		SessionTicketsDisabled: true,
	})
}

// certificate signs for the name in a hello that checkOpening has passed.
func (f *flow) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if hello.ServerName == localhost {
		return f.g.authority.Certificate(hostrule.Target{Host: localhost})
	}
	return f.g.authority.Certificate(f.target)
}

// isCalled reports whether a normalised host names the flow's target. On a forwarded port, a program calls the user's
// machine localhost. That name does no harm in a terminated flow, where the server never sees it.
func (f *flow) isCalled(host string) bool {
	if host == f.target.Host {
		return true
	}
	return host == localhost && f.target.Host == hostrule.Loopback && f.terminated()
}

// serveRequests forwards the requests inside a tunnel, all of which must be for the tunnel's host.
func (f *flow) serveRequests(c *client, scheme string, server net.Conn) {
	fw := newForwarder(f, scheme, server)
	defer fw.close()
	for more := true; more; {
		req, r := c.readRequest()
		if r == nil {
			f.searchRequest(c, req, scheme)
			r = f.checkHost(req)
		}
		if r == nil {
			more, r = fw.exchange(c, req)
		}
		if r != nil {
			f.fail(r).writeHTTP(c)
			return
		}
	}
}

// checkHost refuses a request in a tunnel that is for another host. One with no Host passes, and is given the target's.
func (f *flow) checkHost(req *http.Request) *refusal {
	t, err := hostrule.ParseTarget(cmp.Or(req.Host, f.target.String()), f.target.Port)
	if err != nil || !f.isCalled(t.Host) || t.Port != f.target.Port || req.Method == http.MethodConnect {
		return refuse(event.ByGuard, "the request is for %.80q, and the connection was allowed for %s", req.Host, f.target)
	}
	return nil
}
