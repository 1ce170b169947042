package running_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
)

func TestSeveralAttemptsAtOneTask(t *testing.T) {
	u := newUser(t)
	u.Model(fakemodel.Shell("echo one > fix.txt"), fakemodel.Say("done"), fakemodel.Shell("echo two > fix.txt"), fakemodel.Say("done"))
	u.Pipe("second line\nthird line\n", "run", "--yes", "--name", "one", "fix it").OK().Says("added 2 lines (22 bytes) from stdin")
	second := u.Run("run", "--yes", "--name", "two", "fix it").OK()
	second.Says("sandbox exec --resume " + u.Session().ID + " -- CMD").Omits("stdin")

	u.Run("exec", "--", "cat", "fix.txt").Exits(1).Says("without the pending changes of session two", "sandbox exec --resume two -- cat fix.txt")
	u.Run("exec", "--resume", "two", "--", "cat", "fix.txt").OK().Says("two\n").Omits("without the pending")
	u.Run("diff").OK().Says("This is session two", "Others have pending changes too: one.")
	u.Run("ls").OK().Says("NAME", "one", "fix it (then: cat fix.txt)")

	u.Run("prune", "--dry-run").OK().Says("Would remove 1 session", "Would keep 2 sessions", "cat fix.txt").Omits("fix it")
	u.Run("discard", "one", "nonesuch", "two").Exits(1).Says(`"nonesuch"`)
	u.Run("exec", "--", "echo", "later").OK().Omits("without the pending")
	u.Run("prune", "--dry-run").OK().Says("Would remove 3 sessions", "echo later")
	if rows := list(u); len(rows) != 3 {
		t.Errorf("a dry run has left %+v", rows)
	}
}

func TestSlipsPointToTheRightCommand(t *testing.T) {
	u := newUser(t)
	u.Run("fix the bug").Exits(2).Says("sandbox run 'fix the bug'")
	u.Run("refactor", "this").Exits(2).Says("`sandbox run`")
	u.Run("run", "-m", "claude-opus-4", "task").Exits(2).Says("--model anthropic:claude-opus-4")
	u.Run("run", "-m", "gpt-5", "task").Exits(2).Says("--model openai:gpt-5")
	u.Run("prune", "--help").OK().Says("every folder, not only this one")
	u.Run("discard", "one", "").Exits(2).Says("empty")
	u.Run("rm").Exits(2).Says("an argument is missing: write `sandbox rm ID...`")
	u.Run("profile", "diff", "a", "b", "c").Exits(2).Says(`unexpected argument "c"`, "`sandbox profile diff A B`")
	u.Run("logs", "--help").OK().Says("service, process, decoy, persistence")
}
