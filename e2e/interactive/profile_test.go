package interactive

import (
	"net/http"
	"slices"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

const (
	tight = "extends: untrusted\nnetwork: {mode: allowlist}\n"
	loose = "extends: untrusted\napprovals: {edit: allow}\n"

	markHome  = "!touch ~/mark; echo more >> notes.txt"
	checkHome = "!ls ~/mark >/dev/null 2>&1; echo home=$?; cat notes.txt"
)

func TestATighterProfileKeepsTheWorkAndDropsTheGrants(t *testing.T) {
	u, model := newUser(t, fakemodel.Say("Before."), fakemodel.Say("After."))
	u.Profile("tight", tight)
	opened, closed := make(chan struct{}), make(chan struct{})
	site := u.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		greet(w, r)
		if r.URL.Path == "/held" {
			close(opened)
			<-r.Context().Done()
			close(closed)
		}
	})).Host
	happened := func(c chan struct{}) func() bool {
		return func() bool {
			select {
			case <-c:
				return true
			default:
				return false
			}
		}
	}
	s := open(u)
	s.Enter("my first words", "Before.")
	s.Enter("/memory add a lasting note", "Noted.")
	s.Enter(markHome, "1 pending")
	s.Enter("/allow "+site, "+1")
	s.Enter("!curl -s " + site + "/held &")
	s.Until("the connection is open", happened(opened))
	s.Enter("!curl -s "+site, "greetings")
	old := u.Containers()
	if happened(closed)() {
		t.Fatal("the connection ended by itself")
	}

	s.Enter("/profile tight", "network.mode: ask -> allowlist (tighter)", "Switched to tight", "tight · host · net allowlist · 1 pending")
	s.Until("the connection is closed", happened(closed))
	wait.Until(t, "only a new container is left", func() bool {
		now := u.Containers()
		return len(now) == 1 && !slices.Contains(old, now[0])
	})
	s.Enter("!curl -s "+site, "Refused a connection")
	s.Enter(checkHome, "home=0 │ first │ more")
	s.Enter("and now", "After.")
	harness.Has(t, string(model.LastRequest().Body), "my first words", "a lasting note", "switched the profile from untrusted to tight")
}

func TestALooserProfileIsAskedAboutAndGetsAFreshHome(t *testing.T) {
	u, _ := newUser(t)
	u.Profile("loose", loose)
	site := u.Serve(greet).Host
	s := open(u, "--yes")
	s.Enter(markHome, "1 pending")
	s.Enter("/allow "+site, "+1")
	s.Enter("/profile loose", "approvals.edit: ask -> allow (looser)")
	s.Answer("which is looser?", "n")
	s.Expect("untrusted stays in force")
	s.Enter(checkHome, "home=0")

	s.Enter("/profile loose")
	s.Answer("which is looser?", "y")
	s.Expect("Switched to loose")
	s.Enter(checkHome, "home=2 │ first │ more")
	s.Enter("!curl -s "+site, "greetings")
}

func TestGoingLiveAppliesOrDiscardsPendingChanges(t *testing.T) {
	u, _ := newUser(t)
	s := open(u)
	toLive := func(apply, discard string) {
		t.Helper()
		s.Enter("/profile standard")
		s.Answer("which is looser?", "y")
		s.Answer("Apply 1 pending file first?", apply)
		if discard != "" {
			s.Answer("Discard 1 pending file instead?", discard)
		}
	}
	s.Enter("!echo dropped >> notes.txt", "1 pending")
	toLive("n", "n")
	s.Expect("untrusted stays in force", "1 pending")
	toLive("n", "y")
	s.Expect("Switched to standard")
	s.Enter("!echo live >> notes.txt", "1 changed")
	s.Enter("/undo", "needs a workspace in review mode")

	s.Enter("/profile untrusted", "Switched to untrusted")
	s.Enter("!echo applied >> notes.txt", "1 pending")
	toLive("y", "")
	s.Expect("Switched to standard")
	if got, want := u.Read("notes.txt"), "first\nlive\napplied\n"; got != want {
		t.Errorf("the file holds %q, want %q", got, want)
	}
}

func TestAFailedSwitchLeavesTheOldProfile(t *testing.T) {
	u, _ := newUser(t)
	u.Profile("typo", "extends: untrusted\nnetwrok: {mode: none}\n")
	u.Profile("unstartable", loose+"runtime: no-such-runtime\n")
	s := open(u)
	s.Enter(markHome, "1 pending")
	s.Enter("/profile nosuch", "✗", "untrusted stays in force")
	s.Enter("/profile typo", "netwrok", "untrusted stays in force")
	s.Enter("/profile unstartable")
	s.Answer("Switch to unstartable", "y")
	s.Expect("no-such-runtime", "untrusted stays in force")
	s.Enter(checkHome, "home=0 │ first │ more", "untrusted · host · net ask · 1 pending")
}

func TestOnlyTheUserSwitches(t *testing.T) {
	u, _ := newUser(t, fakemodel.Say("/profile readonly\r\n").And(fakemodel.Shell("echo /profile readonly")),
		fakemodel.Call("profile", `{"name": "readonly"}`), fakemodel.Say("/profile readonly"))
	s := open(u, "--yes")
	s.Enter("switch", "● profile")
	s.Enter("!touch a; echo status=$?", "status=0", "untrusted ·")
	s.Enter("/profile readonly", "Switched to readonly")
	s.Enter("!touch b 2>&1; ls", "Read-only file system", "│ a │ notes.txt")
}

func TestUndoLeavesTheMaskOfAHiddenFile(t *testing.T) {
	u, _ := newUser(t, fakemodel.Say("One."))
	u.Write("token", "canary\n")
	u.Profile("tight", "extends: untrusted\nworkspace: {hide: [token]}\n")
	s := open(u)
	s.Enter("first", "One.")
	s.Enter("!echo more >> token; echo size $(wc -c < token)", "size 12")
	s.Enter("/profile tight", "Switched to tight")
	s.Enter("/undo", "Nothing to undo")
	s.Enter("!echo size $(wc -c < token)", "size 0")
}

func TestATurnThatStashesTheUsersEditsSaysSo(t *testing.T) {
	u, _ := newUser(t, fakemodel.Shell("git -c user.name=a -c user.email=a@example.com stash"), fakemodel.Say("Done."))
	u.InitRepository()
	u.Write("notes.txt", "mine\n")
	s := open(u, "--yes", "--profile", "standard")
	s.Enter("tidy up", "Done.", "perhaps your own")
}
