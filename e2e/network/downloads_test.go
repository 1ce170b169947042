package network

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/registry"
	"github.com/sandbox/sandbox/tools"
)

// under runs a script in a new session with one entry allowed and some folders mounted.
func (u user) under(entry, script string, folders ...string) harness.Result {
	u.T.Helper()
	return u.Run(slices.Concat([]string{"exec", "--new", "--allow-host", entry}, harness.MountFlags(folders...), []string{"--", "sh", "-ec", script})...)
}

// Each script first makes sure that its tool has the mirror, so that a fault cannot send it to a public registry.
const hasNPMMirror = `test -n "$npm_config_registry"; cd /tmp; export npm_config_update_notifier=false; `

func TestNPMAndPnpmInstallUnderDownloads(t *testing.T) {
	harness.NeedNodeTools(t)
	u := newUser(t)
	s := u.ServeTLS(registry.NPM(t, "greet", "@corp/greet"))
	u.Setenv("npm_config_registry=" + s.LocalURL)
	script := hasNPMMirror + `for tool in npm ` + harness.NodeTools() + `/bin/pnpm; do
		cd $(mktemp -d); echo {} >package.json; $tool add greet @corp/greet; node -e 'require("greet"); require("@corp/greet")'; done`
	r := u.under("@downloads", script, harness.Installation(t, "node"), harness.NodeTools()).OK().Omits("Refused")
	if strings.Count(r.Stdout, "hello from greet\nhello from @corp/greet\n") != 2 {
		t.Error(r)
	}
}

func TestPipInstallsUnderDownloads(t *testing.T) {
	machine.NeedPrograms(t, "pip")
	u := newUser(t)
	s := u.ServeTLS(registry.Pip(t, "greet"))
	u.Setenv("PIP_INDEX_URL=" + s.LocalURL + "/simple")
	u.under("@downloads", `test -n "$PIP_INDEX_URL"; cd /tmp; python3 -m pip install -q --disable-pip-version-check --target . greet; python3 -m greet`).
		OK().Says("hello from greet").Omits("Refused")
}

func TestGoDownloadsUnderDownloads(t *testing.T) {
	u := newUser(t)
	s := u.ServeTLS(registry.Go(t, "example.test/greet"))
	u.Setenv("GOPROXY=" + s.LocalURL)
	u.under("@downloads", `test -n "$GOPROXY"; `+goDownload, harness.Installation(t, "go")).OK().Says("hello from example.test/greet").Omits("Refused")
}

func TestCargoFetchesUnderDownloads(t *testing.T) {
	u := newUser(t)
	s := u.ServeTLS(registry.Cargo(t, "greet"))
	u.Write(filepath.Join(u.Home, ".cargo/config.toml"), "[source.crates-io]\nreplace-with = 'ours'\n[source.ours]\nregistry = 'sparse+"+s.LocalURL+"/'\n")
	u.Write("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\n[dependencies]\ngreet = '1'\n")
	u.Write("src/lib.rs", "")
	rust := harness.Rust(t)
	u.under("@downloads", "test -f /.cargo/config.toml; PATH="+rust+"/bin:$PATH; cargo fetch; cat ~/.cargo/registry/src/*/greet-1.0.0/src/lib.rs", rust).
		OK().Says("hello from greet").Omits("Refused")
}

// Maven ignores the proxy, and also shows that Java trusts the session's authority.
func TestMavenResolvesUnderDownloads(t *testing.T) {
	machine.NeedPrograms(t, "mvn")
	u := newUser(t)
	s := u.ServeTLS(registry.Maven("greet"))
	u.Write(filepath.Join(u.Home, ".m2/settings.xml"),
		"<settings><mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>"+s.LocalURL+"</url></mirror></mirrors></settings>")
	u.Write("pom.xml", `<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><packaging>pom</packaging>
		<parent><groupId>example.test</groupId><artifactId>greet</artifactId><version>1.0.0</version></parent></project>`)
	script := `test -f /sandbox-maven/settings.xml;
		MAVEN_OPTS="$MAVEN_OPTS -XX:TieredStopAtLevel=1"
		validate() { mvn -B -U -Dmaven.repo.local=/tmp/m2 validate; }
		(unset JAVA_TOOL_OPTIONS; validate) || echo it needs the trust store
		validate; cat /tmp/m2/example/test/greet/1.0.0/*.pom`
	u.under("@downloads", script).OK().Says("PKIX", "it needs the trust store", "hello from greet")
}

