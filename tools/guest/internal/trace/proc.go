//go:build linux

package trace

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// status is a process as /proc describes it.
type status struct {
	pid, parent, session int
	born                 uint64
}

// readStatus describes the process that a thread belongs to.
func readStatus(thread int) (s status, found bool) {
	// The places of fields in /proc/PID/stat, counted from the one after the name.
	const parent, session, born, exitSignal = 1, 3, 19, 35
	var buffer [1024]byte
	stat := readSmall(fmt.Sprintf("/proc/%d/stat", thread), buffer[:])
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= exitSignal {
		return status{}, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(string(fields[i]))
		return n
	}
	// Only a process's first thread has a signal to send when it ends.
	if number(exitSignal) == -1 {
		_, rest, _ := bytes.Cut(readSmall(fmt.Sprintf("/proc/%d/status", thread), buffer[:]), []byte("\nTgid:"))
		var pid int
		if _, err := fmt.Sscan(string(rest), &pid); err != nil || pid == thread {
			return status{}, false
		}
		return readStatus(pid)
	}
	return status{pid: thread, parent: number(parent), session: number(session), born: uint64(number(born))}, true
}

// readSmall returns the start of a file, in three system calls.
func readSmall(path string, buffer []byte) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	size, _ := unix.Read(fd, buffer)
	return buffer[:max(size, 0)]
}

// guestPath returns a path by which the guest finds what a thread calls name, from its descriptor folder.
func guestPath(thread int, folder int32, name string) string {
	own := fmt.Sprintf("/proc/%d/", thread)
	for _, self := range []string{"/proc/self/", "/proc/thread-self/"} {
		if rest, found := strings.CutPrefix(name, self); found {
			return own + rest
		}
	}
	switch {
	case strings.HasPrefix(name, "/dev/fd/"):
		return own + strings.TrimPrefix(name, "/dev/")
	case strings.HasPrefix(name, "/"):
		return name
	case folder == unix.AT_FDCWD:
		return own + "cwd/" + name
	case name == "":
		return fmt.Sprintf("%sfd/%d", own, folder)
	}
	return fmt.Sprintf("%sfd/%d/%s", own, folder, name)
}

const pageSize = 4096

// memory reads another process. It keeps the last page, since a program's words mostly lie together.
type memory struct {
	fd   int
	page [pageSize]byte
	// start is the address of page, if loaded is set.
	start  uint64
	loaded bool
}

func openMemory(thread int) (*memory, error) {
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/mem", thread), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return &memory{fd: fd}, err
}

func (m *memory) close() { _ = unix.Close(m.fd) }

// from returns the bytes from an address to the end of its page, or none if they cannot be read.
func (m *memory) from(address uint64) []byte {
	start := address &^ (pageSize - 1)
	if !m.loaded || m.start != start {
		size, _ := unix.Pread(m.fd, m.page[:], int64(start))
		m.start, m.loaded = start, size == pageSize
	}
	if !m.loaded {
		return nil
	}
	return m.page[address-start:]
}

// text returns the C string at an address, or its first limit bytes.
func (m *memory) text(address uint64, limit int) string {
	var text []byte
	for len(text) < limit {
		piece, _, ended := bytes.Cut(m.from(address+uint64(len(text))), []byte{0})
		text = append(text, piece...)
		if ended || len(piece) == 0 {
			break
		}
	}
	return string(text[:min(len(text), limit)])
}

// pointers returns the array at an address up to its null pointer, or its first limit entries.
func (m *memory) pointers(address uint64, limit int) (list []uint64) {
	const size = 8
	for ; len(list) < limit; address += size {
		entry := m.from(address)
		if len(entry) < size || binary.NativeEndian.Uint64(entry) == 0 {
			break
		}
		list = append(list, binary.NativeEndian.Uint64(entry))
	}
	return list
}
