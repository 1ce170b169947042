package workspace

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/gitignore"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

// maxRepos is how many repositories in one workspace get a git folder.
const maxRepos = 64

// survey is the user's folder as the policy sees it now.
type survey struct {
	*opening
	guard  *guard
	folder *nofollow.Dir
	seen   time.Time
	root   *entry
	// temp is the name of the temporary file that an interrupted apply may have left in any folder.
	temp string

	// repo is the workspace's own repository. Without one, noRepo says what is wrong with its .git, and enclosing
	// is the repository above.
	repo, enclosing *git.Repo
	noRepo          error
	nested          []*git.Repo
	// user is the git settings that come from outside the repository.
	user  git.Config
	outer []outerRules
	runs  map[string]string

	// Paths that are hidden, and that are protected, each without those beneath it; and all symlinks.
	hidden, protected, links []string
	// local has the files that match the policy's HideLocal.
	local []string
	// secrets has the stamps of hidden files, by which their other names are known.
	secrets map[nofollow.Stat]bool
}

// surveyScope is what a folder hands down to its files.
type surveyScope struct {
	rel, folded string
	ignore      *gitignore.Rules
	tracked     func(rel string) bool
	// Each says that the folder, or one above it, is so.
	hidden, shown, protected, ignored, dependency, git bool
}

func (o *opening) survey(ctx context.Context, folder *nofollow.Dir, useCopy bool) (*survey, error) {
	sv := &survey{opening: o, folder: folder, seen: time.Now(), secrets: map[nofollow.Stat]bool{}, runs: map[string]string{}}
	sv.guard = newGuard(o.Root, o.Policy, sv.runs)
	sv.temp = o.tempName()
	node, err := folder.Scan(ctx, func(rel string) bool {
		return !o.isOurs(rel) && !o.isNative(rel) && entersGit(rel, !useCopy && o.Policy.Git == profiles.GitShared)
	})
	if err != nil {
		return nil, err
	}
	top := sv.findRepo(ctx)
	sv.root = &entry{user: stamp{Stat: node.Stat}}
	sv.classify(ctx, sv.root, node, top)
	if err := sv.hideLocal(ctx); err != nil {
		return nil, err
	}
	sv.guardGitConfig(ctx)
	sv.followLinks()
	return sv, ctx.Err()
}

// entersGit keeps a scan out of git folders or, if they are shared, out of their bulk.
func entersGit(rel string, shared bool) bool {
	dir, name := nofollow.Split(rel)
	if !shared {
		return name != ".git"
	}
	isBulk := name == "objects" || name == "refs" || name == "logs" || name == "lfs"
	return !isBulk || path.Base(dir) != ".git"
}

// isOurs reports whether rel is one of sandbox's own folders, which only a broad workspace can hold.
func (o *opening) isOurs(rel string) bool {
	return o.AllowBroad && slices.Contains(o.Dirs.Own(), path.Join(o.Root, rel))
}

// isNative reports whether the container needs its own folder at rel, since the user's would not work there or is private.
func (o *opening) isNative(rel string) bool {
	return o.Foreign && isDependencies(path.Base(rel)) || o.isPrivate(rel)
}

// findRepo looks at the workspace's repository, and returns the scope of the top folder.
func (sv *survey) findRepo(ctx context.Context) surveyScope {
	top := surveyScope{tracked: func(string) bool { return false }}
	lead := "" // The way from the top of the repository down to the workspace.
	host := sv.gitHost()
	sv.repo, sv.noRepo = host.Find(ctx, sv.Root)
	repo := sv.repo
	if errors.Is(sv.noRepo, fs.ErrNotExist) {
		sv.noRepo = nil
		if above := git.Enclosing(sv.Root); above != "" {
			sv.enclosing, _ = host.Find(ctx, above)
			repo = sv.enclosing
			lead, _ = relative(above, sv.Root)
		}
	}
	if repo != nil {
		sv.user = repo.User
	} else {
		sv.user = host.User(ctx)
	}
	sv.outer = []outerRules{{Text: defaultIgnore}, {Text: host.UserIgnore(sv.user)}}
	if repo != nil {
		tracked := trackedBy(ctx, repo)
		top.tracked = func(rel string) bool { return tracked(nofollow.Join(lead, rel), false) }
		// A repository that tracks nothing here, such as one of dotfiles, has no say in what is ignored.
		if lead == "" || tracked(lead+"/", true) {
			sv.outer = append(sv.outer, rulesAbove(repo, lead)...)
		}
	}
	top.ignore = outerIgnore(sv.outer)
	return top
}

