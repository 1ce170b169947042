// Package library_test uses the Go API as another module does.
package library_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestMain(m *testing.M) { harness.Main(m) }

const module = "github.com/sandbox/sandbox"

func TestAnOutsideModuleMendsAProject(t *testing.T) {
	u := harness.New(t)
	program := buildOutsideModule(t)
	demo := filepath.Join(harness.Checkout(), "examples", "demo")
	must.Succeed(t, os.CopyFS(u.Workspace, os.DirFS(filepath.Join(demo, "project"))))
	u.InitRepository()

	u.Setenv(harness.GoEnv()...)
	cmd := u.Program(program, u.Workspace, filepath.Join(demo, "replay.json"))
	u.Start(cmd).Wait().OK().Says("tests before: 1", `changed: ["price.sh"]`, "tests after: 0", "applied: price.sh")

	if price := u.Read("price.sh"); !strings.Contains(price, "/ 100") {
		t.Errorf("the folder's price.sh was not mended:\n%s", price)
	}
	if subject := u.Git("log", "-1", "--format=%s", "mended"); !strings.Contains(subject, "Mend the discount") {
		t.Errorf("the branch ends with %q", subject)
	}
	u.Run("logs").OK().Says("sh test.sh")
}

// buildOutsideModule compiles every package of testdata/outside, with no network, and returns its program.
func buildOutsideModule(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	must.Succeed(t, os.CopyFS(dir, os.DirFS("testdata/outside")))
	// It requires what this module does, so that all that it needs is in Go's cache.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(harness.Checkout(), name))
		must.Succeed(t, err)
		must.Succeed(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/outside", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + harness.Checkout()},
		{"build", "./released"},
		{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", "outside", "."},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOPROXY=off", "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
		}
	}
	return filepath.Join(dir, "outside")
}
