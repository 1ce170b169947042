package gateway

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// This file is the gateway of `sandbox vet`, which plays the server of each host that it would otherwise refuse.
// Nothing here resolves or dials.

const (
	answeredReason = "the gateway answered in its place, and forwarded nothing"
	// listenTime is how long a client that does not speak HTTP is listened to. It may be waiting for the server.
	listenTime = 3 * time.Second
)

// playServer takes what a client sends through a tunnel. scheme is https once the client's TLS has been answered.
func (f *flow) playServer(c *client, scheme string) {
	c.readWithin(listenTime)
	o := c.opening(false)
	switch {
	case o.kind == opensTLS && scheme == "http":
		f.playTLS(c, o.serverName)
	case o.kind == opensHTTP:
		for f.playHTTP(c, scheme) {
			c.readWithin(idleTimeout)
			if _, err := c.peekPast(0); err != nil {
				return
			}
		}
	default:
		f.listenTo(c)
	}
}

func (f *flow) playTLS(c *client, serverName string) {
	f.search([]byte(serverName))
	named := hostrule.Target{Host: cmp.Or(serverName, f.target.Host)}
	conn := answerTLS(c, func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return f.g.authority.Certificate(named) })
	c.readWithin(headTimeout)
	if err := conn.Handshake(); err != nil {
		f.recordAnswer(event.Network{Reason: "the program did not accept the session's certificate, so what it would send is not known"})
		return
	}
	f.playServer(newClient(conn), "https")
	_ = conn.CloseWrite()
}

// playHTTP reads a request and answers it, and reports whether another may follow.
func (f *flow) playHTTP(c *client, scheme string) (more bool) {
	req, r := c.readRequest()
	if r != nil {
		f.listenTo(c)
		return false
	}
	return f.answerItself(c, req, scheme)
}

// answerItself gives a request an empty success, so that the program goes on to show what it does next.
func (f *flow) answerItself(c *client, req *http.Request, scheme string) (more bool) {
	f.searchRequest(c, req, scheme)
	c.readWithin(idleTimeout)
	size, err := io.Copy(io.Discard, req.Body)
	record := event.Network{Method: termtext.Short(req.Method, maxMethod), URL: f.urlOf(req, scheme), Sent: size}
	if size > maxSearched {
		record.Reason = fmt.Sprintf("%s; only the first %d MiB were searched", answeredReason, maxSearched>>20)
	}
	f.recordAnswer(record)
	last := req.Close || !req.ProtoAtLeast(1, 1) || err != nil
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: http.NoBody}
	return writeResponse(c, req, response, last) == nil && !last
}

// listenTo searches what a client sends in a protocol that the gateway does not speak.
func (f *flow) listenTo(c *client) {
	c.readWithin(listenTime)
	data, _ := io.ReadAll(io.LimitReader(c, maxSearched)) // It ends with the time, if not before.
	f.search(data)
	f.recordAnswer(event.Network{Sent: int64(len(data))})
}

func (f *flow) recordAnswer(n event.Network) {
	n = f.identify(n)
	n.By = event.ByGuard
	n.Reason = cmp.Or(n.Reason, answeredReason)
	f.g.records.record(n)
}
