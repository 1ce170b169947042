//go:build linux

package mirror

import (
	"errors"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
)

// scanners bounds the folders that are read at once, and with them the guest's threads.
const scanners = 3

// scan is one look at some folders.
type scan struct {
	mirror  *Mirror
	workers sync.WaitGroup
	// slots holds a token for each folder that is being read on a goroutine of its own.
	slots chan struct{}

	mu    sync.Mutex
	found map[string]stamp
	// unreadable are the folders that could not be read. What the host has of them stays.
	unreadable []string
	// tooDeep has the folders beneath which paths are past the bounds.
	tooDeep map[string]bool
}

func (m *Mirror) scan(folders []string) *scan {
	s := &scan{mirror: m, slots: make(chan struct{}, scanners), found: make(map[string]stamp, len(m.known)), tooDeep: map[string]bool{}}
	for _, folder := range folders {
		s.visit(folder, make([]byte, 16<<10))
	}
	s.workers.Wait()
	return s
}

func (s *scan) visit(folder string, buffer []byte) {
	paths, stamps, err := s.read(folder, buffer)
	s.mu.Lock()
	if err != nil && !errors.Is(err, unix.ENOENT) {
		s.unreadable = append(s.unreadable, folder+"/")
	}
	for i, path := range paths {
		s.found[path] = stamps[i]
	}
	s.mu.Unlock()
	for i, path := range paths {
		if stamps[i].kind != wire.EntryFolder {
			continue
		}
		select {
		case s.slots <- struct{}{}:
			s.workers.Go(func() {
				s.visit(path, make([]byte, len(buffer)))
				<-s.slots
			})
		default:
			s.visit(path, buffer)
		}
	}
}

// read lists what can travel of one folder.
func (s *scan) read(folder string, buffer []byte) (paths []string, stamps []stamp, err error) {
	fd, err := unix.Open(s.mirror.path(folder), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	defer unix.Close(fd)
	var names []string
	for {
		n, err := unix.ReadDirent(fd, buffer)
		if err != nil {
			return nil, nil, err
		}
		if n == 0 {
			break
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
	depth := strings.Count(folder, "/") + 1
	tooDeep := depth >= wire.MaxEntryDepth
	var st unix.Stat_t
	for _, name := range names {
		err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
		if errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		path, found := folder+"/"+name, stampOf(&st)
		switch {
		case found.kind == 0: // a FIFO, a socket or a device
		case tooDeep || len(path) > wire.MaxEntryPath:
			s.mu.Lock()
			s.tooDeep[wire.TooDeep(folder)] = true
			s.mu.Unlock()
		default:
			paths = append(paths, path)
			stamps = append(stamps, found)
		}
	}
	return paths, stamps, nil
}
