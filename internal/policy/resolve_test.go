package policy

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/profiles"
)

func TestEachLevelBeatsThoseBefore(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"o", "u", "p", "use", "env", "resumed", "flag"} {
		w.write(w.profilesDir()+"/"+name+".yaml", "extends: untrusted")
	}
	level := func(name string) string {
		return fmt.Sprintf(`{"profile": %q, "model": {"name": %[1]q}, "tools": {"exclude": ["no_%[1]s"], "allowed": ["ok_%[1]s"]},
			"mcpServers": {"s": {"command": %[1]q, "excludeTools": [%[1]q]}}}`, name)
	}
	expect := func(flags Flags, want string) {
		t.Helper()
		r := w.resolve(flags)
		w.same(r.Profile.Name+" "+r.Model, want)
	}
	expect(Flags{}, "untrusted ")
	w.trust()
	expect(Flags{}, "standard ")
	w.write(w.organisation, level("o"))
	expect(Flags{}, "o o")
	w.write(w.UserSettings(), level("u"))
	expect(Flags{}, "u u")
	w.write(".gemini/settings.json", level("p"))
	w.trust()
	expect(Flags{}, "p u")
	_, err := w.Use("use")
	must.Succeed(w, err)
	expect(Flags{}, "use u")
	t.Setenv("SANDBOX_PROFILE", "env")
	t.Setenv("SANDBOX_MODEL", "env")
	expect(Flags{}, "env env")
	expect(Flags{Resumed: "resumed"}, "resumed env")
	expect(Flags{Resumed: "resumed", Profile: "flag", Model: "flag"}, "flag flag")

	r := w.resolve(Flags{})
	s := r.MCPServers[0]
	w.same(fmt.Sprintln(r.Rules.Exclude, r.Rules.Allow, s.Scope, s.Command, s.ExcludeTools), "[no_o no_u no_p] [ok_p] project p [o u p]\n")
}

func TestFlagsFoldIn(t *testing.T) {
	w := newWorld(t)
	t.Setenv("SANDBOX_IMAGE", "from-env")
	t.Setenv("PASSED", "a=b")
	t.Setenv("KEPT_OUT", "x")
	w.write(w.Dirs.Home+"/a:b,c/f", "")
	r := w.resolve(Flags{AllowHosts: []string{"A.example:8080"}, Mounts: []string{"~/a:b,c:/m:rw"}, Env: []string{"PASSED", "SET=1,2", "EMPTY="}})
	w.same(r.Profile.Network.Allow, []string{"a.example:8080"})

	next, err := r.WithProfile("readonly")
	must.Succeed(w, err)
	w.same(next.Profile.Network, profiles.Network{Mode: profiles.NetworkNone})
	for _, r := range []Resolved{r, next} {
		w.same(r.Profile.Image, "from-env")
		w.same(r.Profile.Mounts, []profiles.Mount{{Source: w.Dirs.Home + "/a:b,c", Target: "/m", Writable: true}})
		w.same(r.Environment(), []string{"EMPTY=", "PASSED=a=b", "SET=1,2"})
	}
	w.refused(Flags{Profile: "readonly", AllowHosts: []string{"a.example"}}, "the profile readonly has no network")
	w.refused(Flags{AllowHosts: []string{"https://a.example/"}}, "--allow-host")
	w.refused(Flags{Mounts: []string{"gone"}}, "--mount gone")
	w.refused(Flags{Env: []string{"=1"}}, "--env takes")
	w.refused(Flags{Engine: "dokcer"}, "no engine")
	w.refused(Flags{Workspace: "gone"}, "the folder gone does not exist")
	w.refused(Flags{Workspace: "~/a:b,c/f"}, "is not a folder")
}

