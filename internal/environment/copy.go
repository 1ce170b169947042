package environment

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// copyFile, in a session's folder, holds a copyState. It is gob, since a path need not be UTF-8.
const copyFile = "environment"

// Copy is one session's copy of an environment.
type Copy struct {
	Record Record
	store  Store
	dir    string
	// listing is the environment's content as Begin checked it. It saves the first Fill a second scan.
	listing *nofollow.Node
	// listingForSlim has that listing after the first Fill, and saves Slim a scan too.
	listingForSlim atomic.Pointer[nofollow.Node]
}

// copyState says which parts of an environment a session has.
type copyState struct {
	Record Record
	Trees  []heldTree
	// Copied has the times during which files were copied. A file whose status changed at any other is the session's own.
	Copied []period
	// Slim says that the session has given up all that it shares with the environment.
	Slim bool
}

type heldTree struct {
	Tree
	// Missing lists the paths in the tree that must be copied before a container runs. "" is the whole tree.
	Missing []string
}

// period is a stretch of time, in Unix nanoseconds.
type period struct{ From, To int64 }

// clockTick is the most by which the clock that stamps files lags behind time.Now.
const clockTick = 10 * time.Millisecond

// Skip says which paths are not to be copied. rel is relative to the tree.
type Skip func(tree Tree, rel string) bool

// Begin checks an environment, and keeps it for a new session. It copies nothing yet.
func (st Store) Begin(ctx context.Context, r Record, sessionDir string) (*Copy, error) {
	lock, err := st.lock(ctx)
	if err != nil {
		return nil, err
	}
	marks := filepath.Join(st.version(r), sessionsDir)
	_ = os.Mkdir(marks, 0o700) // If the version is gone, the check says so.
	mark := filepath.Join(marks, filepath.Base(sessionDir))
	markErr := os.WriteFile(mark, nil, 0o600)
	hostfs.Release(lock)
	listing, err := st.listChecked(ctx, r)
	if err != nil {
		_ = os.Remove(mark)
		return nil, err
	}
	if markErr != nil {
		return nil, markErr
	}
	return &Copy{Record: r, store: st, dir: sessionDir, listing: listing}, writeCopy(sessionDir, copyState{Record: r})
}

// Load returns the copy that a stored session has, or nil if it began from no environment.
func (st Store) Load(sessionDir string) *Copy {
	state, err := readCopy(sessionDir)
	if err != nil {
		return nil
	}
	return &Copy{Record: state.Record, store: st, dir: sessionDir}
}

// Fill readies the trees for a container. A tree gets back what Slim took from it. One that the session does not hold
// yet, or whose place has been emptied, is copied whole if mayAdd is true. The caller has the session open.
func (c *Copy) Fill(ctx context.Context, trees []Tree, emptied func(Tree) bool, mayAdd bool, skip Skip) error {
	return c.fill(ctx, skip, func(before []heldTree) (after []heldTree) {
		for _, tree := range trees {
			i := slices.IndexFunc(before, func(held heldTree) bool { return held.Tree == tree })
			if i >= 0 && !emptied(tree) {
				after = append(after, before[i])
			} else if mayAdd {
				after = append(after, heldTree{Tree: tree, Missing: []string{""}})
			}
		}
		return after
	})
}

// Restore gives the session back what Slim took from it. The caller has the session open.
func (c *Copy) Restore(ctx context.Context, skip Skip) error {
	return c.fill(ctx, skip, func(before []heldTree) []heldTree { return before })
}

// fill copies what is missing from the trees that choose returns. choose is given those that the session has now.
func (c *Copy) fill(ctx context.Context, skip Skip, choose func([]heldTree) []heldTree) error {
	lock, err := lockFolder(ctx, c.dir)
	if err != nil {
		return err
	}
	defer hostfs.Release(lock)
	state, err := readCopy(c.dir)
	if err != nil {
		return err
	}
	state.Trees, state.Slim = choose(state.Trees), false
	// What is missing goes on record first, so that a copy which is cut short is finished by the next start.
	if err := writeCopy(c.dir, state); err != nil || !state.lacksFiles() {
		return err
	}
	began := time.Now()
	if err := c.copyMissing(ctx, state.Trees, skip); err != nil {
		return err
	}
	for i := range state.Trees {
		state.Trees[i].Missing = nil
	}
	state.Copied = append(state.Copied, period{From: began.Add(-clockTick).UnixNano(), To: time.Now().UnixNano()})
	return writeCopy(c.dir, state)
}

func (c *Copy) copyMissing(ctx context.Context, trees []heldTree, skip Skip) (err error) {
	listing := c.listing
	c.listing = nil
	c.listingForSlim.Store(listing)
	if listing == nil {
		if listing, err = c.store.listChecked(ctx, c.Record); err != nil {
			return err
		}
	}
	from, to, err := openBoth(filepath.Join(c.store.version(c.Record), contentDir), c.dir)
	if err != nil {
		return err
	}
	defer from.Close()
	defer to.Close()
	for _, tree := range trees {
		for _, part := range tree.Missing {
			source := nofollow.Join(tree.stored(), part)
			err := copyPath(ctx, from, source, listing.Find(source), to, nofollow.Join(tree.At, part), func(rel string) bool {
				return skip(tree.Tree, nofollow.Join(part, rel))
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// copyPath copies node, which is at source. It does nothing if the target's folder is gone, as after `discard`.
func copyPath(ctx context.Context, from *nofollow.Dir, source string, node *nofollow.Node, to *nofollow.Dir, target string, skip func(string) bool) error {
	if node == nil || skip("") {
		return nil
	}
	dir, name := nofollow.Split(target)
	parent, err := to.Sub(dir)
	if nofollow.IsMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer parent.Close()
	return from.In(source, func(folder *nofollow.Dir, _ string) error {
		return nofollow.CopyTree(ctx, folder, node, parent, name, skip)
	})
}

// CopyBetween copies into a session's trees those of the same places in another session.
func CopyBetween(ctx context.Context, fromDir string, sources []Tree, toDir string, targets []Tree, skip Skip) error {
	from, to, err := openBoth(fromDir, toDir)
	if err != nil {
		return err
	}
	defer from.Close()
	defer to.Close()
	for _, source := range sources {
		i := slices.IndexFunc(targets, func(target Tree) bool { return target.Place == source.Place })
		if i < 0 {
			continue
		}
		node, err := from.ScanAt(ctx, source.At)
		if errors.Is(err, os.ErrNotExist) {
			continue // The other session does not have this tree.
		}
		if err != nil {
			return err
		}
		err = copyPath(ctx, from, source.At, node, to, targets[i].At, func(rel string) bool { return skip(source, rel) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (s copyState) lacksFiles() bool {
	return slices.ContainsFunc(s.Trees, func(tree heldTree) bool { return len(tree.Missing) > 0 })
}

func lacksFiles(sessionDir string) bool {
	state, err := readCopy(sessionDir)
	return err == nil && state.lacksFiles()
}

func readCopy(sessionDir string) (state copyState, err error) {
	data, err := os.ReadFile(filepath.Join(sessionDir, copyFile))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&state)
	}
	if err != nil {
		return state, fmt.Errorf("read what the session has of its environment: %w", err)
	}
	return state, nil
}

func writeCopy(sessionDir string, state copyState) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(state); err != nil {
		return err
	}
	return hostfs.WriteLocked(filepath.Join(sessionDir, copyFile), data.Bytes())
}

// Forget cuts a session's tie to its environment. The session keeps the files that it has.
func (c *Copy) Forget() error { return os.Remove(filepath.Join(c.dir, copyFile)) }
