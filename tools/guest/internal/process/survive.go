//go:build linux

package process

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// hideFromChildren keeps processes of the same user from tracing the guest or opening its descriptors.
func hideFromChildren() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("make the guest undumpable: %w", err)
	}
	return nil
}

// ignoreSignals catches and drops signals. Truly ignoring them would be inherited by every child.
func ignoreSignals() {
	const last = 64
	var all []os.Signal
	for s := syscall.Signal(1); s <= last; s++ {
		if s != syscall.SIGCHLD && s != syscall.SIGURG {
			all = append(all, s)
		}
	}
	signal.Notify(make(chan os.Signal, 1), all...)
}

// reserveThreads has the runtime start, now, the threads that it may want later. It never ends an idle one, and it
// dies if it cannot start one, which is the case while children have filled the limit on processes.
func reserveThreads(limit int64) {
	// Under a low limit the guest uses fewer processors, and never reserves more than a quarter of the limit.
	const maxProcs = 8
	procs := min(runtime.GOMAXPROCS(0), maxProcs)
	if limit > 0 {
		procs = min(procs, max(2, int(limit/32)))
	}
	runtime.GOMAXPROCS(procs)
	var locked, released sync.WaitGroup
	release := make(chan struct{})
	threads := min(12+3*int64(procs), limit/4)
	for range threads {
		locked.Add(1)
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			<-release
		})
	}
	locked.Wait()
	close(release)
	released.Wait()
}

// oomScore makes the kernel kill any child before the guest. Without privileges the guest cannot lower its own score,
// so it takes the highest for the moment of a fork, and the child inherits that.
type oomScore struct {
	file *os.File
	own  []byte
}

// openOOMScore must come before hideFromChildren, which gives the file to root.
func openOOMScore() oomScore {
	const path = "/proc/self/oom_score_adj"
	own, err := os.ReadFile(path)
	if err != nil {
		return oomScore{}
	}
	file, _ := os.OpenFile(path, os.O_WRONLY, 0)
	return oomScore{file: file, own: own}
}

// raise does nothing where the kernel has no such file; the largest process is then the one killed.
func (s oomScore) raise() (restore func()) {
	_, _ = s.file.WriteAt([]byte("1000"), 0)
	return func() { _, _ = s.file.WriteAt(s.own, 0) }
}
