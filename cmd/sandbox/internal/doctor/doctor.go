// Package doctor checks, on the host, all that a run needs, and names the fix for each problem. It starts a short-lived
// container on each engine, and escapes whatever it quotes. It pulls and builds no image and sends nothing to a model,
// so it does not guarantee that a key is accepted.
//
// It is also `sandbox profile check`, which tries a profile's promises in a real container. That aims only at a scratch
// folder and a loopback listener of its own, and judges writes and connections by what the host sees. A promise that
// holds shows that the guard is in place on this machine, not that the kernel or the engine has no flaw.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/connect"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/runner"
)

// Run writes a finding for each check to w. It returns exit status 1 if one of them would stop a run.
func Run(ctx context.Context, flags policy.Flags, w io.Writer) error {
	r := &report{w: w, style: termtext.StyleFor(w)}
	resolved, usable, err := r.settings(flags)
	if err != nil {
		return err
	}
	if name, err := runner.CheckModel(ctx, resolved); err != nil {
		r.failure(problem, "model", err)
	} else {
		r.add(fine, "model", name+": nothing is missing (no request was sent)")
	}
	r.engines(ctx, resolved, usable)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return r.conclude()
}

// settings returns the policy in force, or one that lets the other checks go on. usable is false if a sandbox would
// refuse this folder.
func (r *report) settings(flags policy.Flags) (resolved policy.Resolved, usable bool, err error) {
	resolved, err = policy.Resolve(flags)
	if err != nil {
		r.failure(problem, "settings", err)
		resolved, err = standInPolicy(flags)
		return resolved, false, err
	}
	trust := "not trusted"
	if resolved.Trusted {
		trust = "trusted"
	}
	r.add(fine, "settings", fmt.Sprintf("profile %s; %s is %s", resolved.Profile.Name, resolved.Workspace, trust))
	for _, notice := range resolved.Notices {
		r.add(warning, "settings", notice)
	}
	check := workspace.Config{Root: resolved.Workspace, Policy: resolved.Profile.Workspace, Dirs: resolved.Dirs, AllowBroad: resolved.AllowBroad}
	if err := workspace.Check(check); err != nil {
		// People run this from their home folder, with no thought of working there.
		r.failure(warning, "folder", err)
		return resolved, false, nil
	}
	check.Extra = resolved.Profile.Mounts
	if err := workspace.Check(check); err != nil {
		r.failure(problem, "mounts", err)
	}
	return resolved, true, nil
}

// standInPolicy lets the other checks go on while the settings are broken.
func standInPolicy(flags policy.Flags) (policy.Resolved, error) {
	own, err := dirs.Find()
	if err != nil {
		return policy.Resolved{}, err
	}
	profile, err := profiles.Load("readonly", own.Config)
	return policy.Resolved{Dirs: own, Profile: profile, Engine: flags.Engine, Model: flags.Model}, err
}

// engines examines the engine that a run would use. Unless the user has chosen that one, it goes on to the others.
func (r *report) engines(ctx context.Context, resolved policy.Resolved, usable bool) {
	inUse, failure := r.engineInUse(ctx, resolved, usable)
	if resolved.Engine != "" {
		return
	}
	for _, name := range connect.Names() {
		unsupported := name == engine.Containerd && runtime.GOOS != "linux"
		if name != inUse.Name && !unsupported && ctx.Err() == nil {
			r.otherEngine(ctx, name, resolved, inUse, failure)
		}
	}
}

// engineInUse examines the engine and the image that a run would use. It returns the engine, or why none answers.
func (r *report) engineInUse(ctx context.Context, resolved policy.Resolved, usable bool) (engine.Info, error) {
	e, err := connect.OpenOn(ctx, resolved.Engine, engine.Cluster(resolved.Profile.Kubernetes))
	if err != nil {
		r.failure(problem, "engine", err)
		return engine.Info{}, err
	}
	defer e.Close()
	r.examine(ctx, e, resolved, usable, problem, " (in use)")
	if text, err := images.Describe(ctx, e, resolved); err != nil {
		r.failure(problem, "image", err)
	} else {
		r.add(fine, "image", text)
	}
	return e.Info(), nil
}

// otherEngine examines an engine that a run would not use, so its faults stop nothing. inUse and reported are what
// engineInUse has returned.
func (r *report) otherEngine(ctx context.Context, name string, resolved policy.Resolved, inUse engine.Info, reported error) {
	e, err := connect.Open(ctx, name)
	switch {
	case errors.Is(err, connect.ErrNoEngine):
		r.add(notFound, name, "not found")
	case errors.Is(err, connect.ErrNotPermitted) && reported == nil:
		r.add(notFound, name, fmt.Sprintf("%v, which stops nothing: %s is in use", err, inUse.Name))
	case err != nil && reported != nil && err.Error() == reported.Error():
		// The report has this failure already.
	case err != nil:
		r.failure(warning, name, err)
	default:
		defer e.Close()
		// Two names can lead to one socket, as where Podman stands in for Docker.
		if e.Info().Endpoint != inUse.Endpoint {
			resolved.Engine = name
			r.examine(ctx, e, resolved, false, warning, "")
		}
	}
}

// examine reports what a container of the engine really gets, and a failure to start one at the level given.
func (r *report) examine(ctx context.Context, e engine.Engine, resolved policy.Resolved, inWorkspace bool, onFailure level, role string) {
	info := e.Info()
	title := describeEngine(info, resolved.Profile) + role
	seen, err := observe(ctx, e, resolved, inWorkspace)
	if err != nil {
		if ctx.Err() == nil {
			_, hint := fault.Describe(err)
			r.add(onFailure, info.Name, title, fault.Message(err), fix(hint))
		}
		return
	}
	r.add(fine, info.Name, append([]string{title}, seen.summary()...)...)
	if gap := seen.gap(info, resolved.Profile); gap != nil {
		r.failure(warning, info.Name, gap)
	}
}

func describeEngine(info engine.Info, profile profiles.Profile) string {
	text := info.Version
	if info.Rootless {
		text += ", rootless"
	}
	if info.Remote {
		text += ", remote"
	} else if !info.Native {
		text += ", in a VM or outside this container"
	}
	if class := profile.Kubernetes.RuntimeClass; class != "" && info.Name == engine.Kubernetes {
		text += ", runtime class " + class
	} else if profile.Runtime != "" {
		text += ", runtime " + profile.Runtime
	}
	return text + ", at " + info.Endpoint
}
