package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// Conflict is a path where the folder is not as a change expects it.
type Conflict struct{ Path, Reason string }

// syncsAtOnce is how many files are synced side by side.
const syncsAtOnce = 32

// writer makes changes in a folder, each file atomically. Making them again does no harm.
type writer struct {
	top *nofollow.Dir
	// temp is the name under which a file is written. It is the same for every try, so that none is left behind.
	temp  string
	files []Change
	// keep, if set, reports whether a folder that has become empty should stay. Otherwise none does.
	keep func(rel string) bool
	// forUser is set by writeForUser.
	forUser bool
}

// conflicts changes nothing.
func (w writer) conflicts(ctx context.Context) (found []Conflict) {
	// A file is known by its inode, since the folder may spell its name in another case.
	leaving := map[nofollow.Stat]bool{}
	for _, f := range w.files {
		if st, err := w.top.Lstat(f.Path); err == nil && f.Kind == Deleted {
			leaving[st] = true
		}
	}
	for _, f := range w.files {
		if why := w.conflict(ctx, f, leaving); why != "" {
			found = append(found, Conflict{f.Path, why})
		}
	}
	return found
}

// conflict says why f cannot be made, or "". leaving has the files that are about to be deleted.
func (w writer) conflict(ctx context.Context, f Change, leaving map[nofollow.Stat]bool) string {
	st, err := w.top.Lstat(f.Path)
	switch {
	case err != nil && !nofollow.IsMissing(err):
		return fault.WithoutPath(err).Error()
	case f.Kind == Deleted && (err != nil || st.Mode.IsDir()):
		return ""
	case err != nil && f.Kind == Modified:
		return "you have deleted it"
	case err != nil:
		for dir := range foldersAbove(f.Path) {
			if st, err := w.top.Lstat(dir); err == nil && !st.Mode.IsDir() && !leaving[st] {
				return dir + " is not a folder"
			}
		}
		return ""
	case st.Mode.IsDir():
		if !w.emptied(ctx, f.Path, leaving) {
			return "a folder with files of yours is in its place"
		}
		return ""
	case f.old.isAt(w.top, f.Path), f.new.isAt(w.top, f.Path), f.Kind == Added && leaving[st]:
		return ""
	case f.Kind == Added:
		return "you have a file of that name"
	}
	return "you have changed it"
}

// emptied reports whether the folder rel holds no files but those that are leaving.
func (w writer) emptied(ctx context.Context, rel string, leaving map[nofollow.Stat]bool) bool {
	node, err := w.scan(ctx, rel)
	if err != nil {
		return false
	}
	empty := true
	node.Walk("", func(_ string, n *nofollow.Node) bool {
		empty = empty && (n.Mode.IsDir() && n.Err == nil || leaving[n.Stat])
		return empty
	})
	return empty
}

func (w writer) scan(ctx context.Context, rel string) (*nofollow.Node, error) {
	dir, err := w.top.Sub(rel)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Scan(ctx, nil)
}

// writeForUser is write for a folder of the user's own. A file that is neither the old version nor the new stops it,
// owners are kept, and what it returns is on the disk.
func (w writer) writeForUser(ctx context.Context) ([]Change, error) {
	w.forUser = true
	done, err := w.write(ctx)
	if failure := w.flush(done); failure != nil {
		return nil, errors.Join(err, failure)
	}
	return done, err
}

// write makes the deletions and then the rest, and returns the changes that it has made.
func (w writer) write(ctx context.Context) (done []Change, err error) {
	for _, deleting := range []bool{true, false} {
		for _, f := range w.files {
			if (f.Kind == Deleted) != deleting {
				continue
			}
			if err := ctx.Err(); err != nil {
				return done, err
			}
			if w.forUser && w.conflict(ctx, f, nil) != "" {
				return done, fmt.Errorf("%s changed while the files were being written", f.Path)
			}
			if deleting {
				err = w.delete(f.Path)
			} else {
				err = w.put(ctx, f)
			}
			if err != nil {
				return done, fmt.Errorf("write %s: %w", f.Path, fault.WithoutPath(err))
			}
			done = append(done, f)
		}
	}
	return done, nil
}

