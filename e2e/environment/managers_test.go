package environment_test

import (
	"crypto/sha1"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/registry"
)

// developer has a project, the tools for it and a mirror of its registry.
type developer struct {
	user
	mirror *harness.Site
}

func newDeveloper(t *testing.T, packages http.Handler, tools ...string) developer {
	t.Parallel()
	d := developer{user: user{harness.New(t)}}
	d.mirror = d.ServeTLS(packages)

	var mounts []string
	for _, folder := range tools {
		if !dirs.Within("/usr", folder) {
			mounts = append(mounts, fmt.Sprintf("%q", folder))
			d.Setenv("PATH=" + folder + "/bin:" + os.Getenv("PATH"))
		}
	}
	// Should a tool miss its mirror, it still cannot reach a public registry.
	const public = `"*.npmjs.org", "*.yarnpkg.com", "*.golang.org", pypi.org, "*.crates.io", "*.apache.org", "*.maven.org"`
	d.Profile("dev", fmt.Sprintf("extends: untrusted\nmounts: [%s]\nnetwork: {deny: [%s]}\n", strings.Join(mounts, ", "), public))
	d.Setenv("SANDBOX_PROFILE=dev")
	return d
}

// setUpAndTest runs `sandbox setup`, and then the table's test command in a session that has no network.
func (d developer) setUpAndTest(manager string) harness.Result {
	d.T.Helper()
	found := project.Detect(d.Workspace)
	if len(found) != 1 || found[0].Name != manager {
		d.T.Fatalf("detected %+v", found)
	}
	d.Run("setup").OK().Omits("refused:", "so the set-up goes on")
	if d.mirror.Requests.Swap(0) == 0 {
		d.T.Error("the set-up fetched nothing")
	}
	result := d.task(found[0].Test).OK()
	if d.mirror.Requests.Load() != 0 {
		d.T.Error("the task reached the registry")
	}
	d.Run("diff").Omits("+++")
	return result
}

var greet = registry.Files{
	"package/package.json": `{"name": "greet", "version": "1.0.0", "bin": {"greet": "index.js"}}`,
	"package/index.js":     "#!/usr/bin/env node\nconsole.log('hello from greet')",
}

// nodeDeveloper's registry also has the package manager that `scripts/setup.sh --tests` stored under this name, if any.
func nodeDeveloper(t *testing.T, stored, manifest string) developer {
	tarballs := []string{greet.Tarball(t)}
	if stored != "" {
		tarballs = append(tarballs, harness.StoredTarball(t, stored))
	}
	d := newDeveloper(t, registry.NPMTarballs(t, tarballs...), harness.Installation(t, "node"))
	d.Setenv("npm_config_registry="+d.mirror.LocalURL, "YARN_NPM_REGISTRY_SERVER="+d.mirror.LocalURL)
	d.Write(".npmrc", "update-notifier=false\n")
	d.Write("package.json", `{`+manifest+` "scripts": {"test": "greet"}, "dependencies": {"greet": "1.0.0"}}`)
	d.InitRepository()
	return d
}

func TestNPM(t *testing.T) {
	nodeDeveloper(t, "", "").setUpAndTest("npm").Says("hello from greet")
}

func TestPnpmIsFetchedInTheVersionThatTheProjectNames(t *testing.T) {
	d := nodeDeveloper(t, "pnpm-10.18.3.tgz", `"packageManager": "pnpm@10.18.3",`)
	d.setUpAndTest("pnpm").Says("hello from greet")
	// Its store is in the home folder, and has all that a new install needs.
	d.task("pnpm --version; rm -r node_modules; pnpm install --offline; test ! -e .pnpm-store").OK().Says("10.18.3")
}

func TestYarn1(t *testing.T) {
	nodeDeveloper(t, "yarn-1.22.22.tgz", `"packageManager": "yarn@1.22.22",`).setUpAndTest("Yarn").
		Says("v1.22.22", "hello from greet").Omits("not writable")
}

func TestYarn4(t *testing.T) {
	d := nodeDeveloper(t, "yarnpkg-cli-dist-4.10.3.tgz", `"packageManager": "yarn@4.10.3",`)
	// As Yarn advises. The packages go to .yarn/cache, and the user has no .yarn.
	d.Write(".gitignore", ".yarn/*\n!.yarn/patches\n.pnp.*\nyarn.lock\n")
	d.Write(".yarnrc.yml", "enableTelemetry: false\nenableGlobalCache: false\n")
	d.Run("setup").OK().Omits("refused:")
	d.task("yarn --version; yarn test").OK().Says("4.10.3", "hello from greet")
}

