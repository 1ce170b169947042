package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/environment"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/workspace"
)

// donorKinds are the sessions that --from may name. A set-up's files have moved to its environment.
var donorKinds = []session.Kind{session.KindRun, session.KindInteractive, session.KindExec, session.KindMCP, session.KindAgent, session.KindLibrary}

// donor is a session whose home folder and ignored files a new one starts from: the one that --from names, or the set-up
// before a check. It is held open, so that it cannot be continued while it is copied.
type donor struct {
	record *session.Session
	// made has the ignored files and folders that it created.
	made []workspace.Place
}

func openDonor(ctx context.Context, ref string, resolved policy.Resolved) (*donor, error) {
	store := session.In(resolved.Dirs.State)
	meta, err := store.Find(ref, resolved.Workspace, func(meta session.Meta) bool {
		return slices.Contains(donorKinds, meta.Kind) && meta.Status != session.Running
	})
	if err == nil {
		err = checkDonor(meta, resolved)
	}
	if err != nil {
		return nil, fault.Default(fault.Usage, err)
	}
	record, err := store.Open(meta.ID, redact.Secrets{})
	if err != nil {
		return nil, err
	}
	d := &donor{record: record}
	if err := d.list(ctx, resolved); err != nil {
		return nil, errors.Join(fmt.Errorf("read the files of session %s: %w", meta.ID, err), record.Close())
	}
	return d, nil
}

func checkDonor(meta session.Meta, resolved policy.Resolved) error {
	refuse := func(why, hint string) error {
		return fault.New(fault.Usage, fmt.Errorf("cannot start from session %s: %s", meta.ID, why), hint)
	}
	switch {
	case meta.Workspace != resolved.Workspace:
		return refuse("it works on "+meta.Workspace, "Name one of this folder's; `sandbox ls` lists them.")
	case !slices.Contains(donorKinds, meta.Kind):
		return refuse(fmt.Sprintf("a session of `sandbox %s` hands nothing on", meta.Kind), "Name another; `sandbox ls` lists them.")
	case meta.Discarded:
		return refuse("it was discarded", "Name another; `sandbox ls` lists them.")
	case meta.Status == session.Running:
		return refuse("it is still running", "Wait for it to end, or stop it first.")
	case loosens(meta.Profile, resolved.Profile):
		return refuse("this session is given more than that one was, whose code may have left traps in its files",
			fmt.Sprintf("Use its profile, %s, with no more mounts or variables than it had; or leave --from out.", meta.ProfileRef))
	}
	return nil
}

// list fills in d.made, after it has given the donor back the files that it shares with its environment.
func (d *donor) list(ctx context.Context, resolved policy.Resolved) error {
	if held := environment.In(resolved.Dirs.State).Load(d.record.Dir); held != nil {
		if err := held.Restore(ctx, skipHidden(d.record.Meta().Profile)); err != nil {
			return err
		}
	}
	files, err := workspace.Load(d.record.Workspace())
	if err == nil {
		d.made, err = files.MadePlaces(ctx)
	}
	return err
}

func (d *donor) places() (paths []string) {
	for _, place := range d.made {
		paths = append(paths, place.Path)
	}
	return paths
}

// give copies the donor's files to a new session.
func (d *donor) give(ctx context.Context, sessionDir string, ws *workspace.Workspace, resolved policy.Resolved) error {
	places, err := ws.Places(d.places())
	if err != nil {
		return err
	}
	hides := workspace.Hides(resolved.Profile.Workspace)
	hiddenInWorkspace := skipHidden(resolved.Profile)
	skip := func(tree environment.Tree, rel string) bool {
		// Programs keep their secrets near the top of a home folder. Deeper down are the caches of other people's packages.
		nearTop := tree == homeTree && rel != "" && strings.Count(rel, "/") < 2
		return hiddenInWorkspace(tree, rel) || (nearTop && hides(rel))
	}
	return environment.CopyBetween(ctx, d.record.Dir, treesOf(d.made), sessionDir, treesOf(places), skip)
}

// releaseDonor lets the session of --from go on.
func (s *Session) releaseDonor() {
	if s.origin.donor != nil {
		_ = s.origin.donor.record.Close() // Nothing was written to it.
		s.origin.donor = nil
	}
}
