package disk

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// maxDepth bounds the descriptors that a walk holds.
	maxDepth = 200
	// blockSize is the unit in which stat counts a file's blocks.
	blockSize = 512
	// namesAtOnce bounds how much of a huge folder is in memory.
	namesAtOnce = 512
)

// size adds up the space that the folders' files take. It goes from descriptor to descriptor and follows no symlink,
// so a container that changes the tree meanwhile cannot lead it elsewhere.
func size(ctx context.Context, folders []string) (total int64, partial bool) {
	s := sizer{linked: map[uint64]struct{}{}}
	for _, folder := range folders {
		s.add(ctx, unix.AT_FDCWD, folder, 0)
	}
	return s.total, s.partial
}

type sizer struct {
	total   int64
	partial bool
	// linked has the files with several names that were counted already.
	linked map[uint64]struct{}
}

func (s *sizer) add(ctx context.Context, parent int, name string, depth int) {
	var stat unix.Stat_t
	if err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		s.missed(err)
		return
	}
	isDir := stat.Mode&unix.S_IFMT == unix.S_IFDIR
	if !isDir && stat.Nlink > 1 {
		if _, counted := s.linked[stat.Ino]; counted {
			return
		}
		s.linked[stat.Ino] = struct{}{}
	}
	// An empty file takes an inode, and those run out too.
	s.total += max(stat.Blocks, 1) * blockSize
	switch {
	case !isDir:
	case depth == maxDepth:
		s.partial = true
	default:
		s.addEntries(ctx, parent, name, depth)
	}
}

func (s *sizer) addEntries(ctx context.Context, parent int, name string, depth int) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		s.missed(err)
		return
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	for ctx.Err() == nil {
		names, err := dir.Readdirnames(namesAtOnce)
		for _, name := range names {
			s.add(ctx, fd, name, depth+1)
		}
		if err != nil {
			return
		}
	}
}

// missed notes a file that we may not look at. One that has gone meanwhile takes no space, and does not count.
func (s *sizer) missed(err error) {
	s.partial = s.partial || errors.Is(err, unix.EACCES)
}

// Size returns what a folder takes on the disk, as a Watch counts it.
func Size(ctx context.Context, folder string) int64 {
	total, _ := size(ctx, []string{folder})
	return total
}
