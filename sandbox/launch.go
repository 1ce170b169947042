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

func (s *Session) launch(ctx context.Context, plan *Plan) (err error) {
	resolved, meta := plan.Policy, s.record.Meta()
	store := session.In(resolved.Dirs.State)
	if err := s.takeName(store); err != nil {
		return err
	}
	if err := s.cloneIfNeeded(ctx, plan); err != nil {
		return err
	}
	if err := workspace.Check(s.workspaceConfig(resolved)); err != nil {
		return err
	}
	if s.ports, err = publish.Open(s.cfg.Publish, s.dialPublished); err != nil {
		return err
	}
	s.publishSaved(plan)
	if s.engine, err = plan.connect(ctx); err != nil {
		return err
	}
	if err := s.meetEngine(store); err != nil {
		return err
	}
	if s.remote != nil {
		// What a remote engine cannot do is refused before an image is pulled or built.
		if err := workspace.Check(s.workspaceConfig(resolved)); err != nil {
			return err
		}
	}
	if err := s.chooseUser(plan); err != nil {
		return err
	}
	s.afterCrash = meta.Container != nil && meta.Container.Exit == ""
	if s.afterCrash {
		// Its host died. Nothing of it may still run when the workspace is opened.
		if err := session.RemoveContainers(ctx, s.engine, store, meta.ID); err != nil {
			return fmt.Errorf("remove the session's earlier container: %w", err)
		}
	}
	if s.stage, err = s.prepare(ctx, resolved, nil); err != nil {
		return err
	}
	defer s.releaseDonor()
	if err := s.chooseOrigin(ctx, plan); err != nil {
		return err
	}
	if s.stage.workspace, err = workspace.Open(ctx, s.workspaceConfig(resolved)); err != nil {
		return err
	}
	fillsBeside := s.canFillBeside(plan, s.stage)
	if !fillsBeside {
		if err := s.fill(ctx, resolved, s.stage.workspace); err != nil {
			return err
		}
	}
	if plan.overlay != nil {
		if err := s.overlay(ctx, plan); err != nil {
			return err
		}
	}
	emptied := false
	if meta.Container != nil && loosens(meta.Profile, resolved.Profile) {
		held, _ := os.ReadDir(s.record.Home()) // One that cannot be read goes all the same.
		emptied = len(held) > 0
		if err := nofollow.Empty(s.record.Home()); err != nil {
			return fmt.Errorf("clear the session's home folder: %w", err)
		}
	}
	if s.stage.agent, err = s.configureAgent(s.stage); err != nil {
		return err
	}
	if err := s.announce(event.Profile{To: resolved.Profile.Name, Environment: s.origin.label}, s.stage); err != nil {
		return err
	}
	if emptied {
		const text = "the home folder was emptied: this run is given more than the last one, whose code may have left traps there"
		s.sink.Warn(text)
		s.notes.add("In the sandbox, " + text + ".")
	}
	var first *container
	if !fillsBeside {
		first = s.begin(s.stage)
	} else if first, err = s.beginAndFill(ctx, s.stage); err != nil {
		return err
	}
	s.set(s.stage, first)
	s.announcePorts()
	go s.freeSpace(resolved, first)
	go func() {
		defer close(s.reaped)
		// The next start tries again, and `sandbox prune` reports failures.
		_, _ = session.RemoveStrayContainers(s.life, s.engine, store)
	}()
	return nil
}

// takeName gives the session the name that was asked for. An entry of a batch does without one that it cannot have.
func (s *Session) takeName(store session.Store) error {
	if s.cfg.Name == "" {
		return nil
	}
	err := store.Name(s.record, s.cfg.Name)
	if kind, _ := fault.Describe(err); s.cfg.Batch == "" || kind != fault.Usage {
		return err
	}
	if errors.Is(err, session.ErrNameTaken) {
		s.sink.Warn(fmt.Sprintf("%v, so call this one by its id, %s", err, s.record.Meta().ID))
	}
	return nil
}
