package nofollow

import (
	"slices"
	"strings"
)

// Join joins two paths, either of which may be empty, without cleaning them.
func Join(dir, name string) string {
	if dir == "" || name == "" {
		return dir + name
	}
	return dir + "/" + name
}

// Split is the reverse of Join.
func Split(rel string) (dir, name string) {
	i := strings.LastIndexByte(rel, '/')
	return rel[:max(i, 0)], rel[i+1:]
}

// Under reports whether rel is dir or lies beneath it.
func Under(dir, rel string) bool {
	return dir == "" || strings.HasPrefix(rel, dir) && (len(rel) == len(dir) || rel[len(dir)] == '/')
}

// UnderAny reports whether rel is, or lies beneath, one of dirs.
func UnderAny(dirs []string, rel string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Under(dir, rel) })
}