func TestSecretsStayOut(t *testing.T) {
	const key, token = "canary_model_key", "canary_token"
	w := newWorld(t)
	t.Setenv("GEMINI_API_KEY", key)
	t.Setenv("ALIAS", "Bearer "+key)
	t.Setenv("TOKEN", token)
	w.write("../b.yaml", "credentials: [{env: TOKEN, hosts: [a.example]}]")
	for _, spec := range []string{"GEMINI_API_KEY", "OPENAI_API_KEY=x", "ALIAS", "A=" + key, key} {
		_, err := resolve(Flags{Env: []string{spec}}, w.organisation)
		if err == nil || !strings.Contains(err.Error(), "model's key") || strings.Contains(err.Error(), key) {
			t.Errorf("-e %s: %v", spec, err)
		}
	}
	w.refused(Flags{Profile: "../b.yaml", Env: []string{"TOKEN"}}, "brokers")
	w.refused(Flags{Profile: "../b.yaml", Env: []string{"COPY=" + token}}, "brokers")
	w.same(w.resolve(Flags{Env: []string{"TOKEN"}}).Environment(), []string{"TOKEN=" + token})

	w.write(w.UserSettings(), `{"mcpServers": {"leaky": {"command": "x", "args": ["$ALIAS"]},
		"ok": {"command": "x", "args": ["$1 $UNSET_HERE ${UNSET_HERE:-d} $"], "env": {"T": "${TOKEN}"}}}}`)
	r := w.resolve(Flags{})
	if len(r.MCPServers) != 1 || !mentions(r.Notices, `"leaky" is left out`) {
		t.Fatalf("%+v, %q", r.MCPServers, r.Notices)
	}
	w.same(r.MCPServers[0].Args, []string{"$1 $UNSET_HERE d $"})
	w.same(r.MCPServers[0].Env, map[string]string{"T": token})
	r, err := r.WithProfile("../b.yaml")
	must.Succeed(w, err)
	w.same(r.MCPServers[0].Env, map[string]string{})
	w.same(r.MCPServers[0].Brokered, map[string]string{"T": "TOKEN"})
	w.same(r.Secrets(), []string{key, token})
}

func TestTheRepositoryCannotStandInForAProfile(t *testing.T) {
	w := newWorld(t)
	w.write("strict.yaml", "extends: trusted")
	w.same(w.resolve(Flags{Profile: "strict.yaml"}).Profile.Workspace.Mode, profiles.Live)
	w.refused(Flags{Profile: "strict"}, "there is no profile")
	w.refused(Flags{Resumed: w.Path + "/strict.yaml"}, "may have changed")
	t.Setenv("SANDBOX_PROFILE", "strict.yaml")
	w.refused(Flags{}, "SANDBOX_PROFILE")
	t.Setenv("SANDBOX_PROFILE", "")
	w.write(w.UserSettings(), `{"profile": "./strict.yaml"}`)
	w.refused(Flags{}, w.Dirs.Config+"/strict.yaml")

	_, err := w.Use("./strict.yaml")
	must.Succeed(w, err)
	w.same(w.resolve(Flags{}).ProfileOrigin, FromUse)
	w.write("strict.yaml", "extends: trusted\nenv: {pass: [HOME]}")
	w.refused(Flags{}, "may have changed")

	w.write(w.profilesDir()+"/strict.yaml", "extends: readonly")
	w.same(w.resolve(Flags{Profile: "strict.yaml"}).Profile.Workspace.Mode, profiles.ReadOnly)
}

func TestHostsAreRememberedPerFolderAndOutsideIt(t *testing.T) {
	w := newWorld(t)
	r := w.resolve(Flags{})
	must.Succeed(w, r.RememberHost("A.example"))
	must.Succeed(w, r.RememberHost("a.example"))
	w.same(w.resolve(Flags{}).RememberedHosts(), []string{"a.example"})
	entries, _ := os.ReadDir(".")
	w.same(len(entries), 0)
	w.same(len(w.resolve(Flags{Workspace: ".."}).RememberedHosts()), 0)
	must.Succeed(w, w.Revoke())
	w.same(len(r.RememberedHosts()), 0)
}
