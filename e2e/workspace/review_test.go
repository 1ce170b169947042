package workspace_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/tools"
)

func TestExecContinuesUntilDiscarded(t *testing.T) {
	u := newUser(t, "echo 1 | tee mine yours")
	u.Run("diff").Exits(1).Says("no session")
	u.sh("untrusted", "mkdir node_modules; echo installed > node_modules/p; echo session > mine").OK()
	u.host("echo user | tee mine yours")
	const read = "cat mine yours node_modules/p; true"
	u.equal(u.sh("untrusted", read).OK().Stdout, "session\nuser\ninstalled\n")
	u.Run("apply").Exits(1).Says("mine: you have changed it")
	u.Run("discard").OK().Says("1 changed file")
	u.equal(u.sh("untrusted", read).OK().Stdout, "user\nuser\n")
	u.Run("diff").OK().Says("no pending changes")
	u.equal(u.host("find $HOME -name yours"), "")
}

func TestDiffAndApply(t *testing.T) {
	u := newUser(t, "echo 1 > a; echo 1 > gone; echo out > .gitignore"+commitAll)
	u.sh("untrusted", `printf '\033]52;c;x\007\n' > a; rm gone; mkdir d; head -c 99 /dev/zero > d/bin; ln -s a link; touch out`).OK()
	id := u.Session().ID
	u.sh("readonly", "true").OK() // A later session with no changes is passed over.

	patch := u.Run("diff").OK().Says("\x1b]52", "1 ignored file").Stdout
	u.Write("../patch", patch)
	u.Git("apply", "--check", "../patch")
	u.OnTerminal(u.Command("diff")).Wait().OK().Says(`\x1b]52`, "\x1b[32m+", "Binary files").Omits("\x1b]52")
	u.Run("diff", id[:6], "--stat").OK().Says("4 files changed, 2 lines added, 2 removed")
	var listing struct{ Changes []struct{ Path, Kind string } }
	must.Succeed(t, json.Unmarshal([]byte(u.Run("diff", "--json").OK().Stdout), &listing))
	u.equal(fmt.Sprint(listing.Changes), "[{a modified} {d/bin added} {gone deleted} {link added}]")

	u.Run("apply", "link").Exits(1).Says("sandbox apply [ID] -- PATH")
	u.Run("apply", "--", "../x").Exits(2)
	u.Run("apply", "--", "nothing").Exits(1).Says("no pending change")
	u.Run("apply", "--", "d", u.Path("gone")).OK().Says("2 still pending")
	meta, _ := u.Store().Read(id)
	if want := []session.Change{{Path: "a", Kind: "modified"}, {Path: "link", Kind: "added"}}; !slices.Equal(meta.Changes, want) {
		t.Errorf("the record has %v, want %v", meta.Changes, want)
	}

	u.sh("untrusted", "echo unseen > a").OK()
	u.Run("apply").Exits(1).Says("since you saw its diff")
	u.Run("diff").OK()
	u.Run("apply").OK()
	u.equal(u.host("git status --short; cat link"), " M a\n D gone\n?? d/\n?? link\nunseen\n")
}

func TestChangesOutliveAKilledHost(t *testing.T) {
	u := newUser(t, "echo 1 > a"+commitAll)
	p := u.Start(u.Command("exec", "--", "sh", "-c", "echo 2 > a; git commit -qam work; echo 3 > b; sleep 600"))
	wait.Until(t, "the running session has both changes", func() bool {
		var listing struct{ Changes []struct{} }
		return json.Unmarshal([]byte(u.Run("diff", "--json").Stdout), &listing) == nil && len(listing.Changes) == 2
	})
	u.Run("discard").Exits(1).Says("in use")
	u.Run("apply", "--", "a").OK()
	p.Kill()
	u.Run("apply").OK()
	u.Run("rm", u.Session().ID).Exits(1).Says("not applied")
	u.Run("apply", "--branch", "main").Exits(1).Says("sandbox exec --resume " + u.Session().ID)
	u.Run("exec", "--resume", u.Session().ID, "--", "true").OK()
	u.Run("apply", "--branch", "main").OK()
	u.equal(u.host("cat a; git log --format=%s; git status --short"), "2\nwork\nfirst\n?? b\n")
}

func TestRunApply(t *testing.T) {
	u := newUser(t, "")
	write := func(name string) []fakemodel.Step {
		return []fakemodel.Step{fakemodel.Use(tools.WriteFile{Path: name, NewContent: "x"}), fakemodel.Say("done")}
	}
	u.Model(append(write("plain"), write(".envrc")...)...)
	u.Run("run", "--yes", "--apply", "task").OK()
	u.Run("run", "--yes", "--apply", "task").Exits(1).Says(".envrc", "--allow-risky")
	u.equal(u.host("ls -A"), "plain\n")
}

func TestCommandsWithoutAnIDNameTheOtherPendingSessions(t *testing.T) {
	u := newUser(t, "")
	u.sh("untrusted", "touch older").OK()
	older := u.Session().ID
	u.Run("diff").OK().Omits("Others")
	u.sh("untrusted", "touch newer", "--new").OK()
	u.Run("diff").OK().Says("newer", "pending changes too: "+older)
	u.Run("apply").OK().Says("of session "+u.Session().ID, "pending changes too: "+older)
}

func TestTheHintAfterAConflictWorksAtAnyDepth(t *testing.T) {
	for _, folder := range []string{".", "sub"} {
		t.Run(folder, func(t *testing.T) {
			u := newUser(t, "mkdir sub; seq 9 | tee f sub/f"+commitAll)
			u.sh("untrusted", "echo session >> f", "-C", folder).OK()
			u.host("cd " + folder + "; sed -i 1s/1/mine/ f; git commit -qam mine")
			_, hint, _ := strings.Cut(u.Run("apply", "-C", folder).Exits(1).Stderr, "`sandbox")
			command, _, _ := strings.Cut(hint, "`")
			u.equal(u.host("cd "+folder+"; "+harness.Binary()+command+" >/dev/null 2>&1; sed -n '1p;$p' f"), "mine\nsession\n")
		})
	}
}

func TestTheSummaryStartsOnALineOfItsOwn(t *testing.T) {
	u := newUser(t, "")
	u.equal(u.host(harness.Binary()+" exec -- sh -c 'touch a; printf tail' 2>&1 | grep tail"), "tail\n")
}
