//go:build linux

package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	"golang.org/x/sys/unix"
)

// writable says why the file at a resolved path could not be written or created, so that nobody is asked to approve
// an edit that is bound to fail.
func writable(resolved string) error {
	for {
		if readOnly(resolved) {
			return unix.EROFS
		}
		if err := unix.Access(resolved, unix.W_OK); !errors.Is(err, unix.ENOENT) || resolved == "/" {
			return err
		}
		resolved = path.Dir(resolved)
	}
}

// write makes an edit so that other processes see the old content or the new, and never a part.
func (t *Tools) write(e *edit) error {
	var err error
	if e.existing == nil {
		err = create(e)
	} else {
		err = swap(e)
		// The file is a mount point, or only the file is writable and not its folder.
		if errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EROFS) || errors.Is(err, fs.ErrPermission) {
			return t.overwrite(e)
		}
	}
	if err != nil {
		return fmt.Errorf("nothing was written: %w", t.explain(e.path, err))
	}
	return nil
}

// create never replaces a file that has appeared meanwhile.
func create(e *edit) error {
	if err := os.MkdirAll(path.Dir(e.path), 0o777); err != nil {
		return err
	}
	temp, err := stage(e)
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	err = unix.Renameat2(unix.AT_FDCWD, temp, unix.AT_FDCWD, e.path, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) { // NFS and some shared folders
		return os.Link(temp, e.path)
	}
	return err
}

// swap puts a new file in the place of the old one.
func swap(e *edit) error {
	temp, err := stage(e)
	if err != nil {
		return err
	}
	err = os.Rename(temp, e.path)
	if err != nil {
		os.Remove(temp)
	}
	return err
}

// stage writes the new content beside the file, with the file's owner and mode, and returns its path.
func stage(e *edit) (string, error) {
	temp, mode := path.Join(path.Dir(e.path), ".sandbox-edit-"+rand.Text()), fs.FileMode(0o666)
	if e.existing != nil {
		mode = 0o600
	}
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	_, err = f.Write(e.newData)
	if err == nil && e.existing != nil {
		if owner, ok := e.existing.Sys().(*syscall.Stat_t); ok {
			_ = f.Chown(int(owner.Uid), int(owner.Gid)) // another user's file becomes ours, as with any editor
		}
		// Without the sync, a crash of the machine could leave neither content.
		err = errors.Join(f.Chmod(e.existing.Mode()), f.Sync())
	}
	if err = errors.Join(err, f.Close()); err != nil {
		os.Remove(temp)
		return "", err
	}
	return temp, nil
}

// overwrite writes in place, which is not atomic. If that fails it puts the old content back.
func (t *Tools) overwrite(e *edit) error {
	f, _, err := t.open(e.path, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	put := func(data []byte) error {
		if _, err := f.WriteAt(data, 0); err != nil {
			return err
		}
		return errors.Join(f.Truncate(int64(len(data))), f.Sync())
	}
	err = put(e.newData)
	if err == nil {
		return nil
	}
	if put(e.oldData) != nil {
		return fmt.Errorf("the file may be damaged, so read it again: %w", t.explain(e.path, err))
	}
	return fmt.Errorf("nothing was written: %w", t.explain(e.path, err))
}
