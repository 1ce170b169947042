package workspace

import (
	"cmp"
	"context"
	"slices"
)

// The most that one file, and all files of a snapshot or a bundle, may hold.
const (
	maxFile  = 256 << 20
	maxTotal = 2 << 30
)

// Kind says what happened to a file.
type Kind string

// The kinds of change.
const (
	Added    Kind = "added"
	Modified Kind = "modified"
	Deleted  Kind = "deleted"
)

// Change is a changed file or symlink.
type Change struct {
	Path string `json:"path"`
	Kind Kind   `json:"kind"`
	// Risk says why a host would run the file without being asked, or is empty.
	Risk string `json:"risk,omitempty"`

	old, new version
	sum      digest
	// private says that only the owner may read the new file.
	private bool
	// named says that the file is left out unless the user names it, as they have.
	named bool
	// unmerged is the session's own change, if new also has the user's edits.
	unmerged *Change
}

// Withheld is a change that is not applied with the others.
type Withheld struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Changes is one snapshot of what a session changed. Nothing that a container does later alters it.
type Changes struct {
	// Files has the risky ones first, and is otherwise sorted by path.
	Files    []Change
	Withheld []Withheld
	// Ignored counts the changed files that ignore rules leave out, and IgnoredIn names the first few places.
	Ignored   int
	IgnoredIn []string
	// Commits says that the session has commits which ApplyBranch can bring back.
	Commits bool
	// Only is what would be gone if the session were removed.
	Only OnlyCopy
	// Pending says that the changes are in a private copy, and not yet in the user's folder.
	Pending bool

	base, snapshot *pack
	sha256         bool
	// folders says that the session made or removed a folder.
	folders bool
	// dormant says that it deleted a file which the user lacks too, for now: see entry.gone.
	dormant bool
	// held are those of Withheld that can be applied by name.
	held []heldDeletion
	// more are the later snapshots from which files were included.
	more []*Changes
}

// Close releases the snapshot, which otherwise lasts until it is garbage.
func (c *Changes) Close() {
	c.base.close()
	c.snapshot.close()
	for _, more := range c.more {
		more.Close()
	}
}

// Risky returns the files that have a Risk.
func (c *Changes) Risky() []Change { return risky(c.Files) }

func risky(files []Change) []Change {
	return slices.DeleteFunc(slices.Clone(files), func(f Change) bool { return f.Risk == "" })
}

// untouched reports whether the copy holds nothing at all of the session's, so that it can be dropped.
func (c *Changes) untouched() bool {
	return len(c.Files)+len(c.Withheld)+c.Ignored == 0 && !c.folders && !c.dormant
}

// Changes takes a snapshot. The container may be running. In live mode it lists what has changed in the folder
// since the session began, by whoever's hand, and has no content.
func (w *Workspace) Changes(ctx context.Context) (*Changes, error) {
	s, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	return s.changes(ctx)
}

func (s *store) changes(ctx context.Context) (_ *Changes, err error) {
	changes := &Changes{Pending: s.state.Copy, Commits: s.hasCommits(ctx), sha256: s.state.SHA256}
	if changes.Only, err = s.onlyCopy(ctx); err != nil {
		return nil, err
	}
	c := &comparison{store: s, out: changes, guard: s.guard()}
	c.root, err = s.readBaseline()
	if c.root == nil {
		return changes, err
	}
	if err := c.run(ctx); err != nil {
		changes.Close()
		return nil, err
	}
	sortChanges(changes.Files)
	changes.Only.Changes = changes.Pending && len(changes.Files)+len(changes.Withheld) > 0
	changes.Withheld = append(changes.Withheld, s.writtenHooks()...)
	return changes, nil
}

// sortChanges puts the risky files first, and otherwise sorts by path.
func sortChanges(files []Change) {
	slices.SortFunc(files, func(a, b Change) int {
		return cmp.Or(cmp.Compare(bit(a.Risk == ""), bit(b.Risk == "")), cmp.Compare(a.Path, b.Path))
	})
}

func kindOf(existed, exists bool) Kind {
	switch {
	case !existed:
		return Added
	case !exists:
		return Deleted
	}
	return Modified
}
