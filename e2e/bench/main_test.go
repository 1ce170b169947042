// Package bench_test measures the real binary against a baseline in the same run, and reports the ratio.
// Between samples it waits until no container is left, so that one sample does not pay for removing the last.
package bench_test

import (
	"cmp"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
)

func TestMain(m *testing.M) {
	mcptest.Main()
	harness.Main(m)
}

// timed returns how long do takes.
func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func median[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// docker runs Docker's own client.
func docker(b *testing.B, args ...string) string {
	b.Helper()
	out, err := exec.Command("docker", args...).Output()
	if err != nil {
		b.Fatalf("docker %q: %v", args, err)
	}
	return strings.TrimSpace(string(out))
}

// hostCommand runs a program of this machine, which has to succeed, and returns its output.
func hostCommand(b *testing.B, name string, args ...string) string {
	b.Helper()
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		b.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}
