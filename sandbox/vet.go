package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"
)

// lingerTime is how long the programs that a vetted command left behind may go on.
const lingerTime = 5 * time.Second

// VetCommand is one that [Vet] ran, or meant to. It is for this module's commands only.
type VetCommand struct {
	Command string        `json:"command"`
	Stage   project.Stage `json:"stage"`
	// ExitCode is missing if the command did not run to its end, and Problem then says why.
	ExitCode *int   `json:"exit_code,omitempty"`
	Problem  string `json:"problem,omitempty"`

	argv []string
}

// Succeeded reports whether the command exited with status 0.
func (c VetCommand) Succeeded() bool { return c.ExitCode != nil && *c.ExitCode == 0 }

// Vetted is a session that [Vet] ran. Its journal has what was seen. It is for this module's commands only.
type Vetted struct {
	Store session.Store
	Meta  session.Meta
	// Commands are in the order of the journal's calls.
	Commands []VetCommand
	// Traced is false if the runtime refused the guest's filter.
	Traced bool
	// OnOpening lists the repository's files that an editor or an agent would run.
	OnOpening []project.AutoRun
}

// Vet installs and tests a project, or runs argv in it, among decoys and behind a gateway that forwards only downloads.
// One word is a line for the shell. It shows the commands and their output on cfg.Progress. A command that fails is no
// error. If ctx ends, the result tells of what ran until then. It is for this module's commands only.
func Vet(ctx context.Context, cfg Config, argv []string) (Vetted, error) {
	plan, err := NewPlan(Config{
		Options: Options{
			Workspace: cfg.Workspace, Profile: cfg.Profile, Image: cfg.Image, Engine: cfg.Engine,
			Credentials: cfg.Credentials, Fresh: true, Events: cfg.Events,
		},
		Kind: session.KindVet, Task: strings.TrimSpace("vet " + strings.Join(argv, " ")), Progress: cfg.Progress,
	})
	if err != nil {
		return Vetted{}, err
	}
	if plan.Policy, err = plan.Policy.ForVet(); err != nil {
		return Vetted{}, err
	}
	s, err := Launch(ctx, plan)
	if err != nil {
		return Vetted{}, err
	}
	root := plan.Policy.Workspace
	vetted := Vetted{Store: session.In(plan.Policy.Dirs.State), Commands: vetCommands(root, argv), OnOpening: project.RunsOnOpening(root)}
	hello, err := s.Ready(ctx)
	if err == nil {
		vetted.Traced = !hello.Unfiltered
		err = s.runVetCommands(ctx, vetted.Commands)
	}
	summary, stopErr := s.Stop(ctx)
	summary.closeChanges()
	err = errors.Join(err, stopErr)
	vetted.Meta = s.record.Meta()
	return vetted, errors.Join(err, s.Close(ctx, err))
}

func vetCommands(root string, argv []string) (commands []VetCommand) {
	line := func(command string, stage project.Stage) VetCommand {
		return VetCommand{Command: command, Stage: stage, argv: shellCommand(command)}
	}
	if len(argv) == 1 {
		return []VetCommand{line(argv[0], project.StageGiven)}
	}
	if len(argv) > 1 {
		return []VetCommand{{Command: Quote(argv), Stage: project.StageGiven, argv: argv}}
	}
	found := project.Detect(root)
	for _, step := range found.Steps() {
		// An optional step only compiles the tests, which are run below.
		if !step.Optional {
			commands = append(commands, line(step.Command, project.StageInstall))
		}
	}
	for _, part := range found {
		commands = append(commands, line(part.Test, project.StageTest))
	}
	return commands
}

// runVetCommands runs each command and notes how it ended. It goes on after a failure, since what follows may still run
// the repository's code.
func (s *Session) runVetCommands(ctx context.Context, commands []VetCommand) error {
	for i := range commands {
		if err := s.runVetCommand(ctx, &commands[i]); err != nil {
			for rest := i; rest < len(commands); rest++ {
				commands[rest].Problem = "the run was cut short"
			}
			return err
		}
	}
	// A script may leave its work to a process in the background. `kill -0 -1` succeeds while there is any.
	linger, cancel := context.WithTimeout(ctx, lingerTime)
	defer cancel()
	_, _ = s.RunQuietly(linger, wire.Command{Argv: shellCommand("while kill -0 -1; do sleep 0.2; done")})
	if ctx.Err() == nil && linger.Err() != nil {
		s.sink.Warn(fmt.Sprintf("programs were still running %s after the last command, and were ended", lingerTime))
	}
	return context.Cause(ctx)
}

func (s *Session) runVetCommand(ctx context.Context, command *VetCommand) error {
	limited, cancel, limit := s.withCommandTimeout(ctx)
	defer cancel()
	code, _, err := s.execWithProgress(limited, command.Command, command.argv)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case limited.Err() != nil:
		command.Problem = "it was ended after " + limit.String()
	case errors.Is(err, ErrLost):
		command.Problem = err.Error()
	case err != nil:
		return err
	default:
		command.ExitCode = &code
	}
	return nil
}

// refuseVetted keeps what a vetted repository's code has written from going on in another session, or into the folder.
// doing is what was asked for, as in "continue".
func refuseVetted(meta session.Meta, doing string) error {
	if meta.Kind != session.KindVet {
		return nil
	}
	return fault.New(fault.Usage, fmt.Errorf("cannot %s session %s: a session of `sandbox vet` hands nothing on", doing, meta.ID),
		fmt.Sprintf("`sandbox diff %[1]s` and `sandbox cp %[1]s:PATH DEST` show what it wrote.", meta.ID))
}
