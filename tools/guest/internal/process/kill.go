//go:build linux

package process

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// killTimeout is how long killed processes get to disappear. One that is stuck in the kernel may never.
const killTimeout = 5 * time.Second

// procInfo is a process as /proc lists it.
type procInfo struct {
	pid, group, session, threads int
	zombie, running              bool
}

// listProcesses lists every process but the guest.
func listProcesses() []procInfo {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	var all []procInfo
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil || pid == 1 {
			continue
		}
		if info, found := readProcInfo(pid); found {
			all = append(all, info)
		}
	}
	return all
}

func readProcInfo(pid int) (info procInfo, found bool) {
	// The places of fields in /proc/PID/stat, counted from the one after the name. The name, in brackets, is the
	// process's own choice and may hold anything.
	const state, group, session, threads = 0, 2, 3, 17
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= threads {
		return procInfo{}, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(string(fields[i]))
		return n
	}
	info = procInfo{pid: pid, group: number(group), session: number(session), threads: max(number(threads), 1)}
	// A process whose first thread has ended is listed as a zombie while its other threads live on.
	info.zombie = fields[state][0] == 'Z' && info.threads == 1
	info.running = fields[state][0] == 'R'
	return info, true
}

// signalWhere signals the living processes that match, and reports whether there were any.
func signalWhere(s syscall.Signal, match func(procInfo) bool) (found bool) {
	for _, m := range listProcesses() {
		if !m.zombie && match(m) {
			_ = syscall.Kill(m.pid, s)
			found = true
		}
	}
	return found
}

// waitFor polls until done, or for as long as limit.
func waitFor(limit time.Duration, done func() bool) {
	deadline := time.Now().Add(limit)
	pause := 200 * time.Microsecond
	for !done() && time.Now().Before(deadline) {
		time.Sleep(pause)
		pause = min(2*pause, 20*time.Millisecond)
	}
}

// Stop asks the process's whole session to end, kills what is left after grace, and returns when it is gone. The
// session holds the process group, and also those that `timeout` or a shell's job control made.
func (p *Process) Stop(grace time.Duration) {
	inSession := func(m procInfo) bool { return m.session == p.PID }
	if grace > 0 {
		p.Signal(syscall.SIGTERM)
		signalWhere(syscall.SIGTERM, func(m procInfo) bool { return inSession(m) && m.group != p.PID })
		waitFor(grace, func() bool { return !signalWhere(0, inSession) })
	}
	p.Signal(syscall.SIGKILL)
	waitFor(killTimeout, func() bool { return !signalWhere(syscall.SIGKILL, inSession) })
	p.table.reapAll() // or Alive would count the dead
}

// KillAll kills every process but the guest, and returns when they are gone.
func (t *Table) KillAll() {
	waitFor(killTimeout, func() bool {
		_ = syscall.Kill(-1, syscall.SIGKILL)
		return len(listProcesses()) == 0
	})
}

// KillLargest kills the session that has the most processes and threads; those that the guest did not start count as
// one. A shell on a terminal is spared. Everything stands still meanwhile, or a fork bomb would outrun the count.
func (t *Table) KillLargest() {
	_ = syscall.Kill(-1, syscall.SIGSTOP)
	// One that is in the middle of a fork finishes it first, and its child must be counted.
	waitFor(time.Second, func() bool { return !slices.ContainsFunc(listProcesses(), func(m procInfo) bool { return m.running }) })
	all := listProcesses()
	owners := make([]*Process, len(all))
	sizes := map[*Process]int{}
	var largest *Process
	for i, m := range all {
		owners[i] = t.Find(m.session)
		sizes[owners[i]] += m.threads
		if sizes[owners[i]] > sizes[largest] {
			largest = owners[i]
		}
	}
	killed := map[int]bool{}
	for i, m := range all {
		isUsersShell := largest != nil && largest.terminal && m.pid == largest.PID
		if owners[i] == largest && !isUsersShell {
			killed[m.pid] = true
			_ = syscall.Kill(m.pid, syscall.SIGKILL)
		}
	}
	_ = syscall.Kill(-1, syscall.SIGCONT)
	waitFor(killTimeout, func() bool {
		for pid := range killed {
			if syscall.Kill(pid, 0) != nil {
				delete(killed, pid)
			}
		}
		return len(killed) == 0
	})
}
