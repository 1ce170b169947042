package containerd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/defaults"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"github.com/containerd/errdefs"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/registry"
)

// daemon is a connection to one namespace of a containerd.
type daemon struct {
	api                    *client.Client
	info                   engine.Info
	namespace, snapshotter string
	pipeDir                string
	close                  func() error
}

// Open connects to the daemon at socket. A container's named pipes are made in pipeDir.
func Open(ctx context.Context, socket, pipeDir string) (engine.Engine, error) {
	// The same variables and defaults as ctr and nerdctl, so that the images that they fetch are found.
	namespace := cmp.Or(os.Getenv("CONTAINERD_NAMESPACE"), namespaces.Default)
	api, err := client.New(socket, client.WithDefaultRuntime(defaults.DefaultRuntime))
	if err != nil {
		return nil, err
	}
	version, err := api.Version(ctx)
	if err != nil {
		_ = api.Close()
		return nil, err
	}
	return &daemon{
		api: api, namespace: namespace, pipeDir: pipeDir, close: sync.OnceValue(api.Close),
		snapshotter: cmp.Or(os.Getenv("CONTAINERD_SNAPSHOTTER"), defaults.DefaultSnapshotter),
		info: engine.Info{
			Name: engine.Containerd, Version: version.Version, Endpoint: "unix://" + socket, Arch: runtime.GOARCH,
			CPUs: runtime.NumCPU(), Native: true, UID: os.Getuid(), GID: os.Getgid(),
		},
	}, nil
}

// scope names the namespace, and keeps the client from logging to the user's terminal.
func (d *daemon) scope(ctx context.Context) context.Context {
	return registry.WithoutLog(namespaces.WithNamespace(ctx, d.namespace))
}

func (d *daemon) Info() engine.Info { return d.info }
func (d *daemon) Close() error      { return d.close() }

func (d *daemon) Containers(ctx context.Context) ([]engine.Record, error) {
	list, err := d.api.ContainerService().List(d.scope(ctx), fmt.Sprintf("labels.%q", engine.SessionLabel))
	if err != nil {
		return nil, fmt.Errorf("list containerd's containers: %w", err)
	}
	records := make([]engine.Record, len(list))
	for i, c := range list {
		records[i] = engine.NewRecord(c.ID, c.Labels, c.CreatedAt)
	}
	return records, nil
}

func (d *daemon) Remove(ctx context.Context, id string) error {
	if err := d.remove(d.scope(ctx), id); err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("remove container %s: %w", id, err)
	}
	return nil
}

func (d *daemon) remove(ctx context.Context, id string) error {
	record, err := d.api.LoadContainer(ctx, id)
	if err != nil {
		return err
	}
	task, err := record.Task(ctx, nil)
	if err == nil {
		_, err = task.Delete(ctx)
		if errdefs.IsFailedPrecondition(err) {
			_, err = task.Delete(ctx, client.WithProcessKill)
		}
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return err
	}
	return record.Delete(ctx, client.WithSnapshotCleanup)
}
