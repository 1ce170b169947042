package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

// opening is one call of Open.
type opening struct {
	Config
	*store
	plan    plan
	private pattern.Set
	flow    Flow
	// synced is the new baseline of a copy that was in use.
	synced *entry
	// running says that a container may be writing the copy meanwhile.
	running bool
}

func (o *opening) open(ctx context.Context) error {
	old, err := o.readBaseline()
	if err != nil {
		return err
	}
	if o.state.Root != "" && o.state.Root != o.Root {
		return fault.New(fault.Usage, fmt.Errorf("the session belongs to %s", o.state.Root), "Continue it in that folder.")
	}
	o.state.Home = o.Dirs.Home
	if err := o.endRun(ctx, true); err != nil {
		return err
	}
	o.state.LiveStashes = o.liveStashes(ctx)
	useCopy, err := o.chooseCopy(ctx, old)
	if err != nil {
		return err
	}
	if old != nil && useCopy != o.state.Copy {
		if err := o.dropCopy(); err != nil {
			return err
		}
		old = nil
	}
	folder, err := nofollow.Open(o.Root)
	if err != nil {
		return err
	}
	defer folder.Close()
	o.preparePrivate(folder)
	sv, err := o.survey(ctx, folder, useCopy)
	if err != nil {
		return err
	}
	o.leaveOutPlaces(sv, useCopy, old == nil)
	o.updateState(sv, useCopy)
	if useCopy {
		if err := o.sync(ctx, folder, sv, old); err != nil {
			return err
		}
		if err := o.makePlaceFolders(); err != nil {
			return err
		}
	}
	if err := o.planMounts(ctx, folder, sv); err != nil {
		return err
	}
	if err := o.writeState(); err != nil {
		return err
	}
	// A live session that goes on in a new container is still measured from its start.
	if useCopy || o.Policy.Mode == profiles.Live && old == nil {
		if err := o.writeBaseline(sv.root); err != nil {
			return err
		}
	}
	if o.Policy.Mode == profiles.Live {
		return o.saveBeforeLive(ctx, sv)
	}
	return nil
}

// updateState takes the configuration and the survey's findings into the state, without writing it.
func (o *opening) updateState(sv *survey, useCopy bool) {
	o.state.Root = o.Root
	o.state.Policy = o.Policy
	o.state.Copy = useCopy
	o.state.Mirrored = o.Mirrored
	o.state.Repos = sv.repoFolders()
	o.state.Runs = sv.runs
	o.state.Outer = sv.outer
	o.state.SHA256 = sv.repo != nil && sv.repo.SHA256()
	o.state.OnPath = foldersOnPath(o.Root)
	o.state.Hidden = sv.hidden
	o.state.User = sv.user.Portable()
}

// chooseCopy reports whether the container gets the private copy. Review mode always does. Readonly mode does if the
// copy holds changes, if the engine is remote, or if the file system ignores letter case: there a mask would cover only
// one spelling of a name, whereas a copy does not have the hidden file at all.
func (o *opening) chooseCopy(ctx context.Context, old *entry) (bool, error) {
	if o.Policy.Mode == profiles.ReadOnly && (o.Mirrored || IgnoresCase(o.Root)) {
		return true, nil
	}
	if o.Policy.Mode == profiles.Review || old == nil || !o.state.Copy {
		return o.Policy.Mode == profiles.Review, nil
	}
	changes, err := o.changes(ctx)
	if err != nil {
		return false, err
	}
	defer changes.Close()
	if o.Policy.Mode == profiles.Live && len(changes.Files) > 0 {
		return false, fault.New(fault.Usage, errors.New("the session has pending changes, which a live workspace would lose"),
			"Apply or discard them first.")
	}
	if o.Policy.Mode == profiles.Live && len(o.state.Masked) > 0 {
		return false, fault.New(fault.Usage, errors.New("the session has changed files which are hidden now, and a live workspace would lose those changes"),
			"Go back to a review profile that shows them, and apply or discard them first.")
	}
	return o.Policy.Mode == profiles.ReadOnly && !changes.untouched(), nil
}
