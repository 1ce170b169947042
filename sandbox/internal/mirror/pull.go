package mirror

import (
	"context"
	"errors"
	"fmt"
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
		name, _, _ := strings.Cut(tree.At, "/")
		if tree.Back && !slices.Contains(names, name) {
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
	// room is how many more bytes may arrive.
	room int64
	// held is the room that the changes would take which the guest kept back, because they did not fit.
	held int64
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

// take stages a whole answer, writes it, and then tells the guest that it has arrived.
func (a *arrival) take(t *wire.Transfer) error {
	if err := a.stageAll(t); err != nil {
		return err
	}
	if a.count == 0 {
		return nil
	}
	if err := a.write(); err != nil {
		return fmt.Errorf("write its changes on this machine: %w", err)
	}
	return t.Send(wire.Entry{Kind: wire.EntryEnd})
}

// stageAll reads an answer to its end.
func (a *arrival) stageAll(t *wire.Transfer) error {
	for {
		e, err := t.Receive()
		if err != nil {
			return err
		}
		switch e.Kind {
		case wire.EntryEnd:
			a.held = e.Size
			return guestError(e)
		case wire.EntryTooDeep:
			a.reports++
			if a.reports > wire.MaxTooDeep {
				return errNoRoom
			}
			a.noteTooDeep(e.Path)
		default:
			if err := a.stage(t, e); err != nil {
				return err
			}
		}
	}
}

// stage puts an entry's content into the staging folder. It adds the entry to the changes only if the container could
// have made that change through a mount.
func (a *arrival) stage(t *wire.Transfer, e wire.Entry) (err error) {
	a.count++
	a.text += len(e.Path) + len(e.Text)
	a.room -= e.Cost()
	if a.count > wire.MaxEntries || a.text > wire.MaxEntryText || a.room < 0 {
		return errNoRoom
	}
	c := change{Entry: e}
	if c.staged, err = a.newName(); err != nil {
		return err
	}
	whole := true
	switch e.Kind {
	case wire.EntryLink:
		err = a.staging.Symlink(e.Text, c.staged)
	case wire.EntryFile:
		whole, err = a.stageFile(t, c)
	}
	// A tree is like a mount point: a container can neither remove nor replace it, or a folder above it.
	tree, rel := a.locate(e.Path)
	isPinned := rel == "" || (e.Kind != wire.EntryFolder && a.holdsTree(e.Path))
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

func (a *arrival) close() error {
	a.open.close()
	if a.staging == nil {
		return nil
	}
	a.staging.Close()
	return nofollow.RemoveAll(a.Staging)
}
