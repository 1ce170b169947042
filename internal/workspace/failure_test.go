package workspace

import (
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/hostfs/failpoint"
)

// failure is a way for writes to go wrong.
type failure string

const (
	// crash lets no further write happen, not even one that cleans up.
	crash failure = "crash"
	// fullDisk refuses every further write that needs room.
	fullDisk failure = "full disk"
)

// everyWrite is why -short leaves out most tests that use [fixture.failing].
const everyWrite = "failing each write in turn is slow"

var errCrashed = errors.New("the process has died")

// failing runs step, in which the first good writes to the fixture's files succeed and then the failure sets in. It
// reports whether a write was refused, so a test can count upwards until none is.
func (f *fixture) failing(how failure, good int, step func()) bool {
	return failingIn(f.Dirs.Home, how, good, step)
}

// failingIn is failing for the writes beneath dir.
func failingIn(dir string, how failure, good int, step func()) bool {
	var writes atomic.Int64
	var refused atomic.Bool
	defer failpoint.Inject(dir, func(kind failpoint.Kind, _ string) error {
		if writes.Add(1) <= int64(good) || how == fullDisk && kind != failpoint.Grow {
			return nil
		}
		refused.Store(true)
		if how == fullDisk {
			return syscall.ENOSPC
		}
		return errCrashed
	})()
	step()
	return refused.Load()
}

func TestAFirstStartThatFailsAtAnyWriteLeavesNoChanges(t *testing.T) {
	f := newFixture(t, "mkdir d; echo a > a; echo b > d/b; ln -s a l")
	for _, how := range []failure{crash, fullDisk} {
		for good := 0; ; good++ {
			s := f.another(fmt.Sprint(how, good))
			failed := s.failing(how, good, func() {
				if w, err := Open(t.Context(), s.Config); err == nil {
					w.Close()
				}
			})
			s.open().expect()
			same(t, contents(t, s.private()), contents(t, f.Root))
			s.Close()
			if !failed {
				same(t, good > 5, true)
				break
			}
		}
	}
}
