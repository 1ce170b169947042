// Package agenttest is for tests: it runs the real programs of the built-in agents against fake models. Their packages
// come from a registry on loopback, and on the host they run where there is no network but loopback.
package agenttest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/registry"
)

// Agent is what a test must know of one program.
type Agent struct {
	Name string
	// KeyEnv and URLEnv are the user's variables, and URLPath follows the server's address in the second.
	KeyEnv, URLEnv, URLPath string
	// Model has the arguments that choose a model which the fake serves. Headless go before a task.
	Model, Headless []string
	// ShellTool runs a command. ShellArgs is the format of its arguments, for the quoted command.
	ShellTool, ShellArgs string

	server func(testing.TB, ...fakemodel.Step) *fakemodel.Server
}

// The built-in agents.
var (
	Claude = Agent{
		Name: "claude", KeyEnv: "ANTHROPIC_API_KEY", URLEnv: "ANTHROPIC_BASE_URL", server: fakemodel.Anthropic,
		Headless: []string{"-p"}, ShellTool: "Bash", ShellArgs: `{"command": %q}`,
	}
	Codex = Agent{
		Name: "codex", KeyEnv: "OPENAI_API_KEY", URLEnv: "OPENAI_BASE_URL", URLPath: "/v1", server: fakemodel.Responses,
		Headless: []string{"exec"}, ShellTool: "exec", ShellArgs: `text(await tools.exec_command({cmd: %q}))`,
	}
	Gemini = Agent{
		Name: "gemini", KeyEnv: "GEMINI_API_KEY", URLEnv: "GOOGLE_GEMINI_BASE_URL", server: fakemodel.Gemini,
		Model: []string{"-m", "gemini-3.5-flash"}, Headless: []string{"-p"}, ShellTool: "run_shell_command", ShellArgs: `{"command": %q}`,
	}
	OpenCode = Agent{
		Name: "opencode", KeyEnv: "ANTHROPIC_API_KEY", URLEnv: "ANTHROPIC_BASE_URL", server: fakemodel.Anthropic,
		Headless: []string{"run"}, ShellTool: "bash", ShellArgs: `{"command": %q, "description": "run it"}`,
	}
)

// All lists them.
var All = []Agent{Claude, Codex, Gemini, OpenCode}

// Task returns the program's arguments for doing a task without a terminal.
func (a Agent) Task(task string) []string { return slices.Concat(a.Model, a.Headless, []string{task}) }

// Server starts a fake model of the agent's provider, which answers every request with answer.
func (a Agent) Server(t testing.TB, answer func(fakemodel.Request) fakemodel.Step) *fakemodel.Server {
	t.Helper()
	server := a.server(t)
	server.Lenient()
	server.Otherwise(answer)
	return server
}

// Env returns the variables that lead the agent to a server at an address.
func (a Agent) Env(server *fakemodel.Server, address string) []string {
	return []string{a.KeyEnv + "=" + server.Key(), a.URLEnv + "=" + address + a.URLPath}
}

// Shell is the step that has the agent run a command.
func (a Agent) Shell(command string) fakemodel.Step {
	return a.Call(a.ShellTool, fmt.Sprintf(a.ShellArgs, command))
}

// Call is the step that calls one of the agent's tools. Codex's model writes JavaScript, and the others JSON.
func (a Agent) Call(tool, args string) fakemodel.Step {
	if a.Name == Codex.Name {
		return fakemodel.CustomCall(tool, args)
	}
	return fakemodel.Call(tool, args)
}

// Registry serves the agent's packages as the user's npm mirror.
func (a Agent) Registry(u *harness.User) {
	u.T.Helper()
	home, _ := os.UserHomeDir() // Without one, the search below finds nothing.
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	dir := cmp.Or(os.Getenv("SANDBOX_TEST_AGENTS"), filepath.Join(cache, "sandbox-test-agents"))
	files, _ := filepath.Glob(filepath.Join(dir, a.Name, "*.tgz"))
	if len(files) == 0 {
		machine.Lacks(u.T, fmt.Sprintf("the packages of %s (scripts/setup-agents.sh %[1]s)", a.Name))
	}
	var tarballs []string
	for _, file := range files {
		tarballs = append(tarballs, u.Read(file))
	}
	u.Setenv("npm_config_registry=" + u.Serve(registry.NPMTarballs(u.T, tarballs...)).LocalURL)
}

// Relay returns a handler that passes requests on to a fake model, so that it can be served elsewhere or over TLS.
func Relay(server *fakemodel.Server) http.Handler {
	target, _ := url.Parse(server.URL()) // It is a URL.
	return httputil.NewSingleHostReverseProxy(target)
}
