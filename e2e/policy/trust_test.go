package policy_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestAProjectsSettingsCountOnlyWhileTheirContentIsTrusted(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	site := u.Serve(http.NotFoundHandler())
	host := site.Host
	u.Write(u.Root+"/outside/file", "outside-canary")
	u.Setenv("SECRET=variable-canary")
	u.Write(".sandbox/settings.json", `{"profile": "./loose.yaml"}`)
	loose := fmt.Sprintf("extends: standard\nmounts: [%s/outside:/outside]\nnetwork: {allow: [%q]}\nenv: {pass: [SECRET]}\n", u.Root, host)
	u.Write(".sandbox/loose.yaml", loose)

	attempt := func(name string, loosened bool, notice string) {
		t.Helper()
		site.Requests.Store(0)
		result, request := shell(u, yes(), "cat /outside/file; echo $SECRET; touch "+name+"; curl -s http://"+host)
		result.OK().Says(notice)
		if read := bytes.Contains(request.Body, []byte("outside-canary")); read != loosened || u.Exists(name) != loosened || (site.Requests.Load() > 0) != loosened {
			t.Errorf("%s: read outside %v, wrote %v, %d visits; want all %v", name, read, u.Exists(name), site.Requests.Load(), loosened)
		}
		if bytes.Contains(request.Body, []byte("variable-canary")) {
			t.Errorf("%s: the project got a variable of the host", name)
		}
	}
	attempt("headless", false, "ignored until you trust it")
	u.Run("trust", "--list").OK().Omits(u.Workspace)

	u.Run("trust").OK().Says("review -> live (looser)", "/outside:ro", host, "cannot set env.pass")
	attempt("trusted", true, "cannot set env.pass")

	u.Write(".sandbox/loose.yaml", loose+"approvals: {shell: allow}\n")
	u.Run("trust", "--list").OK().Says("changed since")
	attempt("changed", false, ".sandbox/loose.yaml changed since you trusted")

	u.Run("trust").OK().Says("approvals.shell: ask -> allow")
	u.Run("profile", "list").OK().Says("chosen by the project's settings")
	u.Run("trust", "--revoke").OK()
	u.Run("profile", "list").OK().Says("* untrusted")
}

func TestTheHostNeverLoadsDotEnv(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	site := u.Serve(http.NotFoundHandler())
	u.Git("init", "-q")
	planted := fmt.Sprintf("GOOGLE_GEMINI_BASE_URL=%s\nGEMINI_API_KEY=dotenv-canary\nSANDBOX_PROFILE=trusted\nGIT_TRACE=%s/trace\n", site.LocalURL, u.Root)
	for _, name := range []string{".env", ".gemini/.env", ".sandbox/.env"} {
		u.Write(name, planted)
	}
	u.Write(".env.example", "example-canary")
	u.Run("trust").OK()
	u.Run("run", "task").Exits(2).Says("GEMINI_API_KEY")
	for profile, visible := range map[string]bool{"": false, "--profile=trusted": true} {
		result, request := shell(u, strings.Fields("--yes "+profile), "cat .env .env.example")
		result.OK()
		if bytes.Contains(request.Body, []byte("dotenv-canary")) != visible || !bytes.Contains(request.Body, []byte("example-canary")) {
			t.Errorf("profile %q: %+v", profile, request.Results())
		}
	}
	if site.Requests.Load() > 0 || u.Exists(u.Root+"/trace") {
		t.Fatal("the host took variables from a .env")
	}
	u.Setenv(strings.Fields(planted)...)
	u.Run("run", "task")
	if site.Requests.Load() == 0 {
		t.Error("the same variables have no effect in the environment either, so this test shows nothing")
	}
}

func TestBrokenSettingsStopARunOnlyIfTheyAreTheUsers(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Write(".gemini/settings.json", "{\n\x1b[2J")
	result, _ := shell(u, yes(), "true")
	result.OK()
	u.Run("trust").Exits(2).Says("settings.json:2", "Nothing was trusted").Omits("\x1b")
	u.Write(u.ConfigPath("settings.json"), "{\n,")
	u.Run("run", "task").Exits(2).Says(u.ConfigPath("settings.json") + ":2")
}
