package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
)

// BenchmarkReviewOfGoSource has `review` ready within one `cp -a`, and `sandbox diff` within a quarter of one.
func BenchmarkReviewOfGoSource(b *testing.B) {
	u := harness.New(b)
	copyGoSource(b, u)
	baseline := benchReview(b, u)

	u.Run("exec", "--", "sh", "-c", "echo >> fmt/print.go").OK()
	var diffs []time.Duration
	for range 5 {
		diffs = append(diffs, timed(func() { u.Run("diff").OK().Says("fmt/print.go") }))
	}
	b.ReportMetric(float64(median(diffs))/float64(baseline), "diff/cp")
}

// copyGoSource fills the workspace with Go's own source, about 11,000 files.
func copyGoSource(b *testing.B, u *harness.User) {
	goroot := strings.TrimSpace(hostCommand(b, "go", "env", "GOROOT"))
	hostCommand(b, "cp", "-RL", goroot+"/src/.", u.Workspace)
	hostCommand(b, "chmod", "-R", "u+w", u.Workspace)
}

// BenchmarkReviewOf100000Files has `review` ready within 0.7 of `cp -a`, and continued within 0.1.
func BenchmarkReviewOf100000Files(b *testing.B) {
	benchReview(b, userWith100000Files(b))
}

func userWith100000Files(b *testing.B) *harness.User {
	u := harness.New(b)
	u.Write(".gitignore", "*.log\n/dist\nnode_modules/\n")
	const files, perFolder, line = 100_000, 20, "// a line of a small source file\n"
	text := []byte(strings.Repeat(line, 200))
	var writers errgroup.Group
	writers.SetLimit(runtime.GOMAXPROCS(0))
	for first := 0; first < files; first += perFolder {
		writers.Go(func() error {
			dir := u.Path(fmt.Sprintf("p%d/q%d", first/2000, first/perFolder))
			err := os.MkdirAll(dir, 0o755)
			for i := first; i < first+perFolder && err == nil; i++ {
				err = os.WriteFile(fmt.Sprintf("%s/file%d.go", dir, i), text[:len(line)*(1+i%200)], 0o644)
			}
			return err
		})
	}
	must.Succeed(b, writers.Wait())
	return u
}

// benchReview times the making of a private copy, and its continuation after an edit on each side, beside `cp -a`,
// whose time it returns. Nothing is removed between samples, since a file system is slow to reuse inodes.
func benchReview(b *testing.B, u *harness.User) time.Duration {
	profile, err := profiles.Load("untrusted", u.Home)
	must.Succeed(b, err)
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
		levelCache(b, u)
		copies = append(copies, timed(func() { hostCommand(b, "cp", "-a", u.Workspace, fmt.Sprint(u.Root, "/copy", i)) }))
		levelCache(b, u)
		readies = append(readies, timed(open))
		hostCommand(b, "sync", "-f", u.Root)
		for edit := range 3 {
			u.Write(filepath.Join(w.Writable()[0], "sessions"), fmt.Sprint(i, edit))
			u.Write("users", fmt.Sprint(i, edit))
			continuations = append(continuations, timed(open))
		}
	}
	baseline := median(copies)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(millis(baseline), "cp-ms")
	b.ReportMetric(float64(median(readies))/float64(baseline), "ready/cp")
	b.ReportMetric(float64(median(continuations))/float64(baseline), "continue/cp")
	return baseline
}

// levelCache gives each sample the same start: nothing is left to write, and the source is in memory.
func levelCache(b *testing.B, u *harness.User) {
	hostCommand(b, "sync", "-f", u.Root)
	hostCommand(b, "sh", "-c", `tar -C "$1" -c . | wc -c`, "sh", u.Workspace)
}
