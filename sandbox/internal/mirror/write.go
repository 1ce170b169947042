package mirror

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/wire"
)

// write removes last, so that a host that dies meanwhile has lost no file that was only moved. Only a name that has
// been respelled goes first.
func (a *arrival) write() error {
	respelled, written, gone := partition(a.changes)
	if err := a.removeAll(respelled); err != nil {
		return err
	}
	for _, c := range written {
		if err := a.put(c); err != nil {
			return err
		}
	}
	return a.removeAll(gone)
}

// removeAll takes the innermost first.
func (a *arrival) removeAll(gone []change) error {
	for _, c := range slices.Backward(gone) {
		if err := a.remove(c); err != nil {
			return err
		}
	}
	return nil
}

// folderFor returns the folder that is to hold a path. One that is missing takes room, as if the guest had sent it.
func (a *arrival) folderFor(path string) (parent *nofollow.Dir, name string, err error) {
	tree, rel := a.locate(path)
	parent, name, err = a.open.parent(tree, rel)
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(rel, "/") {
		return parent, name, err
	}
	folder := wire.Entry{Kind: wire.EntryFolder, Perm: 0o755}
	folder.Path, _ = nofollow.Split(path)
	a.room -= folder.Cost()
	if a.room < 0 {
		return nil, "", errNoRoom
	}
	if err := a.put(change{Entry: folder}); err != nil {
		return nil, "", err
	}
	return a.open.parent(tree, rel)
}

// put writes a file, a link or a folder, in place of whatever is at its path.
func (a *arrival) put(c change) error {
	if a.isBeneathClash(c.Path) {
		return nil
	}
	tree, rel := a.locate(c.Path)
	parent, name, err := a.folderFor(c.Path)
	if err != nil {
		return err
	}
	old, err := parent.Lstat(name)
	exists := err == nil
	if exists && a.isOtherSpelling(tree, c.Path, parent) {
		a.noteClash(c.Path, rel)
		return nil
	}
	delete(a.clashes, c.Path)
	if exists && old.Mode.IsDir() != (c.Kind == wire.EntryFolder) {
		if err := a.moveAside(parent, name); err != nil {
			return err
		}
	}
	if c.Kind == wire.EntryFolder {
		err = makeFolder(parent, name, c.Perm|0o700)
	} else {
		err = a.staging.Rename(c.staged, parent, name)
	}
	if err != nil {
		return err
	}
	st, err := parent.Lstat(name)
	a.grown += cost(st)
	if exists {
		a.grown -= cost(old)
	}
	if tree.Shared {
		a.synced[c.Path] = comparableStat(st)
	}
	return err
}

func makeFolder(parent *nofollow.Dir, name string, perm fs.FileMode) error {
	if err := parent.Mkdir(name, perm); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	folder, err := parent.Sub(name)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Chmod(perm)
}

func (a *arrival) remove(c change) error {
	defer delete(a.synced, c.Path)
	delete(a.clashes, c.Path)
	if a.isBeneathClash(c.Path) {
		return nil
	}
	tree, rel := a.locate(c.Path)
	parent, name, err := a.open.parent(tree, rel)
	var old nofollow.Stat
	if err == nil {
		old, err = parent.Lstat(name)
	}
	if nofollow.IsMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if a.isOtherSpelling(tree, c.Path, parent) {
		return nil
	}
	a.grown -= cost(old)
	return a.moveAside(parent, name)
}

// moveAside moves a file or a whole folder to the staging folder, with which it goes.
func (a *arrival) moveAside(parent *nofollow.Dir, name string) error {
	aside, err := a.newName()
	if err != nil {
		return err
	}
	return parent.Rename(name, a.staging, aside)
}

func cost(st nofollow.Stat) int64 {
	if st.Mode.IsRegular() {
		return wire.EntryCost + st.Size
	}
	return wire.EntryCost
}
