// Package mirror keeps folders of the host in sync with their copies in a container that cannot mount them. It runs on
// the host and distrusts the guest: what comes back is bounded, lands only in the folders that the container could have
// written through a mount, and is written without following a link. It does not judge what the files hold.
package mirror

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/wire"
)

// Guest is the other side. Transfer sends a request, and has use exchange its entries.
type Guest interface {
	Transfer(ctx context.Context, request wire.Request, use func(*wire.Transfer) error) error
}

// Tree is a file or folder of the host that the container has a copy of.
type Tree struct {
	Source string
	// Target is where commands see the copy.
	Target string
	// At is the copy's place, relative to [wire.MirrorPath]. A tree inside another covers that one's path.
	At string
	// Back says that the copy's changes come back.
	Back bool
	// Shared says that the host, too, writes Source while the container runs.
	Shared bool
}

// Config says what is mirrored.
type Config struct {
	// Trees has outer ones first.
	Trees []Tree
	// Staging is a folder for this package alone, on the file system of the trees that come back. It need not exist.
	Staging string
	// Limit bounds the growth of those trees, unless it is zero.
	Limit int64
}

// Mirror is the trees of one container. Its methods must not be called at the same time, nor while anybody writes a Source.
type Mirror struct {
	Config
	guest Guest
	// synced has each path of the shared trees, as it was on the host when both sides last had the same.
	synced map[string]nofollow.Stat
	// grown is the room that the trees have taken since the start.
	grown int64
	// clashes has the paths that stay in the container, because the host's disk takes each for another: see spelling.go.
	clashes map[string]bool
	// newClash is one of them that nobody has been told of, relative to its tree.
	newClash string
	// tooDeep has the folders beneath which paths do not travel, as commands see them. TakeTooDeep has returned
	// the first toldTooDeep of them.
	tooDeep     []string
	toldTooDeep int
}

// New returns a mirror that has sent nothing yet.
func New(guest Guest, cfg Config) *Mirror {
	return &Mirror{Config: cfg, guest: guest, synced: map[string]nofollow.Stat{}, clashes: map[string]bool{}}
}

// locate returns the innermost tree that holds a path, and the way down from it.
func (m *Mirror) locate(path string) (tree *Tree, rel string) {
	for i := range m.Trees {
		if nofollow.Under(m.Trees[i].At, path) {
			tree = &m.Trees[i]
		}
	}
	if tree == nil {
		return nil, ""
	}
	return tree, strings.TrimPrefix(path[len(tree.At):], "/")
}

// holdsTree reports whether a path is a tree's place, or a folder above one.
func (m *Mirror) holdsTree(path string) bool {
	return slices.ContainsFunc(m.Trees, func(tree Tree) bool { return nofollow.Under(path, tree.At) })
}

// noteTooDeep remembers a few folders at most, whatever a guest says.
func (m *Mirror) noteTooDeep(path string) {
	tree, rel := m.locate(path)
	if tree == nil {
		return
	}
	folder := filepath.Join(tree.Target, rel)
	if len(m.tooDeep) < wire.MaxTooDeep && !slices.Contains(m.tooDeep, folder) {
		m.tooDeep = append(m.tooDeep, folder)
	}
}

// TakeTooDeep returns the folders beneath which paths have been left out, in either direction. It returns each once.
func (m *Mirror) TakeTooDeep() []string {
	untold := m.tooDeep[m.toldTooDeep:]
	m.toldTooDeep = len(m.tooDeep)
	return untold
}

// folders opens the folders of trees, and keeps the last one open, since a folder's files come one after another.
type folders struct {
	tree *Tree
	rel  string
	dir  *nofollow.Dir
}

// parent returns the folder that holds a path of a tree, and the path's name in it.
func (f *folders) parent(tree *Tree, rel string) (*nofollow.Dir, string, error) {
	source := tree.Source
	if rel == "" {
		// The tree's top lies in a folder that belongs to no tree, and that is not kept open.
		source, rel = filepath.Split(tree.Source)
		tree = nil
	}
	dir, name := nofollow.Split(rel)
	if tree != nil && f.tree == tree && f.rel == dir {
		return f.dir, name, nil
	}
	f.close()
	open := nofollow.Open
	if tree != nil && tree.Back {
		open = nofollow.Own
	}
	top, err := open(source)
	if err != nil {
		return nil, "", err
	}
	defer top.Close()
	if f.dir, err = top.Sub(dir); err != nil {
		return nil, "", err
	}
	f.tree, f.rel = tree, dir
	return f.dir, name, nil
}

func (f *folders) close() {
	f.dir.Close()
	*f = folders{}
}

// guestError returns the error that an EntryEnd tells of, if any.
func guestError(end wire.Entry) error {
	if end.Text == "" {
		return nil
	}
	return fmt.Errorf("in the container: %.500q", end.Text)
}
