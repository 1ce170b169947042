//go:build linux

// Package limits keeps a container usable when its processes run into its limits, and puts into words which one was
// hit. It runs in the guest. It enforces nothing: the kernel does.
package limits

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/cgroup"
	"github.com/sandbox/sandbox/tools/guest/internal/process"
)

const (
	interval = 100 * time.Millisecond
	// maxTries is how often room is made in a container that keeps filling up.
	maxTries = 5
)

// Monitor watches the container's counters.
type Monitor struct {
	group *cgroup.Group
	table *process.Table
	asked wire.Setup
	// report takes lines for the session's record, and never blocks.
	report func(wire.Kind, string)

	mu sync.Mutex
	// seen is what has been acted on, and told what a result has mentioned.
	seen, told counts
}

type counts struct {
	// oomKills and refusals are the kernel's: processes that it killed for memory, and that it did not let start.
	oomKills, refusals int64
	// cleared is how often the guest has killed a command to make room for processes.
	cleared int64
}

// Watch starts a monitor for the life of the guest.
func Watch(group *cgroup.Group, table *process.Table, asked wire.Setup, report func(wire.Kind, string)) *Monitor {
	start := counts{oomKills: group.OOMKills(), refusals: group.Refusals()}
	m := &Monitor{group: group, table: table, asked: asked, report: report, seen: start, told: start}
	go func() {
		for range time.Tick(interval) {
			m.Check()
		}
	}()
	return m
}

// Check acts on what has happened, without waiting for the next round.
func (m *Monitor) Check() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if kills := m.group.OOMKills(); kills > m.seen.oomKills {
		m.seen.oomKills = kills
		m.report(wire.KindOOM, m.memoryNote())
	}
	// What outlives a kill may have filled the container again by the time the dead are gone.
	for range maxTries {
		refusals := m.group.Refusals()
		if refusals == m.seen.refusals {
			return
		}
		m.seen.refusals = refusals
		// Whatever filled the container would keep the next command from starting.
		if limit := m.group.Limits.PIDs; limit > 0 && m.group.Tasks() > limit*3/4 {
			m.table.KillLargest()
			m.seen.cleared++
			m.report(wire.KindLog, m.processNote(true))
		}
	}
}

// Start starts a process, and makes room for it if the container is full.
func (m *Monitor) Start(spec process.Spec) (p *process.Process, err error) {
	for range maxTries {
		p, err = m.table.Start(spec)
		if !errors.Is(err, syscall.EAGAIN) {
			return p, err
		}
		m.Check()
	}
	return nil, fmt.Errorf("%w; the sandbox's process limit is %d", err, max(m.group.Limits.PIDs, m.asked.PIDs))
}

// Settle waits briefly while processes multiply, so that a fork bomb that leaves its shell behind is named in the
// result of the command that set it off.
func (m *Monitor) Settle() {
	const rounds = 20 // half a second in all
	for range rounds {
		before := m.group.Tasks()
		time.Sleep(interval / 4)
		if m.group.Tasks() <= before {
			return
		}
	}
}

// Notes names the limits that were hit since the last call. status is that of a command that ended by itself, or 0.
func (m *Monitor) Notes(status int) []string {
	m.Check()
	m.mu.Lock()
	defer m.mu.Unlock()
	var notes []string
	// Under gVisor the limit holds, but neither it nor its counter can be seen.
	unseenLimit := m.group.Limits.Memory == 0 && m.asked.Memory > 0
	if m.seen.oomKills > m.told.oomKills {
		notes = append(notes, m.memoryNote()+" Use less memory, for instance with fewer parallel jobs.")
	} else if unseenLimit && status == process.KilledBy(syscall.SIGKILL) {
		notes = append(notes, fmt.Sprintf("The command was killed, perhaps for passing the sandbox's memory limit of %s.", size(m.asked.Memory)))
	}
	if m.seen.refusals > m.told.refusals {
		notes = append(notes, m.processNote(m.seen.cleared > m.told.cleared)+" Start fewer at once.")
	}
	m.told = m.seen
	return notes
}

func (m *Monitor) memoryNote() string {
	if m.group.Limits.Memory == 0 {
		return "A process was killed because the machine ran out of memory."
	}
	return fmt.Sprintf("A process was killed because the sandbox reached its memory limit of %s.", size(m.group.Limits.Memory))
}

func (m *Monitor) processNote(cleared bool) string {
	switch limit := m.group.Limits.PIDs; {
	case limit == 0:
		return "A process could not start because the machine reached its process limit."
	case cleared:
		return fmt.Sprintf("The sandbox reached its process limit of %d (threads count), so the command or job with the most was killed.", limit)
	default:
		return fmt.Sprintf("A process could not start because the sandbox reached its process limit of %d (threads count).", limit)
	}
}

func size(bytes int64) string {
	if bytes%(1<<30) == 0 {
		return fmt.Sprintf("%d GiB", bytes>>30)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}
