package bench_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/agenttest"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
)

// BenchmarkAgentStart times an installed agent from the start of the process to its first request to the model, in a
// new session and on the host. The target is at most 500 ms more. It needs scripts/setup-agents.sh.
func BenchmarkAgentStart(b *testing.B) {
	for _, agent := range agenttest.All {
		b.Run(agent.Name, func(b *testing.B) { benchmarkAgentStart(b, agent) })
	}
}

func benchmarkAgentStart(b *testing.B, agent agenttest.Agent) {
	u := harness.New(b)
	u.Write("README", "a project\n")
	u.Git("init", "--quiet")
	var firstRequest atomic.Pointer[time.Time]
	server := agent.Server(b, func(fakemodel.Request) fakemodel.Step {
		firstRequest.CompareAndSwap(nil, new(time.Now()))
		return fakemodel.Say("Nothing to do.")
	})
	agent.InstallOnHost(u)

	// The install needs the registry, which the isolated network lacks.
	u.Setenv(agent.Env(server, server.URL())...)
	u.Run("agent", agent.Name, "--", "--version").OK()

	network := agenttest.Isolate(u, agenttest.Relay(server))
	u.Setenv(agent.Env(server, network.URL)...)
	inside := slices.Concat([]string{harness.Binary(), "agent", agent.Name, "--"}, agent.Task("hello"))
	outside := slices.Concat(agent.ConfigureOnHost(u, network.URL), agent.Task("hello"))
	start := func(argv []string) time.Duration {
		firstRequest.Store(nil)
		began := time.Now()
		u.Start(network.Command(argv...)).Wait().OK().Says("Nothing to do.")
		u.AwaitNoContainer()
		return firstRequest.Load().Sub(began)
	}
	start(outside) // A user's home has the agent's caches, and a new session's has none.
	var ours, theirs []time.Duration
	for range 5 {
		ours = append(ours, start(inside))
		theirs = append(theirs, start(outside))
	}
	b.ReportMetric(millis(median(ours)), "sandbox-ms")
	b.ReportMetric(millis(median(theirs)), "host-ms")
	b.ReportMetric(millis(median(ours)-median(theirs)), "later-ms")
	b.ReportMetric(float64(median(ours))/float64(median(theirs)), "ratio")
}
