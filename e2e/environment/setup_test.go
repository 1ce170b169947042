package environment_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestSetupReplacesTheUsersIgnoredFoldersAndChangesNothingOfTheirs(t *testing.T) {
	u := newUser(t)
	u.Write(".gitignore", "/dist\n/data\n")
	u.Write("node_modules/theirs.js", "")
	u.Write("dist/old", "")
	u.Write("data/set", "first\n")
	u.Run("setup", "--", "test ! -e node_modules && rm dist/old && touch dist/new && echo edit >> package.json; "+install).
		OK().Says("Setting up", "Left out, because git does not ignore them: package.json", "dist, node_modules")
	if u.Read("package.json") != "{}\n" || !u.Exists("dist/old") || u.Exists("node_modules/dep") {
		t.Fatal("the set-up changed the user's folder")
	}
	u.Write("data/set", "second\n")
	u.prints(u.task("ls dist node_modules; cat data/set package.json; echo edit > new.txt"), "dist:\nnew\n\nnode_modules:\ndep\nsecond\n{}\n")
	u.Run("diff").OK().Says("new.txt").Omits("node_modules", "dist")
	u.Run("apply").OK()
	if !u.Exists("new.txt") || u.Exists("dist/new") || !u.Exists("node_modules/theirs.js") {
		t.Error("apply brought more or less than the change")
	}
}

func TestAFolderThatBecameTrackedIsTheUsersAgain(t *testing.T) {
	u := newUser(t)
	u.Write(".gitignore", "/dist\n")
	u.Run("setup", "--", "mkdir dist; echo built > dist/file").OK()
	u.Write(".gitignore", "")
	u.Write("dist/file", "theirs\n")
	u.prints(u.task("cat dist/file"), "theirs\n")
}

func TestAFailedOrKilledSetupLeavesTheEarlierEnvironment(t *testing.T) {
	u := prepared(t)
	const half = "mkdir -p ~/.cache/tool; echo half > ~/.cache/tool/entry; "
	u.Run("setup", "--", half+`printf '\033]0;title\007oops\n'; exit 3`).Exits(1).Says("exited with status 3", "  oops").Omits("\x1b")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		cmd := u.Command("setup", "--", half+"echo waiting for "+signal.String()+"; sleep 600")
		process := u.Start(cmd)
		u.AwaitPrinted("waiting for " + signal.String())
		must.Succeed(t, cmd.Process.Signal(signal))
		if result := process.Wait(); result.Code == 0 {
			t.Errorf("it succeeded: %s", result)
		}
	}
	u.prints(u.task(look), "cached\ninstalled\n")
}

func TestAChangedLockFileIsNotedAndSetupFlagMendsIt(t *testing.T) {
	u := newUser(t)
	const copyLock = "cp package-lock.json ~/lock"
	u.Run("setup", "--", copyLock).OK()
	u.Run("setup", "--status").OK().Says("up to date", copyLock)
	u.prints(u.task("cat ~/lock", "--setup"), "{}\n").Omits("Setting up")

	u.Write("package-lock.json", "{ }\n")
	u.Run("setup", "--status").OK().Says("out of date: package-lock.json changed")
	u.prints(u.task("cat ~/lock"), "{}\n").Says("package-lock.json changed", "sandbox setup -- '"+copyLock+"'")
	// Without --new, too, the session that began from the earlier environment gives way.
	u.prints(u.Run("exec", "--setup", "--", "sh", "-c", "cat ~/lock"), "{ }\n").Says("Setting up")
}

func TestExecKeepsASessionWithChangesAfterASetup(t *testing.T) {
	u := newUser(t)
	u.task("echo work > work.txt").OK()
	u.Run("setup", "--", install).OK()
	u.prints(u.Run("exec", "--", "sh", "-c", "cat work.txt; "+look), "work\n").Says("without the newer environment")
}

func TestADamagedEnvironmentOrOneOfAnotherImageIsSkipped(t *testing.T) {
	u := prepared(t)
	u.prints(u.task(look, "--image", harness.Busybox(t)), "").Says("it was made for the image host")

	environments := filepath.Join(u.state(), "environments")
	must.Succeed(t, os.Remove(find(environments, "index.js")[0]))
	u.prints(u.task(look), "").Says("it is damaged", "sandbox setup")
	u.Run("setup", "--status").OK().Says("not used: it is damaged")
	u.prints(u.task(look, "--setup"), "cached\ninstalled\n")

	u.Write(find(environments, "environment.json")[0], `{"format": 1, "vers`)
	u.prints(u.task(look), "").Says("it is damaged")
}

