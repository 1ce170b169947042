package agenttest

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/mounts"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/profiles"
)

// modelPort is free in a new network.
const modelPort = "8099"

// bridge is a Node program that joins modelPort to the socket that is its argument, and ends with its input.
const bridge = `const net = require("net")
net.createServer(near => {
	const far = net.connect(process.argv[1])
	for (const [from, to] of [[near, far], [far, near]]) from.on("error", () => to.destroy()).pipe(to)
}).listen(` + modelPort + `, "127.0.0.1", () => console.log("listening"))
process.stdin.on("end", () => process.exit()).resume()`

// Isolated is a network that has only loopback, where an agent's program can run on the host. It takes root.
type Isolated struct {
	// URL leads, in that network, to the handler.
	URL string

	user *harness.User
	pid  int
}

// Isolate makes such a network, with `unshare -n`.
func Isolate(u *harness.User, handler http.Handler) *Isolated {
	machine.NeedRoot(u.T, "a network of the test's own")
	u.T.Helper()
	socket := filepath.Join(u.Root, "model.sock")
	listener, err := new(net.ListenConfig).Listen(u.T.Context(), "unix", socket)
	must.Succeed(u.T, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: wait.Timeout}}
	server.Start()
	u.T.Cleanup(server.Close)

	holder := exec.CommandContext(u.T.Context(), "unshare", "-n", "sh", "-ec", `ip link set lo up; exec node -e "$0" "$1"`, bridge, socket)
	var complaints strings.Builder
	holder.Env, holder.Stderr = u.Env, &complaints
	_, _ = holder.StdinPipe() // Both fail only on a command that has started.
	stdout, _ := holder.StdoutPipe()
	must.Succeed(u.T, holder.Start())
	if !bufio.NewScanner(stdout).Scan() {
		err := holder.Wait()
		u.T.Fatalf("make a network: %v\n%s", err, &complaints)
	}
	u.T.Cleanup(func() { _ = holder.Wait() }) // The test's end has killed it.
	return &Isolated{URL: "http://127.0.0.1:" + modelPort, user: u, pid: holder.Process.Pid}
}

// Command returns a command of the user's in that network, not started.
func (n *Isolated) Command(argv ...string) *exec.Cmd {
	return n.user.Program("nsenter", append([]string{"--net", "--target", strconv.Itoa(n.pid), "--"}, argv...)...)
}

// InstallOnHost installs the agent, as its file says, beside the user's home. It puts that and sandbox on the user's PATH.
func (a Agent) InstallOnHost(u *harness.User) {
	machine.NeedRoot(u.T, "a network of the test's own")
	u.T.Helper()
	prefix := filepath.Join(u.Root, "installed")
	a.Registry(u)
	for _, line := range a.file(u).Install {
		// The package's own script must not run here, where there is a network. It only links the program into place.
		cmd := exec.CommandContext(u.T.Context(), "sh", "-c", strings.ReplaceAll(line, mounts.Agent, prefix)+" --ignore-scripts --no-audit")
		cmd.Env = u.Env
		u.Start(cmd).Wait().OK()
	}
	rebuild := exec.CommandContext(u.T.Context(), "unshare", "-n", "npm", "rebuild", "--global", "--prefix", prefix)
	rebuild.Env = u.Env
	u.Start(rebuild).Wait().OK()
	u.Setenv(fmt.Sprintf("PATH=%s/bin:%s:%s", prefix, filepath.Dir(harness.Binary()), os.Getenv("PATH")))
}

// ConfigureOnHost gives the user the settings that the agent has in a sandbox, for a model at url, and returns its command.
func (a Agent) ConfigureOnHost(u *harness.User, url string) []string {
	u.T.Helper()
	file := a.file(u)
	facts := profiles.AgentFacts{Workspace: u.Workspace, Env: map[string]string{a.URLEnv: url + a.URLPath}}
	fill := func(template string) string {
		text, err := facts.Fill(template)
		must.Succeed(u.T, err)
		return text
	}
	for name, template := range file.Files {
		u.Write(filepath.Join(u.Home, name), fill(template))
	}
	for name, template := range file.Env {
		u.Setenv(name + "=" + fill(template))
	}
	argv := append([]string{a.Name}, file.Command[1:]...)
	for _, template := range file.Credentials[0].Args {
		argv = append(argv, fill(template))
	}
	return argv
}

func (a Agent) file(u *harness.User) profiles.Agent {
	u.T.Helper()
	file, err := profiles.LoadAgent(a.Name, "")
	must.Succeed(u.T, err)
	return file
}
