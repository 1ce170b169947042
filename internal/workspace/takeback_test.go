package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/profiles"
)

// live runs a script as one live container of the session.
func (f *fixture) live(script string) *fixture {
	f.t.Helper()
	f.in(profiles.Live).open().user(script)
	return f.finish()
}

func (f *fixture) finish() *fixture {
	f.t.Helper()
	changes, err := f.Finish(context.Background())
	must(f.t, err)
	changes.Close()
	return f
}

func (f *fixture) takeBack(opts TakeBackOptions) TakenBack {
	f.t.Helper()
	done, err := f.TakeBack(context.Background(), opts)
	must(f.t, err)
	return done
}

func (f *fixture) refusesTakeBack(want error, words string) {
	f.t.Helper()
	before := contents(f.t, f.Root)
	_, err := f.TakeBack(context.Background(), TakeBackOptions{})
	if !errors.Is(err, want) || !strings.Contains(err.Error(), words) {
		f.t.Fatalf("got %v, want %v with %q", err, want, words)
	}
	same(f.t, contents(f.t, f.Root), before)
}

func (f *fixture) only() OnlyCopy {
	f.t.Helper()
	changes := f.snapshot()
	defer changes.Close()
	return changes.Only
}

const (
	someFiles   = "mkdir d; echo 1 > a; echo 1 > d/b; echo 1 > c; echo 1 > other; ln -s a l;"
	someChanges = "echo 2 > a; rm -r d; echo 2 > d; chmod +x c; ln -sf c l; mkdir n; echo 2 > n/new"
)

func TestTakingBackAnApplyMakesItsChangesPendingAgain(t *testing.T) {
	for name, dropCopy := range map[string]bool{"running": false, "ended": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, someFiles).open()
			before := contents(t, f.Root)
			f.refusesTakeBack(ErrNothingToUndo, "")
			f.session(someChanges)
			after, pending := contents(t, f.private()), describe(f.snapshot().Files)
			f.applyAll()
			if dropCopy {
				f.finish()
			}
			same(t, f.only().Any(), false)

			done := f.takeBack(TakeBackOptions{})
			same(t, contents(t, f.Root), before)
			same(t, done.Pending, len(pending))
			same(t, done.Kept, "")
			f.expect(pending...)
			f.refusesTakeBack(ErrNothingToUndo, "")
			f.open().expect(pending...)
			same(t, contents(t, f.private()), after)
			f.applyAll()
			same(t, contents(t, f.Root), after)
			same(t, f.only().Any(), false)
		})
	}
}

func TestTakingBackKeepsAnAppliedFileThatTheSessionChangedAgain(t *testing.T) {
	f := newFixture(t, "echo 1 > a").open()
	f.session("echo 2 > a")
	f.applyAll()
	f.session("echo 3 > a")
	done := f.takeBack(TakeBackOptions{})
	same(t, contents(t, f.Root), map[string]string{"a": "1\n"})
	same(t, contents(t, done.Kept), map[string]string{"a": "2\n"})
	f.applyAll()
	same(t, contents(t, f.Root), map[string]string{"a": "3\n"})
	same(t, f.only().Replaced, []string{done.Kept})
	must(t, os.RemoveAll(done.Kept))
	same(t, f.only().Any(), false)
}

func TestTakingBackRefusesToOverwriteALaterEdit(t *testing.T) {
	f := newFixture(t, "echo 1 | tee a b").open()
	f.session("echo 2 | tee a b")
	f.applyAll()
	f.user("echo mine > a")
	f.refusesTakeBack(ErrLaterEdit, "a: you have changed it")
	f.takeBack(TakeBackOptions{Paths: []string{"b"}})
	same(t, contents(t, f.Root), map[string]string{"a": "mine\n", "b": "1\n"})
	done := f.takeBack(TakeBackOptions{Force: true})
	same(t, contents(t, f.Root), map[string]string{"a": "1\n", "b": "1\n"})
	same(t, contents(t, done.Kept), map[string]string{"a": "mine\n"})
	same(t, errors.Is(f.Discard(), errUsersWork), true)
}

