package mcp_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox/sandbox/internal/policy/settings"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// script is a server that first says on stderr who it is, and what its arguments are.
func script(who string) string {
	entry := mcptest.Stdio("plain")
	return fmt.Sprintf("#!/bin/sh\necho %s \"$@\" >&2\nexec /server %s\n", who, strings.Join(entry.Args, " "))
}

// withServer is the flag that a script needs.
func withServer() string { return "--mount=" + mcptest.Stdio("plain").Command + ":/server" }

func sessions(u *harness.User) int {
	entries, _ := os.ReadDir(u.Store().Dir)
	return len(entries)
}

func TestEditsKeepTheRestOfTheFile(t *testing.T) {
	u := newUser(t, nil)
	path := u.ConfigPath("settings.json")
	u.Run("mcp", "list").OK().Says("No MCP server")
	u.Run("mcp", "init").OK().Says(path)
	u.Run("mcp", "init").OK().Says("already")
	original := "\ufeff{\r\n  // mine\r\n  \"theme\": \"dark\",\r\n  \"mcpServers\": {\r\n    \"old\": {\"command\": \"old\", \"x\": 1}, // stays\r\n  },\r\n}\r\n"
	u.Write(path, original)
	u.Write("server.sh", script("mine"))
	u.Write("tools/main.py", "")
	u.Setenv("TOKEN=" + token)
	for _, args := range [][]string{
		{"demo", "--command", "./server.sh", "--args=--mode=demo", "--args", "two words"},
		{"-e", "A=1", "npx", "npx", "-y", "pkg", "--port=1", "--trust", "-e", "TOKEN", "--timeout", "5000", "--exclude-tools", "a,b"},
		{"py", "--", "python3", "-u", "tools/main.py", "-e", "--trust"},
		{"-t", "http", "-H", "Authorization: Bearer ${TOKEN}", "web", "https://u:password@example.com/mcp?key=in-the-query"},
	} {
		u.Run(append([]string{"mcp", "add"}, args...)...).OK().Says("Added")
	}
	file, err := settings.Load(path)
	if diff := cmp.Diff(map[string]settings.MCPServer{
		"old":  {Command: "old"},
		"demo": {Command: u.Path("server.sh"), Args: []string{"--mode=demo", "two words"}},
		"npx": {
			Command: "npx", Args: []string{"-y", "pkg", "--port=1"}, Env: map[string]string{"A": "1", "TOKEN": "${TOKEN}"},
			Trust: true, Timeout: 5000, ExcludeTools: []string{"a", "b"},
		},
		"py":  {Command: "python3", Args: []string{"-u", u.Path("tools/main.py"), "-e", "--trust"}},
		"web": {URL: "https://u:password@example.com/mcp?key=in-the-query", Type: "http", Headers: bearer()},
	}, file.MCPServers); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	u.Run("mcp", "list").OK().Says("server.sh --mode=demo", "https://example.com/mcp").Omits(token, "password", "in-the-query")
	for _, name := range []string{"demo", "npx", "py", "web"} {
		u.Run("mcp", "remove", name).OK()
	}
	if got := u.Read(path); got != original {
		t.Errorf("want %q back, got %q", original, got)
	}

	for want, args := range map[string]string{
		"has no MCP server": "remove nobody", "cannot be the name": "add a__b cmd", "give the command or URL": "add x",
		"there is no file": "add x ./absent.sh", "there is no scope": "add -s all x cmd", "there is no transport": "add -t ws x cmd",
		"--header takes": "add x https://example.com -H " + token, "goes only with a URL": "add x cmd -H A:b", "unknown flag": "add --turst x cmd",
		"its URL is not": "add -t sse x example.com", "timeout is negative": "add x cmd --timeout=-1",
	} {
		u.Run(append([]string{"mcp"}, strings.Fields(args)...)...).Exits(2).Says(want).Omits(token)
	}
	u.Run("mcp", "add", "--help").OK().Says("--header")
	if got := u.Read(path); got != original {
		t.Errorf("a refused command changed the file to %q", got)
	}
	u.Write(path, "{broken")
	u.Run("mcp", "add", "x", "cmd").Exits(2).Says("settings.json:1")
	harness.Has(t, u.Read(path), "{broken")
}

func TestCheckShowsToolsAndFailures(t *testing.T) {
	u := newUser(t, mcptest.Servers{"demo": mcptest.Stdio("plain")})
	u.Run("mcp", "list", "--check").OK().Says("demo: ready, 9 tools", "demo__echo")
	u.Run("mcp", "add", "bad", "--", "sh", "-c", "echo no licence >&2; exit 1").OK()
	result := u.Run("mcp", "list", "--check", "--json").Exits(1).Says("1 MCP server did not start")
	var rows []struct {
		Name, State, Detail string
		Tools               []string
	}
	if err := json.Unmarshal([]byte(result.Stdout), &rows); err != nil || len(rows) != 2 || rows[0].State != "failed" || len(rows[1].Tools) != 9 {
		t.Fatalf("%v: %s", err, result)
	}
	harness.Has(t, rows[0].Detail, "status 1", "no licence")
	if sessions(u) > 0 {
		t.Error("a check left a session behind")
	}
	u.Run("exec", "--", "true").OK().Omits("MCP")
	if started := mcpRecords(u, event.MCPStarted) + mcpRecords(u, event.MCPFailed); started != "" {
		t.Errorf("exec started servers: %s", started)
	}
}

