package bench_test

import (
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

// BenchmarkJoin times the whole process of an `exec --resume` that joins a running session. The target is half of
// `docker exec` in the same container.
func BenchmarkJoin(b *testing.B) {
	u := harness.New(b)
	holder := u.Start(u.Command("exec", "--name", "dev", "--", "sh", "-c", "echo beg''un; sleep 600"))
	u.AwaitPrinted("begun")
	container := u.Session().Container.ID
	var ours, theirs []time.Duration
	for range 21 {
		ours = append(ours, timed(func() { u.Run("exec", "--resume", "dev", "--", "true").OK().Says("joined") }))
		theirs = append(theirs, timed(func() { docker(b, "exec", container, "/usr/bin/true") }))
	}
	u.Run("stop", "dev").OK()
	holder.Wait()
	b.ReportMetric(millis(median(ours)), "join-ms")
	b.ReportMetric(millis(median(theirs)), "docker-exec-ms")
	b.ReportMetric(float64(median(ours))/float64(median(theirs)), "ratio")
}
