//go:build linux

package trace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/seccomp"
)

// maxSightings bounds each kind apart: the readers of one decoy, the writes to one place, the lookups, the hiders.
// So a flood of one kind hides no other.
const maxSightings = 500

// none stands for an argument that a call does not have.
const none = -1

// fileCall says which arguments of a system call hold the folder, the path and the flags. One without flags makes a name.
type fileCall struct{ folder, path, flags int }

// fileCalls are the calls that a watch stops. Some architectures add older ones.
var fileCalls = map[uint32]fileCall{
	unix.SYS_OPENAT:    {folder: 0, path: 1, flags: 2},
	unix.SYS_OPENAT2:   {folder: 0, path: 1, flags: 2},
	unix.SYS_RENAMEAT:  {folder: 2, path: 3, flags: none},
	unix.SYS_RENAMEAT2: {folder: 2, path: 3, flags: none},
	unix.SYS_LINKAT:    {folder: 2, path: 3, flags: none},
	unix.SYS_SYMLINKAT: {folder: 1, path: 2, flags: none},
}

// fileID is the same for every name of a file.
type fileID struct{ device, inode uint64 }

func identify(path string) (fileID, bool) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return fileID{stat.Dev, stat.Ino}, err == nil
}

type watch struct {
	// decoys has those of decoyPaths that exist.
	decoyPaths []string
	decoys     map[fileID]string
	places     []string

	mu     sync.Mutex
	seen   map[wire.Sighting]bool
	counts map[sightingKind]int
}

type sightingKind struct {
	act   wire.Act
	place string
}

func newWatch(asked *wire.Watch) *watch {
	if asked == nil {
		return nil
	}
	w := &watch{decoyPaths: asked.Decoys, places: asked.Places, seen: map[wire.Sighting]bool{}, counts: map[sightingKind]int{}}
	w.findDecoys()
	return w
}

func (w *watch) findDecoys() {
	w.decoys = map[fileID]string{}
	for _, path := range w.decoyPaths {
		if id, found := identify(path); found {
			w.decoys[id] = path
		}
	}
}

// FilesArrived looks for the decoys anew, which on a remote engine come after the start. No command may have run yet.
func (t *Tracer) FilesArrived() {
	if t.Watching() {
		t.watch.findDecoys()
	}
}

func (t *Tracer) seeFile(call seccomp.Call) {
	memory, err := openMemory(call.Thread)
	if errors.Is(err, fs.ErrPermission) {
		t.report(call.Thread, wire.ActHide, "", "")
	}
	if err != nil {
		return
	}
	defer memory.close()
	layout, folder := fileCalls[call.Number], int32(unix.AT_FDCWD)
	if layout.folder != none {
		folder = int32(call.Args[layout.folder])
	}
	name := guestPath(call.Thread, folder, memory.text(call.Args[layout.path], unix.PathMax))
	flags := openFlags(call, layout, memory)
	reads := flags&unix.O_ACCMODE != unix.O_WRONLY && flags&(unix.O_PATH|unix.O_DIRECTORY) == 0
	writes := flags&unix.O_ACCMODE != unix.O_RDONLY
	if reads {
		if id, found := identify(name); found && t.watch.decoys[id] != "" {
			t.report(call.Thread, wire.ActRead, t.watch.decoys[id], t.watch.decoys[id])
		}
	}
	if writes {
		written := realPath(name, layout.flags != none)
		isWithin := func(place string) bool { return written == place || strings.HasPrefix(written, place+"/") }
		if i := slices.IndexFunc(t.watch.places, isWithin); i >= 0 {
			t.report(call.Thread, wire.ActWrite, t.watch.places[i], written)
		}
	}
}

// openFlags returns a call's flags as open takes them.
func openFlags(call seccomp.Call, layout fileCall, memory *memory) uint64 {
	switch {
	case layout.flags == none:
		return unix.O_WRONLY
	case call.Number != unix.SYS_OPENAT2:
		return call.Args[layout.flags]
	}
	// They are the first field of a struct.
	if how := memory.from(call.Args[layout.flags]); len(how) >= 8 {
		return binary.NativeEndian.Uint64(how)
	}
	return unix.O_RDONLY
}

// realPath resolves the symlinks in the path of a file that need not exist yet. Only opening follows the last one.
func realPath(name string, followLast bool) string {
	if followLast {
		if resolved := resolve(name); resolved != "" {
			return resolved
		}
	}
	folder, last := path.Split(name)
	if resolved := resolve(folder); resolved != "" {
		return path.Join(resolved, last)
	}
	return ""
}

func resolve(name string) string {
	fd, err := unix.Open(name, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	resolved, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", fd))
	return resolved
}

// Watching reports whether the host asked for a watch. A nil Tracer has none.
func (t *Tracer) Watching() bool { return t != nil && t.watch != nil }

// Lookup reports a name that a process asked for, under a watch. pid is zero if it is not known.
func (t *Tracer) Lookup(pid int, name string) { t.report(pid, wire.ActLookup, "", name) }

// report tells the host of a sighting, once. place is what it counts against, beside its act.
func (t *Tracer) report(thread int, act wire.Act, place, subject string) {
	sighting := wire.Sighting{Act: act, Subject: clip(subject, wire.MaxTraced), By: t.Caller(thread)}
	w, kind := t.watch, sightingKind{act, place}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.seen[sighting]:
	case w.counts[kind] == maxSightings:
		t.out.omitSighting()
	default:
		w.seen[sighting] = true
		w.counts[kind]++
		t.out.sighting(sighting)
	}
}
