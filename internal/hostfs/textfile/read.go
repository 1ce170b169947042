package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/sandbox/sandbox/internal/fault"
)

// MaxSize is the size in bytes of the largest file that is read.
const MaxSize = 1 << 20

// Opener is an [os.Root], or anything else that opens files by name.
type Opener interface {
	Stat(name string) (fs.FileInfo, error)
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
}

// anywhere is the Opener that is confined to no folder.
type anywhere struct{}

func (anywhere) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

func (anywhere) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}

// Read returns the bytes of a regular file of at most MaxSize, following symlinks.
func Read(path string) ([]byte, error) { return ReadIn(anywhere{}, path) }

// ReadIn is Read within dir.
func ReadIn(dir Opener, name string) ([]byte, error) {
	// Opening a device can have an effect of its own, so the kind is checked before as well as after.
	if info, err := dir.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, unreadable(name, err)
	}
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, unreadable(name, err)
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, unreadable(name, err)
	}
	if len(data) > MaxSize {
		return nil, unreadable(name, errors.New("larger than 1 MiB"))
	}
	return data, nil
}

// unreadable returns the error for a file that cannot be read. No cause means that it is not a regular file.
func unreadable(name string, cause error) error {
	if cause == nil {
		cause = errors.New("not a regular file")
	}
	return fmt.Errorf("read %s: %w", name, fault.WithoutPath(cause))
}

// Missing reports whether err says that there is no such file.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
