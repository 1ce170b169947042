package sandbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/workspace"
)

// The reasons for which an undo writes nothing. Test for them with [errors.Is].
var (
	// ErrNothingToUndo says that the session has not changed the folder, or that all of it has been taken back.
	ErrNothingToUndo = workspace.ErrNothingToUndo
	// ErrLaterEdit says that a file has changed since the session wrote it.
	ErrLaterEdit = workspace.ErrLaterEdit
)

// UndoOptions are the flags and arguments of `sandbox undo`.
type UndoOptions struct {
	// Paths, if there are any, limit the undo to these files and folders.
	Paths []string
	// Force overwrites later edits, and keeps them with the rest that is replaced.
	Force bool
}

// Undone is what an undo did.
type Undone struct {
	// Files says what happened to each file of the user's folder.
	Files []File
	// Kept is the folder with the replaced files that have not become pending changes again, or is empty.
	Kept string
	// Left are the files whose earlier version could not be brought back.
	Left []string
}

// Undo takes back the session's last apply, or what it did to the folder under a live profile, as `sandbox undo` does.
// This snapshot stays as it is: take a new one to see the changes that are pending again.
func (c *Changes) Undo(ctx context.Context, opts UndoOptions) (Undone, error) {
	done, err := c.review.Undo(ctx, opts)
	undone := Undone{Files: publicFiles(done.Files), Kept: done.Kept}
	for _, left := range done.Left {
		undone.Left = append(undone.Left, left.Path)
	}
	return undone, err
}

// FindUndo opens the session that ref names. Without one it takes the session that changed the folder last.
// It is for this module's commands only.
func FindUndo(ctx context.Context, store session.Store, ref, folder string) (*Review, error) {
	if ref != "" {
		return FindReview(ctx, store, ref, folder)
	}
	metas, _, err := store.List() // `sandbox ls` reports what cannot be read.
	if err != nil {
		return nil, err
	}
	var found session.Meta
	var latest time.Time
	for _, meta := range metas {
		if meta.Workspace != folder {
			continue
		}
		if when := workspace.LastWrite(store.Paths(meta.ID).Workspace()); when.After(latest) {
			found, latest = meta, when
		}
	}
	if latest.IsZero() {
		return nil, fault.New(fault.Failed, ErrNothingToUndo, store.WhereElse(folder))
	}
	return openReview(ctx, store, found)
}

// Undoable reports whether the session has changed the user's folder in a way that Undo can take back.
func (r *Review) Undoable() bool {
	return !workspace.LastWrite(r.store.Paths(r.ID).Workspace()).IsZero()
}

// Undo takes back what the session last did to the user's folder, and records that.
func (r *Review) Undo(ctx context.Context, opts UndoOptions) (workspace.TakenBack, error) {
	paths, err := r.relativePaths(opts.Paths)
	if err != nil {
		return workspace.TakenBack{}, err
	}
	running := func() bool { return r.store.InUse(r.ID) }
	done, err := r.Files.TakeBack(ctx, workspace.TakeBackOptions{Paths: paths, Force: opts.Force, Running: running})
	if len(done.Files) == 0 {
		return done, err
	}
	return done, errors.Join(err, r.recordUndone(context.WithoutCancel(ctx), done.Files))
}

// recordUndone brings the session's record up to date. One that another process runs lists its changes when it ends.
func (r *Review) recordUndone(ctx context.Context, files []workspace.Change) error {
	if r.isOpenHere() {
		return r.recordUndoneIn(ctx, r.owner.record, files)
	}
	record, err := r.store.Open(r.ID, redact.Secrets{})
	if errors.Is(err, session.ErrInUse) {
		return nil
	}
	if err != nil {
		return err
	}
	defer record.Close()
	return r.recordUndoneIn(ctx, record, files)
}

// recordUndoneIn takes files off the record's list of applied ones, and lists the pending changes anew.
func (r *Review) recordUndoneIn(ctx context.Context, record *session.Session, files []workspace.Change) error {
	left, err := r.Files.Changes(ctx)
	if err != nil {
		return err
	}
	defer left.Close()
	undone := map[string]bool{}
	for _, f := range files {
		undone[f.Path] = true
	}
	return record.Update(func(meta *session.Meta) {
		meta.Applied = slices.DeleteFunc(slices.Clone(meta.Applied), func(c session.Change) bool { return undone[c.Path] })
		if left.Pending {
			DescribeChanges(meta, left)
		}
	})
}
