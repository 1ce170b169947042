package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox/internal/gateway"
	"github.com/sandbox/sandbox/sandbox/internal/gateway/packages"
	"github.com/sandbox/sandbox/sandbox/internal/link"
)

// packages returns what @packages and @downloads stand for, and the mounts that point tools at the user's mirrors.
//
// The container learns of the mirrors only if it may reach them, or if its environment was installed from them. Tools
// keep their caches under a registry's address, and would not find those of the environment without it.
func (s *Session) packages(resolved policy.Resolved, image images.Image, grants []string) (gateway.Packages, []engine.Mount, error) {
	mirrors := packages.FindMirrors(resolved.Dirs.Home, os.Getenv)
	registries := s.registries(resolved, image)
	p := gateway.Packages{Mirrors: mirrors.Hosts, Registries: registries.Has, LikelyRegistry: registries.Likely}
	network := resolved.Network()
	allowed := slices.Concat(network.Allow, grants)
	uploads := slices.Contains(allowed, hostrule.Packages)
	reachable := network.Mode != profiles.NetworkNone && (uploads || slices.Contains(allowed, hostrule.Downloads))
	if !reachable && !s.hasEnvironment(resolved, image) {
		return p, nil, nil
	}
	for _, warning := range mirrors.Warnings {
		s.sink.Warn(warning)
	}
	p.Env = mirrors.Env
	if !uploads {
		// The audit that follows each install is a POST, which would be refused and reported every time.
		p.Env = append(p.Env, "npm_config_audit=false")
	}
	if !reachable {
		// npx would ask the registry about a package that it has.
		p.Env = append(p.Env, "npm_config_prefer_offline=true")
	}
	var mounts []engine.Mount
	for _, file := range mirrors.Files {
		source := filepath.Join(s.record.Dir, "mirrors", filepath.Base(file.Path))
		if err := errors.Join(os.MkdirAll(filepath.Dir(source), 0o700), os.WriteFile(source, []byte(file.Text), 0o644)); err != nil {
			return p, nil, fmt.Errorf("write the settings of your package mirrors: %w", err)
		}
		mounts = append(mounts, engine.Mount{Source: source, Target: file.Path})
	}
	return p, mounts, nil
}

// registries returns what finds the registries that the image's own tools use.
func (s *Session) registries(resolved policy.Resolved, image images.Image) *packages.Registries {
	tools := sync.OnceValue(func() []engine.Mount { return toolMounts(s.Workspace().Mounts(), image, resolved.Workspace) })
	return &packages.Registries{
		Cache: filepath.Join(resolved.Dirs.Cache, "registries"),
		Sink:  s.sink,
		Identity: func() string {
			identity := fmt.Sprintln(image.ID, image.Ref, image.Env, tools())
			// The image `host` stays the same when a tool is installed, and the tool's folder does not.
			for _, folder := range hostPath(image) {
				if info, err := os.Stat(folder); err == nil {
					identity += fmt.Sprintln(info.ModTime().UnixNano())
				}
			}
			return identity
		},
		RunTemporaryContainer: func(ctx context.Context, use func(wire.Runner) error) error {
			return s.runTemporaryContainer(ctx, resolved.Profile, image, tools(), use)
		},
	}
}

// hostPath lists the host's folders that are on an image's PATH.
func hostPath(image images.Image) []string {
	for _, variable := range image.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			return filepath.SplitList(path)
		}
	}
	return nil
}

// toolMounts picks the mounts that bring in the user's tools, and whose content no repository controls.
func toolMounts(planned []engine.Mount, image images.Image, workspace string) []engine.Mount {
	return slices.DeleteFunc(slices.Clone(planned), func(m engine.Mount) bool {
		exposed := m.Writable || overlap(workspace, m.Source) || dirs.Within(workspace, m.Target)
		onPath := slices.ContainsFunc(hostPath(image), func(folder string) bool { return dirs.Within(m.Target, folder) })
		return exposed || !onPath
	})
}

// runTemporaryContainer runs use in a container of the image that has no workspace, no gateway and nothing of the session's home.
func (s *Session) runTemporaryContainer(ctx context.Context, profile profiles.Profile, image images.Image, mounts []engine.Mount, use func(wire.Runner) error) error {
	dir, err := os.MkdirTemp(s.record.Dir, "temporary-")
	if err != nil {
		return err
	}
	defer nofollow.RemoveAll(dir) //nolint:errcheck // it goes with the session at the latest
	var c container
	// The only writable mount of an image is the folder of an agent that is being installed. This container must not change it.
	image.Mounts = slices.DeleteFunc(slices.Clone(image.Mounts), func(m engine.Mount) bool { return m.Writable })
	spec, err := s.prepareContainer(&c, profile, image, mounts, session.Paths{Dir: dir})
	if err != nil {
		return err
	}
	defer c.lifeline.Close()
	spec.Labels = sessionLabels(s.record.Paths)
	spec.Companion = true
	if c.process, _, err = s.startProcess(ctx, spec, "/tmp", wire.HomePath); err != nil {
		return err
	}
	defer s.destroy(&c) //nolint:errcheck // its stream is closed, and the label has it reaped
	if c.link, _, err = s.openLink(ctx, c.process, wire.Setup{Workspace: "/tmp", Env: image.Env}, link.Handlers{}); err != nil {
		return err
	}
	return use(c.link)
}
