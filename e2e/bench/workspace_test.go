package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/dirs"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
)

// BenchmarkReviewOfGoSource has `review` ready within one `cp -a`, and `sandbox diff` within a quarter of one.
func BenchmarkReviewOfGoSource(b *testing.B) {
	u := harness.New(b)
	goroot := strings.TrimSpace(hostCommand(b, "go", "env", "GOROOT"))
	hostCommand(b, "cp", "-RL", goroot+"/src/.", u.Workspace)
	hostCommand(b, "chmod", "-R", "u+w", u.Workspace)
	baseline := benchReview(b, u)

	u.Run("exec", "--", "sh", "-c", "echo >> fmt/print.go").OK()
	var diffs []time.Duration
	for range 5 {
		diffs = append(diffs, timed(func() { u.Run("diff").OK().Says("fmt/print.go") }))
	}
	b.ReportMetric(float64(median(diffs))/float64(baseline), "diff/cp")
}

// BenchmarkReviewOf100000Files has `review` ready within 0.7 of `cp -a`, and continued within 0.1.
func BenchmarkReviewOf100000Files(b *testing.B) {
	u := harness.New(b)
	u.Write(".gitignore", "*.log\n/dist\nnode_modules/\n")
	for i := range 100_000 {
		u.Write(fmt.Sprintf("p%d/q%d/file%d.go", i/2000, i/20, i), strings.Repeat("// a line of a small source file\n", 1+i%200))
	}
	benchReview(b, u)
}

// benchReview times the making of a private copy, and its continuation after an edit on each side, beside `cp -a`,
// whose time it returns. Nothing is removed between samples, since a file system is slow to reuse inodes.
func benchReview(b *testing.B, u *harness.User) time.Duration {
	profile, err := profiles.Load("untrusted", u.Home)
	if err != nil {
		b.Fatal(err)
	}
	own := dirs.Dirs{Home: u.Home, Config: u.Home + "/config", State: u.Home + "/state", Cache: u.Home + "/cache"}
	var copies, readies, continuations []time.Duration
	for i := range 3 {
		cfg := workspace.Config{Root: u.Workspace, Dir: filepath.Join(own.State, fmt.Sprint(i)), Policy: profile.Workspace, Dirs: own}
		var w *workspace.Workspace
		open := func() {
			if w, err = workspace.Open(b.Context(), cfg); err != nil {
				b.Fatal(err)
			}
			w.Close()
		}
		hostCommand(b, "sync", "-f", u.Root)
		copies = append(copies, timed(func() { hostCommand(b, "cp", "-a", u.Workspace, fmt.Sprint(u.Root, "/copy", i)) }))
		hostCommand(b, "sync", "-f", u.Root)
		readies = append(readies, timed(open))
		if err := os.WriteFile(filepath.Join(w.Writable()[0], "sessions"), nil, 0o644); err != nil {
			b.Fatal(err)
		}
		u.Write("users", fmt.Sprint(i))
		hostCommand(b, "sync", "-f", u.Root)
		continuations = append(continuations, timed(open))
	}
	baseline := median(copies)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(millis(baseline), "cp-ms")
	b.ReportMetric(float64(median(readies))/float64(baseline), "ready/cp")
	b.ReportMetric(float64(median(continuations))/float64(baseline), "continue/cp")
	return baseline
}

func hostCommand(b *testing.B, name string, args ...string) string {
	b.Helper()
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		b.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}
