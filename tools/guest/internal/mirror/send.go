//go:build linux

package mirror

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
)

// Send gives the host what has changed. That counts as known only once the host has said that it has it.
func (m *Mirror) Send(t *wire.Transfer, pull wire.Pull) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.scan(pull.Folders)
	tooDeep := slices.Sorted(maps.Keys(s.tooDeep))
	for _, folder := range tooDeep[:min(len(tooDeep), wire.MaxTooDeep)] {
		if err := t.Send(wire.Entry{Kind: wire.EntryTooDeep, Path: folder}); err != nil {
			return err
		}
	}
	changes, newest := m.changes(s, pull.Folders)
	changes, held := fit(changes, pull.Room)
	awaitClockPast(newest)
	sent := make(map[string]stamp, len(changes))
	for _, e := range changes {
		if err := m.sendOne(t, e, sent); err != nil {
			return err
		}
	}
	if err := t.Send(wire.Entry{Kind: wire.EntryEnd, Size: held}); err != nil {
		return err
	}
	if len(sent) == 0 {
		return nil // The host confirms only an answer that holds changes.
	}
	if _, err := t.Receive(); err != nil {
		return err
	}
	for path, st := range sent {
		m.known[path] = st
		if st.kind == wire.EntryGone {
			delete(m.known, path)
		}
	}
	return nil
}

// awaitClockPast waits until a further write would give a file a later stamp than this time, but no longer than a tick
// of the kernel's clock can take.
func awaitClockPast(newest int64) {
	const longestTick = 12 // milliseconds, with some to spare
	for range longestTick {
		if fileClock() > newest {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// changes returns an entry for each path that is not as the host has it, and the time of the latest change.
func (m *Mirror) changes(s *scan, folders []string) (changes []wire.Entry, newest int64) {
	for path, st := range s.found {
		if m.known[path] != st {
			changes = append(changes, st.entry(path))
			newest = max(newest, st.ctime)
		}
	}
	for path := range m.known {
		if _, exists := s.found[path]; exists {
			continue
		}
		folder, _, isInside := strings.Cut(path, "/")
		holds := func(unreadable string) bool { return strings.HasPrefix(path, unreadable) }
		if isInside && slices.Contains(folders, folder) && !slices.ContainsFunc(s.unreadable, holds) {
			changes = append(changes, wire.Entry{Kind: wire.EntryGone, Path: path})
		}
	}
	return changes, newest
}

// fit returns the changes that one answer has room for, each after its folder, and the room that the others would
// take. The smallest go first, so that a huge file does not hold up an edit.
func fit(changes []wire.Entry, room int64) (fitting []wire.Entry, held int64) {
	byPath := func(a, b wire.Entry) int { return strings.Compare(a.Path, b.Path) }
	rank := func(e wire.Entry) int64 {
		if e.Kind == wire.EntryFolder {
			return -1
		}
		return e.Cost()
	}
	slices.SortFunc(changes, func(a, b wire.Entry) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), byPath(a, b)) })
	text := 0
	for _, e := range changes {
		text += len(e.Path)
		if e.Kind == wire.EntryLink {
			text += wire.MaxLink
		}
		if e.Cost() > room || len(fitting) == wire.MaxEntries || text > wire.MaxEntryText {
			const maxHeld = 1 << 60 // the largest size that an entry may have
			// A deletion costs nothing, but the host must still hear that something was held back.
			held = min(held+max(e.Cost(), 1), maxHeld)
			continue
		}
		room -= e.Cost()
		fitting = append(fitting, e)
	}
	slices.SortFunc(fitting, byPath)
	return fitting, held
}

// sendOne notes in sent what the host then has. A path that has changed its kind meanwhile is left for the next look.
func (m *Mirror) sendOne(t *wire.Transfer, e wire.Entry, sent map[string]stamp) error {
	if e.Kind == wire.EntryFile {
		return m.sendFile(t, e, sent)
	}
	st := stamp{kind: e.Kind, perm: e.Perm}
	if e.Kind == wire.EntryLink {
		var err error
		st, err = lstat(m.path(e.Path))
		if err == nil {
			e.Text, err = os.Readlink(m.path(e.Path))
		}
		if err != nil {
			return nil //nolint:nilerr // It is no link any more.
		}
	}
	sent[e.Path] = st
	return t.Send(e)
}

func (m *Mirror) sendFile(t *wire.Transfer, planned wire.Entry, sent map[string]stamp) error {
	now := fileClock()
	file, st, err := openFile(m.path(planned.Path))
	if err != nil {
		return nil //nolint:nilerr // It is no file any more.
	}
	defer file.Close()
	e := st.entry(planned.Path)
	// A file that has grown gets only the room that was set aside for it.
	e.Size = min(e.Size, planned.Size)
	whole, err := t.SendFile(e, file)
	if !whole || e.Size != st.size || st.ctime >= now {
		st.ctime = 0 // No file has this stamp, so it goes again.
	}
	sent[e.Path] = st
	return err
}
