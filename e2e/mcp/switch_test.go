package mcp_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestServersFollowAGrantAndAProfileSwitch(t *testing.T) {
	u := newUser(t, nil)
	web := u.Serve(mcp.NewStreamableHTTPHandler(demoServer, nil))
	mcptest.Configure(u, mcptest.Servers{"demo": mcptest.Stdio("plain"), "web": {HTTPURL: web.LocalURL}})
	u.Profile("first", "extends: untrusted\nnetwork: {mode: allowlist}\n")
	u.Profile("second", "extends: untrusted\nnetwork: {mode: none}\n")
	model := u.Model()
	term := u.OnTerminal(u.Command("--yes", "--profile", "first"))
	turn := func(which string, withWeb bool) {
		t.Helper()
		model.Append(fakemodel.Call("demo__echo", `{"text":"`+which+`"}`), fakemodel.Say("finished-"+which))
		term.Type("go\r")
		term.Expect("finished-" + which)
		wait.Until(t, "the turn is over", func() bool { return u.Session().Response == "finished-"+which })
		last := model.LastRequest()
		if got := last.Results()[0].Output; !strings.HasPrefix(got, which) || slices.Contains(last.Tools, "web__echo") != withWeb {
			t.Errorf("want %s, and web's tools %t; got %q and %q", which, withWeb, got, ofServers(last.Tools))
		}
	}
	term.Expect("MCP server web")
	term.Type("/allow " + web.Host + "\r")
	term.Expect("is allowed for this session")
	turn("one", true)

	term.Type("/profile second\r")
	term.Expect("Switched to second")
	turn("two", false)
	if n := strings.Count(mcpRecords(u, event.MCPStarted), "demo: "); n != 2 {
		t.Errorf("want one start for each profile, got %d", n)
	}
	if exits := mcpRecords(u, event.MCPExited); exits != "" {
		t.Errorf("the switch was reported as a crash: %s", exits)
	}
	term.Type("/quit\r")
	term.Wait().OK()
}
