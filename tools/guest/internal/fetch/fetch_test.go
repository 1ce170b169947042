package fetch

import (
	"compress/gzip"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/tools"
)

// behindProxy returns a Fetcher whose proxy lets site answer for example.com, over HTTP and TLS, and refuses every
// other name. It also returns the site's own address on loopback.
func behindProxy(t *testing.T, site http.HandlerFunc, trusted bool) (*Fetcher, string) {
	secure, local := httptest.NewTLSServer(site), httptest.NewServer(site)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Host {
		case "example.com":
			site(w, r)
		case "example.com:443":
			tunnel(t, w, secure.Listener.Addr().String())
		case "down.test", "down.test:443":
			w.Header().Set(refusedHeader, "no such host")
			w.WriteHeader(http.StatusBadGateway)
		default:
			w.Header().Set(refusedHeader, "not on the allowlist")
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	for _, s := range []*httptest.Server{secure, local, proxy} {
		t.Cleanup(s.Close)
	}
	var authority []byte
	if trusted {
		authority = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	}
	return New(proxy.URL, authority), local.URL
}

func tunnel(t *testing.T, w http.ResponseWriter, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		t.Error(err)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		t.Error(err)
		return
	}
	defer client.Close()
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(server, client); server.Close() }()
	_, _ = io.Copy(client, server)
}

// expect fetches url and looks for parts in "output: ..." or "error: ...".
func expect(t *testing.T, f *Fetcher, url string, parts ...string) string {
	t.Helper()
	r := f.Fetch(t.Context(), tools.WebFetch{URL: url})
	got := "output: " + r.Output
	if r.Error != "" {
		got = "error: " + r.Error
	}
	if len(got) > maxText+20_000 {
		t.Errorf("%s gave %d bytes", url, len(got))
	}
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%.100s: no %q in\n%.800s", url, part, got)
		}
	}
	return got
}

func serving(t *testing.T, contentType, body string) *Fetcher {
	f, _ := behindProxy(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{contentType}
		fmt.Fprint(w, body)
	}, false)
	return f
}

func TestBodies(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"text/html", `<script>no()</script><h1>Hi</h1><p>See <a href="../b?x=1">this</a><img src="data:image/png;base64,AAAA">`,
			"(markdown):\n# Hi\n\nSee [this](http://example.com/b?x=1)"},
		{"text/html", `<pre><code class="language-go">a <span>&lt;</span> b</code></pre>`, "(markdown):\n```go\na < b\n```"},
		{"text/html", `<table><tr><th>a<th>b<tr><td colspan=99999999>1<td>2</table>`, "| 1 | 2 |"},
		{"text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "(markdown):\n日本"},
		{"text/html", strings.Repeat(" ", 2000) + "<p>café", "(markdown):\ncafé"},
		{"text/plain; charset=koi8-r", "\xc4\xc1", "(text):\nда"},
		{"text/plain; charset=utf-16le", "h\x00i\x00", "(text):\nhi"},
		{"text/plain", "caf\xe9", "(text):\ncafé"},
		{"text/plain", "\xef\xbb\xbf<b>é</b>", "(text):\n<b>é</b>"},
		{"application/json", `{"a": "é"}`, "(text):\n" + `{"a": "é"}`},
		{"application/octet-stream", "package main", "(text):\npackage main"},
		{"", "<html><p>x", "(markdown):\nx"},
		{"image/png", "\x89PNG\x00\xe9", "(base64):\niVBORwDp"},
		{"text/plain", "", "(text):\n"},
	} {
		if got := expect(t, serving(t, c.contentType, c.body), "http://example.com/a/page"); !strings.HasSuffix(got, c.want) {
			t.Errorf("%q: want the ending %q in\n%s", c.body, c.want, got)
		}
	}
}