func TestAnMCPServerThatNPXRunsIsFetchedBySetup(t *testing.T) {
	server := registry.Files{
		"package/package.json": `{"name": "server", "version": "1.0.0", "bin": {"server": "index.js"}}`,
		"package/index.js": `#!/usr/bin/env node
require("readline").createInterface({input: process.stdin}).on("line", line => {
	const {id, method, params} = JSON.parse(line)
	const result = {
		"initialize": {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "server", version: "1"}},
		"tools/list": {tools: [{name: "wave", inputSchema: {type: "object"}}]},
	}[method]
	const answer = result ? {result} : {error: {code: -32601, message: "unknown"}}
	if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}))
})`,
	}
	d := newDeveloper(t, registry.NPMTarballs(t, server.Tarball(t)), harness.Installation(t, "node"))
	d.Setenv("npm_config_registry=" + d.mirror.LocalURL)
	d.Write(d.ConfigPath("settings.json"), `{"mcpServers": {"greeter": {"command": "npx", "args": ["-y", "server"]}}}`)
	d.Run("setup").OK().Says("npx --yes --package server")
	d.Run("mcp", "list", "--check").OK().Says("wave").Omits("refused")
}

func TestGoWithItsBuildCache(t *testing.T) {
	d := newDeveloper(t, registry.Go(t, "example.test/greet"), harness.Installation(t, "go"))
	d.Setenv("GOPROXY="+d.mirror.LocalURL, "GOSUMDB=off")
	d.Write("go.mod", "module app\n\ngo 1.21\n\nrequire example.test/greet v1.0.0\n")
	d.Write("go.sum", registry.GoSum(t, "example.test/greet"))
	// With no test file, the set-up need not compile half of the standard library.
	d.Write("app.go", "package app\n\nimport \"example.test/greet\"\n\nconst Text = greet.Text\n")
	d.setUpAndTest("Go")
	const compile = "/compile "
	d.task("go build -x ./...").OK().Omits(compile)
	d.task("GOCACHE=/tmp/empty go build -x ./...").OK().Says(compile)
}

func TestPip(t *testing.T) {
	machine.NeedFile(t, "/usr/lib/python3*/ensurepip", "Python's venv")
	// The package stands in for pytest, and greets when it is run.
	d := newDeveloper(t, registry.Pip(t, "pytest"))
	d.Setenv("PIP_INDEX_URL=" + d.mirror.LocalURL + "/simple")
	d.Write("requirements.txt", "\ufeffpytest\r\n")
	d.setUpAndTest("pip").Says("hello from pytest")
}

func TestCargo(t *testing.T) {
	d := newDeveloper(t, registry.Cargo(t, "greet"), harness.Rust(t))
	d.Write(filepath.Join(d.Home, ".cargo/config.toml"), "[source.crates-io]\nreplace-with = 'ours'\n[source.ours]\nregistry = 'sparse+"+d.mirror.LocalURL+"/'\n")
	d.Write(".gitignore", "/target\nCargo.lock\n")
	d.Write("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n[dependencies]\ngreet = '1'\n")
	d.Write("src/lib.rs", `#[test] fn greets() { assert_eq!(greet::TEXT, "hello from greet") }`)
	d.setUpAndTest("Cargo").Says("1 passed").Omits("Compiling")
}

// debianMaven serves Maven's plugins and JUnit from Debian's packages, with the checksums that those lack.
func debianMaven(w http.ResponseWriter, r *http.Request) {
	name, wantsSum := strings.CutSuffix(r.URL.Path, ".sha1")
	data, err := fs.ReadFile(os.DirFS("/usr/share/maven-repo"), strings.TrimPrefix(name, "/"))
	switch {
	case err != nil:
		http.NotFound(w, r)
	case wantsSum:
		fmt.Fprintf(w, "%x", sha1.Sum(data))
	default:
		_, _ = w.Write(data)
	}
}

func TestMaven(t *testing.T) {
	machine.NeedPrograms(t, "mvn", "javac")
	d := newDeveloper(t, http.HandlerFunc(debianMaven))
	d.Write(filepath.Join(d.Home, ".m2/settings.xml"),
		"<settings><mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>"+d.mirror.LocalURL+"</url></mirror></mirrors></settings>")
	var plugins string
	for _, name := range []string{"maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin"} {
		jar := machine.NeedFile(t, "/usr/share/maven-repo/org/apache/maven/plugins/"+name+"/*/*.jar", "Debian's plugins for Maven")
		plugins += fmt.Sprintf("<plugin><artifactId>%s</artifactId><version>%s</version></plugin>", name, filepath.Base(filepath.Dir(jar)))
	}
	d.Write(".gitignore", "target\n")
	d.Write(".mvn/jvm.config", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n")
	d.Write("pom.xml", `<project><modelVersion>4.0.0</modelVersion><groupId>example.test</groupId><artifactId>app</artifactId><version>1</version>
		<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
		<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
		<build><plugins>`+plugins+`</plugins></build></project>`)
	d.Write("src/test/java/AppTest.java", "public class AppTest { @org.junit.Test public void passes() {} }\n")
	d.setUpAndTest("Maven").Says("Tests run: 1, Failures: 0")
}
