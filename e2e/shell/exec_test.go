package shell_test

import (
	"bufio"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestExecPassesBytesAndTheExitCodeThrough(t *testing.T) {
	machine.NeedLimits(t)
	t.Parallel()
	u := harness.New(t)
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	input := clipboard + string(noise)
	r := u.Pipe(input, "exec", "-q", "sh", "-c", `cat; printf 'e\033\377' >&2; exit 42`).Exits(42)
	if r.Stdout != input || r.Stderr != "e\x1b\xff" {
		t.Errorf("%d of %d bytes on stdout, and on stderr %q", len(r.Stdout), len(input), r.Stderr)
	}
	u.Run("exec", "--", "no-such-program").Exits(127).Says("image host, profile untrusted", "no-such-program: command not found")
	u.Run("exec").Exits(2).Says("needs a command")
	u.Run("exec", "--new", "--resume", "latest", "true").Exits(2)
}

func TestExecAndShellContinueTheSessionUntilNew(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Run("exec", "sh", "-c", "echo work >made; echo home >~/kept").OK().Says("added    made")
	u.Pipe("cat made ~/kept; exit 3", "shell").Exits(3).Says("work\nhome\n")
	u.Run("exec", "--new", "cat", "made").Exits(1)
	if u.Exists("made") {
		t.Error("the real folder changed")
	}
}

// reading starts exec with a script, and returns when that has printed a line.
func reading(t *testing.T, u *harness.User, script string) (*harness.Process, *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	must.Succeed(t, err)
	t.Cleanup(func() { r.Close() })
	cmd := u.Command("exec", "bash", "-c", script)
	cmd.Stdout = w
	p := u.Start(cmd)
	w.Close()
	if _, err := bufio.NewReader(r).ReadString('\n'); err != nil {
		t.Fatal(p.Wait())
	}
	return p, r
}

func TestExecForwardsSignals(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p, _ := reading(t, u, `trap 'touch int; exit 2' INT; trap 'touch term; exit 15' TERM; sleep 600 & echo ready; wait`)
		_ = p.Process.Signal(s)
		p.Wait().Exits(int(s)).Says("added    int")
	}
}

func TestTheThirdInterruptKills(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	p, _ := reading(t, u, `trap 'echo caught $((++n))' INT; sleep 600 & echo ready; while :; do wait; done`)
	for _, caught := range []string{"caught 1", "caught 2"} {
		_ = p.Process.Signal(os.Interrupt)
		u.AwaitPrinted(caught)
	}
	_ = p.Process.Signal(os.Interrupt)
	p.Wait().Exits(130)
}

func TestExecEndsWhenItsOutputDoes(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	p, output := reading(t, u, "touch made; yes")
	output.Close()
	p.Wait().Exits(128 + int(syscall.SIGPIPE)).Says("added    made")

	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	must.Succeed(t, err)
	defer full.Close()
	cmd := u.Command("exec", "echo", "lost")
	cmd.Stdout = full
	u.Start(cmd).Wait().Exits(1).Says("no space left")
}