func TestClearAndPrune(t *testing.T) {
	u := prepared(t)
	u.Run("prune").OK().Omits("Removed 1 environment")
	u.prints(u.task(look), "cached\ninstalled\n")
	u.Run("setup", "--clear").OK().Says("freed 17B")
	u.Run("setup", "--clear").OK().Says("has no environment")
	u.prints(u.task(look), "")

	u.Run("setup", "--", install).OK()
	must.Succeed(t, os.Rename(u.Workspace, u.Workspace+".moved"))
	u.Workspace = u.Home
	u.Run("prune").OK().Says("Removed 1 environment", "freed 17B")
	if left := find(u.state(), "index.js"); len(left) > 0 {
		t.Errorf("still there: %q", left)
	}
}

// slim runs a session until it has taken from an ended one what that shares with the environment.
func (u user) slim(ended string) {
	cmd := u.Command("exec", "--new", "--", "cat")
	input, err := cmd.StdinPipe()
	must.Succeed(u.T, err)
	later := u.Start(cmd)
	wait.Until(u.T, "the ended session's files are gone, from the trash too", func() bool {
		dir := u.Store().Paths(ended).Dir
		return len(find(dir, "index.js"))+len(find(filepath.Join(u.state(), "trash"), "index.js")) == 0
	})
	must.Succeed(u.T, input.Close())
	later.Wait().OK()
}

func TestCpAndFromFindTheFilesThatAnEndedSessionGaveUp(t *testing.T) {
	u := prepared(t)
	u.task("echo built > node_modules/out").OK()
	ended := u.Session().ID
	u.slim(ended)
	u.prints(u.task(look+"; cat node_modules/out", "--from", ended), "cached\ninstalled\nbuilt\n")
	u.Run("rm", u.Session().ID).OK()
	u.slim(ended)
	u.Run("cp", ended+":node_modules", u.Root).OK().Says("2 files")
}

func TestAnEndedSessionKeepsOnlyItsOwnWork(t *testing.T) {
	u := newUser(t)
	u.Run("setup", "--", install+"; echo old | tee node_modules/edited node_modules/removed").OK()
	u.task("touch -r node_modules/edited /tmp/time; echo new > node_modules/edited; touch -r /tmp/time node_modules/edited; rm node_modules/removed").OK()
	ended := u.Session().ID

	u.slim(ended)

	// The session still finds its files after the environment has been replaced, and removed.
	u.Run("setup", "--", "true").OK()
	u.Run("setup", "--clear").OK().Says("stored sessions share")
	u.prints(u.Run("exec", "--resume", ended, "--", "sh", "-c", look+"; cat node_modules/edited; ls node_modules"), "cached\ninstalled\nnew\ndep\nedited\n")
}

func TestDiscardKeepsTheInstallAndDoesNotWaitForTheCopysRemoval(t *testing.T) {
	u := prepared(t)
	u.task("echo bad > idea.txt; echo bad >> node_modules/dep/index.js").OK()
	discarded := u.Session().ID
	u.Run("discard").OK()
	if found := find(u.state(), "index.js"); len(found) != 2 || !strings.Contains(found[1], "/trash/") {
		t.Errorf("the copy is not in the trash: %q", found)
	}
	u.prints(u.Run("exec", "--", "sh", "-c", look), "cached\ninstalled\n")
	u.prints(u.Run("exec", "--resume", discarded, "--", "sh", "-c", look), "cached\ninstalled\n")
}

func TestSetupSaysWhatIsWrongWithItsCommandLine(t *testing.T) {
	u := newUser(t)
	u.Run("setup", "--status", "--clear").Exits(2)
	u.Run("setup", "--clear", "--", "true").Exits(2)
	u.Run("setup", "--name", "deps").Exits(2).Says("--name")
	u.Run("setup", "--from", "ffff").Says(`no session has the id "ffff"`)
	u.Run("setup", "-C", t.TempDir()).Exits(2).Says("found no project", "sandbox setup -- ")
}
