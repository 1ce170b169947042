package workspace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/hostfs/program"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
)

// maxKeyFile is how much of a file is searched for a private key.
const maxKeyFile = 1 << 20

// privateKey finds the first line of a private key as PEM, OpenSSH and PGP write it.
var privateKey = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY`)

// hideLocal hides the files that the policy's HideLocal names, if they are the user's own: not committed as they are,
// and not part of an installed package. Those of the project are public already, and its tests may need them.
func (sv *survey) hideLocal(ctx context.Context) error {
	byRepo := map[*git.Repo][]string{}
	for _, rel := range sv.localFiles() {
		repo := sv.repoOf(rel)
		byRepo[repo] = append(byRepo[repo], rel)
	}
	var secrets []string
	for repo, files := range byRepo {
		secrets = append(secrets, sv.uncommitted(ctx, repo, files)...)
	}
	if len(secrets) == 0 {
		return nil
	}
	old, err := sv.readBaseline()
	if err != nil {
		return err
	}
	for _, rel := range secrets {
		if e := sv.root.find(rel); !sv.isPending(rel, old.find(rel), e) {
			sv.secrets[e.user.Stat] = true
			sv.hide(rel)
		}
	}
	return nil
}

// localFiles returns the regular files that the matching names stand for, as far as they may hold a secret.
func (sv *survey) localFiles() (files []string) {
	for _, name := range sv.local {
		folded := pattern.Fold(name)
		if amongPackages(folded) {
			continue
		}
		// Certificates and slides have these endings too.
		onlyKeys := slices.Contains([]string{".pem", ".key"}, path.Ext(folded))
		for _, rel := range append(sv.linkTargets(name), name) {
			e := sv.root.find(rel)
			if e.isFile() && e.user.Mode.IsRegular() && (!onlyKeys || sv.mayHoldKey(rel)) {
				files = append(files, rel)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func amongPackages(folded string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(folded), "/"), func(name string) bool {
		return isDependencies(name) || slices.Contains([]string{"site-packages", "dist-packages", "bower_components", "vendor"}, name)
	})
}

func (sv *survey) mayHoldKey(rel string) bool {
	content, _, err := sv.folder.Content(rel)
	if err != nil {
		return true
	}
	defer content.Close()
	start, err := io.ReadAll(io.LimitReader(content, maxKeyFile))
	return err != nil || privateKey.Match(start)
}

// repoOf returns the innermost repository that holds rel, or nil.
func (sv *survey) repoOf(rel string) (found *git.Repo) {
	for _, repo := range append([]*git.Repo{sv.enclosing, sv.repo}, sv.nested...) {
		if repo == nil || !nofollow.Under(repo.Work, path.Join(sv.Root, rel)) {
			continue
		}
		if found == nil || len(repo.Work) > len(found.Work) {
			found = repo
		}
	}
	return found
}

// uncommitted returns those of the files that are not known to equal their version in the repository's HEAD.
func (sv *survey) uncommitted(ctx context.Context, repo *git.Repo, files []string) []string {
	if repo == nil {
		return files
	}
	inRepo := func(rel string) string {
		inner, _ := relative(repo.Work, path.Join(sv.Root, rel))
		return inner
	}
	var paths []string
	for _, rel := range files {
		paths = append(paths, inRepo(rel))
	}
	ids, err := repo.Committed(ctx, paths)
	if errors.Is(err, program.ErrNotFound) {
		// Without git, the index is all that we can read.
		tracked := trackedBy(ctx, repo)
		return slices.DeleteFunc(files, func(rel string) bool { return tracked(inRepo(rel), false) })
	}
	if err != nil {
		sv.plan.warn("%s is hidden, since it cannot be compared with HEAD: %v", strings.Join(files[:min(len(files), 3)], ", "), err)
	}
	return slices.DeleteFunc(files, func(rel string) bool { return sv.hasID(rel, ids[inRepo(rel)], repo.SHA256()) })
}

// hasID reports whether a file is the blob id, as it is or once git has turned its line endings to LF.
func (sv *survey) hasID(rel, id string, sha256 bool) bool {
	if id == "" {
		return false
	}
	data, err := sv.folder.ReadFile(rel, maxFile)
	if err != nil {
		return false
	}
	is := func(data []byte) bool {
		own, err := git.BlobID(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), sha256)
		return err == nil && own == id
	}
	return is(data) || is(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))
}

// isPending reports whether the session was given the user's file as it is now, and has changed its copy. To hide it
// then would keep nothing secret, and would withhold a change that the session's own lists allowed.
func (sv *survey) isPending(rel string, was, now *entry) bool {
	if !sv.state.Copy || !was.isFile() || was.user.Stat != now.user.Stat {
		return false
	}
	private, err := nofollow.Own(sv.path(copyDir))
	if err != nil {
		return false
	}
	defer private.Close()
	st, err := private.Lstat(rel)
	return nofollow.IsMissing(err) || err == nil && st != was.copy.Stat
}