func TestApplyAndTakeBackFinishAfterAFailureAtAnyWrite(t *testing.T) {
	skipIfShort(t, everyWrite)
	t.Parallel()
	for _, how := range []failure{crash, fullDisk} {
		for good, failed := 0, true; failed; good++ {
			f := fixtureIn(t, fmt.Sprint(t.TempDir(), "/", good))
			f.user(someFiles)
			before := contents(t, f.Root)
			f.open().session(someChanges)
			after, changes := contents(t, f.private()), f.snapshot()
			failed = f.failing(how, good, func() { _, _ = f.Apply(t.Context(), changes, ApplyOptions{}) })
			changes.Close()
			f.applyAll()
			f.finish()
			var err error
			failed = f.failing(how, good, func() { _, err = f.TakeBack(t.Context(), TakeBackOptions{}) }) || failed
			if err != nil {
				f.takeBack(TakeBackOptions{})
			}
			same(t, contents(t, f.Root), before)
			f.applyAll()
			same(t, contents(t, f.Root), after)
		}
	}
}

func TestTakingBackALiveSession(t *testing.T) {
	for name, setUp := range map[string]string{
		"without git": someFiles,
		"committed":   someFiles + commitAll,
		"edited":      someFiles + commitAll + "echo mine >> a; echo mine >> d/b",
		"sha256":      someFiles + "git init -q --object-format=sha256; git add -A; echo mine >> a",
		"nested":      someFiles + "(cd d; git init -q; git add -A); mkdir e; cd e; echo 1 > f;" + commitAll + "echo 1 > ../e/g",
		"enclosed":    someFiles + "cd ..; git init -q; git add 'my project'",
		"crlf":        someFiles + "echo 'a eol=crlf' > .gitattributes; printf '1\\r\\n' > a; touch -d yesterday a;" + commitAll,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, setUp)
			// This prints whether each file is executable, and the text of those that the session changes.
			const describeFolder = "find . -name .git -prune -o ! -type d -print | sort | xargs ls -lL | cut -c4; cat a d/b l"
			before := f.user(describeFolder)
			f.live("echo 2 > a; rm d/b; mkdir node_modules; touch node_modules/x")
			f.live("echo 3 > a; chmod +x c; ln -sf c l; rm -f e/*; echo 2 > new")
			done := f.takeBack(TakeBackOptions{})
			same(t, done.Left, nil)
			same(t, contents(t, done.Kept)["a"], "3\n")
			f.user("rm node_modules/x") // Ignored output stays.
			same(t, f.user(describeFolder), before)
			same(t, f.only().Users(), false)
			must(t, f.Discard())
			same(t, f.only().Any(), false)
		})
	}
}

func TestALiveSessionSavesAndHoldsOnlyWhatGitCannotGiveBack(t *testing.T) {
	f := newFixture(t, "seq 1000 | tee a b c; echo /out > .gitignore;"+commitAll+"seq 2000 > out; echo mine > b; echo notes > n")
	f.live("echo 2 | tee a out; mv n moved")
	same(t, f.user("cat "+f.Dir+"/"+runPrefix+"*"), "mine\nnotes\n")
	same(t, f.only().Any(), false)
	f.live("git checkout -q b")
	same(t, f.only().Edits, []string{"b"})
	same(t, errors.Is(f.Discard(), errUsersWork), true)
	f.user("echo mine | git hash-object -w --stdin")
	same(t, f.only().Any(), false)
}

func TestIgnoringAFileDoesNotLetALaterRunDestroyItUnsaved(t *testing.T) {
	for name, c := range map[string]struct {
		setUp   string
		another bool
	}{
		"without git":              {"true", false},
		"with git":                 {"echo /out > .gitignore;" + commitAll, false},
		"another session":          {"echo /out > .gitignore;" + commitAll, true},
		"another, a new rule file": {"touch a;" + commitAll, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.setUp+"\nmkdir d; echo mine > d/notes")
			f.live("echo d/ >> .gitignore")
			if c.another {
				f = f.another("2")
			}
			f.live("rm -r d")
			same(t, f.only().Edits, []string{"d/notes"})
			f.takeBack(TakeBackOptions{})
			same(t, f.user("cat d/notes"), "mine\n")
		})
	}
}

func TestEachEditBetweenLiveRunsIsKept(t *testing.T) {
	f := newFixture(t, "echo first > a; echo 1 > b").live("echo x > a")
	f.user("echo second > a; echo mine > b")
	f.live("echo x > a")
	same(t, f.takeBack(TakeBackOptions{}).More, true)
	same(t, contents(t, f.Root), map[string]string{"a": "second\n", "b": "mine\n"})
	same(t, f.only().Edits, []string{"a"})
	f.refusesTakeBack(ErrLaterEdit, "a: you have changed it")
	done := f.takeBack(TakeBackOptions{Force: true})
	same(t, f.user("cat a "+done.Kept+"/a"), "first\nsecond\n")
}