// classify fills in the entries of a folder.
func (sv *survey) classify(ctx context.Context, dir *entry, node *nofollow.Node, at surveyScope) {
	if node.Kid(".gitignore") != nil && !at.ignored {
		dir.rules = readRules(sv.folder, at.rel)
		at.ignore = at.ignore.Within(at.rel, dir.rules, ignoreLimit)
	}
	if at.rel != "" && node.Kid(".git") != nil && !at.dependency && !at.hidden && len(sv.nested) < maxRepos {
		if repo, err := sv.gitHost().Find(ctx, path.Join(sv.Root, at.rel)); err == nil {
			sv.nested = append(sv.nested, repo)
			if !at.ignored {
				tracked := trackedBy(ctx, repo)
				prefix := at.rel + "/"
				at.tracked = func(rel string) bool { return tracked(strings.TrimPrefix(rel, prefix), false) }
			}
		}
	}
	entries := make([]entry, len(node.Kids))
	dir.kids = make([]*entry, len(entries))
	for i, kid := range node.Kids {
		entries[i] = entry{name: kid.Name, user: stampOf(kid.Stat, sv.seen)}
		dir.kids[i] = &entries[i]
		if ctx.Err() == nil {
			sv.classifyOne(ctx, &entries[i], kid, at)
		}
	}
}

// enter returns the scope of node, which lies in the folder of outer. It also lists node among the protected paths, the
// local files and the symlinks, if it is one.
func (sv *survey) enter(outer surveyScope, node *nofollow.Node) surveyScope {
	isDir := node.Mode.IsDir()
	name := pattern.Fold(node.Name)
	at := outer
	at.rel = nofollow.Join(outer.rel, node.Name)
	at.folded = at.rel // Most paths are folded already, and need no second string.
	if name != node.Name || outer.folded != outer.rel {
		at.folded = nofollow.Join(outer.folded, name)
	}
	at.git = outer.git || node.Name == ".git"
	at.shown = outer.shown || sv.guard.show.Match(at.folded)
	at.hidden = !at.shown && !at.git && (outer.hidden || sv.guard.hide.Match(at.folded))
	at.ignored = !at.git && (outer.ignored || outer.ignore.Ignores(at.rel, isDir))
	at.dependency = outer.dependency || isDependencies(name)
	// Installed packages bring editor settings by the hundred, and no editor reads those.
	if !outer.protected && sv.guard.protect.Match(at.folded) && (!outer.dependency || riskOfName(name) == "") {
		at.protected = true
		sv.protected = append(sv.protected, at.rel)
	}
	if !isDir && !at.shown && !at.git && !at.dependency && sv.guard.hideLocal.Match(at.folded) {
		sv.local = append(sv.local, at.rel)
	}
	if node.IsLink() {
		sv.links = append(sv.links, at.rel)
	}
	return at
}

// classifyOne gives e its role, and fills in what lies beneath it.
func (sv *survey) classifyOne(ctx context.Context, e *entry, node *nofollow.Node, outer surveyScope) {
	at := sv.enter(outer, node)
	isDir := node.Mode.IsDir()
	before := len(sv.hidden)
	switch {
	case node.Name == ".git" && !outer.git && len(node.Kids) == 0:
		e.role = gitFolder
		return
	case node.IsSpecial() || isDir && sv.isNative(at.rel) || node.Name == sv.temp:
		e.role = leftOut
		return
	case isDir && sv.isOurs(at.rel):
		at.hidden = true
	case node.Err != nil && !at.hidden:
		e.role = leftOut
		sv.plan.warn("%s is left out of the workspace: %v", at.rel, fault.WithoutPath(node.Err))
		return
	case isDir:
		sv.classify(ctx, e, node, at)
	}
	switch {
	case at.hidden && !slices.ContainsFunc(e.kids, (*entry).given):
		// Nothing beneath it is shown, so it is hidden as a whole, in place of the paths that it holds.
		e.role, e.kids = hidden, nil
		sv.hidden = append(sv.hidden[:before], at.rel)
		if node.Mode.IsRegular() {
			sv.secrets[node.Stat] = true
		}
	case at.ignored && (isDir || !at.tracked(at.rel)):
		e.role = ignored
	}
}
