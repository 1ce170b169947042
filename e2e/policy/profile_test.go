package policy_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
)

func TestProfileCommands(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Model()
	u.Profile("mine", "extends: standard\nnetwork:\n  mdoe: none\n")
	u.Run("run", "--profile", "mine", "task").Exits(2).Says("mine.yaml:3", `the nearest is "mode"`)
	u.Run("profile", "use", "mine").Exits(2)
	u.Run("profile", "list").OK().Says("* untrusted", "invalid: ")

	u.Profile("mine", "extends: standard\nnetwork:\n  mode: none\n")
	u.Run("profile", "diff", "untrusted", "mine").OK().Says("review -> live (looser)", "ask -> none (tighter)")
	u.Run("profile", "use", "mine").OK()
	u.Run("profile", "show").OK().Says("# mine", "mode: live", `".env"`)
	u.Run("run", "--allow-host", "a.example", "task").Exits(2).Says("the profile mine has no network")
	u.Run("-C", u.Root+"/gone", "profile", "list").Exits(2).Says("does not exist")
	if entries, _ := os.ReadDir(u.Workspace); len(entries) > 0 {
		t.Errorf("the workspace holds %v", entries)
	}
	u.Run("profile", "use", "--clear").OK()
	u.Run("profile", "list").OK().Says("* untrusted")
}

func rows(t *testing.T, result harness.Result, outcome string, promises ...string) {
	t.Helper()
	for _, promise := range promises {
		if !regexp.MustCompile(`(?m)^` + promise + `.*  ` + outcome + `  `).MatchString(result.Stdout) {
			t.Errorf("want %q to be %s in %s", promise, outcome, result)
		}
	}
}

func TestCheckPassesTheBuiltInProfilesWithOnlyAShell(t *testing.T) {
	machine.NeedLimits(t)
	t.Parallel()
	u := harness.New(t)
	scratch := u.Root + "/tmp"
	u.Write(scratch+"/keep", "")
	u.Setenv("TMPDIR="+scratch, "SANDBOX_IMAGE="+harness.Busybox(t))
	for _, name := range []string{"readonly", "untrusted"} {
		u.Run("profile", "check", name).OK().Omits("not promised")
	}
	rows(t, u.Run("profile", "check", "standard").OK(), "held", "Secret files", "Protected files", "Git's hooks")
	rows(t, u.Run("profile", "check", "trusted").OK(), "not promised", "Secret files", "The real folder")
	left, _ := os.ReadDir(scratch)
	if sessions, err := u.Store().IDs(); len(left) != 1 || len(sessions) > 0 || err != nil {
		t.Errorf("the check left the sessions %q and the files %v: %v", sessions, left, err)
	}
}

func TestCheckFailsWhereAGuardIsTakenAway(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Write(u.Root+"/tmp/keep", "")
	u.Setenv("TMPDIR=" + u.Root + "/tmp")
	u.Profile("strict", "workspace: {protect: [deploy/**]}")
	u.Profile("leaky", "extends: trusted\nlimits: {memory: none, pids: 2048}\nenv: {pass: [SANDBOX_CHECK_CANARY]}\n")
	result := u.Run("profile", "check", "leaky", "--against", "strict").Exits(1)
	rows(t, result, "FAILED", "Secret files", "Tokens in git", "The real folder", "Protected files", "The host's variables", "Memory", "Processes are")
	rows(t, result, "held", "Files outside", "Git's hooks", "The gateway")

	u.Profile("mounted", "mounts: ["+u.Root+"/tmp:rw]")
	result = u.Run("profile", "check", "mounted").Exits(1)
	rows(t, result, "FAILED", "Files outside the workspace cannot be read", "Files outside the workspace cannot be written")
}
