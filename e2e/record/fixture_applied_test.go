package record_test

import (
	"flag"
	"testing"
)

var recordApplied = flag.Bool("record-applied", false, "first record testdata/sandbox-applied-1.tar.gz with the binary under test")

const appliedFixture = "sandbox-applied-1"

// The fixture holds what the first release could not store: an environment, saved flags, and a session with a name,
// a check's verdict and an apply that can be undone.
func TestAStoredApplyCanBeUndoneAndItsFolderKeepsItsSettings(t *testing.T) {
	t.Parallel()
	archive := "testdata/" + appliedFixture + ".tar.gz"
	if *recordApplied {
		t.Run("record", func(t *testing.T) { recordAppliedSession(t, archive) })
	}
	u := userAt(t, appliedFixture)
	unpack(u, archive)

	u.Run("ls").OK().Says("mend", "passed")
	u.Run("saved").OK().Says("--allow-host docs.invalid")
	u.Run("setup", "--status").OK().Says("echo tool > ~/tool", "build").Omits("damaged")

	u.Run("undo").OK().Says("2 files pending again")
	if got := u.Read("a.txt"); got != "old\n" || u.Exists("added.txt") {
		t.Errorf("after undo, a.txt holds %q, and git says:\n%s", got, u.Git("status", "--short"))
	}
	u.Run("exec", "--resume", "mend", "--", "sh", "-c", "echo $(cat a.txt added.txt build/out ~/tool).").OK().Says("new added built tool.")
}

func recordAppliedSession(t *testing.T, archive string) {
	u := userAt(t, appliedFixture)
	u.Write(u.Home+"/.gitconfig", "[user]\n\tname = Example\n\temail = user@example.com\n")
	u.Write("a.txt", "old\n")
	u.Write(".gitignore", "build/\n")
	u.Git("init", "--template=", "--initial-branch=main")
	u.Git("add", ".")
	u.Git("commit", "-m", "Begin")
	u.Run("setup", "--", "echo tool > ~/tool; mkdir build; echo built > build/out").OK()
	u.Run("exec", "--name", "mend", "--save", "--allow-host", "docs.invalid", "--", "sh", "-c", "echo new > a.txt; echo added > added.txt").OK()
	u.Run("apply", "mend", "--check", "grep new a.txt").OK()
	pack(u, archive, "home", "project")
}
