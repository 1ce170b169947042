package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Move is a reference's step from Old, which is "" for a new one, to New.
type Move struct {
	Ref, Old, New string
	// Checkout is set for the current branch. It writes the files, once it is known that the index can follow.
	Checkout func() error
	// Who goes into the reflog.
	Who Config
	// EndsMerge says that New is the outcome of the merge that the working tree is in the middle of.
	EndsMerge bool
}

// Deliver adds the import's objects to the repository and moves a reference, under git's own locks. If it is cut
// short, even by kill -9, it can be called again.
func (im *Import) Deliver(ctx context.Context, m Move) error {
	repoLock, err := im.repo.lockRepository(ctx)
	if err != nil {
		return err
	}
	defer hostfs.Release(repoLock)
	ref, err := lock(im.repo.Common, m.Ref)
	if err != nil {
		return err
	}
	defer ref.release()
	refs, err := im.repo.Refs(ctx)
	if err != nil {
		return err
	}
	isCurrent, wasCurrent := refs.Branch == m.Ref, m.Checkout != nil
	if refs.IDs[m.Ref] != m.Old || isCurrent != wasCurrent {
		return fmt.Errorf("%s has just been moved or checked out", m.Ref)
	}
	if err := im.install(); err != nil {
		return fmt.Errorf("add the commits to the repository: %w", err)
	}
	if m.Checkout != nil {
		if err := im.advanceIndex(ctx, m); err != nil {
			return err
		}
		m.log(im.repo.Dir, "HEAD")
	}
	m.log(im.repo.Common, m.Ref)
	if err := ref.replace(strings.NewReader(m.New + "\n")); err != nil || !m.EndsMerge {
		return err
	}
	return im.repo.forgetMerge()
}

// advanceIndex makes the index for the new commit in the scratch folder, has the files written, and then puts that index
// in place. Git's lock on the index is held throughout.
func (im *Import) advanceIndex(ctx context.Context, m Move) error {
	held, err := lock(im.repo.Dir, "index")
	if err != nil {
		return err
	}
	defer held.release()
	info, _ := os.Lstat(filepath.Join(im.repo.Dir, "index"))
	data, err := im.repo.indexSkipping(ctx, nil)
	if err != nil {
		return err
	}
	name := im.git.path("index")
	if data != nil {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			return err
		}
	}
	if m.EndsMerge {
		err = im.stageMergeResult(ctx, m)
	} else {
		_, err = im.git.run(ctx, nil, "read-tree", "-m", "-i", im.orEmpty(m.Old), m.New)
	}
	if err != nil {
		return fault.New(fault.Failed, fmt.Errorf("your staged changes are in the way: %w", err), "Unstage them, or name a new branch.")
	}
	next, err := os.Open(name)
	if err != nil {
		return err
	}
	defer next.Close()
	if err := m.Checkout(); err != nil {
		return err
	}
	if err := held.replace(next); err != nil || info == nil {
		return err
	}
	// As in Borrow, the index keeps its age.
	return held.dir.SetMtime("index", info.ModTime())
}

// install copies the import's pack, and then its index, which is what makes git see it.
func (im *Import) install() error {
	for _, ext := range []string{"pack", "idx"} {
		names, _ := fs.Glob(os.DirFS(string(im.git)), "objects/pack/pack-*."+ext)
		for _, name := range names {
			if err := im.installFile(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// installFile copies one file of the import to the same place in the repository.
func (im *Import) installFile(name string) error {
	src, err := os.Open(im.git.path(name))
	if err != nil {
		return err
	}
	defer src.Close()
	// Git never locks a pack, so any lock here is left from an earlier try.
	_ = inFolder(im.repo.Common, func(d *nofollow.Dir) error { return d.In(name+".lock", (*nofollow.Dir).Unlink) })
	held, err := lock(im.repo.Common, name)
	if err != nil {
		return err
	}
	defer held.release()
	return held.replace(src)
}

// inFolder calls f with dir open.
func inFolder(dir string, f func(*nofollow.Dir) error) error {
	d, err := nofollow.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	return f(d)
}

// log adds to a reflog. Git does without one that cannot be written, and so do we.
func (m Move) log(gitDir, ref string) {
	_ = inFolder(gitDir, func(top *nofollow.Dir) error {
		dir, name := nofollow.Split("logs/" + ref)
		logs, err := top.MakeSub(dir)
		if err != nil {
			return err
		}
		defer logs.Close()
		file, err := logs.Append(name)
		if err != nil {
			return err
		}
		clean := strings.NewReplacer("\n", "", "<", "", ">", "")
		user := clean.Replace(cmp.Or(m.Who.Get("user.name"), "sandbox"))
		email := clean.Replace(m.Who.Get("user.email"))
		old := cmp.Or(m.Old, strings.Repeat("0", len(m.New)))
		now := time.Now()
		_, err = fmt.Fprintf(file, "%s %s %s <%s> %d %s\tsandbox apply\n", old, m.New, user, email, now.Unix(), now.Format("-0700"))
		return errors.Join(err, file.Close())
	})
}
