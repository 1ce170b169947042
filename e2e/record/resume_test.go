package record_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/tools"
)

func TestResumeAfterKill9BringsEverythingBack(t *testing.T) {
	u := newUser(t)
	u.Write(".gitignore", "build/\n")
	u.Profile("mine", "extends: untrusted\nenv: {set: {FLAVOUR: mine}}\n")
	u.Model(fakemodel.Use(tools.SaveMemory{Title: "Plan", Content: "Keep the API stable."}),
		fakemodel.Shell("echo home > ~/h; echo pending > p; mkdir build; echo built > build/o; echo up-$((1+1)); sleep 600"))
	p := u.Start(u.Command("run", "-y", "--profile", "mine", "--allow-host", "once.example.com", "the first task"))
	u.AwaitPrinted("up-2")
	p.Kill()
	id := u.Session().ID

	model := u.Model(fakemodel.Shell("echo $FLAVOUR $(cat ~/h p build/o)"), fakemodel.Say("done"))
	cmd := u.Command("run", "-y", "--resume", id[:6], "go on")
	cmd.Dir = u.Root
	u.Start(cmd).Wait().OK().Says("mine home pending built", "session "+id)
	first := model.Requests()[0]
	if !strings.Contains(first.System, "Keep the API stable.") || strings.Contains(first.System, "once.example.com") {
		t.Errorf("the system prompt is %s", first.System)
	}
	if first.History[0].Text() != "the first task" || !strings.Contains(first.History[4].Parts[0].Result.Error, "interrupted") {
		t.Errorf("the history is %+v", first.History)
	}
	u.Run("diff").OK().Says("+pending").Omits("built")
}

func TestResumeChecksTrustAgain(t *testing.T) {
	u := newUser(t)
	u.Model().Otherwise(func(fakemodel.Request) fakemodel.Step { return fakemodel.Say("done") })
	u.Run("trust").OK()
	u.Run("run", "task").OK().Says("profile standard")
	u.Run("run", "--resume", "latest", "task").OK().Says("profile standard")
	u.Run("trust", "--revoke").OK()
	u.Run("run", "--resume", "latest", "task").OK().Says("profile untrusted", "not trusted")
	u.Run("trust").OK()
	u.Run("run", "--resume", "latest", "task").OK().Says("profile untrusted")
}

func TestLooserProfileGetsAFreshHome(t *testing.T) {
	u := newUser(t)
	u.Run("exec", "--", "sh", "-c", "touch ~/trap").OK()
	look := []string{"--", "sh", "-c", "test -e ~/trap"}
	u.Run(append([]string{"exec", "--resume", "latest", "--allow-host", "example.com"}, look...)...).OK().Omits("emptied")
	u.Profile("roomy", "extends: untrusted\nlimits: {memory: 8g}\n")
	u.Run(append([]string{"exec", "--resume", "latest", "--profile", "roomy"}, look...)...).OK()
	u.Run(append([]string{"exec", "--resume", "latest", "--profile", "trusted"}, look...)...).Exits(1).Says("home folder was emptied")
}

// The kill comes after a seeded number of records and a seeded part of a step, so it lands in the start, in requests,
// in calls and in the closing, however fast the machine is. The fake server refuses any history with a gap.
func TestKilledAtAnyPoint(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 9))
	for _, records := range []int{0, 0, 1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 18, 20, 21, 22} {
		delay := time.Duration(random.IntN(3000)) * time.Microsecond
		if records < 4 {
			delay *= 30
		}
		t.Run(fmt.Sprint(records, "+", delay), func(t *testing.T) {
			u := newUser(t)
			u.Write("a.txt", "old\n")
			u.Model(
				fakemodel.Use(tools.Replace{Path: "a.txt", OldString: "old", NewString: "new"}, tools.ReadFile{Path: "a.txt"}, tools.Glob{Pattern: "*"}),
				fakemodel.Use(tools.SaveMemory{Title: "t", Content: "c"}),
				fakemodel.Shell("seq 3; echo more > b.txt"),
				fakemodel.Say("done")).Tolerate()
			p := u.Start(u.Command("run", "-y", "task"))
			for deadline := time.Now().Add(wait.Timeout); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
				if metas, _, _ := u.Store().List(); len(metas) > 0 && (len(u.Journal()) >= records || metas[0].Status != "running") {
					break
				}
			}
			time.Sleep(delay)
			p.Kill()
			// One that was created and never started runs nothing, and waits for the next start to reap it.
			u.AwaitNoContainer("status=running")

			u.Run("logs").OK()
			diff := u.Run("diff", u.Session().ID).OK()
			for _, e := range u.Journal() {
				if e.Tool != nil && e.Tool.Diff != "" {
					diff.Says("+new")
				}
			}
			u.Model(fakemodel.Shell("cat a.txt"), fakemodel.Say("resumed"))
			u.Run("run", "-y", "--resume", "latest", "go on").OK().Says("resumed")
			u.AwaitNoContainer()
			if got := u.Read("a.txt"); got != "old\n" {
				t.Errorf("the user's file holds %q", got)
			}
		})
	}
}

func TestTwentySessionsOnOneFolder(t *testing.T) {
	u := newUser(t)
	u.Write("shared", "base\n")
	u.InitRepository()
	u.Model().Otherwise(func(r fakemodel.Request) fakemodel.Step {
		if results := r.Results(); len(results) > 0 {
			return fakemodel.Say(results[0].Output)
		}
		return fakemodel.Shell("echo " + r.Last().Text() + " | tee -a shared ~/h > /tmp/t; cat shared ~/h /tmp/t | tr '\\n' ' '")
	})
	var running []*harness.Process
	for i := range 20 {
		running = append(running, u.Start(u.Command("run", "-y", fmt.Sprintf("n%02d", i))))
	}
	for i, p := range running {
		p.Wait().OK().Says(fmt.Sprintf("base n%02d n%02[1]d n%02[1]d ", i))
	}
	rows := list(u)
	for _, r := range rows {
		u.Run("diff", r.ID).OK().Says(" base\n+" + r.Task + "\n")
	}
	if len(rows) != 20 || u.Read("shared") != "base\n" {
		t.Errorf("%d sessions; the user's file holds %q", len(rows), u.Read("shared"))
	}
}

func TestFullDiskStopsTheTaskAndLosesNoChange(t *testing.T) {
	machine.NeedRoot(t, "a mount of the test's own")
	u := newUser(t)
	state := u.Home + "/.local/state"
	must.Succeed(t, os.MkdirAll(state, 0o755))
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", state).CombinedOutput(); err != nil {
		t.Fatalf("mount: %v: %s", err, out)
	}
	t.Cleanup(func() { _ = exec.Command("umount", "--lazy", state).Run() })
	fill := func() { _ = os.WriteFile(state+"/filler", make([]byte, 5<<20), 0o600) } // It is meant to fail.
	u.Model(fakemodel.Shell("echo kept > f"), fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
		fill()
		return fakemodel.Shell("touch unrecorded # " + strings.Repeat("x", 10_000))
	}))
	u.Run("run", "-y", "task").Exits(1).Says("The disk is full")
	fill()
	u.Run("run", "-y", "task").Exits(1).Says("The disk is full")
	must.Succeed(t, os.Remove(state+"/filler"))
	u.Run("diff").OK().Says("+kept").Omits("unrecorded")
	u.Model(fakemodel.Say("resumed"))
	u.Run("run", "--resume", "latest", "go on").OK().Says("resumed")
}
