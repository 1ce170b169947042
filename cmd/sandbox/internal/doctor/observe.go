package doctor

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
)

// emptyImage serves where the engine holds nothing better: the guest needs no file of an image.
const emptyImage = "localhost/sandbox-empty:latest"

// kernelViewScript prints the kernel's view of the container with nothing but the shell's own commands.
const kernelViewScript = `for file in /proc/1/status /proc/net/dev /proc/self/mounts; do
while read -r line; do printf '%s %s\n' "${file##*/}" "$line"; done <$file; done`

// observe starts a sandbox with the profile's runtime and limits, on the workspace or else on a folder of its own, and
// leaves no session behind. It can change nothing and reach nothing.
func observe(ctx context.Context, e engine.Engine, resolved policy.Resolved, inWorkspace bool) (observation, error) {
	image, err := heldImage(ctx, e, resolved.Profile.Image)
	if err != nil {
		return observation{}, err
	}
	plan := &sandbox.Plan{Policy: harmlessPolicy(resolved, image)}
	plan.Config.Kind = session.KindLibrary
	plan.Config.Fresh = true
	if !inWorkspace {
		dir, err := os.MkdirTemp(sharedFolder(e.Info(), resolved), ".sandbox-doctor-")
		if err != nil {
			return observation{}, err
		}
		defer os.RemoveAll(dir)
		plan.Policy.Workspace = dirs.Resolve(dir)
		if err := os.WriteFile(filepath.Join(dir, "probe"), nil, 0o600); err != nil {
			return observation{}, err
		}
	}
	s, err := sandbox.Launch(ctx, plan)
	if err != nil {
		return observation{}, err
	}
	seen, err := lookInside(ctx, s)
	if err == nil {
		seen.warnings = s.Record().Meta().Container.Warnings
	}
	if e.Info().Name == engine.Kubernetes && seen.guards != nil {
		// The first guard is "loopback only". A pod has an interface, but would not have started had it reached the API.
		seen.guards[0] = guard{"a NetworkPolicy that keeps it from the API", true}
	}
	return seen, errors.Join(err, s.Remove(ctx))
}

// harmlessPolicy keeps what decides whether a container starts, but with a read-only workspace and no network.
func harmlessPolicy(resolved policy.Resolved, image string) policy.Resolved {
	profile := profiles.Profile{
		Name:       "doctor",
		Image:      image,
		Runtime:    resolved.Profile.Runtime,
		Limits:     resolved.Profile.Limits,
		Kubernetes: resolved.Profile.Kubernetes,
		Workspace:  resolved.Profile.Workspace,
		Network:    profiles.Network{Mode: profiles.NetworkNone},
	}
	profile.Kubernetes.VolumeSize = 0 // Nobody continues this session.
	profile.Workspace.Mode = profiles.ReadOnly
	profile.Workspace.Git = profiles.GitPrivate
	return policy.Resolved{
		Dirs:       resolved.Dirs,
		Workspace:  resolved.Workspace,
		Engine:     resolved.Engine,
		AllowBroad: resolved.AllowBroad,
		Profile:    profile,
	}
}

// sharedFolder returns a place for temporary files that the engine can mount.
func sharedFolder(info engine.Info, resolved policy.Resolved) string {
	if info.Native || info.Remote {
		return os.TempDir()
	}
	return resolved.Dirs.Home // The one folder that every VM shares.
}

func lookInside(ctx context.Context, s *sandbox.Session) (observation, error) {
	hello, err := s.Ready(ctx)
	if err != nil || hello.Shell == "" {
		return observation{limits: hello.Limits}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	output := bounded.Head{Limit: maxOutput}
	_, err = s.Exec(ctx, wire.Command{Argv: []string{hello.Shell, "-c", kernelViewScript}, Stdout: &output})
	return observation{limits: hello.Limits, guards: readGuards(output.String())}, err
}

// heldImage is the image that a run would take if that needs no pull or build, or else one that needs none.
func heldImage(ctx context.Context, e engine.Engine, configured string) (string, error) {
	if e.Info().Name == engine.Kubernetes {
		return configured, nil // Only its nodes know what they hold.
	}
	if configured != "auto" && configured != "host" {
		if _, err := e.Image(ctx, configured); err == nil {
			return configured, nil
		}
	}
	name, err := images.Held(ctx, e, configured)
	if err != nil || name != "" {
		return name, err
	}
	_, err = e.Image(ctx, emptyImage)
	if errors.Is(err, engine.ErrNoImage) {
		const endOfArchive = 1024 // So many zeros are an empty tar file.
		err = e.Import(ctx, emptyImage, bytes.NewReader(make([]byte, endOfArchive)))
	}
	return emptyImage, err
}
