// Package cgroup reads the limits and counters of the container's own control group, version 1 or 2. It runs in the
// guest. What it cannot see is zero: under gVisor that can be all of it, though the limits hold outside.
package cgroup

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/wire"
)

// Group holds the counters open, so that reading one needs neither a path nor a new descriptor.
type Group struct {
	Limits                      wire.Limits
	oomKills, refusals, current *os.File
}

// Open finds the group of this process in the file system at root.
func Open(root string) *Group {
	self, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	t := tree{base: filepath.Join(root, "sys/fs/cgroup"), self: string(self)}
	g := &Group{}
	if memory := t.find("memory", "memory.limit_in_bytes"); memory != "" {
		g.Limits.Memory = readNumber(memory, "memory.limit_in_bytes")
		g.oomKills = open(memory, "memory.oom_control")
	} else if memory := t.find("", "memory.max"); memory != "" {
		g.Limits.Memory = readNumber(memory, "memory.max")
		g.oomKills = open(memory, "memory.events")
	}
	if cpu := t.find("cpu", "cpu.cfs_quota_us"); cpu != "" {
		g.Limits.CPUs = ratio(readNumber(cpu, "cpu.cfs_quota_us"), readNumber(cpu, "cpu.cfs_period_us"))
	} else if cpu := t.find("", "cpu.max"); cpu != "" {
		quota, period, _ := strings.Cut(read(cpu, "cpu.max"), " ")
		g.Limits.CPUs = ratio(number(quota), number(period))
	}
	for _, controller := range []string{"pids", ""} {
		if pids := t.find(controller, "pids.max"); pids != "" {
			g.Limits.PIDs = readNumber(pids, "pids.max")
			g.refusals, g.current = open(pids, "pids.events"), open(pids, "pids.current")
			break
		}
	}
	return g
}

// OOMKills counts the processes that were killed for want of memory.
func (g *Group) OOMKills() int64 { return counter(g.oomKills, "oom_kill ") }

// Refusals counts the processes and threads that the limit kept from starting.
func (g *Group) Refusals() int64 { return counter(g.refusals, "max ") }

// Tasks is the number of processes and threads.
func (g *Group) Tasks() int64 { return counter(g.current, "") }

// tree is where the groups are mounted, and the text of /proc/self/cgroup.
type tree struct{ base, self string }

// find returns the folder that has a controller's file; version 2 has no controller's name. An engine mounts either
// the whole hierarchy or the container's group alone.
func (t tree) find(controller, file string) string {
	var paths []string
	for line := range strings.Lines(t.self) {
		// Each line is ID:CONTROLLER,CONTROLLER:PATH.
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), controller) {
			paths = append(paths, fields[2])
		}
	}
	for _, path := range append(paths, "") {
		dir := filepath.Join(t.base, controller, path)
		if _, err := os.Stat(filepath.Join(dir, file)); err == nil {
			return dir
		}
	}
	return ""
}

func open(dir, name string) *os.File {
	file, _ := os.Open(filepath.Join(dir, name))
	return file
}

func read(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return string(text)
}

func readNumber(dir, name string) int64 { return number(read(dir, name)) }

// number gives zero for each spelling of "no limit": max, -1, and nearly the largest integer.
func number(text string) int64 {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || n < 0 || n > math.MaxInt64/2 {
		return 0
	}
	return n
}

func ratio(quota, period int64) float64 {
	if period == 0 {
		return 0
	}
	return float64(quota) / float64(period)
}

// counter returns the number after key, on the first line of file that starts with key.
func counter(file *os.File, key string) int64 {
	if file == nil {
		return 0
	}
	var buf [512]byte
	n, _ := file.ReadAt(buf[:], 0)
	for line := range strings.Lines(string(buf[:n])) {
		if value, found := strings.CutPrefix(line, key); found {
			return number(value)
		}
	}
	return 0
}
