package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/profiles"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox/internal/gateway/publish"
)

// Open plans a session and launches it. It is for this module's commands only. Other programs use [Start].
func Open(ctx context.Context, cfg Config) (*Session, error) {
	plan, err := NewPlan(cfg)
	if err != nil {
		return nil, err
	}
	return Launch(ctx, plan)
}

// Launch returns when the engine, the image and the workspace are ready; the container starts in the background. A new
// session that fails to launch leaves nothing. It is for this module's commands only.
func Launch(ctx context.Context, plan *Plan) (*Session, error) {
	if err := plan.Validate(); err != nil {
		return nil, errors.Join(err, plan.Abandon())
	}
	if err := plan.readyEnvironment(ctx); err != nil {
		return nil, err
	}
	record := plan.Continued
	if record == nil {
		var err error
		if record, err = plan.createRecord(); err != nil {
			return nil, err
		}
	}
	s := newSession(ctx, plan.Config, record)
	s.installsOn = plan.installsOn
	if err := s.launch(ctx, plan); err != nil {
		s.rollBack()
		err = mentionSaved(fault.Default(fault.Startup, err), plan.Policy)
		return nil, errors.Join(err, s.abandonRecord(plan, err))
	}
	for _, notice := range slices.Concat(plan.Policy.Notices, plan.Notices) {
		s.sink.Notice(notice)
	}
	s.agentNotices(plan)
	s.saveFlags(plan.Policy)
	s.serveOthers()
	return s, nil
}

// rollBack lets go of what a failed launch had taken.
func (s *Session) rollBack() {
	s.end()
	s.socket.server.Close()
	if s.ports != nil {
		s.ports.Close()
	}
	if s.stage.network != nil {
		_ = s.stage.network.close()
	}
	if s.stage.workspace != nil {
		s.stage.workspace.Close()
	}
	if s.engine != nil {
		_ = s.engine.Close()
	}
}

// abandonRecord removes the record of a session that never ran, and closes that of one that has run before.
func (s *Session) abandonRecord(plan *Plan, cause error) error {
	switch {
	case plan.Continued == nil:
		return s.record.Remove()
	case s.record.Meta().Status == session.Running:
		return s.record.End(cause)
	default:
		return s.record.Close()
	}
}

// launch makes all that the first container needs, and begins its start. After an error the caller rolls back.
func (s *Session) launch(ctx context.Context, plan *Plan) (err error) {
	// earlier has the session's facts as its last run left them.
	earlier := s.record.Meta()
	store := session.In(plan.Policy.Dirs.State)
	if err := s.takeName(store); err != nil {
		return err
	}
	if err := s.cloneIfNeeded(ctx, plan); err != nil {
		return err
	}
	if err := workspace.Check(s.workspaceConfig(plan.Policy)); err != nil {
		return err
	}
	if s.ports, err = publish.Open(s.cfg.Publish, s.dialPublished); err != nil {
		return err
	}
	s.publishSaved(plan)
	if err := s.connectEngine(ctx, plan, store); err != nil {
		return err
	}
	s.afterCrash = mayHaveContainer(earlier)
	if s.afterCrash {
		// Its host died. Nothing of it may still run when the workspace is opened.
		if err := session.RemoveContainers(ctx, s.engine, store, earlier.ID); err != nil {
			return fmt.Errorf("remove the session's earlier container: %w", err)
		}
	}
	if s.stage, err = s.prepare(ctx, plan.Policy, nil); err != nil {
		return err
	}
	first, err := s.beginFirst(ctx, plan, earlier)
	if err != nil {
		return err
	}
	s.setCurrent(s.stage, first)
	s.announcePorts()
	go s.freeSpace(plan.Policy, first)
	go func() {
		defer close(s.reaped)
		// The next start tries again, and `sandbox prune` reports failures.
		_, _ = session.RemoveStrayContainers(s.life, s.engine, store)
	}()
	return nil
}

// connectEngine sets s.engine, and refuses a plan that this engine cannot carry out.
func (s *Session) connectEngine(ctx context.Context, plan *Plan, store session.Store) (err error) {
	if s.engine, err = plan.connect(ctx); err != nil {
		return err
	}
	if err := s.detectRemote(store); err != nil {
		return err
	}
	if s.remote != nil {
		// What a remote engine cannot do is refused before an image is pulled or built.
		if err := workspace.Check(s.workspaceConfig(plan.Policy)); err != nil {
			return err
		}
	}
	return s.chooseUser(plan)
}

// beginFirst opens the workspace, fills it and the home folder, and starts the first container in the background.
func (s *Session) beginFirst(ctx context.Context, plan *Plan, earlier session.Meta) (_ *container, err error) {
	resolved := plan.Policy
	defer s.releaseDonor()
	if err := s.chooseOrigin(ctx, plan); err != nil {
		return nil, err
	}
	if s.stage.workspace, err = workspace.Open(ctx, s.workspaceConfig(resolved)); err != nil {
		return nil, err
	}
	fillsWhileStarting := s.canFillWhileStarting(plan, s.stage)
	if !fillsWhileStarting {
		if err := s.fill(ctx, resolved, s.stage.workspace); err != nil {
			return nil, err
		}
	}
	if plan.overlay != nil {
		if err := s.overlay(ctx, plan); err != nil {
			return nil, err
		}
	}
	emptied, err := s.emptyHomeIfLoosened(earlier, resolved.Profile)
	if err != nil {
		return nil, err
	}
	if s.stage.agent, err = s.configureAgent(s.stage); err != nil {
		return nil, err
	}
	if err := s.announce(event.Profile{To: resolved.Profile.Name, Environment: s.origin.label}, s.stage); err != nil {
		return nil, err
	}
	if emptied {
		const text = "the home folder was emptied: this run is given more than the last one, whose code may have left traps there"
		s.sink.Warn(text)
		s.notes.add("In the sandbox, " + text + ".")
	}
	if fillsWhileStarting {
		return s.beginAndFill(ctx, s.stage)
	}
	return s.begin(s.stage), nil
}

// emptyHomeIfLoosened empties the home folder of a session that is continued under a looser profile than it last ran
// with. It reports whether anything was in it.
func (s *Session) emptyHomeIfLoosened(earlier session.Meta, profile profiles.Profile) (bool, error) {
	if earlier.Container == nil || !loosens(earlier.Profile, profile) {
		return false, nil
	}
	entries, _ := os.ReadDir(s.record.Home()) // One that cannot be read is emptied all the same.
	if err := nofollow.Empty(s.record.Home()); err != nil {
		return false, fmt.Errorf("clear the session's home folder: %w", err)
	}
	return len(entries) > 0, nil
}

// takeName gives the session the name that was asked for. An entry of a batch does without one that it cannot have.
func (s *Session) takeName(store session.Store) error {
	if s.cfg.Name == "" {
		return nil
	}
	err := store.Name(s.record, s.cfg.Name)
	kind, _ := fault.Describe(err)
	if s.cfg.Batch == "" || kind != fault.Usage {
		return err
	}
	if errors.Is(err, session.ErrNameTaken) {
		s.sink.Warn(fmt.Sprintf("%v, so call this one by its id, %s", err, s.record.Meta().ID))
	}
	return nil
}
