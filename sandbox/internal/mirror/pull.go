package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/wire"
)

// maxRounds bounds the answers that one Pull takes. Each holds at most [wire.MaxEntries].
const maxRounds = 10

var errNoRoom = fmt.Errorf("%w: more changes than there is room for", wire.ErrProtocol)

// Pull brings back what the container has changed. Nothing is written before an answer has arrived whole. It returns
// the room that the changes which did not fit would take; they are asked for again by the next Pull.
func (m *Mirror) Pull(ctx context.Context) (held int64, err error) {
	var names []string
	for _, tree := range m.Trees {
		if name, _, _ := strings.Cut(tree.At, "/"); tree.Back && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for range maxRounds {
		a := &arrival{Mirror: m, room: m.room()}
		request := wire.Request{Op: wire.OpPull, Pull: wire.Pull{Folders: names, Room: a.room}}
		err := errors.Join(m.guest.Transfer(ctx, request, a.take), a.close())
		held = a.held
		if err != nil || held == 0 || a.count == 0 {
			return held, err
		}
	}
	return held, nil
}

// Grown returns the room that the trees have taken on the host since the start.
func (m *Mirror) Grown() int64 { return m.grown }

// room is what the limit leaves, and never more than half of what the disk has free.
func (m *Mirror) room() int64 {
	var disk unix.Statfs_t
	if unix.Statfs(filepath.Dir(m.Staging), &disk) != nil {
		return 0
	}
	room := int64(disk.Bavail*uint64(disk.Bsize)) / 2
	if m.Limit > 0 {
		room = min(room, max(m.Limit-m.grown, 0))
	}
	return room
}

// arrival is one answer of the guest's.
type arrival struct {
	*Mirror
	room, held int64
	// count and text are the answer's entries, and the bytes of their paths and texts.
	count, text int
	// reports counts its EntryTooDeep.
	reports int
	changes []change
	// staging holds the files and links that have arrived, and what they replace. It is nil until it is needed.
	staging *nofollow.Dir
	staged  int
	open    folders
}

// change is an entry that is to be written.
type change struct {
	wire.Entry
	// staged is the name of a file or link in the staging folder.
	staged string
}

func (a *arrival) take(t *wire.Transfer) error {
	for {
		e, err := t.Receive()
		if err != nil {
			return err
		}
		if e.Kind == wire.EntryEnd {
			a.held = e.Size
			if err := guestError(e); err != nil || a.count == 0 {
				return err
			}
			break
		}
		if e.Kind == wire.EntryTooDeep {
			if a.reports++; a.reports > wire.MaxTooDeep {
				return errNoRoom
			}
			a.noteTooDeep(e.Path)
			continue
		}
		if err := a.stage(t, e); err != nil {
			return err
		}
	}
	if err := a.write(); err != nil {
		return fmt.Errorf("write its changes on this machine: %w", err)
	}
	return t.Send(wire.Entry{Kind: wire.EntryEnd})
}

func (a *arrival) stage(t *wire.Transfer, e wire.Entry) (err error) {
	a.count++
	a.text += len(e.Path) + len(e.Text)
	a.room -= e.Cost()
	if a.count > wire.MaxEntries || a.text > wire.MaxEntryText || a.room < 0 {
		return errNoRoom
	}
	c, whole := change{Entry: e}, true
	if c.staged, err = a.newName(); err != nil {
		return err
	}
	if e.Kind == wire.EntryLink {
		err = a.staging.Symlink(e.Text, c.staged)
	}
	if e.Kind == wire.EntryFile {
		whole, err = a.stageFile(t, c)
	}
	// A tree is like a mount point: a container can neither remove nor replace it, or a folder above it.
	tree, rel := a.locate(e.Path)
	isPinned := rel == "" || e.Kind != wire.EntryFolder && a.holdsTree(e.Path)
	if whole && tree != nil && tree.Back && !isPinned {
		a.changes = append(a.changes, c)
	}
	return err
}

// newName returns a name that is free in the staging folder.
func (a *arrival) newName() (name string, err error) {
	if a.staging == nil {
		if err := errors.Join(nofollow.RemoveAll(a.Staging), os.Mkdir(a.Staging, 0o700)); err != nil {
			return "", err
		}
		if a.staging, err = nofollow.Own(a.Staging); err != nil {
			return "", err
		}
	}
	a.staged++
	return strconv.Itoa(a.staged), nil
}

func (a *arrival) stageFile(t *wire.Transfer, c change) (whole bool, err error) {
	file, err := a.staging.Create(c.staged, 0o600)
	if err != nil {
		return false, err
	}
	whole, err = t.ReceiveFile(c.Entry, file)
	return whole, errors.Join(err, file.Chmod(c.Perm), file.Close(), a.staging.SetMtime(c.staged, time.Unix(0, c.Mtime)))
}

// write removes last, so that a host that dies meanwhile has lost no file that was only moved. Only a name that has
// been respelled goes first.
func (a *arrival) write() error {
	respelled, written, gone := sortOut(a.changes)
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
	if a.room -= folder.Cost(); a.room < 0 {
		return nil, "", errNoRoom
	}
	if err := a.put(change{Entry: folder}); err != nil {
		return nil, "", err
	}
	return a.open.parent(tree, rel)
}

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
		if err := a.takeOut(parent, name); err != nil {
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
		a.level[c.Path] = steady(st)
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
	defer delete(a.level, c.Path)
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
	} else if err != nil {
		return err
	}
	if a.isOtherSpelling(tree, c.Path, parent) {
		return nil
	}
	a.grown -= cost(old)
	return a.takeOut(parent, name)
}

// takeOut moves a file or a whole folder to the staging folder, with which it goes.
func (a *arrival) takeOut(parent *nofollow.Dir, name string) error {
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

func (a *arrival) close() error {
	a.open.close()
	if a.staging == nil {
		return nil
	}
	a.staging.Close()
	return nofollow.RemoveAll(a.Staging)
}
