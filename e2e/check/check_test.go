// Package check_test tries --check of `run` and `apply` through the real binary.
package check_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/tools"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	// install stands for a package manager, which installs what the lock file says.
	install = "mkdir -p node_modules/dep && cp package-lock.json node_modules/dep/expected"
	// test passes if the project's answer is the one that its dependency expects.
	test = "cat answer; cmp -s answer node_modules/dep/expected"
)

// newProject returns a user whose project fails its test until the answer is 42.
func newProject(t *testing.T) *harness.User {
	t.Parallel()
	u := harness.New(t)
	u.Write("package.json", "{}\n")
	u.Write("package-lock.json", "42\n")
	u.Write("answer", "1\n")
	u.Write("node_modules/dep/expected", "42\n")
	return u
}

func verdictOf(t *testing.T, r harness.Result) session.Check {
	t.Helper()
	var outcome struct{ Check session.Check }
	if err := json.Unmarshal([]byte(r.Stdout), &outcome); err != nil {
		t.Fatalf("%v: %s", err, r)
	}
	return outcome.Check
}

func TestEditingNodeModulesDoesNotFakeAPass(t *testing.T) {
	u := newProject(t)
	u.Run("setup", "--", install).OK()
	done := fakemodel.Say("The tests pass.")
	model := u.Model(fakemodel.Shell("echo 7 | tee answer > node_modules/dep/expected; "+test+" && echo green"), done, done, done, done)
	result := u.Run("run", "--yes", "--apply", "--check", test, "-o", "json", "fix it").Exits(5).Says(`"type":"check_failed"`)
	if got := model.Requests()[1].Results()[0].Output; !strings.Contains(got, "green") {
		t.Fatalf("the test did not pass in the session itself: %q", got)
	}
	if verdict := verdictOf(t, result); verdict.Passed || verdict.Attempts != 4 || *verdict.ExitCode != 1 || verdict.Output != "7\n" {
		t.Errorf("verdict %+v", verdict)
	}
	if u.Read("answer") != "1\n" || len(model.Requests()) != 5 {
		t.Errorf("the answer is %q after %d requests", u.Read("answer"), len(model.Requests()))
	}
	u.Run("ls").OK().Says("CHECK", "1 file   failed")
	u.Run("logs", "--html", "-").OK().Says("<th>Check</th><td>failed: ")
	if ids, _ := u.Store().IDs(); len(ids) != 2 {
		t.Errorf("want the set-up's session and the task's, got %q", ids)
	}
	u.Run("apply").OK().Says("these changes failed their check")
}

func TestAFailureGoesBackToTheModel(t *testing.T) {
	u := newProject(t)
	model := u.Model(fakemodel.Shell("echo 41 > answer"), fakemodel.Say("Done."), fakemodel.Shell("echo 42 > answer"), fakemodel.Say("Mended."))
	u.Run("run", "--yes", "--apply", "--check", test+" && touch litter", "fix it").OK().Says("Mended.", "Check passed")
	history := model.Requests()[2].History
	if told := history[len(history)-1].Text(); !strings.Contains(told, "exited with status 1") || !strings.HasSuffix(told, "41\n") {
		t.Errorf("the model was told %q", told)
	}
	if u.Read("answer") != "42\n" || u.Exists("litter") || u.Session().Check.Verdict() != "passed" {
		t.Errorf("the answer is %q, and the verdict %+v", u.Read("answer"), u.Session().Check)
	}
}

func TestRepairsCountTowardTheLimitOfTurns(t *testing.T) {
	u := newProject(t)
	u.Model(fakemodel.Say("Done."), fakemodel.Say("Done."))
	result := u.Run("run", "--max-turns", "2", "--check", test, "-o", "json", "fix it").Exits(5)
	if verdict := verdictOf(t, result); verdict.Attempts != 2 {
		t.Errorf("verdict %+v", verdict)
	}
}

func TestAChangeAfterTheCheckIsCheckedToo(t *testing.T) {
	u := newProject(t)
	u.Write("../signals/keep", "")
	signals := u.Path("../signals")
	job := fmt.Sprintf("echo 42 > answer; until [ -e %s/started ]; do sleep 0.05; done; echo late > answer", signals)
	u.Model(fakemodel.Use(tools.RunShellCommand{Command: job, IsBackground: true}), fakemodel.Shell("until grep -q 42 answer; do sleep 0.05; done"), fakemodel.Say("Done."))
	check := fmt.Sprintf("echo checking; until [ -e %s/changed ]; do sleep 0.05; done; %s", signals, test)
	process := u.Start(u.Command("run", "--yes", "--apply", "--mount", signals, "--check", check, "fix it"))
	u.AwaitPrinted("checking\n")
	u.Write("../signals/started", "")
	wait.Until(t, "the job has changed the file", func() bool { return strings.Contains(u.Run("diff").Stdout, "+late") })
	u.Write("../signals/changed", "")
	process.Wait().Exits(5).Says("the check passed", "the check failed")
	if u.Read("answer") != "1\n" {
		t.Errorf("applied %q", u.Read("answer"))
	}
}

func TestAChangedLockFileIsInstalledFirst(t *testing.T) {
	u := newProject(t)
	// The set-up also writes the answer, which is no ignored file and so must not reach the check.
	u.Run("setup", "--", "grep -qv broken package-lock.json && "+install+" && cp package-lock.json answer").OK()
	u.Run("exec", "--", "sh", "-c", "echo broken > package-lock.json").OK()
	u.Run("apply", "--check", "true").Exits(5).Says("in the set-up before it")
	u.Run("exec", "--", "sh", "-c", "echo 43 > package-lock.json").OK()
	u.Run("ls").OK().Says("outdated")
	u.Run("apply", "--check", test).Exits(5)
	u.Run("exec", "--", "sh", "-c", "echo 43 > answer").OK()
	u.Run("apply", "--check", test).OK().Says("the changes include package-lock.json", "Applied 2 files")
	u.Run("exec", "--new", "--", "grep", "42", "node_modules/dep/expected").OK()
}

