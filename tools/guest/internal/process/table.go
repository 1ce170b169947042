//go:build linux

// Package process starts, watches and ends the container's processes. It runs in the guest and must be PID 1: it
// collects every child's status, and it signals every process that it can see. It distrusts the processes, but cannot
// stop one with the guest's own user id from spoiling the guest; the host then starts another container.
package process

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
)

// Table is the one place where children are started and waited for. Nothing else in the guest may use os/exec.
type Table struct {
	// ready is closed once a child can do the guest no harm.
	ready chan struct{}
	score oomScore
	// forkThread takes the work of the one thread that starts children.
	forkThread chan func()
	// Observer, if it is set before the first Start, gets each child's Spec, and must call fork.
	Observer func(spec Spec, fork func() (pid int, err error)) error

	mu sync.Mutex
	// running has the processes whose status has not come yet; tracked, those that have not been released.
	running, tracked map[int]*Process
}

// NewTable makes this process the container's init. It fails anywhere else, where its signals would hit strangers.
func NewTable() (*Table, error) {
	if os.Getpid() != 1 {
		return nil, errors.New("this program runs only as the first process of a container")
	}
	t := &Table{ready: make(chan struct{}), score: openOOMScore(), running: map[int]*Process{}, tracked: map[int]*Process{}}
	t.forkThread = make(chan func())
	go func() {
		runtime.LockOSThread()
		for work := range t.forkThread {
			work()
		}
	}()
	return t, hideFromChildren()
}

// OnForkThread runs work on the thread that starts every child. Children inherit that thread's seccomp filter, and
// the rest of the guest does not.
func (t *Table) OnForkThread(work func()) {
	done := make(chan struct{})
	t.forkThread <- func() {
		defer close(done)
		work()
	}
	<-done
}

// Prepare gets ready for children in the background; Start waits for it. limit is the container's on processes.
func (t *Table) Prepare(limit int64) {
	go func() {
		deaths := make(chan os.Signal, 1)
		signal.Notify(deaths, syscall.SIGCHLD)
		ignoreSignals()
		reserveThreads(limit)
		close(t.ready)
		for range deaths {
			t.reapAll()
		}
	}()
}

// reapAll collects every child that has ended.
func (t *Table) reapAll() {
	for more := true; more; {
		more = t.reap()
	}
}

// reap collects one child, ours or an orphan, and reports whether there may be more.
func (t *Table) reap() bool {
	// The lock keeps a status from arriving before Start has noted the child.
	t.mu.Lock()
	defer t.mu.Unlock()
	var status syscall.WaitStatus
	pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
	if p := t.running[pid]; p != nil && (status.Exited() || status.Signaled()) {
		delete(t.running, pid)
		p.status = status.ExitStatus()
		if status.Signaled() {
			p.status = KilledBy(status.Signal())
		}
		close(p.exited)
	}
	return pid > 0 || errors.Is(err, syscall.EINTR)
}

// Find returns the process with this id, or nil once it has been released.
func (t *Table) Find(pid int) *Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tracked[pid]
}

func (t *Table) fork(p *Process, spec Spec, stdio [3]int) (err error) {
	<-t.ready
	t.mu.Lock()
	defer t.mu.Unlock()
	restoreScore := t.score.raise()
	defer restoreScore()
	attributes := &syscall.ProcAttr{
		Dir: spec.Dir, Env: spec.Env, Files: []uintptr{uintptr(stdio[0]), uintptr(stdio[1]), uintptr(stdio[2])},
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal != nil},
	}
	fork := func() (_ int, err error) {
		t.OnForkThread(func() { p.PID, err = syscall.ForkExec(spec.Path, spec.Argv, attributes) })
		return p.PID, err
	}
	if t.Observer != nil {
		err = t.Observer(spec, fork)
	} else {
		_, err = fork()
	}
	if err == nil {
		t.running[p.PID], t.tracked[p.PID] = p, p
	}
	return err
}
