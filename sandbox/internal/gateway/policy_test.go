package gateway

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/profiles"
)

func denying(c Config, entries ...string) Config {
	c.Network.Deny = entries
	return c
}

func withPackages(c Config) Config {
	c.Packages = Packages{
		Mirrors:    []hostrule.Rule{hostrule.Target{Host: "mirror.test", Port: 443}.Rule()},
		Registries: func(_ context.Context, t hostrule.Target) bool { return t.Host == "registry.test" },
	}
	c.Packages.LikelyRegistry = c.Packages.Registries
	return c
}

func TestARefusedNameIsNeverResolved(t *testing.T) {
	remembering := func(c Config) Config {
		c.Remembered = []string{"a.test"}
		return c
	}
	public, asking := mode(profiles.NetworkPublic), mode(profiles.NetworkAsk)
	for name, c := range map[string]struct {
		config  Config
		target  string
		allowed bool
		by      event.Decider
		flag    string
	}{
		"listed":             {allow("a.test"), "A.TEST.:443", true, event.ByProfile, ""},
		"unlisted":           {allow("a.test"), "b.test:443", false, event.ByProfile, "--allow-host b.test"},
		"another port":       {allow("a.test"), "a.test:22", false, event.ByProfile, "--allow-host a.test:22"},
		"international":      {allow("bücher.test"), "xn--bcher-kva.test:443", true, event.ByProfile, ""},
		"no network":         {mode(profiles.NetworkNone, "a.test"), "a.test:443", false, event.ByProfile, ""},
		"public":             {public, "a.test:22", true, event.ByProfile, ""},
		"denied in public":   {denying(public, "*.test"), "a.test:22", false, event.ByProfile, ""},
		"denied and allowed": {denying(allow("a.test"), "a.test"), "a.test:443", false, event.ByProfile, ""},
		"nobody to ask":      {asking, "a.test:443", false, event.ByNobody, "--allow-host a.test"},
		"remembered":         {remembering(asking), "a.test:443", true, event.ByRemembered, ""},
		"remembered, a list": {remembering(allow()), "a.test:443", false, event.ByProfile, "--allow-host a.test"},
		"a registry":         {withPackages(allow("@packages")), "registry.test:443", true, event.ByProfile, ""},
		"no @packages":       {withPackages(allow()), "registry.test:443", false, event.ByProfile, "--allow-host @downloads"},
		"@packages denied":   {withPackages(denying(public, "@packages")), "registry.test:443", false, event.ByProfile, ""},
		"loopback in public": {public, hostrule.Loopback + ":22", false, event.ByProfile, "--allow-host " + hostrule.Loopback + ":22"},
		"localhost":          {public, "localhost:22", false, event.ByGuard, ""},
		"private address":    {asking, "[2001:db8::1]:22", false, event.ByGuard, "--allow-host '[2001:db8::1]:22'"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.config)
			server := serveTCP(t, echo)
			w.route(outside+":443", server)
			w.route(outside+":22", server)
			r := w.request(c.target).reply()
			if c.allowed {
				w.Close()
			} else if reason := r.header.Get("X-Sandbox-Refused"); r.status != http.StatusForbidden || reason == "" || r.body != reason+"\n" {
				t.Errorf("the answer is %v", r)
			}
			resolved, dialled, events := w.seen()
			if (len(resolved) == 1) != c.allowed || (len(dialled) == 1) != c.allowed || (r.status == http.StatusOK) != c.allowed {
				t.Errorf("status %d, after resolving %q and dialling %q", r.status, resolved, dialled)
			}
			if len(events) != 1 || events[0].Allowed != c.allowed || events[0].By != c.by || events[0].Flag != c.flag {
				t.Errorf("recorded %+v", events)
			}
		})
	}
}

