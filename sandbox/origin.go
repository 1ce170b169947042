package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
)

// origin is where a session's home folder and ignored files come from. It is set once, during the launch.
type origin struct {
	// copy is nil unless that is an environment.
	copy *environment.Copy
	// donor is the session of --from, until its files are copied.
	donor *donor
	// label names it in the session's first line.
	label string
}

// homeTree is the same in every session.
var homeTree = environment.Tree{At: "home"}

// places returns the ignored files that a new private copy gets under a policy.
func (o origin) places(resolved policy.Resolved) []string {
	switch {
	case o.donor != nil:
		return o.donor.places()
	case o.copy != nil && !loosens(o.copy.Record.Profile, resolved.Profile):
		return o.copy.Record.Places
	}
	return nil
}

// Installed returns the commands that made the environment which the session has, and the ignored files that they left.
func (s *Session) Installed() (commands, places []string) {
	held := s.origin.copy
	if held == nil || loosens(held.Record.Profile, s.Policy().Profile) {
		return nil, nil
	}
	return held.Record.Commands, held.Record.Places
}

// chooseOrigin decides what the session starts from, and adds to the plan's notices why that is not the environment.
func (s *Session) chooseOrigin(ctx context.Context, plan *Plan) (err error) {
	store := environment.In(plan.Policy.Dirs.State)
	if store.TrashPilesUp() {
		go store.EmptyTrash() //nolint:errcheck // `sandbox prune` reports what stays
	}
	switch {
	case plan.Continued != nil:
		return s.restoreCopy(ctx, plan)
	case plan.donor != nil:
		s.origin.donor = plan.donor
		return nil
	case s.cfg.From != "":
		// A set-up hands the files on, so they must suit the policy of the sessions that it is for.
		receiver := cmp.Or(plan.preparedFor, &plan.Policy)
		if s.origin.donor, err = openDonor(ctx, s.cfg.From, *receiver); err != nil {
			return err
		}
		s.origin.label = "files of session " + s.origin.donor.record.Meta().ID
		return nil
	case s.cfg.Fresh || plan.Policy.URL != nil:
		return nil
	}
	state := CheckEnvironment(plan.Policy, s.stage.image)
	if state.Usable() {
		s.origin.copy, err = store.Begin(ctx, state.Record, s.record.Dir)
		if errors.Is(err, environment.ErrDamaged) {
			// The session starts without it, and the advice below says why.
			state.Skipped = err.Error()
			err = nil
		}
	}
	if s.origin.copy != nil {
		s.origin.label = environmentLabel(state.Record)
	}
	if advice := state.Advice(s.cfg); advice != "" {
		plan.Notices = append(plan.Notices, advice)
	}
	return err
}

// hasEnvironment reports whether the session began, or will begin, from an environment or another session's files.
func (s *Session) hasEnvironment(resolved policy.Resolved, image images.Image) bool {
	if s.record.Meta().Container != nil {
		return environment.In(resolved.Dirs.State).Load(s.record.Dir) != nil
	}
	if s.cfg.From != "" || s.cfg.uninstalled {
		return true
	}
	return !s.cfg.Fresh && CheckEnvironment(resolved, image).Usable()
}

func environmentLabel(r environment.Record) string {
	return "environment of " + r.Created.Local().Format("2 Jan 15:04")
}

// restoreCopy gives a continued session back what it shares with its environment.
func (s *Session) restoreCopy(ctx context.Context, plan *Plan) error {
	store := environment.In(plan.Policy.Dirs.State)
	held := store.Load(s.record.Dir)
	if held == nil {
		return nil
	}
	err := held.Restore(ctx, skipHidden(plan.Policy.Profile))
	if errors.Is(err, environment.ErrDamaged) {
		plan.Notices = append(plan.Notices, "the environment that this session began from is damaged, so it goes on with its changes, "+
			"an empty home folder and nothing installed")
		return errors.Join(store.TrashCopy(ctx, s.record.Dir, true), held.Forget())
	}
	s.origin.copy = held
	if !loosens(held.Record.Profile, plan.Policy.Profile) {
		s.origin.label = environmentLabel(held.Record)
	}
	return copyError(err)
}

// fill copies the origin's files into the session's home folder and a workspace that has just been opened.
func (s *Session) fill(ctx context.Context, resolved policy.Resolved, ws *workspace.Workspace) error {
	if s.origin.donor != nil {
		return copyError(s.origin.donor.give(ctx, s.record.Dir, ws, resolved))
	}
	held := s.origin.copy
	if held == nil {
		return nil
	}
	places, err := ws.Places(held.Record.Places)
	if err != nil {
		return err
	}
	emptied := func(tree environment.Tree) bool {
		return slices.ContainsFunc(places, func(p workspace.Place) bool { return p.Path == tree.Place && p.Empty })
	}
	mayAdd := !loosens(held.Record.Profile, resolved.Profile)
	err = held.Fill(ctx, treesOf(places), emptied, mayAdd, skipHidden(resolved.Profile))
	if errors.Is(err, environment.ErrDamaged) {
		// Nothing was copied. The version was removed while the session had no need of it.
		return nil
	}
	return copyError(err)
}

func copyError(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Startup, fmt.Errorf("copy the environment: %w", err), "If the disk is full, `sandbox prune` frees some of it. --fresh starts without.")
}

// treesOf returns the home folder and the places, as they lie in a session's folder.
func treesOf(places []workspace.Place) []environment.Tree {
	trees := []environment.Tree{homeTree}
	for _, place := range places {
		trees = append(trees, environment.Tree{Place: place.Path, At: filepath.Join(session.Paths{}.Workspace(), place.At)})
	}
	return trees
}

// skipHidden keeps what a profile hides out of the workspace.
func skipHidden(profile profiles.Profile) environment.Skip {
	hides := workspace.Hides(profile.Workspace)
	return func(tree environment.Tree, rel string) bool {
		return tree.Place != "" && hides(filepath.Join(tree.Place, rel))
	}
}
