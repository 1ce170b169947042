package workspace

import (
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/dirs"
	"github.com/sandbox/sandbox/internal/hostgit"
	"github.com/sandbox/sandbox/internal/tree"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

// followLinks guards what a guarded name stands for: the target of a symlink or of a .git file, and a hard link.
func (sv *survey) followLinks() {
	for _, rel := range sv.links {
		e, why := sv.root.find(rel), ""
		secret := e == nil || e.role == hidden
		if e != nil && !secret {
			why = sv.guard.risk(rel)
		}
		if !secret && why == "" {
			continue
		}
		target, inside := sv.linkTarget(rel)
		switch {
		case !inside || target == "":
		case secret || e.role == gitFolder && sv.Policy.Git != profiles.GitShared:
			sv.hide(target)
		default:
			sv.runs[pattern.Fold(target)] = fmt.Sprintf("%s links to it", rel)
		}
	}
	if target, inside := relative(sv.Root, hostgit.Pointer(sv.Root)); inside && target != "" {
		if sv.runs[pattern.Fold(target)] = riskGit; sv.Policy.Git != profiles.GitShared {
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

// linkTarget follows a symlink to its end, which need not exist.
func (sv *survey) linkTarget(rel string) (string, bool) {
	full := dirs.Resolve(path.Join(sv.Root, rel))
	if target, err := os.Readlink(full); err == nil {
		full = dirs.Resolve(hostgit.ExpandPath(path.Dir(full), path.Dir(full), target))
	}
	return relative(sv.Root, full)
}

func (sv *survey) hide(rel string) {
	if e := sv.root.find(rel); e.given() && !sv.guard.show.Covers(pattern.Fold(rel)) {
		e.role, e.kids = hidden, nil
		sv.hidden = append(slices.DeleteFunc(sv.hidden, func(h string) bool { return tree.Under(rel, h) }), rel)
	}
}
