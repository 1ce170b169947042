// Package running_test reaches running sessions from other terminals, through the real binary.
package running_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestMain(m *testing.M) { harness.Main(m) }

func newUser(t *testing.T) *harness.User {
	t.Parallel()
	return harness.New(t)
}

// untilReleased is a command that makes a change, prints "begun", and ends when release is called.
const untilReleased = "echo work > made.txt; echo beg''un; until [ -e /tmp/go ]; do sleep 0.05; done"

// release does not look at its own result, since the session may end before its command has.
func release(u *harness.User, ref string) { u.Run("exec", "--resume", ref, "--", "touch", "/tmp/go") }

// hold starts a session named dev, with no model, and returns once its command runs.
func hold(u *harness.User, flags ...string) *harness.Process {
	u.T.Helper()
	args := append(append([]string{"exec", "--name", "dev"}, flags...), "--", "sh", "-c", untilReleased)
	holder := u.Start(u.Command(args...))
	u.AwaitPrinted("begun")
	return holder
}

// detach starts a task in the background, which ends with the test at the latest, and returns its id.
func detach(u *harness.User, args ...string) string {
	u.T.Helper()
	id := strings.TrimSpace(u.Run(append([]string{"run", "--detach"}, args...)...).OK().Stdout)
	stopAtEnd(u, id)
	return id
}

// stopAtEnd is for a session whose process the test did not start itself.
func stopAtEnd(u *harness.User, ref string) {
	u.T.Cleanup(func() {
		// The harness's own commands are cancelled by now.
		stop := exec.Command(harness.Binary(), "stop", ref)
		stop.Env = u.Env
		_ = stop.Run() // The test may have removed the session.
	})
}

// row is an entry of `ls --json`, as a script would declare it.
type row struct {
	ID, Name, Status, Task, Question string
	Waiting                          bool
	LatestCommand                    string `json:"latest_command"`
}

func list(u *harness.User) (rows []row) {
	u.T.Helper()
	must.Succeed(u.T, json.Unmarshal([]byte(u.Run("ls", "--json").OK().Stdout), &rows))
	return rows
}
