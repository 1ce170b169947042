package hostrule

import (
	"strings"
	"testing"
)

func TestMatching(t *testing.T) {
	for _, c := range []struct {
		entry, target  string
		allows, denies bool
	}{
		{"example.com", "example.com:443", true, true},
		{"example.com", "EXAMPLE.com.:80", true, true},
		{"example.com", "example.com:22", false, true},
		{"example.com", "www.example.com:443", false, false},
		{"example.com", "example.com.evil.test:443", false, false},
		{"Example.COM.:22", "example.com:22", true, true},
		{"example.com:22", "example.com:443", false, false},
		{"*.example.com", "a.b.example.com:443", true, true},
		{"*.example.com", "example.com:443", false, false},
		{"*.example.com", "badexample.com:443", false, false},
		{"*.example.com:8443", "a.example.com:8443", true, true},
		{"bücher.example", "xn--bcher-kva.example:443", true, true},
		{"xn--bcher-kva.example", "BÜCHER。example。:443", true, true},
		{"example.com", "ｅｘａｍｐｌｅ.com:443", true, true},
		{"example.com", "\u0435xample.com:443", false, false},
		{"r3---sn_x.example", "r3---sn_x.example:443", true, true},
		{"10.0.0.1", "[::ffff:10.0.0.1]:80", true, true},
		{"2001:db8::1", "[2001:DB8:0::1]:443", true, true},
		{"[2001:db8::1]:22", "[2001:db8::1]:22", true, true},
		{Loopback + ":3000", Loopback + ":3000", true, true},
		{Loopback + ":3000", Loopback + ":3001", false, false},
		{"*.internal:3000", Loopback + ":3000", false, true},
		{Loopback, Loopback + ":80", false, true},
		{Packages, "example.com:443", false, false},
	} {
		r, err := ParseDeny(c.entry)
		if err != nil {
			t.Fatal(err)
		}
		target, err := ParseTarget(c.target, 0)
		if err != nil {
			t.Fatalf("%s: %v", c.target, err)
		}
		if r.Allows(target) != c.allows || r.Denies(target) != c.denies {
			t.Errorf("%s on %s: allows %v and denies %v", c.entry, c.target, r.Allows(target), r.Denies(target))
		}
	}
}

func TestBadEntriesNameTheFix(t *testing.T) {
	for entry, want := range map[string]string{
		"":                         "write HOST",
		"*":                        "public",
		"@package":                 "@packages",
		"https://example.com:8/x":  `write "example.com:8"`,
		"10.0.0.0/8":               "not a range",
		"a.test,b.test":            "of its own",
		"example.com:0":            "1 to 65535",
		"example.com:65536":        "1 to 65535",
		"example.com:":             "1 to 65535",
		"a.*.example.com":          "*.DOMAIN",
		"example..com":             "1 to 63",
		"user@example.com":         "cannot hold '@'",
		"a\x00.example.com":        "cannot hold",
		"*.10.0.0.1":               "not an address",
		"[example.com]:80":         "IPv6",
		"[fe80::1%eth0]:80":        "interface",
		"2130706433":               "four decimal numbers",
		"0x7f000001":               "four decimal numbers",
		"127.1":                    "four decimal numbers",
		"0177.0.0.1":               "four decimal numbers",
		"１２７.１":                    "four decimal numbers",
		Loopback:                   Loopback + ":PORT",
		strings.Repeat("ab.", 100): "too long",
	} {
		if _, err := Parse(entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q in the error", entry, err, want)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("*.example.com", "a.example.com:443")
	f.Add("bücher.example:8", "BÜCHER.example.:8")
	f.Add("::ffff:1.2.3.4", "1.2.3.4:80")
	f.Add("*.internal:1", Loopback+":1")
	f.Add("[::1]:22", "[0::1]:22")
	f.Fuzz(func(t *testing.T, entry, hostport string) {
		r, ruleErr := Parse(entry)
		if again, err := Parse(r.String()); ruleErr == nil && (err != nil || again != r) {
			t.Fatalf("%q is spelled %q, which reads as %q, %v", entry, r, again, err)
		}
		target, err := ParseTarget(hostport, 0)
		if err != nil {
			return
		}
		if again, err := ParseTarget(target.String(), 0); err != nil || again != target {
			t.Fatalf("%q is spelled %q, which reads as %q, %v", hostport, target, again, err)
		}
		if strings.Trim(target.Host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:") != "" {
			t.Fatalf("%q became %q", hostport, target.Host)
		}
		if own, err := Parse(target.Rule().String()); err != nil || !own.Allows(target) {
			t.Fatalf("the entry %q does not allow %q: %v", target.Rule(), target, err)
		}
		if ruleErr != nil || !r.Allows(target) {
			return
		}
		if !r.Denies(target) {
			t.Fatalf("%q allows %q but would not deny it", r, target)
		}
		if target.Host != r.host && (!r.wildcard || !strings.HasSuffix(target.Host, "."+r.host)) {
			t.Fatalf("%q allows %q", r, target)
		}
	})
}
