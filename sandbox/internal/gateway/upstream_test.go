package gateway

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/profiles"
)

func TestTheHostsOwnProxyIsUsed(t *testing.T) {
	ca := newIssuer(t)
	for _, scheme := range []string{"http", "https", "socks5"} {
		// A second gateway plays the company's proxy.
		company := newWorld(t, allow("a.test", "unknown.test"))
		company.route(outside+":80", serveHTTP(t, sayHost))
		company.route(outside+":443", ca.serve(t, sayHost))

		c := mode(profiles.NetworkPublic)
		via := scheme + "://proxy.test:3128"
		c.Getenv = environment("https_proxy="+via, "HTTP_PROXY="+via, "NO_PROXY=.direct.test", "NODE_EXTRA_CA_CERTS="+ca.file)
		w := newWorld(t, c)
		w.route("proxy.test:3128", serveTCP(t, func(conn net.Conn) {
			if scheme == "https" {
				conn = tls.Server(conn, &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
					return ca.Certificate(hostrule.Target{Host: "proxy.test"})
				}})
			}
			company.Serve(conn)
		}))
		w.name("unknown.test")
		w.name("inside.test", outside, "10.0.0.1")
		for _, address := range []string{"http://a.test", "https://a.test", "https://unknown.test"} {
			if r := w.get(address); r.status != http.StatusOK {
				t.Errorf("%s by %s: %v", address, scheme, r)
			}
		}
		if r := w.request("inside.test:443").reply(); r.status != http.StatusForbidden {
			t.Errorf("a private address by %s: %v", scheme, r)
		}
		w.request("a.direct.test:443").reply()
		_, dialled, _ := w.seen()
		if want := append(slices.Repeat([]string{"proxy.test:3128"}, 3), outside+":443"); !slices.Equal(dialled, want) {
			t.Errorf("dialled %q", dialled)
		}
	}
}

func TestTheProxysPasswordGoesOnlyToTheProxy(t *testing.T) {
	c := allow("a.test")
	c.Getenv = environment("HTTPS_PROXY=http://me:hunter2@proxy.test")
	w := newWorld(t, c)
	offered := make(chan string, 1)
	w.route("proxy.test:80", serveTCP(t, func(conn net.Conn) {
		if req, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			offered <- req.Header.Get("Proxy-Authorization")
			fmt.Fprint(conn, "HTTP/1.1 407 hunter2 is wrong\r\n\r\n")
		}
	}))
	r := w.request("a.test:443").reply()
	if !strings.Contains(r.body, "407") || strings.Contains(fmt.Sprint(r, w.last()), "hunter2") || <-offered != "Basic bWU6aHVudGVyMg==" {
		t.Errorf("the answer is %v", r)
	}
}

func TestAProxyThatQuotesTheRequestDoesNotShowItsPassword(t *testing.T) {
	const login = "bWU6aHVudGVyMj8/Pg" // me:hunter2??>
	c := allow("a.test")
	c.Getenv = environment("HTTP_PROXY=http://me:hunter2%3F%3F%3E@proxy.test")
	w := newWorld(t, c)
	w.route("proxy.test:80", serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/error" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		sent := r.Header.Get("Proxy-Authorization")
		fmt.Fprintln(w, "you sent", sent, url.QueryEscape(sent))
	}))
	if r := w.get("http://a.test/page"); !strings.Contains(r.body, login) {
		t.Fatalf("the proxy did not get its login, or an ordinary page was changed: %v", r)
	}
	for method, path := range map[string]string{http.MethodTrace: "/page", http.MethodGet: "/error"} {
		if r := send(t, w.client("http"), method, "http://a.test"+path, nil); !strings.Contains(r.body, "you sent Basic ***") || strings.Contains(r.body, login[:8]) {
			t.Errorf("%s %s: %v", method, path, r)
		}
	}
}
