//go:build linux

// Package trace tells the host which programs are started, and which of them does what. It runs in the guest and
// distrusts the programs. A trace is evidence and no boundary: docs/security.md says what can be hidden from it.
package trace

import (
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/process"
)

const (
	// maxDepth bounds a chain of programs, which could otherwise be kept in memory without end.
	maxDepth = 64
	// maxName bounds the name of a Caller.
	maxName = 64
	// firstSweep is how many programs are remembered before the dead ones are looked for.
	firstSweep = 4096
)

// Tracer follows the container's programs. It may be used from many goroutines.
type Tracer struct {
	// watch is nil unless the host asked for one.
	watch *watch
	out   *outbox

	mu     sync.Mutex
	lastID int
	// running has, by pid, the program that each process last started. The process may have ended since.
	running map[int]*program
	// commands has, by session id, the programs that the guest started.
	commands  map[int]*program
	nextSweep int
	// orphans pays for the programs whose origin is not known.
	orphans *budget
}

// program is one that was started.
type program struct {
	wire.Program
	from  *program
	depth int
	// born tells the process from a later one with the same pid.
	born uint64
	// budget is shared by all the programs of one command.
	budget *budget
	sent   bool
}

// New returns a Tracer that sends what it sees with send. asked may be nil.
func New(asked *wire.Watch, send func(wire.Frames)) *Tracer {
	return &Tracer{
		watch: newWatch(asked), out: newOutbox(send), orphans: &budget{},
		running: map[int]*program{}, commands: map[int]*program{}, nextSweep: firstSweep,
	}
}

// Start notes a program that the guest starts with fork. The filter lets that execve pass unseen. The lock keeps the
// program's own calls waiting until it is known.
func (t *Tracer) Start(spec process.Spec, fork func() (pid int, err error)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	pid, err := fork()
	if err != nil {
		return err
	}
	status, _ := readStatus(pid)
	argv := strings.Join(spec.Argv, "\x00")
	p := &program{born: status.born, budget: &budget{toolID: spec.ToolID}, Program: wire.Program{
		PID: pid, Parent: 1, Path: spec.Path, Argv: argv, Cut: len(argv) > wire.MaxArgv, Cwd: spec.Dir,
	}}
	t.commands[pid] = p
	t.add(p)
	return nil
}

// started notes a program that the process with this status has asked for.
func (t *Tracer) started(status status, facts wire.Program) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &program{Program: facts, born: status.born, budget: t.orphans, from: t.programOf(status)}
	p.PID, p.Parent = status.pid, status.parent
	if from := p.from; from != nil {
		p.Parent = from.PID
		if from.PID == p.PID { // The process has replaced its program, and keeps its parent.
			p.Parent = from.Parent
		}
		if from.depth == maxDepth {
			p.from = from.from
		}
		p.From = p.from.ID
		p.depth = p.from.depth + 1
		p.budget = from.budget
	}
	t.add(p)
}

func (t *Tracer) add(p *program) {
	t.lastID++
	p.ID, p.ToolID = t.lastID, p.budget.toolID
	p.Argv = clip(p.Argv, wire.MaxArgv)
	for _, text := range []*string{&p.Path, &p.Cwd, &p.Package, &p.Script} {
		*text = clip(*text, wire.MaxTraced)
	}
	t.running[p.PID] = p
	t.out.program(p)
	if len(t.running) >= t.nextSweep {
		t.sweep()
	}
}

// clip copies the start of text, so that the rest is not kept in memory.
func clip(text string, limit int) string { return strings.Clone(text[:min(len(text), limit)]) }

// sweep forgets the processes that have ended.
func (t *Tracer) sweep() {
	for pid := range t.running {
		if unix.Kill(pid, 0) != nil {
			delete(t.running, pid)
		}
	}
	for pid := range t.commands {
		if unix.Kill(-pid, 0) != nil {
			delete(t.commands, pid)
		}
	}
	t.nextSweep = firstSweep + len(t.running)
}

// programOf returns the program that a process runs, or nil. One that has only forked runs its parent's. If that parent
// has gone, the command of its session stands in.
func (t *Tracer) programOf(first status) *program {
	status := first
	for range maxDepth {
		if p := t.running[status.pid]; p != nil && p.born == status.born {
			return p
		}
		if status.parent <= 1 {
			break
		}
		parent, found := readStatus(status.parent)
		if !found {
			break
		}
		status = parent
	}
	return t.commands[first.session]
}

// Caller names the program that a thread belongs to, and sees to it that the host hears of that program. On a nil
// Tracer, it names none.
func (t *Tracer) Caller(thread int) wire.Caller {
	if t == nil {
		return wire.Caller{}
	}
	status, found := readStatus(thread)
	if !found {
		return wire.Caller{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.programOf(status)
	if p == nil {
		return wire.Caller{}
	}
	t.out.chain(p)
	firstWord, _, _ := strings.Cut(p.Argv, "\x00")
	return wire.Caller{ID: p.ID, PID: p.PID, Name: clip(wire.ProgramName(p.Path, firstWord), maxName)}
}

// Flush sends all that has been seen, and says what was left out. It does nothing on a nil Tracer.
func (t *Tracer) Flush() {
	if t != nil {
		t.out.reportOmissions()
		t.out.flush()
	}
}
