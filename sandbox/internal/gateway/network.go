package gateway

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	// Each further address is tried this long after the one before, so that a dead IPv6 route costs little.
	dialStagger = 250 * time.Millisecond
	// Behind a proxy, DNS may never answer for outside names.
	proxiedLookupTimeout = 2 * time.Second
)

// network is all that the gateway asks of the host's network. Tests put their own in its place.
type network struct {
	resolve  func(ctx context.Context, network, name string) ([]netip.Addr, error)
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	own      func() []netip.Addr
	classify func(netip.Addr) scope
	proxies  httpproxy.Config
}

func hostNetwork(getenv func(string) string) network {
	return network{
		resolve:  net.DefaultResolver.LookupNetIP,
		dial:     new(net.Dialer).DialContext,
		own:      interfaceAddresses,
		classify: classify,
		proxies: httpproxy.Config{
			HTTPProxy:  cmp.Or(getenv("HTTP_PROXY"), getenv("http_proxy")),
			HTTPSProxy: cmp.Or(getenv("HTTPS_PROXY"), getenv("https_proxy")),
			NoProxy:    cmp.Or(getenv("NO_PROXY"), getenv("no_proxy")),
		},
	}
}

// interfaceAddresses is read anew each time, since a laptop changes networks during a session.
func interfaceAddresses() []netip.Addr {
	found, _ := net.InterfaceAddrs() // without the list, the fixed ranges still hold
	var addrs []netip.Addr
	for _, a := range found {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			addrs = append(addrs, prefix.Addr().Unmap())
		}
	}
	return addrs
}

func (n network) lookup(ctx context.Context, name string, proxied bool) ([]netip.Addr, error) {
	timeout := dialTimeout
	if proxied {
		timeout = proxiedLookupTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return n.resolve(ctx, "ip", name)
}

// dialAny returns the first connection to one of addrs, of which there is at least one.
func (n network) dialAny(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts := make(chan attempt)
	returned := make(chan struct{})
	defer close(returned)
	try := func(addr netip.Addr) {
		conn, err := n.dial(ctx, "tcp", netip.AddrPortFrom(addr, port).String())
		select {
		case attempts <- attempt{conn, err}:
		case <-returned:
			// Another address was quicker.
			if err == nil {
				conn.Close()
			}
		}
	}

	var firstErr error
	running := 0
	for len(addrs) > 0 || running > 0 {
		var next <-chan time.Time
		if len(addrs) > 0 {
			go try(addrs[0])
			addrs = addrs[1:]
			running++
			next = time.After(dialStagger)
		}
		select {
		case <-next:
		case a := <-attempts:
			if a.err == nil {
				return a.conn, nil
			}
			running--
			firstErr = cmp.Or(firstErr, a.err)
		}
	}
	return nil, cause(firstErr)
}

// cause strips an error of the addresses and URLs around it, which are the user's business and not the container's.
func cause(err error) error {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return lookupFailure(err)
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
