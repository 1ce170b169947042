package workspace

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/gitignore"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// defaultIgnore is output that nobody wants in a diff, even where no ignore file says so. Any rule overrides it.
const defaultIgnore = "node_modules/\n.venv/\n__pycache__/\n"

// maxIgnoreFile is the most that is read of an ignore file.
const maxIgnoreFile = 1 << 20

// ignoreLimit bounds what ignore files can cost for one path.
var ignoreLimit = gitignore.Limit{Patterns: 10_000, Bytes: maxIgnoreFile}

// outerRules is an ignore file that lies outside the workspace. Lead is the way from its folder to the workspace.
type outerRules struct{ Lead, Text string }

// outerIgnore compiles the ignore files that lie outside the workspace.
func outerIgnore(outer []outerRules) (ig *gitignore.Rules) {
	for _, rules := range outer {
		ig = ig.Above(rules.Lead, rules.Text, ignoreLimit)
	}
	return ig
}

// rulesAbove returns a repository's ignore files that bear on its folder lead, but for that folder's own.
func rulesAbove(repo *git.Repo, lead string) []outerRules {
	rules := []outerRules{{lead, repo.Exclude()}}
	top, err := nofollow.Open(repo.Work)
	if err != nil {
		return rules
	}
	defer top.Close()
	for dir := ""; lead != ""; {
		rules = append(rules, outerRules{lead, readRules(top, dir)})
		name, rest, _ := strings.Cut(lead, "/")
		dir, lead = nofollow.Join(dir, name), rest
	}
	return rules
}

// readRules returns the text of a folder's .gitignore, or "" if it cannot be read.
func readRules(top *nofollow.Dir, dir string) string {
	text, _ := top.ReadFile(nofollow.Join(dir, ".gitignore"), maxIgnoreFile)
	return string(text)
}

// trackedBy returns a test of whether a repository tracks a path, or any path with that prefix. The index is read
// when first needed; if it cannot be, everything counts as tracked, so that no change goes unseen.
func trackedBy(ctx context.Context, repo *git.Repo) func(rel string, prefix bool) bool {
	index := sync.OnceValues(func() ([]string, error) { return repo.Tracked(ctx) })
	return func(rel string, prefix bool) bool {
		paths, err := index()
		if err != nil {
			return true
		}
		i, found := slices.BinarySearch(paths, rel)
		return found || prefix && i < len(paths) && strings.HasPrefix(paths[i], rel)
	}
}
