package mcp_test

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// installed returns the path of something that scripts/setup-mcp.sh installs.
func installed(t *testing.T, name string) string {
	t.Helper()
	cache, _ := os.UserCacheDir() // Without one, the file is reported as missing.
	path := filepath.Join(cmp.Or(os.Getenv("SANDBOX_TEST_MCP"), filepath.Join(cache, "sandbox-test-mcp")), name)
	if _, err := os.Stat(path); err != nil {
		machine.Lacks(t, "MCP's reference packages (scripts/setup-mcp.sh)")
	}
	return path
}

func reference(t *testing.T, name string) string {
	return installed(t, "npm/node_modules/@modelcontextprotocol/"+name+"/dist/index.js")
}

// node runs a script on the host, in the user's world.
func node(t *testing.T, u *harness.User, args ...string) harness.Result {
	t.Helper()
	return u.Start(u.Program(installed(t, "node/bin/node"), args...)).Wait()
}

func TestTheReferenceServers(t *testing.T) {
	machine.NeedLimits(t)
	filesystem := []string{reference(t, "server-filesystem"), "/"}
	u := newUser(t, mcptest.Servers{
		"everything": {Command: "node", Args: []string{reference(t, "server-everything")}, Timeout: 100_000},
		"fs":         {Command: "node", Args: filesystem, Timeout: 100_000},
	})
	u.Write(u.Home+"/private.txt", "home-canary")
	u.Write("public.txt", "workspace-text")
	read := func(path string) string { return fmt.Sprintf(`{"path":%q}`, path) }

	done := run(u, "--yes --mount "+installed(t, "npm"),
		`everything__get-sum {"a":2,"b":40}`, "everything__get-tiny-image {}", `everything__get-structured-content {"location":"Chicago"}`,
		"everything__get-resource-reference {}", "everything__get-env {}",
		"fs__read_text_file "+read(u.Path("public.txt")), "fs__read_text_file "+read(u.Home+"/private.txt"))
	done.OK().Omits("warning")
	harness.Has(t, done.text(0), "42")
	if len(done.results[1].Media) != 1 {
		t.Errorf("no picture came with %q", done.text(1))
	}
	harness.Has(t, done.text(2), "temperature")
	harness.Has(t, done.text(3), "[resource demo://")
	harness.Lacks(t, done.text(4), "GEMINI_API_KEY")
	if done.text(5) != "workspace-text" {
		t.Errorf("read %q", done.text(5))
	}
	harness.Has(t, done.text(6), "error: ")
	harness.Lacks(t, done.sent, "home-canary")

	// The same server on the host, as other agents run it.
	direct := mcptest.Connect(u, exec.Command(installed(t, "node/bin/node"), filesystem...))
	direct.Call("read_text_file", read(u.Home+"/private.txt"), "home-canary")
}

func TestTheTypeScriptClientDrivesServe(t *testing.T) {
	u := newUser(t, nil)
	var dot bytes.Buffer
	must.Succeed(t, png.Encode(&dot, image.NewGray(image.Rect(0, 0, 1, 1))))
	u.Write("dot.png", dot.String())
	node(t, u, filepath.Join(harness.Checkout(), "e2e/mcp/testdata/client.mjs"), installed(t, "npm"), harness.Binary()).OK().Says("all done")
	if u.Exists("hello.sh") {
		t.Error("the file reached the folder before it was applied")
	}
	u.Run("apply").OK()
	harness.Has(t, u.Read("hello.sh"), "echo hello")
}

// The suite starts a server, and gives this script its URL.
const conformingClient = `#!/bin/sh
set -e
port=${1##*:}
"$BINARY" mcp add -t http --trust suite "$1"
exec "$BINARY" run --allow-host "host.sandbox.internal:${port%%/*}" task </dev/null
`

func TestConformance(t *testing.T) {
	t.Parallel()
	for scenario, steps := range map[string][]fakemodel.Step{
		"initialize": nil,
		"tools_call": {fakemodel.Call("suite__add_numbers", `{"a":5,"b":3}`)},
		"sse-retry":  {fakemodel.Call("suite__test_reconnection", "{}")},
	} {
		t.Run(scenario, func(t *testing.T) {
			u := newUser(t, nil)
			u.Write(u.Home+"/client", conformingClient)
			u.Setenv("BINARY=" + harness.Binary())
			u.Model(append(steps, fakemodel.Say("done"))...)
			node(t, u, reference(t, "conformance"), "client", "--command", u.Home+"/client", "--scenario", scenario, "--timeout", "100000").
				OK().Says(" 0 failed").Omits("Passed: 0/")
		})
	}
}
