package bench_test

import (
	"os/exec"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
)

// BenchmarkMCPCall calls one server directly, and through `sandbox mcp serve`. The second way has the gate, the journal
// and the container's stream, and also a hop to the client that a model's call does not have.
func BenchmarkMCPCall(b *testing.B) {
	const calls = 1000
	u, entry := harness.New(b), mcptest.Stdio("plain")
	mcptest.Configure(u, mcptest.Servers{"demo": entry})
	direct, through := mcptest.Connect(u, exec.Command(entry.Command, entry.Args...)), mcptest.Serve(u)
	var theirs, ours []time.Duration
	for range b.N * calls {
		theirs = append(theirs, timed(func() { direct.Call("echo", `{"text":"hello"}`, "hello") }))
		ours = append(ours, timed(func() { through.Call("demo__echo", `{"text":"hello"}`, "hello") }))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(millis(median(theirs)), "direct-ms")
	b.ReportMetric(millis(median(ours)), "sandbox-ms")
	b.ReportMetric(millis(median(ours)-median(theirs)), "added-ms")
	b.ReportMetric(float64(median(ours))/float64(median(theirs)), "x-direct")
}
