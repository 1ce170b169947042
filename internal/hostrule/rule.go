// Package hostrule reads and matches the entries of a network policy, on the host. It distrusts the spelling of every
// name, and compares only normalised ones. It resolves nothing, so it does not know where a name leads.
package hostrule

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// The entries that stand for a group of hosts.
const (
	// Packages is the hosts that package managers need.
	Packages = "@packages"
	// Downloads is the same hosts, for fetching only.
	Downloads = "@downloads"
)

// Rule is one entry. Equal entries compare equal, however they were spelled.
type Rule struct {
	host     string
	port     uint16 // zero if the entry has none
	wildcard bool
}

// Parse reads an entry that allows: HOST[:PORT], *.DOMAIN[:PORT], an address, @downloads or @packages.
func Parse(entry string) (Rule, error) {
	r, err := ParseDeny(entry)
	if err == nil && r == (Rule{host: Loopback}) {
		return Rule{}, fmt.Errorf("host %q: this machine is opened one port at a time; write %s:PORT", entry, Loopback)
	}
	return r, err
}

// ParseDeny reads an entry that denies. Unlike Parse, it takes the host's loopback as a whole.
func ParseDeny(entry string) (Rule, error) {
	r, err := parse(strings.TrimSpace(entry))
	if err != nil {
		return Rule{}, fmt.Errorf("host %q: %w", entry, err)
	}
	return r, nil
}

func parse(entry string) (Rule, error) {
	const forms = "write HOST, HOST:PORT, *.DOMAIN, " + Downloads + " or " + Packages
	switch {
	case entry == Packages, entry == Downloads:
		return Rule{host: entry}, nil
	case strings.HasPrefix(entry, "@"):
		return Rule{}, errors.New("the groups are " + Downloads + " and " + Packages)
	case entry == "*" || strings.HasPrefix(entry, "*:"):
		return Rule{}, errors.New("to allow every host, use a profile whose network mode is public")
	case strings.Contains(entry, ","):
		return Rule{}, errors.New("give each host as an entry of its own")
	case strings.Contains(entry, "/"):
		if u, err := url.Parse(entry); err == nil && u.Host != "" {
			return Rule{}, fmt.Errorf("an entry is a host, not a URL; write %q", u.Host)
		}
		return Rule{}, errors.New("an entry has no path and is not a range; " + forms)
	}
	entry, wildcard := strings.CutPrefix(entry, "*.")
	host, port, err := split(entry)
	if err != nil {
		return Rule{}, fmt.Errorf("%w; %s", err, forms)
	}
	host, err = Normalize(host)
	if err != nil {
		return Rule{}, fmt.Errorf("%w; %s", err, forms)
	}
	if wildcard && isAddress(host) {
		return Rule{}, errors.New("a wildcard goes before a domain, not an address")
	}
	return Rule{host: host, port: port, wildcard: wildcard}, nil
}

// String returns the entry in its normal spelling.
func (r Rule) String() string {
	s := r.host
	if strings.Contains(s, ":") {
		s = "[" + s + "]"
	}
	if r.wildcard {
		s = "*." + s
	}
	if r.port != 0 {
		s += ":" + strconv.Itoa(int(r.port))
	}
	return s
}

// IsGroup reports whether r is @packages or @downloads, which match nothing by themselves: the gateway knows their hosts.
func (r Rule) IsGroup() bool { return r.host == Packages || r.host == Downloads }

// HasPort reports whether the entry names a port.
func (r Rule) HasPort() bool { return r.port != 0 }

// Allows reports whether r, as an entry that allows, matches t. With no port it matches 80 and 443. A wildcard matches
// names at any depth below its domain, but neither the domain itself nor the host's loopback.
func (r Rule) Allows(t Target) bool {
	if t.Host == Loopback {
		return r == Rule{host: Loopback, port: t.Port}
	}
	if r.port == 0 {
		return r.matchesHost(t.Host) && isWebPort(t.Port)
	}
	return r.matchesHost(t.Host) && r.port == t.Port
}

// Denies reports whether r, as an entry that denies, matches t. With no port it matches every port.
func (r Rule) Denies(t Target) bool {
	return r.matchesHost(t.Host) && (r.port == t.Port || r.port == 0)
}

// Overlaps reports whether some target could be denied by both entries.
func (r Rule) Overlaps(other Rule) bool {
	samePort := r.port == other.port || r.port == 0 || other.port == 0
	return samePort && (r.host == other.host || r.matchesHost(other.host) || other.matchesHost(r.host))
}

func (r Rule) matchesHost(host string) bool {
	if !r.wildcard {
		return host == r.host
	}
	subdomain, ok := strings.CutSuffix(host, r.host)
	return ok && strings.HasSuffix(subdomain, ".")
}
