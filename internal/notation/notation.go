// Package notation reads the short forms that flags and profiles share: paths, mounts and names of variables. It runs
// on the host and checks form only; whether a path may enter a container is decided elsewhere.
package notation

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Path makes a path absolute: ~ is the home folder, and a relative path starts at base, or here if base is empty.
func Path(path, base string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("expand %s: %w", path, err)
		}
		path = filepath.Join(home, path[1:])
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return filepath.Abs(path)
}

// IsProfileFile reports whether a reference to a profile is a file and not a name. Only its spelling decides, so no
// file in a repository can stand in for a name.
func IsProfileFile(ref string) bool {
	return strings.Contains(ref, "/") || strings.HasSuffix(ref, ".yaml") || strings.HasSuffix(ref, ".yml")
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// CheckVariable refuses what cannot be the name of a variable.
func CheckVariable(name string) error {
	if !variableName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a variable: use letters, digits and _, and no digit first", name)
	}
	return nil
}
