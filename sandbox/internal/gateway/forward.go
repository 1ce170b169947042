package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/sandbox/internal/gateway/broker"
)

// forwarder sends one client's HTTP requests to a flow's target. Each is parsed and written anew, so the server cannot
// read it differently than the gateway did.
type forwarder struct {
	flow      *flow
	scheme    string
	transport http.RoundTripper
	closeIdle func()
}

// newForwarder uses first, if it is not nil, before it opens any connection.
func newForwarder(f *flow, scheme string, first net.Conn) *forwarder {
	ready := make(chan net.Conn, 1)
	if first != nil {
		ready <- first
	}
	t := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			select {
			case conn := <-ready:
				return conn, nil
			default:
				return f.connect(f.ctx)
			}
		},
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxReplyHead,
		TLSHandshakeTimeout:    dialTimeout,
		ResponseHeaderTimeout:  replyTimeout,
	}
	// Company proxies often refuse a tunnel to port 80, so a plain request goes to them as it came to us.
	asProxyRequest := f.via != nil && first == nil && scheme == "http"
	if asProxyRequest {
		t.Proxy = http.ProxyURL(f.via)
		t.DialContext = func(_ context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(f.ctx, dialTimeout)
			defer cancel()
			return f.adopt(f.g.network.dial(ctx, network, address))
		}
	}
	if scheme == "https" || (asProxyRequest && f.via.Scheme == "https") {
		t.TLSClientConfig = &tls.Config{RootCAs: f.g.trust.pool()}
	}
	fw := &forwarder{flow: f, scheme: scheme, transport: t, closeIdle: t.CloseIdleConnections}
	if asProxyRequest && f.via.User != nil {
		fw.transport = broker.HideLogin(t, f.via.User)
	}
	return fw
}

func (fw *forwarder) close() {
	fw.flow.end()
	fw.closeIdle()
}

// exchange forwards a request and its response, and reports whether the first byte of another request has arrived.
// A refusal is recorded, and is for the caller to send.
func (fw *forwarder) exchange(c *client, req *http.Request) (more bool, _ *refusal) {
	f := fw.flow
	if r := f.screen(req, fw.scheme); r != nil {
		return false, f.fail(r)
	}
	upgrade := wantsUpgrade(req)
	out, body := fw.outgoing(req, upgrade)
	if expectsContinue(req) {
		c.sendContinue()
	}
	next := make(chan error, 1)
	if !upgrade {
		go func() { next <- f.awaitNext(c, body) }()
	}

	resp, err := fw.roundTrip(out)
	if errors.Is(err, broker.ErrUnreadable) {
		return false, f.fail(refuse(event.ByGuard, "the response of %s is refused: %v", f.target, err))
	}
	if err != nil {
		return false, f.fail(unreachable(f.target, cause(err)))
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusSwitchingProtocols {
		server, ok := resp.Body.(io.ReadWriter)
		if !ok || !upgrade {
			return false, f.fail(unreachable(f.target, errors.New("it switched protocols unasked")))
		}
		if writeHead(c, resp) == nil {
			f.relay(c, server)
		}
		return false, nil
	}
	last := req.Close || !req.ProtoAtLeast(1, 1) || upgrade || !body.finished()
	if err := writeResponse(c, req, resp, last); err != nil || last {
		return false, nil
	}
	c.readWithin(idleTimeout)
	return <-next == nil, nil
}

// roundTrip gets the response to a request that has passed screen. No request leaves the gateway in any other place.
func (fw *forwarder) roundTrip(out *http.Request) (*http.Response, error) {
	f := fw.flow
	if f.g.broker.Covers(f.target) {
		return f.g.broker.RoundTrip(fw.transport, f.target, out)
	}
	return fw.transport.RoundTrip(out)
}

// awaitNext waits for what follows a request: the next one, or the client's end.
func (f *flow) awaitNext(c *client, body *requestBody) error {
	select {
	case <-body.done:
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
	_, err := c.peekPast(0)
	if err != nil {
		go f.endWhenStalled()
	}
	return err
}

// outgoing makes the request for the server. Its Host is the target that was allowed, whatever the client wrote.
func (fw *forwarder) outgoing(req *http.Request, upgrade bool) (*http.Request, *requestBody) {
	u := &url.URL{
		Scheme: fw.scheme, Host: fw.flow.urlHost(fw.scheme),
		Path: req.URL.Path, RawPath: req.URL.RawPath, RawQuery: req.URL.RawQuery, ForceQuery: req.URL.ForceQuery,
	}
	out := &http.Request{Method: req.Method, URL: u, Header: endToEnd(req.Header), ContentLength: req.ContentLength}
	out.Header.Del("Expect")
	if out.Header.Get("User-Agent") == "" {
		out.Header.Set("User-Agent", "") // or Go adds its own
	}
	if upgrade {
		out.Header.Set("Connection", "Upgrade")
		out.Header.Set("Upgrade", req.Header.Get("Upgrade"))
	}
	body := newRequestBody(req.Body)
	if req.ContentLength == 0 {
		body.finish()
	} else {
		out.Body = io.NopCloser(body)
	}
	return out.WithContext(fw.flow.ctx), body
}
