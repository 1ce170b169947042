package gateway

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
)

func TestHTTPAndTLSPassThroughBothKindsOfProxy(t *testing.T) {
	ca := newIssuer(t)
	for _, kind := range []string{"http", "socks5"} {
		c := allow("a.test")
		c.Getenv = environment("SSL_CERT_FILE=" + ca.file)
		w := newWorld(t, c)
		w.route(outside+":80", serveHTTP(t, sayHost))
		w.route(outside+":443", ca.serve(t, sayHost))
		client := w.client(kind)
		for _, scheme := range []string{"http", "https"} {
			if r := send(t, client, http.MethodGet, scheme+"://a.test/", nil); r.body != "this is a.test" {
				t.Errorf("%s by %s: %v", scheme, kind, r)
			}
			if r := send(t, client, http.MethodGet, scheme+"://b.test/", nil); r.status == http.StatusOK {
				t.Errorf("%s by %s reached a host that is not allowed", scheme, kind)
			}
		}
		w.Close()
		_, _, events := w.seen()
		if len(events) != 4 {
			t.Errorf("recorded %+v", events)
		}
		for _, e := range events {
			if e.Allowed != strings.HasPrefix(e.Host, "a.test:") || e.Allowed != (e.Sent > 0 && e.Received > 0) {
				t.Errorf("recorded %+v", e)
			}
		}
	}
}

func TestAHalfClosedTunnelGetsItsAnswerAndIsCounted(t *testing.T) {
	w := newWorld(t, allow("a.test:7"))
	w.route(outside+":7", serveTCP(t, func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		_, _ = conn.Write(bytes.Repeat(all, 1<<18))
	}))
	c := w.open("CONNECT a.test:7 HTTP/1.1\r\n\r\nearly")
	_ = c.CloseWrite()
	if r := c.reply(); r.status != http.StatusOK || c.rest() != strings.Repeat("early", 1<<18) {
		t.Fatalf("the answer is damaged: %v", r)
	}
	w.Close()
	want := event.Network{Host: "a.test:7", Protocol: protocolConnect, Allowed: true, By: event.ByProfile, Sent: 5, Received: 5 << 18}
	if got := w.last(); got != want {
		t.Errorf("recorded %+v", got)
	}
}

func TestWhatWentOutBeforeARefusalIsRecordedAsAllowed(t *testing.T) {
	w := newWorld(t, allow("a.test"))
	w.route(outside+":80", serveHTTP(t, sayHost))
	c := w.tunnelTo("a.test:80")
	for _, host := range []string{"a.test", "b.test"} {
		c.say("GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n")
		c.reply()
	}
	w.Close()
	if _, _, e := w.seen(); len(e) != 2 || !e[0].Allowed || e[0].Sent == 0 || e[1].Allowed || e[1].Sent != 0 {
		t.Errorf("recorded %+v", e)
	}
}

// helloFor returns a real ClientHello, as a handshake message.
func helloFor(name string) []byte {
	ours, theirs := net.Pipe()
	defer ours.Close()
	go func() {
		_ = tls.Client(theirs, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake()
	}()
	record := make([]byte, maxHead)
	n, _ := ours.Read(record)
	return record[tlsRecordHeader:n]
}

func inRecords(message []byte, size int) (records string) {
	for part := range slices.Chunk(message, size) {
		records += string(append([]byte{tlsHandshake, 3, 1, byte(len(part) >> 8), byte(len(part))}, part...))
	}
	return records
}

func TestTheTLSServerNameMustBeTheAllowedOne(t *testing.T) {
	const whole = 1 << 14
	for name, c := range map[string]struct {
		target, hello string
		passes        bool
	}{
		"the same":              {"a.test", inRecords(helloFor("a.test"), whole), true},
		"in capitals":           {"a.test", inRecords(helloFor("A.Test"), whole), true},
		"with a trailing dot":   {"a.test", inRecords(bytes.Replace(helloFor("a.testx"), []byte("testx"), []byte("test."), 1), whole), true},
		"in fragments":          {"a.test", inRecords(helloFor("a.test"), 1), true},
		"none, for an address":  {outside, inRecords(helloFor(""), whole), true},
		"another":               {"a.test", inRecords(helloFor("b.test"), whole), false},
		"another, in fragments": {"a.test", inRecords(helloFor("b.test"), 3), false},
		"a name for an address": {outside, inRecords(helloFor("b.test"), whole), false},
		"none":                  {"a.test", inRecords(helloFor(""), whole), false},
		"after an alert":        {"a.test", "\x15\x03\x01\x00\x02\x01\x5a" + inRecords(helloFor("b.test"), whole), false},
		"with an odd version":   {"a.test", "\x16\x00" + inRecords(helloFor("b.test"), whole)[2:], false},
		"endless":               {"a.test", inRecords(append([]byte{1, 0xff, 0, 0}, make([]byte, maxHead)...), 1000), false},
	} {
		for _, port := range []string{":443", ":8443"} {
			t.Run(name+port, func(t *testing.T) {
				w := newWorld(t, allow(c.target+port))
				arrived := make(chan string, 1)
				w.route(outside+port, serveTCP(t, func(conn net.Conn) {
					all, _ := io.ReadAll(conn)
					arrived <- string(all)
				}))
				conn := w.tunnelTo(c.target + port)
				conn.say(c.hello[:1])
				conn.say(c.hello[1:])
				_ = conn.CloseWrite()
				conn.rest()
				got := <-arrived
				w.Close()
				want := ""
				if c.passes {
					want = c.hello
				}
				if got != want || w.last().Allowed != c.passes {
					t.Errorf("%d of %d bytes arrived; recorded %+v", len(got), len(c.hello), w.last())
				}
			})
		}
	}
}

func TestEveryRequestInATunnelMustBeForItsHost(t *testing.T) {
	for _, port := range []string{":80", ":8080"} {
		w := newWorld(t, allow("a.test"+port))
		w.route(outside+port, serveHTTP(t, sayHost))
		for _, other := range []string{"GET / HTTP/1.1\r\nHost: b.test\r\n\r\n", "GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n"} {
			c := w.tunnelTo("a.test" + port)
			c.say("GET / HTTP/1.1\r\nHost: A.test\r\n\r\n" + other)
			if first, second := c.reply(), c.reply(); first.status != http.StatusOK || second.status != http.StatusForbidden {
				t.Errorf("port %s answered %v and %v", port, first, second)
			}
		}
	}
}

func TestAServerMaySpeakFirst(t *testing.T) {
	for port, greeting := range map[string]string{":25": "220 ready\r\n", ":443": "SSH-2.0-server\r\n"} {
		w := newWorld(t, allow("a.test"+port))
		w.route(outside+port, serveTCP(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, greeting)
			echo(conn)
		}))
		conn := w.tunnelTo("a.test" + port)
		if line, err := conn.in.ReadString('\n'); line != greeting {
			t.Fatalf("port %s greeted with %q, %v", port, line, err)
		}
		conn.say("SSH-2.0-client\r\n")
		_ = conn.CloseWrite()
		if got := conn.rest(); got != "SSH-2.0-client\r\n" {
			t.Errorf("port %s echoed %q", port, got)
		}

		conn = w.tunnelTo("a.test" + port)
		_, _ = conn.in.ReadString('\n')
		conn.say(inRecords(helloFor("b.test"), 100))
		if got := conn.rest(); strings.Contains(got, "b.test") {
			t.Errorf("port %s passed on a hello for another name", port)
		}
	}
}