func TestRoutesAndRedirects(t *testing.T) {
	site := func(w http.ResponseWriter, r *http.Request) {
		switch to := r.URL.Query().Get("to"); {
		case to != "":
			http.Redirect(w, r, to, http.StatusFound)
		case r.URL.Path == "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		default:
			w.Header().Set("X-Answer", "42")
			http.Error(w, "gone", http.StatusNotFound)
		}
	}
	f, local := behindProxy(t, site, true)
	for _, url := range []string{"http://example.com/", "https://example.com/", local} {
		expect(t, f, url, "output: status_code: 404\n", "  X-Answer: 42\n", "gone")
		expect(t, f, url+"?to=https://example.com/new", "url: https://example.com/new\n")
		expect(t, f, url+"?to=https://other.test/", "error: ", "refused the connection to other.test:443: not on the allowlist")
		expect(t, f, url+"?to=file:///x", "error: ", "only http and https")
	}
	expect(t, f, "http://other.test/", "error: ", "refused the connection to other.test: not on the allowlist")
	expect(t, f, "http://down.test/", "could not reach down.test: no such host")
	expect(t, f, "https://down.test/", "could not reach down.test:443: no such host")
	expect(t, f, "http://example.com/loop", "error: ", "more than 10 redirects")
	expect(t, f, "http://example.com/?to="+local, "error: ", "inside the sandbox")
	expect(t, f, local+"?to="+local, "status_code: 404")
	expect(t, f, "file:///x", "error: ", "read_file")
	expect(t, f, "example.com", "error: ", "only full http and https URLs")
	untrusting, _ := behindProxy(t, site, false)
	expect(t, untrusting, "https://example.com/", "error: ", "certificate")
}

func TestEndlessAnswersAreCut(t *testing.T) {
	f, _ := behindProxy(t, func(w http.ResponseWriter, r *http.Request) {
		var out io.Writer = w
		w.Header().Set("Content-Type", r.URL.Query().Get("type"))
		if r.URL.Path == "/bomb" {
			w.Header().Set("Content-Encoding", "gzip")
			out = gzip.NewWriter(w)
		}
		for chunk := strings.Repeat(r.URL.Query().Get("of"), 10_000); r.Context().Err() == nil; {
			fmt.Fprint(out, chunk)
			_ = http.NewResponseController(w).Flush()
		}
	}, false)
	expect(t, f, "http://example.com/?type=text/plain&of=é", "only the first part", "(text):\néé")
	expect(t, f, "http://example.com/?type=text/html&of=<p>a", "only the first part", "a \na")
	expect(t, f, "http://example.com/bomb?type=application/zip&of=%00", "only the first part", "(base64):\nAAAA")
}

func TestSlowAnswersEnd(t *testing.T) {
	f, _ := behindProxy(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			fmt.Fprint(w, "so far")
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}, false)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if r := f.Fetch(ctx, tools.WebFetch{URL: "http://example.com/"}); !strings.Contains(r.Error, "deadline") {
		t.Errorf("a cancelled call gave %+v", r)
	}
	f.bodyTimeout = 200 * time.Millisecond
	expect(t, f, "http://example.com/body", "incomplete: it had not ended after", "so far")
	f.headTimeout = 50 * time.Millisecond
	expect(t, f, "http://example.com/", "error: ", "no answer within")
}

func TestHostilePagesCostLittle(t *testing.T) {
	var unclosed strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, `<b alt=%d>`, i)
	}
	for name, page := range map[string]string{
		"deep":     strings.Repeat("<div>", 30_000),
		"quoted":   strings.Repeat("<blockquote>", 400) + strings.Repeat("a<br>", 15_000),
		"reopened": "<p>" + unclosed.String() + strings.Repeat("<p>a", 10_000),
		"ragged":   "<table><tr>" + strings.Repeat("<td>", 15_000) + strings.Repeat("<tr><td>", 10_000),
		"sections": "<table><thead><tr>" + strings.Repeat("<td>", 3000) + strings.Repeat("<tbody><tr><td>", 3000),
		"links":    strings.Repeat(`<a href="#">a</a>`, 100_000),
		"attrs":    "<a" + strings.Repeat(" href", 390_000) + ">",
		"escapes":  strings.Repeat("*_", 900_000),
		"ordinary": strings.Repeat("<p>Some <b>words</b> and <a href=/x>a link</a>.</p>", 3000),
	} {
		f := serving(t, "text/html", page+"<p>end")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := expect(t, f, "http://example.com/", "status_code: 200")
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 128<<20 {
			t.Errorf("%s: %d MiB allocated in all", name, allocated>>20)
		}
		if name == "ordinary" && !strings.Contains(got, "(markdown)") {
			t.Errorf("an ordinary long page gave %.300s", got)
		}
	}
}
