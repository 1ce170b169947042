package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// heldDeletion is a deletion that is withheld, because the file's content lives on only in one that is left out.
type heldDeletion struct {
	Change
	survivor string
}

// holdBack withholds the deletions that are half of a move into what no apply brings. copied is the private copy.
func (c *comparison) holdBack(ctx context.Context, copied *nofollow.Node) (err error) {
	leavesOut := c.out.Ignored > 0 || len(c.out.Withheld) > 0 || len(c.state.Places) > 0
	if !c.state.Copy || !leavesOut {
		return nil
	}
	sizes, pending := map[int64]bool{}, map[string]bool{}
	for _, f := range c.out.Files {
		pending[f.Path] = true
		if f.Kind == Deleted && f.old.at.Size > 0 {
			sizes[f.old.at.Size] = true
		}
	}
	if len(sizes) == 0 {
		return nil
	}
	if len(c.state.Places) > 0 {
		if copied, err = c.whole(); err != nil {
			return err
		}
	}
	// The files that may have a deleted one's content: those that the folder has or will get, and the others.
	var arriving, leftOut []string
	copied.Walk("", func(rel string, n *nofollow.Node) bool {
		if n.Mode.IsDir() || !sizes[n.Size] {
			return true
		}
		e := c.root.find(rel)
		if pending[rel] || e.isFile() && e.untouched(c.out.base, c.top, rel, n.Stat) {
			arriving = append(arriving, rel)
		} else {
			leftOut = append(leftOut, rel)
		}
		return true
	})
	survivors := c.byContent(ctx, leftOut)
	if len(survivors) == 0 {
		return ctx.Err()
	}
	for sum := range c.byContent(ctx, arriving) {
		delete(survivors, sum)
	}
	c.out.Files = slices.DeleteFunc(c.out.Files, func(f Change) bool {
		if f.Kind != Deleted {
			return false
		}
		survivor, held := survivors[digestOf(f.old.open())]
		if held {
			c.out.held = append(c.out.held, heldDeletion{f, survivor})
			c.out.Withheld = append(c.out.Withheld, Withheld{f.Path,
				fmt.Sprintf("its deletion is held back, since its content lives on only in %s, which is left out; name it to apply it", git.Quote(survivor))})
		}
		return held
	})
	return ctx.Err()
}

// byContent returns one of these paths of the copy for each content that they have.
func (c *comparison) byContent(ctx context.Context, paths []string) map[digest]string {
	found := map[digest]string{}
	for _, rel := range paths {
		if ctx.Err() != nil {
			break
		}
		if content, _, err := c.top.Content(rel); err == nil {
			found[digestOf(io.LimitReader(content, MaxFile))] = rel
			content.Close()
		}
	}
	return found
}

// digestOf sums as much as can be read.
func digestOf(content io.Reader) digest {
	hash := sha256.New()
	_, _ = io.Copy(hash, content)
	return digest(hash.Sum(nil))
}

// cleanPath turns a path that the user gave into one as a Change has it.
func cleanPath(given string) string { return strings.TrimPrefix(path.Clean("/"+given), "/") }

// Include adds to a snapshot what it leaves out but the user has named: ignored files and folders, and deletions that
// are held back. A folder that has pending changes, or is not itself ignored, brings no ignored file.
func (w *Workspace) Include(ctx context.Context, changes *Changes, paths []string) error {
	var named []string
	for _, given := range paths {
		if _, err := changes.Select([]string{given}); err != nil {
			named = append(named, cleanPath(given))
		}
	}
	if len(named) == 0 || !changes.Pending {
		return nil
	}
	var more *Changes
	err := w.locked(ctx, func(s *store) (err error) {
		s.named = named
		more, err = s.changes(ctx)
		return err
	})
	if err != nil {
		return err
	}
	changes.more = append(changes.more, more)
	included := map[string]bool{}
	for _, f := range more.Files {
		if f.named {
			changes.Files, included[f.Path] = append(changes.Files, f), true
			changes.Ignored = max(changes.Ignored-1, 0)
		}
	}
	changes.held = slices.DeleteFunc(changes.held, func(held heldDeletion) bool {
		if !slices.Contains(named, held.Path) && !included[held.survivor] {
			return false
		}
		held.named = true
		changes.Files = append(changes.Files, held.Change)
		changes.Withheld = slices.DeleteFunc(changes.Withheld, func(w Withheld) bool { return w.Path == held.Path })
		return true
	})
	sortChanges(changes.Files)
	return nil
}

// isNamed reports whether the user has named the ignored file at at, or an ignored folder that holds it.
func (c *comparison) isNamed(at scope) bool {
	ignoredAt := cmp.Or(at.ignoredAt, at.rel)
	return slices.ContainsFunc(c.named, func(name string) bool { return nofollow.Under(name, at.rel) && nofollow.Under(ignoredAt, name) })
}

// namedFile notes an ignored file as if it were an ordinary one.
func (c *comparison) namedFile(old *entry, node *nofollow.Node, at scope) error {
	if why := barred(c.omitted(), at.rel); why != "" {
		return c.withhold(at.rel, why)
	}
	old, err := c.asOrdinary(old, at.rel)
	if err != nil {
		return err
	}
	at.ignoredAt = ""
	before := len(c.out.Files)
	err = c.file(old, node, at)
	if len(c.out.Files) > before {
		c.out.Files[before].named = true
	}
	return err
}

// asOrdinary gives an ignored entry its content, from the user's file. If they have changed that, the session's counts
// as a new file, which conflicts with theirs.
func (c *comparison) asOrdinary(old *entry, rel string) (*entry, error) {
	if old == nil {
		return nil, nil
	}
	folder, err := nofollow.Open(c.state.Root)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if st, err := folder.Lstat(rel); err != nil || st != old.user.Stat {
		return nil, nil
	}
	users, err := c.out.base.addVersion(folder, rel, MaxFile)
	return &entry{name: old.name, user: old.user, content: users.at}, err
}
