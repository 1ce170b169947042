// Package screen is for tests: it runs the real binary on an emulated terminal, and reads what a user would see there.
package screen

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"github.com/moby/term"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

// Screen is a command on a terminal.
type Screen struct {
	Cmd *exec.Cmd

	t        testing.TB
	pty, tty *os.File
	modes    term.State
	exited   chan struct{}
	// entry is what Expect looks after.
	entry string

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      strings.Builder
	// text is what the emulator showed when raw had the length read.
	text string
	read int
}

// Start runs the binary on a terminal of this size.
func Start(u *harness.User, width, height int, args ...string) *Screen {
	u.T.Helper()
	s := &Screen{Cmd: u.Command(args...), t: u.T, emulator: vt.NewEmulator(width, height), exited: make(chan struct{})}
	user, tty, err := pty.Open()
	must.Succeed(s.t, err)
	must.Succeed(s.t, pty.Setsize(user, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
	s.pty, s.tty = harness.Closable(u.T, user), tty
	s.modes = s.state()
	// The test's end hangs the terminal up. A kill just before could leave a container that the engine was still creating.
	s.Cmd.Cancel = nil
	s.Cmd.WaitDelay = wait.Timeout
	s.Cmd.Stdin, s.Cmd.Stdout, s.Cmd.Stderr, s.Cmd.SysProcAttr.Setctty = tty, tty, tty, true
	must.Succeed(s.t, s.Cmd.Start())
	go func() {
		defer close(s.exited)
		_ = s.Cmd.Wait() // The exit code says it.
	}()
	go func() { _, _ = io.Copy(display{s}, s.pty) }()
	go func() { _, _ = io.Copy(s.pty, s.emulator) }()
	u.T.Cleanup(func() {
		s.HangUp()
		<-s.exited
		_ = s.tty.Close()
		u.AwaitNoContainer()
	})
	return s
}

func (s *Screen) state() term.State {
	state, err := term.SaveState(s.tty.Fd())
	must.Succeed(s.t, err)
	return *state
}

type display struct{ *Screen }

func (d display) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.raw.Write(data)
	return d.emulator.Write(data)
}

// Raw returns every byte that the terminal was sent.
func (s *Screen) Raw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raw.String()
}

// Text returns the scrollback and the screen.
func (s *Screen) Text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.read == s.raw.Len() {
		return s.text
	}
	var text strings.Builder
	for _, line := range s.emulator.Scrollback().Lines() {
		text.WriteString(line.String() + "\n")
	}
	s.text, s.read = text.String()+s.emulator.String(), s.raw.Len()
	return s.text
}

// Since returns the text from the last Enter on, with one blank for each run of blanks and line ends.
func (s *Screen) Since() string {
	text := strings.Join(strings.Fields(s.Text()), " ") + " "
	if s.entry == "" {
		return text
	}
	if i := strings.LastIndex(text, s.entry); i >= 0 {
		return text[i+len(s.entry):]
	}
	return ""
}

// Type sends keys.
func (s *Screen) Type(keys string) {
	s.t.Helper()
	_, err := s.pty.WriteString(keys)
	must.Succeed(s.t, err)
}

// Paste sends text as a terminal sends a paste.
func (s *Screen) Paste(text string) { s.Type("\x1b[200~" + text + "\x1b[201~") }

// Enter sends a line, and expects texts after it.
func (s *Screen) Enter(line string, texts ...string) {
	s.t.Helper()
	s.entry = ""
	mark := "❯ " + strings.Join(strings.Fields(line), " ") + " "
	before := strings.Count(s.Since(), mark)
	s.Type(line + "\r")
	s.Until("the entry is shown", func() bool { return strings.Count(s.Since(), mark) > before })
	s.entry = mark
	s.Expect(texts...)
}

// Expect waits until each of texts is in Since.
func (s *Screen) Expect(texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		s.Until("it shows "+text, func() bool { return strings.Contains(s.Since(), text) })
	}
}

// Until waits for a condition, and shows the screen if it does not come.
func (s *Screen) Until(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(wait.Timeout / 2); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			text := s.Text()
			s.t.Fatalf("gave up waiting until %s; the terminal shows:\n%s", what, text[max(len(text)-6000, 0):])
		}
	}
}

// Answer waits until a question with this title takes its keys, and presses one.
func (s *Screen) Answer(title, key string) {
	s.t.Helper()
	asked := func() bool {
		text := s.Since()
		i := strings.LastIndex(text, title)
		return i >= 0 && strings.Contains(text[i:], "[y] yes") && !strings.Contains(text[i:], "└")
	}
	s.Until("it asks "+title, asked)
	s.Type(key)
	s.Until("the answer is taken", func() bool { return !asked() })
}

// Resize changes the terminal's size.
func (s *Screen) Resize(width, height int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emulator.Resize(width, height)
	must.Succeed(s.t, pty.Setsize(s.tty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
}

// HangUp closes the terminal, as closing its window does.
func (s *Screen) HangUp() { _ = s.pty.Close() }

// Wait returns the command's exit code.
func (s *Screen) Wait() int {
	<-s.exited
	return s.Cmd.ProcessState.ExitCode()
}

// Restored reports whether the terminal's modes are those from before the command.
func (s *Screen) Restored() bool {
	raw := s.Raw()
	off := func(set, reset string) bool { return strings.LastIndex(raw, set) <= strings.LastIndex(raw, reset) }
	return s.state() == s.modes && off("\x1b[?2004h", "\x1b[?2004l") && off("\x1b[?25l", "\x1b[?25h")
}
