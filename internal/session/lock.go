package session

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/fault"
)

// ErrInUse says that another process has the session open.
var ErrInUse = errors.New("is in use by another process")

// lockPatience outlasts InUse, which holds the lock for a moment to look at it.
const lockPatience = 250 * time.Millisecond

// acquire locks a session until the file is closed. The kernel lets go when the process dies, however it dies.
func acquire(paths Paths, id string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(paths.Dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, storageError("open session "+id, err)
	}
	deadline := time.Now().Add(lockPatience)
	for {
		err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		switch {
		case err == nil:
			return lock, nil
		case !errors.Is(err, unix.EWOULDBLOCK):
			return nil, errors.Join(fmt.Errorf("lock session %s: %w", id, err), lock.Close())
		case time.Now().After(deadline):
			_ = lock.Close()
			return nil, fault.New(fault.Failed, fmt.Errorf("session %s %w", id, ErrInUse), "Wait for it to end, or stop it first.")
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// InUse reports whether some process has the session open.
func (st Store) InUse(id string) bool {
	lock, err := os.Open(filepath.Join(st.Paths(id).Dir, lockFile))
	if err != nil {
		return false
	}
	defer lock.Close()
	return errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}
