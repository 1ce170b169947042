//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/cgroup"
	"github.com/sandbox/sandbox/tools/guest/internal/guard"
	"github.com/sandbox/sandbox/tools/guest/internal/process"
)

// The first thread is kept from becoming the one that starts children. /proc/1/status then shows the engine's seccomp
// filter alone, which is how `sandbox doctor` tells whether there is one.
func init() { runtime.LockOSThread() }

// Main serves the host on stdin and stdout until they close, and returns the exit status. The caller must exit at
// once, which ends every process in the container. It runs commands only as PID 1.
func Main() int {
	if err := runRole(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox-guest:", err)
		if errors.As(err, new(guardLostError)) {
			return wire.ExitGuardLost
		}
		return 1
	}
	return 0
}

// guardLostError ends the container, whose processes could otherwise reach what the guard covered.
type guardLostError struct{ error }

// run is the guest itself. It also ends when loaderGone closes.
func run(args []string, loaderGone <-chan struct{}) error {
	table, err := process.NewTable()
	if err != nil {
		return err
	}
	group := cgroup.Open("/")
	table.Prepare(group.Limits.PIDs)
	stdin, silent, err := watchHeartbeat(pollable(syscall.Stdin), args)
	if err != nil {
		return err
	}
	session := wire.Guest(stdio{stdin, pollable(syscall.Stdout)})
	if silent != nil {
		go func() {
			select {
			case <-silent:
			case <-loaderGone:
			}
			session.Fail(errors.New("the host has gone"))
		}()
	}
	first, request, err := accept(session)
	if err != nil {
		return exitError(session, err)
	}
	if request.Op != wire.OpSetup || request.Setup == nil {
		return fmt.Errorf("%w: the first request is %q", wire.ErrProtocol, request.Op)
	}
	released := watchLifeline()
	s := newServer(session, first, *request.Setup, group, table)
	watcher, breach := guard.Check(request.Setup.Guards)
	s.hello.Breach = breach
	lost := watcher.Watch()
	go s.acceptRequests()
	go s.serveEvents()
	select {
	case <-session.Done():
	case <-released:
	case err := <-lost:
		return guardLostError{err}
	}
	return exitError(session, nil)
}

// exitError returns what the guest ends with after err, which may be nil. A host that has simply gone is no failure.
func exitError(session *wire.Session, err error) error {
	switch cause := session.Err(); {
	case cause == nil:
		return err
	case errors.Is(cause, wire.ErrProtocol):
		return cause
	default:
		return nil
	}
}

func accept(session *wire.Session) (*wire.Stream, wire.Request, error) {
	stream, err := session.Accept()
	if err != nil {
		return nil, wire.Request{}, err
	}
	request, err := readRequest(stream)
	return stream, request, err
}

func readRequest(stream *wire.Stream) (request wire.Request, err error) {
	frame, err := stream.Receive()
	if err == nil {
		err = frame.Decode(wire.KindRequest, &request)
	}
	return request, err
}

// stdio needs no closing: the process exits instead.
type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }

// pollable lets a goroutine wait on a descriptor without holding a thread, which makes each hand-over quicker.
func pollable(fd int) *os.File {
	_ = syscall.SetNonblock(fd, true) // a blocking one works too
	// A larger pipe takes a download in fewer wake-ups. Not every engine gives a pipe, or lets it grow.
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, 1<<20)
	return os.NewFile(uintptr(fd), "stdio")
}
