// Package docker drives Docker, and Podman through its Docker-compatible service, from the host. It is the only
// package that imports Docker's client. It trusts the daemon, but not the images or what a container writes. It
// does not guarantee that the daemon behind a local socket sees the same files as we do.
package docker

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// Engine is a connection to one daemon.
type Engine struct {
	api    *client.Client
	daemon daemon
	// lastImage spares Start a second look at the image that its caller has just looked up.
	lastImage atomic.Pointer[engine.Image]
	uploads   uploads
}

// Open connects to Docker or Podman, whichever answers at the socket.
func Open(ctx context.Context, socket string) (*Engine, error) {
	return open(ctx, socket, client.WithHost("unix://"+socket))
}

func open(ctx context.Context, socket string, options ...client.Opt) (*Engine, error) {
	api, err := client.NewClientWithOpts(append(options, client.WithAPIVersionNegotiation())...)
	if err != nil {
		return nil, err
	}
	e := &Engine{api: api, uploads: uploads{done: map[string]bool{}}}
	ping, err := api.Ping(ctx)
	if err == nil {
		api.NegotiateAPIVersionPing(ping)
		err = e.describe(ctx, socket)
	}
	if err != nil {
		_ = api.Close()
		return nil, err
	}
	return e, nil
}

// Info implements engine.Engine.
func (e *Engine) Info() engine.Info { return e.daemon.Info }

func (e *Engine) name() string { return e.daemon.Info.Name }
func (e *Engine) podman() bool { return e.name() == engine.Podman }

// Containers implements engine.Engine.
func (e *Engine) Containers(ctx context.Context) ([]engine.Record, error) {
	list, err := e.api.ContainerList(ctx, container.ListOptions{
		All: true, Filters: filters.NewArgs(filters.Arg("label", engine.SessionLabel)),
	})
	if err != nil {
		return nil, fmt.Errorf("list %s's containers: %w", e.name(), err)
	}
	records := make([]engine.Record, len(list))
	for i, c := range list {
		records[i] = engine.NewRecord(c.ID, c.Labels, time.Unix(c.Created, 0))
	}
	return records, nil
}

// Remove implements engine.Engine.
func (e *Engine) Remove(ctx context.Context, id string) error {
	err := e.api.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if err == nil || cerrdefs.IsNotFound(err) {
		return nil
	}
	// A container that has ended is removed by the daemon, and our request can collide with that.
	deadline := time.Now().Add(10 * time.Second)
	for time.Now().Before(deadline) && ctx.Err() == nil {
		_, err := e.api.ContainerInspect(ctx, id)
		if cerrdefs.IsNotFound(err) {
			return nil
		}
		// A remote daemon may be reached again in a moment.
		if client.IsErrConnectionFailed(err) && ctx.Err() == nil && !e.Info().Remote {
			return fault.New(fault.Failed, fmt.Errorf("%s has stopped: nothing answers at %s any more", e.name(), e.Info().Endpoint),
				"Start it again. The session's changes are kept, and --resume continues it.")
		}
		time.Sleep(20 * time.Millisecond)
	}
	return fmt.Errorf("remove container %.12s: %w", id, err)
}

// Close implements engine.Engine.
func (e *Engine) Close() error { return e.api.Close() }
