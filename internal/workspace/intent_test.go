package workspace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/profiles"
)

// twoBranches differ in every way that a path can. Both have the file that the session edits.
const twoBranches = "mkdir d only; echo 1 | tee mine edited removed d/f only/f turns; ln -s mine l; echo out > .gitignore;" + commitAll +
	`git checkout -qb other; git rm -qr removed only turns; mkdir new turns; echo 2 | tee edited d/f new/f turns/f; ln -sf edited l
	git add -A; git commit -qm other; git checkout -q main; echo 1 > out`

func TestAResumeThatFailsAtAnyWriteLeavesOnlyTheSessionsChanges(t *testing.T) {
	skipIfShort(t, everyWrite)
	// These stand for a switch of branches. A real repository would have every try run git many times.
	const toMain = "rm -rf turns; echo 1 | tee edited removed turns out"
	const toOther = "rm removed turns; mkdir turns; echo 2 | tee edited turns/f out"
	f := newFixture(t, "echo 1 > mine; echo out > .gitignore;"+toMain)
	for _, how := range []failure{crash, fullDisk} {
		for good, failed := 0, true; failed; good++ {
			s := f.another(fmt.Sprint(how, good))
			s.open().session("echo session > mine")
			s.Close()
			f.user(toOther)
			failed = s.failing(how, good, func() {
				if w, err := Open(t.Context(), s.Config); err == nil {
					w.Close()
				}
			})
			same(t, failed || good > 10, true)
			same(t, s.expect("m mine").Ignored, 0)

			f.user(toMain)
			s.expect("m mine")
			s.open().expect("m mine")
			want := contents(t, f.Root)
			want["mine"] = "session\n"
			same(t, contents(t, s.private()), want)
			s.Close()
		}
	}
}

func TestABadMountLeavesOnlyTheSessionsChanges(t *testing.T) {
	f := newFixture(t, twoBranches).open()
	f.session("echo session > mine")
	f.user("git checkout -q other")
	bad := f.Config
	bad.Extra = []profiles.Mount{{Source: f.Dirs.Home + "/missing", Target: "/data"}}
	_, err := Open(t.Context(), bad)
	same(t, err != nil, true)
	f.user("git checkout -q main")
	f.open().expect("m mine")
	f.applyAll()
	same(t, f.user("git status --porcelain"), " M mine\n")
}

func TestWorkAfterAFailedFlowIsMeasuredFromWhatCameIn(t *testing.T) {
	f := newFixture(t, "")
	for good, failed := 0, true; failed; good++ {
		f.user("echo 1 > a")
		s := f.another(fmt.Sprint(good)).open()
		f.user("echo user >> a")
		failed = s.failing(fullDisk, good, func() { _, _ = s.FlowIn(t.Context()) })
		s.session("echo session >> a")
		if patch := patchOf(t, s.expect("m a")); strings.Contains(patch, "+user") {
			t.Fatal(patch)
		}
		s.Close()
	}
}

func TestADeletionOutlastsABranchWithoutTheFile(t *testing.T) {
	for name, c := range map[string]struct{ script, pending string }{
		"a file":                     {"rm removed", "d removed"},
		"a folder":                   {"rm -r only", "d only/f"},
		"a file in a missing folder": {"rm only/f", "d only/f"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, twoBranches).open()
			f.session(c.script)
			f.user("git checkout -q other")
			f.open().expect()
			_, err := f.Finish(t.Context())
			must(t, err)
			f.user("git checkout -q main")
			f.expect(c.pending)
			f.open().expect(c.pending)
			f.applyAll()
			same(t, contents(t, f.private()), contents(t, f.Root))
		})
	}
}

func TestANewFileFlowsInWhereBothDeletedOne(t *testing.T) {
	f := newFixture(t, "mkdir d; echo 1 | tee a d/b").open()
	f.session("rm -r a d")
	f.user("rm -r a d")
	f.open().expect()
	f.user("mkdir d; echo new | tee a d/b")
	f.open().expect()
	same(t, f.session("cat a d/b"), "new\nnew\n")
}

func TestEditsFlowInWhileTheContainerRuns(t *testing.T) {
	f := newFixture(t, "mkdir d; echo 1 | tee both dropped yours removed d/f").open()
	f.session("echo s | tee both dropped added; rm -r d")
	f.user("echo u | tee both yours added .env d/f; rm removed dropped")
	flow, err := f.FlowIn(t.Context())
	must(t, err)
	same(t, flow, Flow{Updated: []string{"removed", "yours"}, Both: []string{"added", "both", "d/f", "dropped"}})
	same(t, contents(t, f.private()), map[string]string{"both": "s\n", "dropped": "s\n", "added": "s\n", "yours": "u\n"})
	f.expect("a added", "m both", "m dropped", "d d/f")

	flow, err = f.FlowIn(t.Context())
	must(t, err)
	same(t, flow, Flow{})
	same(t, strings.Contains(strings.Join(f.open().Warnings(), "\n"), "both changed added, both, d/f, dropped;"), true)
}

func TestAPatchThatTheUserMergedIsNoLongerPending(t *testing.T) {
	f := newFixture(t, "seq 20 > a; echo 1 > old;"+commitAll).open()
	f.session("sed -i s/^2$/session/ a; rm old; echo new > new")
	f.user("sed -i s/^18$/user/ a; git commit -qam mine")
	f.open().expect("m a", "d old", "a new")

	shell(t, f.Root, `printf %s "$PATCH" | git apply --3way`, "PATCH="+patchOf(t, f.snapshot()))
	same(t, f.open().Warnings(), nil)
	f.expect()
	same(t, f.session("grep '[a-z]' a"), "session\nuser\n")
}
