package gateway

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
)

// unknownHost is the host in the record of a client that never named one.
const unknownHost = "(no host)"

// Serve handles one proxy client to its end, and closes it.
func (g *Gateway) Serve(conn net.Conn) {
	defer conn.Close()
	if g.enter() != nil {
		return
	}
	defer g.open.Done()
	defer context.AfterFunc(g.life, func() { conn.Close() })()
	select {
	case g.clients <- struct{}{}:
		defer func() { <-g.clients }()
	default:
		r := refuse(event.ByGuard, "the sandbox has %d connections open already", maxClients)
		r.status = http.StatusServiceUnavailable
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		g.reject("", r).writeHTTP(conn)
		return
	}
	defer hangUp(conn)

	c := newClient(conn)
	c.readWithin(idleTimeout)
	first, err := c.peekPast(0)
	if err != nil {
		return
	}
	if first[0] == socksVersion {
		g.serveSOCKS(c)
	} else if r := g.serveHTTP(c); r != nil {
		r.writeHTTP(c)
	}
}

// reject records the refusal of a client that has no target.
func (g *Gateway) reject(protocol string, r *refusal) *refusal {
	g.records.record(event.Network{Host: unknownHost, Protocol: protocol, By: r.by, Reason: r.reason})
	return r
}

// serveHTTP serves requests for whole URLs, each decided by its own host, until a CONNECT turns the connection into a
// tunnel. A refusal that it returns has been recorded, and is for the caller to send.
func (g *Gateway) serveHTTP(c *client) *refusal {
	var fw *forwarder
	closeForwarder := func() {
		if fw != nil {
			fw.close()
			fw = nil
		}
	}
	defer closeForwarder()
	for {
		req, r := c.readRequest()
		if r != nil {
			return g.reject(protocolHTTP, r)
		}
		if req.Method == http.MethodConnect {
			closeForwarder()
			return g.serveConnect(c, req.RequestURI)
		}
		t, r := proxyTarget(req)
		if r != nil {
			g.scanner.search([]byte(req.RequestURI), event.Decoy{Process: c.caller, Host: unknownHost})
			return g.reject(protocolHTTP, r)
		}
		if fw == nil || fw.flow.target != t || fw.scheme != req.URL.Scheme {
			closeForwarder()
			f, r := g.admit(g.life, t, protocolHTTP, req.URL.Scheme, c.caller, c.await)
			if r != nil {
				return r
			}
			if f.answered {
				req.Close = true
				f.answerItself(c, req, req.URL.Scheme)
				return nil
			}
			fw = newForwarder(f, req.URL.Scheme, nil)
		}
		fw.flow.searchRequest(c, req, fw.scheme)
		if more, r := fw.exchange(c, req); !more {
			return r
		}
	}
}

func proxyTarget(req *http.Request) (hostrule.Target, *refusal) {
	port := defaultPort(req.URL.Scheme)
	if port == 0 {
		return hostrule.Target{}, malformed("the gateway is a proxy, and takes only whole http: and https: URLs")
	}
	return parseTarget(req.URL.Host, port)
}

func parseTarget(hostport string, defaultPort uint16) (hostrule.Target, *refusal) {
	t, err := hostrule.ParseTarget(hostport, defaultPort)
	if err != nil {
		return t, malformed("%.80q is not a host: %v", hostport, err)
	}
	return t, nil
}

func defaultPort(scheme string) uint16 {
	switch scheme {
	case "http":
		return 80
	case "https":
		return 443
	}
	return 0
}

func (g *Gateway) serveConnect(c *client, hostport string) *refusal {
	t, r := parseTarget(hostport, 0)
	if r != nil {
		g.scanner.search([]byte(hostport), event.Decoy{Process: c.caller, Host: unknownHost})
		return g.reject(protocolConnect, r)
	}
	return g.tunnel(c, t, protocolConnect, func(w io.Writer) error {
		_, err := io.WriteString(w, "HTTP/1.1 200 Connection established\r\n\r\n")
		return err
	})
}
