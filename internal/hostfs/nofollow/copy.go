package nofollow

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// SmallFile is the size of the buffer that a Copier needs.
const SmallFile = 256 << 10

// Copier copies files from one file system to one other, as clones where they can. A copy never shares an inode
// with its source. It may be used from many goroutines.
type Copier struct{ noClone atomic.Bool }

// Copy copies the regular file name to a new file, with its permissions and time of modification. It returns the
// copy's Stat, and its content, in buf, if it is shorter than that.
func (c *Copier) Copy(ctx context.Context, from *Dir, name string, to *Dir, toName string, buf []byte) (Stat, []byte, error) {
	src, st, err := from.openRegular(name, unix.O_RDONLY)
	if err != nil {
		return Stat{}, nil, err
	}
	defer unix.Close(src)
	dst, cloned, err := create(src, to, toName, st.Mode.Perm(), !c.noClone.Load())
	if err != nil {
		return Stat{}, nil, err
	}
	defer unix.Close(dst)
	var data []byte
	small := st.Size < int64(len(buf))
	switch {
	case cloned && small:
		data, err = readAt(dst, buf[:st.Size], 0)
	case cloned:
		// The clone is complete, and its content is not returned.
	case small:
		data, err = readAt(src, buf[:st.Size], 0)
		if err == nil {
			err = writeAt(dst, data, 0)
		}
	default:
		err = copySparse(ctx, dst, 0, src, st.Size, buf)
	}
	// After one failure, do not try to clone again. The Load saves the workers from contending for a write.
	if !cloned && !c.noClone.Load() {
		c.noClone.Store(true)
	}
	var made unix.Stat_t
	if err == nil {
		err = errors.Join(to.SetMtime(toName, time.Unix(0, st.Mtime)), unix.Fstat(dst, &made))
	}
	// The umask may have taken permissions away.
	if err == nil && fs.FileMode(made.Mode&0o7777) != st.Mode.Perm() {
		err = errors.Join(unix.Fchmod(dst, uint32(st.Mode.Perm())), unix.Fstat(dst, &made))
	}
	if err != nil {
		_ = to.Unlink(toName)
		return Stat{}, nil, from.fail("copy", name, err)
	}
	return statOf(&made), data, nil
}

// CopyInto copies the first size bytes of src to dst at offset, where nothing was written yet. Holes stay holes.
func CopyInto(ctx context.Context, dst *os.File, offset int64, src *os.File, size int64, buf []byte) error {
	return copySparse(ctx, int(dst.Fd()), offset, int(src.Fd()), size, buf)
}

func copySparse(ctx context.Context, dst int, offset int64, src int, size int64, buf []byte) error {
	const step = 64 << 20 // The most that is copied before ctx is checked again.
	at := int64(0)
	for at < size {
		if err := ctx.Err(); err != nil {
			return err
		}
		start, err := unix.Seek(src, at, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || err == nil && start >= size {
			// Only a hole is left, and its last byte gives the copy its length.
			return writeAt(dst, []byte{0}, offset+size-1)
		}
		// Copy up to the next hole. A file system that cannot report holes has none.
		end := size
		if err == nil {
			at = start
			if hole, err := unix.Seek(src, at, unix.SEEK_HOLE); err == nil && hole > at {
				end = min(hole, size)
			}
		}
		n := copyRange(dst, offset+at, src, at, int(min(end-at, step)))
		if n <= 0 {
			// The kernel cannot copy these files, so go through the buffer.
			data, err := readAt(src, buf[:min(end-at, int64(len(buf)))], at)
			if err != nil || len(data) == 0 {
				return err
			}
			if err := writeAt(dst, data, offset+at); err != nil {
				return err
			}
			n = len(data)
		}
		at += int64(n)
	}
	return nil
}

// readAt fills buf, and returns less only at the end of the file or with an error.
func readAt(fd int, buf []byte, offset int64) ([]byte, error) {
	for done := 0; done < len(buf); {
		n, err := unix.Pread(fd, buf[done:], offset+int64(done))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return buf[:done], err
		}
		done += n
	}
	return buf, nil
}

func writeAt(fd int, data []byte, offset int64) error {
	for len(data) > 0 {
		n, err := unix.Pwrite(fd, data, offset)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return err
		case n == 0:
			return io.ErrShortWrite
		}
		data, offset = data[n:], offset+int64(n)
	}
	return nil
}
