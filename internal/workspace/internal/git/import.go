package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Import is a bundle's commits, checked and held aside. The repository is not yet changed.
type Import struct {
	// Tips has the bundle's commits by reference.
	Tips map[string]string
	repo *Repo
	git  scratch
}

// Edit is a path's mode and object before and after. A mode of zero is no file.
type Edit struct {
	Path             string
	OldMode, NewMode uint32
	OldID, NewID     string
	// status is git's letter for the kind of edit.
	status string
}

// maxHeaderLines bounds the references and prerequisites that a bundle may list.
const maxHeaderLines = 10_000

// Import checks a bundle that a container made, in the new folder dir, which the caller removes.
func (r *Repo) Import(ctx context.Context, dir, bundle string) (*Import, error) {
	files := r.scratchFiles()
	files["HEAD"] = headOnMain
	files["config"] = append(r.format(), r.Config.Only("core.autocrlf", "core.eol")...).String()
	files["shallow"] = read(r.Common, "shallow")
	if err := initialise(dir, files); err != nil {
		return nil, err
	}
	file, err := os.Open(bundle)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := bufio.NewReaderSize(file, 64<<10)
	tips, err := readBundleHeader(in)
	if err != nil {
		return nil, err
	}
	im := &Import{Tips: tips, repo: r, git: scratch(dir)}
	_, err = im.git.run(ctx, in, "index-pack", "--stdin", "--fix-thin", "--strict")
	return im, err
}

// readBundleHeader reads up to the empty line before a bundle's pack, and returns the commits by reference.
func readBundleHeader(in *bufio.Reader) (map[string]string, error) {
	tips := map[string]string{}
	for lines := 0; ; lines++ {
		line, err := in.ReadSlice('\n')
		if err != nil || lines > maxHeaderLines {
			return nil, errors.New("the bundle has no proper header")
		}
		if string(line) == "\n" {
			return tips, nil
		}
		id, name, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
		if validID(id) && (name == "HEAD" || ValidRef(name)) {
			tips[name] = id
		}
	}
}

// Touched returns every edit of every commit that tip has and known has not, and how many commits those are. known may
// be "". It fails if one of their objects is missing.
func (im *Import) Touched(ctx context.Context, tip, known string) ([]Edit, int, error) {
	if kind, err := im.git.run(ctx, nil, "cat-file", "-t", tip); err != nil || kind != "commit\n" {
		return nil, 0, errors.Join(fmt.Errorf("%s is no commit", tip), err)
	}
	span := []string{tip}
	if known != "" {
		span = append(span, "^"+known)
	}
	if _, err := im.git.run(ctx, nil, append([]string{"rev-list", "--objects", "--quiet"}, span...)...); err != nil {
		return nil, 0, err
	}
	commits, err := im.git.run(ctx, nil, append([]string{"rev-list"}, span...)...)
	if err != nil {
		return nil, 0, err
	}
	edits, err := im.editsOf(ctx, commits)
	return edits, strings.Count(commits, "\n"), err
}

// Between returns the edits that lead from one commit, or from nothing, to another.
func (im *Import) Between(ctx context.Context, from, to string) ([]Edit, error) {
	return im.edits(ctx, nil, "diff-tree", im.orEmpty(from), to)
}

// orEmpty returns the empty tree, which git always has, in place of no commit.
func (im *Import) orEmpty(commit string) string {
	if commit != "" {
		return commit
	}
	sum := newHash(im.repo.SHA256())
	sum.Write([]byte("tree 0\x00"))
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// editsOf returns what each of the commits, one on a line, changes against each of its parents. pathspec narrows that.
func (im *Import) editsOf(ctx context.Context, commits string, pathspec ...string) ([]Edit, error) {
	args := append([]string{"--stdin", "-m", "--root", "--no-commit-id"}, pathspec...)
	return im.edits(ctx, strings.NewReader(commits), "diff-tree", args...)
}

// edits runs one of git's diff commands, and parses its raw output.
func (im *Import) edits(ctx context.Context, stdin io.Reader, command string, args ...string) ([]Edit, error) {
	out, err := im.git.run(ctx, stdin, append([]string{command, "-r", "-z", "--no-renames", "--no-abbrev"}, args...)...)
	if err != nil {
		return nil, err
	}
	var edits []Edit
	for fields := strings.Split(out, "\x00"); len(fields) > 1; fields = fields[2:] {
		e := Edit{Path: fields[1]}
		if _, err := fmt.Sscanf(fields[0], ":%o %o %s %s %s", &e.OldMode, &e.NewMode, &e.OldID, &e.NewID, &e.status); err != nil {
			return nil, fmt.Errorf("read the output of git %s: %w", command, err)
		}
		edits = append(edits, e)
	}
	return edits, nil
}

// Descends reports whether tip has old among its ancestors. Every commit descends from none.
func (im *Import) Descends(ctx context.Context, tip, old string) bool {
	if old == "" {
		return true
	}
	_, err := im.git.run(ctx, nil, "merge-base", "--is-ancestor", old, tip)
	return err == nil
}

// Blobs calls take with the content of each object.
func (im *Import) Blobs(ctx context.Context, ids []string, take func(id string, size int64, content io.Reader) error) error {
	return im.git.blobs(ctx, ids, take)
}
