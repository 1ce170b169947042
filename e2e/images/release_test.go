//go:build slow

package images_test

import (
	"bytes"
	"crypto/rand"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/registry"
)

const module = "github.com/sandbox/sandbox"

// output runs a program that has to succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// newTag returns a name for an image that is removed with the test.
func newTag(t *testing.T) string {
	tag := "localhost/sandbox-test:" + rand.Text()
	removeLater(t, tag)
	return tag
}

// shell runs a script in dir, with the real user's environment, and so with a warm Go cache.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-euo", "pipefail", "-c", script, "script"}, args...)...)
	cmd.Dir = dir
	return output(t, cmd)
}

// clone commits the checkout's files, as they are now, to a repository of their own.
func clone(t *testing.T) string {
	dir := t.TempDir()
	shell(t, harness.Checkout(), `git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -cT - | tar -xC "$1"
		cd "$1"; git init -q; git add -A; git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false commit -qm Snapshot`, dir)
	return dir
}

func remove(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		must.Succeed(t, nofollow.RemoveAll(path))
	}
}

func TestReleaseStandardImage(t *testing.T) {
	t.Parallel()
	base, standard := newTag(t), newTag(t)
	// The base has this machine's release of Debian, from its own sources for that release, and its settings for apt.
	shell(t, t.TempDir(), `. /etc/os-release
		apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' |
			awk -v suite="$VERSION_CODENAME" '$2 == suite && $3 == "main" { print "deb", $0 }' | sort -u >sources.list
		apt-config dump 'Acquire::http::Proxy' 'Acquire::https::Proxy' 'Acquire::Check-Valid-Until' 'Acquire::Check-Date' >apt.conf
		mmdebstrap --variant=apt --aptopt=./apt.conf --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
			"$VERSION_CODENAME" - ./sources.list | docker import - "$1"`, base)

	u := harness.New(t)
	npm := httptest.NewServer(registry.NPMTarballs(t, harness.StoredTarball(t, "pnpm-10.18.3.tgz"), harness.StoredTarball(t, "yarn-1.22.22.tgz")))
	t.Cleanup(npm.Close)
	// The harness's timeout is too short for a build.
	build := exec.CommandContext(t.Context(), harness.Binary(), "image", "build", "--base", base, "--tag", standard, "--build-arg", "EXTRA_PACKAGES=tree",
		"--host-network", "--build-arg", "NPM_REGISTRY="+npm.URL)
	build.Dir, build.Env = u.Workspace, u.Env
	if got := output(t, build); got != standard {
		t.Errorf("the build printed %q", got)
	}

	u.Write("hello.c", "#include <stdio.h>\nint main(void) { puts(\"from C\"); }\n")
	model := u.Model(fakemodel.Shell(`set -e; make hello; ./hello; git init -q; curl --version; tree
		python -m venv ~/venv; ~/venv/bin/pip --version; npm init -y; node -p '"from " + "Node"'
		echo pnpm $(pnpm --version) yarn $(yarn --version); fc-match; echo all $((1 + 1))`), fakemodel.Say("Done."))
	u.Run("run", "--yes", "--image", standard, "Try the tools.").OK().Says(standard)
	requests := model.Requests()
	for _, want := range []string{"from C", "from Node", "pnpm 10.18.3 yarn 1.22.22", "DejaVu", "all 2"} {
		if last := string(requests[len(requests)-1].Body); !strings.Contains(last, want) {
			t.Errorf("want %q in %v", want, requests[len(requests)-1].Results())
		}
	}
}

func TestReleaseArchive(t *testing.T) {
	t.Parallel()
	source, installed := clone(t), t.TempDir()
	// The real configuration, cut down to this machine's platform.
	shell(t, source, `sed -e 's/goos: .*/goos: [linux]/' -e "s/goarch: .*/goarch: [$2]/" -e "s/amd64 arm64/$2/" .goreleaser.yaml >"$1/config.yaml"
		scripts/goreleaser.sh release --snapshot --config "$1/config.yaml"
		tar -xzf dist/sandbox_*_linux_"$2".tar.gz -C "$1"
		dpkg-deb --extract dist/sandbox_*_"$2".deb "$1/deb"`, installed, runtime.GOARCH)
	remove(t, source)

	u := harness.New(t)
	for _, name := range []string{
		"man/sandbox-run.1", "completions/_sandbox", "docs/install.md",
		"deb/usr/share/man/man1/sandbox.1", "deb/usr/share/bash-completion/completions/sandbox",
	} {
		if !u.Exists(filepath.Join(installed, name)) {
			t.Errorf("the release lacks %s", name)
		}
	}
	if got := shell(t, installed, "deb/usr/bin/sandbox version"); !strings.Contains(got, "SNAPSHOT") {
		t.Errorf("the version is %q", got)
	}
	for _, image := range []string{"host", harness.Busybox(t)} {
		checkDemo(runDemo(u, filepath.Join(installed, "examples/demo"), filepath.Join(installed, "sandbox"), "--image", image).Omits("Compiling"))
	}
}

func TestReleaseGoInstall(t *testing.T) {
	t.Parallel()
	source, installed := clone(t), t.TempDir()
	commit := shell(t, source, "git rev-parse HEAD")[:12]
	shell(t, installed, `export GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$1.insteadOf" GIT_CONFIG_VALUE_0="https://$2"
		CGO_ENABLED=1 GOBIN=$PWD GOFLAGS=-mod=mod GONOPROXY=$2 GOSUMDB=off go install "$2/cmd/sandbox@$3"`, source, module, commit)
	// Go's own copies of the clone go too.
	copies := shell(t, installed, `cache=$(go env GOMODCACHE)
		ls -d "$cache/$1@"*"$2" "$cache/cache/download/$1/@v/"*"$2"*
		grep -lx "git[0-9]*:https://$1" "$cache"/cache/vcs/*.info | sed 'p; s/\.info$//'`, module, commit)
	remove(t, append(strings.Split(copies, "\n"), source)...)
	if got := shell(t, installed, "./sandbox version; go version -m sandbox"); !strings.Contains(got, commit+" linux/") || !strings.Contains(got, "CGO_ENABLED=1") {
		t.Errorf("got %s", got)
	}

	u := harness.New(t)
	u.Setenv("CGO_ENABLED=1", "GOPROXY=off", "GOCACHE="+shell(t, installed, "go env GOCACHE"), "GOMODCACHE="+shell(t, installed, "go env GOMODCACHE"))
	demo := filepath.Join(installed, "demo")
	must.Succeed(t, os.CopyFS(demo, os.DirFS(demoFolder())))
	binary := filepath.Join(installed, "sandbox")
	// The demo leaves out what its first command says on stderr, so the first start is made here.
	u.Start(u.Program(binary, "exec", "--", "true")).Wait().OK().Says("Compiling the guest")
	checkDemo(runDemo(u, demo, binary).Omits("Compiling"))
	checkDemo(runDemo(u, demo, binary, "--image", harness.Busybox(t)).Omits("Compiling"))
}
