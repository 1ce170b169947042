package kubernetes

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/wire"
)

// running is a pod whose guest has the stream.
type running struct {
	*stream
	engine   *Engine
	spec     engine.Spec
	name     string
	hasClaim bool
	warnings []string
	// broken says that a read or a write has failed, and removed that Close has had the pod removed.
	broken, removed atomic.Bool
	closing         sync.Once
}

func (c *running) Transparent() bool  { return true }
func (c *running) ID() string         { return c.name }
func (c *running) Stderr() string     { return c.stderr.String() }
func (c *running) Warnings() []string { return c.warnings }
func (c *running) HasVolume() bool    { return c.hasClaim }

func (c *running) Read(p []byte) (int, error)  { return c.noteFailure(c.stream.Read(p)) }
func (c *running) Write(p []byte) (int, error) { return c.noteFailure(c.stream.Write(p)) }

func (c *running) noteFailure(n int, err error) (int, error) {
	if err != nil {
		c.broken.Store(true)
	}
	return n, err
}

func (c *running) Wait(ctx context.Context) (engine.Exit, error) {
	if strings.Contains(c.Stderr(), wire.SaidOpen) {
		return engine.Exit{Cause: "its NetworkPolicy was no longer enforced"}, nil
	}
	began := time.Now()
	for {
		p, err := c.engine.pod(ctx, c.name)
		gone := statusOf(err) == http.StatusNotFound
		ended := p.container(sandboxName).State.Terminated
		switch {
		case c.removed.Load():
			if gone || ended != nil {
				return engine.Exit{}, nil
			}
		case gone:
			return engine.Exit{Cause: deleted}, nil
		case err != nil:
			return engine.Exit{}, err
		case p.eviction() != "":
			return engine.Exit{Cause: p.eviction()}, nil
		case ended != nil:
			return engine.Exit{Code: ended.ExitCode, OOMKilled: ended.Reason == "OOMKilled"}, nil
		}
		if err := backOff(ctx, began); err != nil {
			return engine.Exit{}, err
		}
	}
}

// Close removes the pod, which no cluster does by itself. One whose stream broke stays until Remove, so that Wait can say why.
func (c *running) Close() error {
	c.closing.Do(func() {
		if !c.broken.Load() {
			c.removed.Store(true)
			c.engine.removing.Go(func() {
				ctx, cancel := engine.Detach(context.Background())
				defer cancel()
				_ = c.engine.Remove(ctx, c.name) // A later start reaps what stays.
			})
		}
		c.close()
	})
	return nil
}
