// Package tui is the interactive session, on the host. It reads the runner's events and puts its questions, and decides
// nothing itself. All text from the model or the container is escaped before the terminal sees it. It draws inline:
// what is finished is printed once and belongs to the terminal's scrollback.
package tui

import (
	"context"
	"errors"
	"os"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/transcript"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/runner"
)

// Options are the command's flags and streams.
type Options struct {
	Session       runner.Config
	Stdin, Stdout *os.File
}

// Run holds a session until the user leaves or ctx ends.
func Run(ctx context.Context, opts Options) error {
	if !termtext.IsTerminal(opts.Stdin) || !termtext.IsTerminal(opts.Stdout) {
		return fault.New(fault.Usage, errors.New("the interactive session needs a terminal for its input and output"),
			"Use `sandbox run TASK` in scripts and pipes. `sandbox --help` lists the commands.")
	}
	folder, err := policy.OpenFolder(opts.Session.Workspace)
	if err != nil {
		return err
	}
	if opts.Session.Resume == List {
		opts.Session.Resume, err = chooseSession(ctx, folder, opts)
		if err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	opts.Session.OnStop = stop
	out := transcript.New(termtext.StyleFor(opts.Stdout), terminalWidth(opts.Stdout))
	v := &conversation{cfg: opts.Session, folder: folder, out: out}
	converse := runScreen
	if name := os.Getenv("TERM"); name == "" || name == "dumb" {
		converse = runPlain
	}
	err = converse(ctx, opts, v)
	return errors.Join(err, v.close(context.WithoutCancel(ctx), err, opts.Stdout))
}
