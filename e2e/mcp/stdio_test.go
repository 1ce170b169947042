package mcp_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestAModelUsesAServerThatRunsInTheContainer(t *testing.T) {
	machine.NeedLimits(t)
	demo := mcptest.Stdio("plain")
	demo.Env = map[string]string{"MODE": "${HOST_MODE}"}
	u := newUser(t, mcptest.Servers{"demo": demo})
	u.Setenv("HOST_MODE=fast", "UNNAMED=canary")
	done := run(u, "--yes", "demo__host {}", `demo__env {"text":"MODE"}`, `demo__env {"text":"UNNAMED"}`,
		"demo__mixed {}", "demo__refuse {}", `demo__log {"text":"a line for the journal"}`, "demo__nothing {}",
		`demo__echo {"text":"`+strings.Repeat("é", 80_000)+`end"}`)
	done.OK().Omits("warning", "a line for the journal\n")
	if len(done.offered) != 9 {
		t.Errorf("want the nine tools of five pages, got %q", done.offered)
	}
	if host, _ := os.Hostname(); done.text(0) != "sandbox <nil>" || host == "sandbox" {
		t.Errorf("the server ran on %q, and this machine is %q", done.text(0), host)
	}
	harness.Has(t, done.text(1), "fast")
	harness.Lacks(t, done.text(2), "canary")
	harness.Has(t, done.text(3), "[image/png attached]", "6 bytes of image/png were left out", "demo://note]\na note", "demo://more", `{"total":42}`)
	if media := done.results[3].Media; len(media) != 1 || media[0].MIMEType != "image/png" {
		t.Errorf("want the one real picture, got %v", media)
	}
	harness.Has(t, done.text(4), "error: no such order")
	harness.Has(t, mcpRecords(u, event.MCPStderr), "demo: a line for the journal")
	harness.Has(t, done.text(6), `error: the MCP server demo offers no tool "demo__nothing"`)
	harness.Has(t, done.text(7), "bytes left out", "éend")
	if len(done.text(7)) > 101_000 {
		t.Errorf("a result of %d bytes reached the model", len(done.text(7)))
	}
}

func TestCallsPassTheGate(t *testing.T) {
	trusted, chosen := mcptest.Stdio("plain"), mcptest.Stdio("plain")
	trusted.Trust, trusted.ExcludeTools = true, []string{"die"}
	chosen.IncludeTools, chosen.ExcludeTools = []string{"log", "echo", "env", "host"}, []string{"echo"}
	u := newUser(t, nil)
	servers := mcptest.Servers{"sure": trusted, "asks": chosen}.JSON()
	u.Write(u.ConfigPath("settings.json"), `{"tools": {"exclude": ["sure__env"], "allowed": ["asks__host"]},`+servers[1:])
	calls := []string{`asks__log {"text":"unapproved"}`, `sure__log {"text":"trusted"}`, "asks__host {}", "sure__env {}", "sure__die {}"}

	done := run(u, "", calls...)
	done.Exits(3)
	if want := []string{"asks__env", "asks__host", "asks__log"}; !slices.Equal(done.offered[:3], want) || len(done.offered) != 10 {
		t.Errorf("offered %q", done.offered)
	}
	harness.Has(t, done.text(0), "nobody can be asked")
	harness.Has(t, done.text(2), "sandbox")
	harness.Has(t, done.text(3), "tools.exclude has sure__env")
	harness.Has(t, done.text(4), "offers no tool")
	harness.Has(t, mcpRecords(u, event.MCPStderr), "trusted")
	harness.Lacks(t, mcpRecords(u, event.MCPStderr), "unapproved")

	u.Profile("closed", "extends: untrusted\napprovals: {mcp: deny}\n")
	done = run(u, "--yes --profile closed", calls[1])
	harness.Has(t, done.text(0), "the profile denies")
	if started := mcpRecords(u, event.MCPStarted); len(done.offered) > 0 || started != "" {
		t.Errorf("under mcp: deny, %q are offered and these started: %s", done.offered, started)
	}
}

