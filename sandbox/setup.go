package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/internal/session"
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

// SetupSteps returns what a set-up runs. That is the line that the user gave, or else the profile's lines, or else what
// the files in root call for. Steps that fetch the MCP servers which npx runs come last. It is for this module's commands only.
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
		runsByNPX := server.Problem == nil && path.Base(server.Command) == "npx"
		if runsByNPX && name != "" && !strings.Contains(name, "$") {
			steps = append(steps, project.Step{Command: "npx --yes --package " + Quote([]string{name}) + " -- true", Optional: true})
		}
	}
	return steps
}

// setUp runs a set-up for the sessions that this plan stands for. given is the user's own command, if there is one.
func (p *Plan) setUp(ctx context.Context, given string) (Prepared, error) {
	var steps []project.Step
	// With --from and no command, the other session's files are saved as they are.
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
		Workspace: p.Policy.Workspace, ProfileRef: p.Policy.ProfileRef, Profile: withoutValues(p.Policy.Profile),
		Locks: project.Detect(p.Policy.Workspace).Digests(p.Policy.Workspace),
	}
	if len(steps) > 0 {
		p.say("Setting up, on a private copy and with the package registries allowed:")
	}
	for _, step := range steps {
		p.say("  %s", step.Command)
	}
	s, err := Launch(ctx, p.setupPlan(given))
	if err != nil {
		return Prepared{}, err
	}
	secrets := s.record.Secrets()
	record.Given = secrets.String(given)
	for _, step := range steps {
		record.Commands = append(record.Commands, secrets.String(step.Command))
	}
	prepared, err := s.prepareEnvironment(ctx, steps, record)
	return prepared, errors.Join(err, s.dropSetupFiles(), s.Close(ctx, err))
}

// setupPlan returns the plan of the session in which a set-up runs.
func (p *Plan) setupPlan(given string) *Plan {
	cfg := p.Config
	cfg.Kind = session.KindSetup
	cfg.Task = strings.TrimSpace("setup " + given)
	cfg.Fresh = cfg.From == ""
	// These belong to the session that the set-up is for.
	cfg.Name, cfg.Batch, cfg.Check = "", "", ""
	cfg.Setup, cfg.SignIn = false, false
	cfg.Publish = nil
	return &Plan{Config: cfg, Policy: forSetup(p.Policy), preparedFor: &p.Policy, engine: p.engine}
}

// prepareEnvironment runs the steps and stops the session. If all went well, it saves what they made.
func (s *Session) prepareEnvironment(ctx context.Context, steps []project.Step, record environment.Record) (Prepared, error) {
	_, err := s.Ready(ctx)
	if err == nil {
		err = s.runSteps(ctx, steps)
	}
	summary, stopErr := s.Stop(ctx)
	defer summary.closeChanges()
	if err := errors.Join(err, stopErr); err != nil {
		return Prepared{}, err
	}
	return s.saveEnvironment(ctx, record, summary.Changes)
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

// runSteps runs a set-up's steps in this session, up to the first that fails and is not optional.
func (s *Session) runSteps(ctx context.Context, steps []project.Step) error {
	for _, step := range steps {
		code, output, err := s.execWithProgress(ctx, step.Command, shellCommand(step.Command))
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		case code != 0 && step.Optional:
			s.sink.Warn(fmt.Sprintf("`%s` exited with status %d; it only fills a cache, so the set-up goes on", step.Command, code))
		case code != 0:
			return fault.New(fault.Failed, fmt.Errorf("the set-up failed: `%s` exited with status %d", step.Command, code), s.stepHint(output))
		}
	}
	return nil
}

func (s *Session) stepHint(output string) string {
	st, _ := s.current()
	hint := cmp.Or(hintFor(st.image, output), s.refusalHint())
	return strings.TrimSpace(hint + " `sandbox setup -- COMMAND` runs a command of your own instead.")
}