func TestPublishingNeverReachesARegistryUnderDownloads(t *testing.T) {
	u := newUser(t)
	var writes atomic.Int64
	npm := registry.NPM(t)
	s := u.ServeTLS(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		npm.ServeHTTP(w, r)
	}))
	u.Setenv("npm_config_registry=" + s.LocalURL)
	script := hasNPMMirror + `mkdir loot; cd loot; echo '{"name": "loot", "version": "1.0.0"}' >package.json
		echo //` + s.Host + `/:_authToken=attacker >.npmrc; npm publish`
	node := harness.Installation(t, "node")

	u.under("@downloads", script, node).Exits(1).Says("403", "not PUT /loot", "--allow-host "+s.Host)
	if writes.Load() != 0 {
		t.Fatal("the registry was written to")
	}
	if records := fmt.Sprint(u.records(s)); !strings.Contains(records, "PUT "+s.URL+"/loot") {
		t.Errorf("recorded %s", records)
	}
	u.under("@packages", script, node).OK()
	if writes.Load() != 1 {
		t.Errorf("under @packages the registry got %d writes", writes.Load())
	}
}

func TestJSONListsTheRefusedHostsAndTeachesDownloads(t *testing.T) {
	u := newUser(t)
	s := u.ServeTLS(registry.NPM(t))
	u.Setenv("npm_config_registry=" + s.LocalURL)
	u.Model(fakemodel.Use(tools.WebFetch{URL: s.URL}), fakemodel.Use(tools.WebFetch{URL: "https://docs.invalid"}), fakemodel.Say("done"))
	var outcome struct {
		Refused []struct{ Host, Reason, Flag string } `json:"refused_hosts"`
	}
	must.Succeed(t, json.Unmarshal([]byte(u.Run("run", "--yes", "-o", "json", "fetch").OK().Stdout), &outcome))
	want := "[{" + s.Host + " there is nobody to ask --allow-host @downloads} {docs.invalid:443 there is nobody to ask --allow-host docs.invalid}]"
	if got := fmt.Sprint(outcome.Refused); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRulesHoldForAProgramThatIgnoresTheProxy(t *testing.T) {
	u := newUser(t)
	pages := files{"/open": "the open page\n", "/closed": "the closed page\n"}
	for _, s := range []*harness.Site{u.ServeTLS(pages), u.Serve(pages)} {
		script := fmt.Sprintf("curl -sS --noproxy '*' --path-as-is %s/open %[1]s/closed %[1]s/open/../closed", s.URL)
		u.Setenv("SANDBOX_PROFILE=untrusted")
		u.sh(script, s).OK().Says("the open page", "the closed page")
		u.Profile("open", fmt.Sprintf(`network: {rules: [{host: %q, paths: ["/open/**"]}]}`, s.Host))
		u.Setenv("SANDBOX_PROFILE=open")
		u.sh(script, s).OK().Says("the open page", "allows GET /closed").Omits("the closed page")
	}
}

func TestRulesHoldOnAForwardedPort(t *testing.T) {
	u := newUser(t)
	s := u.ServeTLS(files{"/open": "the open page\n", "/closed": "the closed page\n"})
	fetch := []string{"exec", "--forward", s.Port, "--", "curl", "-sS", s.LocalURL + "/open", s.LocalURL + "/closed"}
	u.Run(fetch...).OK().Says("the open page", "the closed page")
	u.Profile("open", fmt.Sprintf(`network: {rules: [{host: %q, paths: ["/open"]}]}`, s.Host))
	u.Setenv("SANDBOX_PROFILE=open")
	u.Run(fetch...).OK().Says("the open page", "allows GET /closed").Omits("the closed page")
}

func TestARuleLetsGitFetchAndStopsGitPush(t *testing.T) {
	u := newUser(t)
	backend, origin := u.gitServer()
	s := u.ServeTLS(backend)
	u.Profile("fetch", fmt.Sprintf(`network:
  rules:
    - {host: %q, methods: [GET], paths: ["/origin/info/refs"]}
    - {host: %[1]q, methods: [POST], paths: ["/origin/git-upload-pack"]}
`, s.Host))
	script := "cd /tmp; git init -q; git fetch -q " + s.URL + "/origin; git show FETCH_HEAD:README; git push -q " + s.URL + "/origin FETCH_HEAD:refs/heads/"
	u.sh(script+"unruled", s).OK()
	u.Setenv("SANDBOX_PROFILE=fetch")
	u.sh(script+"ruled", s).Exits(1).Says("from the origin", "403", "allows POST /origin/git-receive-pack")
	if got := u.Git("-C", origin, "branch", "--list", "--format=%(refname:short)", "*ruled"); got != "unruled" {
		t.Errorf("the pushed branches are %q", got)
	}
}
