package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
)

// maxCheckOutput is how much of the end of a check's output goes to the model and into the verdict.
const maxCheckOutput = 8 << 10

// run fills in the verdict.
func (c cleanRoom) run(ctx context.Context, verdict *session.Check) (err error) {
	plan := c.plan(withoutNetwork(c.policy))
	if why, given := c.needsSetup(); why != "" {
		c.sink.Notice(why + ", so the check's dependencies are installed anew, with the package registries allowed")
		verdict.Setup = true
		setup := c.plan(forSetup(c.policy))
		setup.Config.Fresh = true
		setup.Config.uninstalled = true
		installer, launchErr := Launch(ctx, setup)
		if launchErr != nil {
			return launchErr
		}
		defer func() { err = errors.Join(err, installer.Remove(ctx)) }()
		plan.donor, err = c.install(ctx, installer, given, verdict)
		if plan.donor == nil {
			// If there is no error, a step of the set-up failed, and the verdict says which.
			return err
		}
		plan.Config.uninstalled = true
	}
	c.sink.Notice("checking the changes on a clean copy, with no network")
	checker, err := Launch(ctx, plan)
	if err != nil {
		return err
	}
	verdict.Passed, err = checker.runChecked(ctx, c.cfg.Check, verdict)
	return errors.Join(err, checker.Remove(ctx))
}

// plan returns the plan of a session whose private copy is the user's folder with the patch applied.
func (c cleanRoom) plan(resolved policy.Resolved) *Plan {
	resolved.Notices = nil
	resolved.Profile.Mounts = untouchedMounts(resolved.Profile.Mounts)
	options := Options{Workspace: c.cfg.Workspace, Profile: c.cfg.Profile, Image: c.cfg.Image, Fresh: c.cfg.Fresh, Events: c.passOn}
	return &Plan{
		Config: Config{
			Options: options, Kind: session.KindCheck, User: c.cfg.User,
			Asker: c.cfg.Asker, Progress: c.cfg.Progress, makeRoom: c.makeRoom,
		},
		Policy: resolved,
		overlay: func(ctx context.Context, ws *workspace.Workspace) error {
			return ws.Overlay(ctx, c.patch, c.merge)
		},
	}
}

// untouchedMounts returns the mounts in which the checked session cannot have written, not even through another of them.
func untouchedMounts(mounts []profiles.Mount) []profiles.Mount {
	return slices.DeleteFunc(slices.Clone(mounts), func(m profiles.Mount) bool {
		return slices.ContainsFunc(mounts, func(other profiles.Mount) bool {
			return other.Writable && overlap(dirs.Resolve(m.Source), dirs.Resolve(other.Source))
		})
	})
}

// overlap reports whether two absolute paths are the same, or one lies beneath the other.
func overlap(a, b string) bool { return dirs.Within(a, b) || dirs.Within(b, a) }

// overlay writes a check's patch into the workspace that has just been opened. It then opens that again, as for a
// session that continues, so that the mounts fit the patched files.
func (s *Session) overlay(ctx context.Context, plan *Plan) error {
	if err := plan.overlay(ctx, s.stage.workspace); err != nil {
		return err
	}
	s.releaseDonor()
	s.stage.workspace.Close()
	patched, err := s.openWorkspace(ctx, plan.Policy)
	if err == nil {
		s.stage.workspace = patched
	}
	return err
}

// passOn puts what ran in a check on the timeline of the session that is checked.
func (c cleanRoom) passOn(e event.Event) {
	ran := e.Tool != nil || e.Output != nil || e.Network != nil || e.Service != nil
	if ran || (e.Message != nil && c.passesMessages) {
		c.sink(e)
	}
}

// withoutNetwork returns a policy with a private copy, the services and no other network.
func withoutNetwork(resolved policy.Resolved) policy.Resolved {
	resolved = forSetup(resolved)
	resolved.Profile.Network = profiles.Network{Mode: profiles.NetworkNone, Deny: resolved.Profile.Network.Deny}
	resolved.Profile.Credentials = nil
	resolved.Forwards = nil
	return resolved
}

// needsSetup says why the folder's environment does not fit the patch, or "" if it does. given is the command that the
// user gave `sandbox setup`, if any.
func (c cleanRoom) needsSetup() (why, given string) {
	if c.policy.URL != nil && len(SetupSteps(c.policy, c.patched, "")) > 0 {
		return "a URL has no environment", ""
	}
	// Without an environment, the set-up's commands are the usual ones.
	prepared, _ := environment.In(c.policy.Dirs.State).Read(c.policy.Workspace, c.policy.ProfileRef)
	var changed []string
	for _, part := range slices.Concat(project.Detect(c.policy.Workspace), project.Detect(c.patched)) {
		for _, file := range c.patch {
			if slices.Contains(part.Locks, file.Path) && !slices.Contains(changed, file.Path) {
				changed = append(changed, file.Path)
			}
		}
	}
	if len(changed) == 0 {
		return "", ""
	}
	return "the changes include " + strings.Join(changed, ", "), prepared.Given
}

// install runs the set-up in a session, and stops it. As in `sandbox setup`, only its home folder and its ignored files
// are handed on. The donor is nil if a step failed, and the verdict then says which.
func (c cleanRoom) install(ctx context.Context, s *Session, given string, verdict *session.Check) (*donor, error) {
	for _, step := range SetupSteps(c.policy, s.Workspace().CopyPath(), given) {
		if step.Optional {
			// It only fills a cache, for a later session or for the check itself.
			if _, err := s.runChecked(ctx, step.Command, &session.Check{}); err != nil {
				return nil, err
			}
			continue
		}
		passed, err := s.runChecked(ctx, step.Command, verdict)
		if err != nil || !passed {
			verdict.ExitCode = nil
			verdict.Reason = "in the set-up before it, " + verdict.Reason
			return nil, err
		}
	}
	if _, err := s.Stop(ctx); err != nil {
		return nil, err
	}
	s.removeMountpoints()
	made, err := s.Workspace().MadePlaces(ctx)
	if err != nil {
		return nil, err
	}
	return &donor{record: s.record, made: made}, nil
}

// runChecked runs a line for the shell within the profile's time limit, and notes in the verdict how it ended.
func (s *Session) runChecked(ctx context.Context, command string, verdict *session.Check) (passed bool, err error) {
	if _, err := s.Ready(ctx); err != nil {
		return false, err
	}
	limited, cancel, limit := s.withCommandTimeout(ctx)
	defer cancel()
	output := &bounded.Tail{Limit: maxCheckOutput}
	code, err := s.Exec(limited, wire.Command{Argv: shellCommand(command), Stdout: output, Stderr: output})
	secrets := s.record.Secrets()
	shown := "`" + secrets.String(command) + "`"
	verdict.Output = secrets.String(output.String())
	verdict.ExitCode = nil
	switch {
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	case limited.Err() != nil:
		verdict.Reason = fmt.Sprintf("%s did not end within the profile's command_timeout of %s", shown, limit)
		return false, nil
	case errors.Is(err, ErrLost):
		verdict.Reason = fmt.Sprintf("while %s ran, %v", shown, err)
		return false, nil
	case err != nil:
		return false, err
	case code != 0:
		verdict.Reason = fmt.Sprintf("%s exited with status %d", shown, code)
	}
	verdict.ExitCode = &code
	return code == 0, nil
}
