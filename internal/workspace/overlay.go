package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Overlay writes another session's changes into this workspace's new private copy, as Apply would write them into the
// user's folder. It fails with [ErrConflict] unless all of them fit. No container may be running.
func (w *Workspace) Overlay(ctx context.Context, files []Change, merge bool) error {
	return w.locked(ctx, func(s *store) error {
		private, err := nofollow.Own(s.path(copyDir))
		if err != nil {
			return err
		}
		defer private.Close()
		merged, err := s.tempPack()
		if err != nil {
			return err
		}
		defer merged.close()
		to := writer{top: private, temp: s.tempName(), files: files}
		conflicts := to.conflicts(ctx)
		hint := "With --merge, `sandbox apply --check` joins changes to different parts of a file, and checks the result."
		if len(conflicts) > 0 && merge {
			if to.files, conflicts, err = s.mergeConflicts(ctx, merged, to, conflicts); err != nil {
				return err
			}
			hint = "The changes cannot be checked until they fit. Take your edits back, or check the other files with `sandbox apply --check CMD -- PATH...`."
		}
		if len(conflicts) > 0 {
			return conflictError(conflicts, hint)
		}
		_, err = to.write(ctx)
		return err
	})
}

// CopyPath returns the folder of the private copy. A container writes it: read it only through package nofollow.
func (w *Workspace) CopyPath() string { return filepath.Join(w.dir, copyDir) }

// Fingerprint is the same for two lists of changes only if they write the same bytes to the same files.
func Fingerprint(files []Change) string {
	hash := sha256.New()
	for _, f := range files {
		fmt.Fprintf(hash, "%q %o %x\n", f.Path, f.new.mode, f.sum)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
