package running_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

// inShell runs a line of sh on a terminal, with the binary as $SANDBOX.
func inShell(u *harness.User, line string) *harness.Terminal {
	cmd := u.Program("sh", "-c", line)
	cmd.Env = append(cmd.Env, "SANDBOX="+harness.Binary())
	return u.OnTerminal(cmd)
}

// closeTerminal closes the user's end, as a window does.
func closeTerminal(t *testing.T, term *harness.Terminal) {
	t.Helper()
	must.Succeed(t, term.PTY.Close())
}

func TestADetachedTaskOutlivesItsTerminalAndWaitsForAnswers(t *testing.T) {
	u := newUser(t)
	u.Model(fakemodel.Shell("echo one > one.txt"), fakemodel.Shell("touch two.txt"), fakemodel.Say("All done."))
	stopAtEnd(u, "task")
	starter := inShell(u, `"$SANDBOX" run --detach --name task "make files" && echo sta''rted && sleep 600`)
	starter.Expect("started")
	closeTerminal(t, starter)
	starter.Wait()

	wait.Until(t, "a question waits", func() bool { return u.Session().Question != "" })
	if r := list(u)[0]; r.Status != "running" || !r.Waiting || r.Question == "" {
		t.Errorf("ls gives %+v", r)
	}
	u.Run("ls").OK().Says("WAITING", "task")

	closed := u.OnTerminal(u.Command("attach", "task"))
	closed.Expect("[y]es")
	closeTerminal(t, closed)
	closed.Wait()
	left := u.OnTerminal(u.Command("attach"))
	left.Expect("[y]es")
	left.Type("\x03")
	left.Wait().OK().Says("Left session task")

	first, second := u.OnTerminal(u.Command("attach", "task")), u.OnTerminal(u.Command("attach", "task"))
	for _, term := range []*harness.Terminal{first, second} {
		term.Expect("echo one > one.txt")
		term.Expect("[y]es")
	}
	first.Type("y\r")
	second.Expect("answered in another terminal")
	second.Expect("touch two.txt")
	second.Expect("[y]es")
	second.Type("n not that one\r")
	first.Wait().OK().Says("All done.", "one.txt").Omits("a question waits")
	second.Wait().OK().Says("All done.")
	u.Run("wait", "task").OK()
	u.Run("diff", "task").OK().Says("+one").Omits("two.txt")
	if list(u)[0].Waiting {
		t.Error("ls still shows a question")
	}
}

func TestAllowAnswersTheQuestionOfADetachedTask(t *testing.T) {
	u := newUser(t)
	host, fetch := localServer(u)
	u.Model(fakemodel.Shell(fetch), fakemodel.Shell("true"))
	id := detach(u, "--yes", "--max-turns", "2", "fetch it")
	wait.Until(t, "a question waits", func() bool { return strings.Contains(u.Session().Question, host) })
	u.Run("allow", host, id).OK()
	u.Run("wait", id).Exits(4).Says("--max-turns", "--resume "+id)
	if !u.Printed("served") {
		t.Error("the connection that waited did not go on")
	}
}

func TestWaitNamesEachQuestionAndNeedsNoID(t *testing.T) {
	u := newUser(t)
	host, fetch := localServer(u)
	u.Model(fakemodel.Shell(fetch))
	detach(u, "--name", "task", "fetch it")
	waiter := u.OnTerminal(u.Command("wait"))
	waiter.Expect("A question waits for `sandbox attach task`: Run this command?")
	attached := u.OnTerminal(u.Command("attach"))
	attached.Expect("[y]es")
	attached.Type("y\r")
	waiter.Expect(host)

	u.Run("stop").OK().Says("Stopped session task")
	waiter.Wait().Exits(130)
	attached.Wait()
	u.Run("wait").Exits(130)
	u.Run("stop").Exits(1).Says("no session is running")
}

