package gateway

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/profiles"
)

func TestAMalformedRequestIsRefusedWithoutWaitingForMore(t *testing.T) {
	w := newWorld(t, mode(profiles.NetworkPublic))
	const get = "GET http://a.test/ HTTP/1.1\r\n"
	for request, want := range map[string]string{
		"\x04\x01":                                      "none of them",
		"HELLO\n":                                       "not HTTP/1.0",
		"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n":        "whole http:",
		"GET file:///canary HTTP/1.1\r\n\r\n":           "whole http:",
		"CONNECT a.test HTTP/1.1\r\n\r\n":               "port is missing",
		"CONNECT u@a.test:443 HTTP/1.1\r\n\r\n":         "not a host",
		"CONNECT a.test:99999 HTTP/1.1\r\n\r\n":         "not a host",
		get + "no colon\r\n\r\n":                        "not valid HTTP",
		get + "Transfer-Encoding: gzip\r\n\r\n":         "not valid HTTP",
		get + strings.Repeat("a: b\r\n", 300):           "over 200 headers",
		get + "a: " + strings.Repeat("b", 2*maxHead):    "over 32 KiB",
		get + "Content-Length: 1\nContent-Length:2\n\n": "not valid HTTP",
	} {
		if r := w.open(request).reply(); r.status != http.StatusBadRequest || !strings.Contains(r.body, want) || w.last().Allowed {
			t.Errorf("%.60q: %v", request, r)
		}
	}
	for request, want := range map[string]string{
		"\x05\x01\x02": "\x05\xff",
		"\x05\x01\x00\x05\x02\x00\x03\x06a.test\x00\x50":       "\x05\x00\x05\x01",
		"\x05\x01\x00\x05\x01\x00\x03\x06a\x1btest\x00\x50":    "\x05\x00\x05\x01",
		"\x05\x01\x00\x05\x01\x00\x09":                         "\x05\x00\x05\x01",
		"\x05\x01\x00\x05\x01\x00\x01\xc0\x00\x02\x01\x00\x50": "\x05\x00\x05\x02",
	} {
		if got := w.open(request).rest(); !strings.HasPrefix(got, want) {
			t.Errorf("%q: %q", request, got)
		}
	}
	if resolved, dialled, _ := w.seen(); len(resolved)+len(dialled) != 0 {
		t.Errorf("resolved %q and dialled %q", resolved, dialled)
	}
}

// offline returns a gateway whose every connection is to serve, in memory.
func offline(t *testing.T, c Config, serve func(address string, conn net.Conn)) *Gateway {
	c.Getenv = environment()
	g, err := New(c)
	if err != nil {
		t.Fatal(err)
	}
	g.network = network{
		resolve: func(_ context.Context, _, name string) ([]netip.Addr, error) {
			if !strings.HasSuffix(name, ".allowed.test") {
				t.Errorf("resolved %q", name)
			}
			return []netip.Addr{netip.MustParseAddr(outside)}, nil
		},
		dial: func(_ context.Context, _, address string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go func() {
				defer theirs.Close()
				serve(address, theirs)
			}()
			return ours, nil
		},
		own:      func() []netip.Addr { return nil },
		classify: func(netip.Addr) scope { return scopePublic },
	}
	return g
}

func TestASlowClientIsLetGo(t *testing.T) {
	for opening, limit := range map[string]time.Duration{
		"":                  idleTimeout,
		"GET http://a.test": headTimeout,
		"\x05\x01\x00\x05":  headTimeout,
		"CONNECT a.allowed.test:443 HTTP/1.1\r\n\r\n\x16\x03\x01\x40\x00": idleTimeout,
	} {
		synctest.Test(t, func(t *testing.T) {
			g := offline(t, allow("*.allowed.test"), func(_ string, conn net.Conn) { echo(conn) })
			defer g.Close()
			ours, theirs := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, ours) }()
			go func() {
				// After its opening, the client sends one more byte now and then.
				_, err := io.WriteString(ours, opening)
				for err == nil && opening != "" {
					time.Sleep(7 * time.Second)
					_, err = io.WriteString(ours, "\x03")
				}
			}()
			start := time.Now()
			g.Serve(theirs)
			if held := time.Since(start); held > limit {
				t.Errorf("%q was held for %s", opening, held)
			}
			time.Sleep(time.Minute)
		})
	}
}

