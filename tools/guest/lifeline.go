//go:build linux

package guest

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
)

// watchLifeline returns a channel that closes when the host lets go of its lock. That notices a host that is gone
// while the stream stays open, as it does when the engine's daemon has crashed. Where the lock cannot be seen, as from
// a VM, the channel never closes. No child can delay it: the file is read-only here, and readers do not block readers.
func watchLifeline() <-chan struct{} {
	fd, err := unix.Open(wire.LifelinePath, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	if err := unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &lock); !errors.Is(err, unix.EAGAIN) {
		_ = unix.Close(fd)
		return nil
	}
	released := make(chan struct{})
	go func() {
		err := error(unix.EINTR)
		for errors.Is(err, unix.EINTR) {
			err = unix.FcntlFlock(uintptr(fd), unix.F_SETLKW, &lock)
		}
		if err == nil {
			close(released)
		}
	}()
	return released
}
