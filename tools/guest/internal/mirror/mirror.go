//go:build linux

// Package mirror is the guest's half of a mirrored workspace: it writes the files that the host sends, and finds what
// the container has changed since. It expects any process to change any file at any time. The host relies on none of it.
package mirror

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
)

// Mirror is a folder whose files the host has a copy of. Its methods run one at a time.
type Mirror struct {
	root string

	mu sync.Mutex
	// known has each path as the host has it.
	known map[string]stamp
}

// New returns the mirror of a folder, of which the host knows nothing yet.
func New(root string) *Mirror { return &Mirror{root: root, known: map[string]stamp{}} }

func (m *Mirror) path(rel string) string { return m.root + "/" + rel }

// List tells the host what an earlier container has left, and removes what cannot be told of. No command may have run yet.
func (m *Mirror) List(t *wire.Transfer) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	folders, err := os.ReadDir(m.root)
	if err != nil {
		return err
	}
	buffer := make([]byte, 64<<10)
	for _, folder := range folders {
		err := filepath.WalkDir(m.path(folder.Name()), func(path string, d fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			e, err := m.describe(path[len(m.root)+1:], buffer)
			if err == nil {
				return t.Send(e)
			}
			if err := removeAll(path); err != nil {
				return err
			}
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return t.Send(wire.Entry{Kind: wire.EntryEnd})
}

// describe returns a path's entry in a listing, and notes that the host knows of it.
func (m *Mirror) describe(rel string, buffer []byte) (wire.Entry, error) {
	st, err := lstat(m.path(rel))
	if err != nil {
		return wire.Entry{}, err
	}
	e := st.entry(rel)
	if !wire.ValidEntryPath(rel) {
		return e, fs.ErrInvalid
	}
	switch e.Kind {
	case wire.EntryFolder:
		_ = os.Chmod(m.path(rel), e.Perm) // The engine's own folders may belong to another user.
	case wire.EntryLink:
		e.Text, err = os.Readlink(m.path(rel))
	case wire.EntryFile:
		var file *os.File
		file, st, err = openFile(m.path(rel))
		if err == nil {
			defer file.Close()
			e.Text, err = wire.Sum(file, buffer)
		}
	default:
		err = fs.ErrInvalid
	}
	if err == nil {
		m.known[rel] = st
	}
	return e, err
}

// Receive writes what the host sends, and answers when all is there.
func (m *Mirror) Receive(t *wire.Transfer) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for {
		e, err := t.Receive()
		if err != nil {
			return err
		}
		switch e.Kind {
		case wire.EntryEnd:
			return t.Send(e)
		case wire.EntryGone:
			delete(m.known, e.Path)
			err = m.remove(e.Path)
		case wire.EntryFile:
			err = m.writeFile(e, t)
		case wire.EntryLink:
			err = m.create(e.Path, func(path string) error { return os.Symlink(e.Text, path) })
		case wire.EntryFolder:
			err = m.makeFolder(e)
		}
		if err != nil {
			return err
		}
		if e.Kind == wire.EntryLink || e.Kind == wire.EntryFolder {
			m.known[e.Path], _ = lstat(m.path(e.Path)) // One that has gone already is found missing later.
		}
	}
}

func (m *Mirror) makeFolder(e wire.Entry) error {
	if st, err := lstat(m.path(e.Path)); err != nil || st.kind != wire.EntryFolder {
		if err := m.create(e.Path, func(path string) error { return os.Mkdir(path, e.Perm) }); err != nil {
			return err
		}
	}
	_ = os.Chmod(m.path(e.Path), e.Perm) // The engine's own folders may belong to another user.
	return nil
}

func (m *Mirror) writeFile(e wire.Entry, t *wire.Transfer) error {
	var fd int
	err := m.create(e.Path, func(path string) (err error) {
		fd, err = unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(e.Perm))
		return err
	})
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), m.path(e.Path))
	defer file.Close()
	_, err = t.ReceiveFile(e, file)
	if err == nil {
		mtime := unix.NsecToTimespec(e.Mtime)
		err = errors.Join(file.Chmod(e.Perm), unix.UtimesNano(file.Name(), []unix.Timespec{mtime, mtime}))
	}
	if err != nil {
		// A part of a file must not go back to the host as a change.
		delete(m.known, e.Path)
		return errors.Join(err, os.Remove(file.Name()))
	}
	m.known[e.Path], err = fstat(fd)
	return err
}

// create has add make a new path, and clears the way for it if that fails.
func (m *Mirror) create(rel string, add func(path string) error) error {
	path := m.path(rel)
	if add(path) == nil {
		return nil
	}
	if parent, err := lstat(filepath.Dir(path)); err != nil || parent.kind != wire.EntryFolder {
		if err := m.makeFolder(wire.Entry{Path: filepath.Dir(rel), Perm: 0o755}); err != nil {
			return err
		}
	}
	if err := m.remove(rel); err != nil {
		return err
	}
	if err := add(path); err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: err}
	}
	return nil
}

// remove leaves the folder that held rel writable.
func (m *Mirror) remove(rel string) error {
	parent, err := lstat(filepath.Dir(m.path(rel)))
	if err != nil || parent.kind != wire.EntryFolder {
		return nil //nolint:nilerr // It has gone with its folder.
	}
	_ = os.Chmod(filepath.Dir(m.path(rel)), parent.perm) // If this is needed and fails, so does the removal.
	return removeAll(m.path(rel))
}

// removeAll also removes folders that are read-only, as those of Go's module cache are.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(inner string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(inner, 0o700) // The removal reports what stays.
		}
		return nil
	})
	return os.RemoveAll(path)
}
