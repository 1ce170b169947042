//go:build linux

package engines_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
)

// holdMountedFolders opens each folder of the session's own that the latest container mounted, so that its number cannot
// pass to a new one.
func (w world) holdMountedFolders(t *testing.T) map[string]*os.File {
	held := map[string]*os.File{}
	for _, m := range w.Session().Container.Mounts {
		if strings.HasPrefix(m.Source, w.Store().Dir) {
			held[m.Source] = nil // It is gone, unless it can be opened.
			if file, err := os.Open(m.Source); err == nil {
				t.Cleanup(func() { _ = file.Close() })
				held[m.Source] = file
			}
		}
	}
	return held
}

// The file sharing of Docker Desktop can lose sight of a path that is removed and made again.
func TestNoMountSourceIsMadeAgainAtOnePath(t *testing.T) {
	t.Parallel()
	w := newWorld(t, enginetest.Own(), harness.Binary())
	w.use("untrusted", "")
	w.Write(w.Root+"/data/file", "")
	w.sh("touch ~/trap")
	before := w.holdMountedFolders(t)
	// A wider mount empties the home folder. The copy was dropped, since it had no changes.
	w.sh("test ! -e ~/trap && echo changed >README", "--resume", w.Session().ID, "--mount", w.Root+"/data").Says("home folder was emptied")
	shared := 0
	for path, now := range w.holdMountedFolders(t) {
		if was, mounted := before[path]; mounted {
			shared++
			if was == nil || now == nil || !sameFile(was, now) {
				t.Errorf("%s was made again", path)
			}
		}
	}
	if shared < 2 {
		t.Errorf("the home folder and the copy should be among %v", before)
	}
}

func sameFile(a, b *os.File) bool {
	first, _ := a.Stat()
	second, _ := b.Stat()
	return os.SameFile(first, second)
}

// `make test-vm` runs this where the VM shares only the folder that holds the tests' home folders.
func TestAVMThatSharesOnlyTheHomeFolder(t *testing.T) {
	target := enginetest.Own()
	if !target.InVM {
		t.Skip("`make test-vm` runs this")
	}
	w := newWorld(t, target, harness.Binary())
	w.Setenv("TMPDIR=/tmp")
	w.run("profile", "check", "untrusted").OK().Omits("FAILED")
	w.sh("cat README").Says("hello")
	outside := enginetest.ShortDir(t)
	w.run("exec", "--workspace", outside, "--", "true").Exits(125).Says(outside+" is not shared with the VM", "File sharing").Omits("engine is running")
}

func TestDoctorForAUserWhoHasOnlyPodman(t *testing.T) {
	t.Parallel()
	machine.NeedRoot(t, "a second user")
	takeTurn(t)
	w := newWorld(t, rootlessPodman(t), enginetest.Reachable(t, harness.Binary()))
	w.Model()
	w.Setenv("SANDBOX_ENGINE=")
	w.run("doctor").OK().Says("ok       podman", "docker.sock, which stops nothing: podman is in use", "Ready to run").Omits("usermod")
}
