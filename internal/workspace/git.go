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

// Paths in the container.
const (
	gitMounts     = mounts.GitFolders
	objectMounts  = mounts.GitObjects
	gitConfigPath = mounts.GitConfig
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
		for _, repo := range sv.nested {
			if rel, _ := relative(o.Root, repo.Work); !shared && sv.root.find(rel).isDir() {
				if err := o.borrow(ctx, sv, repo); err != nil {
					o.plan.warn("the repository %s has no git folder in the sandbox: %v", rel, err)
				}
			}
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

// gitHost asks git in the session's folder, of which a container can write only some subfolders.
func (s *store) gitHost() git.Host {
	return git.Host{Home: cmp.Or(s.state.Home, os.Getenv("HOME")), Temp: s.dir}
}

// planGitConfig gives every repository in the container the user's settings, ignore rules and attributes.
func (o *opening) planGitConfig(sv *survey) error {
	config := slices.Clone(o.state.User)
	for _, file := range []struct{ key, target, text string }{
		{"core.excludesfile", path.Join(gitMounts, "gitignore"), o.withDotEnvIgnored(o.gitHost().UserIgnore(sv.user))},
		{"core.attributesfile", path.Join(gitMounts, "gitattributes"), o.gitHost().UserAttributes(sv.user)},
	} {
		if file.text == "" {
			continue
		}
		if err := o.mountText(file.target, []byte(file.text)); err != nil {
			return err
		}
		config = append(config, git.Setting{Key: file.key, Value: file.target})
	}
	if o.sharesGit(sv) {
		target := path.Join(gitMounts, "standin.sh")
		if script, settings := sv.repo.SharedLFS(target); script != nil {
			if err := o.mountText(target, script); err != nil {
				return err
			}
			config = append(config, settings...)
		}
	}
	// The mounts' owners, seen from inside, need not be the user.
	config = append(config, git.Setting{Key: "include.path", Value: "/etc/gitconfig"}, git.Setting{Key: "safe.directory", Value: "*"})
	o.plan.add(engine.Mount{Source: o.path("gitconfig"), Target: gitConfigPath}, false)
	o.plan.env = append(o.plan.env, "GIT_CONFIG_SYSTEM="+gitConfigPath)
	return os.WriteFile(o.path("gitconfig"), []byte(config.String()), 0o644)
}

// mountText gives the container a read-only file.
func (o *opening) mountText(target string, text []byte) error {
	source := o.path(path.Base(target))
	o.plan.add(engine.Mount{Source: source, Target: target}, false)
	return os.WriteFile(source, text, 0o644)
}

// sharesGit reports whether the container gets the user's own git folder.
func (o *opening) sharesGit(sv *survey) bool {
	return o.Policy.Git == profiles.GitShared && !o.state.Copy && sv.repo != nil && dirs.Within(o.Root, sv.repo.Common)
}

// borrow mounts a private twin of a repository.
func (o *opening) borrow(ctx context.Context, sv *survey, repo *git.Repo) error {
	rel, _ := relative(o.Root, repo.Work)
	name, sources := nameFor(rel), []string{repo.Objects()}
	for _, alternate := range repo.Alternates() {
		if !o.Trusted {
			return errors.New("it borrows objects from another folder, which only a trusted repository may")
		}
		if _, err := os.Stat(path.Join(alternate, "pack")); err != nil || path.Base(alternate) != "objects" {
			return fmt.Errorf("its alternate %s is no folder of objects", alternate)
		}
		sources = append(sources, alternate)
	}
	var targets, hiddenHere []string
	for i, source := range sources {
		// A URL's clone lies among our own files, and so do its objects.
		inClone := o.Dirs.IsClone(o.Root) && dirs.Within(o.Root, dirs.Resolve(source))
		if err := o.request().CheckBreadth("the folder", source); err != nil && !inClone {
			return err
		}
		targets = append(targets, path.Join(objectMounts, name+"-"+strconv.Itoa(i)))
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
	source := nameFor(fmt.Sprint(refs.Sum(), hiddenHere, targets) + strings.Join(repo.Merging(), " "))
	err = o.renewGit(ctx, name, source, func(p git.Private) error {
		p.Work, p.Outer = repo.Work, o.state.User
		return p.Borrow(ctx, repo, refs, targets, hiddenHere)
	})
	if err != nil {
		return err
	}
	if err := repo.RenewStandIn(ctx, path.Join(o.path(gitDir), name), hiddenHere); err != nil {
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
	if rel == "" {
		o.state.Borrowed = name
		if o.state.Git[name].Head != refs.Head {
			if own, _ := git.ReadRefs(ctx, path.Join(o.path(gitDir), name)); own.Head != refs.Head {
				o.plan.warn("git in the sandbox keeps the session's own history, and has not followed your HEAD; a new session would")
			}
		}
	}
	return nil
}

// fresh mounts a repository whose one commit holds what the session is given.
func (o *opening) fresh(ctx context.Context, folder *nofollow.Dir, sv *survey) error {
	err := o.renewGit(ctx, freshName, nameFor(fmt.Sprint(sv.hidden)), func(p git.Private) error {
		var files []string
		sv.root.walk("", func(rel string, e *entry) {
			if _, git := inGit(strings.ToLower(rel)); !git && e.role == ordinary && e.isFile() && e.user.Size <= MaxFile && !o.state.hides(rel) {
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
	dir := path.Join(o.path(gitDir), name)
	if known, ok := o.state.Git[name]; ok {
		if refs, err := git.ReadRefs(ctx, dir); err == nil && (known.Source == source || refs.Sum() != known.Settled) {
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
	m := engine.Mount{Source: path.Join(o.path(gitDir), name), Target: path.Join(o.Root, dotGit), Writable: true}
	aside := path.Join(gitMounts, name)
	pointer := "gitdir: " + aside + "\n"
	existing := sv.root.find(dotGit)
	switch {
	// In a twin a folder is writable only if the one around it is, so there a read-only workspace gets a pointer.
	case o.state.Copy && rel == "" && (!o.Mirrored || o.Policy.Mode != profiles.ReadOnly):
		if !o.place(dotGit, true, "") {
			return errors.New("the session has put something in the place of .git")
		}
	case o.state.Copy:
		// A mount point here would keep the session from removing the folder.
		if _, err := os.Lstat(path.Join(o.path(copyDir), rel)); err == nil {
			o.place(dotGit, false, pointer)
		}
		m.Target = aside
	case existing == nil:
		// A mount point would be left in the user's folder, so git finds this one by looking upwards.
		m.Target = path.Join(path.Dir(o.Root), ".git")
		if nofollow.Under("/usr", m.Target) || slices.ContainsFunc(o.Extra, func(e profiles.Mount) bool { return nofollow.Under(e.Target, m.Target) }) {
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
	name := path.Join(gitDir, freshName)
	if refs, err := git.ReadRefs(ctx, s.path(name)); ctx.Err() != nil || err == nil && refs.Sum() != known.Settled {
		return nil
	}
	delete(s.state.Git, freshName)
	return errors.Join(s.writeState(), nofollow.Empty(s.path(name)))
}
