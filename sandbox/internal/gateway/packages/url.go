package packages

import (
	"net/url"
	"strings"

	"github.com/sandbox/sandbox/internal/hostrule"
)

var defaultPorts = map[string]uint16{"http": 80, "https": 443}

// parseURL reads a registry's address, and drops its user, password and query.
func parseURL(address string) (*url.URL, hostrule.Target, bool) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(address), "://")
	port := defaultPorts[scheme]
	// The login is cut off before the address is parsed, since it may hold what no URL can, such as ${TOKEN}.
	authority, path, hasPath := strings.Cut(rest, "/")
	rest = authority[strings.LastIndex(authority, "@")+1:]
	if hasPath {
		rest += "/" + path
	}
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil || port == 0 {
		return nil, hostrule.Target{}, false
	}
	u.RawQuery, u.Fragment = "", ""
	t, err := hostrule.ParseTarget(u.Host, port)
	return u, t, err == nil
}

func isLoopback(t hostrule.Target) bool {
	addr, _ := t.Addr()
	return t.Host == "localhost" || t.Host == hostrule.Loopback || addr.IsLoopback() || addr.IsUnspecified()
}

// exactly returns the rule for t's port alone.
func exactly(t hostrule.Target) hostrule.Rule {
	rule, _ := hostrule.Parse(t.String()) // a target's spelling is always an entry
	return rule
}
