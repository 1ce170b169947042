//go:build linux

package process

import (
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
)

// Stream is an index of a process's outputs.
type Stream int

// The outputs. A terminal has only the first.
const (
	Stdout Stream = iota
	Stderr
)

// Spec is a program to start, in a session and process group of its own.
type Spec struct {
	Path, Dir string
	Argv, Env []string
	// ToolID is the host's name for the call that asked for it.
	ToolID string
	// Stdin asks for a pipe in place of /dev/null.
	Stdin    bool
	Terminal *wire.Size
}

// Process is a started program and whatever it starts in turn.
type Process struct {
	PID int
	// Stdin is nil unless the Spec asked for it or for a terminal.
	Stdin *os.File

	table    *Table
	terminal bool
	outputs  []*output
	status   int
	exited   chan struct{}
	drained  chan struct{}
}

// Start starts a process. The caller then calls Copy, and in the end Release.
func (t *Table) Start(spec Spec) (*Process, error) {
	p := &Process{table: t, terminal: spec.Terminal != nil, exited: make(chan struct{}), drained: make(chan struct{})}
	stdio := [3]int{-1, -1, -1}
	var err error
	if p.terminal {
		err = p.openTerminal(&stdio, *spec.Terminal)
	} else {
		err = p.openPipes(&stdio, spec.Stdin)
	}
	if err == nil {
		err = t.fork(p, spec, stdio)
	}
	// The child has its own copies now. On a terminal, all three are one descriptor.
	for i, fd := range stdio {
		if fd >= 0 && (i == 0 || !p.terminal) {
			_ = syscall.Close(fd)
		}
	}
	if err != nil {
		p.closeFiles()
		return nil, err
	}
	return p, nil
}

// Copy hands all output to write, at most wire.MaxChunk bytes at a time, from a goroutine for each stream.
func (p *Process) Copy(write func(Stream, []byte)) {
	var copies sync.WaitGroup
	for i, o := range p.outputs {
		copies.Go(func() { o.copy(func(data []byte) { write(Stream(i), data) }) })
	}
	go func() {
		copies.Wait()
		close(p.drained)
	}()
}

// Exited is closed when the first process has ended; others may live on.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Drained is closed when every output has ended and been handed over.
func (p *Process) Drained() <-chan struct{} { return p.drained }

// Status waits for the first process, and returns its status as a shell would.
func (p *Process) Status() int {
	<-p.exited
	return p.status
}

// KilledBy returns the status that a shell gives a process that a signal has ended.
func KilledBy(s syscall.Signal) int { return 128 + int(s) }

// Flush returns when all that was printed so far has been handed over. It gives the outputs a moment to end first,
// for a last word from the likes of `> >(tee log)`.
func (p *Process) Flush() {
	select {
	case <-p.drained:
	case <-time.After(50 * time.Millisecond):
		for _, o := range p.outputs {
			o.flush()
		}
	}
}

// Alive reports whether the process group has a member, or anything holds an output open.
func (p *Process) Alive() bool {
	select {
	case <-p.drained:
		return syscall.Kill(-p.PID, 0) == nil
	default:
		return true
	}
}

// Signal sends a signal to the process group.
func (p *Process) Signal(s syscall.Signal) { _ = syscall.Kill(-p.PID, s) } // it may have just ended

// CloseOutput makes writes to a stream fail, as if its reader had gone.
func (p *Process) CloseOutput(s Stream) {
	if int(s) < len(p.outputs) {
		_ = p.outputs[s].file.Close()
	}
}

// Release forgets the process. A terminal is hung up; pipes are copied for as long as anything holds them open.
func (p *Process) Release() {
	p.table.mu.Lock()
	if p.table.tracked[p.PID] == p {
		delete(p.table.tracked, p.PID)
	}
	p.table.mu.Unlock()
	_ = p.Stdin.Close()
}

func (p *Process) closeFiles() {
	_ = p.Stdin.Close()
	for _, o := range p.outputs {
		_ = o.file.Close()
	}
}
