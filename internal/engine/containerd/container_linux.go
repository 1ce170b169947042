package containerd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/pkg/cio"
	"github.com/opencontainers/image-spec/identity"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// exitGrace is how long a process has to notice that its stdin is closed.
const exitGrace = 2 * time.Second

// running is a container and its one task.
type running struct {
	daemon *daemon
	id     string
	task   client.Task
	pipes  *pipes
	stderr bounded.Tail
	// lastOOM is when the kernel last killed one of its processes for memory, in Unix milliseconds.
	lastOOM atomic.Int64
	// exit and exitErr are set when ended is closed, and removeErr when removed is.
	ended, removed     chan struct{}
	exit               engine.Exit
	exitErr, removeErr error
}

func (d *daemon) Start(ctx context.Context, spec engine.Spec) (engine.Container, error) {
	c := &running{daemon: d, id: "sandbox-" + strings.ToLower(rand.Text()), ended: make(chan struct{}), removed: make(chan struct{})}
	// The requests run to their end even if ctx is cancelled: one that is given up half-way can leave a shim that no
	// record leads to.
	uncancelled, cancel := context.WithTimeout(context.WithoutCancel(d.scope(ctx)), engine.StartTimeout)
	defer cancel()
	if err := c.start(uncancelled, spec); err != nil {
		if c.pipes != nil {
			_ = c.pipes.Close()
		}
		cleanup, cancel := engine.Detach(ctx)
		defer cancel()
		err = errors.Join(err, d.Remove(cleanup, c.id))
		return nil, fault.Default(fault.Startup, fmt.Errorf("start a container: %w", err))
	}
	if ctx.Err() != nil {
		return nil, errors.Join(ctx.Err(), c.Close())
	}
	return c, nil
}

func (c *running) start(ctx context.Context, spec engine.Spec) error {
	noRuntime := engine.NoRuntime(engine.Containerd, spec.Runtime, "Put its shim on containerd's PATH (for gVisor: containerd-shim-runsc-v1).")
	// A profile names a runtime, and may not give the path of a program for containerd to run.
	if strings.Contains(spec.Runtime, "/") {
		return noRuntime
	}
	record, err := c.create(ctx, spec)
	if err != nil {
		return err
	}
	c.pipes, err = openPipes(c.daemon.pipeDir)
	if err != nil {
		return err
	}
	c.task, err = record.NewTask(ctx, func(string) (cio.IO, error) { return borrowed{c.pipes}, nil })
	if err != nil && spec.Runtime != "" && isMissingProgram(err) {
		return noRuntime
	}
	if err != nil {
		return err
	}
	// The shim holds stdin open as well. Once it lets go, the container's stdin ends when our process does.
	if err := c.task.CloseIO(ctx, client.WithStdinCloser); err != nil {
		return err
	}
	lasting, release := context.WithCancel(context.WithoutCancel(ctx))
	status, err := c.task.Wait(lasting)
	if err == nil {
		go c.watchMemory(lasting)
		err = errors.Join(c.task.Start(ctx), c.pipes.unlink())
	}
	if err != nil {
		release()
		return err
	}
	go func() {
		defer release()
		c.finish(lasting, status)
	}()
	return nil
}

// isMissingProgram reports whether containerd failed to find a runtime or its shim. It says so only in text.
func isMissingProgram(err error) bool {
	return strings.Contains(err.Error(), "binary not installed") || strings.Contains(err.Error(), "executable file not found")
}

// borrowed keeps the client from closing pipes that may still hold output.
type borrowed struct{ *pipes }

func (borrowed) Close() error { return nil }

func (c *running) create(ctx context.Context, spec engine.Spec) (client.Container, error) {
	d := c.daemon
	image, err := d.find(ctx, spec.Image)
	if err != nil {
		return nil, err
	}
	config, err := image.Spec(ctx)
	if err != nil {
		return nil, err
	}
	if ready, _ := image.IsUnpacked(ctx, d.snapshotter); !ready {
		if err := image.Unpack(ctx, d.snapshotter); err != nil {
			return nil, err
		}
	}
	// The record comes before its snapshot, so that whatever a crash leaves is found by the label.
	record, err := d.api.NewContainer(ctx, c.id, client.WithImageName(image.Name()), client.WithContainerLabels(spec.Labels),
		withSnapshotKey(d.snapshotter, c.id), withRuntime(spec.Runtime), client.WithNewSpec(d.configure(spec, config.Config.Env)))
	if err != nil {
		return nil, err
	}
	_, err = d.api.SnapshotService(d.snapshotter).Prepare(ctx, c.id, identity.ChainID(config.RootFS.DiffIDs).String())
	return record, err
}

func (c *running) watchMemory(ctx context.Context) {
	events, ended := c.daemon.api.Subscribe(ctx, fmt.Sprintf(`topic=="/tasks/oom",event.container_id==%q`, c.id))
	for {
		select {
		case <-events:
			c.lastOOM.Store(time.Now().UnixMilli())
		case <-ended:
			return
		}
	}
}

// finish removes the container when its process ends, as the other engines do by themselves.
func (c *running) finish(ctx context.Context, status <-chan client.ExitStatus) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(&c.stderr, c.pipes.stderr)
	}()
	code, _, err := (<-status).Result()
	_ = c.pipes.stdin.Close()
	select {
	case <-drained:
	case <-time.After(engine.StderrTimeout):
	}
	recentOOM := time.Since(time.UnixMilli(c.lastOOM.Load())) <= engine.OOMWindow
	c.exit = engine.Exit{Code: int(code), OOMKilled: code == engine.ExitKilled && recentOOM}
	c.exitErr = err
	close(c.ended)
	cleanup, cancel := engine.Detach(ctx)
	defer cancel()
	c.removeErr = c.daemon.Remove(cleanup, c.id)
	close(c.removed)
}

func (c *running) Read(p []byte) (int, error)  { return c.pipes.stdout.Read(p) }
func (c *running) Write(p []byte) (int, error) { return c.pipes.stdin.Write(p) }
func (c *running) ID() string                  { return c.id }
func (c *running) Stderr() string              { return c.stderr.String() }
func (c *running) Transparent() bool           { return true }
func (c *running) Warnings() []string          { return nil }

func (c *running) Wait(ctx context.Context) (engine.Exit, error) {
	select {
	case <-c.ended:
		return c.exit, c.exitErr
	case <-ctx.Done():
		return engine.Exit{}, ctx.Err()
	}
}

func (c *running) Close() error {
	_ = c.pipes.stdin.Close()
	// The shim will not let go of a task until all its output is taken.
	go func() { _, _ = io.Copy(io.Discard, c.pipes.stdout) }()
	defer c.pipes.Close()
	ctx, cancel := engine.Detach(c.daemon.scope(context.Background()))
	defer cancel()
	select {
	case <-c.ended:
	case <-time.After(exitGrace):
		_ = c.task.Kill(ctx, syscall.SIGKILL) // It may have ended just now.
	}
	select {
	case <-c.removed:
		return c.removeErr
	case <-ctx.Done():
		return fmt.Errorf("remove container %s: %w", c.id, ctx.Err())
	}
}
