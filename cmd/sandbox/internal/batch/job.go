package batch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/runner"
	"github.com/sandbox/sandbox/sandbox"
)

// maxOutput is how much of the end of a command's output goes into its result. The journal has the rest.
const maxOutput = 64 << 10

// job is an entry that is ready to run.
type job struct {
	entry
	config runner.Config
	// liveFolder is the folder that it changes at once, if it does.
	liveFolder string
	// setup is nil without --setup.
	setup *setup
}

// run carries the job out in a new session. Nobody is asked anything.
func (j job) run(ctx context.Context, row *row) result {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	j.config.OnStop = stop
	j.config.Events = row.show
	j.config.Progress = row
	if j.setup != nil {
		row.setDoing("waiting for the folder's set-up")
		if output, err := j.setup.await(ctx, j.config.Config); err != nil {
			return newResult(j.entry, console.Outcome{Response: output, Err: err})
		}
		row.setDoing("starting")
	}
	carryOut := j.runCommand
	if j.task != "" {
		carryOut = j.runTask
	}
	outcome := carryOut(ctx)
	if outcome.Summary.Changes != nil {
		defer outcome.Summary.Changes.Close()
	}
	return newResult(j.entry, outcome)
}

func (j job) runTask(ctx context.Context) (outcome console.Outcome) {
	j.config.Kind = session.KindRun
	s, err := runner.Open(ctx, j.config)
	if err != nil {
		return console.Outcome{Err: fault.Default(fault.Startup, err)}
	}
	outcome.Response, outcome.Err = s.Complete(ctx, j.task)
	outcome.Summary, outcome.Err = s.Conclude(ctx, outcome.Err)
	outcome.Err = s.End(ctx, outcome.Err)
	return outcome
}

func (j job) runCommand(ctx context.Context) (outcome console.Outcome) {
	j.config.Kind = session.KindExec
	s, err := sandbox.Open(ctx, j.config.Config)
	if err != nil {
		return console.Outcome{Err: fault.Default(fault.Startup, err)}
	}
	outcome.Response, outcome.Err = j.exec(ctx, s)
	outcome.Summary, outcome.Err = s.Conclude(ctx, outcome.Err)
	outcome.Err = s.End(ctx, outcome.Err)
	return outcome
}

// exec runs the command, and returns the end of its output. A status other than zero is a fault.Exit.
func (j job) exec(ctx context.Context, s *sandbox.Session) (string, error) {
	if limit := j.config.Timeout; limit > 0 {
		tooSlow := fault.New(fault.Bound, fmt.Errorf("the command was stopped at its time limit of %s", limit), "Raise --timeout.")
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, tooSlow)
		defer cancel()
	}
	if _, err := s.Ready(ctx); err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	output := &bounded.Tail{Limit: maxOutput}
	status, err := s.Exec(ctx, wire.Command{Argv: []string{"sh", "-c", j.command}, Stdout: output, Stderr: output})
	switch {
	case (err != nil || status != 0) && ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil && status != 0:
		err = fault.Exit(status)
	}
	return s.Record().Secrets().String(output.String()), err
}
