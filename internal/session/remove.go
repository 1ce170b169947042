package session

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// RemoveTree deletes a folder that a container could write, with the read-only folders in it, such as Go's module
// cache. It follows no symlink out of it.
func RemoveTree(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	unlockTree(parent, filepath.Base(dir))
	return os.RemoveAll(dir)
}

// unlockTree does what it can; the removal that follows reports what is left.
func unlockTree(parent *os.Root, name string) {
	_ = parent.Chmod(name, 0o700)
	root, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer root.Close()
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			unlockTree(root, entry.Name())
		}
	}
}

// removedPrefix marks a session's folder while it is being deleted.
const removedPrefix = ".removed-"

// Remove deletes a session that no process has open, unless check objects. The session is locked meanwhile, and it
// is gone at one stroke even if the deleting is cut short.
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
	if err = os.Rename(paths.Dir, aside); err == nil {
		err = RemoveTree(aside)
	}
	return storageError("remove session "+id, err)
}

// Sweep deletes what a crash left of sessions that were being created or removed.
func (st Store) Sweep() error {
	entries, _ := os.ReadDir(st.Dir) // Without the folder there is nothing to sweep.
	var failures []error
	for _, entry := range entries {
		dir := filepath.Join(st.Dir, entry.Name())
		info, err := entry.Info()
		if err != nil || st.InUse(entry.Name()) {
			continue
		}
		inside, _ := os.ReadDir(dir)
		unborn := entry.IsDir() && time.Since(info.ModTime()) > time.Minute &&
			!slices.ContainsFunc(inside, func(e fs.DirEntry) bool { return e.Name() != lockFile && e.Name() != metaFile+".new" })
		if unborn || strings.HasPrefix(entry.Name(), removedPrefix) {
			failures = append(failures, RemoveTree(dir))
		}
	}
	return storageError("clean the sessions folder", errors.Join(failures...))
}
