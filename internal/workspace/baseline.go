package workspace

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// role says what becomes of a path of the user's folder.
type role uint8

// The numbers are stored, so their order is fixed.
const (
	ordinary role = iota
	ignored       // given to the session; its changes are only counted
	hidden
	gitFolder // a .git
	leftOut   // unreadable, special, or the host's own binaries
)

// entry is a path as the session was given it.
type entry struct {
	name string
	role role
	// user and copy are its stamps in the user's folder and in the private copy.
	user, copy stamp
	// content is kept for an ordinary file or symlink of a private copy.
	content span
	// gone marks a file that the session deleted, and that the user lacked too when last seen. Perhaps they were on
	// another branch, so the deletion is pending again whenever their folder has this version.
	gone bool
	// rules is the text of a folder's .gitignore.
	rules string
	kids  []*entry
}

// stamp stands for a file's content.
type stamp struct {
	nofollow.Stat
	// unsure marks a file so young that it could be written again within the same tick of the clock.
	unsure bool
}

// How long two writes to a file can lie apart and still get the same time: on most file systems, and on those such as FAT.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

// stampOf makes a stamp of st. seen is the time up to which st is known to have every change to the file.
func stampOf(st nofollow.Stat, seen time.Time) stamp {
	tick := fineTick
	// A round time shows a file system that keeps coarse ones.
	if st.Ctime%int64(10*time.Millisecond) == 0 {
		tick = coarseTick
	}
	return stamp{Stat: st, unsure: st.Ctime >= seen.Add(-tick).UnixNano()}
}

// vouches reports whether a file that has st now is certain to have the content that it had when it was stamped.
func (s stamp) vouches(st nofollow.Stat) bool { return !s.unsure && s.Stat == st }

// given reports whether the session got this path. Like isDir, isFile, kid and find, it can be called on nil.
func (e *entry) given() bool { return e != nil && (e.role == ordinary || e.role == ignored) }

func (e *entry) isDir() bool  { return e.given() && e.user.Mode.IsDir() }
func (e *entry) isFile() bool { return e.given() && !e.user.Mode.IsDir() }

func (e *entry) search(name string) (int, bool) {
	return slices.BinarySearchFunc(e.kids, name, func(k *entry, name string) int { return strings.Compare(k.name, name) })
}

func (e *entry) kid(name string) *entry {
	if e == nil {
		return nil
	}
	if i, found := e.search(name); found {
		return e.kids[i]
	}
	return nil
}

func (e *entry) find(rel string) *entry {
	for name := range strings.SplitSeq(rel, "/") {
		e = e.kid(name)
	}
	return e
}

// put sets the entry at rel, with its folders, or removes it if leaf is nil.
func (e *entry) put(rel string, leaf *entry) {
	name, rest, deeper := strings.Cut(rel, "/")
	i, found := e.search(name)
	switch {
	case leaf == nil && !found:
		return
	case leaf == nil && !deeper:
		e.kids = slices.Delete(e.kids, i, i+1)
		return
	case !found:
		e.kids = slices.Insert(e.kids, i, nil)
	}
	if !deeper {
		leaf.name = name
		e.kids[i] = leaf
		return
	}
	if leaf != nil && !e.kids[i].isDir() {
		e.kids[i] = &entry{name: name, user: stamp{Stat: nofollow.Stat{Mode: fs.ModeDir | 0o755}}}
	}
	e.kids[i].put(rest, leaf)
}

func (e *entry) walk(rel string, visit func(rel string, e *entry)) {
	for _, kid := range e.kids {
		rel := nofollow.Join(rel, kid.name)
		visit(rel, kid)
		kid.walk(rel, visit)
	}
}

// writeBaseline completes a transaction, if there is one, so root must have its steps.
func (s *store) writeBaseline(root *entry) error {
	steps, err := s.madeSteps()
	if err != nil {
		return err
	}
	if err := s.forgetOverwritten(steps); err != nil {
		return err
	}
	if err := hostfs.WriteLocked(s.path(baselineFile), root.encodeTree()); err != nil {
		return err
	}
	return s.remove(intentFile, stagingDir)
}

// readBaseline returns nil if the session has none.
func (s *store) readBaseline() (*entry, error) {
	body, err := readStored(s.path(baselineFile))
	if body == nil {
		return nil, err
	}
	d, root := decoder{data: body}, new(entry)
	d.entry(root)
	if d.bad || len(d.data) > 0 {
		return nil, fmt.Errorf("%s is damaged", s.path(baselineFile))
	}
	return root, s.replay(root)
}
