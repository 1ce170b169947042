package workspace_test

import (
	"encoding/json"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// latest returns the id of the session that a command without one takes.
func (u user) latest() string {
	u.T.Helper()
	var diff struct {
		ID string `json:"session_id"`
	}
	must.Succeed(u.T, json.Unmarshal([]byte(u.Run("diff", "--json").OK().Stdout), &diff))
	return diff.ID
}

func TestApplyRefusesAnotherSessionThanTheOneShown(t *testing.T) {
	u := newUser(t, "touch a")
	u.sh("untrusted", "echo first > a").OK()
	shown := u.latest()
	u.Run("diff").OK().Says("+first")
	u.sh("untrusted", "echo second > b", "--new").OK()
	unseen := u.latest()

	u.Run("apply").Exits(1).Says("diff of session "+shown, "session "+unseen+" is")
	u.host("test ! -s a; test ! -e b")
	u.Run("apply", shown).OK()
	u.Run("apply").OK()
	u.equal(u.host("cat a b"), "first\nsecond\n")
}

func TestMergeAndCopyBesideTheUsersEdits(t *testing.T) {
	u := newUser(t, "seq 20 > a; echo dist > .gitignore"+commitAll)
	u.sh("untrusted", "sed -i s/^2$/session/ a; mkdir dist; echo built | tee dist/app dist/lib").OK()
	u.host("sed -i s/^18$/user/ a")
	u.sh("untrusted", "true").OK().Says("both changed a")
	u.Run("apply").Exits(1).Says("--merge")
	u.Run("apply", "--merge").OK().Says("merged    a")
	u.equal(u.sh("untrusted", "grep '[a-z]' a").OK().Stdout, "session\nuser\n")

	u.Run("cp", "latest:dist", "../site").OK().Says("Copied 2 files")
	u.Run("cp", "latest:dist/app", "a").Exits(1).Says("nothing was copied")
	u.Run("cp", "latest:/etc/passwd", "x").Exits(2).Says("not in the workspace")
	u.Run("cp", "dist", "x").Exits(2)
	u.Run("diff").OK()
	u.Run("apply", "--", "dist/app").OK()
	u.equal(u.host("cat ../site/lib dist/*"), "built\nbuilt\n")
}
