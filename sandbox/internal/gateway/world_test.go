package gateway

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox/internal/gateway/broker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testTimeout = 30 * time.Second
	// outside is a documentation address that a world counts as public. Every name is there unless a test says otherwise.
	outside = "203.0.113.7"
)

// world is a gateway with a made-up network, whose dialer reaches only the servers that the test has put there.
type world struct {
	*Gateway
	t     *testing.T
	proxy string

	mu       sync.Mutex
	names    map[string][]string
	routes   map[string]string
	resolved []string
	dialled  []string
	events   []event.Network
}

func allow(entries ...string) Config {
	return Config{Network: profiles.Network{Mode: profiles.NetworkAllowlist, Allow: entries}}
}

func mode(m profiles.NetworkMode, entries ...string) Config {
	return Config{Network: profiles.Network{Mode: m, Allow: entries}}
}

func environment(pairs ...string) func(string) string {
	return func(name string) string {
		for _, pair := range pairs {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func newWorld(t *testing.T, c Config) *world {
	t.Helper()
	w := &world{t: t, names: map[string][]string{}, routes: map[string]string{}}
	if c.Getenv == nil {
		c.Getenv = environment()
	}
	c.Sink = func(e event.Event) {
		if e.Network != nil && !e.Network.Opening {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.events = append(w.events, *e.Network)
		}
	}
	var err error
	if w.Gateway, err = New(c); err != nil {
		t.Fatal(err)
	}
	w.network.resolve, w.network.dial = w.lookup, w.connect
	w.network.own = func() []netip.Addr { return []netip.Addr{netip.MustParseAddr("203.0.113.99")} }
	w.network.classify = func(a netip.Addr) scope {
		if within(embeddedIPv4(a), "203.0.113.0/24") {
			return scopePublic
		}
		return classify(a)
	}
	w.proxy = serveTCP(t, w.Serve)
	t.Cleanup(func() { w.Close() })
	return w
}

func (w *world) lookup(_ context.Context, _, name string) (addrs []netip.Addr, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.resolved = append(w.resolved, name)
	found, ok := w.names[name]
	if !ok {
		found = []string{outside}
	}
	for _, a := range found {
		addrs = append(addrs, netip.MustParseAddr(a))
	}
	return addrs, nil
}

func (w *world) connect(_ context.Context, _, address string) (net.Conn, error) {
	w.mu.Lock()
	w.dialled = append(w.dialled, address)
	server := w.routes[address]
	w.mu.Unlock()
	if server == "" {
		return nil, errors.New("connection refused")
	}
	return net.Dial("tcp", server)
}

func (w *world) name(name string, addrs ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.names[name] = addrs
}

func (w *world) route(address, server string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.routes[address] = server
}

func (w *world) seen() (resolved, dialled []string, events []event.Network) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.resolved), slices.Clone(w.dialled), slices.Clone(w.events)
}

func (w *world) last() event.Network {
	w.t.Helper()
	_, _, events := w.seen()
	if len(events) == 0 {
		w.t.Fatal("nothing was recorded")
	}
	return events[len(events)-1]
}

func serveTCP(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return l.Addr().String()
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

func sayHost(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "this is ", r.Host) }

func serveHTTP(t *testing.T, h http.HandlerFunc) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.Listener.Addr().String()
}

// issuer stands for a company's certificate authority.
type issuer struct {
	*broker.Authority
	file string
}

func newIssuer(t *testing.T) issuer {
	t.Helper()
	b, err := broker.NewAuthority()
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, b.PEM(), 0o600); err != nil {
		t.Fatal(err)
	}
	return issuer{b, file}
}

// serve answers TLS for whatever name it is asked for.
func (i issuer) serve(t *testing.T, h http.HandlerFunc) string {
	s := httptest.NewUnstartedServer(h)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return i.Certificate(hostrule.Target{Host: hello.ServerName})
	}}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s.Listener.Addr().String()
}

// trusted is what a program in the container trusts.
func (w *world) trusted() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(w.Authorities())
	return pool
}

func (w *world) client(scheme string) *http.Client {
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: scheme, Host: w.proxy}), TLSClientConfig: &tls.Config{RootCAs: w.trusted()}}
	w.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: testTimeout}
}

// reply is a response that has been read.
type reply struct {
	status int
	header http.Header
	body   string
}

func send(t *testing.T, c *http.Client, method, address string, body io.Reader, headers ...string) reply {
	t.Helper()
	req, err := http.NewRequest(method, address, body)
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := c.Do(req)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return reply{body: string(text) + err.Error()}
	}
	return reply{resp.StatusCode, resp.Header, string(text)}
}

func (w *world) get(address string, headers ...string) reply {
	w.t.Helper()
	return send(w.t, w.client("http"), http.MethodGet, address, nil, headers...)
}

// raw is a client that writes its own bytes.
type raw struct {
	*net.TCPConn
	t  *testing.T
	in *bufio.Reader
}

func (w *world) open(first string) raw {
	w.t.Helper()
	conn, err := net.Dial("tcp", w.proxy)
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(testTimeout))
	c := raw{conn.(*net.TCPConn), w.t, bufio.NewReader(conn)}
	c.say(first)
	return c
}

func (w *world) request(hostport string) raw {
	return w.open("CONNECT " + hostport + " HTTP/1.1\r\n\r\n")
}

func (w *world) tunnelTo(hostport string) raw {
	w.t.Helper()
	c := w.request(hostport)
	if r := c.reply(); r.status != http.StatusOK {
		w.t.Fatalf("CONNECT %s: %v", hostport, r)
	}
	return c
}

func (c raw) Read(p []byte) (int, error) { return c.in.Read(p) }
func (c raw) say(text string)            { _, _ = io.WriteString(c.TCPConn, text) }

func (c raw) rest() string {
	text, _ := io.ReadAll(c.in)
	return string(text)
}

func (c raw) reply() reply {
	c.t.Helper()
	resp, err := http.ReadResponse(c.in, nil) //nolint:bodyclose // that would drain a tunnel
	if err != nil {
		c.t.Fatal(err)
	}
	r := reply{status: resp.StatusCode, header: resp.Header}
	if resp.ContentLength > 0 {
		text, _ := io.ReadAll(resp.Body)
		r.body = string(text)
	}
	return r
}
