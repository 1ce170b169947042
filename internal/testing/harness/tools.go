package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// NodeTools returns the folder in which `scripts/setup.sh --tests` installs pnpm, off PATH. Its programs are in bin.
func NodeTools() string { return os.Getenv("SANDBOX_SETUP_ROOT") + "/opt/sandbox-test-tools" }

// NeedNodeTools ends the test unless they are there.
func NeedNodeTools(t testing.TB) {
	t.Helper()
	machine.NeedFile(t, NodeTools()+"/tarballs/fetched", "pnpm, Yarn and Corepack")
}

// StoredTarball returns a package manager's package, which `scripts/setup.sh --tests` has stored under this name.
func StoredTarball(t testing.TB, name string) string {
	t.Helper()
	NeedNodeTools(t)
	data, err := os.ReadFile(filepath.Join(NodeTools(), "tarballs", name))
	must.Succeed(t, err)
	return string(data)
}

// Rust returns the folder whose bin has the real cargo and rustc, and not rustup's stand-ins for them.
func Rust(t testing.TB) string {
	t.Helper()
	out, err := exec.Command("rustc", "--print", "sysroot").Output()
	if err != nil {
		machine.Lacks(t, "the program rustc")
	}
	return strings.TrimSpace(string(out))
}

// Installation returns the folder whose bin has a program of this machine.
func Installation(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		machine.Lacks(t, "the program "+program)
	}
	return filepath.Dir(filepath.Dir(dirs.Resolve(path)))
}

// MountFlags returns the flags that bring in those of the folders that the image `host` lacks.
func MountFlags(folders ...string) []string {
	var flags []string
	for _, folder := range folders {
		if !dirs.Within("/usr", folder) {
			flags = append(flags, "--mount", folder)
		}
	}
	return flags
}
