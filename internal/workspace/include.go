package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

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
			changes.Files = append(changes.Files, f)
			included[f.Path] = true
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
	if why := whyBarred(c.omitted(), at.rel); why != "" {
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
	users, err := c.out.base.addVersion(folder, rel, maxFile)
	return &entry{name: old.name, user: old.user, content: users.at}, err
}
