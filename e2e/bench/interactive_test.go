package bench_test

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/screen"
)

// BenchmarkPrompt times a start until typed text shows at the prompt, and until the container answers. The target is
// a ratio below 1.
func BenchmarkPrompt(b *testing.B) {
	u, _ := smallProject(b)
	u.Model()
	var prompt, container []time.Duration
	for range 9 {
		began := time.Now()
		s := screen.Start(u, 120, 30)
		s.Type("!true")
		s.Expect("❯ !true")
		prompt = append(prompt, time.Since(began))
		s.Type("\r")
		s.Until("the container has started", func() bool {
			for _, e := range u.Journal() {
				if e.Container != nil && e.Container.State == event.ContainerStart && e.Time.After(began) {
					container = append(container, e.Time.Sub(began))
					return true
				}
			}
			return false
		})
		s.Type("/quit\r")
		s.Wait()
		u.AwaitNoContainer()
	}
	b.ReportMetric(millis(median(prompt)), "prompt-ms")
	b.ReportMetric(millis(median(container)), "container-ms")
	b.ReportMetric(float64(median(prompt))/float64(median(container)), "x-container")
}

// BenchmarkProfileSwitch times /profile from the Enter key, or the yes to a looser profile, until the screen says that
// the new container answers. The target is a second.
func BenchmarkProfileSwitch(b *testing.B) {
	u, image := smallProject(b)
	u.Model()
	s := screen.Start(u, 120, 30)
	s.Expect("Ask anything")
	s.Enter("!echo more >> README.md", "1 pending")
	var tighter, looser, theirs []time.Duration
	for range 7 {
		tighter = append(tighter, timed(func() { s.Enter("/profile readonly", "Switched to readonly") }))
		s.Enter("/profile untrusted", "[y] yes")
		looser = append(looser, timed(func() {
			s.Type("y")
			s.Expect("Switched to untrusted")
		}))
		theirs = append(theirs, timed(func() { docker(b, "run", "--rm", "--network", "none", image, "true") }))
	}
	b.ReportMetric(millis(median(tighter)), "tighter-ms")
	b.ReportMetric(millis(median(looser)), "looser-ms")
	b.ReportMetric(float64(max(median(tighter), median(looser)))/float64(median(theirs)), "x-docker-run")
}

// BenchmarkVersion compares `sandbox version` with an empty program that links the same engine and model libraries.
// The target is 3 times.
func BenchmarkVersion(b *testing.B) {
	empty := filepath.Join(b.TempDir(), "empty")
	build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", empty, "./testdata/empty")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("go build: %v\n%s", err, out)
	}
	run := func(argv ...string) time.Duration {
		return timed(func() {
			must.Succeed(b, exec.Command(argv[0], argv[1:]...).Run())
		})
	}
	var ours, theirs []time.Duration
	for range 101 {
		ours, theirs = append(ours, run(harness.Binary(), "version")), append(theirs, run(empty))
	}
	b.ReportMetric(millis(median(ours)), "version-ms")
	b.ReportMetric(millis(median(theirs)), "empty-ms")
	b.ReportMetric(float64(median(ours))/float64(median(theirs)), "x-empty")
}
