package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

// Why a file is risky.
const (
	riskGit       = "part of a git folder, whose settings and hooks git runs"
	riskHooks     = "git runs it or takes settings from it"
	riskProtected = "protected by the profile"
	riskSecret    = "has the name of a secret file, which tools load"
	riskSetID     = "setuid or setgid: whoever runs it gets your rights"
	riskLeaves    = "a symlink that leaves the workspace"
)

// riskOfName says why a host would run a file or folder of this folded name without being asked, or "". Add new names
// to `protect` in profiles/builtin/base.yaml alone: a session stores that list, and is judged by the one that it had.
func riskOfName(name string) string {
	switch name {
	case ".husky", ".githooks", ".git-hooks", ".lefthook", ".lefthook-local", ".pre-commit-config.yaml", ".overcommit.yml", ".cargo-husky":
		return "a hook manager runs it"
	case ".envrc", ".direnv", ".mise", ".mise.toml", "mise.toml", ".mise.local.toml", "mise.local.toml", ".rvmrc",
		".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile":
		return "a shell runs it"
	case ".vscode", ".idea", ".zed", ".helix", ".devcontainer", ".devcontainer.json", ".dir-locals.el", ".exrc", ".vimrc",
		".lvimrc", ".nvimrc", ".nvim.lua", ".lazy.lua":
		return "editor settings, which can run commands"
	case ".sandbox", ".gemini", ".claude", ".codex", ".cursor", ".windsurf", ".continue", ".roo", ".kiro", ".opencode",
		"opencode.json", ".mcp.json", ".aider.conf.yml":
		return "agent settings, which can run commands"
	case ".hg", ".jj", ".gitconfig":
		return "version control settings, which can run commands"
	}
	stem, _, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
	switch {
	case isGit(name):
		return riskGit
	case strings.HasSuffix(name, ".code-workspace"):
		return riskOfName(".vscode")
	case stem == "lefthook" || stem == "lefthook-local" || stem == "huskyrc" || stem == "simple-git-hooks":
		return riskOfName(".husky")
	}
	return ""
}

// isGit reports whether some file system takes this folded name for .git.
func isGit(name string) bool { return strings.TrimRight(name, ". ") == ".git" || name == "git~1" }

// inGit returns what follows the first .git in a folded path.
func inGit(folded string) (rest string, found bool) {
	for more := true; more && !found; {
		var name string
		name, folded, more = strings.Cut(folded, "/")
		found = isGit(name)
	}
	return folded, found
}

// steersGit reports whether this folded path within a git folder can make git run something.
func steersGit(rest string) bool {
	dir, name := nofollow.Split(rest)
	switch name {
	case "", "config", "config.worktree", "commondir", "gitdir", "alternates", "git-rebase-todo", "hooks":
		return true
	default:
		return slices.Contains(strings.Split(dir, "/"), "hooks") && !strings.HasSuffix(name, ".sample")
	}
}

// isDependencies reports whether a folder of this name holds installed packages.
func isDependencies(name string) bool { return name == "node_modules" || name == ".venv" }

// guard judges paths by a policy.
type guard struct {
	root                           string
	hide, hideLocal, show, protect pattern.Set
	// runs is state.Runs.
	runs map[string]string
	// onPath is state.OnPath.
	onPath []string
}

func newGuard(root string, policy profiles.Workspace, runs map[string]string) *guard {
	return &guard{
		root: root, runs: runs,
		hide: pattern.NewSet(policy.Hide), hideLocal: pattern.NewSet(policy.HideLocal),
		show: pattern.NewSet(policy.Show), protect: pattern.NewSet(policy.Protect),
	}
}

func (s *store) guard() *guard {
	g := newGuard(s.state.Root, s.state.Policy, s.state.Runs)
	g.onPath = s.state.OnPath
	return g
}

// Hides returns a test of whether a policy hides a path, given relative to the workspace.
func Hides(policy profiles.Workspace) func(rel string) bool {
	g := newGuard("", policy, nil)
	return func(rel string) bool { return g.hides(pattern.Fold(rel)) }
}

func (g *guard) hides(folded string) bool { return g.hide.Covers(folded) && !g.show.Covers(folded) }

// risk says why a host would run the file at rel without being asked, or "".
func (g *guard) risk(rel string) string {
	folded := pattern.Fold(rel)
	for name := range strings.SplitSeq(folded, "/") {
		if why := riskOfName(name); why != "" {
			return why
		}
	}
	for at := folded; at != ""; at, _ = nofollow.Split(at) {
		if why := g.runs[at]; why != "" {
			return why
		}
	}
	switch {
	case g.protect.Covers(folded):
		return riskProtected
	case g.hides(folded):
		return riskSecret
	}
	return ""
}

// linkRisk is the risk of a symlink at rel beyond that of its name.
func (g *guard) linkRisk(rel, target string) string {
	for at, why := range g.runs {
		if nofollow.Under(pattern.Fold(rel), at) {
			return why
		}
	}
	descended := false
	for name := range strings.SplitSeq(target, "/") {
		// What .. means after a name depends on whether that name is, or will be, a symlink.
		if name == ".." && descended {
			return "a symlink that may leave the workspace"
		}
		if name != ".." && name != "." && name != "" {
			descended = true
		}
	}
	if !path.IsAbs(target) {
		target = path.Join(g.root, path.Dir(rel), target)
	}
	for _, full := range []string{path.Clean(target), dirs.Resolve(path.Clean(target))} {
		inner, inside := relative(g.root, full)
		if !inside {
			return riskLeaves
		}
		if inner != "" && g.risk(inner) != "" {
			return "a symlink to a guarded file"
		}
	}
	return ""
}

// fileRisk is the whole risk of putting v at rel. hasSibling tells what else is in its folder.
func (g *guard) fileRisk(rel string, v version, hasSibling func(name string) bool) string {
	if why := g.risk(rel); why != "" || !v.exists() {
		return why
	}
	name := pattern.Fold(path.Base(rel))
	switch {
	// A folder with one of these files may be a bare repository to git, whatever its name.
	case name == "head" && (v.isLink() || namesCommit(v.start(64))):
		return riskGit
	case (name == "config" || name == "commondir") && hasSibling("HEAD"):
		return riskGit
	case g.isOnPath(pattern.Fold(rel), v):
		return riskOnPath
	case v.isLink():
		return g.linkRisk(rel, v.start(nofollow.MaxPath))
	}
	return ""
}

// namesCommit reports whether text begins as a HEAD file does: with a reference, or with an object id.
func namesCommit(text string) bool {
	return strings.HasPrefix(text, "ref:") || len(text) >= 40 && strings.Trim(text[:40], "0123456789abcdefABCDEF") == ""
}
