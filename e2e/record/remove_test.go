package record_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
)

func TestRemoveKeepsWhatIsRunningOrUnapplied(t *testing.T) {
	u := newUser(t)
	if len(list(u)) != 0 {
		t.Fatal("a new user has sessions")
	}
	u.Run("exec", "--", "sh", "-c", "mkdir -p ~/mod/a && touch ~/mod/a/f && chmod -R a-w ~/mod").OK()
	clean := u.Session().ID
	u.Run("exec", "--new", "--", "touch", "unapplied").OK()
	unapplied := u.Session().ID
	p := waiting(u, "touch unsaved")
	running := u.Session().ID

	if rows := list(u); len(rows) != 3 || rows[0] != (row{running, u.Workspace, "untrusted", "wait", rows[0].Started, "running", 1}) ||
		rows[1].Pending != 1 || rows[2].Status != "done" {
		t.Errorf("ls gives %+v", rows)
	}
	if len(list(u, "-C", u.Home)) != 0 || len(list(u, "-C", u.Home, "--all")) != 3 {
		t.Error("ls does not go by the folder")
	}
	u.Run("rm", "--force", running).Exits(1).Says("in use")
	u.Run("run", "--resume", running, "again").Exits(1).Says("in use")
	u.Run("rm", unapplied).Exits(1).Says("--force")
	u.Run("prune", "--older-than", "1d").OK().Says("Removed 0 sessions")
	u.Run("prune").OK().Says("Removed 1 session ", "Kept 1 session ")
	if u.Exists(u.Store().Paths(clean).Dir) {
		t.Error("the finished session is still there")
	}
	u.Run("prune", "--force").OK().Says("Removed 1 session ")
	if len(u.Containers()) == 0 {
		t.Error("the running session lost its container")
	}

	p.Kill()
	offline(u)
	if rows := list(u); len(rows) != 1 || rows[0].Status != "interrupted" || rows[0].Pending != 1 {
		t.Errorf("after the crash, ls gives %+v", rows)
	}
	u.Run("rm", running).Exits(1).Says("not applied")
	u.Run("rm", "--force", running[:5]).OK()
	if len(list(u)) != 0 {
		t.Error("a session is left")
	}
}

// plant creates a container for a session, and does not start it.
func plant(owner *harness.User, id string) {
	owner.T.Helper()
	out, err := machine.Client("create", "--label", engine.SessionLabel+"="+id,
		"--label", engine.StoreLabel+"="+owner.Store().Dir, harness.Busybox(owner.T), "true").CombinedOutput()
	if err != nil {
		owner.T.Fatalf("docker create: %v: %s", err, out)
	}
}

// A busy engine may finish a dead host's request after the resumed session has looked for leftovers.
func TestAContainerCreatedLateGoesWithTheResumedSession(t *testing.T) {
	u := newUser(t)
	waiting(u, "true").Kill()
	u.Model().Otherwise(func(fakemodel.Request) fakemodel.Step {
		plant(u, u.Session().ID)
		return fakemodel.Say("resumed")
	})
	u.Run("run", "--resume", "latest", "go on").OK()
	if left := u.Containers("status=created"); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestStrayContainersGoByLabelAndLock(t *testing.T) {
	const gone = "0123456789ab"
	u, stranger := newUser(t), harness.New(t)
	plant(stranger, gone)
	plant(u, gone)
	u.Run("prune").OK().Says("1 stray container")
	plant(u, gone)
	u.Run("exec", "--", "true").OK()
	u.AwaitNoContainer()
	if len(stranger.Containers()) != 1 {
		t.Error("another user's container was removed")
	}
	stranger.Run("prune").OK().Says("1 stray container")
}

func TestAnEmptyIDFailsAloneAmongThoseToRemove(t *testing.T) {
	u := newUser(t)
	u.Run("exec", "--", "true").OK()
	u.Run("rm", "").Exits(1).Says("no session has the id")
	if len(list(u)) != 1 {
		t.Fatal("an empty id removed a session")
	}
	u.Run("rm", u.Session().ID, "").Exits(1)
	if len(list(u)) != 0 {
		t.Error("the session that was named is still there")
	}
}
