//go:build linux

package network

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/wire"
)

// maxArrivals is more than the kernel queues for a listener.
const maxArrivals = 8192

// arrivals tells which program a client of one of the guest's own listeners is. The filter sees each call to connect
// first, but not the port that the call will get. While all the waiting calls are one program's, that does not matter.
type arrivals struct {
	mu sync.Mutex
	// waiting counts the calls that have not been accepted, and callers has their programs, by the socket's inode.
	waiting int
	callers map[uint64]wire.Caller
	// last made the latest call, and mixed says that another program made one too.
	last  wire.Caller
	mixed bool
}

// expect notes a call that is about to go on.
func (a *arrivals) expect(inode uint64, caller wire.Caller) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting == 0 || len(a.callers) == maxArrivals {
		// Start afresh. Any calls that still wait are forgotten, and so count as another program's.
		a.callers = map[uint64]wire.Caller{}
		a.last = caller
		a.mixed = a.waiting > 0
	}
	a.waiting++
	a.callers[inode] = caller
	a.mixed = a.mixed || caller != a.last
	a.last = caller
}

// identify returns the program of a client that has just been accepted, if that can be told.
func (a *arrivals) identify(client net.Conn) wire.Caller {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting == 0 {
		return wire.Caller{}
	}
	a.waiting--
	if !a.mixed {
		return a.last
	}
	for _, inode := range socketsOn(client.RemoteAddr().(*net.TCPAddr).Port, "tcp", "tcp6") {
		if caller, found := a.callers[inode]; found {
			return caller
		}
	}
	return wire.Caller{}
}

// socketsOn returns the inodes of the sockets that have a local port, in these tables of /proc/net.
func socketsOn(port int, tables ...string) (inodes []uint64) {
	const localAddress, inode = 1, 9
	ending := fmt.Sprintf(":%04X", port)
	for _, table := range tables {
		text, _ := os.ReadFile("/proc/net/" + table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > inode && strings.HasSuffix(fields[localAddress], ending) {
				number, _ := strconv.ParseUint(fields[inode], 10, 64)
				inodes = append(inodes, number)
			}
		}
		if len(inodes) > 0 {
			break
		}
	}
	return inodes
}

// askerOf returns the pid of a client of the name server, which waits for its answer, or zero.
func askerOf(client net.Addr) (pid int) {
	inodes := socketsOn(client.(*net.UDPAddr).Port, "udp", "udp6")
	if len(inodes) == 0 {
		return 0
	}
	socket := fmt.Sprintf("socket:[%d]", inodes[0])
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target == socket {
			_, _ = fmt.Sscanf(descriptor, "/proc/%d/", &pid)
			break
		}
	}
	return pid
}
