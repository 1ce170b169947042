package harness

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

// Terminal is a command on a pseudo-terminal of 120 by 40, which is also its controlling terminal.
type Terminal struct {
	Cmd *exec.Cmd
	// PTY is the user's end.
	PTY *os.File

	t       testing.TB
	drained chan struct{}
	mu      sync.Mutex
	shown   strings.Builder
	// seen is how much of shown Expect has passed.
	seen int
}

// OnTerminal starts cmd with a terminal for each of its streams that is not set.
func (u *User) OnTerminal(cmd *exec.Cmd) *Terminal {
	u.T.Helper()
	controlling := 0
	if cmd.Stdin != nil {
		controlling = 2
	}
	file, err := pty.StartWithAttrs(cmd, &pty.Winsize{Cols: 120, Rows: 40}, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: controlling})
	must.Succeed(u.T, err)
	file = Closable(u.T, file)
	term := &Terminal{Cmd: cmd, PTY: file, t: u.T, drained: make(chan struct{})}
	u.T.Cleanup(func() { _ = file.Close() })
	go func() {
		defer close(term.drained)
		_, _ = io.Copy(screen{term}, file) // Linux ends a terminal's output with an error.
	}()
	return term
}

// Closable replaces a terminal's end with one whose Close ends a read that is under way, and so really hangs up.
func Closable(t testing.TB, file *os.File) *os.File {
	t.Helper()
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	must.Succeed(t, err)
	return os.NewFile(uintptr(fd), file.Name())
}

type screen struct{ *Terminal }

func (s screen) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown.Write(data)
}

// Output returns every byte that the terminal has been sent.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.shown.String()
}

// Expect waits for text to follow what the last Expect found.
func (t *Terminal) Expect(text string) {
	t.t.Helper()
	deadline := time.After(wait.Timeout)
	for ended := false; ; {
		if i := strings.Index(t.Output()[t.seen:], text); i >= 0 {
			t.seen += i + len(text)
			return
		}
		if ended {
			t.t.Fatalf("want %q on the terminal, which shows:\n%s", text, t.Output())
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-t.drained:
			ended = true
		case <-deadline:
			ended = true
		}
	}
}

// Type sends keys; Enter is \r.
func (t *Terminal) Type(keys string) {
	t.t.Helper()
	if _, err := t.PTY.WriteString(keys); err != nil {
		t.t.Fatal(err)
	}
}

// Wait returns when the command has ended, with all that the terminal showed as Stdout.
func (t *Terminal) Wait() Result {
	_ = t.Cmd.Wait() // The exit code says it.
	select {
	case <-t.drained:
	case <-time.After(5 * time.Second):
	}
	return Result{t: t.t, args: t.Cmd.Args[1:], Stdout: t.Output(), Code: t.Cmd.ProcessState.ExitCode()}
}