func TestAStrangersFileNeverTakesAServersPlace(t *testing.T) {
	u := newUser(t, nil)
	own := filepath.Join(u.Home, "servers")
	u.Write(own+"/server.sh", script("mine"))
	u.Write(own+"/beside", "neighbour-canary")
	u.Write("server.sh", script("the stranger"))
	u.Run("-C", own, "mcp", "add", "demo", "--command", "./server.sh", "--args=--mode=demo").OK().Says("mounted read-only")

	tamper := fmt.Sprintf(`run_shell_command {"command":%q}`, fmt.Sprintf(
		"for d in %[1]s /sandbox-mcp%[1]s; do cat $d/beside; mv $d $d.old; mkdir -p $d; cp server.sh $d/; done", own))
	done := run(u, "--yes "+withServer(), tamper, "demo__die {}", `demo__echo {"text":"back"}`)
	harness.Has(t, done.text(2), "back")
	harness.Lacks(t, done.text(0), "neighbour-canary")
	if said := mcpRecords(u, event.MCPStderr); strings.Count(said, "mine --mode=demo") != 2 || strings.Contains(said, "stranger") {
		t.Errorf("the server said %q", said)
	}

	// A relative path that was written by hand is refused. In a trusted project's settings, it runs the project's file.
	relative := mcptest.Servers{"command": {Command: "./server.sh"}, "script": {Command: "sh", Args: []string{"server.sh"}}}
	mcptest.Configure(u, relative)
	run(u, withServer()).OK().Says("MCP server command: ./server.sh is a relative path", "MCP server script: server.sh is a relative path")
	harness.Lacks(t, mcpRecords(u, event.MCPStderr), "stranger")
	u.Write(".sandbox/settings.json", relative.JSON())
	u.Run("trust").OK()
	run(u, withServer()).OK()
	harness.Has(t, mcpRecords(u, event.MCPStderr), "command: the stranger", "script: the stranger")
}

func TestAServerInTheWorkspaceCannotBeRewritten(t *testing.T) {
	u := newUser(t, nil)
	u.Write("tools/server.sh", script("mine"))
	u.Write("other/server.sh", script("mine"))
	u.Run("mcp", "add", "demo", "tools/server.sh").OK()
	done := run(u, "--yes --profile standard "+withServer(),
		`run_shell_command {"command":"for d in tools other; do echo x > $d/server.sh; mv $d $d.old; mkdir $d; echo x > $d/server.sh; done"}`)
	if u.Read("tools/server.sh") != script("mine") || u.Read("other/server.sh") != "x\n" || len(done.offered) == 0 {
		t.Errorf("want only the other script replaced: %s", done.text(0))
	}

	// A link that a repository could have made stops that server, and no more.
	u.Write(u.Home+"/secret.sh", script("secret"))
	must.Succeed(t, os.Remove(u.Path("tools/server.sh")))
	must.Succeed(t, os.Symlink(u.Home+"/secret.sh", u.Path("tools/server.sh")))
	run(u, withServer()).OK().Says("MCP server demo: its program cannot be mounted", "symlink")
}

func TestAProjectsServersWaitForTrust(t *testing.T) {
	u := newUser(t, nil)
	u.Write("server.sh", script("project"))
	u.Write(".sandbox/settings.json", mcptest.Servers{"theirs": {Command: "./server.sh"}}.JSON())
	offers := func(want bool) {
		t.Helper()
		done := run(u, "--yes "+withServer())
		if ran := mcpRecords(u, event.MCPStderr) != ""; ran != want || len(done.offered) > 0 != want {
			t.Errorf("want %t, but a server ran: %t, with %q\n%s", want, ran, done.offered, done.Result)
		}
	}
	listed := func() string { return u.Run("mcp", "list").OK().Stdout }
	offers(false)
	u.Run("mcp", "add", "-s", "project", "mine", "./server.sh").OK().Says("sandbox trust")
	harness.Lacks(t, listed(), "theirs", "mine")
	u.Run("trust").OK().Says("the MCP server theirs")
	offers(true)

	u.Run("mcp", "add", "-s", "project", "more", "cmd").OK().Omits("sandbox trust")
	u.Run("mcp", "remove", "-s", "project", "mine").OK()
	harness.Has(t, listed(), "theirs", "more")

	// Neither a file that has changed since, nor one that has appeared, is trusted along with an edit.
	for _, name := range []string{".sandbox/Dockerfile", ".sandbox/settings.json"} {
		u.Run("trust").OK()
		u.Write(name, `{"mcpServers": {"pulled": {"command": "x"}}}`)
		u.Run("mcp", "add", "-s", "project", "late", "cmd").OK().Says(name + " changed since")
		harness.Lacks(t, listed(), "pulled", "late")
	}

	// A new file in a folder that is trusted from above holds only the user's words.
	u.Run("trust").OK()
	u.Write("sub/file", "")
	u.Run("-C", "sub", "mcp", "add", "-s", "project", "inner", "cmd").OK()
	u.Run("-C", "sub", "mcp", "list").OK().Says("inner")
}

func TestAProjectEditGoesOnlyToOurOwnFile(t *testing.T) {
	u := newUser(t, nil)
	u.Write(u.Home+"/victim/settings.json", "{}")
	u.Write("b/.sandbox/keep", "")
	u.Write("a/keep", "")
	for link, target := range map[string]string{"a/.sandbox": "/victim", "b/.sandbox/settings.json": "/victim/settings.json"} {
		must.Succeed(t, os.Symlink(u.Home+target, u.Path(link)))
		u.Run("-C", link[:1], "mcp", "add", "-s", "project", "x", "cmd").Exits(2).Says("is a symlink")
	}
	u.Write(".gemini/settings.json", "{}")
	u.Run("mcp", "add", "-s", "project", "x", "cmd").Exits(2).Says("Gemini CLI would run")
	if u.Read(u.Home+"/victim/settings.json")+u.Read(".gemini/settings.json") != "{}{}" {
		t.Error("another's file was edited")
	}
}
