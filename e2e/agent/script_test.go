package agent_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

const demoKey = "canary-demo-key-83f1c2"

// demoAgent is a user's own agent, which runs its argument as a line for the shell.
const demoAgent = `description: Demo
install:
  - printf '#!/bin/sh\nexec sh -c "$1"\n' >/sandbox-agent/demo && chmod +x /sandbox-agent/demo
  - mkdir /sandbox-agent/bin && ln -s ../demo /sandbox-agent/bin/demo
check: /sandbox-agent/bin/demo true
command: [/sandbox-agent/bin/demo]
continue: [--again]
credentials:
  - env: DEMO_KEY
    url: https://model.invalid
    url_env: DEMO_URL
    requests:
      - {methods: [POST], paths: [/chat]}
    parameters: [beta]
    subscription_prefix: subscriber-
env:
  DEMO_MODE: unattended
files:
  .demo/settings.json: '{"trusted": {{quote .Workspace}} }'
`

// recorder is a server that notes each request's path and key.
type recorder struct {
	*harness.Site
	mu   sync.Mutex
	seen []string
}

func newRecorder(u *harness.User) *recorder {
	r := &recorder{}
	r.Site = u.Serve(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.seen = append(r.seen, req.URL.Path+" "+req.Header.Get("X-Api-Key"))
		fmt.Fprintln(w, "served")
	}))
	return r
}

func (r *recorder) requests() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.seen, "\n")
}

// newDemo returns a user who has the agent demo and its key, and the server of its model.
func newDemo(t *testing.T) (*harness.User, *recorder) {
	t.Helper()
	t.Parallel()
	u := newProject(t)
	model := newRecorder(u)
	u.Write(u.ConfigPath("agents/demo.yaml"), demoAgent)
	u.Setenv("DEMO_KEY="+demoKey, "DEMO_URL="+model.LocalURL+"/v1/")
	return u, model
}

func demo(u *harness.User, line string, flags ...string) harness.Result {
	u.T.Helper()
	return u.Run(append(append([]string{"agent", "demo"}, flags...), "--", line)...)
}

// post is the start of a command that asks the model.
const post = `curl -sS -H 'Content-Type: application/json' -d {} `

func TestSessionIsLikeAnyOther(t *testing.T) {
	u, _ := newDemo(t)
	first := demo(u, `cat ~/.demo/settings.json; echo $DEMO_MODE; echo mine >~/.demo/settings.json; echo one >a.txt
		mkdir .claude; echo {} >.claude/settings.json; touch /sandbox-agent/planted; exit 7`)
	first.Exits(7).Says("Installing Demo", `{"trusted": "`+u.Workspace+`" }`, "unattended", "Read-only file system", ".claude/settings.json (risky")
	if line, _, _ := strings.Cut(first.Stderr, "\n"); !strings.Contains(line, "approvals do not see the calls of Demo") {
		t.Errorf("the first line is %q", line)
	}
	id := u.Session().ID
	u.Run("logs").OK().Says("/sandbox-agent/bin/demo", "unattended")
	u.Run("diff").OK().Says("+one")
	demo(u, "cat a.txt ~/.demo/settings.json", "--resume", id).OK().Says("one\nmine\n").Omits("Installing")
	u.Run("agent", "demo", "--resume", id).OK().Says("add `-- --again`")
	u.Run("apply", id, "--", "a.txt").OK()
	if u.Read("a.txt") != "one\n" || u.Exists(".claude") {
		t.Error("apply did not bring just the file")
	}
	if metas, _, _ := u.Store().List(); len(metas) != 1 {
		t.Errorf("the install left a session behind: there are %d", len(metas))
	}
	u.Run("agent", "list").OK().Says("Claude Code", "OpenCode", "demo.yaml")
	u.Run("agent", "list", "--json").OK().Says(`"installed":true`)
	u.Run("agent", "show", "demo").OK().Says(demoAgent)
	u.Run("agent", "remove", "demo").OK()
	demo(u, "true").OK().Says("Installing")
}

