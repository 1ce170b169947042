package interactive

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/screen"
	"github.com/sandbox/sandbox/tools"
)

func TestAMessageReachesTheModelAtItsNextStep(t *testing.T) {
	typed := make(chan struct{})
	u, model := newUser(t, fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
		<-typed
		return fakemodel.Use(tools.ReadFile{Path: "notes.txt"})
	}), fakemodel.Say("As you say."))
	s := open(u)
	s.Enter("begin", "esc to stop")
	s.Type("use tabs\r")
	s.Expect("queued: use tabs")
	close(typed)
	s.Expect("❯ use tabs", "As you say.")
	harness.Has(t, model.Requests()[1].Last().Text(), "go on with the task", "use tabs")
}

func TestOneAnswerApprovesEverythingAndAKeyUnfolds(t *testing.T) {
	u, _ := newUser(t, fakemodel.Use(tools.WriteFile{Path: "new", NewContent: "fresh\n"}), fakemodel.Shell("seq 1000 1040"), fakemodel.Say("Both."))
	s := open(u)
	s.Enter("go")
	s.Answer("Create new?", "e")
	s.Expect("Both.", "untrusted · --yes")
	harness.Lacks(t, s.Text(), "1020")
	s.Type("\x0f")
	s.Expect("│ 1019 │ 1020 │ 1021")
	s.Type("\x0f")
	s.Expect("│ +++ b/new")
}

func TestAQuestionAndItsDiffAreShownOnce(t *testing.T) {
	for _, lines := range []int{3, 15} {
		t.Run(fmt.Sprint(lines, " lines"), func(t *testing.T) {
			content := "marker\n" + strings.Repeat(strings.Repeat("w", 74)+"\n", lines)
			u, _ := newUser(t, fakemodel.Use(tools.WriteFile{Path: "new", NewContent: content}), fakemodel.Say("Made."))
			s := screen.Start(u, 80, 24)
			s.Expect(placeholder)
			s.Enter("go", "[y] yes")
			if text := s.Text(); strings.Count(text, "Create new?") != 1 || strings.Count(text, "+marker") != 1 {
				t.Errorf("while it is asked:\n%s", text)
			}
			s.Answer("Create new?", "y")
			s.Expect("Made.")
			s.Until("the diff is left once", func() bool { return strings.Count(s.Text(), "+marker") == 1 })
		})
	}
}

func TestResumeListsSessionsToChooseFrom(t *testing.T) {
	u, _ := newUser(t, fakemodel.Say("Older answer."), fakemodel.Say("Newer answer."))
	u.Run("run", "older task").OK()
	u.Run("run", "newer task").OK()
	s := screen.Start(u, 120, 30, "--resume", "list")
	s.Expect("newer task", "older task", "Continue which session?")
	s.Type("2\r")
	s.Expect("Older answer.")
	leave(t, s)

	s = screen.Start(u, 120, 30, "--resume")
	s.Expect("Older answer.", "--resume list")
}

func TestAPlainTerminalShowsACallsWholeOutput(t *testing.T) {
	u, _ := newUser(t, fakemodel.Shell("seq 1000 1040"), fakemodel.Say("Counted."))
	u.Setenv("TERM=dumb")
	s := screen.Start(u, 120, 30)
	s.Expect("/apply. >")
	s.Type("count\r")
	s.Expect("seq 1000 1040 [y]es")
	s.Type("y\r")
	s.Expect("Counted. >")
	harness.Lacks(t, s.Text(), "│ 1020")
	s.Type("/output\r")
	s.Expect("│ 1019 │ 1020 │ 1021")
	s.Type("/output\r")
	s.Expect("There is no earlier call")
	s.Type(ctrlD)
	s.Wait()
}

func TestAnAttachedFileBringsItsFoldersInstructions(t *testing.T) {
	u, model := newUser(t, fakemodel.Say("Read."))
	u.Write("web/AGENTS.md", "Use pnpm.")
	u.Write("web/a.js", "let a")
	s := open(u)
	s.Enter("see @web/a.js now", "Read.")
	harness.Has(t, model.Requests()[0].Last().Text(), "Use pnpm.")
}
