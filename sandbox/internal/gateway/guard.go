package gateway

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/profiles"
)

const (
	localhost    = "localhost"
	maxAddresses = 16
)

// scope is where an address leads, from the most open to the least.
type scope int

const (
	scopePublic scope = iota
	// scopeStandIn is set aside for documentation and benchmarks. Transparent caches and VPN clients answer DNS with
	// it in place of a public address, so it is open to a name that the user chose.
	scopeStandIn
	// scopePrivate is this machine and its networks: open to a grant of the address, and to the user's mirrors.
	scopePrivate
	// scopeSpecial is link-local, cloud metadata and what is not unicast: open only to a grant of the address.
	scopeSpecial
)

// refusal says why t cannot be reached at addr, which lies in this scope.
func (s scope) refusal(t hostrule.Target, addr netip.Addr) *refusal {
	if s == scopeSpecial {
		// No flag is offered: the cloud's credentials are not something to open on a program's say-so.
		return refuse(event.ByGuard, "%s is refused: %s is a link-local, metadata or reserved address", t, addr)
	}
	// The advice names all the flags that are needed, since a later session may lack whatever allowed the name this time.
	rules := []hostrule.Rule{t.Rule()}
	if _, literal := t.Addr(); !literal && s == scopePrivate {
		rules = append(rules, hostrule.Target{Host: addr.String(), Port: t.Port}.Rule())
	}
	return refuse(event.ByGuard, "%s is refused: %s is on the user's machine or a private network", t, addr).unless(rules...)
}

func within(addr netip.Addr, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(addr) })
}

// embeddedIPv4 returns the IPv4 address that a mapped, NAT64 or 6to4 address leads to, and any other address as it is.
func embeddedIPv4(addr netip.Addr) netip.Addr {
	b := addr.As16()
	switch {
	case within(addr, "64:ff9b::/96"):
		return netip.AddrFrom4([4]byte(b[12:]))
	case within(addr, "2002::/16"):
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return addr.Unmap()
}

// classify knows the ranges that mean the same on every machine.
func classify(addr netip.Addr) scope {
	addr = embeddedIPv4(addr.WithZone(""))
	switch {
	case addr.IsLoopback():
		return scopePrivate
	case !addr.IsGlobalUnicast(), within(addr, "0.0.0.0/8", "192.0.0.0/24", "240.0.0.0/4"):
		return scopeSpecial
	// The metadata services that are not link-local.
	case within(addr, "100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32", "fd20:ce::254/128"):
		return scopeSpecial
	case addr.IsPrivate(), within(addr, "100.64.0.0/10", "2001:db8::/32", "3fff::/20"):
		return scopePrivate
	case within(addr, "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "198.18.0.0/15"):
		return scopeStandIn
	// Outside 2000::/3 lie the other ways to embed IPv4, and 2001::/23 holds Teredo.
	case addr.Is6() && (!within(addr, "2000::/3") || within(addr, "2001::/23")):
		return scopeSpecial
	}
	return scopePublic
}

// scope counts the machine's own addresses as private, public ones too.
func (n network) scope(addr netip.Addr) scope {
	s := n.classify(addr)
	isAddr := func(own netip.Addr) bool { return own == addr || own == embeddedIPv4(addr) }
	if s < scopePrivate && slices.ContainsFunc(n.own(), isAddr) {
		return scopePrivate
	}
	return s
}

// resolve looks an allowed target up, once, and returns those of its addresses that may be dialled. Behind a proxy,
// where outside names often do not resolve, it may return none.
func (g *Gateway) resolve(ctx context.Context, t hostrule.Target, proxied bool) ([]netip.Addr, *refusal) {
	// A target that names this machine has been allowed as such, so its addresses need no further leave.
	own := t.Host == hostrule.Loopback || t.Host == localhost
	var found []netip.Addr
	if addr, ok := t.Addr(); ok {
		found = []netip.Addr{addr}
	} else if own {
		found = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	} else {
		var err error
		found, err = g.network.lookup(ctx, t.Host, proxied)
		if len(found) == 0 {
			if proxied {
				return nil, nil
			}
			return nil, unreachable(t, lookupFailure(err))
		}
	}
	var usable []netip.Addr
	var refused *refusal
	for _, addr := range found[:min(len(found), maxAddresses)] {
		addr = addr.Unmap().WithZone("")
		at := hostrule.Target{Host: addr.String(), Port: t.Port}
		if g.policy.deniedAt(addr, t.Port) {
			return nil, refuse(event.ByProfile, "%s is at %s, which is on the profile's deny list", t, addr)
		}
		s := g.network.scope(addr)
		if own || g.policy.mayDial(ctx, t, at, s) {
			usable = append(usable, addr)
		} else if refused == nil {
			refused = s.refusal(t, addr)
		}
	}
	// A proxy is given the name, and might pick the very address that was left out.
	if len(usable) == 0 || (proxied && refused != nil) {
		return nil, refused
	}
	return usable, nil
}

// openToAll reports whether mode public alone would let a connection to t through, at these addresses.
func (g *Gateway) openToAll(t hostrule.Target, addrs []netip.Addr) bool {
	private := func(addr netip.Addr) bool { return g.network.scope(addr) >= scopePrivate }
	return g.policy.mode == profiles.NetworkPublic && t.Host != hostrule.Loopback && !slices.ContainsFunc(addrs, private)
}

// deniedAt reports whether an entry denies an address, in any of its spellings.
func (p *policy) deniedAt(addr netip.Addr, port uint16) bool {
	denied := func(host string) bool { return p.denied(hostrule.Target{Host: host, Port: port}) }
	if denied(addr.String()) || denied(embeddedIPv4(addr).String()) {
		return true
	}
	isThisMachine := addr.IsLoopback() || addr.IsUnspecified()
	return isThisMachine && denied(hostrule.Loopback)
}

// mayDial reports whether t, which is allowed, may be reached at an address of scope s.
func (p *policy) mayDial(ctx context.Context, t, at hostrule.Target, s scope) bool {
	if _, granted := p.named(at); granted || s == scopePublic {
		return true
	}
	_, packages := p.registryPermit()
	if s == scopeStandIn {
		// This scope is open to names that the user chose. In every mode but public, no other name gets this far.
		_, named := p.named(t)
		return p.mode != profiles.NetworkPublic || named || (packages && p.isPackageHost(ctx, t))
	}
	return s == scopePrivate && packages && p.isMirror(t)
}

// lookupFailure leaves out the address of the user's DNS server.
func lookupFailure(err error) error {
	dns, isDNS := errors.AsType[*net.DNSError](err)
	if err == nil || (isDNS && dns.IsNotFound) {
		return errors.New("no such host")
	}
	return errors.New("the name could not be resolved")
}
