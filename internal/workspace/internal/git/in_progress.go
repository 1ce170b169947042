package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// mergeFiles are where git keeps a merge that has stopped. While the last exists, the merge is not over.
func mergeFiles() []string { return []string{"AUTO_MERGE", "MERGE_MODE", "MERGE_MSG", "MERGE_HEAD"} }

// inProgressFiles are the files that give the next commit its other parents, its author or its message.
func inProgressFiles() []string {
	return append(mergeFiles(), "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD")
}

// Merging returns the commits that r's working tree is in the middle of merging.
func (r *Repo) Merging() []string {
	return slices.DeleteFunc(strings.Fields(read(r.Dir, "MERGE_HEAD")), func(id string) bool { return !validID(id) })
}

func (r *Repo) forgetMerge() error {
	return inFolder(r.Dir, func(d *nofollow.Dir) error {
		for _, name := range mergeFiles() {
			if err := d.Unlink(name); err != nil && !nofollow.IsMissing(err) {
				return err
			}
		}
		return nil
	})
}

// InUse says why git would refuse to move the branch ref from r's working tree, or returns "".
func (r *Repo) InUse(ctx context.Context, ref string) string {
	folders := []string{r.Common}
	entries, _ := os.ReadDir(filepath.Join(r.Common, "worktrees") + "/") // With the slash, a FIFO of that name is not opened.
	for _, e := range entries {
		folders = append(folders, filepath.Join(r.Common, "worktrees", e.Name()))
	}
	for _, dir := range folders {
		// mentions reports whether a file of this working tree's git folder holds name.
		mentions := func(file, name string) bool { return slices.Contains(strings.Fields(read(dir, file)), name) }
		switch {
		case mentions("rebase-merge/head-name", ref), mentions("rebase-apply/head-name", ref), mentions("rebase-merge/update-refs", ref):
			return "being rebased"
		case mentions("BISECT_START", strings.TrimPrefix(ref, Heads)):
			return "being bisected"
		case dir != r.Dir && mentions("HEAD", ref) && (dir != r.Common || !r.isBare(ctx)):
			return "checked out in another working tree"
		}
	}
	return ""
}

// isBare reports whether the repository has linked working trees only.
func (r *Repo) isBare(ctx context.Context) bool {
	return slices.Concat(r.own, r.host.parse(ctx, read(r.Common, "config.worktree"))).isTrue("core.bare")
}
