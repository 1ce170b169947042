package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Spec is what varies between containers. The rest cannot be turned off: no network but loopback, no capabilities,
// no new privileges, the default seccomp profile, a read-only root, no log driver, Info's user, no swap, and
// neither the image's entrypoint, health check nor volumes. The container is removed when it ends, and its stdin
// closes when our process dies.
type Spec struct {
	Image    string
	Command  []string
	Hostname string
	Labels   map[string]string
	// Runtime is an OCI runtime's name, or empty for the engine's default.
	Runtime string
	// Mounts may come in any order: outer ones are mounted first.
	Mounts []Mount
	// Shipment is for a remote engine.
	Shipment Shipment
	// A limit of zero is no limit. One that the engine cannot apply is dropped: read them from inside.
	Memory int64
	CPUs   float64
	PIDs   int64
	// User, if set, takes the place of Info's.
	User *User
	// Scratch lists empty folders in memory, outer ones first, that belong to the user and end with the container.
	// ScratchSize bounds each, unless it is zero.
	Scratch     []string
	ScratchSize int64
	// Delay is called with the reason when the start has to wait. On a cluster it must not be nil.
	Delay func(Delay)
	// Companion says that another container is of no use until this one runs, as with a service. On a cluster whose quota
	// is full it waits only for a while: the containers that fill the quota may all be waiting for their own companions.
	Companion bool
}

// SharedMemory returns the size of /dev/shm. What is written there counts against the limit on memory.
func (s Spec) SharedMemory() int64 {
	const withoutLimit = 4 << 30
	return cmp.Or(s.Memory, withoutLimit)
}

// RunsAs returns the container's user on an engine.
func (s Spec) RunsAs(info Info) User {
	if s.User != nil {
		return *s.User
	}
	return User{UID: info.UID, GID: info.GID}
}

// User is the ids of a container's processes.
type User struct{ UID, GID int }

func (u User) String() string { return fmt.Sprintf("%d:%d", u.UID, u.GID) }

// Mount binds Source, a path that the engine resolves, without the mounts beneath it.
type Mount struct {
	Source   string `json:"source"`
	Target   string `json:"target"`
	Writable bool   `json:"writable"`
}

// OuterFirst returns the mounts in an order in which none covers an earlier one. Of two with one target, the later wins.
func OuterFirst(mounts []Mount) []Mount {
	byTarget := make(map[string]Mount, len(mounts))
	for _, m := range mounts {
		byTarget[m.Target] = m
	}
	// A path sorts before every path beneath it.
	return slices.SortedFunc(maps.Values(byTarget), func(a, b Mount) int { return cmp.Compare(a.Target, b.Target) })
}
