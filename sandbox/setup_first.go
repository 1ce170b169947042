package sandbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Environment returns how the folder's environment stands, after a look at the image and at the environment's files.
func (p *Plan) Environment(ctx context.Context) (EnvironmentState, error) {
	store := environment.In(p.Policy.Dirs.State)
	if _, err := store.Read(p.Policy.Workspace, p.Policy.ProfileRef); err != nil {
		return CheckEnvironment(p.Policy, images.Image{}), nil //nolint:nilerr // the state says what is wrong
	}
	image, err := p.image(ctx)
	if err != nil {
		return EnvironmentState{}, err
	}
	state := CheckEnvironment(p.Policy, image)
	if err := store.Check(ctx, state.Record); err != nil {
		state.Skipped = err.Error()
	}
	return state, ctx.Err()
}

// image returns the image that the session would get.
func (p *Plan) image(ctx context.Context) (images.Image, error) {
	eng, err := p.connect(ctx)
	if err != nil {
		return images.Image{}, err
	}
	defer eng.Close()
	return images.Prepare(ctx, eng, images.Request{Config: p.Policy, Asker: p.Config.Asker, Progress: p.Config.Progress})
}

// readyEnvironment does what must come before a session is created: the set-up that --setup asks for, and the choice
// between a new environment and the last `exec` session.
func (p *Plan) readyEnvironment(ctx context.Context) error {
	if p.Config.Setup {
		if err := p.SetUpIfNeeded(ctx); err != nil {
			return errors.Join(err, p.Abandon())
		}
	}
	if p.Continued == nil || p.Config.Resume != "" {
		return nil
	}
	meta := p.Continued.Meta()
	record, err := environment.In(p.Policy.Dirs.State).Read(p.Policy.Workspace, p.Policy.ProfileRef)
	mayHoldWork := (meta.Pending && len(meta.Changes) > 0) || meta.Commits || mayHaveContainer(meta)
	switch {
	case err != nil || record.Created.Before(meta.Started):
		return nil //nolint:nilerr // a new session would have no newer environment either
	case mayHoldWork:
		p.Notices = append(p.Notices, fmt.Sprintf("session %s goes on with its changes, and without the newer environment; %s starts from that", meta.ID, p.Config.howToStartAnew()))
		return nil
	}
	err = p.Abandon()
	p.Continued = nil
	return err
}

// SetUpIfNeeded prepares the folder's environment, if that is missing or out of date.
func (p *Plan) SetUpIfNeeded(ctx context.Context) error {
	state, err := p.Environment(ctx)
	if err != nil {
		return err
	}
	if state.Usable() && state.Outdated == "" {
		return nil
	}
	if !state.Wanted && state.Record.Given == "" {
		p.Notices = append(p.Notices, "--setup found no project to set up; `sandbox setup -- COMMAND` takes a command of your own")
		return nil
	}
	// The set-up is another session, so its events do not belong among this one's.
	quiet := *p
	quiet.Config.Events = func(e event.Event) {
		switch {
		case e.Message != nil && e.Message.Role == event.RoleWarning:
			p.say("warning: %s", e.Message.Text)
		case e.Network != nil && !e.Network.Allowed:
			p.say("refused: %s", termtext.Short(e.Network.Explain(), 300))
		}
	}
	_, err = quiet.setUp(ctx, state.Record.Given)
	p.Policy = quiet.Policy // It has the answer about toolchains.
	return err
}
