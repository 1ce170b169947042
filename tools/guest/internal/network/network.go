//go:build linux

// Package network hands the connections of the container's programs to the host: those to the proxy, to a forwarded
// port, to a name and to a bare address. It runs in the guest and distrusts the programs. It decides nothing, and a
// program that evades it has no network.
package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/names"
	"github.com/sandbox/sandbox/tools/guest/internal/trace"
)

// The proxy's port is fixed, so that settings saved in the session's home hold in its next container. It lies above
// the range that Linux gives to clients, and is no server's default.
const (
	proxyAddress = "127.0.0.1:61080"
	// ProxyURL is what the proxy variables name.
	ProxyURL = "http://" + proxyAddress
)

// Network is the container's end of the gateway.
type Network struct {
	// Tracer, if it is set before Listen, names the program behind each connection.
	Tracer *trace.Tracer

	session *wire.Session
	// log takes lines for the session's record, and never blocks.
	log   func(string)
	names names.Table
	// standing is nil unless the filter is missing.
	standing *standingListeners

	// full says that the last connection found no room.
	full    atomic.Bool
	sayFull func()
	// served has the sockets that were connected here, by inode, and reached the destinations that last answered.
	served  recentSet[uint64]
	reached recentSet[wire.Destination]
	// listening lets one call at a time listen on an address. The last byte of the address picks the lock.
	listening [256]sync.Mutex
	// arrivals has an entry for the address of the proxy and of each forward. Only Listen writes it.
	arrivals map[netip.AddrPort]*arrivals
}

// New returns a Network that does not listen yet.
func New(session *wire.Session, log func(string)) *Network {
	sayFull := sync.OnceFunc(func() {
		log(fmt.Sprintf("connections were refused, because %d were open already", wire.MaxGuestStreams))
	})
	return &Network{session: session, log: log, sayFull: sayFull, arrivals: map[netip.AddrPort]*arrivals{}}
}

// Listen starts the proxy, the name server, and for each forward a listener on that port of localhost. What fails is
// logged, and the rest works without it.
func (n *Network) Listen(forwards []wire.Destination) {
	if err := n.listenAsProxy(); err != nil {
		n.log("start the proxy: " + err.Error())
	}
	if err := n.listenAsNameServer(); err != nil {
		n.log("start the name server: " + err.Error())
	}
	for _, to := range forwards {
		if err := n.listenAsForward(to, netip.AddrFrom4([4]byte{127, 0, 0, 1})); err != nil {
			n.log(fmt.Sprintf("lead localhost:%d to %s: %v", to.Port, to, err))
		}
		_ = n.listenAsForward(to, netip.IPv6Loopback()) // Not every container has IPv6.
	}
}

// listenAsProxy hands each client to the host, unread. While the session has as many streams as it may, further
// clients wait in the kernel's queue and cost the guest nothing.
func (n *Network) listenAsProxy() error {
	listener, err := listen(netip.MustParseAddrPort(proxyAddress))
	if err != nil {
		return err
	}
	expected := &arrivals{}
	n.arrivals[netip.MustParseAddrPort(proxyAddress)] = expected
	go acceptAll(listener, func(client *net.TCPConn) {
		stream, err := n.openStream(context.Background(), wire.Client{By: expected.identify(client)})
		if err != nil {
			reset(client)
			return
		}
		go Join(client, stream)
	})
	return nil
}

func (n *Network) listenAsNameServer() error {
	// A project's own name server can then take the same port of every other address.
	shared := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) })
	}}
	conn, err := shared.ListenPacket(context.Background(), "udp4", wire.NameServer+":53")
	if err != nil {
		return err
	}
	go names.Serve(conn, n.resolve, n.reportLookup)
	return nil
}

func (n *Network) reportLookup(client net.Addr, name string) {
	if n.Tracer.Watching() {
		n.Tracer.Lookup(askerOf(client), name)
	}
}

func (n *Network) listenAsForward(to wire.Destination, address netip.Addr) error {
	expected := &arrivals{}
	_, err := n.listenFor(to, address, expected)
	if err == nil {
		n.arrivals[netip.AddrPortFrom(address, to.Port)] = expected
	}
	return err
}

func (n *Network) resolve(name string) netip.Addr {
	address := n.names.Address(name)
	n.standing.addName(name, address)
	return address
}

// listenFor leads the destination's port of a local address to the destination, until the listener is closed.
func (n *Network) listenFor(to wire.Destination, address netip.Addr, expected *arrivals) (*net.TCPListener, error) {
	listener, err := listen(netip.AddrPortFrom(address, to.Port))
	if err != nil {
		return nil, err
	}
	go acceptAll(listener, func(client *net.TCPConn) {
		attempt, err := n.attempt(wire.Client{To: to, By: expected.identify(client)})
		if err != nil {
			reset(client)
			return
		}
		go attempt.carry(client)
	})
	return listener, nil
}

func listen(at netip.AddrPort) (*net.TCPListener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp", at.String())
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

func acceptAll(listener *net.TCPListener, serve func(*net.TCPConn)) {
	for {
		client, err := listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(50 * time.Millisecond) // out of descriptors or memory, for now
		default:
			serve(client)
		}
	}
}
