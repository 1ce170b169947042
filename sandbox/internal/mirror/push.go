package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"syscall"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/wire"
)

// item is a path of a tree, as the host has it.
type item struct {
	tree *Tree
	rel  string
	nofollow.Stat
}

func (i item) path() string { return nofollow.Join(i.tree.At, i.rel) }

// entry leaves a folder usable by its owner, as a private copy does.
func (i item) entry() wire.Entry {
	switch {
	case i.Mode.IsDir():
		return wire.Entry{Kind: wire.EntryFolder, Path: i.path(), Perm: i.Mode.Perm() | 0o700}
	case i.IsLink():
		return wire.Entry{Kind: wire.EntryLink, Path: i.path()}
	default:
		return wire.Entry{Kind: wire.EntryFile, Path: i.path(), Perm: i.Mode.Perm(), Size: i.Size, Mtime: i.Mtime}
	}
}

// comparableStat leaves out of a folder's Stat what changes with the files in it.
func comparableStat(st nofollow.Stat) nofollow.Stat {
	if st.Mode.IsDir() {
		return nofollow.Stat{Mode: st.Mode | 0o700}
	}
	return st
}

// list returns the paths of all trees, or of the shared ones, each after its folder.
func (m *Mirror) list(ctx context.Context, onlyShared bool) (items []item, err error) {
	var open folders
	defer open.close()
	for i := range m.Trees {
		tree := &m.Trees[i]
		if onlyShared && !tree.Shared {
			continue
		}
		top, err := scanTree(ctx, tree, &open)
		if err != nil {
			return nil, err
		}
		add := func(rel string, node *nofollow.Node) bool {
			found := item{tree: tree, rel: rel, Stat: comparableStat(node.Stat)}
			holder, _ := m.locate(found.path())
			if holder != tree || node.IsSpecial() {
				return false
			}
			if !wire.ValidEntryPath(found.path()) {
				folder, _ := nofollow.Split(found.path())
				m.noteTooDeep(wire.TooDeep(folder))
				return false
			}
			items = append(items, found)
			return true
		}
		add("", top)
		top.Walk("", add)
	}
	return items, nil
}

func scanTree(ctx context.Context, tree *Tree, open *folders) (*nofollow.Node, error) {
	parent, name, err := open.parent(tree, "")
	if err != nil {
		return nil, err
	}
	st, err := parent.Lstat(name)
	if err != nil || !st.Mode.IsDir() {
		return &nofollow.Node{Stat: st}, err
	}
	top, _, err := open.parent(tree, ".")
	if err != nil {
		return nil, err
	}
	node, err := top.Scan(ctx, nil)
	if err != nil {
		return nil, err
	}
	node.Stat = st
	return node, nil
}

// Sent is what a transfer to the container came to.
type Sent struct {
	Files int
	Bytes int64
}

// Fill makes the copies of a new container the same as the trees. It sends only what an earlier container has not left
// there, going by content, and removes the rest. It must come before any command.
func (m *Mirror) Fill(ctx context.Context) (Sent, error) {
	items, err := m.list(ctx, false)
	if err != nil {
		return Sent{}, err
	}
	missing := make(map[string]item, len(items))
	for _, found := range items {
		missing[found.path()] = found
	}
	var extra []string
	err = m.guest.Transfer(ctx, wire.Request{Op: wire.OpList}, func(t *wire.Transfer) (err error) {
		extra, err = compareListing(t, missing)
		return err
	})
	if err != nil {
		return Sent{}, err
	}
	isThere := func(found item) bool {
		_, isMissing := missing[found.path()]
		return !isMissing
	}
	sent, err := m.send(ctx, extra, slices.DeleteFunc(slices.Clone(items), isThere))
	m.noteSynced(items)
	return sent, err
}

// compareListing reads the guest's listing. It takes out of missing what the container has already, and returns the paths
// that it should not have.
func compareListing(t *wire.Transfer, missing map[string]item) (extra []string, err error) {
	var open folders
	defer open.close()
	buffer := make([]byte, 64<<10)
	// text counts the bytes of the paths in extra.
	text := 0
	for count := 0; count <= 2*nofollow.MaxNodes && text <= wire.MaxEntryText; count++ {
		there, err := t.Receive()
		if err != nil {
			return nil, err
		}
		if there.Kind == wire.EntryEnd {
			return extra, guestError(there)
		}
		ours, wanted := missing[there.Path]
		// A folder is listed before its files, and its removal takes them along.
		inExtraFolder := len(extra) > 0 && nofollow.Under(extra[len(extra)-1], there.Path)
		switch {
		case wanted && isSame(ours, there, &open, buffer):
			delete(missing, there.Path)
		case !wanted && !inExtraFolder:
			extra = append(extra, there.Path)
			text += len(there.Path)
		}
	}
	return nil, fmt.Errorf("%w: the listing does not end", wire.ErrProtocol)
}

