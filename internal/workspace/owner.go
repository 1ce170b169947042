package workspace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

const (
	// accessACL is the extended attribute in which Linux keeps a file's ACL.
	accessACL = "system.posix_acl_access"
	// maxAttribute is the most that Linux allows for one attribute, and for the list of their names.
	maxAttribute = 64 << 10
)

// errOtherOwner says that a new file cannot be given the owner or group of the one that it replaces.
var errOtherOwner = errors.New("the file has an owner or group that you cannot give")

// inherit gives file the owner, group, ACL and other extended attributes of the file name that it will replace.
func inherit(file *os.File, parent *nofollow.Dir, name string) error {
	old, _, err := parent.OpenFile(name)
	if err != nil {
		return err
	}
	defer old.Close()
	from, to := int(old.Fd()), int(file.Fd())
	if err := copyAttributes(from, to); err != nil {
		return err
	}
	var was, now unix.Stat_t
	if err := errors.Join(unix.Fstat(from, &was), unix.Fstat(to, &now)); err != nil {
		return err
	}
	if was.Uid == now.Uid && was.Gid == now.Gid {
		return nil
	}
	if file.Chown(int(was.Uid), int(was.Gid)) == nil {
		return nil
	}
	_ = file.Chown(-1, int(was.Gid)) // A member of the group can at least keep that.
	if was.Nlink > 1 {
		return nil // Writing into the old file would change its other names too.
	}
	return errOtherOwner
}

// copyAttributes fails only if the ACL cannot be kept: some other attributes are not the user's to set.
func copyAttributes(from, to int) error {
	_ = unix.Fremovexattr(to, accessACL) // The folder may have given the new file one.
	size, err := unix.Flistxattr(from, nil)
	if err != nil || size == 0 {
		return nil // The file, or its file system, has none.
	}
	names, value := make([]byte, maxAttribute), make([]byte, maxAttribute)
	if size, err = unix.Flistxattr(from, names); err != nil {
		return err
	}
	for field := range bytes.SplitSeq(names[:size], []byte{0}) {
		name := string(field)
		// Capabilities were granted to the old content. The kernel drops them on any write, too.
		if name == "" || name == "security.capability" {
			continue
		}
		n, err := unix.Fgetxattr(from, name, value)
		if err == nil {
			err = unix.Fsetxattr(to, name, value[:n], 0)
		}
		if err != nil && name == accessACL {
			return err
		}
	}
	return nil
}

// overwrite writes f into the existing file, which so keeps its owner. It reports false if the user may not.
func (w writer) overwrite(parent *nofollow.Dir, name string, f Change) (bool, error) {
	if f.new.mode != f.old.mode {
		return false, nil // Only its owner can change a file's mode.
	}
	file, err := parent.Append(name)
	if errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// The temporary file has shown that there is room, and now gives it up.
	err = parent.Unlink(w.temp)
	if err == nil {
		err = file.Truncate(0)
	}
	if err == nil {
		_, err = io.CopyN(file, f.new.open(), f.new.at.Size)
	}
	return true, errors.Join(err, file.Close())
}
