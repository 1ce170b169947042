package nofollow

import (
	"io/fs"
	"strconv"

	"golang.org/x/sys/unix"
)

// grant gives the owner access to name. Going through a descriptor keeps chmod from following a symlink.
func grant(dir int, name string) {
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil {
		return
	}
	self := "/proc/self/fd/" + strconv.Itoa(fd)
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		_ = unix.Chmod(self, st.Mode&0o777|0o700)
	case unix.S_IFREG:
		_ = unix.Chmod(self, st.Mode&0o777|0o400)
	}
}

// create opens a new file, and tries to make it a clone of src.
func create(src int, to *Dir, name string, perm fs.FileMode, clone bool) (fd int, cloned bool, err error) {
	fd, err = to.open(name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL, perm)
	if err != nil || !clone {
		return fd, false, err
	}
	return fd, unix.IoctlFileClone(fd, src) == nil, nil
}

// copyRange copies in the kernel, and returns how many bytes. Zero or less means that the kernel cannot.
func copyRange(dst int, to int64, src int, from int64, size int) int {
	n, _ := unix.CopyFileRange(src, &from, dst, &to, size, 0)
	return n
}
