// Package workspace_test runs hostile repositories and commands in real containers. Each guard has a twin that gets
// through without it.
package workspace_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	canary    = "canary-7f3a"
	commitAll = "\ngit init -q -b main; git add -Af; git commit -qm first\n"
)

type user struct{ *harness.User }

// newUser has a git identity, and runs a script in the workspace.
func newUser(t *testing.T, script string) user {
	t.Helper()
	t.Parallel()
	u := user{harness.New(t)}
	u.Write(u.Home+"/.gitconfig", "[user]\nname = Test User\nemail = test@example.com\n")
	u.host(script)
	return u
}

// host runs a script outside the sandbox, with the canary in $C.
func (u user) host(script string) string {
	u.T.Helper()
	return u.OnHost("export C=" + canary + "\n" + script)
}

// sh runs a script in the sandbox.
func (u user) sh(profile, script string, flags ...string) harness.Result {
	u.T.Helper()
	return u.Run(append(append([]string{"exec", "--profile", profile}, flags...), "--", "sh", "-c", script)...)
}

func (u user) equal(got, want string) {
	u.T.Helper()
	if got != want {
		u.T.Errorf("got %q, want %q", got, want)
	}
}
