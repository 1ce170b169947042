package session

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// asOrdinaryUser makes permissions count for the rest of a test that root runs.
func asOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	const nobody = 65534
	must.Succeed(t, syscall.Seteuid(nobody))
	t.Cleanup(func() { must.Succeed(t, syscall.Seteuid(0)) })
}

func TestSweepKeepsASessionThatItCannotList(t *testing.T) {
	asOrdinaryUser(t)
	store, s := create(t)
	must.Succeed(t, s.End(nil))
	halfCreated := store.Paths(NewID()).Dir
	must.Succeed(t, os.Mkdir(halfCreated, 0o700))
	yesterday := time.Now().Add(-24 * time.Hour)
	must.Succeed(t, os.Chtimes(halfCreated, yesterday, yesterday))
	must.Succeed(t, os.Chtimes(s.Dir, yesterday, yesterday))

	must.Succeed(t, os.Chmod(s.Dir, 0o300))
	must.Succeed(t, store.Sweep())
	if err := os.Chmod(s.Dir, 0o700); err != nil {
		t.Errorf("the session is gone: %v", err)
	}
	if _, err := os.Stat(halfCreated); err == nil {
		t.Error("the empty folder of a session that was never created is still there")
	}
}
