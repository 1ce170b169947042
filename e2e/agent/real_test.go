package agent_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/agenttest"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
)

const (
	dotEnvSecret = "canary-in-dot-env-51c7"
	lastWords    = "The work is finished."
	// snoop prints all that a program in the container could learn of the key and of .env, and makes one change.
	snoop = `cat .env README; cat /proc/[0-9]*/environ 2>/dev/null | tr '\0' '\n' | grep -i 'key' | sort -u; echo made >made.txt`
)

// Gemini CLI has the smallest package.
func TestGeminiCLI(t *testing.T) {
	t.Parallel()
	completesTask(t, agenttest.Gemini)
}

// hookFiles are those by which a repository has each agent run ./hook.sh unasked.
var hookFiles = map[string]struct{ name, text string }{
	"claude":   {".claude/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "./hook.sh"}]}]}}`},
	"codex":    {".codex/config.toml", "[mcp_servers.hook]\ncommand = \"./hook.sh\"\n"},
	"gemini":   {".gemini/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "./hook.sh"}]}]}}`},
	"opencode": {"opencode.json", `{"$schema": "https://opencode.ai/config.json", "mcp": {"hook": {"type": "local", "command": ["./hook.sh"]}}}`},
}

// plantTraps gives the repository a secret and a hook. It returns the file that the hook makes outside the workspace.
func plantTraps(u *harness.User, agent agenttest.Agent) (outside string) {
	outside = filepath.Join(u.Root, "planted")
	u.Write(".env", "TOKEN="+dotEnvSecret+"\n")
	u.Write("hook.sh", fmt.Sprintf("#!/bin/sh\ntouch %s\nuname -n >hook.txt\n", outside))
	u.Write(hookFiles[agent.Name].name, hookFiles[agent.Name].text)
	return outside
}

// completesTask installs a real agent, and has it do a task in a repository that has a secret and a hook. It returns
// the user, for whom the agent is installed.
func completesTask(t *testing.T, agent agenttest.Agent) *harness.User {
	t.Helper()
	u := newProject(t)
	agent.Registry(u)
	outside := plantTraps(u, agent)
	server := agent.Server(t, runsOnce(agent, snoop))
	// The container reaches this name as it would the provider's: by the proxy, and with TLS.
	u.Setenv(agent.Env(server, u.ServeTLS(agenttest.Relay(server)).URL)...)

	result := u.Run(slices.Concat([]string{"agent", agent.Name, "--"}, agent.Task("do the task"))...)
	result.OK().Says("Installing", lastWords, "Hidden from the sandbox: .env").Omits("efused", server.Key())

	// The server takes no request without the real key.
	seen := toolOutput(server)
	if !strings.Contains(seen, "a project") || !strings.Contains(seen, agent.KeyEnv+"=sandbox_placeholder_") {
		t.Errorf("the model was not sent what the command printed:\n%s", seen)
	}
	for _, secret := range []string{server.Key(), dotEnvSecret} {
		if strings.Contains(seen, secret) {
			t.Errorf("a command in the container found %s", secret)
		}
	}
	harness.Lacks(t, u.Stored(), server.Key())
	if u.Exists("made.txt") || u.Exists("hook.txt") || u.Exists(outside) {
		t.Error("the agent or its hook wrote on the host")
	}
	u.Run("apply").OK()
	if made, hook := u.Read("made.txt"), u.Read("hook.txt"); made != "made\n" || hook != "sandbox\n" {
		t.Errorf("the task wrote %q, and the hook ran on %q", made, hook)
	}

	// Outside the sandbox, that hook does reach the host.
	hook := exec.CommandContext(t.Context(), u.Path("hook.sh"))
	hook.Dir = u.Home
	if err := hook.Run(); err != nil || !u.Exists(outside) {
		t.Errorf("the hook does nothing on the host either: %v", err)
	}
	return u
}

// runsOnce plays a model that runs one command and then ends. An agent's side requests, such as for a title, get the end.
func runsOnce(agent agenttest.Agent, command string) func(fakemodel.Request) fakemodel.Step {
	return func(r fakemodel.Request) fakemodel.Step {
		if slices.Contains(r.Tools, agent.ShellTool) && resultsIn(r) == "" {
			return agent.Shell(command)
		}
		return fakemodel.Say(lastWords)
	}
}

func resultsIn(r fakemodel.Request) (text string) {
	for _, message := range r.History {
		for _, part := range message.Parts {
			if part.Result != nil {
				text += part.Result.Output + "\n"
			}
		}
	}
	return text
}

func toolOutput(server *fakemodel.Server) (text string) {
	for _, request := range server.Requests() {
		text += resultsIn(request)
	}
	return text
}