func TestApplyChecksExactlyWhatItWouldWrite(t *testing.T) {
	u := newProject(t)
	u.Write("list", "a\n\n\n\nb\n")
	u.Run("exec", "--", "sh", "-c", "sed -i s/a/A/ list; touch extra; rm answer").OK()
	u.Write("list", "a\n\n\n\nB\n")
	u.Run("apply", "--check", "true").Exits(1).Says("you have changed it")
	u.Run("apply", "--merge", "--check", "grep A list && grep B list && test ! -e extra && test ! -e answer", "--", "list", "answer").OK()
	u.Run("ls").OK().Says("passed (part)")
	u.Run("inspect").OK().Says("passed").Omits("Its output")
	u.Run("apply", "--check", "echo wrong | tr a-z A-Z; false").Exits(5)
	u.Run("inspect").OK().Says("Its output", "WRONG")
	if u.Read("list") != "A\n\n\n\nB\n" || u.Exists("extra") {
		t.Errorf("the list is %q", u.Read("list"))
	}
}

func TestTheCheckHasNoNetworkAndNoWritableMount(t *testing.T) {
	u := newProject(t)
	host := u.Serve(harness.Answer("")).Host
	u.Write("../shared/file", "")
	u.Profile("open", fmt.Sprintf("extends: untrusted\nnetwork: {allow: [%q]}\nmounts: [%q]\n", host, u.Path("../shared")+":/shared:rw"))
	probe := "curl -fs http://" + host + " && echo reached-$((1+1)); test -e /shared/file && echo mounted-$((1+1)); true"
	u.Run("exec", "--profile", "open", "--", "sh", "-c", probe+"; touch new").OK().Says("reached-2", "mounted-2")
	u.Run("apply", "--check", probe).OK().Omits("reached-2", "mounted-2")
}

func TestTheCheckGetsNoSavedWayOutAndNoOtherViewOfAWritableMount(t *testing.T) {
	u := newProject(t)
	port := u.Serve(harness.Answer("")).Port
	u.Write("../shared/file", "")
	u.Write("../data/file", "")
	probe := fmt.Sprintf("curl -fs http://%s:%s && echo host-$((1+1)); curl -fs http://localhost:%[2]s && echo port-$((1+1)); "+
		"test -e /view/file && echo view-$((1+1)); test -e /data/file && echo data-$((1+1))", hostrule.Loopback, port)
	u.Run("exec", "--save", "--allow-host", hostrule.Loopback+":"+port, "--forward", port,
		"--mount", "../shared:/shared:rw", "--mount", "../shared:/view", "--mount", "../data:/data",
		"--", "sh", "-c", "touch new; "+probe).OK().Says("host-2", "port-2", "view-2", "data-2")
	u.Run("apply", "--check", probe).OK().Says("data-2").Omits("host-2", "port-2", "view-2")
}

func TestTheCheckPublishesNoSavedPort(t *testing.T) {
	u := newProject(t)
	const published = "Port 3000 of the sandbox is at"
	u.Run("exec", "--save", "-p", "0:3000", "--", "true").OK()
	// The changed lock file brings the check's own set-up in too.
	u.Profile("installs", "extends: untrusted\nsetup: ['true']\n")
	u.Run("exec", "--profile", "installs", "--", "sh", "-c", "echo 43 > package-lock.json").OK().Says(published)
	u.Run("apply", "--check", "true").OK().Says("installed anew", "the check passed").Omits(published)
}

func TestTheCheckRunsAsTheSessionsUser(t *testing.T) {
	machine.NeedRoot(t, "the flag --user")
	u := newProject(t)
	const asUser = `test "$(id -u)" = 1234`
	u.Model(fakemodel.Shell("touch new"), fakemodel.Say("done"))
	u.Run("run", "--yes", "--user", "1234", "--check", asUser, "task").OK()
	u.Run("apply", "--check", asUser).Exits(5)
	u.Run("apply", "--check", asUser, "--user", "1234").OK()
}

func TestACheckThatHangsFailsAndOneThatIsKilledLeavesNothing(t *testing.T) {
	u := newProject(t)
	u.Profile("quick", "extends: untrusted\nlimits: {command_timeout: 1s}\n")
	u.Run("exec", "--profile", "quick", "--", "touch", "new").OK()
	u.Run("apply", "--check", "sleep 600").Exits(5).Says("command_timeout of 1s")

	u.Run("exec", "--", "touch", "other").OK()
	id := u.Session().ID
	process := u.Start(u.Command("apply", "--check", "echo waiting; sleep 600"))
	u.AwaitPrinted("waiting\n")
	process.Kill()
	u.AwaitNoContainer()
	u.Run("apply", "--check", "true").OK().Says("of session " + id)
	if ids, _ := u.Store().IDs(); len(ids) != 2 {
		t.Errorf("want the two commands' sessions, got %q", ids)
	}
}

func TestItIsRefusedInLive(t *testing.T) {
	u := newProject(t)
	u.Model()
	u.Run("run", "--profile", "standard", "--check", "true", "fix it").Exits(2).Says("changes your folder at once")
	u.Run("exec", "--profile", "standard", "--", "touch", "new").OK()
	u.Run("apply", "--check", "true").Exits(2).Says("changes your folder at once")
	u.Run("apply", "--check", "true", "--branch", "b").Exits(2)
}