func TestClassify(t *testing.T) {
	for want, addrs := range map[scope]string{
		scopePublic:  "11.0.0.0 172.32.0.0 100.128.0.0 2400:: ::ffff:11.0.0.0 64:ff9b::b00:0 2002:b00::",
		scopeStandIn: "192.0.2.1 198.51.100.1 203.0.113.1 198.18.0.1 198.19.255.255 64:ff9b::c000:201",
		scopePrivate: "127.0.0.1 127.9.9.9 ::1 10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 fc00::1 " +
			"::ffff:127.0.0.1 64:ff9b::a00:1 64:ff9b::7f00:1 2002:c0a8:1::1",
		scopeSpecial: "0.0.0.0 0.1.2.3 :: 169.254.0.1 fe80::1 fe80::1%eth0 224.0.0.1 ff02::1 255.255.255.255 240.0.0.1 " +
			"100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 ::ffff:169.254.0.1 64:ff9b::a9fe:1 2002:a9fe:1:: " +
			"::7f00:1 ::ffff:0:a00:1 64:ff9b:1::a00:1 2001:0:a00:1:: fec0::1",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if got := classify(netip.MustParseAddr(addr)); got != want {
				t.Errorf("%s has scope %d, want %d", addr, got, want)
			}
		}
	}
}

func TestAnAllowedNameCannotLeadInside(t *testing.T) {
	// The last is the machine's own public address.
	for _, addr := range []string{"127.0.0.1", "::1", "10.0.0.1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "fe80::db8", "203.0.113.99"} {
		at := netip.AddrPortFrom(netip.MustParseAddr(addr).Unmap(), 443).String()
		w := newWorld(t, mode(profiles.NetworkPublic, "a.test"))
		w.name("a.test", addr)
		w.route(at, serveTCP(t, echo))
		for _, target := range []string{"a.test:443", at} {
			r := w.request(target).reply()
			if _, dialled, _ := w.seen(); r.status != http.StatusForbidden || len(dialled) != 0 || w.last().By != event.ByGuard {
				t.Errorf("%s at %s: %v, after dialling %q", target, addr, r, dialled)
			}
		}
		if err := w.Grant(at); err != nil {
			t.Fatal(err)
		}
		w.tunnelTo("a.test:443")
	}
}

func TestAStandInAddressPassesOnlyBehindAChosenName(t *testing.T) {
	const standIn, own = "198.18.0.7", "203.0.113.99"
	yes := newUser()
	yes.answers <- ask.Answer{Verdict: ask.Once}
	public := mode(profiles.NetworkPublic)
	for name, c := range map[string]struct {
		config           Config
		host, addr, flag string
	}{
		"an entry":             {allow("*.test"), "a.test", standIn, ""},
		"an answer":            {yes.config(), "a.test", standIn, ""},
		"@packages":            {withPackages(allow("@packages")), "registry.test", standIn, ""},
		"an entry, in public":  {mode(profiles.NetworkPublic, "a.test"), "a.test", standIn, ""},
		"@packages, in public": {withPackages(mode(profiles.NetworkPublic, "@packages")), "registry.test", standIn, ""},
		"public alone":         {public, "a.test", standIn, "--allow-host a.test"},
		"a literal":            {newUser().config(), standIn, standIn, "--allow-host " + standIn + ":443"},
		"the machine's own":    {allow("a.test"), "a.test", own, "--allow-host a.test --allow-host " + own + ":443"},
		"a private one":        {allow("a.test"), "a.test", "10.0.0.1", "--allow-host a.test --allow-host 10.0.0.1:443"},
	} {
		connect := func(config Config) (*world, reply) {
			w := newWorld(t, config)
			w.network.classify = classify
			w.name(c.host, c.addr)
			w.route(c.addr+":443", serveTCP(t, echo))
			return w, w.request(c.host + ":443").reply()
		}
		w, r := connect(c.config)
		if c.flag != "" {
			if _, dialled, _ := w.seen(); len(dialled) != 0 || w.last().Flag != c.flag {
				t.Errorf("%s: dialled %q, and recorded %+v", name, dialled, w.last())
			}
			// The flags that the refusal names must be enough by themselves.
			entries := strings.Fields(strings.ReplaceAll(c.flag, "--allow-host", ""))
			_, r = connect(allow(entries...))
		}
		if r.status != http.StatusOK {
			t.Errorf("%s: %v", name, r)
		}
	}
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	w := newWorld(t, allow("a.test"))
	w.name("a.test", "10.0.0.1", "203.0.113.8", outside)
	w.route(outside+":443", serveTCP(t, echo))
	w.tunnelTo("a.test:443")
	resolved, dialled, _ := w.seen()
	slices.Sort(dialled)
	if len(resolved) != 1 || !slices.Equal(dialled, []string{outside + ":443", "203.0.113.8:443"}) {
		t.Errorf("resolved %q and dialled %q", resolved, dialled)
	}
}

