package shell_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/moby/term"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
)

const clipboard = "\x1b]52;c;aGk=\a"

func TestShellHasARealTerminal(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	tty := u.OnTerminal(u.Command("shell"))
	tty.Expect("[sandbox]")
	tty.Type("stty size\r")
	tty.Expect("40 120")
	must.Succeed(t, pty.Setsize(tty.PTY, &pty.Winsize{Cols: 77, Rows: 33}))
	tty.Type("until stty size | grep 77; do sleep 0.1; done\r")
	tty.Expect("33 77")
	tty.Type("sh -c 'trap \"echo go$((1))ing\" CONT; echo wait$((1))ing; while :; do sleep 600 & wait; done'\r")
	tty.Expect("wait1ing")
	tty.Type("\x1a")
	tty.Expect("Stopped")
	tty.Type("fg\r")
	tty.Expect("go1ing")
	tty.Type("\x03")
	tty.Expect("[sandbox]")
	tty.Type("exit 7\r")
	tty.Wait().Exits(7)
}

func TestColoursReachATerminalAndTheClipboardDoesNot(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	const script = `printf '\033[31mred\033[0m'; printf '\033]5'; sleep 0.1; printf '2;c;aGk=\a'
		printf '\033Ptmux;\033\033]52;c;aGk=\a\033\\ \302\23552;c;x\a \033]2;title\a\033[21t end' >&2`
	for _, flags := range [][]string{{"exec"}, {"exec", "--no-tty"}} {
		shown := u.OnTerminal(u.Command(append(flags, "sh", "-c", script)...)).Wait().OK().Stdout
		harness.Has(t, shown, "\x1b[31mred\x1b[0m", " end")
		harness.Lacks(t, shown, "\x1b]", "\x1bP", "\u009d", "aGk=", "[21t")
	}
	harness.Has(t, u.Run("exec", "sh", "-c", script).OK().Stdout, clipboard)
}

func TestTheTerminalIsAlwaysRestored(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.User, *harness.Terminal){
		"exit":       func(_ *harness.User, tty *harness.Terminal) { tty.Type("\r") },
		"SIGTERM":    func(_ *harness.User, tty *harness.Terminal) { _ = tty.Cmd.Process.Signal(syscall.SIGTERM) },
		"escape key": func(_ *harness.User, tty *harness.Terminal) { tty.Type("\x1d\x1d\x1d") },
		"container killed": func(u *harness.User, _ *harness.Terminal) {
			_ = machine.Client("kill", u.Session().Container.ID).Run()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := harness.New(t)
			tty := u.OnTerminal(u.Command("exec", "sh", "-c", `printf '\033[?1049h\033[?25l\033[?1000hready'; read x`))
			tty.Expect("ready")
			during := mode(t, tty)
			end(u, tty)
			_, after, _ := strings.Cut(tty.Wait().Stdout, "ready")
			harness.Has(t, after, "\x1b[?1049l", "\x1b[?25h", "\x1b[?1000l")
			fresh := u.OnTerminal(u.Command("version"))
			fresh.Wait()
			if cooked := mode(t, fresh); during == cooked || mode(t, tty) != cooked {
				t.Errorf("the mode was %v, then %v, and is %v", cooked, during, mode(t, tty))
			}
		})
	}
}

func mode(t *testing.T, tty *harness.Terminal) term.State {
	t.Helper()
	state, err := term.SaveState(tty.PTY.Fd())
	must.Succeed(t, err)
	return *state
}

func TestAQuestionInAShellIsLegibleAndItsAnswerIsNotTyped(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	// The host is refused, so its name is never resolved.
	tty := u.OnTerminal(u.Command("exec", "sh", "-c", `printf '\033[8mhidden'; read x; curl -s http://asked.invalid; echo; read x; echo "got <$x>"`))
	tty.Expect("hidden")
	tty.Type("\r")
	tty.Expect("\x1b[m")
	tty.Expect("asked.invalid")
	tty.Expect("[n]o")
	tty.Type("n\r")
	tty.Expect("refused")
	tty.Type("mine\r")
	tty.Wait().OK().Says("got <mine>")
}
