package realguest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/registry"
	"github.com/sandbox/sandbox/internal/wire"
)

// tracingRounds alternate between a guest that traces and one that does not, and medians are compared.
const tracingRounds = 5

// withTools starts a guest whose container also has this machine's Go and Node, and these files in its workspace.
func withTools(b *testing.B, traced bool, files map[string]string) *box {
	given := b.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(given, name), []byte(text), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	goRoot, node := harness.Installation(b, "go"), harness.Installation(b, "node")
	mounts := []engine.Mount{{Source: given, Target: "/given"}}
	for _, folder := range slices.Compact([]string{"/lib", "/lib64", "/etc/ssl", "/usr", node, goRoot}) {
		if source, err := filepath.EvalSymlinks(folder); err == nil {
			mounts = append(mounts, engine.Mount{Source: source, Target: folder})
		}
	}
	env := []string{"HOME=/tmp", "CGO_ENABLED=0", "PATH=/bin:" + goRoot + "/bin:" + node + "/bin"}
	box := start(b, options{setup: wire.Setup{Trace: traced, Env: env}, mounts: mounts})
	harness.Has(b, box.run("cp -r /given/. ."), "Exit code: 0")
	return box
}

// processorTime returns what the container's processes, the guest among them, and this process have used so far.
func (b *box) processorTime() time.Duration {
	const tick = 10 * time.Millisecond
	var own, system, children, childrensSystem time.Duration
	said := b.run("cut -d ' ' -f 14-17 /proc/1/stat")
	var host syscall.Rusage
	if _, err := fmt.Sscan(strings.TrimPrefix(said, "Stdout:"), &own, &system, &children, &childrensSystem); err != nil || syscall.Getrusage(syscall.RUSAGE_SELF, &host) != nil {
		b.t.Fatal(said)
	}
	return (own+system+children+childrensSystem)*tick + time.Duration(host.Utime.Nano()+host.Stime.Nano())
}

// compareTracing returns the medians of a command's elapsed time and processor time, first without tracing and then with it.
func compareTracing(b *testing.B, files map[string]string, prepare, command string) (elapsed, processor [2]time.Duration) {
	var elapsedSamples, processorSamples [2][]time.Duration
	boxes := [2]*box{withTools(b, false, files), withTools(b, true, files)}
	for range tracingRounds {
		for i, box := range boxes {
			harness.Has(b, box.run(prepare), "Exit code: 0")
			used, begun := box.processorTime(), time.Now()
			harness.Has(b, box.run(command), "Exit code: 0")
			elapsedSamples[i] = append(elapsedSamples[i], time.Since(begun))
			processorSamples[i] = append(processorSamples[i], box.processorTime()-used)
		}
	}
	for i := range boxes {
		elapsed[i] = slices.Sorted(slices.Values(elapsedSamples[i]))[tracingRounds/2]
		processor[i] = slices.Sorted(slices.Values(processorSamples[i]))[tracingRounds/2]
	}
	return elapsed, processor
}

// BenchmarkTracedStart gives what tracing adds to the start of a program.
func BenchmarkTracedStart(b *testing.B) {
	const starts = 1000
	elapsed, _ := compareTracing(b, nil, "true", fmt.Sprintf("for i in $(seq %d); do /usr/bin/true a b c; done", starts))
	b.ReportMetric((elapsed[1]-elapsed[0]).Seconds()*1000/starts, "more-ms/start")
	b.ReportMetric(float64(elapsed[1])/float64(elapsed[0]), "traced/untraced")
}

// BenchmarkTracedGoBuild gives the processor time of a build with an empty cache.
func BenchmarkTracedGoBuild(b *testing.B) {
	files := map[string]string{"go.mod": "module hello\n", "main.go": `package main; import "fmt"; func main() { fmt.Println("hello") }`}
	_, processor := compareTracing(b, files, "rm -rf /tmp/.cache hello", "go build")
	b.ReportMetric(float64(processor[1])/float64(processor[0]), "traced/untraced")
}

// BenchmarkTracedNPMCI gives the processor time of installing 200 packages from files. Every tenth has a script.
func BenchmarkTracedNPMCI(b *testing.B) {
	files := map[string]string{".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n"}
	var dependencies []string
	for i := range 200 {
		name, scripts := fmt.Sprint("package-", i), "{}"
		if i%10 == 0 {
			scripts = `{"postinstall": "/usr/bin/true"}`
		}
		manifest := fmt.Sprintf(`{"name": %q, "version": "1.0.0", "scripts": %s}`, name, scripts)
		files[name+".tgz"] = registry.Files{"package/package.json": manifest, "package/index.js": ""}.Tarball(b)
		dependencies = append(dependencies, fmt.Sprintf(`%q: "file:%s.tgz"`, name, name))
	}
	files["package.json"] = `{"dependencies": {` + strings.Join(dependencies, ",") + `}}`
	_, processor := compareTracing(b, files, "rm -rf node_modules; test -f package-lock.json || npm install --package-lock-only", "npm ci")
	b.ReportMetric(float64(processor[1])/float64(processor[0]), "traced/untraced")
}
