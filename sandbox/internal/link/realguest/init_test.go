package realguest_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/tools"
)

func TestTheGuestRunsOnlyAsInit(t *testing.T) {
	guest := guestCommand(os.Getenv(guestVariable))
	out, err := exec.Command(guest[0], guest[1:]...).CombinedOutput()
	harness.Has(t, string(out), "first process of a container")
	if err == nil {
		t.Error("it succeeded")
	}
}

func TestTheGuestExitsWithTheStream(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	b.run("sleep 600 &")
	b.Close()
	wait.Until(t, "the container is gone", func() bool { return machine.Client("inspect", b.container.ID()).Run() != nil })
}

func TestOrphansAreReapedAndNoStatusIsLost(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			for range 10 {
				result, err := b.Call(t.Context(), "id", tools.RunShellCommand{Command: fmt.Sprintf("(exit 99 &) ; (true &) ; exit %d", i)})
				if err != nil || result.ExitCode == nil || *result.ExitCode != i {
					t.Errorf("exit %d gave %+v, %v", i, result, err)
				}
			}
		})
	}
	callers.Wait()
	wait.Until(t, "no zombie is left", func() bool { return b.run("cat /proc/[0-9]*/stat 2>&- | grep -c ') Z '") == "Stdout:\n0\nExit code: 1" })
}

func TestChildrenCannotDisturbTheGuest(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	b.confined()
	harness.Has(t, b.run(`for s in $(seq 64); do kill -$s 1; done; echo sent`), "sent")
	b.run("kill -9 -1")
	b.run("kill -STOP -1; kill -9 0")
	for _, file := range []string{"fd/0", "environ", "mem"} {
		harness.Has(t, b.run("true </proc/1/"+file), "Permission denied")
		harness.Has(t, b.run("true </proc/$$/"+file), "Exit code: 0")
	}
	// What the guest does to protect itself must not be inherited.
	// Signals 32 to 34 are libc's, and Go leaves them as the engine's daemon got them: ignored, if make started it.
	var blocked, ignored uint64
	masks := b.run("exec grep -E 'Sig(Blk|Ign)' /proc/self/status")
	const libcSignals = 0b111 << 31
	_, err := fmt.Sscanf(masks, "Stdout:\nSigBlk: %x\nSigIgn: %x", &blocked, &ignored)
	if err != nil || blocked != 0 || ignored&^libcSignals != 0 {
		t.Errorf("%v: %s", err, masks)
	}
	harness.Has(t, b.run("yes | head -1; sh -c 'kill $$'; echo status $?"), "status 143")
	harness.Has(t, b.run("ls /proc/self/fd | xargs"), "\n0 1 2 3\n")
}

func TestTheGuestOutlivesMemoryHogs(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	b.confined()
	harness.Lacks(t, b.run("head -c 1000000 /dev/zero | tail | wc -c"), "limit")
	harness.Has(t, b.run("tail /dev/zero"), "memory limit of 128 MiB", "Exit code: 137")
	// Each of these is smaller than the guest, which the kernel would otherwise choose first.
	b.call(tools.RunShellCommand{Command: `mkfifo unread; for i in $(seq 60); do dd if=/dev/zero bs=3M 1<>unread & done; wait`, IsBackground: true})
	wait.Until(t, "the limit is named", func() bool { return strings.Contains(b.call(tools.ReadJob{ID: 1}), "memory limit") })
	b.call(tools.StopJob{ID: 1})
	harness.Has(t, b.run("echo alive"), "alive\nExit code: 0")
}

func TestTheGuestOutlivesForkBombs(t *testing.T) {
	t.Parallel()
	b := start(t, options{})
	b.confined()
	harness.Has(t, b.run("test $(ls /proc/1/task | wc -l) -ge 15 && echo threads in reserve"), "in reserve")
	b.call(tools.RunShellCommand{Command: "sleep 600", IsBackground: true})
	for _, bomb := range []string{
		`f() { sleep 600 & f & wait; }; f`,
		`(while :; do sleep 600 & done) 2>&-; (while :; do sleep 600 & done); sleep 600`,
		`echo 'setsid sh bomb & setsid sh bomb & exec sleep 600' >bomb; setsid sh bomb >&- 2>&- & sleep 1`,
	} {
		// Tools that work side by side make the runtime want threads while none can be had.
		done := make(chan struct{})
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() {
				for b.Err() == nil {
					select {
					case <-done:
						return
					default:
						_, _ = b.Call(t.Context(), "id", tools.GrepSearch{Pattern: "x", Path: "/bin"})
					}
				}
			})
		}
		said := b.run(bomb)
		wait.Until(t, "the bomb is gone", func() bool {
			result := b.run("ps | grep -c 'sleep 60[0]'")
			said += result
			return result == "Stdout:\n1\nExit code: 0"
		})
		close(done)
		readers.Wait()
		harness.Has(t, said, "process limit of 128")
	}
	harness.Has(t, b.call(tools.ListJobs{}), "Job 1 is running")
}
