package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// lockMark is what our lock files hold, by which one that a killed process left is told from git's.
const lockMark = "held-by-sandbox-apply"

// lockRepository waits until no other process of ours delivers to r. While it is held, any lock file with our mark was
// left by a process that has died.
func (r *Repo) lockRepository(ctx context.Context) (*os.File, error) {
	folder, err := os.Open(r.Common)
	if err != nil {
		return nil, err
	}
	// Some network file systems cannot lock a folder. The locks below still keep git out.
	if err := hostfs.Lock(ctx, folder); err != nil && ctx.Err() != nil {
		hostfs.Release(folder)
		return nil, err
	}
	return folder, nil
}

// lockFile keeps git from writing a file, as git does it: NAME.lock exists meanwhile.
type lockFile struct {
	dir  *nofollow.Dir
	name string
}

// lock takes git's lock on a file of the git folder. The caller holds lockRepository.
func lock(gitDir, rel string) (*lockFile, error) {
	dir, name := nofollow.Split(rel)
	l := &lockFile{name: name}
	err := inFolder(gitDir, func(top *nofollow.Dir) (err error) {
		l.dir, err = top.MakeSub(dir)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = l.create()
	if err == nil {
		return l, nil
	}
	l.dir.Close()
	if errors.Is(err, fs.ErrExist) {
		err = fault.New(fault.Failed, err, "Another git process is at work. If none is, remove that file.")
	}
	return nil, err
}

// create makes the lock file. It prefers a symlink, which gets its mark in the same system call, so that a crash cannot
// leave an unmarked lock.
func (l *lockFile) create() error {
	name := l.name + ".lock"
	if l.isLeftOver() {
		if err := l.dir.Unlink(name); err != nil {
			return err
		}
	}
	if err := l.dir.Symlink(lockMark, name); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := l.dir.Create(name, 0o666)
	if err != nil {
		return err
	}
	_, _ = file.WriteString(lockMark) // Without its mark it locks as well.
	_ = file.Close()
	return nil
}

func (l *lockFile) isLeftOver() bool {
	content, _, err := l.dir.Content(l.name + ".lock")
	if err != nil {
		return false
	}
	defer content.Close()
	text, _ := io.ReadAll(io.LimitReader(content, int64(len(lockMark))+1))
	return string(text) == lockMark
}

// draft is where the new content is written. Git takes no name that ends in .lock for a reference.
func (l *lockFile) draft() string { return l.name + ".lock.lock" }

// replace gives the locked file new content atomically.
func (l *lockFile) replace(content io.Reader) error {
	_ = l.dir.Unlink(l.draft())
	file, err := l.dir.Create(l.draft(), 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return l.dir.Rename(l.draft(), l.dir, l.name)
}

func (l *lockFile) release() {
	_ = l.dir.Unlink(l.draft())
	_ = l.dir.Unlink(l.name + ".lock")
	l.dir.Close()
}
