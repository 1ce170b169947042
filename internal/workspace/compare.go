package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/gitignore"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

// comparison finds how a tree differs from its baseline: the private copy, or in live mode the user's folder.
type comparison struct {
	*store
	guard   *guard
	root    *entry
	top     *nofollow.Dir
	out     *Changes
	omitted func() map[string]role
	// whole lists the private copy with its places.
	whole func() (*nofollow.Node, error)
}

// scope is what a folder hands down to its files. A file that existed was judged when the session was given it. A
// new one is ignored if the user's rules or the session's say so: a session can leave its own files out, but can
// neither hide a change to the user's nor bring in what the user ignores.
type scope struct {
	rel           string
	node          *nofollow.Node
	before, after *gitignore.Rules
	// ignoredAt is the folder, this or one above, that is ignored.
	ignoredAt string
}

// run scans the tree, and adds every difference to c.out.
func (c *comparison) run(ctx context.Context) (err error) {
	if c.state.Copy {
		c.top, err = nofollow.Own(c.path(copyDir))
	} else {
		c.top, err = nofollow.Open(c.state.Root)
	}
	if err != nil {
		return err
	}
	defer c.top.Close()
	c.omitted = sync.OnceValue(c.root.omitted)
	c.whole = sync.OnceValues(func() (*nofollow.Node, error) { return c.top.Scan(ctx, nil) })
	node, err := c.top.Scan(ctx, c.enters)
	if err != nil {
		return err
	}
	if c.state.Copy {
		if c.out.base, err = c.openContent(); err != nil {
			return err
		}
	}
	ignore := outerIgnore(c.state.Outer)
	if err := c.folder(ctx, c.root, node, scope{before: ignore, after: ignore}); err != nil {
		return err
	}
	return c.holdBack(ctx, node)
}

// enters reports whether the scan lists the folder rel.
func (c *comparison) enters(rel string) bool {
	if c.state.Copy {
		return !c.state.staysUnlisted(rel)
	}
	e := c.root.find(rel)
	if e == nil {
		// A git folder that the session has made is searched, like a shared one, for files that git would run.
		return entersGit(rel, true)
	}
	return e.given() && entersGit(rel, c.state.Policy.Git == profiles.GitShared)
}

// omitted returns the folded paths that the session was not given.
func (e *entry) omitted() map[string]role {
	paths := map[string]role{}
	e.walk("", func(rel string, e *entry) {
		if !e.given() {
			paths[pattern.Fold(rel)] = e.role
		}
	})
	return paths
}

const (
	replacesHidden = "it would replace a hidden file"
	reasonGitsOwn  = "git's own files are never applied"
)

// whyBarred says why nothing may ever be applied at rel, or "".
func whyBarred(omitted map[string]role, rel string) string {
	for at := pattern.Fold(rel); at != ""; at, _ = nofollow.Split(at) {
		role := omitted[at]
		switch {
		case role == gitFolder || isGit(at):
			return reasonGitsOwn
		case role == hidden:
			return replacesHidden
		case role == leftOut:
			return "it would replace something that the session was not given"
		}
	}
	return ""
}

