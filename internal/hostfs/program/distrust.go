package program

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

// writtenDir, in our state, has a file for each folder that a container could once write. What a container left there
// outlasts its session, and the user's next command may run in another folder with the same PATH.
const writtenDir = "written"

// distrusted has the key of each folder that was given to Distrust. It is the whole process's, as PATH is.
var distrusted sync.Map

// Distrust keeps this process from running anything in these folders.
func Distrust(folders ...string) {
	for _, folder := range folders {
		if filepath.IsAbs(folder) {
			distrusted.Store(key(dirs.Resolve(folder)), true)
		}
	}
}

// DistrustForGood is Distrust for every later process too. Call it before a container can write the folders.
func DistrustForGood(own dirs.Dirs, folders ...string) error {
	Distrust(folders...)
	records := filepath.Join(own.State, writtenDir)
	if err := os.MkdirAll(records, 0o700); err != nil {
		return err
	}
	for _, folder := range folders {
		if err := os.WriteFile(filepath.Join(records, key(dirs.Resolve(folder))), []byte(folder+"\n"), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// key returns the name of a folder's record. It ignores letter case, as some file systems do.
func key(folder string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(folder)))
	return hex.EncodeToString(sum[:8])
}

// Trusted reports whether a path is absolute, and leads through no workspace, writable mount or state of ours.
func Trusted(path string) bool { return whyUntrusted(path, ourState()) == "" }

// ourState returns our state folder. Without a home folder there is none.
func ourState() string {
	own, _ := dirs.Find()
	return own.State
}

// whyUntrusted says why path is not trusted, or "". It follows symlinks one at a time, because a container could point
// one in its own folder anywhere.
func whyUntrusted(path, state string) string {
	if !filepath.IsAbs(path) {
		return "it is a relative path"
	}
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			if why := whyListed(at, state); why != "" {
				return why
			}
			continue
		}
		links++
		if links > dirs.MaxLinks {
			return "its symlinks go round in a circle"
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return ""
}

// whyListed says why exactly this path, and not a folder above it, is distrusted, or "".
func whyListed(path, state string) string {
	name := key(path)
	if _, found := distrusted.Load(name); found || name == key(state) {
		return "a repository or a container may have written " + path
	}
	record := filepath.Join(state, writtenDir, name)
	if _, err := os.Lstat(record); state != "" && err == nil {
		return fmt.Sprintf("a container could once write %s; if you have checked that folder, remove %s", path, record)
	}
	return ""
}
