package environment

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Freed says what a removal came to.
type Freed struct {
	Environments int
	// Bytes is the size of the versions that went, and Leftovers of what was in the trash already.
	Bytes, Leftovers int64
	// Kept says that some files stay, because a stored session cannot go on without them.
	Kept bool
}

func (st Store) trashDir() string { return filepath.Join(st.state, "trash") }

// Trash moves a path under the state folder out of the way at once, for EmptyTrash to remove. It need not exist.
func (st Store) Trash(path string) error {
	if !exists(path) {
		return nil
	}
	if err := os.MkdirAll(st.trashDir(), 0o700); err != nil {
		return err
	}
	if os.Rename(path, filepath.Join(st.trashDir(), rand.Text())) != nil {
		// A container may have made the folder read-only.
		return nofollow.RemoveAll(path)
	}
	return nil
}

// maxWaiting is how many entries the trash may hold before it counts as piling up. Each may be a whole copy of an
// environment.
const maxWaiting = 2

// TrashPilesUp reports whether sessions have been too short to empty the trash.
func (st Store) TrashPilesUp() bool { return len(entries(st.trashDir())) > maxWaiting }

// emptying keeps the sessions of one process from removing the same files side by side.
var emptying sync.Mutex

// EmptyTrash removes what is in the trash. It may be cut short at any time, and several processes may run it at once.
func (st Store) EmptyTrash() error {
	emptying.Lock()
	defer emptying.Unlock()
	var failures []error
	for _, path := range entries(st.trashDir()) {
		failures = append(failures, nofollow.RemoveAll(path))
	}
	return errors.Join(failures...)
}

// Clear removes a folder's environment under a profile. inUse reports whether the session in a folder is running.
func (st Store) Clear(ctx context.Context, workspace, profileRef string, inUse func(sessionDir string) bool) (Freed, error) {
	needs := func(sessionDir string) bool { return inUse(sessionDir) || lacksFiles(sessionDir) }
	return st.remove(ctx, []string{st.slot(workspace, profileRef)}, func(Record, error) bool { return true }, needs)
}

// Prune removes the environments whose folder is gone or whose record is damaged, and the earlier versions that no
// session needs any more.
func (st Store) Prune(ctx context.Context) (Freed, error) {
	return st.remove(ctx, entries(st.dir()), isUnusable, exists)
}

// CountPrunable counts the environments that Prune would remove.
func (st Store) CountPrunable() (n int) {
	for _, slot := range entries(st.dir()) {
		if isUnusable(readRecord(slot)) {
			n++
		}
	}
	return n
}

func isUnusable(r Record, err error) bool {
	if err != nil {
		return errors.Is(err, ErrDamaged)
	}
	_, err = os.Stat(r.Workspace)
	return nofollow.IsMissing(err)
}

// remove deletes the record of each slot that unwanted accepts, and then the versions that no session needs.
func (st Store) remove(ctx context.Context, slots []string, unwanted func(Record, error) bool, needs func(sessionDir string) bool) (Freed, error) {
	freed := Freed{Leftovers: sizeOf(ctx, st.trashDir())}
	failures := []error{st.EmptyTrash()}
	for _, slot := range slots {
		if !exists(slot) {
			continue
		}
		lock, err := st.lock(ctx)
		if err != nil {
			return freed, err
		}
		if unwanted(readRecord(slot)) && os.Remove(filepath.Join(slot, recordFile)) == nil {
			freed.Environments++
		}
		kept, err := st.dropVersions(slot, needs)
		freed.Kept = freed.Kept || kept
		failures = append(failures, err)
		_ = os.Remove(slot) // It stays unless it is empty.
		hostfs.Release(lock)
	}
	freed.Bytes = sizeOf(ctx, st.trashDir())
	return freed, errors.Join(append(failures, st.EmptyTrash())...)
}

// dropVersions moves to the trash each version that is not in force, unless a session that began from it needs it. The
// caller holds the lock.
func (st Store) dropVersions(slot string, needs func(sessionDir string) bool) (kept bool, err error) {
	current, err := readRecord(slot)
	if errors.Is(err, ErrNewer) {
		return false, nil
	}
	var failures []error
	for _, version := range entries(slot) {
		name := filepath.Base(version)
		switch {
		case name == current.Version || strings.HasPrefix(name, recordFile):
			// This is the version in force, the record, or the record's draft.
		case slices.ContainsFunc(st.sessionsOf(version), needs):
			kept = true
		default:
			failures = append(failures, st.Trash(version))
		}
	}
	return kept, errors.Join(failures...)
}

// sessionsOf returns the folders of the sessions that began from a version. They may be gone.
func (st Store) sessionsOf(version string) (dirs []string) {
	for _, mark := range entries(filepath.Join(version, sessionsDir)) {
		dirs = append(dirs, filepath.Join(st.state, sessionsDir, filepath.Base(mark)))
	}
	return dirs
}

func sizeOf(ctx context.Context, dir string) (bytes int64) {
	top, err := nofollow.Own(dir)
	if err != nil {
		return 0
	}
	defer top.Close()
	root, err := top.Scan(ctx, nil)
	if err != nil {
		return 0
	}
	root.Walk("", func(_ string, node *nofollow.Node) bool {
		if node.Mode.IsRegular() {
			bytes += node.Size
		}
		return true
	})
	return bytes
}

// entries returns the paths of what is in a folder, which need not exist.
func entries(dir string) (paths []string) {
	listed, _ := os.ReadDir(dir)
	for _, entry := range listed {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
