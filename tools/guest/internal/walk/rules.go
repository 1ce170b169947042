//go:build linux

package walk

import (
	"io"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/gitignore"
)

// maxIgnoreFile is how much of one ignore file is read.
const maxIgnoreFile = 256 << 10

// ignoreLimit is small, because the walk holds the patterns of many folders at once.
var ignoreLimit = gitignore.Limit{Patterns: 64 << 10, Bytes: 128 << 10}

// rules keeps the two kinds of ignore file apart, because .geminiignore has the last word at any depth.
type rules struct{ git, gemini *gitignore.Rules }

func (r rules) ignores(path string, isDir bool) bool {
	ignored, decided := r.gemini.Match(path, isDir)
	if !decided {
		ignored, _ = r.git.Match(path, isDir)
	}
	return ignored
}

// enter adds the ignore files of the open folder dir. A repository within another starts afresh.
func (r rules) enter(fd int, dir string) rules {
	if kindOf(fd, ".git") != unix.DT_UNKNOWN {
		r.git = nil
		if info, err := openFolder(dir + ".git/info"); err == nil {
			r.git = r.git.Within(dir, readPatterns(info, "exclude"), ignoreLimit)
			unix.Close(info)
		}
	}
	r.git = r.git.Within(dir, readPatterns(fd, ".gitignore"), ignoreLimit)
	r.gemini = r.gemini.Within(dir, readPatterns(fd, ".geminiignore"), ignoreLimit)
	return r
}

func readPatterns(dir int, name string) string {
	fd, err := openAt(dir, name, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	data, _ := io.ReadAll(io.NewSectionReader(File(fd), 0, maxIgnoreFile)) // like git, go on without an unreadable one
	return string(data)
}

// inherited returns the rules that the folders from top downwards lay on root, and whether they or root's own
// exclude it as a whole. Both paths end in a slash.
func inherited(top, root string) (above rules, excluded bool) {
	if root == top || !strings.HasPrefix(root, top) {
		return rules{}, false
	}
	dir := top
	for {
		fd, err := openFolder(dir)
		if err != nil {
			return rules{}, false
		}
		inside := above.enter(fd, dir)
		unix.Close(fd)
		if dir == root {
			// Only a pattern for everything, such as build/* or a .venv's own *, matches a name that no file has.
			if inside.ignores(root+"\x00", true) {
				return rules{}, true
			}
			return above, false
		}
		name, _, _ := strings.Cut(root[len(dir):], "/")
		dir += name + "/"
		above = inside
		if above.ignores(strings.TrimSuffix(dir, "/"), true) {
			return rules{}, true
		}
	}
}
