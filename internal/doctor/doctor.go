// Package doctor checks, on the host, all that a run needs, and names the fix for each problem. It starts a short-lived
// container on each engine, and escapes whatever it quotes. It pulls and builds no image and sends nothing to a model,
// so it does not guarantee that a key is accepted.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/config"
	"github.com/sandbox/sandbox/internal/dirs"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/connect"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/runner"
)

// Run writes a finding for each check to w. It returns exit status 1 if one of them would stop a run.
func Run(ctx context.Context, flags config.Flags, w io.Writer) error {
	r := &report{w: w, style: termtext.StyleFor(w)}
	policy, usable, err := r.settings(flags)
	if err != nil {
		return err
	}
	if name, err := runner.CheckModel(ctx, policy); err != nil {
		r.failure(problem, "model", err)
	} else {
		r.add(fine, "model", name+": nothing is missing (no request was sent)")
	}
	r.engines(ctx, policy, usable)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return r.conclude()
}

// settings returns the policy in force, or one that lets the other checks go on. usable is false if a sandbox would
// refuse this folder.
func (r *report) settings(flags config.Flags) (policy config.Resolved, usable bool, err error) {
	if policy, err = config.Resolve(flags); err != nil {
		r.failure(problem, "settings", err)
		policy = config.Resolved{Engine: flags.Engine, Model: flags.Model}
		if policy.Dirs, err = dirs.Find(); err == nil {
			policy.Profile, err = profiles.Load("readonly", policy.Dirs.Config)
		}
		return policy, false, err
	}
	trust := "not trusted"
	if policy.Trusted {
		trust = "trusted"
	}
	r.add(fine, "settings", fmt.Sprintf("profile %s; %s is %s", policy.Profile.Name, policy.Workspace, trust))
	for _, notice := range policy.Notices {
		r.add(warning, "settings", notice)
	}
	check := workspace.Config{Root: policy.Workspace, Policy: policy.Profile.Workspace, Dirs: policy.Dirs, AllowBroad: policy.AllowBroad}
	if err := workspace.Check(check); err != nil {
		// People run this from their home folder, with no thought of working there.
		r.failure(warning, "folder", err)
		return policy, false, nil
	}
	check.Extra = policy.Profile.Mounts
	if err := workspace.Check(check); err != nil {
		r.failure(problem, "mounts", err)
	}
	return policy, true, nil
}

// engines examines the engine that a run would use, and then the others, whose faults stop nothing.
func (r *report) engines(ctx context.Context, policy config.Resolved, usable bool) {
	var inUse engine.Info
	e, failure := connect.Open(ctx, policy.Engine)
	if failure != nil {
		r.failure(problem, "engine", failure)
	} else {
		inUse = e.Info()
		r.examine(ctx, e, policy, usable, problem, " (in use)")
		if text, err := images.Describe(ctx, e, policy); err != nil {
			r.failure(problem, "image", err)
		} else {
			r.add(fine, "image", text)
		}
		_ = e.Close()
	}
	for _, name := range connect.Names() {
		if policy.Engine != "" || name == inUse.Name || name == "containerd" && runtime.GOOS != "linux" || ctx.Err() != nil {
			continue
		}
		other, err := connect.Open(ctx, name)
		switch {
		case errors.Is(err, connect.ErrNoEngine):
			r.add(absent, name, "not found")
		case err != nil && (failure == nil || err.Error() != failure.Error()):
			r.failure(warning, name, err)
		case err == nil:
			if policy := policy; other.Info().Endpoint != inUse.Endpoint {
				policy.Engine = name
				r.examine(ctx, other, policy, false, warning, "")
			}
			_ = other.Close()
		}
	}
}

// examine reports what a container of the engine really gets, and a failure to start one at the level given.
func (r *report) examine(ctx context.Context, e engine.Engine, policy config.Resolved, inWorkspace bool, onFailure level, role string) {
	info := e.Info()
	title := info.Version
	if info.Rootless {
		title += ", rootless"
	}
	if !info.Native {
		title += ", in a VM or outside this container"
	}
	if policy.Profile.Runtime != "" {
		title += ", runtime " + policy.Profile.Runtime
	}
	title += ", at " + info.Endpoint + role
	seen, err := try(ctx, e, policy, inWorkspace)
	if err != nil {
		if ctx.Err() == nil {
			_, hint := fault.Describe(err)
			r.add(onFailure, info.Name, title, fault.Message(err), fix(hint))
		}
		return
	}
	r.add(fine, info.Name, append([]string{title}, seen.summary()...)...)
	if gap := seen.gap(info, policy.Profile); gap != nil {
		r.failure(warning, info.Name, gap)
	}
}
