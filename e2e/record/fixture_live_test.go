package record_test

import (
	"flag"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

var recordLive = flag.Bool("record-live", false, "first record testdata/sandbox-live-1.tar.gz with the binary under test")

const liveFixture = "sandbox-live-1"

// The fixture is a live session of the first release, which saved nothing for `sandbox undo`. It has stashed an edit
// of the user's, and committed in a nested repository.
func TestALiveSessionOfTheFirstReleaseContinues(t *testing.T) {
	t.Parallel()
	archive := "testdata/" + liveFixture + ".tar.gz"
	if *recordLive {
		t.Run("record", func(t *testing.T) { recordLiveSession(t, archive) })
	}
	u := userAt(t, liveFixture)
	unpack(u, archive)
	id := u.Session().ID
	inside := func(script string) harness.Result {
		return u.Run("exec", "--resume", id, "--", "sh", "-c", script).OK()
	}
	u.Run("ls").OK().Says("commits, your edits")
	u.Run("undo").Exits(1).Says("nothing to undo")

	// Undoing a later run does not bring back what the stash holds.
	inside("echo later > b.txt").Says("git stash pop")
	u.Run("undo").OK().Says("removed   b.txt")
	u.Run("discard").Exits(1).Says("your own edits")

	inside("git stash pop -q; git commit -qam Work; git -C lib log -1 --format=%s").Says("Inner")
	u.Run("apply", "--branch", "main").OK()
	if got := u.Git("show", "main:a.txt"); got != "mine" {
		t.Errorf("the branch has %q", got)
	}
	u.Run("rm", id).Exits(1).Says("commits, tags")
}

func recordLiveSession(t *testing.T, archive string) {
	u := userAt(t, liveFixture)
	u.Write(u.Home+"/.gitconfig", "[user]\n\tname = Example\n\temail = user@example.com\n")
	u.Write("a.txt", "old\n")
	u.Write("lib/x.txt", "old\n")
	for _, repository := range []string{".", "lib"} {
		u.Git("-C", repository, "init", "--template=", "--initial-branch=main")
		u.Git("-C", repository, "add", ".")
		u.Git("-C", repository, "commit", "-m", "Begin")
	}
	u.Write("a.txt", "mine\n")
	u.Run("exec", "--profile", "standard", "--", "sh", "-c", "git stash -q && git -C lib commit -q --allow-empty -m Inner").OK()
	pack(u, archive, "home", "project")
}
