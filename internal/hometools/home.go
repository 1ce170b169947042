package hometools

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

// Home is the user's home folder and variables.
type Home struct {
	Dir    string
	Getenv func(string) string
}

// Choose returns the toolchain of a kind that a project should get: the version that it pins, if that is installed, and
// otherwise the one that the user's shell runs. It reports false if that is the system's, or if there is none.
func (h Home) Choose(kindName, pin string) (Toolchain, bool) {
	if kindName == uv {
		return h.findUV()
	}
	installed := h.installed(kindName)
	active, onPath := h.active(kindName, installed)
	if active.Is(pin) {
		return active, true
	}
	if pinned, found := newest(installed, pin); found {
		return pinned, true
	}
	if onPath || len(installed) == 0 {
		return active, active.Root != ""
	}
	// A manager that the shell has not loaded puts nothing on PATH.
	return installed[len(installed)-1], true
}

func newest(installed []Toolchain, pin string) (Toolchain, bool) {
	for _, t := range slices.Backward(installed) {
		if t.Is(pin) {
			return t, true
		}
	}
	return Toolchain{}, false
}

// installed lists the toolchains of a kind, oldest first.
func (h Home) installed(kindName string) []Toolchain {
	var found []Toolchain
	for _, m := range managers {
		pattern, has := m.installs[kindName]
		if !has {
			continue
		}
		folder := h.folderOf(m)
		matches, _ := fs.Glob(os.DirFS(folder), pattern) // The patterns are well formed.
		for _, match := range matches {
			// The version is in the name that the pattern's first star has matched.
			name, _, _ := strings.Cut(match[strings.Index(pattern, "*"):], "/")
			version := strings.TrimPrefix(strings.TrimPrefix(name, m.prefix), "v")
			t := Toolchain{Kind: kindName, Manager: m.name, Version: version, Root: filepath.Join(folder, match)}
			// An alias, such as current, is a symlink, and has no parts.
			if len(t.Parts()) > 0 {
				found = append(found, t)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Toolchain) int { return strings.Compare(sortable(a.Version), sortable(b.Version)) })
	return found
}

var number = regexp.MustCompile(`\d+`)

// sortable pads a version's numbers, so that 3.9 comes before 3.10.
func sortable(version string) string {
	return number.ReplaceAllStringFunc(version, func(digits string) string { return fmt.Sprintf("%010s", digits) })
}

func (h Home) folderOf(m manager) string {
	if folder := h.Getenv(m.variable); filepath.IsAbs(folder) {
		return dirs.Resolve(filepath.Clean(folder))
	}
	return dirs.Resolve(filepath.Join(h.Dir, m.folder))
}

// pathIn returns the real path of a manager's shims or defaults.
func (h Home) pathIn(m manager, name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return dirs.Resolve(filepath.Join(h.Dir, rest))
	}
	return filepath.Join(h.folderOf(m), name)
}

// onPath returns the user's programs of that name, in the order of PATH.
func (h Home) onPath(program string) (paths []string) {
	for _, entry := range filepath.SplitList(h.Getenv("PATH")) {
		if filepath.IsAbs(entry) && isProgram(filepath.Join(entry, program)) {
			paths = append(paths, filepath.Join(dirs.Resolve(entry), program))
		}
	}
	return paths
}

// active returns the toolchain that the user's shell runs, or a zero one if that is no manager's. It reports whether
// the shell finds the program at all.
func (h Home) active(kindName string, installed []Toolchain) (Toolchain, bool) {
	programs := h.onPath(kindNamed(kindName).program)
	if len(programs) == 0 {
		return Toolchain{}, false
	}
	for _, t := range installed {
		if dirs.Within(t.Root, dirs.Resolve(programs[0])) {
			return t, true
		}
	}
	for _, m := range managers {
		if m.shims != "" && filepath.Dir(programs[0]) == h.pathIn(m, m.shims) {
			own := slices.DeleteFunc(slices.Clone(installed), func(t Toolchain) bool { return t.Manager != m.name })
			t, _ := newest(own, h.defaultVersion(m, kindName))
			return t, true
		}
	}
	return Toolchain{}, true
}

// defaultVersion returns the version that a manager's shims run outside any project.
func (h Home) defaultVersion(m manager, kindName string) string {
	text, _ := textfile.Read(h.pathIn(m, m.defaults)) // With no file there is no default.
	override, _, _ := strings.Cut(h.Getenv(m.override), ":")
	return cmp.Or(override, versionIn(m.defaults, text, kindName))
}

// findUV returns the uv that the user's shell runs, if that lies in the home folder and is no shim.
func (h Home) findUV() (Toolchain, bool) {
	programs := h.onPath(uv)
	if len(programs) == 0 {
		return Toolchain{}, false
	}
	t := Toolchain{Kind: uv, Root: dirs.Resolve(programs[0])}
	isShim := filepath.Base(t.Root) != uv || filepath.Base(t.Bin()) == "shims"
	return t, dirs.Within(h.Dir, t.Root) && !isShim
}
