package workspace

import (
	"context"
	"strings"
	"testing"
)

// applyNamed applies paths as `sandbox apply -- PATH...` does.
func (f *fixture) applyNamed(paths ...string) error {
	f.t.Helper()
	changes := f.snapshot()
	defer changes.Close()
	must(f.t, f.Include(context.Background(), changes, paths))
	_, err := f.Apply(context.Background(), changes, ApplyOptions{Paths: paths})
	return err
}

const withBuild = "mkdir scripts build; echo build/ > .gitignore; echo script > scripts/x.sh; echo old > build/old; echo 1 > a"

func TestAMoveIntoWhatIsLeftOutIsHeldBack(t *testing.T) {
	for name, c := range map[string]struct {
		script            string
		pending, withheld []string
	}{
		"into an ignored folder": {"mv scripts/x.sh build/", nil, []string{"scripts/x.sh"}},
		"over an ignored file":   {"mv scripts/x.sh build/old", nil, []string{"scripts/x.sh"}},
		"into a git folder":      {"mkdir .GIT; mv scripts/x.sh .GIT/", nil, []string{".GIT", "scripts/x.sh"}},
		"also to a pending file": {"cp scripts/x.sh build/; mv scripts/x.sh y.sh", []string{"a y.sh", "d scripts/x.sh"}, nil},
		"a plain deletion":       {"rm scripts/x.sh; echo SCRIPT > build/x.sh", []string{"d scripts/x.sh"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, withBuild).open()
			f.session(c.script)
			same(t, withheld(f.expect(c.pending...)), c.withheld)
			f.applyAll()
			_, kept := contents(t, f.Root)["scripts/x.sh"]
			same(t, kept, c.withheld != nil)
		})
	}
}

func TestAHeldDeletionIsAppliedByName(t *testing.T) {
	for _, paths := range [][]string{{"scripts/x.sh"}, {"scripts", "build"}} {
		t.Run(strings.Join(paths, " "), func(t *testing.T) {
			f := newFixture(t, withBuild).open()
			f.session("mv scripts/x.sh build/")
			must(t, f.applyNamed(paths...))
			f.user("test ! -e scripts/x.sh")
			same(t, withheld(f.expect()), nil)
		})
	}
}

func TestAHeldDeletionCanBeUndoneAndRedone(t *testing.T) {
	f := newFixture(t, withBuild).open()
	f.prompt("mv scripts/x.sh build/")
	f.travels(f.Undo, "a scripts/x.sh")
	f.travels(f.Redo, "d scripts/x.sh")
}

func TestAnIgnoredFileIsAppliedOnlyByName(t *testing.T) {
	f := newFixture(t, withBuild+"; echo 1 > build/edited").open()
	f.session("mkdir scripts/build; echo new | tee build/new build/old build/edited build/.envrc scripts/build/x scripts/x.sh")
	must(t, f.applyNamed("scripts"))
	f.user("test ! -e scripts/build")
	same(t, f.applyNamed("scripts") != nil, true)

	must(t, f.applyNamed("build/new", "build/old"))
	same(t, f.user("cat build/new build/old"), "new\nnew\n")
	refused(t, f.applyNamed("build/.envrc"), ErrRisky)
	f.user("echo user > build/edited")
	refused(t, f.applyNamed("build/edited"), ErrConflict)
	f.open().expect()
}

func TestAFileIsPendingOnceItsRuleIsGone(t *testing.T) {
	f := newFixture(t, "mkdir -p src/lib; echo lib/ > .gitignore; echo 1 > src/lib/old.js").open()
	f.session("echo 2 | tee src/lib/x.js src/lib/old.js; : > .gitignore")
	f.expect("m .gitignore")
	f.applyAll()
	f.expect("a src/lib/x.js")
	f.open().expect("a src/lib/x.js", "m src/lib/old.js")
	f.applyAll()
	same(t, contents(t, f.Root), contents(t, f.private()))
}
