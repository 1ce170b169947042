package workspace_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestAHintNamesTheSessionThatTheUserNamed(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Write("notes", "first\n")
	u.Run("exec", "--name", "older", "--", "sh", "-c", "echo theirs > notes").OK()
	u.Write("notes", "mine\n")

	u.Run("apply", "older").Exits(1).Says("`sandbox apply older --merge`", "`sandbox apply older -- PATH...`")
	u.Run("apply", "older", "--merge").Exits(1).Says("`sandbox cp older:PATH DEST`", "`sandbox discard older`")
	u.Run("apply").Exits(1).Says("`sandbox apply --merge`")
	u.Run("apply", "notes").Says("`sandbox apply [ID] -- PATH`")
}

func TestTheHintOfATaskThatWasNotAppliedNamesItsSession(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Write("notes", "first\n")
	editMeanwhile := fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
		u.Write("notes", "mine\n")
		return fakemodel.Say("Done.")
	})
	u.Model(fakemodel.Shell("echo theirs > notes"), editMeanwhile)

	const hint = "`sandbox apply task --merge`"
	u.Run("run", "--yes", "--apply", "--name", "task", "edit the notes").Exits(1).Says(hint)
	u.Run("wait", "task").Exits(1).Says(hint)
}

func TestASubfolderPointsToTheFolderThatHasTheSessions(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Write("src/main.c", "")
	u.Run("exec", "--", "touch", "made").OK()

	for _, command := range []string{"diff", "apply", "undo", "logs", "ls", "attach"} {
		u.Run(command, "-C", "src").Says("run this in " + u.Workspace + ".")
		u.Run(command, "-C", u.Root).Says("`sandbox ls --all`")
	}
}
