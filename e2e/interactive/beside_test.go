package interactive

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestTheUsersEditsFlowInBeforeEachPrompt(t *testing.T) {
	u, model := newUser(t,
		fakemodel.Shell("sed -i s/one/session/ both.txt"), fakemodel.Say("One."),
		fakemodel.Shell("cat notes.txt"), fakemodel.Say("Two."))
	u.Write("both.txt", "one\n2\n3\n4\nfive\n")
	s := open(u, "--yes")
	s.Enter("first", "One.", "1 pending")
	u.Write("notes.txt", "edited beside\n")
	u.Write("both.txt", "one\n2\n3\n4\nuser\n")
	s.Enter("second", "both changed both.txt", "│ edited beside", "Two.")
	harness.Has(t, model.Requests()[2].Last().Text(), "own edits", "notes.txt")
	s.Enter("/apply", "/apply --merge")
	s.Enter("/apply --merge", "merged both.txt")
	s.Enter("!cat both.txt", "│ session │ 2 │ 3 │ 4 │ user")
}

func TestUndoTakesOnePromptAtATimeWhicheverCommandSentIt(t *testing.T) {
	u, _ := newUser(t, fakemodel.Shell("touch one"), fakemodel.Say("One."), fakemodel.Shell("touch two"), fakemodel.Say("Two."))
	u.Run("run", "--yes", "first").OK()
	u.Run("run", "--yes", "--resume", "latest", "second").OK()
	s := open(u, "--resume")
	s.Enter("/undo", "removed two", "1 file")
	s.Enter("/undo", "removed one", "1 file")
	s.Enter("/undo", "Nothing to undo")
	s.Enter("/redo", "restored one", "1 file")
	s.Enter("/redo", "restored two", "1 file")
	s.Enter("/redo", "Nothing to redo")
}
