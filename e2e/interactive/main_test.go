// Package interactive drives the real binary through an emulated terminal, with real containers and a fake model.
package interactive

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
	"github.com/sandbox/sandbox/internal/testing/screen"
)

func TestMain(m *testing.M) {
	mcptest.Main()
	harness.Main(m)
}

const (
	esc   = "\x1b"
	ctrlC = "\x03"
	ctrlD = "\x04"
	ctrlU = "\x15"
	up    = "\x1b[A"

	placeholder = "Ask anything"
)

func newUser(t *testing.T, steps ...fakemodel.Step) (*harness.User, *fakemodel.Server) {
	t.Parallel()
	u := harness.New(t)
	u.Write("notes.txt", "first\n")
	return u, u.Model(steps...)
}

// open returns as soon as the prompt is there, which is before the container is.
func open(u *harness.User, args ...string) *screen.Screen {
	u.T.Helper()
	s := screen.Start(u, 120, 30, args...)
	s.Expect(placeholder)
	return s
}

// leave quits, and checks that the terminal is as it was.
func leave(t *testing.T, s *screen.Screen) {
	t.Helper()
	s.Type("/quit\r")
	if code := s.Wait(); code != 0 {
		t.Fatalf("exit %d:\n%s", code, s.Text())
	}
	s.Until("the terminal is restored", s.Restored)
}

var greet = harness.Answer("greetings\n")