func TestALiveSessionThatWasKilledStillHoldsTheUsersEdit(t *testing.T) {
	f := newFixture(t, "echo mine > a").in(profiles.Live).open()
	same(t, f.only().Any(), false)
	f.user("echo x > a")
	same(t, f.only().Edits, []string{"a"})
	_, err := f.TakeBack(t.Context(), TakeBackOptions{Running: func() bool { return true }})
	mentions(t, err, "still working")
	f.refusesTakeBack(ErrLaterEdit, "was killed")
	f.takeBack(TakeBackOptions{Force: true})
	same(t, f.user("cat a"), "mine\n")
}

func TestAFilteredFileIsLeftToGit(t *testing.T) {
	f := newFixture(t, "echo 'a filter=f' > .gitattributes; echo plain > a; touch -d yesterday a; git init -q; git -c filter.f.clean=base64 add -A")
	done := f.live("echo 2 > a").takeBack(TakeBackOptions{})
	same(t, done.Left, []Withheld{{"a", "git stores it through a filter; `git restore` brings it back"}})
	same(t, f.user("cat a"), "2\n")
}

func TestEveryReferenceCanBeTheOnlyCopy(t *testing.T) {
	const work = "git checkout -q --detach; git commit -q --allow-empty -m work;"
	for script, holds := range map[string]bool{
		work: true,
		work + "git branch b; git checkout -q main":                       true,
		work + "git tag light; git checkout -q main":                      true,
		work + "git update-ref refs/x/y HEAD; git checkout -q main":       true,
		"git tag -am message annotated":                                   true,
		"echo 2 > a; git stash -q":                                        true,
		work + "git checkout -q main":                                     false,
		"git tag light; git tag older HEAD~":                              false,
		work + "git checkout -q main; git tag older HEAD~; git repack -q": false,
	} {
		t.Run(script, func(t *testing.T) {
			f := newFixture(t, "echo 1 > a;"+commitAll+"git commit -q --allow-empty -m second; git tag -am v v").open()
			f.git(script)
			same(t, f.only().Commits, holds)
		})
	}
}

func TestATagOutlastsTheDeliveryOfABranch(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll).open()
	f.git("git commit -q --allow-empty -m side; git tag side; git reset -q HEAD~; git commit -q --allow-empty -m work")
	_, err := f.branch("main", false)
	must(t, err)
	same(t, f.only().Commits, true)
	same(t, f.open().git("git log -1 --format=%s side"), "side\n")
}

func TestTakingBackAMergeRestoresTheUsersPartAndLeavesTheSessionsPending(t *testing.T) {
	for name, meanwhile := range map[string]func(*fixture) *fixture{
		"running": func(f *fixture) *fixture { return f },
		"resumed": (*fixture).open,
		"ended":   (*fixture).finish,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "seq 9 > a").open()
			f.session("echo theirs >> a")
			f.user("(echo mine; seq 9) > a")
			mine := f.user("cat a")
			_, err := f.apply(ApplyOptions{Merge: true})
			must(t, err)
			done := meanwhile(f).takeBack(TakeBackOptions{})
			same(t, f.user("cat a"), mine)
			same(t, done.Pending, 1)
			same(t, done.Kept, "")
			f.expect("m a")

			_, err = f.apply(ApplyOptions{Merge: true})
			must(t, err)
			same(t, f.user("cat a"), mine+"theirs\n")
		})
	}
}

func TestAFileAndAFolderOfOneNameComeBackInTurn(t *testing.T) {
	f := newFixture(t, "mkdir e; echo first > e/f").live("rm -r e")
	f.user("echo second > e")
	f.live("rm e").takeBack(TakeBackOptions{})
	same(t, f.user("cat e"), "second\n")
	f.refusesTakeBack(ErrLaterEdit, "e is not a folder")
	f.user("mv e aside")
	f.takeBack(TakeBackOptions{})
	same(t, f.user("cat e/f"), "first\n")
}

func TestTheWarningAboutFilesTooLargeToSaveNamesThem(t *testing.T) {
	f := newFixture(t, "truncate -s 300M video").in(profiles.Live).open()
	same(t, f.Warnings(), []string{"`sandbox undo` cannot bring back video: of your uncommitted files it saves 256 MiB a file and 2 GiB in all"})
}
