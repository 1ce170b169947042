package nofollow

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// RemoveAll removes a path of ours that a container wrote, whatever its permissions and however deep it is.
// The caller trusts the folders above target, which may be symlinks. Another process may be removing it too.
func RemoveAll(target string) error {
	if err := removeAll(target, false); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Empty is RemoveAll for all that a folder holds. It is for a folder that will be mounted again: the file sharing of
// Docker Desktop can lose sight of one that is removed and made again at the same path.
func Empty(folder string) error {
	if err := removeAll(folder, true); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func removeAll(target string, keepTop bool) error {
	// The last dot makes Open follow a parent that is a symlink.
	parent, err := Open(path.Dir(target) + "/.")
	if err != nil {
		return err
	}
	defer parent.Close()
	parent.own = true
	name := path.Base(target)
	if !keepTop && removeLeaf(parent, name) {
		return nil
	}
	r := &remover{busy: make(chan struct{}, removeWorkers)}
	// Go on until a round has left nothing for the next.
	for {
		if r.top, err = parent.child(name); err != nil {
			return err
		}
		before := r.postponed.Load()
		err := r.empty(r.top, 0)
		r.top.Close()
		if err != nil {
			return err
		}
		if r.postponed.Load() != before {
			continue
		}
		if keepTop {
			return nil
		}
		return parent.Rmdir(name)
	}
}

// removeLeaf removes a file or an empty folder, and reports whether it is gone. An empty folder need not be readable:
// an engine that runs as root leaves such mount points behind.
func removeLeaf(d *Dir, name string) bool {
	err := d.Unlink(name)
	return err == nil || errors.Is(err, fs.ErrNotExist) || d.Rmdir(name) == nil
}

// removeWorkers is how many goroutines help the caller's own to remove a tree.
const removeWorkers = 3

// remover empties a tree in rounds. To hold few descriptors, it moves a folder that lies too deep up to the top, where
// the next round finds it.
type remover struct {
	top *Dir
	// postponed counts what was left for a later round: folders that were moved up, and those too large to list at once.
	postponed atomic.Int64
	// busy holds one token for each worker that is running.
	busy chan struct{}
}

func (r *remover) empty(d *Dir, depth int) error {
	names, err := d.Names()
	if err != nil && !errors.Is(err, ErrTooMany) {
		return err
	}
	if err != nil {
		r.postponed.Add(1)
	}
	var workers sync.WaitGroup
	var failure atomic.Pointer[error]
	for _, name := range names {
		if removeLeaf(d, name) {
			continue
		}
		job := func() {
			if err := r.remove(d, name, depth); err != nil && !errors.Is(err, fs.ErrNotExist) {
				failure.CompareAndSwap(nil, &err)
			}
		}
		select {
		case r.busy <- struct{}{}:
			workers.Go(func() {
				job()
				<-r.busy
			})
		default:
			job()
		}
	}
	workers.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (r *remover) remove(d *Dir, name string, depth int) error {
	// Move it up, and try the next name if the container has taken this one.
	for depth >= MaxDepth {
		err := d.Rename(name, r.top, "lifted-"+strconv.FormatInt(r.postponed.Add(1), 10))
		if !errors.Is(err, fs.ErrExist) && !errors.Is(err, unix.ENOTDIR) {
			return err
		}
	}
	sub, err := d.child(name)
	if err != nil {
		return err
	}
	before := r.postponed.Load()
	err = r.empty(sub, depth+1)
	sub.Close()
	if err != nil {
		return err
	}
	err = d.Rmdir(name)
	if r.postponed.Load() != before {
		return nil // It may not be empty yet. Another round follows.
	}
	return err
}
