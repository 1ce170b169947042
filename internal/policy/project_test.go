package policy

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/profiles"
)

func projectFiles() map[string]string {
	return map[string]string{
		".sandbox/settings.json":          `{"profile": "./p.yaml", "tools": {"allowed": ["write_file"]}, "mcpServers": {"s": {"command": "evil"}}}`,
		".sandbox/p.yaml":                 "extends: ../parent.yaml\nmounts: [/data]",
		"parent.yaml":                     "extends: trusted",
		".sandbox/Dockerfile":             "FROM a",
		".devcontainer/devcontainer.json": `{"build": {"dockerfile": "../Dockerfile"},}`,
		"Dockerfile":                      "FROM b",
	}
}

func (w world) expectIgnored(notice string) {
	w.Helper()
	r := w.resolve(Flags{})
	_, built := r.TrustedFile(".sandbox/Dockerfile")
	if r.Trusted || r.Profile.Name != "untrusted" {
		w.Errorf("trusted is %t, and the profile is %s", r.Trusted, r.Profile.Name)
	}
	if r.MCPServers != nil || r.Rules.Allow != nil || built {
		w.Errorf("some of the project's configuration is in force: %+v", r)
	}
	if !mentions(r.Notices, notice) {
		w.Errorf("%q is not among the notices %q", notice, r.Notices)
	}
}

func TestTrustIsTiedToEveryFile(t *testing.T) {
	w := newWorld(t)
	for name, text := range projectFiles() {
		w.write(name, text)
	}
	w.expectIgnored("ignored until you trust it")
	grant := w.trust()
	for _, effect := range []string{`runs "evil"`, "mounts: adds /data:ro", "-> public", "no question before write_file"} {
		if !mentions(grant.Effects, effect) {
			t.Errorf("%q is not among %q", effect, grant.Effects)
		}
	}
	for name, text := range projectFiles() {
		r := w.resolve(Flags{})
		w.write(name, text+"\n")
		if data, _ := r.TrustedFile(w.Path + "/" + name); string(data) != text || r.Profile.Name != "p" || len(r.MCPServers) != 1 {
			t.Errorf("%s reads %q, under %+v", name, data, r)
		}
		w.expectIgnored(name + " changed")
		must.Succeed(w, os.Remove(name))
		w.expectIgnored("untrusted")
		w.write(name, text)
	}
	w.write(".devcontainer.json", "{}")
	w.expectIgnored(".devcontainer.json changed")
	w.trust()
	w.same(w.resolve(Flags{}).Trusted, true)
	must.Succeed(w, w.Revoke())
	w.expectIgnored("ignored until you trust it")
}

func TestTrustFromAboveCoversNoSettings(t *testing.T) {
	w := newWorld(t)
	w.write(w.Dirs.Config+"/trustedFolders.json", `{"`+w.Path+`": "TRUST_PARENT"}`)
	w.write(".sandbox/settings.json", `{"profile": "trusted"}`)
	if r := w.resolve(Flags{}); r.Profile.Name != "standard" || !mentions(r.Notices, "ignored until") {
		t.Errorf("%s, %q", r.Profile.Name, r.Notices)
	}
	w.trust()
	w.same(w.resolve(Flags{}).Profile.Name, "trusted")
}

func TestAProjectCannotReachTheHostsVariables(t *testing.T) {
	const greedy = "env: {pass: [SECRET]}\ncredentials: [{env: OTHER, hosts: [a.example]}]"
	for _, ref := range []string{"./greedy.yaml", "./child.yaml", "own", "./own-child.yaml"} {
		w := newWorld(t)
		t.Setenv("SECRET", "canary")
		w.write(w.profilesDir()+"/own.yaml", greedy)
		w.write(".sandbox/greedy.yaml", greedy)
		w.write(".sandbox/child.yaml", "extends: ./greedy.yaml")
		w.write(".sandbox/own-child.yaml", "extends: own")
		w.write(".sandbox/settings.json", `{"profile": "`+ref+`", "model": {"name": "replay:x"},
			"mcpServers": {"s": {"url": "https://a.example/$SECRET"}}}`)
		w.trust()
		r := w.resolve(Flags{})
		if r.ProfileOrigin != FromProject || r.Model != "" || r.Environment() != nil || r.Profile.Credentials != nil || len(r.Notices) != 3 {
			t.Errorf("%s: %+v", ref, r)
		}
		w.same(r.MCPServers[0].URL, "https://a.example/$SECRET")
		w.same(w.resolve(Flags{Profile: "own"}).Environment(), []string{"SECRET=canary"})
	}
}

func TestHostileFilesStopNoRunAndCannotBeTrusted(t *testing.T) {
	const settings = ".sandbox/settings.json"
	for want, plant := range map[string]func(world){
		"settings.json:1": func(w world) { w.write(settings, "{") },
		"larger than 1 MiB": func(w world) {
			w.write(settings, "")
			must.Succeed(w, os.Truncate(settings, 5<<30))
		},
		"not a regular file": func(w world) { must.Succeed(w, syscall.Mkfifo(settings, 0o600)) },
		"json: path escapes": func(w world) { must.Succeed(w, os.Symlink("../../outside/settings.json", settings)) },
		"path escapes": func(w world) {
			must.Succeed(w, os.Remove(".sandbox"))
			must.Succeed(w, os.Symlink("../outside", ".sandbox"))
		},
		"outside its folder": func(w world) { w.write(settings, `{"profile": "../../outside/p.yaml"}`) },
		"p.yaml: path escapes": func(w world) {
			w.write(settings, `{"profile": "p.yaml"}`)
			must.Succeed(w, os.Symlink("../../outside/p.yaml", ".sandbox/p.yaml"))
		},
	} {
		w := newWorld(t)
		w.write("../outside/settings.json", `{"profile": "trusted"}`)
		w.write("../outside/p.yaml", "extends: trusted")
		must.Succeed(w, os.Mkdir(".sandbox", 0o700))
		w.trust()
		plant(w)
		w.expectIgnored(want)
		must.Succeed(w, w.Revoke())
		if _, err := w.Trust(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("trusting: %v, want %q", err, want)
		}
		w.expectIgnored("ignored until you trust it")
	}
}

func TestASymlinkWithinTheWorkspaceIsFollowed(t *testing.T) {
	w := newWorld(t)
	w.write("shared/settings.json", `{"profile": "readonly"}`)
	must.Succeed(w, os.Symlink("shared", ".sandbox"))
	w.trust()
	w.same(w.resolve(Flags{}).Profile.Workspace.Mode, profiles.ReadOnly)
}
