//go:build linux

package process

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
)

// pipeCapacity is the most that an unprivileged process can make a pipe hold.
const pipeCapacity = 1 << 20

// The ends of a pipe, as the kernel numbers them.
const (
	readEnd  = 0
	writeEnd = 1
)

// openPipes fills stdio with the child's descriptors, and keeps the other ends.
func (p *Process) openPipes(stdio *[3]int, stdin bool) (err error) {
	if stdin {
		p.Stdin, stdio[syscall.Stdin], err = pipe(writeEnd)
	} else {
		stdio[syscall.Stdin], err = syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	}
	if err != nil {
		return err
	}
	for _, fd := range []int{syscall.Stdout, syscall.Stderr} {
		var file *os.File
		file, stdio[fd], err = pipe(readEnd)
		if err != nil {
			return err
		}
		p.outputs = append(p.outputs, newOutput(file))
	}
	return nil
}

// pipe returns one end for the guest, which never ties up a thread, and the other for a child, which blocks.
func pipe(ours int) (*os.File, int, error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return nil, -1, os.NewSyscallError("pipe", err)
	}
	err := syscall.SetNonblock(ends[ours], true)
	return os.NewFile(uintptr(ends[ours]), "pipe"), ends[1-ours], err
}

// output is the reading end of a pipe or a terminal.
type output struct {
	file    *os.File
	flushMu sync.Mutex
	flushed chan struct{}
	ended   chan struct{}
}

func newOutput(file *os.File) *output {
	return &output{file: file, flushed: make(chan struct{}, 1), ended: make(chan struct{})}
}

// copy hands the output to write until it ends. A deadline is how flush asks it to catch up.
func (o *output) copy(write func([]byte)) {
	defer close(o.ended)
	// Most commands print little, so the buffer starts small.
	buf := make([]byte, 2<<10)
	for {
		n, err := o.file.Read(buf)
		if n > 0 {
			write(buf[:n])
		}
		if n == len(buf) && n < wire.MaxChunk {
			buf = make([]byte, wire.MaxChunk)
		}
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			_ = o.file.SetReadDeadline(time.Time{})
			o.copyWaiting(buf, write)
			o.flushed <- struct{}{}
		case errors.Is(err, syscall.EIO):
			return // a terminal that nobody holds; closing it now would hang up on a process that is still ending
		case err != nil:
			_ = o.file.Close()
			return
		}
	}
}

// copyWaiting hands over what can be read without waiting, up to as much as can have been there at the start.
func (o *output) copyWaiting(buf []byte, write func([]byte)) {
	raw, err := o.file.SyscallConn()
	for left := pipeCapacity; left > 0 && err == nil; {
		n := 0
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buf) })
		if n <= 0 {
			return
		}
		write(buf[:n])
		left -= n
	}
}

// flush interrupts copy with a deadline, and waits until it has caught up.
func (o *output) flush() {
	o.flushMu.Lock()
	defer o.flushMu.Unlock()
	_ = o.file.SetReadDeadline(time.Unix(1, 0))
	select {
	case <-o.flushed:
	case <-o.ended:
	}
}
