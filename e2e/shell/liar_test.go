package shell_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

// withLiar returns a user in whose cache the lying guest has taken the place of the real one.
func withLiar(t *testing.T) *harness.User {
	u := harness.New(t)
	u.Run("exec", "true").OK()
	cached, _ := filepath.Glob(filepath.Join(u.Home, ".cache/sandbox/guest/*-????????????????????????"))
	if len(cached) != 1 {
		t.Fatalf("the cache holds %q", cached)
	}
	info, err := os.Stat(cached[0])
	must.Succeed(t, err)
	liar := filepath.Join(u.Root, "liar")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags", "-s -w", "-o", liar, "./testdata/liar")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the liar: %v\n%s", err, out)
	}
	// The cache checks the size and the mode.
	must.Succeed(t, errors.Join(os.Truncate(liar, info.Size()), os.Chmod(liar, info.Mode()), os.Rename(liar, cached[0])))
	return u
}

func TestALyingGuest(t *testing.T) {
	t.Parallel()
	u := withLiar(t)
	const secret = "canary-6f1d0c"
	target := filepath.Join(u.Root, "outside")
	u.Write(target, secret)
	u.Write("GEMINI.md", "so that the host asks for the context files")

	for _, lie := range []string{"oversized", "malformed", "unrequested", "endless"} {
		model := script(u, tools.ReadFile{Path: "a"}, tools.WriteFile{Path: "b", NewContent: "b"})
		u.Run("run", "--yes", "-e", "LIE="+lie, "-e", "TARGET="+target, "go").OK().Says("starting a new one").Omits(clipboard, "panic")
		harness.Has(t, results(model)[0], "container")
		harness.Has(t, results(model)[1], "all of it is in")
	}

	model := script(u, tools.WriteFile{Path: "a", NewContent: "a"}, tools.ReadFile{Path: "a"}, command("true"))
	u.Run("run", "--yes", "--apply", "-e", "TARGET="+target, "go").Says("risky").Omits(clipboard, secret)
	for _, request := range model.Requests() {
		harness.Has(t, request.System, "a lie")
		harness.Lacks(t, string(request.Body), secret)
	}
	u.Run("diff").OK().Says("link").Omits(secret)
	if u.Read(target) != secret || u.Exists("link") {
		t.Error("the host followed the guest's paths")
	}
	u.AwaitNoContainer()
}
