package profiles

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/notation"

	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

//go:embed builtin/*.yaml
var builtin embed.FS

const (
	// defaultParent is what a file without `extends` extends.
	defaultParent = "untrusted"
	// maxChain bounds the files that extend one another.
	maxChain = 16
)

// Load returns a profile with all that it extends folded in. A ref that holds a slash or ends in .yaml or .yml is a
// file. Any other is a name: that of a built-in profile, or of NAME.yaml in dir, which may be empty.
func Load(ref, dir string) (Profile, error) { return Loader{Dir: dir}.Load(ref) }

// Loader is [Load] for callers that decide how files are read.
type Loader struct {
	// Dir holds the user's own profiles.
	Dir string
	// Read returns the bytes of a file, given its absolute path. Nil reads the file system.
	Read func(path string) ([]byte, error)
}

// Load is like the function of that name.
func (l Loader) Load(ref string) (Profile, error) {
	if l.Read == nil {
		l.Read = textfile.Read
	}
	profile, err := l.load(ref, "", nil)
	return profile, fault.Default(fault.Usage, err)
}

// Names lists the built-in profiles, tightest first, and then those in Dir.
func (l Loader) Names() []string {
	names := builtinNames()
	entries, _ := os.ReadDir(l.Dir)
	for _, entry := range entries {
		name := nameOf(entry.Name())
		if name != entry.Name() && !strings.HasPrefix(entry.Name(), ".") && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func builtinNames() []string { return []string{"readonly", "untrusted", "standard", "trusted"} }

func nameOf(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".yaml"), ".yml")
}

// load reads ref, which a file in the folder base named. Chain lists the files that led here.
func (l Loader) load(ref, base string, chain []string) (Profile, error) {
	path, err := l.locate(ref, base)
	switch {
	case err != nil:
		return Profile{}, err
	case path == "":
		return loadBuiltin(ref)
	case slices.Contains(chain, path):
		return Profile{}, fmt.Errorf("profiles extend each other in a cycle: %s", strings.Join(append(chain, path), " -> "))
	case len(chain) == maxChain:
		return Profile{}, fmt.Errorf("more than %d profiles extend one another", maxChain)
	}
	data, err := l.Read(path)
	if err != nil {
		return Profile{}, err
	}
	profile, err := fold(path, data, l.holds(path), func(parent string) (Profile, error) {
		if parent == "" {
			return loadBuiltin(defaultParent)
		}
		return l.load(parent, filepath.Dir(path), append(chain, path))
	})
	// The name is what the user is shown, so a file must not pass for a built-in profile.
	if slices.Contains(builtinNames(), profile.Name) {
		profile.Name = path
	}
	return profile, err
}

// holds reports whether the file at an absolute path is one of the user's own profiles.
func (l Loader) holds(path string) bool {
	return l.Dir != "" && filepath.Dir(path) == filepath.Clean(l.Dir)
}

// locate returns the file that ref means, or nothing for a built-in profile.
func (l Loader) locate(ref, base string) (string, error) {
	if notation.IsProfileFile(ref) {
		return notation.Path(ref, base)
	}
	own, isBuiltin := l.own(ref), slices.Contains(builtinNames(), ref)
	switch {
	case isBuiltin && own != "":
		return "", fault.New(fault.Usage, fmt.Errorf("%s has the name of a built-in profile", own),
			fmt.Sprintf("Rename it; it can begin with `extends: %s`.", ref))
	case isBuiltin:
		return "", nil
	case own != "":
		return filepath.Abs(own)
	}
	names := l.Names()
	return "", fault.New(fault.Usage, unknownName("profile", ref, names),
		fmt.Sprintf("Choose one of %s, or give a file as ./NAME.yaml.", strings.Join(names, ", ")))
}

// unknownName says that there is no such profile or agent. It suggests one of names if that looks like a typing mistake.
func unknownName(noun, name string, names []string) error {
	const maxTypos = 2
	if near, edits := notation.Nearest(name, names); edits <= maxTypos {
		return fmt.Errorf("there is no %s %q; did you mean %q?", noun, name, near)
	}
	return fmt.Errorf("there is no %s %q", noun, name)
}

// own returns the file in Dir that has this name, or "".
func (l Loader) own(name string) string {
	if l.Dir == "" || name == "" {
		return ""
	}
	for _, extension := range []string{".yaml", ".yml"} {
		path := filepath.Join(l.Dir, name+extension)
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return ""
}

// loadBuiltin returns a built-in profile. The empty name is the parent of base.yaml, which extends nothing.
func loadBuiltin(name string) (Profile, error) {
	if name == "" {
		return Profile{}, nil
	}
	path := "builtin/" + name + ".yaml"
	data, err := builtin.ReadFile(path)
	if err != nil {
		return Profile{}, err
	}
	return fold(path, data, false, loadBuiltin)
}
