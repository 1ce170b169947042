package gateway

import (
	"compress/gzip"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/profiles"
)

const secret = "Canary/7f3a+91d0&c55e"

// vault is a world in which TOKEN is brokered, and whose servers note the Authorization that they are sent.
type vault struct {
	*world
	placeholder string
	heard       struct {
		sync.Mutex
		text string
	}
}

func newVault(t *testing.T, h http.HandlerFunc, hosts ...string) *vault {
	ca := newIssuer(t)
	c := mode(profiles.NetworkPublic)
	c.Credentials = []profiles.Credential{{Env: "TOKEN", Hosts: hosts}}
	c.Getenv = environment("TOKEN="+secret+"\n", "SSL_CERT_FILE="+ca.file)
	v := &vault{world: newWorld(t, c)}
	v.placeholder = strings.TrimPrefix(v.Env()[0], "TOKEN=")
	noting := func(w http.ResponseWriter, r *http.Request) {
		name, password, _ := r.BasicAuth()
		v.heard.Lock()
		v.heard.text += fmt.Sprintln(r.Header, name, password)
		v.heard.Unlock()
		h(w, r)
	}
	v.route(outside+":443", ca.serve(t, noting))
	v.route(outside+":8443", newIssuer(t).serve(t, noting))
	v.route(outside+":80", serveHTTP(t, noting))
	v.route(outside+":8080", serveHTTP(t, noting))
	return v
}

// gotSecret reports whether a server has been sent the value since the last call.
func (v *vault) gotSecret() bool {
	v.heard.Lock()
	defer v.heard.Unlock()
	got := strings.Contains(v.heard.text, secret)
	v.heard.text = ""
	return got
}

