package running_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestACommandJoinsARunningContainer(t *testing.T) {
	u := newUser(t)
	holder := hold(u)
	joined := func(script string) []string { return []string{"exec", "--resume", "dev", "--", "sh", "-c", script} }

	u.Run(joined("cat made.txt; echo oops >&2; exit 7")...).Exits(7).Says("work", "oops", "joined session dev")
	input := strings.Repeat("\xff\x00 bytes\n", 100_000)
	if got := u.Pipe(input, joined("cat")...).OK().Stdout; got != input {
		t.Errorf("%d bytes went in, and %d others came out", len(input), len(got))
	}
	socket := u.Store().Paths(u.Session().ID).Socket()
	if info, err := os.Stat(socket); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is not the user's alone: %v, %v", info, err)
	}
	u.Run(joined("test -e " + socket)...).Exits(1)
	u.Run("exec", "--resume", "dev", "--profile", "trusted", "-e", "A=b", "--", "true").Exits(2).Says("--env and --profile", "sandbox stop dev")
	u.Run("exec", "--name", "DEV", "--", "true").Exits(2).Says("is taken", "--resume DEV")

	// The signal passes the input that the command does not read.
	cmd := u.Command(joined("trap 'exit 9' TERM; echo tr''apped; while :; do sleep 0.05; done")...)
	cmd.Stdin = strings.NewReader(strings.Repeat(input, 8))
	signalled := u.Start(cmd)
	u.AwaitPrinted("trapped")
	_ = signalled.Process.Signal(syscall.SIGTERM)
	signalled.Wait().Exits(9)

	killed := u.Start(u.Command(joined("echo $$ > /tmp/pid; echo sle''eping; exec sleep 600")...))
	u.AwaitPrinted("sleeping")
	killed.Kill()
	u.Run(joined("while kill -0 $(cat /tmp/pid); do sleep 0.05; done")...).OK()

	term := u.OnTerminal(u.Command("shell", "--resume", "dev"))
	term.Expect("[sandbox]")
	must.Succeed(t, pty.Setsize(term.PTY, &pty.Winsize{Cols: 77, Rows: 33}))
	term.Type("until stty size | grep -w 77; do sleep 0.05; done\r")
	term.Expect("33 77")
	if rows := list(u); len(rows) != 1 || rows[0].Name != "dev" || rows[0].LatestCommand != "shell" {
		t.Errorf("ls gives %+v", rows)
	}

	u.Run("stop", "dev").OK().Says("Stopped session dev")
	term.Wait().Exits(1).Says("session dev is ending")
	holder.Wait().Exits(130).Omits("oops")
	u.Run("wait", "dev").Exits(130)
	u.Run("diff", "dev").OK().Says("+work")
	u.AwaitNoContainer("status=running")
}

func TestADeadSessionsSocketInADeepFolder(t *testing.T) {
	u := newUser(t)
	state := filepath.Join(u.Root, strings.Repeat("deep", 30))
	u.Setenv("XDG_STATE_HOME=" + state)
	cmd := u.Command("exec", "--name", "dev", "--", "sh", "-c", untilReleased)
	holder := u.OnTerminal(cmd)
	holder.Expect("begun")
	u.Run("exec", "--resume", "dev", "--", "cat", "made.txt").OK().Says("joined", "work")
	_ = cmd.Process.Kill()
	holder.Wait()
	if left, _ := filepath.Glob(filepath.Join(state, "sandbox", "sessions", "*", "socket")); len(left) != 1 {
		t.Fatalf("the dead session has left the sockets %q", left)
	}

	u.Run("allow", "example.invalid", "dev").Exits(1).Says("session dev is not running")
	u.Run("stop", "dev").OK().Says("was not running")
	u.Run("wait", "dev").Exits(130).Says("its process was killed")
	u.Run("attach", "dev").Exits(130).Says("made.txt")
	u.Run("exec", "--resume", "dev", "--", "sh", "-c", "cat made.txt; exit 6").Exits(6).Says("work").Omits("joined", "cannot reach")
	u.Run("wait", "dev").Exits(6)
}

// localServer returns a server of the test's own, as a host to allow and as a command that fetches from it.
func localServer(u *harness.User) (host, fetch string) {
	site := u.Serve(harness.Answer("served"))
	return site.Host, "curl -fsS " + site.URL
}

func TestAllowOpensAHostToARunningSession(t *testing.T) {
	u := newUser(t)
	host, fetch := localServer(u)
	u.Run("allow", host).Exits(1).Says("no session is running")
	holder := hold(u)
	u.Run("exec", "--resume", "dev", "--", "sh", "-c", fetch).Says("refused: " + host).Omits("served")
	u.Run("allow", "*").Exits(2)
	u.Run("allow", host).OK()
	u.Run("exec", "--resume", "dev", "--", "sh", "-c", fetch).OK().Says("served")

	u.Profile("offline", "extends: untrusted\nnetwork: {mode: none}\n")
	offline := u.OnTerminal(u.Command("exec", "--name", "offline", "--profile", "offline", "--", "sh", "-c", untilReleased))
	offline.Expect("begun")
	u.Run("allow", host).Exits(2).Says("2 sessions are running")
	u.Run("allow", host, "offline").Exits(2).Says("no network")
	u.Run("stop", "dev", "offline").OK()
	holder.Wait().Says(host + " is allowed")
	offline.Wait()
}

func TestStopEndsAnInteractiveSession(t *testing.T) {
	for _, kind := range []string{"xterm-256color", "dumb"} {
		t.Run(kind, func(t *testing.T) {
			u := newUser(t)
			u.Model()
			u.Setenv("TERM=" + kind)
			term := u.OnTerminal(u.Command("--name", "chat"))
			term.Expect("The agent works on")
			u.Run("exec", "--resume", "chat", "--", "sh", "-c", "echo work > made.txt").OK().Says("joined")
			u.Run("stop", "chat").OK()
			term.Wait().Exits(130)
			u.Run("diff", "chat").OK().Says("+work")
		})
	}
}

func TestAVetCanBeStoppedButNeitherJoinedNorAllowedAHost(t *testing.T) {
	u := newUser(t)
	vet := u.Start(u.Command("vet", "--", untilReleased))
	u.AwaitPrinted("begun")
	id := u.Session().ID
	u.Run("allow", "example.invalid", id).Exits(2).Says("forwards only downloads")
	u.Run("exec", "--resume", id, "--", "true").Exits(2).Says("cannot be joined")
	u.Run("stop", id).OK()
	vet.Wait().Exits(130)
	u.Run("wait", id).Exits(130).Omits("--resume")
}
