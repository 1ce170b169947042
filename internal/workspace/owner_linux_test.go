package workspace

import (
	"errors"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/testing/machine"
)

func TestAUserWhoIsNotRootKeepsTheOwnerOfAFileThatTheyMayWrite(t *testing.T) {
	machine.NeedRoot(t, "files of a second user")
	f := newFixture(t, "echo long text | tee shared closed; chown 1234 shared closed; chmod 666 shared; chmod 644 closed; chmod 777 .").open()
	f.session("echo 2 | tee shared closed")
	folder, err := nofollow.Open(f.Root)
	must(t, err)
	defer folder.Close()
	w := writer{top: folder, temp: "temp", files: f.snapshot().Files}

	result := make(chan error)
	go func() {
		// The thread stays locked, so it ends with this goroutine and nothing else runs as that user.
		runtime.LockOSThread()
		userErr := unix.Setfsuid(4321)
		_, err := w.writeForUser(t.Context())
		result <- errors.Join(userErr, err)
	}()
	must(t, <-result)
	same(t, f.user("stat -c '%n %u' *; cat *"), "closed 4321\nshared 1234\n2\n2\n")
}
