package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/profiles"
)

func TestAConflictIsNamedAndNothingIsWritten(t *testing.T) {
	for name, c := range map[string]struct{ session, user, path string }{
		"both edited":       {"echo s > a", "echo u > a", "a"},
		"user deleted":      {"echo s > a", "rm a", "a"},
		"session deleted":   {"rm a", "echo u > a", "a"},
		"both added":        {"echo s > n", "echo u > n", "n"},
		"user changed mode": {"echo s > a", "chmod +x a", "a"},
		"folder has more":   {"rm -r d; echo s > d", "echo u > d/new", "d"},
		"parent is a link":  {"echo s > d/new", "mv d e; ln -s e d", "d/new"},
		"file is a link":    {"echo s > a", "mv a e; ln -s e a", "a"},
		"file is a FIFO":    {"echo s > a", "rm a; mkfifo a", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "mkdir d; echo 1 > a; echo 1 > d/b; echo 1 > other").open()
			f.session("echo 2 > other;" + c.session)
			const list = "ls -lRi --time-style=full-iso"
			before := f.user(c.user + ";" + list)
			for range 2 {
				applied, err := f.apply(ApplyOptions{})
				refused(t, err, ErrConflict)
				same(t, len(applied.Conflicts), 1)
				same(t, applied.Conflicts[0].Path, c.path)
				same(t, f.user(list), before)
				if name == "file is a FIFO" || name == "parent is a link" {
					break
				}
				f.open() // Continuing must not make the conflict vanish.
			}
			_, err := f.apply(ApplyOptions{Paths: []string{"./other"}})
			must(t, err)
			same(t, f.user("cat other"), "2\n")
		})
	}
}

func TestApplyWritesTheSnapshotAndNotTheCopy(t *testing.T) {
	f := newFixture(t, "echo 1 > a").open()
	f.session("echo shown > a")
	changes := f.snapshot()
	must(t, f.MarkShown(t.Context(), changes))
	must(t, f.CheckShown(t.Context(), f.snapshot().Files))
	f.session("echo later > a")
	refused(t, f.CheckShown(t.Context(), f.snapshot().Files), ErrUnseen)
	_, err := f.Apply(t.Context(), changes, ApplyOptions{})
	must(t, err)
	same(t, f.user("cat a"), "shown\n")
	if patch := patchOf(t, f.expect("m a")); !strings.HasSuffix(patch, "-shown\n+later\n") {
		t.Fatal(patch)
	}
	must(t, f.CheckShown(t.Context(), f.snapshot().Files))
}

func TestRevertKeepsIgnoredOutput(t *testing.T) {
	f := newFixture(t, "mkdir d; echo 1 | tee a d/b").open()
	f.session("echo 2 > a; rm -r d; mkdir node_modules; touch new node_modules/x")
	done, err := f.in(profiles.ReadOnly).open().Revert(t.Context())
	must(t, err)
	same(t, describe(done), []string{"a d/b", "d new", "m a"})
	same(t, f.expect().Ignored, 1)
	f.in(profiles.Live).open()
}

func TestContinuingSeesADeepEditAmongSettledFiles(t *testing.T) {
	f := newFixture(t, "mkdir -p a/b c; echo 1 | tee a/b/f a/g c/h").open()
	for settled := false; !settled; {
		root, err := (&store{dir: f.open().Dir}).readBaseline()
		must(t, err)
		settled = true
		root.walk("", func(_ string, e *entry) { settled = settled && (!e.isFile() || !e.user.unsure && !e.copy.unsure) })
	}
	f.session("echo s > c/h")
	f.user("echo u > a/b/f")
	f.open().expect("m c/h")
	same(t, f.session("cat a/b/f a/g"), "u\n1\n")
}

func TestApplyTakesOnlyExecutableAndPrivateFromTheSessionsPermissions(t *testing.T) {
	for name, c := range map[string]struct{ before, session, check string }{
		"a file keeps its readers": {
			before:  "echo 1 > f; chmod 640 f",
			session: "echo 2 > f; chmod 777 f",
			check:   `test "$(stat -c %a f)" = 750`,
		},
		"a new private file stays private": {
			session: "echo key > f; chmod 600 f",
			check:   `test "$(stat -c %a f)" = 600`,
		},
		"setuid and setgid are dropped": {
			session: "echo x > f; chmod 6755 f",
			check:   "test -x f; test ! -u f; test ! -g f",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.before).open()
			f.session(c.session)
			f.applyAll()
			f.user(c.check)
		})
	}
}

func TestApplyDoesNotWriteThroughAHardLink(t *testing.T) {
	f := newFixture(t, "echo 1 > a; ln a ../outside").open()
	f.session("echo 2 > a")
	f.applyAll()
	same(t, f.user("cat a"), "2\n")
	same(t, f.user("cat ../outside"), "1\n")
}

func TestRiskyFilesComeFirstAndNeedApproval(t *testing.T) {
	f := newFixture(t, "").open()
	f.session("mkdir z; touch Makefile z/.envrc")
	same(t, f.expect("a z/.envrc!", "a Makefile").Files[0].Path, "z/.envrc")

	answer := func(yes bool) func([]Change) (bool, error) {
		return func([]Change) (bool, error) { return yes, nil }
	}
	for _, opts := range []ApplyOptions{{}, {Confirm: answer(false)}} {
		applied, err := f.apply(opts)
		refused(t, err, ErrRisky)
		same(t, describe(applied.Risky), []string{"a z/.envrc!"})
		same(t, contents(t, f.Root), nil)
	}
	_, err := f.apply(ApplyOptions{Paths: []string{"Makefile"}})
	must(t, err)
	_, err = f.apply(ApplyOptions{Confirm: answer(true)})
	must(t, err)
	f.expect()
}