func TestTheQuestionShowsTheArguments(t *testing.T) {
	u := newUser(t, mcptest.Servers{"demo": mcptest.Stdio("plain")})
	long := strings.Repeat("word ", 100) + "the-very-end"
	u.Model(fakemodel.Call("demo__log", `{"text":"`+long+`"}`), fakemodel.Say("done"))
	term := u.OnTerminal(u.Command("run", "task"))
	term.Expect(`"log" of the MCP server demo`)
	term.Expect("the-very-end")
	harness.Lacks(t, mcpRecords(u, event.MCPStderr), "the-very-end")
	term.Expect("[n]o:")
	term.Type("y\r")
	awaitStderr(u, "the-very-end")
	term.Wait().OK()
}

func TestOddSchemasAndNames(t *testing.T) {
	u := newUser(t, mcptest.Servers{
		"s": mcptest.Stdio("schemas"), "a": mcptest.Stdio("names"), "a__b": mcptest.Stdio("plain"), "7 up.": mcptest.Stdio("schemas"),
	})
	// The fake model refuses a request that Gemini would.
	first := run(u, "--yes")
	first.OK().Says("MCP server s: the tool s__deep is not offered", "nested more than").Omits("\x1b[2J")
	for _, name := range []string{"defs", "tuple", "dangling", "cycle"} {
		skipped := strings.Contains(first.Stderr, "the tool s__"+name+" is not offered")
		if offered := slices.Contains(first.offered, "s__"+name); offered == skipped || skipped && name != "cycle" {
			t.Errorf("%s: offered %t, skipped %t", name, offered, skipped)
		}
	}
	valid := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,62}$`)
	var calls []string
	for _, name := range first.offered {
		if !valid.MatchString(name) {
			t.Errorf("%q is no valid name", name)
		}
		if strings.HasPrefix(name, "a__") {
			calls = append(calls, name+" {}")
		}
	}
	second := run(u, "--yes", calls...)
	if !slices.Equal(first.offered, second.offered) {
		t.Errorf("the names changed from %q to %q", first.offered, second.offered)
	}
	reached := map[string]bool{}
	for i := range calls {
		reached[second.text(i)] = true
	}
	// All that starts with a__ is the server a's, even beside a server a__b with a tool echo.
	if len(calls) != 8 || len(reached) != 8 || !reached["I am b__echo"] || !reached["I am a.b"] || !reached["I am read_file"] {
		t.Errorf("%q reached %v", calls, reached)
	}
}

func TestBrokenServersLeaveTheSessionWorking(t *testing.T) {
	silent := mcptest.Stdio("silent")
	silent.Timeout = 3000
	shell := func(script string) mcptest.Entry { return mcptest.Entry{Command: "sh", Args: []string{"-c", script}} }
	u := newUser(t, mcptest.Servers{
		"silent": silent, "banner": mcptest.Stdio("banner"), "endless": mcptest.Stdio("endless"), "newest": mcptest.Stdio("newest"),
		"quits":   shell(`printf 'no config \033[2J' >&2; exit 3`),
		"huge":    shell("head -c 20000000 /dev/zero; cat"),
		"chatty":  shell(`exec yes '{"jsonrpc":"2.0","id":1,"method":"ping"}'`),
		"loud":    shell("yes noise | head -c 5000000 >&2"),
		"missing": {Command: "no-such-server"}, "empty": {}, "rude": mcptest.Stdio("rude"), "gone": {Command: "/tmp/gone/server"},
	})
	done := run(u, "--yes", `banner__echo {"text":"hello"}`, `newest__echo {"text":"modern"}`, "quits__x {}", "banner__die {}",
		`banner__echo {"text":"again"}`, `rude__echo {"text":"polite"}`)
	done.OK().Omits("\x1b[2J", "\x1b[31m").Says(
		"MCP server silent: it did not answer within 3s", "waiting for a licence",
		"MCP server quits: it exited with status 3", "no config",
		"MCP server banner: it prints text on stdout",
		"MCP server endless: its list of tools does not end",
		"MCP server huge: it sent a message of more than 16 MiB",
		"MCP server chatty: it sent more than 10000 messages",
		"MCP server loud: it has printed more than 1 MiB",
		"MCP server missing: its command no-such-server is not in the image host", "--mount",
		"MCP server empty: it needs a command",
		"MCP server gone: /tmp/gone/server is not a file",
	)
	harness.Has(t, done.text(0), "hello")
	harness.Has(t, done.text(1), "modern")
	harness.Has(t, done.text(2), "the MCP server quits is not running", "no config")
	harness.Has(t, done.text(3), "The MCP server banner ended during the call", "status 7", "out of cheese")
	harness.Has(t, done.text(4), "again")
	harness.Has(t, done.text(5), "polite")
	harness.Has(t, mcpRecords(u, event.MCPStarted), "protocol 2026-07-28", "protocol 2025-11-25")
	if logged := mcpRecords(u, event.MCPStderr); len(logged) > 2<<20 || !strings.Contains(logged, "Demo server v1") {
		t.Errorf("the journal has %d bytes of stderr, which should be few and hold the banner", len(logged))
	}
	if n := strings.Count(mcpRecords(u, event.MCPFailed), "quits: "); n != 1 {
		t.Errorf("a server that never worked was started %d times", n)
	}
}

func TestTimeoutsCancellationAndAChangedList(t *testing.T) {
	machine.NeedLimits(t)
	hasty := mcptest.Stdio("plain")
	hasty.Timeout = 4000
	u := newUser(t, mcptest.Servers{"demo": mcptest.Stdio("plain"), "hasty": hasty})
	client := mcptest.Serve(u)
	timedOut := make(chan string)
	go func() { timedOut <- client.Try(t.Context(), "hasty__hang", "{}") }()

	ctx, cancel := context.WithCancel(t.Context())
	go client.Try(ctx, "demo__hang", "{}")
	awaitStderr(u, "demo: hanging")
	cancel()
	awaitStderr(u, "demo: cancelled")

	if slices.Contains(client.Names(), "demo__grown") {
		t.Fatal("the tool is there too early")
	}
	client.Call("demo__grow", "{}", "grew")
	wait.Until(t, "the new tool is listed", func() bool { return slices.Contains(client.Names(), "demo__grown") })
	client.Call("demo__grown", "{}", "I am grown")

	harness.Has(t, <-timedOut, "error: The MCP server hasty did not answer within 4s")
	awaitStderr(u, "hasty: cancelled")
	client.Call("hasty__echo", `{"text":"still here"}`, "still here")
	client.Leave().OK().Omits("warning")
}

func TestServersComeBackWithinABound(t *testing.T) {
	u := newUser(t, mcptest.Servers{"demo": mcptest.Stdio("plain")})
	client := mcptest.Serve(u)
	client.Call("demo__echo", `{"text":"first"}`, "first")
	if out, err := machine.Client("kill", u.Containers()[0]).CombinedOutput(); err != nil {
		t.Fatalf("docker kill: %v: %s", err, out)
	}
	wait.Until(t, "the server's end is noticed", func() bool { return mcpRecords(u, event.MCPExited) != "" })
	client.Call("demo__echo", `{"text":"second"}`, "second")
	for range 4 {
		client.Call("demo__die", "{}", "ended during the call")
	}
	wait.Until(t, "its tools are withdrawn", func() bool { return len(ofServers(client.Names())) == 0 })
	client.Call("run_shell_command", `{"command":"echo alive"}`, "alive")
	client.Leave().OK().Says("it was started 5 times in 10 minutes")
}

func TestEnvNamesABrokeredCredential(t *testing.T) {
	brokered, leaky := mcptest.Stdio("plain"), mcptest.Stdio("plain")
	brokered.Env, leaky.Env = map[string]string{"TOKEN": "$API_TOKEN"}, map[string]string{"TOKEN": "Bearer $API_TOKEN"}
	u := newUser(t, mcptest.Servers{"demo": brokered, "leaky": leaky})
	u.Setenv("API_TOKEN=credential-canary")
	u.Profile("api", "extends: untrusted\ncredentials: [{env: API_TOKEN, hosts: [api.example.com]}]\n")
	// Spaced out, so that redaction cannot hide a leak.
	look := fmt.Sprintf(`{"command":%q}`, `cat /proc/[0-9]*/environ 2>/dev/null | tr '\0-' '\n ' | grep ^TOKEN=`)

	client := mcptest.Serve(u, "--profile", "api")
	placeholder := client.Call("demo__env", `{"text":"TOKEN"}`, "sandbox_placeholder_")
	client.Call("run_shell_command", `{"command":"echo $API_TOKEN"}`, placeholder)
	harness.Lacks(t, client.Call("run_shell_command", look, placeholder), "credential canary")
	client.Leave().OK().Says(`"leaky" is left out`)

	client = mcptest.Serve(u)
	client.Names()
	client.Call("run_shell_command", look, "TOKEN=credential canary")
}
