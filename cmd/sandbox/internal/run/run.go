// Package run is `sandbox run`: on the host, it reads a task, has a session carry it out, and reports. It distrusts the
// answer and all else that the session returns, and escapes it.
package run

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/review"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/giturl"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/runner"
	"github.com/sandbox/sandbox/sandbox"
)

// Options are the command's flags and streams.
type Options struct {
	// Session.Task is the task as the arguments give it.
	Session runner.Config
	Format  Format
	// Apply brings a successful task's pending changes into the folder; AllowRisky spares the question about risky ones.
	Apply, AllowRisky bool
	// Detach says that this process is the holder that [Detach] started.
	Detach                bool
	Stdin, Stdout, Stderr *os.File
}

var errApplyToURL = fault.New(fault.Usage, errors.New("--apply does not go with a URL: there is no folder to apply to"),
	"Leave it out; `sandbox diff` and `sandbox cp` bring the results out.")

// Run carries the task out. In a JSON format, a failure is written to stdout as well as returned.
func Run(ctx context.Context, opts Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	opts.Session.OnStop = func() { stop(nil) }
	asker := console.New()
	out := newOutput(opts, asker, stop)
	outcome, applied := carryOut(ctx, opts, asker, out)
	return cmp.Or(outcome.Err, out.end(outcome, applied))
}

// Refuse reports a command line that cannot be run, in the format that it asked for, and returns err.
func Refuse(opts Options, err error) error {
	nothingToStop := func(error) {}
	out := newOutput(opts, console.New(), nothingToStop)
	return errors.Join(err, out.end(console.Outcome{Err: err}, false))
}

func carryOut(ctx context.Context, opts Options, asker ask.Asker, out *output) (outcome console.Outcome, applied bool) {
	cfg := opts.Session
	var background *holder
	if opts.Detach {
		background = newHolder(asker, cfg.OnStop)
		asker = background
	}
	if opts.Apply && giturl.Is(cfg.Workspace) {
		return console.Outcome{Err: errApplyToURL}, false
	}
	task, gaveUp, err := readTask(ctx, cfg.Task, opts.Stdin)
	if errors.Is(err, errNoTask) && cfg.Resume != "" {
		err = fault.New(fault.Usage, errNoTask, `--resume takes an id first, as in: sandbox run --resume latest "go on"`)
	}
	if err != nil {
		return console.Outcome{Err: err}, false
	}
	cfg.Kind = session.KindRun
	cfg.Task = cmp.Or(cfg.Task, task)
	cfg.Asker = asker
	cfg.Events = out.show
	cfg.Progress = out.stderr
	s, err := runner.Open(ctx, cfg)
	if err != nil {
		return console.Outcome{Err: err}, false
	}
	status := s.Status()
	out.begin(status.ID, status.Model)
	if note := noteOfStdin(opts.Session.Task, task); note != "" {
		s.Events().Notice(note)
	}
	if gaveUp {
		s.Events().Warn("stdin was silent for 3 seconds, so the task goes ahead without the rest of it; </dev/null skips the wait")
	}
	if opts.Detach {
		if err := background.leave(ctx, s, out); err != nil {
			return console.Outcome{Err: errors.Join(err, s.Close(ctx, err))}, false
		}
	}
	outcome.Response, outcome.Err = s.Complete(ctx, task)
	outcome.Summary, outcome.Err = s.Conclude(ctx, outcome.Err)
	if opts.Apply && outcome.Err == nil && sandbox.HasFiles(outcome.Summary.Changes) {
		outcome.Err = apply(ctx, s.Session, opts.AllowRisky, asker)
		applied = outcome.Err == nil
	}
	outcome.Err = s.End(ctx, outcome.Err)
	return outcome, applied
}

// apply brings all that a stopped session changed into the folder. The user asked for that before there was a diff to see.
func apply(ctx context.Context, s *sandbox.Session, allowRisky bool, asker ask.Asker) error {
	pending, err := s.Review(ctx)
	if err != nil {
		return err
	}
	defer pending.Changes.Close()
	pending.Unseen = true
	_, err = pending.Apply(ctx, workspace.ApplyOptions{AllowRisky: allowRisky, Confirm: review.Confirm(ctx, asker)})
	return err
}
