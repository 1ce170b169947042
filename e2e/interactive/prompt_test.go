package interactive

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/screen"
)

func TestAnAnswerStreamsAsMarkdownAndEscStopsIt(t *testing.T) {
	u, model := newUser(t,
		fakemodel.Say("# Plan\n\nUse **bold** and `code`.\n\n- one\n- two").InputTokens(1480),
		fakemodel.Say("The beginning of a long answer").Stall(),
		fakemodel.Say("Still here."))
	s := open(u)
	s.Enter("hello", "Plan Use bold and code. • one • two", "untrusted · host · net ask · no changes · 1.5k tokens")
	harness.Has(t, s.Raw(), "\x1b[1mbold")
	harness.Lacks(t, s.Raw(), "[y]", "\x1b[?1049h")

	s.Enter("go on", "The beginning of a long answer", "esc to stop")
	s.Type("never sent\r")
	s.Expect("queued: never sent")
	s.Type(esc)
	s.Expect("The beginning of a long answer", "Interrupted.")
	s.Enter("again", "Still here.")
	harness.Lacks(t, string(model.LastRequest().Body), "never sent")
	leave(t, s)
	if status := u.Session().Status; status != session.Done {
		t.Errorf("the session is %s", status)
	}
}

func TestLinesPastesAndMentions(t *testing.T) {
	u, model := newUser(t, fakemodel.Say("reply 1"), fakemodel.Say("reply 2"), fakemodel.Say("reply 3"))
	u.Write("src/deep/my file.txt", "spaced content\n")
	u.Write("other.txt", "other content\n")
	s := open(u)

	s.Type("one\ntwo\\\rthree ")
	s.Paste("four\rfive")
	s.Type("\r")
	s.Expect("reply 1")
	if got, want := model.LastRequest().Last().Text(), "one\ntwo\nthree four\nfive"; got != want {
		t.Errorf("the model got %q, want %q", got, want)
	}

	s.Type("read @notes.txt, and @my")
	s.Expect(`▸ @"src/deep/my file.txt"`)
	s.Type("\t\r")
	s.Expect("reply 2")
	harness.Has(t, model.LastRequest().Last().Text(), "first", "spaced content")

	// What a long paste holds is no command and no mention.
	pasted := "!touch ran\n@other.txt\n" + strings.Repeat("a\tline of a log, 32 bytes long.\n", 1<<15)
	s.Paste(pasted)
	s.Expect("[paste 1: 32770 lines")
	s.Paste(pasted)
	s.Expect("at most 2 MiB")
	s.Type("\r")
	s.Expect("reply 3")
	if model.LastRequest().Last().Text() != strings.TrimSpace(pasted) {
		t.Errorf("the paste arrived as %.200q", model.LastRequest().Last().Text())
	}

	// A terminal that does not mark its pastes sends them as keys.
	s.Type(strings.Repeat("x", 100_000))
	s.Expect("[paste 2:")
	s.Type(ctrlC + "/pro")
	s.Expect("▸ /profile")
	s.Type("\tread")
	s.Expect("▸ readonly")
}

func TestHistoryIsPrivateAndHoldsNoKeys(t *testing.T) {
	u, model := newUser(t)
	model.Otherwise(func(fakemodel.Request) fakemodel.Step { return fakemodel.Say("noted") })
	token := "ghp_" + strings.Repeat("a1", 18)
	s := open(u)
	for _, prompt := range []string{"worth keeping", "mine is " + model.Key(), "use " + token, " off the record"} {
		s.Enter(prompt, "noted")
	}
	leave(t, s)

	path := filepath.Join(u.Home, ".local/state/sandbox/history.json")
	harness.Lacks(t, u.Read(path), model.Key(), token, "off the record")
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("the history: %v, %v", info.Mode(), err)
	}
	used := u.Session().ID
	s = open(u)
	s.Type(up)
	s.Expect("❯ worth keeping", "untrusted · host · net")
	s.Type(ctrlU + ctrlC)
	s.Expect("again to leave")
	s.Type(ctrlC)
	if code := s.Wait(); code != 0 || u.Session().ID != used {
		t.Errorf("exit %d; a session in which nothing was entered should leave no record", code)
	}
}

func TestLeavingAndResuming(t *testing.T) {
	u, model := newUser(t, fakemodel.Shell("echo second >> notes.txt"), fakemodel.Say("I added a line."), fakemodel.Say("Welcome back."))
	s := open(u, "--yes")
	s.Enter("add a line", "I added a line.", "1 pending")
	leave(t, s)
	id := u.Session().ID
	s.Expect("modified notes.txt", "sandbox diff "+id, "sandbox apply "+id, "sandbox --resume "+id)

	for _, args := range [][]string{{"--resume"}, {"--resume", id[:6]}} {
		s = open(u, args...)
		s.Expect("session "+id, "❯ add a line … 1 tool call ✦ I added a line.", "1 pending")
		if len(args) == 2 {
			s.Enter("and now?", "Welcome back.")
			harness.Has(t, string(model.LastRequest().Body), "add a line")
		}
		leave(t, s)
	}

	s = screen.Start(u, 120, 30, "--resume", "ffffffff")
	if code := s.Wait(); code == 0 {
		t.Error("an unknown session was resumed")
	}
	s.Expect("ffffffff")
}
