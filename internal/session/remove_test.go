package session

import (
	"os"
	"syscall"
	"testing"
	"time"
)

// asOrdinaryUser makes permissions count for the rest of a test that root runs.
func asOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	const nobody = 65534
	must(t, syscall.Seteuid(nobody))
	t.Cleanup(func() { must(t, syscall.Seteuid(0)) })
}

func TestSweepKeepsASessionThatItCannotList(t *testing.T) {
	asOrdinaryUser(t)
	store, s := create(t)
	must(t, s.End(nil))
	halfCreated := store.Paths(NewID()).Dir
	must(t, os.Mkdir(halfCreated, 0o700))
	yesterday := time.Now().Add(-24 * time.Hour)
	must(t, os.Chtimes(halfCreated, yesterday, yesterday))
	must(t, os.Chtimes(s.Dir, yesterday, yesterday))

	must(t, os.Chmod(s.Dir, 0o300))
	must(t, store.Sweep())
	if err := os.Chmod(s.Dir, 0o700); err != nil {
		t.Errorf("the session is gone: %v", err)
	}
	if _, err := os.Stat(halfCreated); err == nil {
		t.Error("the empty folder of a session that was never created is still there")
	}
}
