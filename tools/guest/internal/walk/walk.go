//go:build linux

// Package walk visits the files of a tree on several threads. It runs in the guest, on a tree that other processes
// may be changing: it follows no symlink, opens no FIFO or device, and never enters /proc or /sys. The order of visits
// is not defined.
package walk

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const maxWorkers = 8

// Config says what to walk.
type Config struct {
	// Root is the folder to walk: absolute, clean and free of symlinks.
	Root string
	// Top is the workspace. If Root lies beneath it, the ignore files between the two count as well.
	Top string
	// Unfiltered turns the ignore files off. So does a Root that they exclude, since it was asked for by name.
	Unfiltered bool
	// Skip is asked about every entry but .git, which is always skipped. It is called from several goroutines.
	Skip func(Entry) bool
	// Visitor returns the function to which one goroutine hands its files and symlinks.
	Visitor func() func(Entry)
}

// Stats counts what a walk passed over.
type Stats struct{ Ignored, Unreadable int }

type folder struct {
	path  string // with a trailing slash
	rules rules
}

type walker struct {
	Config
	rootLen             int
	ignored, unreadable atomic.Int64

	mu      sync.Mutex
	changed sync.Cond
	// stack has the folders that wait, and busy counts those that are being read.
	stack []folder
	busy  int
}

// Run walks until the tree or ctx ends.
func Run(ctx context.Context, c Config) Stats {
	root := folder{path: strings.TrimSuffix(c.Root, "/") + "/"}
	if !c.Unfiltered {
		root.rules, c.Unfiltered = inherited(strings.TrimSuffix(c.Top, "/")+"/", root.path)
	}
	w := &walker{Config: c, rootLen: len(root.path), stack: []folder{root}}
	w.changed.L = &w.mu
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			visit, buf := c.Visitor(), make([]byte, 32<<10)
			for dir, ok := w.take(); ok; dir, ok = w.take() {
				w.finish(w.read(ctx, dir, buf, visit))
			}
		})
	}
	workers.Wait()
	return Stats{Ignored: int(w.ignored.Load()), Unreadable: int(w.unreadable.Load())}
}

// take waits for a folder to read, and reports false when none can come any more.
func (w *walker) take() (folder, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.stack) == 0 {
		if w.busy == 0 {
			return folder{}, false
		}
		w.changed.Wait()
	}
	dir := w.stack[len(w.stack)-1]
	w.stack = w.stack[:len(w.stack)-1]
	w.busy++
	return dir, true
}

// finish queues the folders found in one that was taken. They are taken roughly in order, so a search that keeps
// only its first results can soon skip the rest.
func (w *walker) finish(found []folder) {
	slices.SortFunc(found, func(a, b folder) int { return strings.Compare(b.path, a.path) })
	w.mu.Lock()
	w.stack = append(w.stack, found...)
	w.busy--
	w.mu.Unlock()
	w.changed.Broadcast()
}

// read visits the files of dir and returns its folders.
func (w *walker) read(ctx context.Context, dir folder, buf []byte, visit func(Entry)) (found []folder) {
	if ctx.Err() != nil {
		return nil
	}
	fd, err := openFolder(dir.path)
	if err != nil {
		w.unreadable.Add(1)
		return nil
	}
	defer unix.Close(fd)
	if !w.Unfiltered {
		dir.rules = dir.rules.enter(fd, dir.path)
	}
	err = eachEntry(fd, buf, func(name []byte, kind uint8) bool {
		special := kind != unix.DT_REG && kind != unix.DT_DIR && kind != unix.DT_LNK
		if special || string(name) == ".git" {
			return true
		}
		path := dir.path + string(name)
		e := Entry{Path: path, Rel: path[w.rootLen:], Name: path[len(dir.path):], kind: kind, dir: fd}
		switch {
		case w.Skip(e):
		case dir.rules.ignores(path, e.IsDir()):
			w.ignored.Add(1)
		case e.IsDir():
			found = append(found, folder{path: path + "/", rules: dir.rules})
		default:
			visit(e)
		}
		return ctx.Err() == nil
	})
	if err != nil {
		w.unreadable.Add(1)
	}
	return found
}
