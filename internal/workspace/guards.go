package workspace

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/wire"
)

// Guards returns the mounts that cover something which the container must not read or write, for the guest to check.
func (w *Workspace) Guards() []wire.Guard {
	var guards []wire.Guard
	for _, m := range w.plan.mounts {
		holder, _, nested := w.plan.holder(path.Dir(m.Target))
		// A pin is there for the sake of the guards beneath it, and goes with them.
		isPin := w.plan.isPin(m)
		isNative := dirs.Within(filepath.Join(w.dir, nativeDir), m.Source)
		isMask := m.Source == filepath.Join(w.dir, emptyFile) || m.Source == filepath.Join(w.dir, emptyFolder)
		// In a folder of the session's own, only a mask has anything beneath it.
		coversNothing := dirs.Within(w.dir, holder.Source) && !isMask
		if !nested || isPin || isNative || coversNothing {
			continue
		}
		g := wire.Guard{Path: m.Target, Within: holder.Target}
		for _, outer := range w.plan.mounts {
			if nofollow.Under(outer.Target, g.Within) {
				g.Within = outer.Target
			}
		}
		guards = append(guards, g)
	}
	return guards
}

// IgnoresCase reports whether a folder's files answer to their names in another letter case. It changes nothing, and so
// cannot tell for a folder without a name that has letters.
func IgnoresCase(folder string) bool {
	dir, err := os.Open(folder)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1) // Those that were read will do.
	for _, name := range names {
		for _, other := range []string{strings.ToUpper(name), strings.ToLower(name)} {
			if other != name && !slices.Contains(names, other) {
				_, err := os.Lstat(filepath.Join(folder, other))
				return err == nil
			}
		}
	}
	return false
}
