package bench_test

import (
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/registry"
	"github.com/sandbox/sandbox/tools"
)

// BenchmarkWarmTaskInGo runs the tests of a small module that uses much of the standard library.
func BenchmarkWarmTaskInGo(b *testing.B) {
	u := harness.New(b)
	u.Write("go.mod", "module app\n\ngo 1.21\n")
	u.Write("app_test.go", `package app

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestNotFound(t *testing.T) {
	w := httptest.NewRecorder()
	http.NotFound(w, nil)
	if w.Code != 404 {
		t.Fail()
	}
}
`)
	benchWarmTask(b, u, "true", "go test -count=1 ./...", harness.Installation(b, "go"))
}

// BenchmarkWarmTaskInNPM runs the tests of a project with 20,000 installed files in 200 packages.
func BenchmarkWarmTaskInNPM(b *testing.B) {
	const packages, filesEach = 200, 100
	var tarballs, dependencies []string
	for i := range packages {
		name := fmt.Sprint("package-", i)
		files := registry.Files{"package/package.json": fmt.Sprintf(`{"name": %q, "version": "1.0.0"}`, name), "package/index.js": ""}
		for j := len(files); j < filesEach; j++ {
			files[fmt.Sprintf("package/lib/%d/file%d.js", j/10, j)] = strings.Repeat("// a line of a small source file\n", 1+2*j)
		}
		tarballs = append(tarballs, files.Tarball(b))
		dependencies = append(dependencies, fmt.Sprintf(`%q: "1.0.0"`, name))
	}
	server := httptest.NewServer(registry.NPMTarballs(b, tarballs...))
	defer server.Close()
	u := harness.New(b)
	u.Setenv("npm_config_registry="+server.URL, "npm_config_update_notifier=false")
	u.Write("package.json", `{"scripts": {"test": "node --test"}, "dependencies": {`+strings.Join(dependencies, ", ")+`}}`)
	u.Write("app.test.js", `require("node:test")("loads", () => Object.keys(require("./package.json").dependencies).forEach(name => require(name)))`)
	benchWarmTask(b, u, "npm install --no-audit --no-fund --no-package-lock", "npm test", harness.Installation(b, "node"))
}

// benchWarmTask times a whole `sandbox run` whose model runs the tests, after `sandbox setup`. Its allowance is 1.2 times
// the same command on a warm host, plus 0.5 s, plus one `cp -a` of the environment.
func benchWarmTask(b *testing.B, u *harness.User, install, test, toolchain string) {
	const rounds = 5
	u.OnHost(install + "; " + test)
	mounts := harness.MountFlags(toolchain)
	u.Run(append([]string{"setup"}, mounts...)...).OK()
	stored := filepath.Join(filepath.Dir(u.Store().Dir), "environments")

	var host, copies, tasks []time.Duration
	for round := range rounds {
		u.AwaitNoContainer()
		host = append(host, timed(func() { u.OnHost(test) }))
		copies = append(copies, timed(func() { hostCommand(b, "cp", "-a", stored, filepath.Join(u.Root, strconv.Itoa(round))) }))
		// Docker would make the task wait until the baseline's copy is on the disk.
		hostCommand(b, "sync", "-f", u.Root)
		u.Model(fakemodel.Use(tools.RunShellCommand{Command: test + " && echo passed-$((1+1))"}), fakemodel.Say("done"))
		tasks = append(tasks, timed(func() { u.Run(slices.Concat([]string{"run", "--yes"}, mounts, []string{"test it"})...).OK() }))
		if !u.Printed("passed-2") {
			b.Fatal("the tests failed in the sandbox")
		}
	}
	allowance := median(host)*12/10 + 500*time.Millisecond + median(copies)
	b.ReportMetric(millis(median(host)), "host-ms")
	b.ReportMetric(millis(median(copies)), "cp-ms")
	b.ReportMetric(millis(median(tasks)), "task-ms")
	b.ReportMetric(float64(median(tasks))/float64(allowance), "task/allowance")
}
