package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
)

// Prepared is what a set-up came to. It is for this module's commands only.
type Prepared struct {
	Record environment.Record
	// Dropped lists the files that it changed and that are not ignored. They are no part of the environment.
	Dropped []string
}

// Setup prepares a folder's environment in a session of its own, and shows its commands and their output on
// cfg.Progress. argv, if it is not empty, is the command: one word is a line for the shell. After an error the earlier
// environment is as it was. It is for this module's commands only.
func Setup(ctx context.Context, cfg Config, argv []string) (Prepared, error) {
	resolved, err := policy.Resolve(cfg.Flags())
	if err != nil {
		return Prepared{}, err
	}
	given := Quote(argv)
	if len(argv) == 1 {
		given = argv[0]
	}
	return (&Plan{Config: cfg, Policy: resolved}).setUp(ctx, given)
}

// SetupSteps returns what a set-up runs: the line that the user gave, or the profile's, or what the files in root call
// for; and then what fetches the MCP servers that npx runs. It is for this module's commands only.
func SetupSteps(resolved policy.Resolved, root, given string) (steps []project.Step) {
	found := project.Detect(root)
	switch {
	case given != "":
		steps = []project.Step{{Command: given}}
	case len(resolved.Profile.Setup) > 0:
		for _, command := range resolved.Profile.Setup {
			steps = append(steps, project.Step{Command: command})
		}
	}
	if len(steps) == 0 {
		steps = found.Steps()
	} else {
		steps = append(found.Fetches(steps), steps...)
	}
	for _, server := range resolved.MCPServers {
		// As it is written, the entry holds no variable's value.
		name := project.NPXPackage(server.Written.Args)
		if server.Problem == nil && path.Base(server.Command) == "npx" && name != "" && !strings.Contains(name, "$") {
			steps = append(steps, project.Step{Command: "npx --yes --package " + Quote([]string{name}) + " -- true", Optional: true})
		}
	}
	return steps
}

// setUp runs a set-up for the sessions that this plan stands for.
func (p *Plan) setUp(ctx context.Context, given string) (Prepared, error) {
	var steps []project.Step
	if given != "" || p.Config.From == "" {
		steps = SetupSteps(p.Policy, p.Policy.Workspace, given)
		if len(steps) == 0 {
			return Prepared{}, fault.New(fault.Usage, fmt.Errorf("found no project to set up in %s", p.Policy.Workspace),
				"Give the command, as in `sandbox setup -- make deps`, or list it under `setup` in a profile.")
		}
	}
	if err := p.offerToolchains(ctx, steps); err != nil {
		return Prepared{}, err
	}
	record := environment.Record{
		Workspace: p.Policy.Workspace, ProfileRef: p.Policy.ProfileRef, Profile: withoutValues(p.Policy.Profile), Given: given,
		Locks: project.Detect(p.Policy.Workspace).Digests(p.Policy.Workspace),
	}
	own := &Plan{Config: p.Config, Policy: forSetup(p.Policy), preparedFor: &p.Policy, engine: p.engine}
	own.Config.Name, own.Config.Batch = "", "" // They belong to the session that the set-up is for.
	own.Config.Kind, own.Config.Task = session.KindSetup, strings.TrimSpace("setup "+given)
	own.Config.Setup, own.Config.Fresh, own.Config.Publish = false, p.Config.From == "", nil
	own.Config.Check, own.Config.SignIn = "", false
	if p.Config.Progress != nil && len(steps) > 0 {
		fmt.Fprintln(p.Config.Progress, "Setting up, on a private copy and with the package registries allowed:")
		for _, step := range steps {
			fmt.Fprintln(p.Config.Progress, "  "+termtext.Line(step.Command))
		}
	}
	s, err := Launch(ctx, own)
	if err != nil {
		return Prepared{}, err
	}
	for _, step := range steps {
		record.Commands = append(record.Commands, s.record.Secrets().String(step.Command))
	}
	record.Given = s.record.Secrets().String(given)
	var prepared Prepared
	if _, err = s.Ready(ctx); err == nil {
		err = s.RunSteps(ctx, steps, s.cfg.Progress)
	}
	summary, stopErr := s.Stop(ctx)
	if err = errors.Join(err, stopErr); err == nil {
		prepared, err = s.saveEnvironment(ctx, record, summary.Changes)
	}
	if summary.Changes != nil {
		summary.Changes.Close()
	}
	return prepared, errors.Join(err, s.dropSetupFiles(), s.Close(ctx, err))
}

