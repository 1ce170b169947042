package mcp_test

import (
	"context"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestServeKeepsThePolicy(t *testing.T) {
	u := newUser(t, nil)
	web := u.Serve(withToken(nil))
	fetch := `{"url":"` + web.URL + `"}`
	u.Write(u.ConfigPath("settings.json"), `{"tools": {"exclude": ["run_shell_command(rm)", "glob"]}}`)
	u.Write(".env", "KEY=hidden-canary")
	u.Write("a.txt", "old\n")

	client := mcptest.Serve(u)
	want := strings.Fields("grep_search list_directory list_jobs read_file read_job read_many_files replace run_shell_command " +
		"show_changes stop_job web_fetch write_file")
	if got := client.Names(); !slices.Equal(got, want) {
		t.Errorf("want the tools %q, got %q", want, got)
	}
	client.Call("show_changes", "{}", "no pending changes")
	client.Call("run_shell_command", `{"command":"true && rm a.txt"}`, "error: Refused by the user's settings")
	client.Call("glob", `{"pattern":"*"}`, "error:")
	client.Call("web_fetch", fetch, "error:", "sandbox allow host.sandbox.internal:")
	client.Call("replace", `{"path":"a.txt","old_string":"absent","new_string":"x"}`, "error:")
	client.Call("read_file", `{"path":7}`, `error: read_file: "path" must be a string`)
	harness.Lacks(t, client.Call("run_shell_command", `{"command":"cat .env; echo new > a.txt; seq 100000 > big"}`), "hidden-canary")
	client.Call("show_changes", "{}", `modified "a.txt"`, "-old\n+new", "The rest is left out", "sandbox apply "+u.Session().ID)
	harness.Lacks(t, client.Call("show_changes", `{"paths":["a.txt"]}`, "+new"), "big", "left out")
	if web.Requests.Load() > 0 || u.Read("a.txt") != "old\n" {
		t.Error("the client got past the profile")
	}
	client.Leave().OK().Says("sandbox apply")
	if !slices.ContainsFunc(u.Journal(), func(e event.Event) bool { return e.Approval != nil && e.Approval.By == event.ByClient }) {
		t.Error("the journal does not say that the client approved")
	}

	u.Profile("strict", "extends: untrusted\napprovals: {shell: deny}\n")
	client = mcptest.Serve(u, strings.Fields("--profile strict --resume latest"+allow(web))...)
	client.Call("web_fetch", fetch, "401")
	client.Call("run_shell_command", `{"command":"true"}`, "the profile denies")
	client.Call("read_file", `{"path":"a.txt"}`, "new")
}

func TestServeResumesAcrossRestarts(t *testing.T) {
	u := newUser(t, nil)
	const read = `{"path":"kept.txt"}`
	client := mcptest.Serve(u, "--resume")
	client.Call("write_file", `{"path":"kept.txt","content":"first run"}`, "kept.txt")
	client.Leave().OK()
	first := u.Session().ID

	u.Run("exec", "--", "true").OK() // A later session of another kind is not the one to continue.
	client = mcptest.Serve(u, "--resume")
	client.Call("read_file", read, "first run")
	second := mcptest.Serve(u, "--resume")
	second.Call("read_file", read, "error:")
	second.Leave().OK().Says("session " + first + " is in use")
	client.Leave().OK()

	client = mcptest.Serve(u)
	client.Call("read_file", read, "error:")
	client.Leave().OK()
	client = mcptest.Serve(u, "--resume", first)
	client.Call("read_file", read, "first run")
	client.Leave().OK()

	u.Run("mcp", "serve", first).Exits(2).Says("unexpected argument")
	u.Run("mcp", "serve", "--resume", "--name", "daily").Exits(2).Says("begin a new session")
}

func TestServeCancelsAndEndsWithItsClient(t *testing.T) {
	u := newUser(t, nil)
	client := mcptest.Serve(u)
	ctx, cancel := context.WithCancel(t.Context())
	go client.Try(ctx, "run_shell_command", `{"command":"echo $$ > /tmp/pid; echo first-up; exec sleep 600"}`)
	u.AwaitPrinted("first-up")
	const alive = `{"command":"kill -0 $(cat /tmp/pid) 2>/dev/null && echo is-alive"}`
	client.Call("run_shell_command", alive, "is-alive")
	cancel()
	wait.Until(t, "the command has ended", func() bool { return !strings.Contains(client.Call("run_shell_command", alive), "is-alive") })

	go client.Try(t.Context(), "run_shell_command", `{"command":"echo kept > file; echo second-up; sleep 600"}`)
	u.AwaitPrinted("second-up")
	client.Leave().OK()
	if meta := u.Session(); meta.Status != session.Done {
		t.Errorf("the session is %s", meta.Status)
	}
	u.Run("diff").OK().Says("+kept")
	u.AwaitNoContainer()
}

func TestServeEndsAtASignalAndAtNonsense(t *testing.T) {
	u := newUser(t, nil)
	cmd := u.Command("mcp", "serve")
	client := mcptest.Connect(u, cmd)
	must.Succeed(t, cmd.Process.Signal(syscall.SIGTERM))
	wait.Until(t, "the session is closed", func() bool { return u.Session().Status == session.Done })
	client.Leave().OK()

	if result := u.Pipe("hello\n", "mcp", "serve").Exits(1).Says("for an MCP client to start"); result.Stdout != "" {
		t.Errorf("stdout has %q", result.Stdout)
	}
}
