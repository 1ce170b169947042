//go:build linux

package network

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/seccomp"
)

const (
	// holdTimeout is how long a call to connect waits for the host's answer, so that a refusal can be its error. It is
	// short because an event loop stands still meanwhile. A later refusal resets the connection.
	holdTimeout = 500 * time.Millisecond
	// arrivalTimeout is how long a call that was let go may take to reach its listener.
	arrivalTimeout = 5 * time.Second
)

var errCallerGone = errors.New("the caller no longer waits")

// connectCall is a call to connect on a TCP socket.
type connectCall struct {
	seccomp.Call
	fd      int
	inode   uint64
	address netip.AddrPort
	ipv6    bool
}

// Connect answers a call to connect, and returns at once. A TCP connection to a name's address, or to an address outside
// the container, goes to the host. The kernel gets every other call, and every one that cannot be read.
func (n *Network) Connect(call seccomp.Call) {
	c := connectCall{Call: call, fd: int(int32(call.Args[0]))}
	c.readAddress()
	to, leaves := n.destination(c.address)
	expected := n.arrivals[c.address]
	concernsUs := leaves || expected != nil
	switch {
	case !concernsUs || !c.readSocket():
		call.Continue()
	case n.served.has(c.inode): // Some programs call connect again, to learn how the first call went.
		call.Continue()
	case leaves:
		go n.connectThroughHost(c, wire.Client{To: to, By: n.Tracer.Caller(call.Thread)})
	default: // It goes to the proxy or to a forwarded port, where the guest listens already.
		n.served.set(c.inode, true)
		expected.expect(c.inode, n.Tracer.Caller(call.Thread))
		call.Continue()
	}
}

// destination says where a connection to an address is meant to go, if that is out of the container.
func (n *Network) destination(at netip.AddrPort) (to wire.Destination, leaves bool) {
	address := at.Addr()
	if name, found := n.names.Name(address); found {
		return wire.Destination{Host: name, Port: at.Port()}, true
	}
	leaves = address.IsValid() && !address.IsLoopback() && !address.IsUnspecified()
	return wire.Destination{Host: address.String(), Port: at.Port()}, leaves
}

// readAddress leaves the address invalid unless it is one of IPv4 or IPv6.
func (c *connectCall) readAddress() {
	var raw [unix.SizeofSockaddrInet6]byte
	size, err := c.Read(c.Args[1], raw[:min(uint32(c.Args[2]), unix.SizeofSockaddrInet6)])
	if err != nil {
		return
	}
	family, port := binary.NativeEndian.Uint16(raw[0:]), binary.BigEndian.Uint16(raw[2:])
	switch {
	case family == unix.AF_INET && size >= unix.SizeofSockaddrInet4:
		c.address = netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:8])), port)
	case family == unix.AF_INET6 && size == unix.SizeofSockaddrInet6:
		c.address = netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:24])).Unmap(), port)
		c.ipv6 = true
	}
}

// readSocket notes the socket's inode, and reports whether it speaks TCP.
func (c *connectCall) readSocket() bool {
	path := fmt.Sprintf("/proc/%d/fd/%d", c.Thread, c.fd)
	var protocol [32]byte
	var stat unix.Stat_t
	if _, err := unix.Getxattr(path, "system.sockprotoname", protocol[:]); err != nil || unix.Stat(path, &stat) != nil {
		return false
	}
	c.inode = stat.Ino
	return strings.Contains(string(protocol[:]), "TCP")
}

// connectThroughHost answers the call, and carries its connection to the end.
func (n *Network) connectThroughHost(c connectCall, client wire.Client) {
	reached := n.reached.has(client.To)
	attempt, err := n.attempt(client)
	if err != nil {
		c.Fail(unix.ECONNREFUSED)
		return
	}
	defer attempt.stream.Close()
	// A destination that answered last time is not waited for.
	if !reached && attempt.refusedWithin(holdTimeout) {
		c.Fail(unix.ECONNREFUSED)
		return
	}
	local, err := n.accept(c)
	if err != nil {
		c.Fail(unix.ECONNREFUSED)
		return
	}
	attempt.carry(local)
}

// accept connects the caller to the guest, and returns the guest's end. Where it can, it listens on the very address
// for this one call, so that the program keeps its own socket. It cannot for an address outside the container, nor for
// a port that a server of the project holds on every address.
func (n *Network) accept(c connectCall) (*net.TCPConn, error) {
	address := c.address.Addr()
	if !address.IsLoopback() {
		return n.inject(c)
	}
	lock := &n.listening[address.As4()[3]]
	lock.Lock()
	defer lock.Unlock()
	listener, err := listen(c.address)
	if err != nil {
		return n.inject(c)
	}
	defer listener.Close()
	n.served.set(c.inode, true)
	if !c.Continue() {
		n.served.set(c.inode, false) // After a signal, the call may be made again.
		return nil, errCallerGone
	}
	_ = listener.SetDeadline(time.Now().Add(arrivalTimeout))
	return listener.AcceptTCP()
}

// inject swaps the caller's socket for one that is connected to the guest. Options that were set on the old one are lost.
func (n *Network) inject(c connectCall) (*net.TCPConn, error) {
	flags, err := c.descriptorFlags()
	if err != nil {
		return nil, err
	}
	local, theirs, err := connectedPair(c.ipv6)
	if err != nil {
		return nil, err
	}
	defer unix.Close(theirs)
	var stat unix.Stat_t
	err = errors.Join(unix.Fstat(theirs, &stat), unix.SetNonblock(theirs, flags&unix.O_NONBLOCK != 0))
	if err == nil {
		n.served.set(stat.Ino, true)
		err = c.Replace(c.fd, theirs, flags&unix.O_CLOEXEC != 0)
	}
	if err != nil {
		reset(local)
		return nil, err
	}
	// If a signal has interrupted the call, the program has the connection all the same.
	c.Succeed()
	return local, nil
}

// descriptorFlags returns the flags of the caller's socket, as open takes them.
func (c connectCall) descriptorFlags() (flags int, err error) {
	info, err := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", c.Thread, c.fd))
	if err != nil {
		return 0, err
	}
	var position int
	_, err = fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &flags)
	return flags, err
}

// connectedPair returns both ends of a new connection on loopback.
func connectedPair(ipv6 bool) (ours *net.TCPConn, theirs int, err error) {
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	listener, err := listen(netip.AddrPortFrom(loopback, 0))
	if err != nil {
		return nil, -1, err
	}
	defer listener.Close()
	port := listener.Addr().(*net.TCPAddr).Port
	family, to := unix.AF_INET, unix.Sockaddr(&unix.SockaddrInet4{Addr: loopback.As4(), Port: port})
	if ipv6 {
		family, to = unix.AF_INET6, &unix.SockaddrInet6{Addr: loopback.As16(), Port: port}
	}
	theirs, err = unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, -1, err
	}
	// The program may have asked for this, and on loopback it costs nothing.
	_ = unix.SetsockoptInt(theirs, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	err = unix.Connect(theirs, to)
	if err == nil {
		ours, err = listener.AcceptTCP()
	}
	if err != nil {
		_ = unix.Close(theirs)
		return nil, -1, err
	}
	return ours, theirs, nil
}