func TestStartsFromTheEnvironment(t *testing.T) {
	u, model := newDemo(t)
	u.Write(".gitignore", "deps/\n")
	u.Profile("own", fmt.Sprintf("extends: untrusted\nsetup: ['mkdir deps; echo installed key=$DEMO_KEY >deps/lib; ! curl -fs %s']\n", model.LocalURL))
	demo(u, "cat deps/lib", "--profile", "own", "--setup").OK().Says("installed key=\n")
	demo(u, "cat deps/lib", "--profile", "own").OK().Says("environment of", "installed")
}

func TestInstallHoldsNoWorkspaceAndNoKey(t *testing.T) {
	u, _ := newDemo(t)
	look := fmt.Sprintf("cat %s; echo key=$DEMO_KEY extra=$EXTRA", u.Path("README"))
	u.Write(u.ConfigPath("agents/demo.yaml"), strings.Replace(demoAgent, "install:\n", "install:\n  - '("+look+") >/sandbox-agent/seen 2>/dev/null'\n", 1))
	if seen := demo(u, "cat /sandbox-agent/seen", "-e", "EXTRA=yes").OK().Stdout; seen != "key= extra=\n" {
		t.Errorf("the install saw %q", seen)
	}
	demo(u, look, "-e", "EXTRA=yes").OK().Says("a project", "key=sandbox_placeholder_", "extra=yes")
}

func TestInstallHoldsNoWorkspaceUnderUsr(t *testing.T) {
	u, _ := newDemo(t)
	// The image host brings in /usr. This is a folder that the machine has anyway, and nothing writes to it.
	const folder = "/usr/share/misc"
	u.Write(u.ConfigPath("agents/demo.yaml"), strings.Replace(demoAgent, "install:\n", "install:\n  - ls -A "+folder+" >/sandbox-agent/seen\n", 1))
	seen := demo(u, "cat /sandbox-agent/seen; echo then; ls -A", "-C", folder).OK().Stdout
	if byInstall, byAgent, _ := strings.Cut(seen, "then\n"); byInstall != "" || byAgent == "" {
		t.Errorf("the install saw %q, and the agent %q", byInstall, byAgent)
	}
}

func TestModelTakesOnlyTheSessionsKey(t *testing.T) {
	u, model := newDemo(t)
	smuggle := post + `-H 'X-Api-Key: thief' $DEMO_URL/chat; ` + post + `-H "X-Api-Key: $DEMO_KEY" $DEMO_URL/files`
	// The loosest profile does not lift these rules.
	demo(u, post+`-H "X-Api-Key: $DEMO_KEY" $DEMO_URL/chat?beta=true; `+smuggle, "--profile", "trusted").OK().
		Says("served", "another in the header X-Api-Key", "and not POST /v1/files").Omits(demoKey)
	if got := model.requests(); got != "/v1/chat "+demoKey {
		t.Errorf("the server got %q", got)
	}
	u.Run("logs", "--kind", "network").OK().Says("by the agent's file", "by the guard")

	// With a credential alone, both arrive.
	u.Run("exec", "--credential", "DEMO_KEY@"+model.Host, "--allow-host", model.Host, "-e", "DEMO_URL=http://"+model.Host+"/v1", "--", "sh", "-c", smuggle).OK()
	if got := model.requests(); !strings.HasSuffix(got, "/v1/chat thief\n/v1/files "+demoKey) {
		t.Errorf("the server got %q", got)
	}
}

func TestKeyFromACommand(t *testing.T) {
	u, model := newDemo(t)
	u.Setenv("DEMO_KEY=")
	u.Write(u.Home+"/key", demoKey)
	u.Profile("vault", "extends: untrusted\ncredentials: [{env: DEMO_KEY, hosts: [model.invalid], command: [cat, "+u.Home+"/key]}]\n")
	demo(u, post+`-H "X-Api-Key: $DEMO_KEY" $DEMO_URL/chat; env`, "--profile", "vault").OK().Says("served").Omits(demoKey)
	if got := model.requests(); got != "/v1/chat "+demoKey {
		t.Errorf("the server got %q", got)
	}
	harness.Lacks(t, u.Stored(), demoKey)
}