// forSetup returns a policy that changes nothing in the user's folder, and reaches the package registries.
func forSetup(resolved policy.Resolved) policy.Resolved {
	resolved.Agent = nil
	files, network := &resolved.Profile.Workspace, &resolved.Profile.Network
	files.Mode = profiles.Review
	if files.Git == profiles.GitShared {
		files.Git = profiles.GitPrivate
	}
	if network.Mode == profiles.NetworkNone {
		network.Mode = profiles.NetworkAllowlist
	}
	if !slices.Contains(network.Allow, hostrule.Packages) && !slices.Contains(network.Allow, hostrule.Downloads) {
		network.Allow = append(slices.Clip(network.Allow), hostrule.Downloads)
	}
	return resolved
}

// RunSteps runs a set-up's steps in this session, up to the first that fails and is not optional. It shows them and
// their output, escaped, on out. It is for this module's commands only.
func (s *Session) RunSteps(ctx context.Context, steps []project.Step, out io.Writer) error {
	for _, step := range steps {
		fmt.Fprintln(out, "$ "+termtext.Line(step.Command))
		lines := &indentedLines{out: out}
		code, err := s.Exec(ctx, wire.Command{Argv: []string{"sh", "-c", step.Command}, Stdout: lines, Stderr: lines})
		lines.flush()
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		case code != 0 && step.Optional:
			s.sink.Warn(fmt.Sprintf("`%s` exited with status %d; it only fills a cache, so the set-up goes on", step.Command, code))
		case code != 0:
			return fault.New(fault.Failed, fmt.Errorf("the set-up failed: `%s` exited with status %d", step.Command, code), s.stepHint(lines.last))
		}
	}
	return nil
}

func (s *Session) stepHint(output string) string {
	st, _ := s.now()
	hint := hintFor(st.image, output)
	if refused := s.timeline.refusals(); hint == "" && len(refused) > 0 {
		hint = fmt.Sprintf("If it needs %s, which was refused, add --allow-host.", refused[0].Host)
	}
	return strings.TrimSpace(hint + " `sandbox setup -- COMMAND` runs a command of your own instead.")
}

// saveEnvironment makes an environment of what a stopped session holds.
func (s *Session) saveEnvironment(ctx context.Context, record environment.Record, changes *workspace.Changes) (Prepared, error) {
	st, _ := s.now()
	places, err := st.workspace.MadePlaces(ctx)
	if err != nil {
		return Prepared{}, err
	}
	var prepared Prepared
	for _, file := range changes.Files {
		if !slices.ContainsFunc(places, func(p workspace.Place) bool { return nofollow.Under(p.Path, file.Path) }) {
			prepared.Dropped = append(prepared.Dropped, file.Path)
		}
	}
	s.removeMountpoints()
	record.Image, record.ImageID, record.Session = st.image.Name, imageID(st.image), s.record.Meta().ID
	if prepared.Record, err = environment.In(st.policy.Dirs.State).Save(ctx, record, s.record.Dir, treesOf(places)); err != nil {
		return Prepared{}, fmt.Errorf("save the environment: %w", err)
	}
	return prepared, nil
}

// removeMountpoints takes out of the home folder the empty files that settings were mounted on. A program that found one
// in a session without that mount would take it for its settings.
func (s *Session) removeMountpoints() {
	home, err := os.OpenRoot(s.record.Home())
	if err != nil {
		return
	}
	defer home.Close()
	for _, m := range s.record.Meta().Container.Mounts {
		if m.Target != wire.HomePath && dirs.Within(wire.HomePath, m.Target) {
			name := m.Target[len(wire.HomePath)+1:]
			if info, err := home.Lstat(name); err == nil && info.Size() == 0 {
				_ = home.Remove(name)
			}
		}
	}
}

// dropSetupFiles leaves of a set-up's session only its record.
func (s *Session) dropSetupFiles() error {
	store := environment.In(s.Policy().Dirs.State)
	if err := errors.Join(store.Trash(s.record.Home()), store.Trash(s.record.Workspace())); err != nil {
		return err
	}
	go store.EmptyTrash() //nolint:errcheck // `sandbox prune` reports what stays
	return s.record.Update(func(meta *session.Meta) {
		meta.Changes, meta.Pending, meta.Commits = nil, false, false
	})
}
