package sandbox

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
)

// exitTimeout is how long we wait for the engine's word that a container whose stream has ended has exited.
const exitTimeout = 2 * time.Second

// stop ends a container that has started, and returns how it ended. Unless there is an error, none of its commands
// run any more.
func (s *Session) stop(c *container) (string, error) {
	c.stopping.Do(func() {
		c.disk.Close()
		ended := event.Container{State: event.ContainerExit, ID: c.process.ID(), Text: "stopped"}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.life), stopTimeout)
		defer cancel()
		switch {
		case !c.alive():
			ended.Text, ended.ExitCode = s.postMortem(ctx, c)
			c.stopErr = s.destroy(c)
		case c.link.KillAll(ctx) != nil:
			ended.Text = "killed, because it stopped answering"
			c.stopErr = s.destroy(c)
		default:
			c.files.finish()
			c.hangUp()
		}
		c.exit = ended.Text
		s.recordHomeWrites(c.persistent)
		s.sink.Emit(ended)
		if c.stopErr == nil {
			// The session's last update reports a disk that is full.
			_ = s.record.Update(func(meta *session.Meta) {
				facts := *meta.Container
				facts.Exit = c.exit
				meta.Container = &facts
			})
		}
	})
	return c.exit, c.stopErr
}

// postMortem says why a container's stream ended without our asking.
func (s *Session) postMortem(ctx context.Context, c *container) (text string, code *int) {
	ctx, cancel := context.WithTimeout(ctx, exitTimeout)
	defer cancel()
	broke := c.link.Err()
	exit, err := c.process.Wait(ctx)
	if broke != nil {
		s.sink.Emit(event.Container{State: event.ContainerLog, ID: c.process.ID(), Text: broke.Error()})
	}
	if said := strings.TrimSpace(c.process.Stderr()); said != "" {
		s.sink.Emit(event.Container{State: event.ContainerLog, ID: c.process.ID(), Text: said})
	}
	switch {
	case exit.Cause != "":
		return exit.Cause, nil
	case s.remote != nil && (err != nil || exit.Code == 0):
		return brokenStream(broke), nil
	case err != nil:
		return "the connection to it broke", nil
	case exit.Code == wire.ExitGuardLost:
		c.lostGuard = true
		return guardLost(c.process.Stderr()), &exit.Code
	case exit.OOMKilled:
		s.sink.Emit(event.Container{State: event.ContainerOOM, ID: c.process.ID(), Text: "the container was killed"})
		return "it hit the memory limit", &exit.Code
	default:
		return fmt.Sprintf("it exited with status %d", exit.Code), &exit.Code
	}
}

// hangUp ends the services, and makes the guest exit, and with it every process.
func (c *container) hangUp() {
	c.services.stop()
	if c.link != nil {
		_ = c.link.Close()
	}
	_ = c.process.Close()
	_ = c.lifeline.Close()
}

// destroy has the engine remove a container, for when its guest cannot be relied on.
func (s *Session) destroy(c *container) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.life), stopTimeout)
	defer cancel()
	c.hangUp()
	return s.engine.Remove(ctx, c.process.ID())
}
