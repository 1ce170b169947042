package record_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func newUser(t *testing.T) *harness.User {
	t.Parallel()
	return harness.New(t)
}

// offline takes the key and the engine away from later commands.
func offline(u *harness.User) {
	u.Env = slices.DeleteFunc(u.Env, func(entry string) bool { return strings.Contains(entry, "API_KEY=") })
	u.Setenv("SANDBOX_ENGINE=docker", "DOCKER_HOST=unix://"+u.Root+"/none.sock")
}

// row is an entry of `ls --json`, as a script would declare it.
type row struct {
	ID, Workspace, Profile, Task, Started, Status string
	Pending                                       int `json:"pending_changes"`
}

func list(u *harness.User, flags ...string) (rows []row) {
	u.T.Helper()
	r := u.Run(append([]string{"ls", "--json"}, flags...)...).OK()
	if err := json.Unmarshal([]byte(r.Stdout), &rows); err != nil || rows == nil {
		u.T.Fatalf("%v: %s", err, r)
	}
	return rows
}

// waiting starts a session whose command prints "up-2" and runs on.
func waiting(u *harness.User, before string) *harness.Process {
	u.T.Helper()
	u.Model(fakemodel.Shell(before + "; echo up-$((1+1)); sleep 600"))
	p := u.Start(u.Command("run", "-y", "wait"))
	u.AwaitPrinted("up-2")
	return p
}
