package sandbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"

	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
)

// prepare returns a policy's stage without its workspace: the images, the gateway and the agent. None of that disturbs a
// container that is running. The new gateway also allows the hosts in grants.
func (s *Session) prepare(ctx context.Context, resolved policy.Resolved, grants []string) (stage, error) {
	image, err := s.prepareImage(ctx, resolved)
	if err != nil {
		return stage{}, err
	}
	services, err := s.planServices(ctx, resolved)
	if err != nil {
		return stage{}, err
	}
	network, err := s.openNetwork(ctx, resolved, image, grants)
	if err != nil {
		return stage{}, err
	}
	agent, err := s.mountAgent(ctx, resolved, image)
	if err != nil {
		return stage{}, errors.Join(err, network.close())
	}
	image.Mounts = slices.Concat(image.Mounts, network.mounts, agent)
	return stage{policy: resolved, image: image, network: network, services: services}, nil
}

func (s *Session) prepareImage(ctx context.Context, resolved policy.Resolved) (images.Image, error) {
	if s.installsOn != nil {
		return s.installImage(*s.installsOn)
	}
	return images.Prepare(ctx, s.engine, images.Request{Config: resolved, Asker: s.cfg.Asker, Progress: s.cfg.Progress})
}

func (s *Session) workspaceConfig(resolved policy.Resolved) workspace.Config {
	return s.fitWorkspace(workspace.Config{
		Root: resolved.Workspace, Dir: s.record.Workspace(), Policy: resolved.Profile.Workspace,
		Extra: resolved.Profile.Mounts, Dirs: resolved.Dirs, AllowBroad: resolved.AllowBroad, Trusted: resolved.Trusted,
		Places: s.origin.places(resolved), Owner: s.user, DotEnv: s.dotEnvDecoy(resolved),
		Uninstalled: s.cfg.Kind == session.KindSetup || s.cfg.Kind == session.KindVet || s.cfg.uninstalled,
	})
}

func (s *Session) openWorkspace(ctx context.Context, resolved policy.Resolved) (*workspace.Workspace, error) {
	ws, err := workspace.Open(ctx, s.workspaceConfig(resolved))
	if err != nil {
		return nil, err
	}
	if err := s.fill(ctx, resolved, ws); err != nil {
		ws.Close()
		return nil, err
	}
	return ws, nil
}

// announce records that a stage has come into force.
func (s *Session) announce(change event.Profile, st stage) error {
	stored := withoutValues(st.policy.Profile)
	task := s.title(s.cfg.Task)
	err := s.record.Update(func(meta *session.Meta) {
		meta.Opened = s.opened.UTC()
		if s.cfg.Kind == session.KindExec {
			meta.LatestCommand = task
		}
		meta.Profile = stored
		meta.ProfileRef = st.policy.ProfileRef
		meta.Trusted = st.policy.Trusted
		meta.ProfileNamed = st.policy.ProfileOrigin == policy.FromUser
		meta.Status = session.Running
		meta.Updated = time.Now().UTC()
		meta.Error = ""
		meta.Discarded = false
		if meta.Container == nil {
			meta.Container = &session.Container{Engine: s.engine.Info(), Image: st.image.Name}
		} else if change.From == "" {
			// The session is being continued. Should we die from here on, the next start must look for a container.
			last := *meta.Container
			last.Exit = ""
			meta.Container = &last
		}
	})
	if err != nil {
		return err
	}
	change.Image = st.image.Name
	change.Session = s.record.Meta().ID
	s.sink.Emit(change)
	for _, notice := range st.image.Notices {
		s.sink.Notice(notice)
	}
	for _, warning := range st.workspace.Warnings() {
		s.sink.Warn(warning)
	}
	return nil
}

// withoutValues returns a profile that may be stored: the user may have given a secret as a variable's value.
func withoutValues(profile profiles.Profile) profiles.Profile {
	profile.Env.Set = namesOnly(profile.Env.Set)
	profile.Services = servicesWithoutValues(profile.Services)
	return profile
}

// namesOnly returns a copy of variables in which every value is empty.
func namesOnly(variables map[string]string) map[string]string {
	names := make(map[string]string, len(variables))
	for name := range variables {
		names[name] = ""
	}
	return names
}
