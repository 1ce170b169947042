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
	c, err := s.liveContainer(ctx)
	if err != nil {
		var none T
		return none, err
	}
	var result T
	err = c.files.push(ctx)
	if err == nil {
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
			done := s.busy.begin(args.ToolName() + " " + args.Subject())
			defer done()
			return c.link.Call(ctx, toolID, args)
		case tools.RunShellCommand:
			return s.runShellCommand(ctx, c, toolID, args)
		case tools.ReadJob, tools.StopJob:
			result, err := c.link.Call(ctx, toolID, args)
			return result, c.files.after(ctx, err)
		default:
			return c.link.Call(ctx, toolID, args)
		}
	})
}

// runShellCommand runs the tool of that name. If the command hit the disk limit, its result says so.
func (s *Session) runShellCommand(ctx context.Context, c *container, toolID string, args tools.Args) (tools.Result, error) {
	done := s.busy.begin(args.Subject())
	defer done()
	s.noteToolchains(args.Subject())
	result, err := c.link.Call(ctx, toolID, args)
	err = c.files.after(ctx, err)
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
}

// ReadWithin is RunTool for a tool that reads files, with a lower limit on the bytes of their text.
func (s *Session) ReadWithin(ctx context.Context, args tools.Args, limit int) (tools.Result, error) {
	return inContainer(ctx, s, func(c *container) (tools.Result, error) { return c.link.Read(ctx, args, limit) })
}

// hint tells the user and the model what to do about a failure that comes of being in a sandbox.
func (s *Session) hint(output string) {
	st, _ := s.current()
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
		return result, c.files.after(ctx, err)
	})
}

// Instructions returns the workspace's instructions for the model.
func (s *Session) Instructions(ctx context.Context, query wire.ContextQuery) ([]wire.ContextFile, error) {
	return inContainer(ctx, s, func(c *container) ([]wire.ContextFile, error) { return c.link.Context(ctx, query) })
}

// RunProgram is [Session.Exec] for a program that has a record of its own, such as an MCP server.
func (s *Session) RunProgram(ctx context.Context, cmd wire.Command) (int, error) {
	return inContainer(ctx, s, func(c *container) (int, error) {
		done := s.busy.begin(strings.Join(cmd.Argv, " "))
		defer done()
		// The end of the program's errors is kept, to be searched for a hint.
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
		err = c.files.after(ctx, err)
		c.disk.Check()
		if err == nil && code != 0 {
			s.hint(stderr.String())
		}
		return code, err
	})
}

// RunQuietly runs a command of our own that only asks about the container. It is not recorded, and its failure gives no hint.
func (s *Session) RunQuietly(ctx context.Context, cmd wire.Command) (int, error) {
	cmd.Stderr = io.Discard
	return inContainer(ctx, s, func(c *container) (int, error) { return c.link.Exec(ctx, cmd) })
}

// Notes returns, once, what a model should be told of: a new container, a limit hit, a refused connection.
func (s *Session) Notes() []string { return s.notes.take() }
