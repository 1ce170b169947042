package network

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/registry"
)

// withTools gives the user a profile that mounts the tools that live outside /usr.
func (u user) withTools(yaml string) {
	var mounts []string
	for _, tool := range []string{"go", "node"} {
		if root := harness.Installation(u.T, tool); !dirs.Within("/usr", root) {
			mounts = append(mounts, fmt.Sprintf("%q", root))
		}
	}
	u.Profile("tools", fmt.Sprintf("extends: untrusted\nmounts: [%s]\n%s", strings.Join(mounts, ", "), yaml))
	u.Setenv("SANDBOX_PROFILE=tools")
}

const npmInstall = "cd /tmp; npm install --no-audit --no-fund --no-update-notifier --fetch-retries=0 "

func TestNPMInstall(t *testing.T) {
	u := newUser(t)
	u.withTools("")
	s := u.ServeTLS(registry.NPM(t, "greet"))
	script := npmInstall + "--registry " + s.URL + ` greet; node -e 'require("greet")'`
	u.refused(s, script)
	u.sh(script, s).OK().Says("hello from greet")
}

const goDownload = "GOSUMDB=off go mod download example.test/greet@v1.0.0; cat $(go env GOMODCACHE)/example.test/greet@v1.0.0/README"

func TestGoModDownload(t *testing.T) {
	u := newUser(t)
	u.withTools("")
	s := u.ServeTLS(registry.Go(t, "example.test/greet"))
	script := "export GOPROXY=" + s.URL + "; " + goDownload
	u.refused(s, script)
	u.sh(script, s).OK().Says("hello from example.test/greet")
}

func TestPipInstallWithSeparateIndexAndFileHosts(t *testing.T) {
	u := newUser(t)
	name, content := registry.Wheel(t, "greet")
	wheel := "/" + name
	store := u.ServeTLS(files{wheel: content})
	index := u.ServeTLS(files{"/simple/greet/": `<!DOCTYPE html><a href="` + store.URL + wheel + `">greet</a>`})
	script := "cd /tmp; python3 -m pip install -q --disable-pip-version-check --retries 0 --target . --index-url " + index.URL + "/simple greet; python3 -m greet"
	u.refused(store, script, index)
	if index.Requests.Load() == 0 {
		t.Error("the index was never read")
	}
	u.sh(script, index, store).OK().Says("hello from greet")
}

func TestPackagesBringsTheUsersMirrorsWithoutTheirTokens(t *testing.T) {
	u := newUser(t)
	u.withTools("")
	npm := u.Serve(registry.NPM(t, "greet"))
	scoped := u.ServeTLS(registry.NPM(t, "@corp/greet"))
	proxy := u.Serve(registry.Go(t, "example.test/greet"))
	u.Write(filepath.Join(u.Home, ".npmrc"), fmt.Sprintf(
		"registry=http://localhost:%s/\n@corp:registry=https://me:CANARY@localhost:%s/\n//localhost:%[1]s/:_authToken=CANARY\n", npm.Port, scoped.Port))
	u.Setenv(fmt.Sprintf("GOPROXY=http://me:CANARY@127.0.0.1:%s", proxy.Port))

	const show = "env; cat ${npm_config_globalconfig:-/dev/null}; "
	u.refused(proxy, show+"curl -fsS "+proxy.URL)
	u.sh(show).OK().Omits("GOPROXY", "registry")
	// The check comes first so that a fault here cannot send a tool to its public registry.
	script := show + `test -n "$GOPROXY"; npm config get registry | grep -q sandbox.internal; ` +
		npmInstall + `greet @corp/greet; node -e 'require("greet"); require("@corp/greet")'; ` + goDownload
	u.Run("exec", "--new", "--allow-host", "@packages", "--", "sh", "-ec", script).
		OK().Says("hello from greet", "hello from @corp/greet", "hello from example.test/greet").Omits("CANARY")
}

func TestTheImageIsAskedForItsRegistriesOnceAndWithoutTheWorkspace(t *testing.T) {
	u := newUser(t)
	// A deny entry has every connection held against the group, also one to the test's own server.
	u.withTools("workspace: {show: [.npmrc]}\nnetwork:\n  deny: ['@packages']\n")
	s := u.Serve(files{"/": "reached"})
	u.Write(".npmrc", "registry=https://planted.test/\n")
	cache := func() []string {
		found, _ := filepath.Glob(filepath.Join(u.Home, ".cache", "sandbox", "registries", "*"))
		return found
	}
	defaults := u.sh("cd /tmp; go env GOPROXY GOSUMDB; npm config get registry").OK().Stdout
	if found := cache(); len(found) != 0 {
		t.Fatalf("a session with no connection wrote %q", found)
	}

	u.sh("curl -fsS "+s.URL, s).OK().Says("reached")
	if len(cache()) != 1 {
		t.Fatalf("the cache holds %q", cache())
	}
	answer := u.Read(cache()[0])
	for line := range strings.Lines(defaults) {
		host := strings.FieldsFunc(strings.TrimPrefix(line, "https://"), func(r rune) bool { return strings.ContainsRune("/,|+:\n", r) })[0]
		if strings.Contains(host, ".") && !strings.Contains(answer, `"`+host+":") || strings.Contains(answer, "planted") {
			t.Errorf("the tools say %q, and the cache holds %s", defaults, answer)
		}
	}

	const edited = `{"version": 1, "hosts": []}`
	u.Write(cache()[0], edited)
	u.sh("curl -fsS "+s.URL, s).OK()
	if found := cache(); len(found) != 1 || u.Read(found[0]) != edited {
		t.Errorf("the image was asked again: %q", found)
	}
}
