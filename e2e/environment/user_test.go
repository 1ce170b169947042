package environment_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func rootUser(t *testing.T) user {
	machine.NeedRoot(t, "the flag --user")
	return newUser(t)
}

func TestInitdbNeedsAnotherUserThanRoot(t *testing.T) {
	u := rootUser(t)
	initdb := machine.NeedFile(t, "/usr/lib/postgresql/*/bin/initdb", "PostgreSQL") + " --no-sync ~/data"
	u.task(initdb).Exits(1).Says("cannot be run as root", "--user 1000")
	u.task(initdb, "--user", "4321").OK().Says("Success.")
}

func TestAnotherUserWorksOnTheCopyAndRootGetsTheChanges(t *testing.T) {
	u := rootUser(t)
	u.Write(".gitignore", "node_modules\n")
	u.Write("dist/.gitignore", "*.js\n")
	u.Write("dist/old.js", "")
	u.InitRepository()
	as := []string{"--user", "4321:8765"}
	u.Run("setup", as[0], as[1], "--", install).OK().Says("node_modules").Omits("dist")

	const edit = "echo more >> ~/.cache/tool/entry; echo more >> node_modules/dep/index.js; echo more >> package.json; git add -A; touch /tmp/file; "
	u.prints(u.task(edit+"id -u; id -g; whoami", as...), "4321\n8765\nsandbox\n")
	// The session goes on with a file that the user has added, and then as root.
	u.Write("new/file", "")
	u.Run("exec", as[0], as[1], "--", "sh", "-ec", "echo more >> new/file; touch new/other").OK()
	u.prints(u.Run("exec", "--", "sh", "-ec", edit+"id -u"), "0\n")

	u.Run("diff").OK()
	u.Run("apply", "--allow-risky").OK()
	for _, name := range []string{"package.json", "new/file", "new/other", ".git/HEAD"} {
		var st syscall.Stat_t
		if err := syscall.Stat(u.Path(name), &st); err != nil || st.Uid != 0 {
			t.Errorf("%s belongs to %d: %v", name, st.Uid, err)
		}
	}
	if got := u.Read("package.json"); strings.Count(got, "more") != 2 {
		t.Errorf("got %q", got)
	}
}

func TestAnotherUserIsGivenNothingOutsideTheSession(t *testing.T) {
	u := rootUser(t)
	secret := filepath.Join(u.Root, "data/secret")
	u.Write(secret, "canary")
	must.Succeed(t, os.Chmod(secret, 0o600))
	flags := []string{"--image", harness.Busybox(t), "--mount", u.Root + "/data:/root/data:rw"}
	u.task("ln -s "+secret+" ~/file; ln -s "+u.Root+"/data ~/folder; cat /root/data/secret", flags...).OK().Says("canary")
	again := append([]string{"exec", "--user", "4321"}, flags...)
	u.Run(append(again, "--", "sh", "-c", "ls /root/data; cat /root/data/secret")...).Exits(1).Says("secret\n", "Permission denied").Omits("canary")

	u.task("touch file", "--user", "4321", "--profile", "standard").Exits(1).Says("does not belong to user 4321")
	for _, bad := range []string{"postgres", "-1", "1:", "1:2:3", "99999999999"} {
		u.task("true", "--user="+bad).Exits(2).Says("UID:GID")
	}
}
