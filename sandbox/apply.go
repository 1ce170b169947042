package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/workspace"
)

// Apply brings the chosen files into the user's folder, records that, and returns them. Every command and the Go API
// apply by this way. If the user has seen a diff of the session, the files must be as it showed them.
func (r *Review) Apply(ctx context.Context, opts workspace.ApplyOptions) (applied []workspace.Change, err error) {
	files, err := r.choose(ctx, &opts)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	done, err := r.Files.Apply(ctx, r.Changes, opts)
	if len(done.Files) == 0 {
		return nil, err
	}
	return done.Files, errors.Join(err, r.recordApplied(ctx, done.Files))
}

// choose returns the files that an apply would write, and makes the paths of opts relative to the workspace.
func (r *Review) choose(ctx context.Context, opts *workspace.ApplyOptions) (_ []workspace.Change, err error) {
	if err := cmp.Or(refuseVetted(r.Meta, "apply"), r.checkFolder()); err != nil {
		return nil, err
	}
	if !r.Changes.Pending && len(opts.Paths) == 0 {
		return nil, nil
	}
	if opts.Paths, err = r.relativePaths(opts.Paths); err != nil {
		return nil, err
	}
	if err := r.Files.Include(ctx, r.Changes, opts.Paths); err != nil {
		return nil, err
	}
	files, err := r.Changes.Select(opts.Paths)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	if !r.Unseen {
		if err := r.Files.CheckShown(ctx, files); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// CheckChosen refuses a session that the user did not name, if the diff that they have seen is another's.
func (r *Review) CheckChosen(ctx context.Context) error {
	if workspace.WasShown(r.store.Paths(r.ID).Workspace()) {
		return nil
	}
	seen, err := r.store.Latest(r.Workspace, func(meta session.Meta) bool {
		if !workspace.WasShown(r.store.Paths(meta.ID).Workspace()) {
			return false
		}
		other, err := openReview(ctx, r.store, meta)
		if err != nil {
			return false
		}
		defer other.Changes.Close()
		return HasFiles(other.Changes)
	})
	if errors.Is(err, session.ErrNone) {
		return nil
	}
	if err != nil {
		return err
	}
	return fault.New(fault.Failed,
		fmt.Errorf("you saw the diff of session %s, but session %s is this folder's latest, so nothing was applied", seen.ID, r.ID),
		fmt.Sprintf("`sandbox apply %s` applies what you saw, and `sandbox diff %s` shows the other.", seen.ID, r.ID))
}

// CopyOut copies a file or folder of the session's private copy to dest.
func (r *Review) CopyOut(ctx context.Context, source, dest string, opts workspace.ApplyOptions) (workspace.Copied, error) {
	paths, err := r.relativePaths([]string{source})
	if err != nil {
		return workspace.Copied{}, fault.New(fault.Usage, err,
			fmt.Sprintf("Only the workspace can be copied from. Put the file there with `sandbox exec --resume %s -- cp`.", r.ID))
	}
	release, err := r.restoreShared(ctx)
	if err != nil {
		return workspace.Copied{}, err
	}
	defer release()
	return r.Files.CopyOut(ctx, paths[0], dest, opts)
}

// relativePaths returns the user's paths relative to the workspace.
func (r *Review) relativePaths(given []string) ([]string, error) {
	var paths []string
	for _, name := range given {
		path := name
		if filepath.IsAbs(name) {
			// The last part may be a link that is itself the change.
			resolved := filepath.Join(dirs.Resolve(filepath.Dir(name)), filepath.Base(name))
			path, _ = filepath.Rel(r.Workspace, resolved)
		}
		if !filepath.IsLocal(path) {
			return nil, fault.New(fault.Usage, fmt.Errorf("%q is not in the workspace %s", name, r.Workspace), "")
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// ApplyBranch brings the session's commits to a branch, and records that. The result is nil if nothing was done.
func (r *Review) ApplyBranch(ctx context.Context, name string, opts workspace.ApplyOptions) (*workspace.Branched, error) {
	if err := cmp.Or(refuseVetted(r.Meta, "apply"), r.checkFolder()); err != nil {
		return nil, err
	}
	if r.Discarded {
		return nil, fault.New(fault.Failed, fmt.Errorf("session %s was discarded, with its commits", r.ID), "")
	}
	done, err := r.Files.ApplyBranch(ctx, name, opts)
	if errors.Is(err, workspace.ErrUnsaved) {
		return nil, fault.New(fault.Failed, err,
			fmt.Sprintf("They do when its turn or its container ends. If it was killed, `sandbox exec --resume %s -- true` fetches them.", r.ID))
	}
	if err != nil {
		return nil, err
	}
	return &done, r.recordApplied(ctx, done.Files)
}

// recordApplied brings the session's record up to date. A running session lists what is left when it ends.
func (r *Review) recordApplied(ctx context.Context, applied []workspace.Change) error {
	if r.isOpenHere() {
		if r.owner.isStopped() {
			return r.recordWhatIsLeft(ctx, r.owner.record, applied)
		}
		return r.owner.record.Update(func(meta *session.Meta) { meta.AddApplied(ListChanges(applied)) })
	}
	if r.store.InUse(r.ID) {
		return nil
	}
	record, err := r.store.Open(r.ID, redact.Secrets{})
	if errors.Is(err, session.ErrInUse) {
		return nil
	}
	if err != nil {
		return err
	}
	defer record.Close()
	return r.recordWhatIsLeft(ctx, record, applied)
}

// recordWhatIsLeft records the applied files and those still pending, in a session that does not run.
func (r *Review) recordWhatIsLeft(ctx context.Context, record *session.Session, applied []workspace.Change) error {
	// Finish also cleans the private copy up, which is safe only if no container can write it. After a crash one may be
	// there still, and only the next start makes sure that it is not.
	list := r.Files.Finish
	if mayHaveContainer(record.Meta()) || !r.Changes.Pending {
		list = r.Files.Changes
	}
	left, err := list(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	defer left.Close()
	return record.Update(func(meta *session.Meta) {
		meta.AddApplied(ListChanges(applied))
		describeOnlyCopies(meta, left)
		// The changes of a live session are those of its own time, whatever the user has edited since.
		if meta.Pending {
			meta.Changes = ListChanges(left.Files)
		}
	})
}