// folder compares one folder. Either side may be nil.
func (c *comparison) folder(ctx context.Context, old *entry, node *nofollow.Node, at scope) error {
	at.node = node
	if at.ignoredAt == "" {
		if old != nil {
			at.before = at.before.Within(at.rel, old.rules, ignoreLimit)
		}
		if node.Kid(".gitignore") != nil {
			at.after = at.after.Within(at.rel, readRules(c.top, at.rel), ignoreLimit)
		}
	}
	var olds []*entry
	var nodes []*nofollow.Node
	if old != nil {
		olds = old.kids
	}
	if node != nil {
		nodes = node.Kids
	}
	// Both lists are sorted by name. Each turn takes the next name, from one of them or from both.
	for len(olds)+len(nodes) > 0 {
		var e *entry
		var n *nofollow.Node
		if len(olds) > 0 && (len(nodes) == 0 || olds[0].name <= nodes[0].Name) {
			e, olds = olds[0], olds[1:]
		}
		if len(nodes) > 0 && (e == nil || e.name == nodes[0].Name) {
			n, nodes = nodes[0], nodes[1:]
		}
		if e != nil && e.gone && c.isDormant(e, nofollow.Join(at.rel, e.name)) {
			c.out.dormant = true
			e = nil
		}
		if e == nil && n == nil {
			continue
		}
		if e.isFile() && n != nil && c.unchanged(e, n, at) {
			continue
		}
		if err := cmp.Or(ctx.Err(), c.item(ctx, e, n, at)); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) unchanged(e *entry, n *nofollow.Node, at scope) bool {
	if !c.state.Copy {
		return e.user.Stat == n.Stat
	}
	return e.copy.vouches(n.Stat) || e.untouched(c.out.base, c.top, nofollow.Join(at.rel, e.name), n.Stat)
}

// item compares one path that is not an unchanged file. Either side may be nil.
func (c *comparison) item(ctx context.Context, old *entry, node *nofollow.Node, outer scope) error {
	at := outer
	if old != nil {
		at.rel = nofollow.Join(outer.rel, old.name)
	} else {
		at.rel = nofollow.Join(outer.rel, node.Name)
	}
	isDir := node != nil && node.Mode.IsDir()
	if old != nil && !old.given() {
		if node == nil {
			return nil
		}
		// In live mode a mask kept the container from this path, unless it is a symlink, which cannot be masked.
		linkChanged := old.user.IsLink() && old.user.Stat != node.Stat
		if !c.state.Copy && !linkChanged {
			return nil
		}
		old = nil
	}
	if old == nil && slices.Contains(c.state.Placed, at.rel) && len(node.Kids) == 0 {
		return nil // We put it there, for a mount.
	}
	if at.ignoredAt == "" && node != nil && (outer.before.Ignores(at.rel, isDir) || outer.after.Ignores(at.rel, isDir)) {
		at.ignoredAt = at.rel
	}
	if old == nil && c.state.isPlace(at) {
		c.out.folders = true // It is no change, but the copy must stay.
		return nil
	}
	if isDir && c.state.Copy && c.state.staysUnlisted(at.rel) {
		// The rules no longer ignore this place, so its files count.
		whole, err := c.whole()
		if err != nil {
			return err
		}
		if listed := whole.Find(at.rel); listed != nil && listed.Mode.IsDir() {
			node = listed
		}
	}
	if c.state.Copy && old == nil && at.ignoredAt == "" {
		if why := whyBarred(c.omitted(), at.rel); why != "" {
			return c.withhold(at.rel, why)
		}
	}
	if isDir && node.Err != nil {
		if !c.state.Copy {
			c.out.Files = append(c.out.Files, Change{Path: at.rel, Kind: kindOf(old != nil, true), Risk: "a folder that cannot be checked"})
			return nil
		}
		return c.withhold(at.rel, fault.WithoutPath(node.Err).Error())
	}
	return c.fileAndFolder(ctx, old, node, at)
}

// fileAndFolder compares a path once as a file and once as a folder, since one may have replaced the other.
func (c *comparison) fileAndFolder(ctx context.Context, old *entry, node *nofollow.Node, at scope) error {
	var oldFile, oldDir *entry
	if old.isDir() {
		oldDir = old
	} else {
		oldFile = old
	}
	var file, dir *nofollow.Node
	if node != nil && node.Mode.IsDir() {
		dir = node
	} else {
		file = node
	}
	if oldFile != nil || file != nil {
		if err := c.file(oldFile, file, at); err != nil {
			return err
		}
	}
	if oldDir == nil && dir == nil {
		return nil
	}
	if oldDir == nil || dir == nil {
		c.out.folders = true
	}
	return c.folder(ctx, oldDir, dir, at)
}

// withhold notes a change that is not applied. It always returns nil, so that a caller can end with it.
func (c *comparison) withhold(rel, reason string) error {
	c.out.Withheld = append(c.out.Withheld, Withheld{rel, reason})
	return nil
}

// maxIgnoredIn is how many paths Changes.IgnoredIn names.
const maxIgnoredIn = 5

// ignore counts a changed file that is ignored, at or beneath place.
func (c *comparison) ignore(place string) {
	c.out.Ignored++
	if len(c.out.IgnoredIn) < maxIgnoredIn && !slices.Contains(c.out.IgnoredIn, place) {
		c.out.IgnoredIn = append(c.out.IgnoredIn, place)
	}
}

// file notes a file that was added, changed or deleted. at.node is its folder.
func (c *comparison) file(old *entry, node *nofollow.Node, at scope) error {
	change := Change{Path: at.rel, Kind: kindOf(old != nil, node != nil), old: old.version(c.out.base)}
	isIgnored := old == nil && at.ignoredAt != "" || old != nil && old.role == ignored
	switch {
	case !c.state.Copy:
		return c.liveFile(change, node, at, isIgnored)
	case isIgnored && node != nil && c.isNamed(at):
		return c.namedFile(old, node, at)
	case isIgnored:
		c.ignore(cmp.Or(at.ignoredAt, at.rel))
		return nil
	case c.state.hides(at.rel):
		return c.withhold(at.rel, replacesHidden)
	case node != nil && node.IsSpecial():
		return c.withhold(at.rel, nofollow.ErrSpecial.Error())
	case old != nil && !old.content.Kept, node != nil && node.Size > maxFile:
		return c.withhold(at.rel, reasonTooLarge)
	}
	if node != nil {
		err := c.addToSnapshot(&change, maxFile)
		switch {
		case errors.Is(err, errChanging), errors.Is(err, errFull):
			return c.withhold(at.rel, err.Error())
		case err != nil:
			return err
		case old != nil && change.new.equal(change.old):
			return nil
		}
	}
	change.Risk = c.guard.fileRisk(at.rel, change.new, func(name string) bool { return at.node.Kid(name) != nil })
	turnsBinary, err := change.turnsBinary()
	if turnsBinary {
		change.Risk = cmp.Or(change.Risk, riskBinary)
	}
	c.out.Files = append(c.out.Files, change)
	return err
}

// liveFile names a risky file even if it is ignored, since it is in the user's folder already.
func (c *comparison) liveFile(change Change, node *nofollow.Node, at scope, isIgnored bool) error {
	folded := pattern.Fold(at.rel)
	rest, inGitFolder := inGit(folded)
	// In a git folder, only a file that makes git run something counts, and the HEAD of a new repository.
	isNewHead := rest == "head" && change.Kind == Added
	matters := node != nil && (steersGit(rest) || isNewHead)
	if inGitFolder && !matters {
		return nil
	}
	if node != nil {
		// Only the risk of a symlink or of a HEAD file depends on its content.
		if _, name := nofollow.Split(folded); node.IsLink() || name == "head" {
			_ = c.addToSnapshot(&change, nofollow.MaxPath) // One that has gone again is judged by its name.
		} else {
			change.new.mode = git.Mode(node.Mode)
		}
		change.Risk = c.guard.fileRisk(at.rel, change.new, func(name string) bool { return at.node.Kid(name) != nil })
		if node.Mode&0o111 != 0 && c.top.IsSetID(at.rel) {
			change.Risk = cmp.Or(change.Risk, riskSetID)
		}
	}
	if isIgnored && change.Risk == "" {
		c.ignore(cmp.Or(at.ignoredAt, at.rel))
	} else {
		c.out.Files = append(c.out.Files, change)
	}
	return nil
}

var reasonTooLarge = fmt.Sprintf("larger than %d MiB", maxFile>>20)

// Why a file is not in a snapshot.
var (
	errChanging = errors.New("it changed while it was being read")
	errFull     = fmt.Errorf("the other changes already come to %d GiB", maxTotal>>30)
)

// addToSnapshot reads up to limit bytes of the changed file into the snapshot.
func (c *comparison) addToSnapshot(change *Change, limit int64) error {
	content, st, err := c.top.Content(change.Path)
	switch {
	case nofollow.IsMissing(err), errors.Is(err, nofollow.ErrSpecial), errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrInvalid):
		return errChanging
	case err != nil:
		return err
	}
	defer content.Close()
	if c.out.snapshot == nil {
		if c.out.snapshot, err = c.tempPack(); err != nil {
			return err
		}
	}
	if c.state.Copy && st.Size > limit {
		return errChanging
	}
	if c.out.snapshot.end.Load()+min(st.Size, limit) > maxTotal {
		return errFull
	}
	change.private = st.IsPrivate()
	change.new = version{mode: git.Mode(st.Mode), pack: c.out.snapshot}
	change.new.at, change.sum, err = c.out.snapshot.addFrom(content, min(st.Size, limit))
	return err
}
