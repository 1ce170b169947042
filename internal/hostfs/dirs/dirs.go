// Package dirs names the host's folders for our own files. No container may reach them. It runs on the host, and
// distrusts a relative path in a variable, which would point into the workspace.
package dirs

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/fault"
)

// Dirs holds absolute paths, which need not exist yet.
type Dirs struct {
	// Home is the user's home folder.
	Home string
	// Config holds settings, profiles, trust and remembered grants.
	Config string
	// State holds sessions.
	State string
	// Cache holds what can be made again, such as the guest.
	Cache string
}

// Find follows the XDG variables, on every system.
func Find() (Dirs, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return Dirs{}, fault.New(fault.Usage, fmt.Errorf("find the home folder: %w", err), "Set HOME.")
	}
	if !filepath.IsAbs(home) {
		return Dirs{}, fault.New(fault.Usage, fmt.Errorf("HOME is %q, a relative path", home), "Set HOME to an absolute path.")
	}
	own := func(variable, fallback string) string {
		base := os.Getenv(variable)
		// The XDG specification says to ignore a relative path.
		if !filepath.IsAbs(base) {
			base = filepath.Join(home, fallback)
		}
		return Resolve(filepath.Join(base, "sandbox"))
	}
	return Dirs{
		Home:   Resolve(home),
		Config: own("XDG_CONFIG_HOME", ".config"),
		State:  own("XDG_STATE_HOME", ".local/state"),
		Cache:  own("XDG_CACHE_HOME", ".cache"),
	}, nil
}

// MaxLinks is how many symlinks Linux follows in one path.
const MaxLinks = 40

// Resolve follows the symlinks in as much of an absolute path as exists. Where letter case is ignored, it also spells
// each name as it is stored, so that one folder has one path.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return asStored(resolved)
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(Resolve(parent), filepath.Base(path))
}

// Within reports whether path is dir or lies beneath it. Both are clean and absolute.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// Own lists the folders that hold sandbox's own files.
func (d Dirs) Own() []string { return []string{d.Config, d.State, d.Cache} }

// Clone returns where a session on a URL keeps the repository, under the given name.
func (d Dirs) Clone(session, name string) string {
	return filepath.Join(d.State, "sessions", session, "clone", name)
}

// IsClone reports whether Clone could have returned path. Only such a folder of our own can be a workspace.
func (d Dirs) IsClone(path string) bool {
	session := filepath.Base(filepath.Dir(filepath.Dir(path)))
	return path == d.Clone(session, filepath.Base(path))
}
