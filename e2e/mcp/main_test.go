// Package mcp_test tries MCP in both directions through the real binary.
package mcp_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestMain(m *testing.M) {
	mcptest.Main()
	harness.Main(m)
}

func newUser(t *testing.T, servers mcptest.Servers) *harness.User {
	t.Helper()
	t.Parallel()
	u := harness.New(t)
	if servers != nil {
		mcptest.Configure(u, servers)
	}
	return u
}

// task is a finished `sandbox run`.
type task struct {
	harness.Result
	// offered has the MCP tools of the first request, and results the answer to each call.
	offered []string
	results []chat.Result
	// sent is the last request.
	sent string
}

// run has the model make the calls, each in a turn of its own. A call is a name, a blank and the arguments.
func run(u *harness.User, flags string, calls ...string) task {
	u.T.Helper()
	var steps []fakemodel.Step
	for _, call := range calls {
		name, args, _ := strings.Cut(call, " ")
		steps = append(steps, fakemodel.Call(name, args))
	}
	model := u.Model(append(steps, fakemodel.Say("done"))...)
	done := task{Result: u.Run(append([]string{"run", "task"}, strings.Fields(flags)...)...)}
	requests := model.Requests()
	if len(requests) != len(calls)+1 {
		u.T.Fatalf("the model got %d requests from %s", len(requests), done.Result)
	}
	done.offered, done.sent = ofServers(requests[0].Tools), string(requests[len(calls)].Body)
	for _, request := range requests[1:] {
		done.results = append(done.results, request.Results()...)
	}
	return done
}

// text returns what the model was told of call i.
func (t task) text(i int) string {
	if t.results[i].Error != "" {
		return "error: " + t.results[i].Error
	}
	return t.results[i].Output
}

func ofServers(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(name, "__") })
}

// mcpRecords returns the journal's MCP records of one state, a line each.
func mcpRecords(u *harness.User, state event.MCPState) string {
	var all strings.Builder
	for _, e := range u.Journal() {
		if e.MCP != nil && e.MCP.State == state {
			all.WriteString(e.MCP.Server + ": " + e.MCP.Text + "\n")
		}
	}
	return all.String()
}

func awaitStderr(u *harness.User, text string) {
	u.T.Helper()
	wait.Until(u.T, "the journal has "+text, func() bool { return strings.Contains(mcpRecords(u, event.MCPStderr), text) })
}