func TestADetachedTaskFailsToStartInTheForeground(t *testing.T) {
	u := newUser(t)
	u.Run("run", "--detach", "task").Exits(2).Says("no API key")
	u.Model()
	u.Run("run", "--detach", "-o", "json", "--profile", "nonesuch", "task").Exits(2).Says(`"type":"usage"`)
	if rows := list(u); len(rows) > 0 {
		t.Errorf("it has left %+v", rows)
	}
}

// processWith returns the id of the process whose last argument is this one.
func processWith(t *testing.T, argument string) int {
	t.Helper()
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // The pattern is valid.
	for _, file := range files {
		line, _ := os.ReadFile(file) // The process may have ended.
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if err == nil && strings.HasSuffix(string(line), "\x00"+argument+"\x00") {
			return pid
		}
	}
	t.Fatalf("no process has the argument %q", argument)
	return 0
}

func TestKillingADetachedTaskEndsItsContainer(t *testing.T) {
	u := newUser(t)
	u.Model(fakemodel.Shell(untilReleased))
	// Only this test's holder has this argument.
	task := "task in " + u.Root
	id := detach(u, "--yes", task)
	u.AwaitPrinted("begun")
	must.Succeed(t, syscall.Kill(processWith(t, task), syscall.SIGKILL))
	u.Run("wait", id).Exits(130)
	u.AwaitNoContainer("status=running")
	u.Run("diff", id).OK().Says("+work")
}

func TestClosingTheTerminalWindsATaskDown(t *testing.T) {
	u := newUser(t)
	u.Write("README.md", "A project.\n")
	u.InitRepository()
	u.Model(fakemodel.Shell("git -c user.name=A -c user.email=a@example.invalid commit --allow-empty -m Work; " + untilReleased))
	term := u.OnTerminal(u.Command("run", "--yes", "task"))
	term.Expect("│ ")
	u.AwaitPrinted("begun")
	closeTerminal(t, term)
	// A shell sends a hang-up of its own to the whole job. These arrive at every step of the winding down.
	wait.Until(t, "the session has ended", func() bool {
		_ = syscall.Kill(-term.Cmd.Process.Pid, syscall.SIGHUP)
		return u.Session().Status != session.Running
	})
	if code := term.Wait().Code; code != 130 {
		t.Errorf("the exit code is %d", code)
	}
	if meta := u.Session(); meta.Crashed || meta.Status != session.Interrupted || len(meta.Changes) != 1 || !meta.Commits {
		t.Errorf("the session was not closed properly: %+v", meta)
	}
	u.AwaitNoContainer("status=running")
}

func TestATaskUnderNohupFinishes(t *testing.T) {
	for name, stdin := range map[string]string{"stdin is the terminal": "", "stdin is empty": "</dev/null"} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.Model(fakemodel.Shell(untilReleased), fakemodel.Say("All done."))
			term := inShell(u, `exec nohup "$SANDBOX" run --yes --name task "work" >../log `+stdin)
			u.AwaitPrinted("begun")
			closeTerminal(t, term)
			_ = syscall.Kill(-term.Cmd.Process.Pid, syscall.SIGHUP)
			release(u, "task")
			term.Wait().OK()
			if log, _ := os.ReadFile(u.Root + "/log"); !strings.Contains(string(log), "All done.") {
				t.Errorf("the log has:\n%s", log)
			}
		})
	}
}

func TestADetachedTaskIsCheckedAndNotAppliedIfItFails(t *testing.T) {
	u := newUser(t)
	u.Model(fakemodel.Shell("touch made.txt"), fakemodel.Say("done"))
	id := detach(u, "--yes", "--apply", "--check", "test ! -e made.txt", "--max-turns", "2", "task")
	u.Run("wait", id).Exits(5).Says("the check failed")
	u.Run("attach", id).Exits(5).Says("Check failed: test ! -e made.txt")
	if u.Exists("made.txt") {
		t.Error("the changes were applied")
	}
}
