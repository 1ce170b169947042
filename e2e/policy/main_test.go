// Package policy_test tries settings, trust, rules and profiles through the real binary.
package policy_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

func TestMain(m *testing.M) { harness.Main(m) }

// shell has the model run each command in a task, and returns the task's result and the last request to the model.
func shell(u *harness.User, flags []string, commands ...string) (harness.Result, fakemodel.Request) {
	u.T.Helper()
	var calls []tools.Args
	for _, command := range commands {
		calls = append(calls, tools.RunShellCommand{Command: command})
	}
	model := u.Model(fakemodel.Use(calls...), fakemodel.Say("done"))
	result := u.Run(append([]string{"run", "task"}, flags...)...)
	requests := model.Requests()
	if len(requests) != 2 {
		u.T.Fatalf("the model got %d requests from %s", len(requests), result)
	}
	return result, requests[1]
}

func yes() []string { return []string{"--yes"} }
