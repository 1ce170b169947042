package bench_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
)

// BenchmarkLiveStartOf100000Files has a `live` start on a clean repository spend at most 0.1 of `cp -a` on being
// undoable. It is measured against a `readonly` start, which looks at the same files and saves nothing.
func BenchmarkLiveStartOf100000Files(b *testing.B) {
	u := userWith100000Files(b)
	git := func(args ...string) {
		settings := []string{"-C", u.Workspace, "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "gc.auto=0"}
		hostCommand(b, "git", append(settings, args...)...)
	}
	// The copy is timed without the git folder, as for `review`.
	var copies []time.Duration
	for i := range 3 {
		hostCommand(b, "sync", "-f", u.Root)
		copies = append(copies, timed(func() { hostCommand(b, "cp", "-a", u.Workspace, fmt.Sprint(u.Root, "/copy", i)) }))
	}
	git("init", "-q")
	git("add", "-A")
	git("commit", "-qm", "Begin")
	hostCommand(b, "sync", "-f", u.Root)

	profile, err := profiles.Load("standard", u.Home)
	must.Succeed(b, err)
	own := dirs.Dirs{Home: u.Home, Config: u.Home + "/config", State: u.Home + "/state", Cache: u.Home + "/cache"}
	var readonly, live, again, ends []time.Duration
	open := func(mode profiles.WorkspaceMode, session int) (took time.Duration, w *workspace.Workspace) {
		cfg := workspace.Config{Root: u.Workspace, Dir: filepath.Join(own.State, fmt.Sprint(mode, session)), Policy: profile.Workspace, Dirs: own}
		cfg.Policy.Mode = mode
		took = timed(func() { w, err = workspace.Open(b.Context(), cfg) })
		must.Succeed(b, err)
		return took, w
	}
	for session := range 5 {
		took, w := open(profiles.ReadOnly, session)
		readonly = append(readonly, took)
		w.Close()
		took, w = open(profiles.Live, session)
		live = append(live, took)
		ends = append(ends, timed(w.Close))
		took, w = open(profiles.Live, session)
		again = append(again, took)
		w.Close()
	}
	baseline := float64(median(copies))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(millis(median(copies)), "cp-ms")
	b.ReportMetric(float64(median(live))/baseline, "start/cp")
	b.ReportMetric(float64(median(live)-median(readonly))/baseline, "gain/cp")
	b.ReportMetric(float64(median(again)-median(readonly))/baseline, "continue-gain/cp")
	b.ReportMetric(float64(median(ends))/baseline, "end/cp")
}