func TestOddSpellingsOfAnAddressNeverReachTheResolver(t *testing.T) {
	w := newWorld(t, mode(profiles.NetworkPublic))
	for _, host := range []string{"2130706433", "0x7f000001", "127.1", "0177.0.0.1", "127.0.0.1.", "[::ffff:7f00:1]", "0"} {
		if r := w.request(host + ":80").reply(); r.header.Get("X-Sandbox-Refused") == "" {
			t.Errorf("%s: %v", host, r)
		}
	}
	if resolved, dialled, _ := w.seen(); len(resolved)+len(dialled) != 0 {
		t.Errorf("resolved %q and dialled %q", resolved, dialled)
	}
}

func TestADeniedAddressIsDeniedUnderAnyName(t *testing.T) {
	w := newWorld(t, denying(allow("a.test"), outside))
	if r := w.request("a.test:443").reply(); r.status != http.StatusForbidden || !strings.Contains(r.body, "deny list") {
		t.Errorf("the answer is %v", r)
	}
}

func TestOnlyMirrorsMayBePrivate(t *testing.T) {
	w := newWorld(t, withPackages(allow("@packages")))
	w.route("10.0.0.1:443", serveTCP(t, echo))
	w.name("mirror.test", "10.0.0.1")
	w.name("registry.test", "10.0.0.1")
	w.tunnelTo("mirror.test:443")
	w.name("mirror.test", "fe80::db8")
	for _, target := range []string{"registry.test:443", "mirror.test:443"} {
		if r := w.request(target).reply(); r.status != http.StatusForbidden {
			t.Errorf("%s: %v", target, r)
		}
	}
}

func TestTheHostsLoopbackOpensOnePortAtATime(t *testing.T) {
	w := newWorld(t, allow(hostrule.Loopback+":3000"))
	server := serveHTTP(t, sayHost)
	w.route("[::1]:3000", server)
	w.route("127.0.0.1:3001", server)
	if r := w.get("http://" + hostrule.Loopback + ":3000/"); r.status != http.StatusOK {
		t.Errorf("the granted port: %v", r)
	}
	for _, host := range []string{hostrule.Loopback + ":3001", "127.0.0.1:3000"} {
		if r := w.get("http://" + host); r.status != http.StatusForbidden {
			t.Errorf("%s: %v", host, r)
		}
	}
}

func TestDialHasTheSamePolicyAndRecord(t *testing.T) {
	w := newWorld(t, allow())
	w.route("127.0.0.1:3000", serveTCP(t, echo))
	const entry = hostrule.Loopback + ":3000"
	if _, err := w.Dial(t.Context(), "localhost:3000"); err == nil || !strings.Contains(err.Error(), "--allow-host "+entry) {
		t.Fatalf("without a grant: %v", err)
	}
	if err := w.Grant(entry); err != nil || !slices.Equal(w.Grants(), []string{entry}) {
		t.Fatalf("grants %q, %v", w.Grants(), err)
	}
	conn, err := w.Dial(t.Context(), "localhost:3000")
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(conn, "ping")
	_, _ = io.ReadFull(conn, make([]byte, 4))
	w.Close()
	want := event.Network{Host: entry, Protocol: protocolMCP, Allowed: true, By: event.BySession, Sent: 4, Received: 4}
	if got := w.last(); got != want {
		t.Errorf("recorded %+v", got)
	}
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		t.Error("the connection outlived the gateway")
	}
}

func TestDenyingTheHostsLoopbackDeniesItUnderEveryName(t *testing.T) {
	for deny, want := range map[string]int{"host.sandbox.internal:9": http.StatusOK, "host.sandbox.internal": http.StatusForbidden} {
		c := allow("localhost:8080", "127.0.0.1:8080", "a.test:8080")
		c.Network.Deny = []string{deny}
		w := newWorld(t, c)
		w.name("a.test", "127.0.0.1")
		w.route("127.0.0.1:8080", serveTCP(t, echo))
		for _, target := range c.Network.Allow {
			if r := w.request(target).reply(); r.status != want {
				t.Errorf("%s, with %s denied: %v", target, deny, r)
			}
		}
	}
}