func TestHostIsAllowedFromAnotherTerminal(t *testing.T) {
	u, _ := newDemo(t)
	site := newRecorder(u)
	fetch := "curl -s http://" + site.Host
	term := u.OnTerminal(u.Command("agent", "demo", "--", "test -t 0 && "+fetch+"; read go; "+fetch))
	term.Expect("the user can allow it from another terminal with: ")
	command := "sandbox allow " + site.Host + " " + u.Session().ID
	term.Expect(command)
	u.Run("agent", "remove", "demo").Exits(1).Says("is running demo")
	u.Run(strings.Fields(command)[1:]...).OK()
	term.Type("\r")
	term.Wait().OK().Says("served", "run in another terminal: "+command).Omits("Allow a connection")
}

func TestCommitsAreSavedWhileItRuns(t *testing.T) {
	u, _ := newDemo(t)
	running := u.Start(u.Command("agent", "demo", "--",
		"echo work >a.txt; git add a.txt; git -c user.name=a -c user.email=a@example.invalid commit -qm 'by the agent'; echo committed-$?; sleep 600"))
	u.AwaitPrinted("committed-0")
	wait.Until(t, "the commit is saved", func() bool { return hasBundle(u) })
	u.Run("diff").OK() // It waits for the lock, and so for the end of the saving.
	running.Kill()
	u.Run("apply", "--branch", "work").OK()
	if subject := u.Git("log", "-1", "--format=%s", "work"); subject != "by the agent" {
		t.Errorf("the branch ends with %q", subject)
	}
}

func TestSignInRelaysAndRecordsNoToken(t *testing.T) {
	u, model := newDemo(t)
	u.Write(u.ConfigPath("agents/demo.yaml"), demoAgent+"sign_in: ['"+model.Host+"']\n")
	const show = `printf 'token-%s\n' shown; echo key=$DEMO_KEY.; `
	demo(u, show+"curl -s http://"+model.Host+"/login", "--sign-in").OK().Says("can read the token", "token-shown", "key=.", "served")
	harness.Lacks(t, u.Stored(), "token-shown")
	demo(u, show).OK()
	harness.Has(t, u.Stored(), "token-shown")
}

func TestBadInput(t *testing.T) {
	u, _ := newDemo(t)
	u.Run("agent").Exits(2).Says("name an agent: claude, codex, demo, gemini, opencode")
	u.Run("agent", "claud").Exits(2).Says(`did you mean "claude"`, "agents/NAME.yaml")
	u.Run("agent", "claude").Exits(2).Says("Claude Code has no API key", "Set ANTHROPIC_API_KEY", "--sign-in", "mcp serve")
	u.Run("agent", "demo", "task").Exits(2).Says("go after --")
	u.Run("agent", "demo", "--model", "x").Exits(2).Says("go after --")
	u.Run("agent", "demo", "-p", "fix the test").Exits(2).Says("go after --")
	u.Run("agent", "remove", "..").Exits(2).Says("is installed")
	demo(u, "true", "--profile", "readonly").Exits(2).Says("has no network", "mode: allowlist")
	demo(u, "true", "--sign-in").Exits(2).Says("no hosts for signing in")
	demo(u, "true", "-e", "DEMO_KEY").Exits(2).Says("would show the container")

	for _, broken := range []struct{ file, says, fix string }{
		{"needs: [no-such-program]", "needs no-such-program, which the image host lacks", "Install a system package"},
		{"install: ['echo no luck; exit 3']", "could not be installed: `echo no luck; exit 3` exited with status 3", "broken.yaml"},
		{"install: ['curl -fs https://download.invalid']", "could not be installed", "download.invalid:443, which was refused, add --allow-host"},
		{"check: 'false'", "does not run on the image host", "--image"},
	} {
		u.Write(u.ConfigPath("agents/broken.yaml"), "command: ['true']\n"+broken.file)
		u.Run("agent", "broken").Exits(125).Says(broken.says, broken.fix)
	}
	u.Run("agent", "list", "--json").OK().Omits(`"installed":true`)

	u.Setenv("DEMO_KEY=subscriber-canary-token")
	demo(u, "true").Exits(2).Says("a subscription's token, which sandbox does not relay").Omits("canary")
	u.Setenv("DEMO_URL=https://me:canary@model.invalid")
	demo(u, "true").Exits(2).Says("DEMO_URL has a user").Omits("canary")
	if metas, _, _ := u.Store().List(); len(metas) > 0 {
		t.Errorf("%d sessions were left behind", len(metas))
	}
}
