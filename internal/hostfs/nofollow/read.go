package nofollow

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ErrSpecial refuses a FIFO, a socket, a device or a folder where a file was expected.
var ErrSpecial = errors.New("not a regular file")

// Stat is a file's kind and stamp. A process can forge all of it but Ctime, so equal Stats mean equal content,
// unless the file was written twice within one tick of the clock.
type Stat struct {
	// Mode holds the permissions without setuid, setgid and sticky, and ModeDir, ModeSymlink or ModeIrregular.
	Mode         fs.FileMode
	Size         int64
	Mtime, Ctime int64
	Ino          uint64
}

func statOf(st *unix.Stat_t) Stat {
	mode := fs.FileMode(st.Mode & 0o777)
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return Stat{Mode: mode, Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(), Ino: st.Ino}
}

// IsLink reports whether s is a symlink's.
func (s Stat) IsLink() bool { return s.Mode&fs.ModeSymlink != 0 }

// IsPrivate reports whether nobody but the owner has any permission.
func (s Stat) IsPrivate() bool { return s.Mode&0o077 == 0 }

// IsSpecial reports whether s is a FIFO's, a socket's or a device's.
func (s Stat) IsSpecial() bool { return s.Mode&fs.ModeIrregular != 0 }

// In calls f with the folder that holds rel, and rel's last name.
func (d *Dir) In(rel string, f func(parent *Dir, name string) error) error {
	dir, name := Split(rel)
	if dir == "" {
		return f(d, name)
	}
	parent, err := d.Sub(dir)
	if err != nil {
		return err
	}
	defer parent.Close()
	return f(parent, name)
}

// Lstat describes rel itself.
func (d *Dir) Lstat(rel string) (Stat, error) {
	var st unix.Stat_t
	if err := d.lstat(rel, &st); err != nil {
		return Stat{}, err
	}
	return statOf(&st), nil
}

// IsSetID reports whether rel has the setuid or setgid bit, which a Stat leaves out.
func (d *Dir) IsSetID(rel string) bool {
	var st unix.Stat_t
	return d.lstat(rel, &st) == nil && st.Mode&(unix.S_ISUID|unix.S_ISGID) != 0
}

func (d *Dir) lstat(rel string, st *unix.Stat_t) error {
	return d.In(rel, func(d *Dir, name string) error {
		return d.do("stat", name, func() error { return unix.Fstatat(d.fd, name, st, unix.AT_SYMLINK_NOFOLLOW) })
	})
}

// Readlink returns a symlink's target.
func (d *Dir) Readlink(rel string) (string, error) {
	var buf [MaxPath + 1]byte
	var n int
	err := d.In(rel, func(d *Dir, name string) error {
		return d.do("readlink", name, func() (err error) {
			n, err = unix.Readlinkat(d.fd, name, buf[:])
			return err
		})
	})
	if err != nil {
		return "", err
	}
	return string(buf[:n]), nil
}

func (d *Dir) openRegular(name string, flags int) (int, Stat, error) {
	// Without O_NONBLOCK a FIFO would hold us until somebody opened its other end.
	fd, err := d.open(name, flags|unix.O_NONBLOCK|unix.O_NOCTTY, 0o666)
	if err != nil {
		return -1, Stat{}, err
	}
	var st unix.Stat_t
	err = unix.Fstat(fd, &st)
	if err == nil && st.Mode&unix.S_IFMT != unix.S_IFREG {
		err = ErrSpecial
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, Stat{}, d.fail("open", name, err)
	}
	return fd, statOf(&st), nil
}

func (d *Dir) openFile(rel string, flags int) (file *os.File, st Stat, err error) {
	err = d.In(rel, func(d *Dir, name string) error {
		fd, opened, err := d.openRegular(name, flags)
		if err != nil {
			return err
		}
		file, st = os.NewFile(uintptr(fd), Join(d.path, name)), opened
		return nil
	})
	return file, st, err
}

// OpenFile opens a regular file for reading.
func (d *Dir) OpenFile(rel string) (*os.File, Stat, error) { return d.openFile(rel, unix.O_RDONLY) }

// Append opens a regular file for appending, and creates it if need be.
func (d *Dir) Append(rel string) (*os.File, error) {
	file, _, err := d.openFile(rel, unix.O_WRONLY|unix.O_APPEND|unix.O_CREAT)
	return file, err
}

// Content reads a regular file's bytes or a symlink's target, and never more than the Stat's Size.
func (d *Dir) Content(rel string) (io.ReadCloser, Stat, error) {
	st, err := d.Lstat(rel)
	switch {
	case err != nil:
		return nil, st, err
	case st.IsLink():
		target, err := d.Readlink(rel)
		st.Size = int64(len(target))
		return io.NopCloser(strings.NewReader(target)), st, err
	case !st.Mode.IsRegular():
		return nil, st, d.fail("open", rel, ErrSpecial)
	}
	file, st, err := d.OpenFile(rel)
	if err != nil {
		return nil, st, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(file, st.Size), file}, st, nil
}

// ReadFile reads a regular file of at most limit bytes.
func (d *Dir) ReadFile(rel string, limit int64) ([]byte, error) {
	file, st, err := d.OpenFile(rel)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if st.Size > limit {
		return nil, d.fail("read", rel, fmt.Errorf("larger than %d bytes", limit))
	}
	data := make([]byte, st.Size)
	n, err := file.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}