func basic(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

func TestWhereACredentialIsSent(t *testing.T) {
	v := newVault(t, sayHost, "api.test", "plain.test:8080", "unverified.test:8443")
	bearer := []string{"Authorization", "Bearer " + v.placeholder}
	for name, c := range map[string]struct {
		address string
		headers []string
		status  int
		sent    bool
	}{
		"bearer":               {"https://api.test", bearer, 200, true},
		"basic, as password":   {"https://api.test", []string{"Authorization", basic("git:" + v.placeholder)}, 200, true},
		"basic, as name":       {"https://api.test", []string{"Authorization", basic(v.placeholder + ":")}, 200, true},
		"a header of its own":  {"https://api.test", []string{"X-Api-Key", v.placeholder}, 200, true},
		"plain, port named":    {"http://plain.test:8080", bearer, 200, true},
		"plain, no port named": {"http://api.test", bearer, 200, false},
		"another host":         {"https://other.test", bearer, 200, false},
		"another port":         {"http://api.test:8080", bearer, 200, false},
		"a stored header":      {"https://api.test", []string{"User-Agent", v.placeholder}, 200, false},
		"one spelled for CGI":  {"https://api.test", []string{"User_agent", v.placeholder}, 200, false},
		"an object's metadata": {"https://api.test", []string{"X-Amz-Meta-Note", v.placeholder}, 200, false},
		"another Host":         {"https://api.test", append([]string{"Host", "other.test"}, bearer...), 403, false},
		"an unverified server": {"https://unverified.test:8443", bearer, 502, false},
		"an upgrade":           {"https://api.test", append([]string{"Connection", "Upgrade", "Upgrade", "tcp"}, bearer...), 403, false},
	} {
		for _, kind := range []string{"http", "socks5"} {
			r := send(t, v.client(kind), http.MethodGet, c.address, nil, c.headers...)
			if sent := v.gotSecret(); r.status != c.status || sent != c.sent {
				t.Errorf("%s by %s: sent is %v, and the answer %v", name, kind, sent, r)
			}
		}
	}
	v.Close()
	if _, _, events := v.seen(); strings.Contains(fmt.Sprint(events, v.Env(), string(v.Authorities())), secret) {
		t.Error("the value is in the record or the container's set-up")
	}
}

func TestACredentialIsNeverSentInTheClearToPort443(t *testing.T) {
	v := newVault(t, sayHost, "api.test:443")
	v.get("https://api.test", "X-Key", v.placeholder)
	if !v.gotSecret() {
		t.Error("it was not sent over TLS")
	}
	v.route(outside+":443", v.routes[outside+":80"])
	if r := v.get("http://api.test:443", "X-Key", v.placeholder); r.status != http.StatusOK || v.gotSecret() {
		t.Errorf("in the clear: %v", r)
	}
}

func TestOnlyACredentialsHostsHaveTheirTLSTerminated(t *testing.T) {
	v := newVault(t, sayHost, "api.test")
	for _, c := range []struct{ host, serverName, certificate string }{
		{"api.test", "api.test", "ours"},
		{"other.test", "other.test", "theirs"},
		{"api.test", "other.test", "none"},
	} {
		conn := tls.Client(v.tunnelTo(c.host+":443"), &tls.Config{ServerName: c.serverName, RootCAs: v.trusted()})
		got := "none"
		if conn.Handshake() == nil {
			got = "theirs"
			root := conn.ConnectionState().VerifiedChains[0][1]
			if strings.Contains(strings.ReplaceAll(string(v.authority.PEM()), "\n", ""), base64.StdEncoding.EncodeToString(root.Raw)) {
				got = "ours"
			}
		}
		if got != c.certificate {
			t.Errorf("%s under the name %s: the certificate is %s", c.host, c.serverName, got)
		}
	}
}

func TestAServerCannotHandTheValueBack(t *testing.T) {
	leak := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/echo":
			w.Header().Set("Location", "/?"+secret)
			fmt.Fprint(w, secret)
		case "/hints":
			w.Header().Set("Link", secret)
			w.WriteHeader(http.StatusEarlyHints)
		case "/trailer":
			w.Header().Set("Trailer", "Seen")
			w.WriteHeader(http.StatusOK)
			w.Header().Set("Seen", secret)
		case "/drip":
			for i := range secret {
				fmt.Fprint(w, secret[i:i+1])
				w.(http.Flusher).Flush()
			}
		case "/gzip", "/twice":
			w.Header().Set("Content-Encoding", "gzip")
			if r.URL.Path == "/twice" {
				w.Header().Add("Content-Encoding", "gzip")
			}
			z, _ := gzip.NewWriterLevel(w, gzip.NoCompression)
			fmt.Fprint(z, secret)
			z.Close()
		case "/range":
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(secret))
		case "/partial":
			w.WriteHeader(http.StatusPartialContent)
			fmt.Fprint(w, secret[:8])
		case "/broken":
			conn, _, _ := w.(http.Hijacker).Hijack()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n"+secret+"\r\n\r\n")
			conn.Close()
		}
	}
	v := newVault(t, leak, "api.test")
	for path, status := range map[string]int{
		"/echo": 200, "/hints": 200, "/trailer": 200, "/drip": 200, "/gzip": 200, "/twice": 403, "/range": 206, "/partial": 403, "/broken": 502,
	} {
		fetch := func(host string) string {
			conn := tls.Client(v.tunnelTo(host+":443"), &tls.Config{ServerName: host, RootCAs: v.trusted()})
			fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\nRange: bytes=0-7\r\nAccept-Encoding: gzip\r\nConnection: close\r\n\r\n", path, host)
			all, _ := io.ReadAll(conn)
			return strings.ReplaceAll(string(all), "\r\n1\r\n", "")
		}
		if got := fetch("other.test"); !strings.Contains(got, secret[:8]) {
			t.Errorf("%s does not leak without the broker: %q", path, got)
		}
		if got := fetch("api.test"); strings.Contains(got, secret[:4]) || !strings.HasPrefix(got, fmt.Sprint("HTTP/1.1 ", status)) {
			t.Errorf("%s: %q", path, got)
		}
	}
	if r := v.get("https://api.test/gzip"); r.body != strings.Repeat("*", len(secret)) {
		t.Errorf("a compressed body became %v", r)
	}
}
