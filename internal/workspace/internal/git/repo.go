package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// The most that is read of a repository's files.
const (
	maxSmall = 4 << 20
	maxLarge = 512 << 20
)

// maxAlternates bounds the other folders of objects that are followed.
const maxAlternates = 8

// Repo is a repository whose layout has been checked. Its paths are absolute and hold no symlink.
type Repo struct {
	// Work is the working tree, Dir its git folder, and Common the one that it shares with linked worktrees.
	Work, Dir, Common string
	// Config is all the settings that hold for it, and User those of them that come from outside the repository.
	Config, User Config
	// Includes are the files that its own configuration includes under any condition. They need not exist.
	Includes []string

	host Host
	// own is the repository's settings.
	own Config
	// includedSettings are those of all its Includes, whether or not their conditions hold.
	includedSettings Config
	// tracked is the answer of Tracked, once there is one.
	tracked []string
}

// Find opens the repository whose .git is in work. The error says why a .git is not one that can be believed.
func (h Host) Find(ctx context.Context, work string) (*Repo, error) {
	r, err := h.Unchecked(ctx, work)
	if err != nil {
		return nil, err
	}
	if !r.pointsBack() {
		return nil, errors.New(".git points to a folder that does not point back")
	}
	if info, err := os.Lstat(r.Objects()); err != nil || !info.IsDir() {
		return nil, errors.New("its objects are not in a plain folder")
	}
	return r, nil
}

// Unchecked opens whatever the .git in work leads to, as the user's git would. It may be another's repository, so it
// serves to guard files and never to give a container anything.
func (h Host) Unchecked(ctx context.Context, work string) (*Repo, error) {
	r := &Repo{Work: work, Dir: filepath.Join(work, ".git"), host: h}
	info, err := os.Lstat(r.Dir)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		r.Dir = Pointer(work)
		if r.Dir == "" {
			return nil, errors.New(".git is a file that names no git folder")
		}
	case !info.IsDir():
		return nil, errors.New(".git is neither a folder nor a file")
	}
	r.Common = r.Dir
	if r.isLinked() {
		// The layout gives the common folder; a commondir file could name any.
		r.Common = filepath.Dir(filepath.Dir(r.Dir))
	}
	r.readConfig(ctx)
	return r, ctx.Err()
}

// Pointer returns the folder that the .git file in work names, unchecked, or "".
func Pointer(work string) string {
	target, ok := strings.CutPrefix(read(work, ".git"), "gitdir: ")
	if !ok {
		return ""
	}
	return resolve(work, target)
}

// isLinked reports whether r is a linked worktree that its repository knows of.
func (r *Repo) isLinked() bool {
	if dirs.Within(r.Work, r.Dir) || filepath.Base(filepath.Dir(r.Dir)) != "worktrees" {
		return false
	}
	back := read(r.Dir, "gitdir")
	return back != "" && resolve(r.Dir, back) == filepath.Join(r.Work, ".git")
}

// pointsBack reports whether the git folder belongs to this working tree. A downloaded .git file can point to any
// repository of the user's, but it cannot make that repository point back.
func (r *Repo) pointsBack() bool {
	if r.Dir == filepath.Join(r.Work, ".git") || r.Common != r.Dir {
		return true
	}
	back := r.own.Get("core.worktree")
	return back != "" && resolve(r.Dir, back) == r.Work
}

// resolve returns the real path that a line of a git file names. A relative one starts at base.
func resolve(base, path string) string {
	return dirs.Resolve(expandPath(base, base, strings.TrimRight(path, "\r\n")))
}

// read returns a small file's text, or "" if there is no such regular file.
func read(dir, rel string) string {
	data, _ := readFile(dir, rel, maxSmall)
	return string(data)
}

// readFile returns nothing for a file that is absent.
func readFile(dir, rel string, limit int64) ([]byte, error) {
	d, err := nofollow.Open(dir)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	data, err := d.ReadFile(rel, limit)
	if nofollow.IsMissing(err) {
		return nil, nil
	}
	return data, err
}

// Enclosing returns the nearest folder above dir that has a .git, or "".
func Enclosing(dir string) string {
	for dir != "/" {
		dir = filepath.Dir(dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

// Objects is the folder of r's own objects.
func (r *Repo) Objects() string { return filepath.Join(r.Common, "objects") }

// Alternates lists the other folders of objects that r names, and those that they name. They may be anywhere.
func (r *Repo) Alternates() []string {
	found := []string{r.Objects()}
	for i := 0; i < len(found); i++ {
		for line := range strings.Lines(read(found[i], "info/alternates")) {
			line = strings.TrimSpace(line)
			if line != "" && line[0] != '#' && len(found) <= maxAlternates {
				found = append(found, resolve(found[i], line))
			}
		}
	}
	return found[1:]
}

// Exclude returns the text of r's own ignore file.
func (r *Repo) Exclude() string { return read(r.Common, "info/exclude") }

// SHA256 reports whether r names objects by SHA-256 and not SHA-1.
func (r *Repo) SHA256() bool { return r.own.Get("extensions.objectformat") == "sha256" }

// IsPartial reports whether r is a partial clone, which fetches objects as it needs them.
func (r *Repo) IsPartial() bool {
	return r.own.Get("extensions.partialclone") != "" || len(r.own.subsections("remote", "promisor")) > 0
}
