// Package engine is the host's interface to a container engine. An engine only has to start one process and hand
// back its stdio. It is trusted to apply a Spec, but not believed about limits: those are read from inside.
package engine

import (
	"context"
	"io"
	"time"
)

// The names of the engines, as --engine and Info.Name spell them.
const (
	Docker     = "docker"
	Podman     = "podman"
	Containerd = "containerd"
	// Kubernetes is the one engine that is a cluster. It holds no images that could be listed or built, and its Start
	// takes as long as the cluster does.
	Kubernetes = "kubernetes"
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
	Name     string `json:"name"`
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

// NewRecord returns the record of a container, or of a session's folders, that has these labels.
func NewRecord(id string, labels map[string]string, created time.Time) Record {
	return Record{ID: id, Session: labels[SessionLabel], Store: labels[StoreLabel], Created: created}
}
