package git

import (
	"context"
	"os"
	"slices"
	"strings"
)

// indexFiles returns r's index, and the files that hold the rest of it if it is split, by name. It returns none if r
// has no index.
func (r *Repo) indexFiles() (map[string]string, error) {
	data, err := readFile(r.Dir, "index", maxLarge)
	if err != nil || data == nil {
		return nil, err
	}
	files := map[string]string{"index": string(data)}
	entries, _ := os.ReadDir(r.Dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), "sharedindex.") {
			shared, _ := readFile(r.Dir, e.Name(), maxLarge)
			files[e.Name()] = string(shared)
		}
	}
	return files, nil
}

// Tracked returns the sorted paths in r's index. The caller must not change them.
func (r *Repo) Tracked(ctx context.Context) ([]string, error) {
	if r.tracked != nil {
		return r.tracked, nil
	}
	files, err := r.indexFiles()
	if files == nil {
		return nil, err
	}
	s, err := r.scratchWith(files)
	if err != nil {
		return nil, err
	}
	defer s.remove()
	out, err := s.run(ctx, nil, "ls-files", "-z")
	paths := splitZeroEnded(out)
	if err != nil {
		ix, err := r.indexWithoutGit(files, err)
		if err != nil {
			return nil, err
		}
		paths = ix.paths()
	}
	slices.Sort(paths)
	r.tracked = slices.Compact(paths)
	return r.tracked, nil
}

// indexSkipping returns r's index as one file, or nil if it has none. In it git is told not to look for these tracked
// files, whose paths are sorted.
func (r *Repo) indexSkipping(ctx context.Context, paths []string) ([]byte, error) {
	files, err := r.indexFiles()
	if files == nil {
		return nil, err
	}
	if len(files) == 1 && len(paths) == 0 {
		return []byte(files["index"]), nil
	}
	s, err := r.scratchWith(files)
	if err != nil {
		return nil, err
	}
	defer s.remove()
	_, err = s.run(ctx, zeroEnded(paths), "update-index", "--no-split-index", "--skip-worktree", "-z", "--stdin")
	if err == nil {
		return os.ReadFile(s.path("index"))
	}
	ix, err := r.indexWithoutGit(files, err)
	if err != nil {
		return nil, err
	}
	ix.skip(func(path string) bool {
		_, found := slices.BinarySearch(paths, path)
		return found
	})
	return ix.encode(), nil
}

// indexWithoutGit reads the index after git has failed with gitErr. Only git can join a split one.
func (r *Repo) indexWithoutGit(files map[string]string, gitErr error) (index, error) {
	// "link" is the signature of the extension that names the shared part.
	if len(files) > 1 && strings.Contains(files["index"], "link") {
		return index{}, gitErr
	}
	return parseIndex([]byte(files["index"]), r.SHA256())
}
