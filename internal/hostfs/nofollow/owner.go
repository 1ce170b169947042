package nofollow

import (
	"os"

	"golang.org/x/sys/unix"
)

// Owner is a user and a group. Only root can give files to one.
type Owner struct{ UID, GID int }

// GiveAll gives rel and all beneath it to owner. What is the owner's already is not touched, so its Stat stays.
func (d *Dir) GiveAll(rel string, owner Owner) error {
	return d.In(rel, func(parent *Dir, name string) error { return parent.giveAll(name, owner) })
}

func (d *Dir) giveAll(name string, owner Owner) error {
	isDir, err := d.give(name, owner)
	if err != nil || !isDir {
		return err
	}
	sub, err := d.child(name)
	if err != nil {
		return err
	}
	defer sub.Close()
	names, err := sub.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := sub.giveAll(name, owner); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dir) give(name string, owner Owner) (isDir bool, err error) {
	var st unix.Stat_t
	err = d.do("chown", name, func() error {
		err := unix.Fstatat(d.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
		if err != nil || (Owner{int(st.Uid), int(st.Gid)}) == owner {
			return err
		}
		return unix.Fchownat(d.fd, name, owner.UID, owner.GID, unix.AT_SYMLINK_NOFOLLOW)
	})
	return st.Mode&unix.S_IFMT == unix.S_IFDIR, err
}

// noteOwner records d's owner, if we are root and have given d to another user.
func (d *Dir) noteOwner() {
	var st unix.Stat_t
	if os.Geteuid() == 0 && unix.Fstat(d.fd, &st) == nil && st.Uid != 0 {
		d.owner = &Owner{int(st.Uid), int(st.Gid)}
	}
}

// adopt gives a new entry to the user who owns d's tree, unless err says that there is no such entry.
func (d *Dir) adopt(name string, err error) error {
	if err == nil && d.owner != nil {
		_, err = d.give(name, *d.owner)
	}
	return err
}