func TestAPatchHasTheFilesOfANestedGitFolderAsComments(t *testing.T) {
	f := newFixture(t, "touch a;"+commitAll).open()
	f.session("mkdir -p new/.git; echo x | tee a new/.git/config; ln -s /etc/passwd l")
	must(t, os.WriteFile(filepath.Join(f.Dirs.Home, "patch"), []byte(patchOf(t, f.snapshot())), 0o644))
	f.user("git apply --check ../patch")
	f.user("grep -q '^# +++ b/new/.git/config' ../patch")
}

func TestGitsOwnFilesAndHiddenFilesAreNeverApplied(t *testing.T) {
	f := newFixture(t, "mkdir conf; echo secret | tee .env conf/.env; touch conf/f;"+commitAll+"git init -q nested").open()
	f.session("mkdir -p .GIT/hooks nested/.Git '.g\u200cit'; touch .GIT/hooks/x nested/.Git/config '.g\u200cit/x' .env .ENV; mv conf moved")
	same(t, withheld(f.expect("d conf/f", "a moved/f")), []string{".ENV", ".GIT", ".env", ".g\u200cit", "nested/.Git"})
	f.applyAll()
	same(t, f.user("cat .env conf/.env; test ! -e .GIT"), "secret\nsecret\n")
}

func TestHostileTrees(t *testing.T) {
	f := newFixture(t, "echo 1 > a; echo 1 > b; mkfifo users-fifo; truncate -s 1T users-sparse; head -c 700000 /dev/urandom > big").open()
	f.session(`test ! -e users-fifo; cmp big "../../../../my project/big"; echo >> big; rm a; mkfifo a; truncate -s 1T sparse
		mkdir shut; echo x > shut/f; chmod 0 shut/f shut; printf 'a\nb' > "$(printf 'new\nline')"`)
	deep, err := os.OpenRoot(f.private())
	must(t, err)
	for range 1500 {
		must(t, deep.Mkdir("deep", 0o755))
		next, err := deep.OpenRoot("deep")
		must(t, errors.Join(err, deep.Close()))
		deep = next
	}
	must(t, deep.Close())
	changes := f.expect("a shut/f", "a new\nline", "m big")
	same(t, withheld(changes), []string{"a", strings.Repeat("deep/", 128) + "deep", "sparse"})
	f.applyAll()
	f.open().expect()
	must(t, f.Discard())
	f.user("test ! -e ../state/sessions/1/copy/a; test -f a")
}

func TestIgnoredOutput(t *testing.T) {
	f := newFixture(t, `mkdir build; printf 'build/\n*.log\n!keep.log\n' > .gitignore; touch src build/forced;`+commitAll+
		"touch build/old untracked; echo local >> .git/info/exclude").open()
	f.session("mkdir -p node_modules/p; echo x | tee node_modules/p/i.js build/new build/old build/forced a.log keep.log local")
	same(t, f.expect("m build/forced", "a keep.log").Ignored, 5)

	// The session's rules hide only its own files, and reveal nothing.
	f.session("printf 'src\nuntracked\nmine\n!node_modules\n' > .gitignore; echo x | tee src untracked mine")
	same(t, f.expect("m .gitignore", "m build/forced", "a keep.log", "m src", "m untracked").Ignored, 6)
	f.applyAll()
	f.user("test ! -e mine; test ! -e build/new; test ! -e node_modules; test ! -s build/old")
}

func TestASubfolderTakesTheRulesOfARepositoryThatTracksIt(t *testing.T) {
	f := newFixture(t, "mkdir in out; touch in/f; printf '/in/gen\n/out/*\n' > .gitignore;"+commitAll)
	in, out := f.another("in"), f.another("out")
	in.Root, out.Root = f.Root+"/in", f.Root+"/out"
	in.open().session("touch gen new")
	in.expect("a new")
	out.open().session("touch new")
	out.expect("a new")
}

func TestContinuation(t *testing.T) {
	f := newFixture(t, "mkdir d gone; echo 1 | tee mine yours removed d/f gone/f").open()
	f.session("echo s > mine; mkdir node_modules; touch node_modules/x; rm -r gone")
	f.user("echo u | tee mine yours added; rm -r removed d")
	f.open().expect("m mine", "d gone/f")
	same(t, contents(t, f.private()), map[string]string{"mine": "s\n", "yours": "u\n", "added": "u\n", "node_modules/x": ""})
	f.user("echo s > mine")
	f.open().expect("d gone/f")
}

func TestUndoKeepsWhatTheTurnUnignored(t *testing.T) {
	f := newFixture(t, "echo 1 > a").open()
	f.session("echo out > .gitignore; touch out")
	must(t, f.Checkpoint(t.Context()))
	f.session("echo sneaked > .gitignore; touch sneaked; echo 2 > a; mkfifo fifo")
	done, err := f.Undo(t.Context())
	must(t, err)
	same(t, describe(done), []string{"d fifo", "d sneaked", "m .gitignore", "m a"})
	same(t, contents(t, f.private()), map[string]string{".gitignore": "out\n", "out": "", "a": "1\n"})
}
