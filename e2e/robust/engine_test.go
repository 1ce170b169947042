package robust_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

// withOwnEngine runs a test for an engine that shuts down, and for one that crashes.
func withOwnEngine(t *testing.T, test func(t *testing.T, u *harness.User, d *daemon, signal string)) {
	t.Parallel()
	for _, signal := range []string{"TERM", "KILL"} {
		t.Run(signal, func(t *testing.T) {
			t.Parallel()
			u, d := harness.New(t), newDaemon(t)
			u.Setenv("SANDBOX_ENGINE=docker", "DOCKER_HOST="+d.host())
			test(t, u, d, signal)
			wait.Until(t, "no container runs", func() bool { return len(d.running()) == 0 })
		})
	}
}

// after is a step that the model takes once ready is closed.
func after(t *testing.T, ready <-chan struct{}, step fakemodel.Step) fakemodel.Step {
	return fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
		select {
		case <-ready:
		case <-t.Context().Done():
		}
		return step
	})
}

func TestASessionGoesOnAfterTheEngineRestarts(t *testing.T) {
	withOwnEngine(t, func(t *testing.T, u *harness.User, d *daemon, signal string) {
		back := make(chan struct{})
		model := u.Model(fakemodel.Shell(waiting), after(t, back, fakemodel.Shell("cat note")), fakemodel.Say("finished"))
		p := u.Start(u.Command("run", "--yes", "task"))
		u.AwaitPrinted(waitingSign)
		d.stop(signal)
		d.start()
		close(back)
		p.Wait().OK().Says("the container ended", "starting a new one", "finished")
		harness.Has(t, model.Requests()[1].Results()[0].Error, "may not have finished")
		harness.Has(t, lastResult(model), "kept", "a new one has started")
		keepsNote(u)
	})
}

func TestASessionWaitsOnDiskForAnEngineThatStaysAway(t *testing.T) {
	withOwnEngine(t, func(t *testing.T, u *harness.User, d *daemon, signal string) {
		gone := make(chan struct{})
		u.Model(fakemodel.Shell(waiting), after(t, gone, fakemodel.Shell("cat note")))
		p := u.Start(u.Command("run", "--yes", "task"))
		u.AwaitPrinted(waitingSign)
		wait.Until(t, "the command is seen", d.commandRuns)
		d.stop(signal)
		close(gone)
		p.Wait().Exits(125).Says("Check that the engine is running", "--resume")
		wait.Until(t, "the command has ended without the engine's help", func() bool { return !d.commandRuns() })
		u.Run("diff").OK().Says("+kept")

		model := u.Model(fakemodel.Shell("cat note"), fakemodel.Say("finished"))
		u.Run("run", "--yes", "--resume", "latest", "go on").Exits(125).Says("docker.sock")
		d.start()
		u.Run("run", "--yes", "--resume", "latest", "go on").OK().Says("finished")
		harness.Has(t, lastResult(model), "kept")
		keepsNote(u)
	})
}

func TestExecSaysPlainlyThatTheEngineStopped(t *testing.T) {
	t.Parallel()
	u, d := harness.New(t), newDaemon(t)
	u.Setenv("SANDBOX_ENGINE=docker", "DOCKER_HOST="+d.host())
	p := u.Start(u.Command("exec", "--", "sh", "-c", waiting))
	u.AwaitPrinted(waitingSign)
	d.stop("KILL")
	p.Wait().Exits(1).Says("docker has stopped", "Start it again").Omits("http:", "error during connect", "Cannot connect")
	u.Run("diff").OK().Says("+kept")
}

// killContainer has the engine kill the user's one container.
func killContainer(u *harness.User) {
	u.T.Helper()
	ids := u.Containers("status=running")
	if len(ids) != 1 {
		u.T.Fatalf("want one container, got %q", ids)
	}
	if out, err := machine.Client("kill", ids[0]).CombinedOutput(); err != nil {
		u.T.Fatalf("docker kill: %v: %s", err, out)
	}
}

func TestAKilledContainerLosesNoChangeAndNoCommit(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.InitRepository()
	model := u.Model(
		fakemodel.Shell("git -c user.name=A -c user.email=a@example.com commit --allow-empty -m 'Made inside'; "+waiting),
		fakemodel.Shell("cat note; git log --oneline"), fakemodel.Say("finished"))
	p := u.Start(u.Command("run", "--yes", "task"))
	u.AwaitPrinted(waitingSign)
	killContainer(u)
	p.Wait().OK().Says("status 137", "starting a new one")
	harness.Has(t, lastResult(model), "kept", "Made inside")
	keepsNote(u)
}

func TestExecSaysThatItsContainerWasKilled(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	term := u.OnTerminal(u.Command("exec", "--", "sh", "-c", waiting))
	term.Expect(waitingSign)
	killContainer(u)
	term.Wait().Exits(1).Says("the container ended unexpectedly", "status 137")
	u.Run("exec", "--", "cat", "note").OK().Says("kept")
	keepsNote(u)
}
