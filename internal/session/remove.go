package session

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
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
