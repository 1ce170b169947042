package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// relative returns full as a path within root, which is "" for root itself. Both are clean.
func relative(root, full string) (rel string, inside bool) {
	if full == root {
		return "", true
	}
	return strings.CutPrefix(full, strings.TrimSuffix(root, "/")+"/")
}

// cleanPath turns a path that the user gave into one as a Change has it.
func cleanPath(given string) string { return strings.TrimPrefix(path.Clean("/"+given), "/") }

// nameFor returns a short hash of key that is safe as a file's name.
func nameFor(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:8])
}

// foldersAbove yields the folders that hold rel, the innermost first. It does not yield the top, "".
func foldersAbove(rel string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir, _ := nofollow.Split(rel); dir != ""; dir, _ = nofollow.Split(dir) {
			if !yield(dir) {
				return
			}
		}
	}
}
