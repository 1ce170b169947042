package robust_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// embedder makes this process the user's own program. When the test ends, no goroutine, open file or container that
// it began may be left. cache is shared between tests, since the guest is compiled into it on first use.
func embedder(t *testing.T, cache string) *harness.User {
	t.Helper()
	goroutines, files := goleak.IgnoreCurrent(), openFiles(t)
	u := harness.New(t)
	t.Cleanup(func() {
		u.AwaitNoContainer()
		// Each look lasts half a second, which a busy machine can exceed.
		err := goleak.Find(goroutines)
		for tries := 0; err != nil && tries < 20; tries++ {
			err = goleak.Find(goroutines)
		}
		if err != nil {
			t.Error(err)
		}
		if left := slices.DeleteFunc(openFiles(t), func(name string) bool { return slices.Contains(files, name) }); len(left) > 0 {
			t.Errorf("still open: %q", left)
		}
	})
	// Go finds its caches through the home folder, which is about to change.
	u.Setenv(harness.GoEnv()...)
	u.Setenv("XDG_CACHE_HOME="+cache, "XDG_CONFIG_HOME=", "XDG_STATE_HOME=", "SANDBOX_PROFILE=", "SANDBOX_MODEL=", "GOOGLE_API_KEY=")
	setenv(t, u.Env)
	return u
}

func setenv(t *testing.T, entries []string) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

// openFiles names what this process has open, apart from the runtime's own pollers.
func openFiles(t *testing.T) (names []string) {
	links, err := filepath.Glob("/dev/fd/*")
	must.Succeed(t, err)
	for _, link := range links {
		if name, err := os.Readlink(link); err == nil && name != "anon_inode:[eventpoll]" && name != "anon_inode:[eventfd]" {
			names = append(names, name)
		}
	}
	return names
}

func TestTheGoAPI(t *testing.T) {
	cache := t.TempDir()
	for _, test := range []struct {
		name string
		run  func(*testing.T, *harness.User)
	}{
		{"start, call and close twice", startCallClose},
		{"calls from many goroutines", concurrentCalls},
		{"cancel a start at each stage", cancelStart},
		{"cancel a call", cancelCall},
		{"close during a call", closeDuringCall},
		{"kill the container", killDuringCall},
		{"run a task with approvals", runWithApprovals},
		{"cancel a task", cancelTask},
		{"the example", runExample},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, embedder(t, cache)) })
	}
}
