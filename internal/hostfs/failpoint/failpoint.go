// Package failpoint lets a test make the host's writes fail, as a full disk or a crash would. Packages hostfs and
// nofollow ask it before each write; code that writes a session's files by another way asks it too. Outside tests
// nothing is ever injected, and asking costs one atomic load. It runs on the host, and takes no outside input.
package failpoint

import (
	"strings"
	"sync"
	"sync/atomic"
)

// Kind says what a write needs of the disk.
type Kind int

// The kinds of write. A full disk refuses only the first; after a crash neither happens.
const (
	// Grow creates a file, folder or link, or adds bytes to a file.
	Grow Kind = iota
	// Rearrange renames or removes something, or changes its times or permissions.
	Rearrange
)

// Hook decides whether a write to path fails. It may be called from many goroutines.
type Hook func(kind Kind, path string) error

var (
	injected atomic.Int32
	mu       sync.RWMutex
	hooks    = map[string]Hook{}
)

// Before returns the error with which the coming write to path must fail, or nil.
func Before(kind Kind, path string) error {
	if injected.Load() == 0 {
		return nil
	}
	mu.RLock()
	defer mu.RUnlock()
	for dir, hook := range hooks {
		if strings.HasPrefix(path, dir) {
			return hook(kind, path)
		}
	}
	return nil
}

// BeforeIn is Before for a name in a folder. Outside tests it does not join the two.
func BeforeIn(kind Kind, folder, name string) error {
	if injected.Load() == 0 {
		return nil
	}
	return Before(kind, folder+"/"+name)
}

// Inject has hook decide every write beneath dir until remove is called. Tests on other folders are not affected.
func Inject(dir string, hook Hook) (remove func()) {
	dir += "/"
	mu.Lock()
	defer mu.Unlock()
	hooks[dir] = hook
	injected.Add(1)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		delete(hooks, dir)
		injected.Add(-1)
	}
}
