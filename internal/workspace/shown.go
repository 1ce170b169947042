package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// record is a changed file as it is stored. A Mode of zero is a deletion.
type record struct {
	Mode uint32
	Sum  digest
	// At is its content in the pack, where that is kept.
	At span
}

// record returns what identifies the change's new version.
func (f Change) record() record { return record{Mode: f.new.mode, Sum: f.sum} }

// ErrUnseen says that the changes are no longer those that the user was shown.
var ErrUnseen = errors.New("the session has changed files since you saw its diff, so nothing was applied")

// MarkShown notes that the user has seen a snapshot, for CheckShown in a later process.
func (w *Workspace) MarkShown(ctx context.Context, changes *Changes) error {
	if !changes.Pending || len(changes.Files) == 0 {
		return nil
	}
	shown := map[string]record{}
	for _, f := range changes.Files {
		shown[f.Path] = f.record()
	}
	return w.locked(ctx, func(s *store) error { return writeGob(s.path(shownFile), shown) })
}

// WasShown reports whether the user has seen a diff of the session in dir that is not yet applied in full.
func WasShown(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, shownFile))
	return err == nil
}

// CheckShown refuses files that differ from the snapshot that the user last saw, if there was one. No diff shows a file
// that comes only by name.
func (w *Workspace) CheckShown(ctx context.Context, files []Change) error {
	return w.locked(ctx, func(s *store) error { return s.checkShown(files) })
}

func (s *store) checkShown(files []Change) error {
	shown, found, err := readGob[map[string]record](s.path(shownFile))
	if !found {
		return err
	}
	var unseen []string
	for _, f := range files {
		seen, wasShown := shown[f.Path]
		asShown := wasShown && seen == f.record()
		if !asShown && !f.named {
			unseen = append(unseen, git.Quote(f.Path))
		}
	}
	if len(unseen) > 0 {
		return fault.New(fault.Failed, listed(ErrUnseen, unseen), "Look at the diff again, then apply.")
	}
	return nil
}

// forgetShown strikes applied files off the snapshot that was shown. Once all are, it binds no later apply.
func (s *store) forgetShown(applied []Change) error {
	shown, found, err := readGob[map[string]record](s.path(shownFile))
	if !found {
		return err
	}
	for _, f := range applied {
		delete(shown, f.Path)
	}
	if len(shown) == 0 {
		return s.remove(shownFile)
	}
	return writeGob(s.path(shownFile), shown)
}
