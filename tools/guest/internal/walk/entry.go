//go:build linux

package walk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"path"

	"golang.org/x/sys/unix"
)

// Entry is a file, folder or symlink that a walk has found.
type Entry struct {
	// Path is absolute, and Rel is relative to the root of the walk.
	Path, Rel, Name string

	kind uint8 // a DT_ type
	dir  int   // the descriptor of its folder
}

// IsDir reports whether e is a folder.
func (e Entry) IsDir() bool { return e.kind == unix.DT_DIR }

// IsLink reports whether e is a symlink.
func (e Entry) IsLink() bool { return e.kind == unix.DT_LNK }

// Open opens a file while it is being visited.
func (e Entry) Open() (File, error) {
	fd, err := openAt(e.dir, e.Name, 0)
	return File(fd), err
}

// File is a bare descriptor, since an os.File costs more system calls than reading a small file does. It can only
// be read at an offset, which fails on a pipe that has taken a file's place.
type File int

// ReadAt implements io.ReaderAt.
func (f File) ReadAt(p []byte, offset int64) (int, error) {
	total := 0
	for total < len(p) {
		n, err := unix.Pread(int(f), p[total:], offset+int64(total))
		switch {
		case n > 0:
			total += n
		case err == nil:
			return total, io.EOF
		case !errors.Is(err, unix.EINTR):
			return total, err
		}
	}
	return total, nil
}

// Close releases the descriptor.
func (f File) Close() error { return unix.Close(int(f)) }

// OnKernelFS reports whether fd belongs to /proc or /sys, or cannot be shown not to. /proc holds the guest's own
// memory, and reading from either can block or never end.
func OnKernelFS(fd int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) != nil || fs.Type == unix.PROC_SUPER_MAGIC || fs.Type == unix.SYSFS_MAGIC
}

func openAt(dir int, name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(dir, name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func openFolder(dir string) (int, error) {
	// With its trailing slash, a symlink would be followed.
	fd, err := openAt(unix.AT_FDCWD, path.Clean(dir), unix.O_DIRECTORY)
	if err == nil && OnKernelFS(fd) {
		unix.Close(fd)
		return -1, unix.EPERM
	}
	return fd, err
}

// eachEntry calls f, until it returns false, with the name and DT_ type of every entry. The name lies in buf.
func eachEntry(dir int, buf []byte, f func(name []byte, kind uint8) bool) error {
	const lengthAt, kindAt, nameAt = 16, 18, 19 // in struct linux_dirent64
	for {
		n, err := unix.Getdents(dir, buf)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return err
		}
		for rest := buf[:n]; len(rest) > 0; {
			length := binary.NativeEndian.Uint16(rest[lengthAt:])
			name, kind := rest[nameAt:length], rest[kindAt]
			name, rest = name[:bytes.IndexByte(name, 0)], rest[length:]
			if string(name) == "." || string(name) == ".." {
				continue
			}
			if kind == unix.DT_UNKNOWN {
				kind = kindOf(dir, string(name))
			}
			if !f(name, kind) {
				return nil
			}
		}
	}
}

// kindOf serves file systems whose listings carry no types.
func kindOf(dir int, name string) uint8 {
	var st unix.Stat_t
	if unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return unix.DT_UNKNOWN
	}
	return uint8((st.Mode & unix.S_IFMT) >> 12) // A DT_ type is these bits of the mode.
}
