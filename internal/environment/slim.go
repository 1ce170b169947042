package environment

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Slim takes from the ended sessions of a folder and profile all that they have not changed in their copies, so that
// each keeps only its own work. [Copy.Fill] gives it back. ended says which sessions may be slimmed, and must be false
// for one that is open. Slim may be cut short at any time.
func (c *Copy) Slim(ctx context.Context, workspace, profileRef string, ended func(sessionDir string) bool) error {
	st := c.store
	// Most began from the version that has just been checked for this session.
	listings := map[string]*nofollow.Node{c.Record.Version: c.listingForSlim.Swap(nil)}
	var failures []error
	for _, version := range entries(st.slot(workspace, profileRef)) {
		for _, dir := range st.sessionsOf(version) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if state, err := readCopy(dir); err == nil && !state.Slim {
				failures = append(failures, st.slim(ctx, dir, ended, listings))
			}
		}
	}
	return errors.Join(failures...)
}

// slim does that for one session. listings has the content of the versions that were checked already.
func (st Store) slim(ctx context.Context, dir string, ended func(sessionDir string) bool, listings map[string]*nofollow.Node) error {
	// A session that opens after this look waits for the lock before it uses its copy.
	lock, err := lockFolder(ctx, dir)
	if err != nil {
		return err
	}
	defer hostfs.Release(lock)
	state, err := readCopy(dir)
	if err != nil || state.Slim || !ended(dir) {
		return err
	}
	listing := listings[state.Record.Version]
	if listing == nil {
		if listing, err = st.listChecked(ctx, state.Record); err != nil {
			return err
		}
		listings[state.Record.Version] = listing
	}
	top, err := nofollow.Own(dir)
	if err != nil {
		return err
	}
	defer top.Close()
	var shared []string
	for i, tree := range state.Trees {
		node, err := top.ScanAt(ctx, tree.At)
		if err != nil {
			continue // Nothing is taken from a tree that is gone, or cannot be listed.
		}
		// The top of a tree stays, since it may be the source of a mount.
		parts, _ := state.unchanged(node, listing.Find(tree.stored()), "")
		for _, part := range parts {
			shared = append(shared, nofollow.Join(tree.At, part))
		}
		parts = append(parts, tree.Missing...)
		slices.Sort(parts)
		state.Trees[i].Missing = slices.Compact(parts)
	}
	if err := errors.Join(ctx.Err(), writeCopy(dir, state)); err != nil {
		return err
	}
	if err := st.trashAll(dir, top, shared); err != nil {
		return err
	}
	state.Slim = true
	return writeCopy(dir, state)
}

// unchanged compares a session's node with the environment's. It returns the largest parts beneath it that are still
// as they were copied, and whether all of it is.
func (s copyState) unchanged(held, original *nofollow.Node, rel string) (parts []string, whole bool) {
	if original == nil || held.Err != nil || held.Mode.Type() != original.Mode.Type() {
		return nil, false
	}
	untouched := slices.ContainsFunc(s.Copied, func(p period) bool { return p.From <= held.Ctime && held.Ctime <= p.To })
	if !held.Mode.IsDir() {
		// Renaming a folder leaves the Ctime of its files alone, so an untouched file may still be another than the original.
		sameStamp := held.IsLink() || held.Mtime == original.Mtime && held.Mode == original.Mode
		return nil, untouched && held.Size == original.Size && sameStamp
	}
	whole = untouched && len(held.Kids) == len(original.Kids)
	for _, kid := range held.Kids {
		kidRel := nofollow.Join(rel, kid.Name)
		inner, same := s.unchanged(kid, original.Kid(kid.Name), kidRel)
		if same {
			inner = []string{kidRel}
		}
		parts = append(parts, inner...)
		whole = whole && same
	}
	return parts, whole
}

// TrashCopy moves a session's ignored files that came from an environment, and its home folder if home is true, to the
// trash. It is for a session whose work is being thrown away, so that nobody waits for their removal.
func (st Store) TrashCopy(ctx context.Context, sessionDir string, home bool) error {
	if !exists(filepath.Join(sessionDir, copyFile)) {
		return nil
	}
	lock, err := lockFolder(ctx, sessionDir)
	if err != nil {
		return err
	}
	defer hostfs.Release(lock)
	state, err := readCopy(sessionDir)
	if err != nil {
		return err
	}
	top, err := nofollow.Own(sessionDir)
	if err != nil {
		return err
	}
	defer top.Close()
	var paths []string
	state.Trees = slices.DeleteFunc(state.Trees, func(tree heldTree) bool {
		goes := home || tree.Place != ""
		if goes {
			paths = append(paths, tree.At)
		}
		return goes
	})
	return errors.Join(writeCopy(sessionDir, state), st.trashAll(sessionDir, top, paths))
}

// trashAll moves paths in a session's folder, which is open as top, to the trash.
func (st Store) trashAll(sessionDir string, top *nofollow.Dir, paths []string) error {
	// Gather them in the session's folder first. In the trash, another process could remove the heap while it is filled.
	heap := filepath.Join(sessionDir, "unwanted")
	if err := errors.Join(st.Trash(heap), os.Mkdir(heap, 0o700)); err != nil {
		return err
	}
	to, err := nofollow.Own(heap)
	if err != nil {
		return err
	}
	defer to.Close()
	for i, path := range paths {
		if err := move(top, path, to, strconv.Itoa(i)); err != nil && !nofollow.IsMissing(err) {
			return err
		}
	}
	return st.Trash(heap)
}