// isSame reports whether the container has the same as the host. The Text of a listed entry is a link's target, or a
// file's checksum.
func isSame(ours item, there wire.Entry, open *folders, buffer []byte) bool {
	want := ours.entry()
	want.Text = there.Text
	if want != there {
		return false
	}
	if want.Kind == wire.EntryFolder {
		return true
	}
	parent, name, err := open.parent(ours.tree, ours.rel)
	if err != nil {
		return false
	}
	if want.Kind == wire.EntryLink {
		target, err := parent.Readlink(name)
		return err == nil && target == there.Text
	}
	file, _, err := parent.OpenFile(name)
	if err != nil {
		return false
	}
	defer file.Close()
	sum, err := wire.Sum(file, buffer)
	return err == nil && sum == there.Text
}

// Push sends what the host has changed in the shared trees. That replaces what the container did to the same paths.
func (m *Mirror) Push(ctx context.Context) error {
	items, err := m.list(ctx, true)
	if err != nil {
		return err
	}
	gone := maps.Clone(m.synced)
	var changed []item
	for _, found := range items {
		if m.synced[found.path()] != found.Stat {
			changed = append(changed, found)
		}
		delete(gone, found.path())
	}
	if len(changed) == 0 && len(gone) == 0 {
		return nil
	}
	if _, err := m.send(ctx, slices.Sorted(maps.Keys(gone)), changed); err != nil {
		return err
	}
	m.noteSynced(items)
	return nil
}

// noteSynced records that both sides now have these items, and no others.
func (m *Mirror) noteSynced(items []item) {
	clear(m.synced)
	for _, found := range items {
		if found.tree.Shared {
			m.synced[found.path()] = found.Stat
		}
	}
}

func (m *Mirror) send(ctx context.Context, gone []string, items []item) (sent Sent, err error) {
	err = m.guest.Transfer(ctx, wire.Request{Op: wire.OpPush}, func(t *wire.Transfer) error {
		// A guest that cannot write closes the stream, and its answer says why.
		if err := sendAll(t, gone, items, &sent); err != nil && !errors.Is(err, syscall.EPIPE) {
			return err
		}
		end, err := t.Receive()
		if err != nil {
			return err
		}
		return guestError(end)
	})
	return sent, err
}

func sendAll(t *wire.Transfer, gone []string, items []item, sent *Sent) error {
	for _, path := range gone {
		if err := t.Send(wire.Entry{Kind: wire.EntryGone, Path: path}); err != nil {
			return err
		}
	}
	var open folders
	defer open.close()
	for _, found := range items {
		err := sendOne(t, found, &open)
		// A folder that the user has mounted may change meanwhile, and may hold files that are not theirs to read.
		isOutOfReach := nofollow.IsMissing(err) || errors.Is(err, fs.ErrPermission)
		if err != nil && (found.tree.Back || !isOutOfReach) {
			return err
		}
		if err == nil && found.Mode.IsRegular() {
			sent.Files++
			sent.Bytes += found.Size
		}
	}
	return t.Send(wire.Entry{Kind: wire.EntryEnd})
}

func sendOne(t *wire.Transfer, found item, open *folders) error {
	e := found.entry()
	if e.Kind == wire.EntryFolder {
		return t.Send(e)
	}
	parent, name, err := open.parent(found.tree, found.rel)
	if err != nil {
		return err
	}
	if e.Kind == wire.EntryLink {
		if e.Text, err = parent.Readlink(name); err != nil {
			return err
		}
		return t.Send(e)
	}
	file, st, err := parent.OpenFile(name)
	if err != nil {
		return err
	}
	defer file.Close()
	e.Size = st.Size
	whole, err := t.SendFile(e, file)
	if err == nil && !whole {
		err = fmt.Errorf("%s could not be read to its end", file.Name())
	}
	return err
}
