package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/mounts"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/profiles"
)

// freshName is the git folder of one commit that stands in for the workspace's repository.
const freshName = "fresh"

// gitState is what the host knows of one private git folder. A sum is a git.Refs.Sum.
type gitState struct {
	// Source changes when the folder should be made again.
	Source string
	// Settled is the folder's sum when it held nothing that the user does not have.
	Settled string
	// Head is the commit that it began at, and Known are the other branches' commits and those delivered since.
	Head  string
	Known []string
	// Captured is the sum when the bundle was made; Bundled is false if there was nothing to put in one.
	Captured string
	Bundled  bool
	// Work is its working tree within the workspace. Format version 1 may lack it.
	Work string
}

// planGit gives the container its git folders.
func (o *opening) planGit(ctx context.Context, folder *nofollow.Dir, sv *survey) error {
	if err := o.planGitConfig(sv); err != nil {
		return err
	}
	if o.state.Git == nil {
		o.state.Git = map[string]gitState{}
	}
	if o.sharesGit(sv) {
		return nil
	}
	shared := o.Policy.Git == profiles.GitShared && !o.state.Copy
	problem := sv.noRepo
	if o.Policy.Git != profiles.GitNone {
		if !shared {
			o.borrowNested(ctx, sv)
		}
		if sv.repo != nil {
			if shared {
				o.plan.warn("the git folder lies outside the workspace and is not shared; `sandbox apply --branch` brings commits back")
			}
			problem = o.borrow(ctx, sv, sv.repo)
			if problem == nil {
				return nil
			}
		}
		if problem == nil && sv.enclosing == nil {
			return nil
		}
	}
	if problem != nil {
		o.plan.warn("the sandbox does not get the repository's history: %v", problem)
	}
	if err := o.fresh(ctx, folder, sv); err != nil {
		o.plan.warn("the sandbox has no git repository: %v", err)
	}
	return ctx.Err()
}

// borrowNested gives a private git folder to each repository within the workspace.
func (o *opening) borrowNested(ctx context.Context, sv *survey) {
	for _, repo := range sv.nested {
		rel, _ := relative(o.Root, repo.Work)
		if !sv.root.find(rel).isDir() {
			continue
		}
		if err := o.borrow(ctx, sv, repo); err != nil {
			o.plan.warn("the repository %s has no git folder in the sandbox: %v", rel, err)
		}
	}
}

// gitHost asks git in the session's folder, of which a container can write only some subfolders.
func (s *store) gitHost() git.Host {
	return git.Host{Home: cmp.Or(s.state.Home, os.Getenv("HOME")), Temp: s.dir}
}

// sharesGit reports whether the container gets the user's own git folder.
func (o *opening) sharesGit(sv *survey) bool {
	return o.Policy.Git == profiles.GitShared && !o.state.Copy && sv.repo != nil && dirs.Within(o.Root, sv.repo.Common)
}

// borrow mounts a private git folder that has a repository's references and index, and reads its objects.
func (o *opening) borrow(ctx context.Context, sv *survey, repo *git.Repo) error {
	rel, _ := relative(o.Root, repo.Work)
	name := nameFor(rel)
	sources, err := o.objectFolders(repo)
	if err != nil {
		return err
	}
	var targets, hiddenHere []string
	for i := range sources {
		targets = append(targets, path.Join(mounts.GitObjects, name+"-"+strconv.Itoa(i)))
	}
	for _, h := range sv.hidden {
		if inner, inside := relative(repo.Work, path.Join(o.Root, h)); inside {
			hiddenHere = append(hiddenHere, inner)
		}
	}
	refs, err := repo.Refs(ctx)
	if err != nil {
		return err
	}
	madeFrom := nameFor(fmt.Sprint(refs.Sum(), hiddenHere, targets) + strings.Join(repo.Merging(), " "))
	err = o.renewGit(ctx, name, madeFrom, func(p git.Private) error {
		p.Work, p.Outer = repo.Work, o.state.User
		return p.Borrow(ctx, repo, refs, targets, hiddenHere)
	})
	if err != nil {
		return err
	}
	if err := repo.RenewStandIn(ctx, o.gitFolder(name), hiddenHere); err != nil {
		o.plan.warn("git in the sandbox may take filtered files for changed: %v", err)
	}
	if o.Mirrored {
		if sources, err = o.packObjects(ctx, repo, refs, name, len(sources), hiddenHere); err != nil {
			return err
		}
	}
	if err := o.mountGit(sv, rel, name); err != nil {
		return err
	}
	for i, source := range sources {
		o.plan.add(engine.Mount{Source: source, Target: targets[i]}, false)
	}
	known := o.state.Git[name]
	known.Work = rel
	o.state.Git[name] = known
	if repo.IsPartial() {
		o.plan.warn("%s is a partial clone, and git in the sandbox cannot fetch what it lacks, so `git blame` and `git log -p` may fail",
			cmp.Or(rel, "the repository"))
	}
	if rel != "" {
		return nil
	}
	o.state.Borrowed = name
	if known.Head != refs.Head {
		if own, _ := git.ReadRefs(ctx, o.gitFolder(name)); own.Head != refs.Head {
			o.plan.warn("git in the sandbox keeps the session's own history, and has not followed your HEAD; a new session would")
		}
	}
	return nil
}

