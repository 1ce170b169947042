package environment_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestAMountMayLieAmongTheEnvironmentsFiles(t *testing.T) {
	u := newUser(t)
	mine := filepath.Join(u.Root, "entry")
	must.Succeed(t, os.WriteFile(mine, []byte("mine\n"), 0o644))
	mount := mine + ":/sandbox-home/.cache/tool/mine"
	u.Run("setup", "--mount", mount, "--", install).OK()
	u.prints(u.task(look+"; cat ~/.cache/tool/mine", "--mount", mount), "cached\ninstalled\nmine\n")
}

func TestACopyThatFailsLeavesNoSessionAndNoContainer(t *testing.T) {
	u := newUser(t)
	u.Run("setup", "--", "yes | head -c 8000000 > ~/large").OK()
	setup := u.Session().ID

	// A limit on the size of files stands for a full disk.
	cmd := u.Program("sh", "-c", `ulimit -f 2000; exec "$0" exec --new -- echo ran`, harness.Binary())
	result := u.Start(cmd).Wait()
	if result.Code == 0 && result.Stdout == "ran\n" && clones(t, u.Root) {
		t.Skip("a clone writes nothing")
	}
	result.Exits(125).Says("copy the environment", "--fresh")

	if latest := u.Session().ID; latest != setup {
		t.Errorf("session %s is left", latest)
	}
	u.AwaitNoContainer()
	u.prints(u.task("wc -c < ~/large"), "8000000\n")
}

// clones reports whether the file system of dir can clone a file.
func clones(t *testing.T, dir string) bool {
	source := filepath.Join(dir, "source")
	must.Succeed(t, os.WriteFile(source, []byte("x"), 0o644))
	return exec.Command("cp", "--reflink=always", source, source+"-clone").Run() == nil
}
