// Package shell is `sandbox exec`, `shell` and `agent`: on the host, it joins the user's own streams to one command in
// a sandbox. It distrusts the command's output where that goes to a terminal. What goes to a pipe or a file is passed
// on byte for byte, and is as hostile there as it was.
package shell

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox"
)

// Options are the command's flags and streams.
type Options struct {
	Session sandbox.Config
	// New starts afresh instead of continuing the folder's last exec or shell session.
	New bool
	// ContainerFlags lists the flags given that a running container cannot take.
	ContainerFlags []string
	// Argv is empty for the image's shell.
	Argv []string
	// NoTerminal gives the command pipes even when the user is at a terminal.
	NoTerminal bool
	// Quiet leaves out the first line, notices and the summary; warnings and dangers stay.
	Quiet                 bool
	Stdin, Stdout, Stderr *os.File
}

// Run runs the command. A status other than zero is returned as a fault.Exit.
func Run(ctx context.Context, opts Options) error {
	if opts.Session.Resume != "" {
		if joined, err := join(ctx, opts); joined || err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	user := newStreams(opts)
	cfg := opts.Session
	cfg.Kind = session.KindExec
	cfg.Task = cmp.Or(strings.Join(opts.Argv, " "), "shell")
	cfg.ContinueLast = !opts.New
	cfg.OnStop = stop
	cfg.Asker = user
	cfg.Progress = user.messages
	cfg.Events = user.eventSink()
	s, err := sandbox.Open(ctx, cfg)
	if err != nil {
		return err
	}
	if cfg.Resume == "" && !opts.Quiet {
		noteChangesElsewhere(s, opts.Argv)
	}
	return user.runToEnd(ctx, s, s, command(opts.Argv))
}

// runToEnd has runner run cmd in a session, then sums that up and closes it.
func (u *streams) runToEnd(ctx context.Context, s *sandbox.Session, runner wire.Runner, cmd wire.Command) error {
	style := termtext.StyleFor(u.opts.Stderr)
	_, outcome := s.Ready(ctx)
	if outcome == nil {
		outcome = runAttached(ctx, runner, u, cmd)
	}
	summary, _ := s.Stop(ctx) // Close returns its error again.
	var last strings.Builder
	if u.opts.Quiet {
		console.Dangers(&last, style, summary)
	} else {
		console.Summary(&last, style, summary, false)
	}
	u.printLast(last.String())
	err := s.Close(ctx, outcome)
	var exit fault.Exit
	if err != nil && errors.As(outcome, &exit) {
		return err // An Exit ends the process without a message, and would hide this error.
	}
	return errors.Join(outcome, err)
}

func command(argv []string) wire.Command {
	if len(argv) > 0 {
		return wire.Command{Argv: argv}
	}
	return wire.Command{Argv: []string{wire.InteractiveShell}, Env: []string{`PS1=[sandbox] \W \$ `}}
}

// runAttached runs cmd to its end. Signals are the command's now, so the end of ctx does not stop it.
func runAttached(ctx context.Context, s wire.Runner, user *streams, cmd wire.Command) error {
	ctx, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	cmd.Signals = forwardSignals(ctx, kill)
	if err := user.attach(ctx, &cmd, kill); err != nil {
		return err
	}
	// The deferred calls give the terminal back even after a panic.
	status, err := func() (int, error) {
		defer user.detach()
		defer kill()
		return s.Exec(ctx, cmd)
	}()
	err = cmp.Or(err, user.failure)
	if err == nil && status != 0 {
		return fault.Exit(status)
	}
	return err
}

// eventSink prints the session's notices, warnings and refusals among our messages.
func (u *streams) eventSink() event.Sink {
	status := console.NewStatus(u.messages, termtext.StyleFor(u.opts.Stderr))
	return func(e event.Event) {
		containerWarns := e.Container != nil && (e.Container.State == event.ContainerOOM || e.Container.State == event.ContainerLog)
		isNotice := e.Message != nil && e.Message.Role == event.RoleNotice
		switch {
		case containerWarns:
			// A model's call would report this in its result. Here there is no result, so it is shown as a warning.
			status.Show(event.New(event.Message{Role: event.RoleWarning, Text: "container: " + e.Container.Text}))
		case u.opts.Quiet && (e.Profile != nil || isNotice):
			// --quiet leaves these out.
		default:
			status.Show(e)
		}
	}
}
