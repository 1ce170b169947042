package workspace

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

// guardGitConfig marks what the user's git would run as risky, and hides the credentials that it keeps outside a .git.
func (sv *survey) guardGitConfig(ctx context.Context) {
	repos := append(slices.Clone(sv.nested), sv.repo, sv.enclosing)
	if sv.noRepo != nil {
		// The session does not get this repository, but the user's git believes in it.
		repo, _ := sv.gitHost().Unchecked(ctx, sv.Root)
		repos = append(repos, repo)
	}
	var configs []string
	for _, repo := range repos {
		if repo != nil {
			sv.noteRuns(repo)
			configs = slices.Concat(configs, git.ConfigFiles(repo.Common, repo.Dir), repo.Includes)
		}
	}
	if sv.Policy.Git == profiles.GitShared {
		return
	}
	for _, dir := range sv.root.gitFolders(sv.Root) {
		own := git.ConfigFiles(dir, dir)
		included, _ := sv.gitHost().Included(ctx, own)
		configs = slices.Concat(configs, own, included)
	}
	for _, file := range configs {
		rel, inside := relative(sv.Root, dirs.Resolve(file))
		if inside && sv.root.find(rel).isFile() && git.HoldsCredential(file) {
			sv.hide(rel)
		}
	}
}

func (sv *survey) noteRuns(repo *git.Repo) {
	for _, full := range repo.Runs() {
		if rel, inside := relative(sv.Root, full); inside && rel != "" {
			if _, inGitFolder := inGit(rel); !inGitFolder {
				sv.runs[pattern.Fold(rel)] = riskHooks
			}
		}
	}
}

// gitFolders returns the folders at or beneath e that are git folders by their content, such as a bare clone. dir is e's path.
func (e *entry) gitFolders(dir string) (found []string) {
	if e.kid("HEAD") != nil && (e.kid("objects") != nil || e.kid("commondir") != nil) {
		found = append(found, dir)
	}
	for _, kid := range e.kids {
		if len(kid.kids) > 0 {
			found = append(found, kid.gitFolders(dir+"/"+kid.name)...)
		}
	}
	return found
}

// writtenHooks returns the hooks that a session in a private copy has put in its git folders, which start with none.
func (s *store) writtenHooks() (hooks []Withheld) {
	if !s.state.Copy {
		return nil
	}
	for name, known := range s.state.Git {
		for _, hook := range hookNames(s.gitFolder(name)) {
			hooks = append(hooks, Withheld{path.Join(known.Work, ".git/hooks", hook), reasonGitsOwn})
		}
	}
	slices.SortFunc(hooks, func(a, b Withheld) int { return strings.Compare(a.Path, b.Path) })
	return hooks
}

// hookNames lists the hooks of a git folder that a container wrote. One that it wrecked has none.
func hookNames(dir string) []string {
	top, err := nofollow.Open(dir)
	if err != nil {
		return nil
	}
	defer top.Close()
	folder, err := top.Sub("hooks")
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Names()
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, ".sample") })
}
