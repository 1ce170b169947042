// Package engine is the host's interface to a container engine. An engine only has to start one process and hand
// back its stdio. It is trusted to apply a Spec, but not believed about limits: those are read from inside.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"
)

// SessionLabel is on every container that we create; its value is the session's id.
const SessionLabel = "sandbox.session"

// StoreLabel names the state folder that holds the session, so that nobody reaps another user's containers.
const StoreLabel = "sandbox.store"

// Engine is a connection to Docker, Podman, containerd or Kubernetes. Its errors carry the fix as a fault hint.
type Engine interface {
	Images
	// Info was gathered while connecting, so it costs nothing.
	Info() Info
	// Start creates a container, attaches to it and starts it. On an error nothing is left behind.
	Start(ctx context.Context, spec Spec) (Container, error)
	// Containers lists every container that has the SessionLabel, running or not.
	Containers(ctx context.Context) ([]Record, error)
	// Remove kills and removes a container. One that is already gone is no error.
	Remove(ctx context.Context, id string) error
	// Close ends the connection, and any service that was started for it. It can be called twice.
	Close() error
}

// Info describes an engine.
type Info struct {
	Name     string `json:"name"` // docker, podman, containerd or kubernetes
	Version  string `json:"version"`
	Endpoint string `json:"endpoint"`
	// Arch is the containers' architecture, as GOARCH spells it.
	Arch     string `json:"arch"`
	CPUs     int    `json:"cpus"` // zero on a cluster
	Rootless bool   `json:"rootless"`
	// Native says that the engine runs on this machine's own Linux, and not in a VM.
	Native bool `json:"native"`
	// Remote says that the engine cannot see this machine's disk. Its specs have a Shipment and no Mounts.
	Remote bool `json:"remote,omitempty"`
	// Snap says that it is Docker from a snap, which is confined.
	Snap bool `json:"-"`
	// UID and GID are the ids inside a container whose files belong to the user outside.
	UID int `json:"uid"`
	GID int `json:"gid"`
}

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
	// Delay is told when the start has to wait. A cluster needs it.
	Delay func(Delay)
	// Companion says that another container is of no use until this one runs. It does not wait for room without end,
	// since those that hold the room may all be waiting for their own companions.
	Companion bool
}

// SharedMemory returns the size of /dev/shm. What is written there counts against the limit on memory.
func (s Spec) SharedMemory() int64 {
	const withoutLimit = 4 << 30
	return cmp.Or(s.Memory, withoutLimit)
}

// User is the ids of a container's processes.
type User struct{ UID, GID int }

// RunsAs returns the container's user on an engine.
func (s Spec) RunsAs(info Info) User {
	if s.User != nil {
		return *s.User
	}
	return User{UID: info.UID, GID: info.GID}
}

func (u User) String() string { return fmt.Sprintf("%d:%d", u.UID, u.GID) }

// Mount binds Source, a path that the engine resolves, without the mounts beneath it.
type Mount struct {
	Source   string `json:"source"`
	Target   string `json:"target"`
	Writable bool   `json:"writable"`
}

// Container is a running process's stdin and stdout.
type Container interface {
	io.ReadWriter
	// Transparent says that no byte written is special to the engine, as Podman's detach keys are.
	Transparent() bool
	ID() string
	// Stderr returns the last few kilobytes that the process wrote there.
	Stderr() string
	// Warnings are what the engine could not apply, such as a guard, a line each.
	Warnings() []string
	// Wait returns when the process has ended.
	Wait(ctx context.Context) (Exit, error)
	// Close ends the stream, which unblocks Read and Write and makes a guest exit. It does not wait for the engine
	// to clean up where the engine does that by itself. It can be called twice.
	Close() error
}

// Exit is how a container ended.
type Exit struct {
	Code      int
	OOMKilled bool
	// Cause, if set, says why the engine itself ended it.
	Cause string
}

// Record is a container as the engine lists it.
type Record struct {
	ID      string
	Session string
	Store   string
	Created time.Time
}
