package sandbox

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/link"
	"github.com/sandbox/sandbox/tools"
)

// inContainer runs do against a container that answers, and explains that container's death if it comes meanwhile.
func inContainer[T any](ctx context.Context, s *Session, do func(*container) (T, error)) (T, error) {
	c, err := s.answering(ctx)
	if err != nil {
		var none T
		return none, err
	}
	var result T
	if err = c.twin.push(ctx); err == nil {
		result, err = do(c)
	}
	if errors.Is(err, link.ErrLost) {
		// A guest that broke the protocol may still be running.
		_ = c.link.Close()
		exit, _ := s.stop(c) // The next start reports a container that cannot be removed.
		err = s.lostError(exit)
		if c.lostGuard {
			err = fault.New(fault.Failed, err, guardLostHint)
		}
	}
	return result, err
}

// Ready returns once the container answers, with its greeting.
func (s *Session) Ready(ctx context.Context) (wire.Hello, error) {
	return inContainer(ctx, s, func(c *container) (wire.Hello, error) { return c.hello, nil })
}

// RunTool runs a tool that is no edit. A mistake that the model can mend is in the result; an error means a broken
// container or engine, or the end of ctx. It is the caller's job to record the call, with [Session.Recorded].
func (s *Session) RunTool(ctx context.Context, toolID string, args tools.Args) (tools.Result, error) {
	return inContainer(ctx, s, func(c *container) (tools.Result, error) {
		switch args.(type) {
		case tools.WebFetch:
			defer s.busy.begin(args.ToolName() + " " + args.Subject())()
			return c.link.Call(ctx, toolID, args)
		case tools.RunShellCommand:
			defer s.busy.begin(args.Subject())()
			s.noteToolchains(args.Subject())
			result, err := c.link.Call(ctx, toolID, args)
			err = c.twin.after(ctx, err)
			c.disk.Check()
			if err == nil && result.Error == "" {
				if note := s.notes.takeAbout(diskLimit); note != "" {
					result.Output += "\n" + note
				}
			}
			if result.ExitCode != nil && *result.ExitCode != 0 {
				s.hint(result.Output + result.Error)
			}
			return result, err
		case tools.ReadJob, tools.StopJob:
			result, err := c.link.Call(ctx, toolID, args)
			return result, c.twin.after(ctx, err)
		default:
			return c.link.Call(ctx, toolID, args)
		}
	})
}

// ReadWithin is RunTool for a tool that reads files, with a lower limit on the bytes of their text.
func (s *Session) ReadWithin(ctx context.Context, args tools.Args, limit int) (tools.Result, error) {
	return inContainer(ctx, s, func(c *container) (tools.Result, error) { return c.link.Read(ctx, args, limit) })
}

// hint tells the user and the model what to do about a failure that comes of being in a sandbox.
func (s *Session) hint(output string) {
	st, _ := s.now()
	if hint := hintFor(st.image, output); hint != "" && s.notes.isNewHint(hint) {
		s.sink.Notice(hint)
		s.notes.add("The user has been told: " + hint)
	}
}

// PlanEdit works out an edit, and changes nothing.
func (s *Session) PlanEdit(ctx context.Context, args tools.Args) (wire.EditPlan, error) {
	return inContainer(ctx, s, func(c *container) (wire.EditPlan, error) { return c.link.Plan(ctx, args) })
}

// CommitEdit makes an edit if the hash of its plan still holds.
func (s *Session) CommitEdit(ctx context.Context, args tools.Args, hash string) (tools.Result, error) {
	return inContainer(ctx, s, func(c *container) (tools.Result, error) {
		result, err := c.link.Commit(ctx, args, hash)
		return result, c.twin.after(ctx, err)
	})
}

// Instructions returns the workspace's instructions for the model.
func (s *Session) Instructions(ctx context.Context, query wire.ContextQuery) ([]wire.ContextFile, error) {
	return inContainer(ctx, s, func(c *container) ([]wire.ContextFile, error) { return c.link.Context(ctx, query) })
}

// RunProgram is [Session.Exec] for a program that has a record of its own, such as an MCP server.
func (s *Session) RunProgram(ctx context.Context, cmd wire.Command) (int, error) {
	return inContainer(ctx, s, func(c *container) (int, error) {
		defer s.busy.begin(strings.Join(cmd.Argv, " "))()
		stderr := &bounded.Tail{Limit: 4 << 10}
		if cmd.Stderr == nil {
			cmd.Stderr = io.Discard
		}
		cmd.Stderr = io.MultiWriter(stderr, cmd.Stderr)
		if cmd.Terminal != nil && cmd.Stdout != nil {
			// On a terminal, a program's errors come with its output.
			cmd.Stdout = io.MultiWriter(stderr, cmd.Stdout)
		}
		code, err := c.link.Exec(ctx, cmd)
		err = c.twin.after(ctx, err)
		c.disk.Check()
		if err == nil && code != 0 {
			s.hint(stderr.String())
		}
		return code, err
	})
}

// RunQuietly is RunProgram for a question of our own, whose failure is no news for the user.
func (s *Session) RunQuietly(ctx context.Context, cmd wire.Command) (int, error) {
	cmd.Stderr = io.Discard
	return inContainer(ctx, s, func(c *container) (int, error) { return c.link.Exec(ctx, cmd) })
}

// Notes returns, once, what a model should be told of: a new container, a limit hit, a refused connection.
func (s *Session) Notes() []string { return s.notes.take() }
