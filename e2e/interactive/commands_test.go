package interactive

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

func TestABangRunsInTheSandboxAndTheModelSeesIt(t *testing.T) {
	u, model := newUser(t, fakemodel.Say("I saw it."))
	u.Write(u.Home+"/canary", "x")
	s := open(u)
	s.Enter("!echo $((6*7))00; touch made; cat "+u.Home+"/canary", "│ 4200", "No such file", "Exit code 1", "1 pending")
	s.Enter("well?", "I saw it.")
	harness.Has(t, model.LastRequest().Last().Text(), "touch made", "4200")
	if u.Exists("made") {
		t.Error("the command ran in the real folder")
	}
	s.Enter("!", "put a command after the !")
}

func TestOutputIsLiveAndFoldedAndCtrlCEndsTheCommand(t *testing.T) {
	u, _ := newUser(t, fakemodel.Shell("seq 1000; sleep 601"), fakemodel.Say("Next."))
	s := open(u, "--yes")
	s.Enter("count", "│ 999 │ 1000", "Running")
	s.Type(ctrlC)
	s.Expect("│ 1 │ 2 │ 3 │ … 990 more lines (Ctrl-O or /logs) │ 994", "Interrupted.")
	s.Enter("!sleep 602 & sleep 0.1; grep -ao '60[12]' /proc/[0-9]*/cmdline | sed s/.*:/alive/", "alive602", "as job")
	harness.Lacks(t, s.Since(), "alive601")
	s.Enter("/logs output 2000", "│ 500 │ 501")
	s.Enter("go on", "Next.")
}

func TestDiffUndoAndApply(t *testing.T) {
	u, model := newUser(t,
		fakemodel.Use(tools.WriteFile{Path: "kept.txt", NewContent: "kept\n"}), fakemodel.Say("One."),
		fakemodel.Shell("echo worse > kept.txt; rm notes.txt; touch junk"), fakemodel.Say("Two."), fakemodel.Say("Three."))
	s := open(u, "--yes")
	s.Enter("/diff", "no pending changes")
	s.Enter("first", "One.", "1 pending")
	s.Enter("second", "Two.", "3 pending")
	s.Enter("/undo", "removed junk", "restored kept.txt", "restored notes.txt", "1 pending")
	s.Enter("!cat kept.txt notes.txt", "│ kept │ first")
	s.Enter("third", "Three.")
	harness.Has(t, model.LastRequest().Last().Text(), "took back")

	s.Enter("!echo x > .envrc; echo y > 'a b'", "3 pending")
	s.Enter("/diff", "+kept", "Risky: .envrc")
	s.Enter("/apply 'a b'", "Applied 1 file", "2 pending")
	s.Enter("!echo unseen >> kept.txt; echo $((1+1))", "│ 2")
	s.Enter("/apply", "since you saw its diff")
	s.Enter("/diff", "+unseen")
	s.Enter("/apply")
	s.Answer("could run without asking?", "n")
	s.Expect("nothing was applied")
	if u.Exists("kept.txt") || u.Exists(".envrc") {
		t.Fatal("a refused apply wrote files")
	}
	s.Enter("/apply")
	s.Answer("could run without asking?", "y")
	s.Expect("Applied 2 files", "no changes")
	harness.Has(t, u.Read("kept.txt")+u.Read("a b"), "kept\nunseen\ny\n")
	u.Run("inspect").OK().Says("a b (applied)", "kept.txt (applied)")
}

func TestCommandsOfTheConversation(t *testing.T) {
	u, model := newUser(t, fakemodel.Say("Hello."), fakemodel.Say("A short summary."), fakemodel.Say("After."), fakemodel.Say("Afresh."))
	u.Write("AGENTS.md", "Use tabs.\n")
	s := open(u)
	s.Enter("/memory add deploy on Fridays", "Noted.")
	s.Enter("/memory show", "Use tabs.", "deploy on Fridays")
	s.Enter("!echo Use spaces. > AGENTS.md", "1 pending")
	s.Enter("/memory refresh", "again")
	s.Enter("an old prompt", "Hello.")
	harness.Has(t, model.LastRequest().System, "Use spaces.", "deploy on Fridays")
	s.Enter("/stats", "Turns 1")

	s.Enter("/compress", "now a summary")
	s.Enter("/model gemini-3.5-flash", "now gemini-3.5-flash")
	s.Enter("next", "After.")
	harness.Has(t, model.LastRequest().Model+string(model.LastRequest().Body), "gemini-3.5-flash", "A short summary.")
	harness.Lacks(t, string(model.LastRequest().Body), "an old prompt")

	s.Enter("/model replay:missing.json", "✗")
	s.Enter("/clear", "cleared")
	s.Enter("/etc/hosts is a path", "Afresh.")
	if r := model.LastRequest(); len(r.History) != 1 || r.Model != "gemini-3.5-flash" {
		t.Errorf("after /clear %s got %d messages", r.Model, len(r.History))
	}
	harness.Has(t, model.LastRequest().System, "deploy on Fridays")
}

func TestCommandsThatList(t *testing.T) {
	u, _ := newUser(t)
	s := open(u)
	s.Enter("/help", "/memory add", "/undo", "Ctrl-J")
	s.Enter("/tools", "read_many_files", "run_shell_command")
	s.Enter("/mcp", "No MCP servers")
	s.Enter("/profile", "readonly", "untrusted is in force")
	s.Enter("!sleep 600 &", "as job 1")
	s.Enter("/jobs", "sleep 600", "running")
	s.Enter("/jobs stop 1", "│")
	s.Enter("/logs tool", "typed stop_job job 1")
	s.Enter("/jobs 7", "✗")
	s.Enter("/hlep", "unknown command /hlep", "Did you mean /help?")
	s.Enter("/stats now", "takes no argument")
	s.Enter("/compress", "no conversation")
}
