package network

import (
	"fmt"
	"net/http"
	"os/exec"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

const token = "canary-81c4f0a97e"

// guardedSite greets a request that has the token.
func (u user) guardedSite() *harness.Site {
	return u.ServeTLS(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == token {
			fmt.Fprintln(w, "welcome,", token)
		}
	}))
}

func useToken(s *harness.Site) string { return `env; curl -fsS -H "Authorization: $TOKEN" ` + s.URL }

func TestTheCredentialFlag(t *testing.T) {
	u := newUser(t)
	s := u.guardedSite()
	u.Setenv("TOKEN=" + token)
	u.sh(useToken(s), s).OK().Omits("welcome", token)
	u.Run("exec", "--credential", "TOKEN@"+s.Host, "--allow-host", s.Host, "--", "sh", "-c", useToken(s)).
		OK().Says("TOKEN=sandbox_placeholder_", "welcome, ****").Omits(token)

	for spec, want := range map[string]string{"TOKEN": "ENV@HOST", token + "@a.invalid": "without a $", "TOKEN@@downloads": "hosts that you name"} {
		u.Run("exec", "--credential", spec, "--", "true").Says(want).Omits(token)
	}
	u.Run("exec", "--credential", "TOKEN@"+s.Host, "-e", "TOKEN", "--", "true").Says("would show the container")
}

func TestACredentialFromACommand(t *testing.T) {
	u := newUser(t)
	s := u.guardedSite()
	store := u.Root + "/store"
	u.Write(store, token+"\n")
	u.Write("planted", "")
	profile := func(script string) string {
		return fmt.Sprintf("credentials: [{env: TOKEN, hosts: [%q], command: [sh, -c, %q]}]", s.Host, script)
	}
	u.Setenv("SANDBOX_PROFILE=mine")
	u.Profile("mine", profile(`test -z "$(ls -A)" && cat `+store))
	u.sh(useToken(s), s).OK().Says("TOKEN=sandbox_placeholder_", "welcome, ****").Omits(token)
	u.Run("exec", "--", "echo", token).Says("never enter the container")
	u.Run("exec", "-e", "COPY="+token, "--", "true").Says("would show the container")
	if out, _ := exec.Command("grep", "-rl", token, u.Home).Output(); len(out) != 0 {
		t.Errorf("the value is in %s", out)
	}

	u.Profile("mine", profile("cat "+store+"; cat "+store+" >&2; exit 3"))
	u.sh("true").Exits(125).Says("credential TOKEN", "exit status 3").Omits(token)

	u.Write("theirs.yaml", profile("touch "+u.Root+"/ran"))
	u.Run("exec", "--profile", "./theirs.yaml", "--", "true").Says("only a profile in your own settings folder")
	if u.Exists(u.Root + "/ran") {
		t.Error("a repository's command ran")
	}
}
