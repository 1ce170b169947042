package session

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// removedPrefix marks a session's folder while it is being deleted.
const removedPrefix = ".removed-"

// Remove deletes a session that no process has open, unless check objects. The session is locked meanwhile. Its
// folder is renamed first, so an interrupted deletion leaves no half of a session.
func (st Store) Remove(id string, check func() error) error {
	paths := st.Paths(id)
	lock, err := acquire(paths, id)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := check(); err != nil {
		return err
	}
	aside := filepath.Join(st.Dir, removedPrefix+id)
	if err := os.Rename(paths.Dir, aside); err != nil {
		return storageError("remove session "+id, err)
	}
	return storageError("remove session "+id, nofollow.RemoveAll(aside))
}

// Sweep deletes what a crash left of sessions that were being created or removed, and of checks.
func (st Store) Sweep() error {
	entries, _ := os.ReadDir(st.Dir) // Without the folder there is nothing to sweep.
	failures := []error{st.sweepNames()}
	for _, entry := range entries {
		id := entry.Name()
		paths := st.Paths(id)
		if st.InUse(id) {
			continue
		}
		if strings.HasPrefix(id, removedPrefix) || isHalfCreated(paths.Dir) {
			failures = append(failures, nofollow.RemoveAll(paths.Dir))
			continue
		}
		if meta, err := readMeta(paths, id); err == nil && meta.Kind == KindCheck {
			failures = append(failures, st.Remove(id, func() error { return nil }))
		}
	}
	return storageError("clean the sessions folder", errors.Join(failures...))
}

// isHalfCreated reports whether the process that made a session's folder died before it stored anything there.
func isHalfCreated(dir string) bool {
	info, err := os.Lstat(dir)
	// In a younger folder, that process may still be at work.
	if err != nil || !info.IsDir() || time.Since(info.ModTime()) <= time.Minute {
		return false
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false // A folder that cannot be listed may hold work.
	}
	for _, entry := range entries {
		if entry.Name() != lockFile && entry.Name() != metaFile+hostfs.DraftSuffix {
			return false
		}
	}
	return true
}
