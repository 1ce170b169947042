package realguest_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) await(t testing.TB, text string) {
	wait.Until(t, text+" is shown", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return strings.Contains(s.text.String(), text)
	})
}

func (b *box) exec(cmd wire.Command, want int) {
	b.t.Helper()
	if status, err := b.Exec(b.t.Context(), cmd); status != want || err != nil {
		b.t.Errorf("%q gave %d, %v; want %d", cmd.Argv, status, err, want)
	}
}

func sh(script string) []string { return []string{"sh", "-c", script} }

func (b *box) roundTrip() {
	sent := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	var got bytes.Buffer
	b.exec(wire.Command{Argv: []string{"cat"}, Stdin: bytes.NewReader(sent), Stdout: &got}, 0)
	if !bytes.Equal(got.Bytes(), sent) {
		b.t.Errorf("got %d of %d bytes back, or others", got.Len(), len(sent))
	}
}

func (b *box) useTerminal() {
	keys, keyboard := io.Pipe()
	defer keyboard.Close()
	sizes, shown := make(chan wire.Size), &screen{}
	go func() {
		_, _ = io.WriteString(keyboard, "stty size\n")
		shown.await(b.t, "24 80")
		sizes <- wire.Size{Columns: 132, Rows: 50}
		_, _ = io.WriteString(keyboard, "until stty size | grep 132; do sleep 0.1; done\n")
		shown.await(b.t, "50 132")
		_, _ = io.WriteString(keyboard, "exit 5\n")
	}()
	terminal := &wire.Terminal{Size: wire.Size{Columns: 80, Rows: 24}, Resize: sizes}
	b.exec(wire.Command{Argv: []string{"sh"}, Stdin: keys, Stdout: shown, Terminal: terminal}, 5)
}

func TestExec(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	b.roundTrip()
	b.useTerminal()

	var out strings.Builder
	b.exec(wire.Command{Argv: []string{"echo", "caf\xe9"}, Stdout: &out}, 0)
	b.exec(wire.Command{Argv: sh("echo $X $PWD; sleep 600 &"), Env: []string{"X=1"}, Dir: "/tmp", Stdout: &out}, 0)
	b.exec(wire.Command{Argv: []string{"nothing"}, Stderr: &out}, 127)
	b.exec(wire.Command{Argv: []string{"/work"}, Stderr: &out}, 126)
	harness.Has(t, out.String(), "caf\xe9\n1 /tmp\n", "nothing: command not found", "/work: permission denied")

	nobody, output := io.Pipe()
	nobody.Close()
	b.exec(wire.Command{Argv: []string{"yes"}, Stdout: output}, 128+int(syscall.SIGPIPE))
}

func TestSignalsOvertakeUnreadInput(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	signals, shown := make(chan syscall.Signal), &screen{}
	go func() { shown.await(t, "ready"); signals <- syscall.SIGUSR1 }()
	endless := rand.NewChaCha8([32]byte{})
	b.exec(wire.Command{Argv: sh("trap 'exit 9' USR1; sleep 600 & echo ready; wait"), Stdin: endless, Stdout: shown, Signals: signals}, 9)

	ctx, cancel := context.WithCancel(t.Context())
	go func() { shown.await(t, "again"); cancel() }()
	if _, err := b.Exec(ctx, wire.Command{Argv: sh("sleep 601 & echo again; wait"), Stdin: endless, Stdout: shown}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	wait.Until(t, "the group is gone", func() bool { return !strings.Contains(b.run("ps"), "sleep 601") })
}

func TestUnderGVisor(t *testing.T) {
	t.Parallel()
	machine.NeedGVisor(t)
	b := start(t, options{runtime: "runsc", proxy: shout})
	harness.Has(t, b.run("dmesg"), "gVisor")
	b.roundTrip()
	b.useTerminal()
	harness.Has(t, b.run("echo hello | nc 127.0.0.1 ${HTTP_PROXY##*:}"), "HELLO")
	harness.Has(t, b.call(tools.RunShellCommand{Command: "echo so far; sleep 600", TimeoutSeconds: 2}), "so far", "timed out")
	harness.Has(t, b.run("kill 1; sleep 600 & echo up"), "up", "job 1")
	if err := b.KillAll(t.Context()); err != nil {
		t.Fatal(err)
	}
	harness.Lacks(t, b.run("ps"), "sleep")
}
