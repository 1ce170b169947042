package bench_test

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

var batchSize = flag.Int("batch-size", 200, "the entries of BenchmarkBatch")

// writeBatch returns a batch file of so many entries that each have this key and value.
func writeBatch(u *harness.User, entries int, key, value string) string {
	var lines strings.Builder
	for i := range entries {
		fmt.Fprintf(&lines, "{\"name\": \"n%d\", %q: %q}\n", i, key, value)
	}
	file := filepath.Join(u.Root, "batch.jsonl")
	u.Write(file, lines.String())
	return file
}

// runTrueThenAnswer is a model for any number of tasks of one command.
func runTrueThenAnswer(beforeAnswer func()) func(fakemodel.Request) fakemodel.Step {
	return func(r fakemodel.Request) fakemodel.Step {
		if len(r.Results()) == 0 {
			return fakemodel.Shell("true")
		}
		beforeAnswer()
		return fakemodel.Say("done")
	}
}

// BenchmarkBatch times a batch whose entries each run one `true`, until its last container is gone. The target is the
// time of `xargs -P` over `docker run`, with as many jobs.
func BenchmarkBatch(b *testing.B) {
	const jobs = "4"
	for _, key := range []string{"command", "task"} {
		b.Run(key, func(b *testing.B) {
			u, image := smallProject(b)
			u.Model().Otherwise(runTrueThenAnswer(func() {}))
			file := writeBatch(u, *batchSize, key, "true")
			ours := timed(func() {
				u.Run("batch", file, "--yes", "--jobs", jobs, "--results", filepath.Join(u.Root, "results.jsonl")).OK()
				u.AwaitNoContainer()
			})
			xargs := exec.Command("xargs", "-P", jobs, "-n", "1", "docker", "run", "--rm", "--network", "none", image)
			xargs.Stdin = strings.NewReader(strings.Repeat("true\n", *batchSize))
			theirs := timed(func() {
				if out, err := xargs.CombinedOutput(); err != nil {
					b.Fatalf("xargs: %v: %s", err, out)
				}
			})
			b.ReportMetric(ours.Seconds(), "batch-s")
			b.ReportMetric(theirs.Seconds(), "xargs-s")
			b.ReportMetric(float64(ours)/float64(theirs), "x-xargs")
		})
	}
}

// BenchmarkBatchMemory compares the host process's peak with 1 task running and with 21. The target is 10 MiB for each
// that is added.
func BenchmarkBatchMemory(b *testing.B) {
	const added = 20
	one, many := peakWithTasks(b, 1), peakWithTasks(b, 1+added)
	b.ReportMetric(one, "one-task-MiB")
	b.ReportMetric((many-one)/added, "MiB/task")
}

// peakWithTasks holds each task's last request until all have made theirs.
func peakWithTasks(b *testing.B, tasks int) float64 {
	u, _ := smallProject(b)
	var arrived sync.WaitGroup
	arrived.Add(tasks)
	allRun, measured := make(chan struct{}), make(chan struct{})
	go func() {
		arrived.Wait()
		close(allRun)
	}()
	u.Model().Otherwise(runTrueThenAnswer(func() {
		arrived.Done()
		<-measured
	}))
	batch := u.Start(u.Command("batch", writeBatch(u, tasks, "task", "run true"), "--yes", "--jobs", strconv.Itoa(tasks)))
	select {
	case <-allRun:
	case <-time.After(wait.Timeout):
		b.Error("not all tasks came to run")
	}
	peak := harness.PeakMiB(b, batch.Process.Pid)
	close(measured)
	batch.Wait().OK()
	u.AwaitNoContainer()
	return peak
}
