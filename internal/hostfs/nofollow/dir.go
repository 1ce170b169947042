// Package nofollow reads and writes, on the host, folders that a container or an unvetted repository controls. A Dir
// confines like os.Root, and further: it follows no symlink at all, not even one that stays inside, and opens only
// regular files and folders. It does not stop at mount points, and does not keep others from changing the tree.
package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/hostfs/failpoint"
)

const dirFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

// Dir is an open folder. A "name" is one element; a "rel" is a path of names with slashes, or "" for the Dir itself.
type Dir struct {
	fd   int
	path string
	// own lets the Dir give itself the permissions that it lacks.
	own bool
	// owner, if set, is given all that is made in the Dir.
	owner *Owner
}

// Open opens a folder whose parents the caller trusts.
func Open(dir string) (*Dir, error) {
	var fd int
	err := retry(func() (err error) {
		fd, err = unix.Open(dir, dirFlags, 0)
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	return &Dir{fd: fd, path: dir}, nil
}

// Own is Open for a folder of ours that a container wrote: whatever in it denies us access is made accessible. If
// root has given the folder to another user, what is made in it goes to that user too.
func Own(dir string) (*Dir, error) {
	parent, err := Open(path.Dir(dir))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	parent.own = true
	top, err := parent.Sub(path.Base(dir))
	if err == nil {
		top.noteOwner()
	}
	return top, err
}

// Close releases the folder. It can be called twice, and on nil.
func (d *Dir) Close() {
	if d != nil && d.fd >= 0 {
		_ = unix.Close(d.fd)
		d.fd = -1
	}
}

// Sub opens a folder beneath d.
func (d *Dir) Sub(rel string) (*Dir, error) { return d.descend(rel, false) }

// MakeSub is Sub, creating the folders that are missing.
func (d *Dir) MakeSub(rel string) (*Dir, error) { return d.descend(rel, true) }

func (d *Dir) descend(rel string, create bool) (*Dir, error) {
	if rel == "" {
		fd, err := unix.Openat(d.fd, ".", dirFlags, 0)
		if err != nil {
			return nil, d.fail("open", "", err)
		}
		return &Dir{fd: fd, path: d.path, own: d.own, owner: d.owner}, nil
	}
	at := d
	for name := range strings.SplitSeq(rel, "/") {
		next, err := at.child(name)
		if create && errors.Is(err, fs.ErrNotExist) {
			err = at.Mkdir(name, 0o777)
			if err == nil || errors.Is(err, fs.ErrExist) {
				next, err = at.child(name)
			}
		}
		if at != d {
			at.Close()
		}
		if err != nil {
			return nil, err
		}
		at = next
	}
	return at, nil
}

func (d *Dir) child(name string) (*Dir, error) {
	fd, err := d.open(name, dirFlags, 0)
	if err != nil {
		return nil, err
	}
	return &Dir{fd: fd, path: d.path + "/" + name, own: d.own, owner: d.owner}, nil
}

func (d *Dir) open(name string, flags int, perm fs.FileMode) (fd int, err error) {
	if flags&unix.O_CREAT != 0 {
		if err := failpoint.BeforeIn(failpoint.Grow, d.path, name); err != nil {
			return -1, d.fail("open", name, err)
		}
	}
	err = d.do("open", name, func() (err error) {
		fd, err = unix.Openat(d.fd, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, uint32(perm))
		return err
	})
	if err == nil && flags&unix.O_CREAT != 0 {
		if err := d.adopt(name, nil); err != nil {
			_ = unix.Close(fd)
			return -1, err
		}
	}
	return fd, err
}

// write is do for a call that changes the disk.
func (d *Dir) write(kind failpoint.Kind, op, name string, call func() error) error {
	if err := failpoint.BeforeIn(kind, d.path, name); err != nil {
		return d.fail(op, name, err)
	}
	return d.do(op, name, call)
}

// do runs one system call on name. In a folder of our own, a denied call is tried again with the permissions granted.
func (d *Dir) do(op, name string, call func() error) error {
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		return d.fail(op, name, fs.ErrInvalid)
	}
	err := retry(call)
	if d.own && errors.Is(err, unix.EACCES) {
		var st unix.Stat_t
		if unix.Fstat(d.fd, &st) == nil {
			_ = unix.Fchmod(d.fd, uint32(statOf(&st).Mode.Perm()|0o700))
		}
		grant(d.fd, name)
		err = retry(call)
	}
	return d.fail(op, name, err)
}

// fail adds the operation and the path to err. A nil error stays nil.
func (d *Dir) fail(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: Join(d.path, name), Err: err}
}

// retry repeats a system call that a signal has interrupted.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Mkdir creates a folder.
func (d *Dir) Mkdir(name string, perm fs.FileMode) error {
	err := d.write(failpoint.Grow, "mkdir", name, func() error { return unix.Mkdirat(d.fd, name, uint32(perm)) })
	return d.adopt(name, err)
}

// Symlink creates a symlink.
func (d *Dir) Symlink(target, name string) error {
	err := d.write(failpoint.Grow, "symlink", name, func() error { return unix.Symlinkat(target, d.fd, name) })
	return d.adopt(name, err)
}

// Unlink removes anything but a folder.
func (d *Dir) Unlink(name string) error {
	return d.write(failpoint.Rearrange, "remove", name, func() error { return unix.Unlinkat(d.fd, name, 0) })
}

// Rmdir removes an empty folder.
func (d *Dir) Rmdir(name string) error {
	return d.write(failpoint.Rearrange, "remove", name, func() error { return unix.Unlinkat(d.fd, name, unix.AT_REMOVEDIR) })
}

// Rename moves name, replacing a file or symlink that is in the way.
func (d *Dir) Rename(name string, to *Dir, toName string) error {
	err := d.write(failpoint.Rearrange, "rename", name, func() error {
		return to.do("replace", toName, func() error { return unix.Renameat(d.fd, name, to.fd, toName) })
	})
	return to.adopt(toName, err)
}

// Chmod sets the folder's own permissions.
func (d *Dir) Chmod(perm fs.FileMode) error {
	return d.fail("chmod", "", unix.Fchmod(d.fd, uint32(perm)))
}

// SetMtime sets the time of modification.
func (d *Dir) SetMtime(name string, t time.Time) error {
	at := unix.NsecToTimespec(t.UnixNano())
	return d.write(failpoint.Rearrange, "touch", name, func() error {
		return unix.UtimesNanoAt(d.fd, name, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
	})
}

// Create makes a file that must not exist yet.
func (d *Dir) Create(name string, perm fs.FileMode) (*os.File, error) {
	fd, err := d.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), Join(d.path, name)), nil
}

// IsMissing reports whether err says that nothing is at a path, perhaps because a parent is not a real folder.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}