// objectFolders returns the folders that hold a repository's objects, its own first, if a container may read them all.
func (o *opening) objectFolders(repo *git.Repo) ([]string, error) {
	folders := []string{repo.Objects()}
	for _, alternate := range repo.Alternates() {
		if !o.Trusted {
			return nil, errors.New("it borrows objects from another folder, which only a trusted repository may")
		}
		if _, err := os.Stat(path.Join(alternate, "pack")); err != nil || path.Base(alternate) != "objects" {
			return nil, fmt.Errorf("its alternate %s is no folder of objects", alternate)
		}
		folders = append(folders, alternate)
	}
	for _, folder := range folders {
		// A URL's clone lies among our own files, and so do its objects.
		inClone := o.Dirs.IsClone(o.Root) && dirs.Within(o.Root, dirs.Resolve(folder))
		if err := o.request().CheckBreadth("the folder", folder); err != nil && !inClone {
			return nil, err
		}
	}
	return folders, nil
}

// fresh mounts a repository whose one commit holds what the session is given.
func (o *opening) fresh(ctx context.Context, folder *nofollow.Dir, sv *survey) error {
	err := o.renewGit(ctx, freshName, nameFor(fmt.Sprint(sv.hidden)), func(p git.Private) error {
		var files []string
		sv.root.walk("", func(rel string, e *entry) {
			_, inGitFolder := inGit(strings.ToLower(rel))
			isDiffed := e.role == ordinary && e.isFile() && e.user.Size <= maxFile
			if isDiffed && !inGitFolder && !o.state.hides(rel) {
				files = append(files, rel)
			}
		})
		p.Work = o.Root
		return p.Fresh(ctx, folder, files, defaultIgnore+git.ExcludeLines(o.state.Hidden))
	})
	if err != nil {
		return err
	}
	return o.mountGit(sv, "", freshName)
}

// renewGit makes a git folder, unless there is one that is up to date or that holds work of the session's.
func (o *opening) renewGit(ctx context.Context, name, source string, build func(git.Private) error) error {
	dir := o.gitFolder(name)
	if known, ok := o.state.Git[name]; ok {
		refs, err := git.ReadRefs(ctx, dir)
		upToDate := known.Source == source
		holdsWork := refs.Sum() != known.Settled
		if err == nil && (upToDate || holdsWork) {
			return nil
		}
	}
	if err := ctx.Err(); err != nil {
		return err // The read may have failed only because it was cancelled, so keep the folder.
	}
	delete(o.state.Git, name)
	if err := nofollow.Empty(dir); err != nil {
		return err
	}
	if err := build(git.Private{Dir: dir}); err != nil {
		return err
	}
	refs, err := git.ReadRefs(ctx, dir)
	if err == nil {
		known := slices.Compact(slices.Sorted(maps.Values(refs.Tips())))
		o.state.Git[name] = gitState{Source: source, Settled: refs.Sum(), Head: refs.Head, Known: known}
	}
	return err
}

// mountGit puts a private git folder where git in the container finds it for the folder rel.
func (o *opening) mountGit(sv *survey, rel, name string) error {
	dotGit := nofollow.Join(rel, ".git")
	m := engine.Mount{Source: o.gitFolder(name), Target: path.Join(o.Root, dotGit), Writable: true}
	aside := path.Join(mounts.GitFolders, name)
	pointer := "gitdir: " + aside + "\n"
	existing := sv.root.find(dotGit)
	switch {
	// In a twin a folder is writable only if the one around it is, so there a read-only workspace gets a pointer.
	case o.state.Copy && rel == "" && (!o.Mirrored || o.Policy.Mode != profiles.ReadOnly):
		if !o.putInCopy(dotGit, true, "") {
			return errors.New("the session has put something in the place of .git")
		}
	case o.state.Copy:
		// A mount point here would keep the session from removing the folder.
		if _, err := os.Lstat(path.Join(o.path(copyDir), rel)); err == nil {
			o.putInCopy(dotGit, false, pointer)
		}
		m.Target = aside
	case existing == nil:
		// A mount point would be left in the user's folder, so git finds this one by looking upwards.
		m.Target = path.Join(path.Dir(o.Root), ".git")
		inExtra := slices.ContainsFunc(o.Extra, func(e profiles.Mount) bool { return nofollow.Under(e.Target, m.Target) })
		if inExtra || nofollow.Under("/usr", m.Target) {
			return errors.New("the workspace lies within another mount")
		}
		o.plan.env = append(o.plan.env, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1")
	case existing.user.Mode.IsRegular():
		file := o.path("pointer-" + name)
		if err := os.WriteFile(file, []byte(pointer), 0o644); err != nil {
			return err
		}
		o.plan.add(engine.Mount{Source: file, Target: m.Target}, true)
		m.Target = aside
	case !existing.user.Mode.IsDir():
		return errors.New(".git is a symlink")
	}
	o.plan.add(m, !o.state.Copy)
	return nil
}

// dropFreshGit removes a fresh repository that nobody committed to, since it is a copy of the workspace too.
func (s *store) dropFreshGit(ctx context.Context) error {
	known, ok := s.state.Git[freshName]
	if !ok {
		return nil
	}
	dir := s.gitFolder(freshName)
	refs, err := git.ReadRefs(ctx, dir)
	holdsWork := err == nil && refs.Sum() != known.Settled
	if holdsWork || ctx.Err() != nil {
		return nil
	}
	delete(s.state.Git, freshName)
	return errors.Join(s.writeState(), nofollow.Empty(dir))
}
