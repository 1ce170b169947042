package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

const lockTimeout = 20 * time.Second

// Update replaces a file with what change makes of its bytes, which are nil if there is no file yet. Readers see the
// old content or the new, and concurrent updates take turns. A symlink stays one, and its target changes. The file
// keeps its permissions; a new one is private.
func Update(path string, change func(old []byte) ([]byte, error)) error {
	path, err := target(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return UpdateIn(folder, filepath.Base(path), change)
}

// UpdateIn is Update for a file directly in folder. It writes through no symlink.
func UpdateIn(folder *os.Root, name string, change func(old []byte) ([]byte, error)) error {
	if err := update(folder, name, change); err != nil {
		return fmt.Errorf("update %s: %w", filepath.Join(folder.Name(), name), err)
	}
	return nil
}

// target follows symlinks, also to a file that does not exist yet.
func target(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for range dirs.MaxLinks {
		path = dirs.Resolve(path)
		link, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		if !filepath.IsAbs(link) {
			link = filepath.Join(filepath.Dir(path), link)
		}
		path = link
	}
	return "", fmt.Errorf("update %s: %w", path, syscall.ELOOP)
}

func update(folder *os.Root, name string, change func([]byte) ([]byte, error)) error {
	// The lock is on the folder: the file is about to be replaced, and a lock file would be litter.
	lock, err := folder.Open(".")
	if err != nil {
		return err
	}
	defer hostfs.Release(lock)
	// Any other error means a file system that cannot lock folders; the replacement is still atomic there.
	if err := hostfs.LockWithin(lockTimeout, lock); errors.Is(err, hostfs.ErrLocked) {
		return errors.New("another process keeps its folder locked")
	}
	old, err := ReadIn(folder, name)
	if err != nil && !Missing(err) {
		return err
	}
	data, err := change(old)
	switch {
	case err != nil || bytes.Equal(data, old):
		return err
	case len(data) > MaxSize:
		return errors.New("it would be larger than 1 MiB")
	}
	return replace(folder, name, data)
}

func replace(folder *os.Root, name string, data []byte) error {
	mode := fs.FileMode(0o600)
	if info, err := folder.Stat(name); err == nil {
		mode = info.Mode().Perm()
	}
	return hostfs.ReplaceIn(folder, name, func(file *os.File) error {
		_, err := file.Write(data)
		return errors.Join(err, file.Chmod(mode), file.Sync())
	})
}
