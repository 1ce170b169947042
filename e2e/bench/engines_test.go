//go:build linux

package bench_test

import (
	"bytes"
	"crypto/rand"
	"os/exec"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/engine/connect"
	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// BenchmarkFirstAnswer times each engine from the start of our process until the model has the result of a `true`.
// The target is the engine's own `run --rm IMAGE true`, without a network.
func BenchmarkFirstAnswer(b *testing.B) {
	const image = "localhost/sandbox-test-bench:1"
	binary := enginetest.Reachable(b, harness.Binary())
	for _, target := range enginetest.Targets(b) {
		if target.IsCluster() {
			continue // BenchmarkClusterFirstAnswer has its baseline.
		}
		b.Run(target.Name, func(b *testing.B) {
			u := harness.New(b)
			u.Write("README.md", "A small project.\n")
			u.Git("init")
			u.Git("add", ".")
			u.Git("commit", "-m", "Begin")
			u.Setenv(target.Env...)
			if target.Runtime != "" {
				u.Profile("runtime", "extends: untrusted\nruntime: "+target.Runtime+"\n")
				u.Setenv("SANDBOX_PROFILE=runtime")
			}
			client := func(args ...string) *exec.Cmd { return target.Command(u.Env, args...) }
			run := func(cmd *exec.Cmd) {
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%q: %v: %s", cmd.Args, err, out)
				}
			}
			if target.Client == "ctr" {
				importIntoContainerd(b, image)
			} else if target.Adopt(b, client("image", "inspect", image), u.Root).Run() != nil {
				load := client("import", "-", image)
				load.Stdin = bytes.NewReader(enginetest.Busybox(b))
				run(load)
			}
			model := u.Model()
			var ours, theirs []time.Duration
			for range 7 {
				answered := make(chan time.Time, 1)
				model.Append(fakemodel.Shell("true"), fakemodel.Func(func(r fakemodel.Request) fakemodel.Step {
					answered <- time.Now()
					if failure := r.Results()[0].Error; failure != "" {
						b.Error(failure)
					}
					return fakemodel.Say("done")
				}))
				cmd := target.Adopt(b, u.Command("run", "--yes", "--image", image, "task"), u.Root)
				cmd.Path = binary
				began := time.Now()
				u.Start(cmd).Wait().OK()
				ours = append(ours, (<-answered).Sub(began))
				// The engine removes our container meanwhile, so this first one is not counted.
				run(client(ownRun(target, image)...))
				theirs = append(theirs, timed(func() { run(client(ownRun(target, image)...)) }))
			}
			b.ReportMetric(millis(median(ours)), "first-answer-ms")
			b.ReportMetric(millis(median(theirs)), "own-run-ms")
			b.ReportMetric(float64(median(ours))/float64(median(theirs)), "x-own-run")
		})
	}
}

func ownRun(target enginetest.Target, image string) []string {
	args := []string{"run", "--rm", "--network", "none"}
	switch {
	case target.Client == "ctr":
		return []string{"run", "--rm", image, "bench-" + rand.Text(), "/bin/true"}
	case target.Runtime != "":
		args = append(args, "--runtime", target.Runtime)
	case target.Client == "podman":
		// Its defaults are above some machines' hard limits.
		args = append(args, "--ulimit", "nofile=1024:1024", "--ulimit", "nproc=4096:4096")
	}
	return append(args, image, "/bin/true")
}

// importIntoContainerd does what its own client cannot.
func importIntoContainerd(b *testing.B, image string) {
	b.Setenv("CONTAINERD_ADDRESS", enginetest.ContainerdSocket)
	e, err := connect.Open(b.Context(), "containerd")
	must.Succeed(b, err)
	defer e.Close()
	must.Succeed(b, e.Import(b.Context(), image, bytes.NewReader(enginetest.Busybox(b))))
}
