// Package setup is `sandbox setup`: on the host, it prepares, shows and removes a folder's environment. It distrusts
// the names and the output that it prints.
package setup

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
)

// maxNamed bounds each list of paths.
const maxNamed = 4

// Options are the command's flags and streams.
type Options struct {
	Session sandbox.Config
	// Argv is the command after --, if there is one.
	Argv           []string
	Stdout, Stderr *os.File
}

// config returns the session's configuration, with questions and progress on the terminal.
func (opts Options) config() sandbox.Config {
	asker := console.New()
	messages := asker.Guard(opts.Stderr)
	cfg := opts.Session
	cfg.Asker = asker
	cfg.Progress = messages
	cfg.Events = console.NewStatus(messages, termtext.StyleFor(opts.Stderr)).Show
	return cfg
}

// Run prepares the environment.
func Run(ctx context.Context, opts Options) error {
	prepared, err := sandbox.Setup(ctx, opts.config(), opts.Argv)
	if err != nil {
		return err
	}
	record := prepared.Record
	if len(prepared.Dropped) > 0 {
		fmt.Fprintf(opts.Stderr, "Left out, because git does not ignore them: %s\n", termtext.SomeOf(prepared.Dropped, maxNamed))
	}
	fmt.Fprintf(opts.Stdout, "The environment is ready: %s.\n", contents(record))
	fmt.Fprintf(opts.Stdout, "New sessions in this folder under the profile %s start from a copy.\n", termtext.Line(record.Profile.Name))
	workspace := record.Profile.Workspace
	getsOnlyHome := workspace.Mode != profiles.Review && len(workspace.Private) == 0
	if getsOnlyHome && len(record.Places) > 0 {
		fmt.Fprintf(opts.Stdout, "They work on your folder itself, so they get only the home folder, and what the profile lists under workspace.private.\n")
	}
	return nil
}

// Status shows the environment.
func Status(ctx context.Context, opts Options) error {
	plan, err := sandbox.NewPlan(opts.config())
	if err != nil {
		return err
	}
	state, err := plan.Environment(ctx)
	if err != nil {
		return err
	}
	record := state.Record
	field(opts.Stdout, "Folder", plan.Policy.Workspace)
	field(opts.Stdout, "Profile", plan.Policy.Profile.Name)
	switch {
	case state.Missing:
		field(opts.Stdout, "State", "no environment")
	case state.Skipped != "":
		field(opts.Stdout, "State", "not used: "+state.Skipped)
	case state.Outdated != "":
		field(opts.Stdout, "State", "out of date: "+state.Outdated)
	default:
		field(opts.Stdout, "State", "up to date")
	}
	if !record.Created.IsZero() {
		field(opts.Stdout, "Image", record.Image)
		field(opts.Stdout, "Made", record.Created.Local().Format(time.DateTime)+", in session "+record.Session)
		field(opts.Stdout, "Holds", contents(record))
		field(opts.Stdout, "Commands", record.Commands...)
	}
	if state.Advice(opts.Session) != "" {
		fmt.Fprintf(opts.Stdout, "`%s` would run:\n", termtext.Line(sandbox.SetupCommand(opts.Session, record.Given)))
		for _, step := range sandbox.SetupSteps(plan.Policy, plan.Policy.Workspace, record.Given) {
			fmt.Fprintln(opts.Stdout, "  "+termtext.Line(step.Command))
		}
	}
	return nil
}

// Clear removes the environment.
func Clear(ctx context.Context, opts Options) error {
	resolved, err := policy.Resolve(opts.Session.Flags())
	if err != nil {
		return err
	}
	inUse := func(dir string) bool { return session.In(resolved.Dirs.State).InUse(filepath.Base(dir)) }
	freed, err := environment.In(resolved.Dirs.State).Clear(ctx, resolved.Workspace, resolved.ProfileRef, inUse)
	if err != nil {
		return err
	}
	if freed.Environments == 0 {
		fmt.Fprintf(opts.Stdout, "This folder has no environment under the profile %s.\n", termtext.Line(resolved.Profile.Name))
		return nil
	}
	fmt.Fprintf(opts.Stdout, "Removed the environment, which freed %s.\n", units.BytesSize(float64(freed.Bytes)))
	if freed.Kept {
		fmt.Fprintln(opts.Stdout, "Files that stored sessions share stay until `sandbox prune` removes those sessions.")
	}
	return nil
}

// field prints a name, and beside it each value on a line of its own.
func field(out io.Writer, name string, values ...string) {
	name += ":"
	for _, value := range values {
		fmt.Fprintf(out, "%-10s%s\n", name, termtext.Line(value))
		name = ""
	}
}

func contents(record environment.Record) string {
	where := "the home folder"
	if len(record.Places) > 0 {
		where += " and " + termtext.SomeOf(record.Places, maxNamed)
	}
	return fmt.Sprintf("%s, %s, in %s", termtext.Count(record.Content.Files, "file"), units.BytesSize(float64(record.Content.Bytes)), where)
}
