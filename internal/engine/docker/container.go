package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// running is a container that we are attached to.
type running struct {
	engine   *Engine
	id       string
	warnings []string
	conn     net.Conn
	stdout   *io.PipeReader
	stderr   bounded.Tail
	drained  chan struct{}
	// exit and exitErr are set when ended is closed.
	ended   chan struct{}
	exit    engine.Exit
	exitErr error
}

// Start implements engine.Engine.
func (e *Engine) Start(ctx context.Context, spec engine.Spec) (engine.Container, error) {
	c := &running{engine: e, drained: make(chan struct{}), ended: make(chan struct{})}
	err := c.start(ctx, spec)
	if err == nil {
		return c, nil
	}
	if c.conn != nil {
		_ = c.Close()
	}
	if c.id != "" {
		cleanup, cancel := engine.Detach(ctx)
		defer cancel()
		err = errors.Join(err, e.Remove(cleanup, c.id))
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, fault.Default(fault.Startup, fmt.Errorf("start a container: %w", err))
}

func (c *running) start(ctx context.Context, spec engine.Spec) (err error) {
	e := c.engine
	var volume string
	if e.Info().Remote {
		volume, spec.Mounts, err = e.ship(ctx, spec)
		if err != nil {
			return err
		}
	}
	fitted, err := e.daemon.fit(spec)
	if err != nil {
		return err
	}
	fitted.volume = volume
	create := e.createDocker
	if e.podman() {
		create = e.createPodman
	}
	// A daemon finishes a request that its client gave up, and we would not learn the id to remove.
	uncancelled, cancel := context.WithTimeout(context.WithoutCancel(ctx), engine.StartTimeout)
	defer cancel()
	var warnings []string
	c.id, warnings, err = create(uncancelled, fitted)
	if err != nil {
		return err
	}
	c.warnings = slices.Concat(fitted.warnings, warnings)
	if err := errors.Join(ctx.Err(), c.attach(ctx)); err != nil {
		return err
	}
	c.watch(ctx)
	if err := e.api.ContainerStart(uncancelled, c.id, container.StartOptions{}); err != nil {
		return err
	}
	return ctx.Err()
}

func (c *running) attach(ctx context.Context) error {
	// Podman looks for its detach keys even without a terminal, unless they are given as empty, which ContainerAttach cannot do.
	url := fmt.Sprintf("http://engine/v%s/containers/%s/attach?stream=1&stdin=1&stdout=1&stderr=1&detachKeys=", c.engine.api.ClientVersion(), c.id)
	conn, err := c.engine.api.DialHijack(ctx, url, "tcp", nil)
	if err != nil {
		return fmt.Errorf("attach: %w", err)
	}
	stdout, pipe := io.Pipe()
	c.conn, c.stdout = conn, stdout
	go func() {
		defer close(c.drained)
		_, err := stdcopy.StdCopy(pipe, &c.stderr, conn)
		pipe.CloseWithError(err)
	}()
	return nil
}

// watch asks for the exit status before the start, because the daemon forgets it with the container.
func (c *running) watch(ctx context.Context) {
	result, failure := c.engine.api.ContainerWait(context.WithoutCancel(ctx), c.id, container.WaitConditionNextExit)
	go func() {
		defer close(c.ended)
		select {
		case status := <-result:
			c.exit.Code = int(status.StatusCode)
		case err := <-failure:
			c.exitErr = fmt.Errorf("wait for container %.12s: %w", c.id, err)
		}
	}()
}

func (c *running) Read(p []byte) (int, error)  { return c.stdout.Read(p) }
func (c *running) Write(p []byte) (int, error) { return c.conn.Write(p) }
func (c *running) Transparent() bool           { return !c.engine.podman() }
func (c *running) ID() string                  { return c.id }
func (c *running) Stderr() string              { return c.stderr.String() }
func (c *running) Warnings() []string          { return c.warnings }

func (c *running) Wait(ctx context.Context) (engine.Exit, error) {
	select {
	case <-c.ended:
	case <-ctx.Done():
		// The network may have failed, and then the client's idle connections are dead too. This drops only those.
		_ = c.engine.api.Close()
		return engine.Exit{}, ctx.Err()
	}
	// The last of stderr may be on its way, or stuck behind output that nobody reads.
	select {
	case <-c.drained:
	case <-time.After(engine.StderrTimeout):
	}
	exit := c.exit
	exit.OOMKilled = exit.Code == engine.ExitKilled && c.sawOOM(ctx)
	return exit, c.exitErr
}

// sawOOM reports whether the kernel has just killed for memory. It asks the daemon's events, which outlast the container.
func (c *running) sawOOM(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	now := time.Now()
	messages, ended := c.engine.api.Events(ctx, events.ListOptions{
		Since: strconv.FormatInt(now.Add(-engine.OOMWindow).Unix(), 10), Until: now.Format(time.RFC3339Nano),
		Filters: filters.NewArgs(filters.Arg("container", c.id), filters.Arg("event", string(events.ActionOOM))),
	})
	select {
	case <-messages:
		return true
	case <-ended:
		return false
	}
}

func (c *running) Close() error {
	_ = c.stdout.Close()
	if err := c.conn.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
