package mirror

// A container's disk tells `build` from `Build`, and a Mac's does not. What is done to one must not hit the other.

import (
	"slices"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
)

// partition splits changes into three lists, each in the order given. written has all but the removals. respelled has the
// removals whose path the host may take for one that is written, and gone has the other removals.
func partition(changes []change) (respelled, written, gone []change) {
	spellings := map[string]bool{}
	for _, c := range changes {
		if c.Kind != wire.EntryGone {
			written = append(written, c)
			spellings[pattern.Fold(c.Path)] = true
		}
	}
	for _, c := range changes {
		switch {
		case c.Kind != wire.EntryGone:
		case spellings[pattern.Fold(c.Path)]:
			respelled = append(respelled, c)
		default:
			gone = append(gone, c)
		}
	}
	return respelled, written, gone
}

// isOtherSpelling reports whether what the host has found at a path of a shared tree goes by another name there.
func (m *Mirror) isOtherSpelling(tree *Tree, path string, parent *nofollow.Dir) bool {
	if _, isKnown := m.synced[path]; isKnown || !tree.Shared {
		return false
	}
	_, name := nofollow.Split(path)
	names, err := parent.Names()
	return err == nil && !slices.Contains(names, name)
}

// noteClash remembers a path that cannot be written. That counts against the disk limit, so that a guest cannot have us
// remember any number of them.
func (m *Mirror) noteClash(path, rel string) {
	if !m.clashes[path] {
		m.clashes[path] = true
		m.newClash = rel
		m.grown += wire.EntryCost
	}
}

func (m *Mirror) isBeneathClash(path string) bool {
	for len(m.clashes) > 0 && path != "" {
		path, _ = nofollow.Split(path)
		if m.clashes[path] {
			return true
		}
	}
	return false
}

// TakeClash returns a path that has been left in the container for its spelling since the last call, or "".
func (m *Mirror) TakeClash() string {
	path := m.newClash
	m.newClash = ""
	return path
}
