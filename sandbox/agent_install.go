package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/mounts"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
)

// mountAgent returns the read-only mount of the session's agent, which it installs first if need be.
func (s *Session) mountAgent(ctx context.Context, resolved policy.Resolved, image images.Image) ([]engine.Mount, error) {
	agent := resolved.Agent
	if agent == nil {
		return nil, nil
	}
	if err := s.record.Update(func(meta *session.Meta) { meta.Agent = agent.Name }); err != nil {
		return nil, err
	}
	// The image and the tools that made an install could have tampered with it. So they are part of its name, and a
	// project's own image never shares an install with another.
	tools := usersTools(resolved, image)
	identity := fmt.Sprintf("%q %q %q %v", agent.Install, imageID(image), s.engine.Info().Arch, tools)
	installs := agentInstalls(resolved.Dirs, agent.Name)
	dest := filepath.Join(installs, fmt.Sprintf("%.8x", sha256.Sum256([]byte(identity))))
	mount := []engine.Mount{{Source: dest, Target: mounts.Agent}}
	if _, err := os.Lstat(dest); err == nil {
		return mount, nil
	}
	if err := os.MkdirAll(installs, 0o700); err != nil {
		return nil, fmt.Errorf("make a folder for the agent: %w", err)
	}
	lock, err := os.Open(installs)
	if err != nil {
		return nil, err
	}
	defer hostfs.Release(lock)
	if hostfs.LockWithin(0, lock) != nil {
		fmt.Fprintf(s.cfg.Progress, "Waiting for another session's install of %s.\n", termtext.Line(agent.Description))
		if err := hostfs.Lock(ctx, lock); err != nil {
			return nil, err
		}
	}
	if _, err := os.Lstat(dest); err == nil {
		return mount, nil
	}
	return mount, s.installAgent(ctx, resolved, image, tools, dest)
}

// usersTools returns the user's mounts that bring programs onto the image's PATH, such as ~/.nvm.
func usersTools(resolved policy.Resolved, image images.Image) []profiles.Mount {
	return slices.DeleteFunc(slices.Clone(resolved.Profile.Mounts), func(m profiles.Mount) bool {
		mount := engine.Mount{Source: dirs.Resolve(m.Source), Target: m.Target, Writable: m.Writable}
		return len(toolMounts([]engine.Mount{mount}, image, resolved.Workspace)) == 0
	})
}

// installAgent makes dest, in a session of its own that holds nothing of the workspace and is gone afterwards.
func (s *Session) installAgent(ctx context.Context, resolved policy.Resolved, image images.Image, tools []profiles.Mount, dest string) error {
	agent := resolved.Agent.Agent
	empty := resolved.Dirs.Clone(s.record.Meta().ID, ".empty")
	if err := os.MkdirAll(empty, 0o700); err != nil {
		return fmt.Errorf("make a folder for the install: %w", err)
	}
	defer os.Remove(empty)
	image.Mounts = hideWorkspace(image.Mounts, resolved.Workspace, empty)
	cfg := s.helperConfig("install " + agent.Name)
	installer, err := Launch(ctx, &Plan{Config: cfg, Policy: resolved.ForAgentInstall(empty, tools), installsOn: &image})
	if err != nil {
		return err
	}
	err = installer.runInstall(ctx, agent)
	if err == nil {
		_, err = installer.shutDown(ctx)
	}
	if err == nil {
		// Nothing of the container runs any more, so what was checked is what is moved.
		err = os.Rename(installer.installFolder(), dest)
	}
	return errors.Join(err, installer.Remove(ctx))
}

// hideWorkspace lays an empty folder over the workspace if the image's mounts would show it, as the image host does
// with one in /usr/local.
func hideWorkspace(shown []engine.Mount, workspace, empty string) []engine.Mount {
	if !slices.ContainsFunc(shown, func(m engine.Mount) bool { return dirs.Within(m.Target, workspace) }) {
		return shown
	}
	return append(slices.Clip(shown), engine.Mount{Source: empty, Target: workspace})
}

// installFolder is the folder that an agent is installed into. The installing session mounts it, writable, at the path
// where later sessions will find the agent.
func (s *Session) installFolder() string { return filepath.Join(s.record.Dir, "agent") }

// installImage returns the image of the session that an install is for, with the folder to install into.
func (s *Session) installImage(image images.Image) (images.Image, error) {
	image.Mounts = append(slices.Clip(image.Mounts), engine.Mount{Source: s.installFolder(), Target: mounts.Agent, Writable: true})
	// Under --user, another user runs the agent.
	return image, errors.Join(os.Mkdir(s.installFolder(), 0o755), os.Chmod(s.installFolder(), 0o755))
}
