// Package bench_test measures the real binary against a baseline in the same run, and reports the ratio.
package bench_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
	"github.com/sandbox/sandbox/internal/testing/wait"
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

func median(samples []time.Duration) time.Duration {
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

// settle waits for the engine to clean up, so that one sample does not pay for the last.
func settle(b *testing.B, u *harness.User) {
	wait.Until(b, "the containers are gone", func() bool { return len(u.Containers()) == 0 })
}
