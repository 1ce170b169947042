//go:build linux

// Package guard checks, in the container, the mounts that hide and protect the host's files. It distrusts the engine,
// which may leave one out or drop it later, and the file system, which may know a guarded name by other spellings.
package guard

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
)

// interval is the time between two checks. Linux also wakes us for an unmount, but not for a mount point that is renamed.
const interval = 200 * time.Millisecond

// Watcher keeps an eye on guards that have held.
type Watcher struct {
	// table is the kernel's list of mounts. It stays open, so that no child can keep us from reading it.
	table *os.File
	// mounts has the id of each guard's mount, by the path that the table knows it by.
	mounts map[string]uint64
}

// Check returns the first guard that does not hold, or else a Watcher of all. No child may be running yet.
func Check(guards []wire.Guard) (*Watcher, *wire.Breach) {
	w := &Watcher{mounts: map[string]uint64{}}
	if len(guards) == 0 {
		return w, nil
	}
	const tablePath = "/proc/self/mountinfo"
	// With os.Open, the runtime's own poller would take the wake-ups.
	fd, err := unix.Open(tablePath, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &wire.Breach{Path: guards[0].Path, Error: fmt.Sprintf("open %s: %v", tablePath, err)}
	}
	w.table = os.NewFile(uintptr(fd), tablePath)
	mounted, err := w.mountPoints()
	if err != nil {
		return nil, &wire.Breach{Path: guards[0].Path, Error: err.Error()}
	}
	for _, g := range guards {
		// The image may have a symlink above the workspace.
		path, err := filepath.EvalSymlinks(g.Path)
		if err != nil || !mounted[path] {
			return nil, &wire.Breach{Path: g.Path}
		}
		w.mounts[path] = mountID(path)
		if spelling := unguardedSpelling(g); spelling != "" {
			return nil, &wire.Breach{Path: g.Path, Spelling: spelling}
		}
	}
	return w, nil
}

// Watch returns a channel that tells of the first guard that goes.
func (w *Watcher) Watch() <-chan error {
	if w == nil || len(w.mounts) == 0 {
		return nil
	}
	lost := make(chan error, 1)
	go func() {
		changes := []unix.PollFd{{Fd: int32(w.table.Fd()), Events: unix.POLLPRI}}
		for {
			if err := w.check(); err != nil {
				lost <- err
				return
			}
			_, _ = unix.Poll(changes, int(interval.Milliseconds())) // After a signal we only check early.
		}
	}()
	return lost
}

func (w *Watcher) check() error {
	mounted, err := w.mountPoints()
	if err != nil {
		return err
	}
	for path, id := range w.mounts {
		// Some file systems list a mount under the spelling that was last used.
		if mounted[path] || isOn(path, id) {
			continue
		}
		// The user may delete a guarded file, which uncovers nothing until another takes its place.
		if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("%s is no longer guarded", path)
		}
	}
	return nil
}

func (w *Watcher) mountPoints() (map[string]bool, error) {
	if _, err := w.table.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	mounts, err := mountinfo.GetMountsFromReader(w.table, nil)
	if err != nil {
		return nil, fmt.Errorf("read the list of mounts: %w", err)
	}
	points := make(map[string]bool, len(mounts))
	for _, m := range mounts {
		points[m.Mountpoint] = true
	}
	return points, nil
}

// mountID returns the id of the mount that path is on, or 0 if the kernel does not say.
func mountID(path string) uint64 {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &st)
	if err != nil || st.Mask&unix.STATX_MNT_ID == 0 {
		return 0
	}
	return st.Mnt_id
}

// isOn reports whether path is known to be on the mount id.
func isOn(path string, id uint64) bool { return id != 0 && mountID(path) == id }
