package git

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// userAttributes is a scratch folder's copy of the user's own attributes file.
const userAttributes = "info/user-attributes"

// inEmptyTree makes an empty working tree in s, and returns it with the flags that have git work there.
func (s scratch) inEmptyTree() (tree string, flags []string, err error) {
	tree, err = os.MkdirTemp(string(s), "tree-")
	return tree, []string{"-C", tree, "-c", "core.attributesFile=" + s.path(userAttributes)}, err
}

// drivers returns the names of the filters, such as lfs and git-crypt, that the user's git has for r.
func (r *Repo) drivers() []string {
	return r.Config.subsections("filter", "clean", "smudge", "process")
}

// filters returns the filter of each path that has one of drivers. The attributes are those of the working tree work,
// and of the index in s where that has none. If work is nil they are the index's alone.
func (s scratch) filters(ctx context.Context, work *nofollow.Dir, paths, drivers []string) (map[string]string, error) {
	tree, flags, err := s.inEmptyTree()
	if err == nil && work != nil {
		err = copyAttributes(work, paths, tree)
	}
	if err != nil {
		return nil, err
	}
	out, err := s.run(ctx, zeroEnded(paths), append(flags, "check-attr", "-z", "--stdin", "filter")...)
	found := map[string]string{}
	for fields := splitZeroEnded(out); len(fields) >= 3; fields = fields[3:] {
		if path, driver := fields[0], fields[2]; slices.Contains(drivers, driver) {
			found[path] = driver
		}
	}
	return found, err
}

// copyAttributes copies the .gitattributes files that bear on paths.
func copyAttributes(work *nofollow.Dir, paths []string, tree string) error {
	seen := map[string]bool{}
	for _, path := range paths {
		for dir, _ := nofollow.Split(path); !seen[dir]; dir, _ = nofollow.Split(dir) {
			seen[dir] = true
			text, err := work.ReadFile(nofollow.Join(dir, ".gitattributes"), maxSmall)
			if err != nil || !filepath.IsLocal("./"+dir) {
				continue
			}
			folder := filepath.Join(tree, dir)
			if err := os.MkdirAll(folder, 0o700); err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(folder, ".gitattributes"), text, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// withIndexOf calls use while the import's index holds commit.
func (im *Import) withIndexOf(ctx context.Context, commit string, use func() error) error {
	defer os.Remove(im.git.path("index"))
	if _, err := im.git.run(ctx, nil, "-c", "core.protectNTFS=false", "read-tree", im.orEmpty(commit)); err != nil {
		return err
	}
	return use()
}

// Filtered returns the filter of each path that the user's git would put through one, by the attributes of their
// working tree work or of any of the commits.
func (im *Import) Filtered(ctx context.Context, work *nofollow.Dir, paths []string, commits ...string) (map[string]string, error) {
	drivers := im.repo.drivers()
	if len(drivers) == 0 || len(paths) == 0 {
		return nil, nil
	}
	found, err := im.git.filters(ctx, work, paths, drivers)
	if err != nil {
		return nil, err
	}
	for _, commit := range slices.Compact(commits) {
		err := im.withIndexOf(ctx, commit, func() error {
			more, err := im.git.filters(ctx, nil, paths, drivers)
			maps.Copy(found, more)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// NewVersions returns the edits whose new content no commit of the user's has at that path.
func (im *Import) NewVersions(ctx context.Context, edits []Edit, users Refs) ([]Edit, error) {
	type version struct{ path, id string }
	var tips strings.Builder
	for _, id := range append(slices.Collect(maps.Values(users.IDs)), users.Head) {
		if id != "" {
			tips.WriteString(id + "\n")
		}
	}
	var unknown []Edit
	for some := range slices.Chunk(edits, pathsPerCall) {
		paths := []string{"--"}
		for _, e := range some {
			paths = append(paths, ":(literal)"+e.Path)
		}
		args := append([]string{"rev-list", "--full-history", "--ignore-missing", "--stdin"}, paths...)
		commits, err := im.git.run(ctx, strings.NewReader(tips.String()), args...)
		if err != nil {
			return nil, err
		}
		history, err := im.editsOf(ctx, commits, paths...)
		if err != nil {
			return nil, err
		}
		known := map[version]bool{}
		for _, e := range history {
			known[version{e.Path, e.NewID}] = true
		}
		for _, e := range some {
			if !known[version{e.Path, e.NewID}] {
				unknown = append(unknown, e)
			}
		}
	}
	return unknown, nil
}

// CheckOut calls take with each of these regular files of commit, as git writes it to a working tree with no filters.
func (im *Import) CheckOut(ctx context.Context, commit string, paths []string, take func(path string, size int64, content io.Reader) error) error {
	if len(paths) == 0 {
		return nil
	}
	tree, flags, err := im.git.inEmptyTree()
	if err != nil {
		return err
	}
	var out string
	err = im.withIndexOf(ctx, commit, func() (err error) {
		// With --temp git chooses the names, so that a commit's own never reach the disk.
		out, err = im.git.run(ctx, zeroEnded(paths), append(flags, "checkout-index", "--temp", "-z", "--stdin")...)
		return err
	})
	if err != nil {
		return err
	}
	return inFolder(tree, func(d *nofollow.Dir) error {
		for _, item := range splitZeroEnded(out) {
			temp, path, _ := strings.Cut(item, "\t")
			content, st, err := d.Content(temp)
			if err != nil {
				return err
			}
			if err := errors.Join(take(path, st.Size, content), content.Close()); err != nil {
				return err
			}
		}
		return nil
	})
}
