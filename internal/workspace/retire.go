package workspace

import (
	"slices"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
)

// retire removes from the copy what the user no longer gives it, and returns the part that the session changed or
// deleted. It does not use the user's side of at.
func (s *syncer) retire(at folders, old *entry) *entry {
	if !old.given() {
		return nil
	}
	have, err := at.copy.Lstat(old.name)
	switch {
	case err != nil && !nofollow.IsMissing(err):
		return old
	case err != nil || old.isDir() != have.Mode.IsDir():
		return old.markGone()
	case old.gone:
		return nil // The session has made a new file of that name.
	case old.isFile():
		return s.retireFile(at, old, have)
	}
	sub := folders{rel: nofollow.Join(at.rel, old.name)}
	if sub.copy, err = at.copy.Sub(old.name); err != nil {
		return old
	}
	defer sub.close()
	old.kids = slices.DeleteFunc(old.kids, func(kid *entry) bool { return s.retire(sub, kid) == nil })
	if !old.holdsWork() {
		_ = at.copy.Rmdir(old.name) // It stays if the session put something there.
	}
	if len(old.kids) == 0 {
		return nil
	}
	return old
}

// retireFile is retire for a file, whose Stat in the copy is have.
func (s *syncer) retireFile(at folders, old *entry, have nofollow.Stat) *entry {
	rel := nofollow.Join(at.rel, old.name)
	if !old.untouched(s.content, at.copy, old.name, have) {
		if old.role == ordinary && !s.state.hides(rel) && !s.guard.hides(pattern.Fold(rel)) {
			s.noteBoth(rel)
		}
		return old
	}
	if s.transaction.remove(at, old.name) != nil {
		return old
	}
	s.noteUpdated(at, old)
	return nil
}

// markGone marks the files at and beneath e as deleted by both sides, and returns nil if none is worth remembering.
func (e *entry) markGone() *entry {
	if e.isFile() && e.content.Kept {
		e.gone = true
		return e
	}
	e.kids = slices.DeleteFunc(e.kids, func(kid *entry) bool { return kid.markGone() == nil })
	if len(e.kids) == 0 {
		return nil
	}
	return e
}

// holdsWork reports whether what retire returned stands for a file that is still in the copy.
func (e *entry) holdsWork() bool {
	return e.isFile() && !e.gone || e.isDir() && slices.ContainsFunc(e.kids, (*entry).holdsWork)
}

// isDormant reports whether e, at rel, is a deletion that the user's folder has no need of now.
func (c *comparison) isDormant(e *entry, rel string) bool {
	folder, err := nofollow.Open(c.state.Root)
	if err != nil {
		return true
	}
	defer folder.Close()
	return !e.version(c.out.base).isAt(folder, rel)
}
