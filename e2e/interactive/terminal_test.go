package interactive

import (
	"net"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/screen"
)

func TestThePromptTakesInputWhileTheEngineIsSilent(t *testing.T) {
	u, _ := newUser(t)
	socket := filepath.Join(u.Root, "silent.sock")
	engine, err := net.Listen("unix", socket)
	must.Succeed(t, err)
	defer engine.Close()
	u.Setenv("SANDBOX_ENGINE=docker", "DOCKER_HOST=unix://"+socket)
	s := open(u)
	s.Type("early\rlater")
	s.Expect("queued: early", "❯ later", "Starting the sandbox")
	s.Type(ctrlU + ctrlD)
	if code := s.Wait(); code != 0 {
		t.Errorf("exit %d:\n%s", code, s.Text())
	}
}

func TestAStartThatFailsSaysWhyAndRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	s := screen.Start(u, 120, 30)
	s.Expect("GEMINI_API_KEY")
	if code := s.Wait(); code != 2 || !s.Restored() {
		t.Errorf("with no key: exit %d, restored %v", code, s.Restored())
	}
	u.Model()
	u.Setenv("SANDBOX_ENGINE=docker", "DOCKER_HOST=unix://"+filepath.Join(u.Root, "none.sock"))
	s = screen.Start(u, 120, 30)
	s.Expect("sandbox:", "none.sock")
	if code := s.Wait(); code != 125 || !s.Restored() {
		t.Errorf("with no engine: exit %d, restored %v", code, s.Restored())
	}
	u.Pipe("hello\n").Exits(2).Says("needs a terminal", "sandbox run")
	u.Run("aply").Exits(2).Says(`did you mean "apply"`)
}

func TestASignalOrAClosedWindowEndsTheSessionProperly(t *testing.T) {
	for _, how := range []string{"SIGTERM", "hang-up"} {
		t.Run(how, func(t *testing.T) {
			u, _ := newUser(t)
			s := open(u)
			s.Enter("!touch work; echo $((1+1)); sleep 600", "│ 2")
			if s.Restored() {
				t.Fatal("the terminal's modes were never changed")
			}
			if how == "hang-up" {
				s.HangUp()
			} else {
				_ = s.Cmd.Process.Signal(syscall.SIGTERM)
				s.Expect("sandbox apply")
				s.Until("the terminal is restored", s.Restored)
			}
			code, meta := s.Wait(), u.Session()
			if code != 130 || meta.Status != session.Interrupted || len(meta.Changes) != 1 {
				t.Errorf("exit %d, status %s, changes %v", code, meta.Status, meta.Changes)
			}
		})
	}
}

func TestAModelOutageLeavesTheSessionUsable(t *testing.T) {
	u, _ := newUser(t, fakemodel.DailyQuota(), fakemodel.Overloaded(), fakemodel.Say("Back again."))
	s := open(u)
	s.Enter("hello", "✗", "quota")
	s.Enter("!echo $((1+1))", "│ 2")
	s.Enter("once more", "503", "Back again.")
}

func TestANarrowTerminalWithoutColours(t *testing.T) {
	u, _ := newUser(t, fakemodel.Shell("echo abcdefghijklmnopqrstuvwxyz"), fakemodel.Say("| a | b |\n|-|-|\n| a long cell | another long cell |\n\nThe **end**."))
	u.Setenv("NO_COLOR=1")
	s := screen.Start(u, 20, 8)
	s.Expect("Ask")
	s.Enter("hi", "y yes a always in this session: echo", "[y] [a] [n]")
	harness.Has(t, strings.ReplaceAll(s.Since(), " ↪ ", ""), "echo abcdefghijklmnopqrstuvwxyz")
	s.Type("y")
	s.Expect("another long cell", "The end.")
	s.Resize(3, 2)
	s.Type("/help\r")
	s.Resize(100, 30)
	leave(t, s)
	harness.Lacks(t, s.Raw(), "\x1b[36m", "\x1b[33m", "\x1b[1m")
}

func TestADumbTerminalGetsPlainLines(t *testing.T) {
	u, _ := newUser(t, fakemodel.Shell("touch made"), fakemodel.Say("Made **it**."))
	u.Setenv("TERM=dumb")
	s := screen.Start(u, 120, 30)
	s.Expect("/apply. >")
	s.Type("make it\r")
	s.Expect("touch made [y]es")
	s.Type("y\r")
	s.Expect("Made it. >")
	s.Type("!echo $((1+1)); sleep 600\r")
	s.Until("the command runs", func() bool { return u.Printed("2") })
	s.Type(ctrlC)
	s.Expect("interrupted and ended. >")
	s.Type("/diff --stat\r")
	s.Expect("1 file changed")
	s.Type(ctrlD)
	s.Expect("sandbox apply")
	if code := s.Wait(); code != 0 {
		t.Errorf("exit %d", code)
	}
	harness.Lacks(t, s.Raw(), esc)
}
