package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestRequestsOnOneConnectionAreDecidedOneByOne(t *testing.T) {
	w := newWorld(t, allow("a.test", "b.test"))
	w.route(outside+":80", serveHTTP(t, sayHost))
	c := w.open("GET http://a.test/ HTTP/1.1\r\nHost: c.test\r\n\r\n" +
		"GET http://b.test/ HTTP/1.1\r\n\r\n" +
		"GET http://c.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n")
	for _, want := range []string{"this is a.test", "this is b.test"} {
		if r := c.reply(); r.body != want {
			t.Errorf("the answer is %v, want %q", r, want)
		}
	}
	if r := c.reply(); r.status != http.StatusForbidden {
		t.Errorf("the answer for c.test is %v", r)
	}
	if _, _, events := w.seen(); len(events) != 3 {
		t.Errorf("recorded %+v", events)
	}
}

func TestAnExchangeArrivesUnchanged(t *testing.T) {
	w := newWorld(t, allow("a.test"))
	w.route(outside+":80", serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Seen", r.RequestURI+" "+r.Header.Get("Proxy-Authorization")+r.Header.Get("Kept"))
		w.Header().Set("X-Sandbox-Refused", "forged")
		_, _ = w.Write(body)
	}))
	client := w.client("http")
	big := strings.Repeat("0123456789", 100_000)
	for _, body := range []io.Reader{strings.NewReader(big), io.MultiReader(strings.NewReader(big))} {
		r := send(t, client, http.MethodPost, "http://a.test/@s%2fp?a;b=%zz", body, "Proxy-Authorization", "x", "Kept", "yes", "Expect", "100-continue")
		if r.body != big || r.header.Get("Seen") != "/@s%2fp?a;b=%zz yes" || r.header.Get("X-Sandbox-Refused") != "" {
			t.Errorf("%d bytes came back, with %v", len(r.body), r.header)
		}
		if r := send(t, client, http.MethodHead, "http://a.test/", nil); r.status != http.StatusOK {
			t.Errorf("HEAD: %v", r)
		}
	}
	if _, dialled, _ := w.seen(); len(dialled) != 1 {
		t.Errorf("the connection was not kept: dialled %q", dialled)
	}
}

func TestAResponseStreamsAndDoesNotHideABreak(t *testing.T) {
	w := newWorld(t, allow("a.test"))
	received := make(chan struct{})
	w.route(outside+":80", serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "first")
		w.(http.Flusher).Flush()
		<-received
		panic(http.ErrAbortHandler)
	}))
	resp, err := w.client("http").Get("http://a.test/")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	line, _ := bufio.NewReader(resp.Body).ReadString('\n')
	close(received)
	if _, err := io.ReadAll(resp.Body); line != "first\n" || err == nil {
		t.Errorf("read %q, and then %v", line, err)
	}
}

func TestAnUpgradeOpensOnlyIfTheServerAgrees(t *testing.T) {
	w := newWorld(t, allow("a.test"))
	w.route(outside+":80", serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/socket" {
			sayHost(w, r)
			return
		}
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		echo(conn)
	}))
	const after = "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n"
	for path, want := range map[string]string{"/socket": after, "/": ""} {
		c := w.open("GET http://a.test" + path + " HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n" + after)
		_ = c.CloseWrite()
		c.reply()
		if got := c.rest(); got != want {
			t.Errorf("after an upgrade of %s came %q", path, got)
		}
	}
}

func TestAHostThatCannotBeReachedIsNotARefusal(t *testing.T) {
	w := newWorld(t, allow("*.test"))
	w.name("unknown.test")
	for _, r := range []reply{w.get("http://a.test/"), w.request("a.test:443").reply(), w.request("unknown.test:443").reply()} {
		if r.status != http.StatusBadGateway || !strings.Contains(r.header.Get("X-Sandbox-Refused"), "cannot be reached") {
			t.Errorf("the answer is %v", r)
		}
	}
	if _, _, events := w.seen(); len(events) != 3 || !events[0].Allowed || events[0].Reason == "" {
		t.Errorf("recorded %+v", events)
	}
}