func TestClientsPastTheBoundAreTurnedAway(t *testing.T) {
	w := newWorld(t, allow("a.test"))
	w.route(outside+":80", serveHTTP(t, sayHost))
	var idle raw
	for range maxClients {
		idle = w.open("")
	}
	wait.Until(t, "the gateway is full", func() bool { return len(w.clients) == maxClients })
	if r := w.open("").reply(); r.status != http.StatusServiceUnavailable {
		t.Errorf("the answer is %v", r)
	}
	idle.Close()
	wait.Until(t, "there is room again", func() bool { return w.get("http://a.test/").status == http.StatusOK })
}

func TestAFloodIsRecordedInTotals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var records, connections, sent int64
		hosts := map[string]bool{}
		r := newRecorder(func(e event.Event) {
			records++
			connections += int64(max(e.Network.Count, 1))
			sent += e.Network.Sent
			hosts[e.Network.Host] = true
		})
		const flood = 100_000
		for i := range flood {
			r.record(event.Network{Host: fmt.Sprintf("h%d.test:443", i)})
			r.record(event.Network{Host: "a.test:443", Allowed: true, Sent: 1})
		}
		r.record(event.Network{Host: "rare.test:443", Allowed: true})
		r.flush()
		if connections != 2*flood+1 || sent != flood || !hosts["rare.test:443"] || records > allowedBurst+maxRecordedHosts+3 {
			t.Errorf("%d records tell of %d connections and %d bytes", records, connections, sent)
		}
	})
}

// script is a client that says its piece and hangs up.
type script struct {
	net.Conn
	says io.Reader
}

func (s script) Read(p []byte) (int, error)    { return s.says.Read(p) }
func (script) Write(p []byte) (int, error)     { return len(p), nil }
func (script) Close() error                    { return nil }
func (script) SetDeadline(time.Time) error     { return errors.ErrUnsupported }
func (script) SetReadDeadline(time.Time) error { return nil }

func FuzzServe(f *testing.F) {
	for _, seed := range []string{
		"GET http://a.allowed.test/ HTTP/1.1\r\nHost: b.test\r\n\r\nGET http://b.test/ HTTP/1.1\r\n\r\n",
		"POST http://a.allowed.test/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n",
		"CONNECT a.allowed.test:80 HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n",
		"CONNECT a.allowed.test:443 HTTP/1.1\r\n\r\n" + inRecords(helloFor("a.allowed.test"), 200),
		"\x05\x01\x00\x05\x01\x00\x03\x0ea.allowed.test\x01\xbbSSH-2.0-x\r\n",
		"\x05\x01\x00\x05\x01\x00\x01\xc0\x00\x02\x01\x00\x50",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var records, dials atomic.Int64
		c := allow("*.allowed.test")
		c.Sink = func(e event.Event) {
			records.Add(1)
			n := e.Network
			text := n.Host + n.Reason + n.Flag
			if termtext.Line(text) != text || len(text) > 4*maxReason {
				t.Errorf("recorded text that is not escaped, or too long: %+v", n)
			}
			if n.Allowed && !strings.Contains(n.Host, ".allowed.test:") {
				t.Errorf("allowed another host: %+v", n)
			}
		}
		g := offline(t, c, func(address string, conn net.Conn) {
			dials.Add(1)
			if address != outside+":80" && address != outside+":443" {
				t.Errorf("dialled %s", address)
			}
			go func() { _, _ = io.Copy(io.Discard, conn) }()
			_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
		})
		g.trust.pool = func() *x509.CertPool { return nil }
		g.Serve(script{says: bytes.NewReader(input)})
		g.Close()
		if len(input) > 0 && records.Load() == 0 {
			t.Errorf("%d connections and no record", dials.Load())
		}
	})
}

// FuzzServerName holds our reading of a hello against that of crypto/tls.
func FuzzServerName(f *testing.F) {
	f.Add([]byte(inRecords(helloFor("a.test"), 1<<14)))
	f.Add([]byte(inRecords(helloFor("b.test"), 100)))
	f.Add([]byte(inRecords(helloFor(""), 1<<14)))
	f.Fuzz(func(t *testing.T, input []byte) {
		o := newClient(script{says: bytes.NewReader(input)}).opening(false)
		_ = tls.Server(script{says: bytes.NewReader(input)}, &tls.Config{
			GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
				if o.kind != opensTLS || o.err == nil && o.serverName != hello.ServerName {
					t.Errorf("a server reads %q, and we read %+v", hello.ServerName, o)
				}
				return nil, io.EOF
			},
		}).Handshake()
	})
}