// delete removes a file, and the folders above it that this leaves empty.
func (w writer) delete(rel string) error {
	if st, err := w.top.Lstat(rel); err == nil && !st.Mode.IsDir() {
		if err := w.top.In(rel, (*nofollow.Dir).Unlink); err != nil {
			return err
		}
	}
	for dir := range foldersAbove(rel) {
		if w.keep != nil && w.keep(dir) {
			break
		}
		if err := w.top.In(dir, (*nofollow.Dir).Rmdir); err != nil && !nofollow.IsMissing(err) {
			break
		}
	}
	return nil
}

// put writes a file or symlink under the temporary name, and renames it into place.
func (w writer) put(ctx context.Context, f Change) error {
	dir, name := nofollow.Split(f.Path)
	parent, err := w.top.MakeSub(dir)
	if err != nil {
		return err
	}
	defer parent.Close()
	_ = parent.Unlink(w.temp)
	if f.new.isAt(parent, name) {
		return nil
	}
	st, err := parent.Lstat(name)
	existed := err == nil && st.Mode.IsRegular()
	if st.Mode.IsDir() {
		if err := w.removeFolders(ctx, f.Path); err != nil {
			return err
		}
	}
	if f.new.isLink() {
		err = parent.Symlink(f.new.start(nofollow.MaxPath), w.temp)
	} else {
		err = w.fill(parent, f, existed, st.Mode)
	}
	if errors.Is(err, errOtherOwner) {
		var written bool
		written, err = w.overwrite(parent, name, f)
		if written {
			return err
		}
	}
	if err == nil {
		err = parent.Rename(w.temp, parent, name)
	}
	if err != nil {
		_ = parent.Unlink(w.temp)
	}
	return err
}

// fill writes the temporary file. Of the session's permissions it takes only "executable" and "private".
func (w writer) fill(parent *nofollow.Dir, f Change, existed bool, perm fs.FileMode) error {
	switch {
	case existed:
		// It keeps the permissions that it has.
	case f.private:
		perm = 0o600
	default:
		perm = 0o666
	}
	perm = withExecutable(perm, f.new.mode == git.ModeExecutable)
	file, err := parent.Create(w.temp, perm)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, f.new.open(), f.new.at.Size)
	var inheritErr error
	if err == nil && existed && w.forUser {
		inheritErr = inherit(file, parent, path.Base(f.Path))
	}
	if err == nil && existed {
		err = file.Chmod(perm)
	}
	return cmp.Or(err, file.Close(), inheritErr)
}

// withExecutable makes perm executable for its owner and for all who may read, or for nobody. If the owner's bit is
// right already, perm stays as it is.
func withExecutable(perm fs.FileMode, executable bool) fs.FileMode {
	isExecutable := perm&0o100 != 0
	switch {
	case executable == isExecutable:
		return perm
	case executable:
		readers := perm & 0o444
		return perm | readers>>2 | 0o100
	default:
		return perm &^ 0o111
	}
}

// removeFolders removes a tree that holds only folders.
func (w writer) removeFolders(ctx context.Context, rel string) error {
	node, err := w.scan(ctx, rel)
	if err != nil {
		return err
	}
	folders := []string{rel}
	node.Walk(rel, func(rel string, _ *nofollow.Node) bool {
		folders = append(folders, rel)
		return true
	})
	for _, dir := range slices.Backward(folders) {
		if err := w.top.In(dir, (*nofollow.Dir).Rmdir); err != nil {
			return err
		}
	}
	return nil
}

// flush waits until written files and their folders are on the disk, since the session's copy of them may go next.
// Syncing many at once lets the file system commit them together.
func (w writer) flush(written []Change) error {
	var group errgroup.Group
	group.SetLimit(syncsAtOnce)
	folders := map[string]bool{}
	for _, f := range written {
		if f.new.exists() && !f.new.isLink() {
			group.Go(func() error { return w.top.SyncFile(f.Path) })
		}
		// This includes the top folder, "".
		for dir, _ := nofollow.Split(f.Path); !folders[dir]; dir, _ = nofollow.Split(dir) {
			folders[dir] = true
			group.Go(func() error { return w.top.SyncFolder(dir) })
		}
	}
	return group.Wait()
}
