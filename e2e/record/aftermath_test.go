package record_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/redact"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestCommitsOfEarlierStepsOutlastKill9(t *testing.T) {
	u := newUser(t)
	u.Write("a.txt", "old\n")
	u.InitRepository()
	// Progress is saved at most once a second.
	u.Model(fakemodel.Shell("echo new > a.txt; git -c user.name=a -c user.email=a@example.com commit -qam Mend; sleep 1"),
		fakemodel.Shell("echo up-$((1+1)); sleep 600"))
	p := u.Start(u.Command("run", "-y", "task"))
	u.AwaitPrinted("up-2")
	p.Kill()
	offline(u)
	u.Run("apply", "--branch", "work").OK()
	if got := u.Git("log", "-1", "--format=%s", "work"); got != "Mend" {
		t.Errorf("the branch ends at %q", got)
	}
}

// A second Ctrl-C ends the process between the container's end and the listing of the changes.
func TestCrashWhileClosingHidesNoChange(t *testing.T) {
	u := newUser(t)
	u.Run("exec", "--", "touch", "made").OK()
	record, err := u.Store().Open(u.Session().ID, redact.Secrets{})
	must.Succeed(t, err)
	err = record.Update(func(meta *session.Meta) { meta.Status, meta.Changes, meta.Pending = session.Running, nil, false })
	must.Succeed(t, errors.Join(err, record.Close()))
	if rows := list(u); rows[0].Status != "interrupted" || rows[0].Pending != 1 {
		t.Errorf("ls gives %+v", rows)
	}
}

func TestInspectNamesAppliedFiles(t *testing.T) {
	u := newUser(t)
	u.Model(fakemodel.Shell("echo x > made"), fakemodel.Say("done"))
	u.Run("run", "-y", "--apply", "task").OK()
	u.Run("inspect").OK().Says("added      made (applied)").Omits("pending")

	u.Run("exec", "--", "touch", "first", "second").OK()
	u.Run("apply", "--", "first").OK()
	u.Run("inspect").OK().Says("first (applied)", "second").Omits("second (applied)")
}

func TestListNamesCommitsUntilTheyComeBack(t *testing.T) {
	for _, profile := range []string{"untrusted", "standard"} {
		t.Run(profile, func(t *testing.T) {
			u := newUser(t)
			u.InitRepository()
			u.Run("exec", "--profile", profile, "--", "git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "More").OK()
			u.Run("ls").OK().Says("  commits  ")
			u.Run("apply", "--branch", "work").OK()
			u.Run("ls").OK().Omits("  commits  ")
		})
	}
}

func TestAnEmptyIDIsNotTheLatestSession(t *testing.T) {
	u := newUser(t)
	u.Run("exec", "--", "touch", "made").OK()
	for _, command := range []string{"discard", "apply", "diff", "logs", "inspect", "--resume"} {
		u.Run(command, "").Exits(2).Says("is empty")
	}
	u.Run("diff", "--stat").OK().Says("made")
}

func TestADummyKeyInTheFoldersPathLosesNoSession(t *testing.T) {
	u := newUser(t)
	u.Setenv("OPENAI_API_KEY=lm-studio")
	u.Write("lm-studio/a.txt", "")
	u.Run("exec", "-C", "lm-studio", "--", "touch", "made").OK()
	u.Run("diff", "-C", "lm-studio", "--stat").OK().Says("made")
}

func TestDamagedFactsLeaveTheTimeline(t *testing.T) {
	u := newUser(t)
	u.Run("exec", "--", "echo", "printed").OK()
	id := u.Session().ID
	u.Write(u.Store().Paths(id).Dir+"/session.json", "")
	u.Run("logs", id).OK().Says("is damaged", "printed")
	u.Run("logs").Exits(1).Says("is damaged", "sandbox logs "+id)
	u.Write(u.Store().Paths(id).Dir+"/session.json", `{"format":99}`)
	u.Run("logs").Exits(1).Says("format version 99", "Upgrade")

	u.Run("exec", "--", "true").OK()
	reader, writer, err := os.Pipe()
	must.Succeed(t, err)
	must.Succeed(t, reader.Close())
	defer writer.Close()
	cmd := u.Command("logs")
	cmd.Stdout = writer
	u.Start(cmd).Wait().Exits(141).Omits("pipe")
}

func TestResumingDoesNotMakeAProfileTheUsersChoice(t *testing.T) {
	u := newUser(t)
	u.Model().Otherwise(func(fakemodel.Request) fakemodel.Step { return fakemodel.Say("done") })
	u.Run("trust").OK()
	u.Run("run", "task").OK().Says("profile standard")
	u.Run("profile", "use", "readonly").OK()
	u.Run("run", "--resume", "latest", "task").OK().Says("profile standard")
	u.Run("trust", "--revoke").OK()
	u.Run("run", "--resume", "latest", "task").OK().Says("not trusted").Omits("profile standard")
}

func TestResumedModelHearsOfADiscard(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Shell("touch made"), fakemodel.Say("done"), fakemodel.Say("done"))
	u.Run("run", "-y", "task").OK()
	u.Run("discard").OK()
	u.Run("run", "--resume", "latest", "go on").OK()
	if got := model.Requests()[2].Last().Text(); !strings.Contains(got, "discarded") || u.Session().Discarded {
		t.Errorf("the model was told %q, and the session is discarded: %t", got, u.Session().Discarded)
	}
}

func TestOutOfMemoryIsOnTheTimeline(t *testing.T) {
	machine.NeedLimits(t)
	u := newUser(t)
	u.Profile("small", "extends: untrusted\nlimits: {memory: 128m}\n")
	u.Run("exec", "--profile", "small", "--", "true").OK()
	if seen := u.Session().Container.Enforced.Memory; seen != 128<<20 {
		t.Fatalf("the container sees a memory limit of %d", seen)
	}
	u.Run("logs", "--kind", "container").OK().Omits("out of memory")
	u.Run("exec", "--profile", "small", "--", "sh", "-c", "head -c 400000000 /dev/zero | tail").Exits(137)
	u.Run("logs", "--kind", "container").OK().Says("out of memory")
}
