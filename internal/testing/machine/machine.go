// Package machine tells tests what this machine has. A test whose set-up is missing is skipped, and `make test` ends by
// naming that set-up. With CI=true the test fails instead. It runs on the host, in tests only.
package machine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// listVariable names the file that gets a line for each set-up that was left out.
const listVariable = "SANDBOX_TEST_LEFT_OUT"

// LeaveOut notes that a part of a test cannot run here. The test goes on.
func LeaveOut(t testing.TB, setUp string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("nothing may be left out in CI, and this is missing: %s", setUp)
	}
	t.Logf("left out: %s", setUp)
	path := os.Getenv(listVariable)
	if path == "" {
		return
	}
	list, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must.Succeed(t, err)
	_, err = fmt.Fprintln(list, setUp)
	must.Succeed(t, errors.Join(err, list.Close()))
}

// Lacks ends a test that cannot run here at all.
func Lacks(t testing.TB, setUp string) {
	t.Helper()
	LeaveOut(t, setUp)
	t.SkipNow()
}

// NeedRoot ends the test of an ordinary user.
func NeedRoot(t testing.TB, setUp string) {
	t.Helper()
	if os.Getuid() != 0 {
		Lacks(t, setUp+" (needs root)")
	}
}

// NeedFile returns the first file that matches the pattern, and ends the test if there is none.
func NeedFile(t testing.TB, pattern, setUp string) string {
	t.Helper()
	found, _ := filepath.Glob(pattern) // A faulty pattern matches nothing.
	if len(found) == 0 {
		Lacks(t, setUp)
	}
	return found[0]
}

// NeedPrograms ends the test unless each program is installed for the whole machine, so that the image `host` has it.
func NeedPrograms(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := os.Stat("/usr/local/bin/" + name); err != nil {
			NeedFile(t, "/usr/bin/"+name, "the program "+name)
		}
	}
}
