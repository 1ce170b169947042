package run_test

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

func TestQuestionsOnTheTerminalWithStdinAPipe(t *testing.T) {
	u := newUser(t)
	u.Write("a.txt", "old\n")
	model := u.Model(
		fakemodel.Use(tools.Replace{Path: "a.txt", OldString: "old", NewString: "new"}),
		fakemodel.Shell("rm a.txt"),
		fakemodel.Shell("touch one"), fakemodel.Shell("touch two"), fakemodel.Shell("touch three; mkdir four"),
		fakemodel.Say("done"))
	cmd := u.Command("run", "--profile", "standard", "task")
	cmd.Stdin = strings.NewReader("y\ny\ny\n")
	term := u.OnTerminal(cmd)

	term.Expect("Edit a.txt?")
	term.Expect("\x1b[31m-old")
	term.Expect("\x1b[32m+new")
	term.Expect("[n]o:")
	if got := u.Read("a.txt"); got != "old\n" {
		t.Errorf("before the answer, the file holds %q", got)
	}
	term.Type("y\r")
	term.Expect("[n]o:")
	term.Type("n\r")
	term.Expect("Reason")
	term.Type("we need that file\r")
	term.Expect("[n]o:")
	term.Type("a\r")
	term.Expect("touch, mkdir")
	term.Type("n too much\r")
	term.Wait().OK()

	harness.Has(t, u.Read("a.txt"), "new")
	harness.Has(t, model.Results()[1].Error, "we need that file")
	if !u.Exists("two") || u.Exists("three") {
		t.Error("\"always\" must cover that program, and no other")
	}
	var deciders []string
	for _, e := range u.Journal() {
		if e.Kind == event.KindApproval {
			deciders = append(deciders, string(e.Approval.By))
		}
	}
	if got := strings.Join(deciders, " "); got != "user user user session user" {
		t.Errorf("the journal has the deciders %q", got)
	}
}

func TestKeysTypedEarlyAnswerNothing(t *testing.T) {
	u := newUser(t)
	typed := make(chan struct{})
	u.Model(fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
		<-typed
		return fakemodel.Shell("touch ran")
	}), fakemodel.Say("done"))
	term := u.OnTerminal(u.Command("run", "--profile", "standard", "task"))
	term.Type("yes\r")
	term.Expect("yes\r\n")
	close(typed)
	term.Expect("[n]o:")
	term.Type("\r")
	term.Wait().OK()
	if u.Exists("ran") {
		t.Error("the command ran")
	}
}

func TestFileChangedAfterTheDiffIsNotWritten(t *testing.T) {
	u := newUser(t)
	u.Write("a.txt", "old\n")
	model := u.Model(fakemodel.Use(tools.Replace{Path: "a.txt", OldString: "old", NewString: "new"}), fakemodel.Say("done"))
	term := u.OnTerminal(u.Command("run", "--profile", "standard", "task"))
	term.Expect("[n]o:")
	u.Write("a.txt", "old\nand mine\n")
	term.Type("y\r")
	term.Wait().OK()
	harness.Has(t, model.Results()[0].Error, "changed")
	if got := u.Read("a.txt"); got != "old\nand mine\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	u := newUser(t)
	const hostile = "\x1b]52;c;eA==\x07\rhid\u202eden"
	u.Model(
		fakemodel.Shell("echo '"+hostile+"'"),
		fakemodel.Use(tools.WriteFile{Path: "f" + hostile, NewContent: hostile}),
		fakemodel.Say(hostile))
	term := u.OnTerminal(u.Command("run", "task"))
	for range 2 {
		term.Expect(`\x1b]52;c;eA==\x07\rhid\u202eden`)
		term.Expect("[n]o:")
		term.Type("y\r")
	}
	term.Wait().OK().Omits("\x1b]", "\x07", "\rhid", "\u202e")
}

func TestYesNeverBeatsTheProfile(t *testing.T) {
	u := newUser(t)
	u.Profile("no-shell", "extends: standard\napprovals: {shell: deny}\n")
	model := u.Model(fakemodel.Shell("touch ran"), fakemodel.Say("done"), fakemodel.Shell("touch ran"), fakemodel.Say("done"))
	u.Run("run", "-y", "--profile", "no-shell", "task").OK()
	harness.Has(t, model.Results()[0].Error, "profile denies")
	if u.Exists("ran") {
		t.Fatal("the command ran")
	}
	u.Run("run", "-y", "--profile", "standard", "task").OK()
	if !u.Exists("ran") {
		t.Error("the command did not run where the profile allows it")
	}
}
