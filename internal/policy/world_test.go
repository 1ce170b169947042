package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// world is a home folder and a workspace, which is the current folder.
type world struct {
	testing.TB
	Folder
	organisation string
}

func newWorld(t testing.TB) world {
	base := dirs.Resolve(t.TempDir())
	for _, name := range append(modelKeyNames(), anthropicKey, "XDG_CONFIG_HOME", "SANDBOX_PROFILE", "SANDBOX_IMAGE", "SANDBOX_MODEL", "SANDBOX_ENGINE") {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", base+"/home")
	w := world{TB: t, organisation: base + "/organisation.json"}
	must.Succeed(w, os.Mkdir(base+"/repo", 0o700))
	t.Chdir(base + "/repo")
	var err error
	w.Folder, err = OpenFolder("")
	must.Succeed(w, err)
	return w
}

func (w world) write(path, text string) {
	must.Succeed(w, os.MkdirAll(filepath.Dir(path), 0o700))
	must.Succeed(w, os.WriteFile(path, []byte(text), 0o600))
}

func (w world) resolve(flags Flags) Resolved {
	w.Helper()
	r, err := resolve(flags, w.organisation)
	must.Succeed(w, err)
	return r
}

func (w world) refused(flags Flags, want string) {
	w.Helper()
	if _, err := resolve(flags, w.organisation); err == nil || !strings.Contains(err.Error(), want) {
		w.Errorf("%+v: %v, want %q", flags, err, want)
	}
}

func (w world) trust() Grant {
	w.Helper()
	grant, err := w.Trust()
	must.Succeed(w, err)
	return grant
}

func (w world) same(got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Error(diff)
	}
}

func mentions(lines []string, text string) bool {
	return strings.Contains(strings.Join(lines, "\n"), text)
}
