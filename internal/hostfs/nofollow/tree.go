package nofollow

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"
)

// CopyTree copies what a Scan saw as node, which lies in from, to toName in to. Files are cloned where the file system
// can, and replace those that are in the way. Folders are merged, and stay writable. Special files are left out, and so
// is each path beneath node that skip accepts.
func CopyTree(ctx context.Context, from *Dir, node *Node, to *Dir, toName string, skip func(rel string) bool) error {
	t := &treeCopier{skip: skip, buffers: sync.Pool{New: func() any { return new([SmallFile]byte) }}}
	t.workers, ctx = NewWorkerPool(ctx)
	return t.workers.Run(func() error { return t.copy(ctx, from, node, to, toName, "") })
}

type treeCopier struct {
	workers WorkerPool
	files   Copier
	buffers sync.Pool
	skip    func(rel string) bool
}

func (t *treeCopier) copy(ctx context.Context, from *Dir, node *Node, to *Dir, toName, rel string) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case node.IsSpecial():
		return nil
	case node.Mode.IsDir():
		return t.copyFolder(ctx, from, node, to, toName, rel)
	}
	err := t.copyFile(ctx, from, node, to, toName)
	if errors.Is(err, fs.ErrExist) && to.Unlink(toName) == nil {
		return t.copyFile(ctx, from, node, to, toName)
	}
	return err
}

func (t *treeCopier) copyFile(ctx context.Context, from *Dir, node *Node, to *Dir, toName string) error {
	if node.IsLink() {
		target, err := from.Readlink(node.Name)
		if err != nil {
			return err
		}
		return to.Symlink(target, toName)
	}
	buf := t.buffers.Get().(*[SmallFile]byte)
	defer t.buffers.Put(buf)
	_, _, err := t.files.Copy(ctx, from, node.Name, to, toName, buf[:])
	return err
}

func (t *treeCopier) copyFolder(ctx context.Context, from *Dir, node *Node, to *Dir, toName, rel string) error {
	if node.Err != nil {
		return from.fail("copy", node.Name, node.Err)
	}
	if err := to.Mkdir(toName, node.Mode.Perm()|0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	source, err := from.child(node.Name)
	if err != nil {
		return err
	}
	target, err := to.child(toName)
	if err != nil {
		source.Close()
		return err
	}
	return t.workers.Do(func() error {
		defer source.Close()
		defer target.Close()
		for _, kid := range node.Kids {
			kidRel := Join(rel, kid.Name)
			if t.skip(kidRel) {
				continue
			}
			if err := t.copy(ctx, source, kid, target, kid.Name, kidRel); err != nil {
				return err
			}
		}
		// npm and make compare the times of folders too.
		mtime := unix.NsecToTimespec(node.Mtime)
		return target.fail("touch", "", unix.UtimesNanoAt(target.fd, ".", []unix.Timespec{mtime, mtime}, 0))
	})
}
