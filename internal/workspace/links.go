package workspace

import (
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

// followLinks guards what a guarded name stands for: the target of a symlink or of a .git file, and a hard link.
func (sv *survey) followLinks() {
	for _, rel := range sv.links {
		e := sv.root.find(rel)
		// A link without an entry lies in a hidden folder.
		secret := e == nil || e.role == hidden
		if !secret && sv.guard.risk(rel) == "" {
			continue
		}
		secret = secret || e.role == gitFolder && sv.Policy.Git != profiles.GitShared
		for _, target := range sv.linkTargets(rel) {
			if secret {
				sv.hide(target)
			} else {
				sv.runs[pattern.Fold(target)] = fmt.Sprintf("%s links to it", rel)
			}
		}
	}
	if target, inside := relative(sv.Root, git.Pointer(sv.Root)); inside && target != "" {
		sv.runs[pattern.Fold(target)] = riskGit
		if sv.Policy.Git != profiles.GitShared {
			sv.hide(target)
		}
	}
	if len(sv.secrets) > 0 {
		sv.root.walk("", func(rel string, e *entry) {
			if e.isFile() && sv.secrets[e.user.Stat] {
				sv.hide(rel)
			}
		})
	}
	slices.Sort(sv.hidden)
}

// linkTargets returns each path in the workspace that a symlink leads through or to. The last need not exist.
func (sv *survey) linkTargets(rel string) (targets []string) {
	full := path.Join(sv.Root, rel)
	for range dirs.MaxLinks {
		target, err := os.Readlink(full)
		if err != nil {
			break
		}
		written := path.Join(path.Dir(full), target)
		if path.IsAbs(target) {
			written = path.Clean(target)
		}
		full = path.Join(dirs.Resolve(path.Dir(written)), path.Base(written))
		for _, way := range []string{written, full} {
			if inner, inside := relative(sv.Root, way); inside && inner != "" {
				targets = append(targets, inner)
			}
		}
	}
	// Only the file system knows what .. means after a symlink.
	if end, inside := relative(sv.Root, dirs.Resolve(path.Join(sv.Root, rel))); inside && end != "" {
		targets = append(targets, end)
	}
	return targets
}

// hide keeps rel from the session, unless the policy shows it.
func (sv *survey) hide(rel string) {
	if e := sv.root.find(rel); e.given() && !sv.guard.show.Covers(pattern.Fold(rel)) {
		e.role, e.kids = hidden, nil
		sv.hidden = slices.DeleteFunc(sv.hidden, func(h string) bool { return nofollow.Under(rel, h) })
		sv.hidden = append(sv.hidden, rel)
	}
}
