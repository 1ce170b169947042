package interactive

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
)

func TestAlwaysDoesNotOutlastItsProfile(t *testing.T) {
	u, _ := newUser(t, fakemodel.Shell("echo one"), fakemodel.Shell("echo two"), fakemodel.Say("Twice."), fakemodel.Shell("echo three"), fakemodel.Say("Asked."))
	s := open(u)
	s.Enter("go")
	s.Answer("Run this command?", "a")
	s.Expect("Twice.")
	s.Enter("/profile standard")
	s.Answer("which is looser?", "y")
	s.Expect("Switched to standard")
	s.Enter("again")
	s.Answer("Run this command?", "y")
	s.Expect("Asked.")
}
