package workspace

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/mounts"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// gitEnv stands in for the mounts, so that git finds the session's own folder and the borrowed objects.
func (f *fixture) gitEnv() []string {
	m := f.mountAt(".git")
	env := []string{"GIT_DIR=" + m.Source, "GIT_WORK_TREE=" + f.private()}
	var objects []string
	for _, m := range f.Mounts() {
		if strings.HasPrefix(m.Target, mounts.GitObjects) {
			objects = append(objects, m.Source)
		}
	}
	_ = os.Remove(filepath.Join(m.Source, "objects/info/alternates"))
	return append(env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strings.Join(objects, ":"))
}

// git runs a script as the session, and then has its commits bundled.
func (f *fixture) git(script string) string {
	f.t.Helper()
	out := shell(f.t, f.private(), script, f.gitEnv()...)
	must(f.t, f.Capture(context.Background(), f))
	return out
}

// Exec runs Capture's command without its --git-dir, which is a path of the container.
func (f *fixture) Exec(ctx context.Context, c wire.Command) (int, error) {
	cmd := exec.CommandContext(ctx, c.Argv[0], c.Argv[2:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = f.gitEnv(), c.Stdout, c.Stderr
	var exit *exec.ExitError
	if err := cmd.Run(); !errors.As(err, &exit) {
		return 0, err
	}
	return exit.ExitCode(), nil
}

func (f *fixture) branch(name string, allowRisky bool) (Branched, error) {
	return f.ApplyBranch(context.Background(), name, ApplyOptions{AllowRisky: allowRisky})
}

func TestEveryKindOfRepositoryRoundTrips(t *testing.T) {
	skipIfShort(t, "each case runs git many times")
	const files = "mkdir d; echo k > d/.env; echo 1 > a; echo 1 > d/long-name-one; echo 1 > d/long-name-two;"
	const source = "mkdir ../source; cd ../source;" + files + commitAll + "git commit -q --allow-empty -m second; cd '../my project';"
	for name, script := range map[string]string{
		"plain":    files + commitAll,
		"packed":   files + commitAll + "git tag -am v v; git gc -q",
		"index v4": files + commitAll + "git update-index --index-version 4",
		"split":    files + commitAll + "git update-index --split-index",
		"sha256":   files + "git init -q -b main --object-format=sha256; git add -A; git commit -qm first",
		"shallow":  source + `git clone -q --depth 1 "file://$PWD/../source" .`,
		"linked":   source + "git -C ../source checkout -qb other; git -C ../source worktree add -q '../my project' main",
		"shared":   source + "git clone -q --shared ../source .",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, script)
			f.Trusted = name == "shared"
			same(t, f.open().Warnings(), nil)
			same(t, f.git("git status --short; git branch --show-current"), "main\n")
			same(t, f.snapshot().Commits, false)
			f.git(`echo 2 > a; printf '\0\0\0' > bin; git add -A; git commit -qm work`)
			must(t, os.WriteFile(f.Dirs.Home+"/patch", []byte(patchOf(t, f.expect("m a", "a bin"))), 0o644))
			f.user("git apply --check ../patch")
			same(t, f.snapshot().Commits, true)
			done, err := f.branch("main", false)
			must(t, err)
			same(t, done.Commits, 1)
			same(t, f.user("git status --short; git log -1 --format=%s; cat a d/.env; git fsck --no-dangling 2>/dev/null"), "work\n2\nk\n")
			same(t, f.expect().Commits, false)
		})
	}
}

func TestARepositoryThatPointsElsewhereGetsAFreshOne(t *testing.T) {
	const victim = "git init -q ../victim; git -C ../victim commit -q --allow-empty -m private; echo 1 > a;"
	for name, script := range map[string]string{
		"pointer":          "echo 'gitdir: ../victim/.git' > .git",
		"symlink":          "ln -s ../victim/.git .git",
		"forged back-link": "mkdir -p worktrees/w; cd worktrees/w; echo ../../.git > gitdir; echo ../../../victim/.git > commondir; cd ../..; echo 'gitdir: worktrees/w' > .git",
		"another worktree": "git -C ../victim worktree add -q ../w; cp ../w/.git .git",
		"objects":          "git init -q; rm -r .git/objects; ln -s ../../victim/.git/objects .git/objects",
		"alternates":       "git init -q; echo ../../../victim/.git/objects > .git/objects/info/alternates",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, victim+script).open()
			for _, m := range f.Mounts() {
				if !strings.HasPrefix(m.Source, f.Dir) {
					t.Errorf("%s is mounted", m.Source)
				}
			}
			same(t, len(f.Warnings()), 1)
			same(t, f.git("git log --format=%an; git status --short; git ls-files"), "sandbox\na\n")
			f.git("git commit -q --allow-empty -m work")
			_, err := f.branch("b", false)
			mentions(t, err, "not given the repository's history")
		})
	}
}

func TestANewBranchLeavesTheFolderAlone(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll).open()
	_, err := f.branch("b", false)
	mentions(t, err, "no commits")
	f.git("git checkout -qb topic; echo 2 > a; git commit -qam work; git checkout -q main")
	for _, name := range []string{"", "../x", "a b", "-f", "HEAD", "x.lock"} {
		_, err = f.branch(name, false)
		mentions(t, err, "not a valid name")
	}
	_, err = f.branch("main/x", false)
	mentions(t, err, "in the way")
	_, err = f.branch("agent/work", false)
	must(t, err)
	same(t, f.user("git status --short; cat a; git show agent/work:a"), "1\n2\n")
	f.open().git("git checkout -q topic; echo 3 > a; git commit -qam more")
	_, err = f.branch("agent/work", false)
	must(t, err)
	same(t, f.user("git log --format=%s agent/work"), "more\nwork\nfirst\n")
}

func TestFastForward(t *testing.T) {
	for name, c := range map[string]struct{ before, session, after, refusal, status string }{
		"more edits stay pending": {session: "echo 3 > a", status: "2\n"},
		"the user's dirty file":   {before: "echo dirty > a", status: "2\n"},
		"other edits stay":        {after: "echo u > b; git add b", status: "M  b\n2\n"},
		"applied already":         {after: "echo 2 > a", status: "2\n"},
		"moved":                   {after: "git commit -q --allow-empty -m mine", refusal: "has moved"},
		"edited":                  {after: "echo u > a", refusal: "you have changed it"},
		"staged":                  {after: "echo u > a; git add a; echo 1 > a", refusal: "staged changes"},
		"hidden": {
			session: "git update-index --no-skip-worktree .env; echo x > .env; git commit -qam env", refusal: "hidden file",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "echo 1 | tee a b .env;"+commitAll+c.before).open()
			f.git("echo 2 > a; git commit -qam work;" + c.session)
			before := f.user(c.after + "\ncat a .env; git rev-parse HEAD")
			if _, err := f.branch("main", true); c.refusal != "" {
				mentions(t, err, c.refusal)
				same(t, f.user("cat a .env; git rev-parse HEAD; find .git -name '*.lock'"), before)
			} else {
				must(t, err)
				same(t, f.user("git status --short; cat a"), c.status)
				same(t, len(f.snapshot().Files), strings.Count(c.session, ">"))
			}
		})
	}
}

func TestARiskyFileInAnyCommitNeedsApproval(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll).open()
	f.git("echo x > .envrc; ln -s /etc l; git add -A; git commit -qm in; git rm -q .envrc l; git commit -qm out")
	done, err := f.branch("b", false)
	refused(t, err, ErrRisky)
	same(t, len(done.Risky), 2)
	same(t, f.user("git branch --list b; ls .git/objects/pack"), "")
	_, err = f.branch("b", true)
	must(t, err)
}

func TestACommitThatFailsFsckIsRefused(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll).open()
	f.git(`git update-ref HEAD $(git commit-tree -p HEAD -m bad $(printf '040000 tree %s\t.GIT\n' $(git rev-parse HEAD^{tree}) | git mktree))`)
	_, err := f.branch("b", true)
	mentions(t, err, "hasDotgit")
}

func TestContinuingFollowsTheUsersCommitsUnlessTheSessionHasItsOwn(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll).open()
	f.user("git commit -q --allow-empty -m second")
	same(t, f.open().git("git log -1 --format=%s; git commit -q --allow-empty -m mine"), "second\n")
	same(t, f.open().Warnings(), nil)
	f.user("git commit -q --allow-empty -m third")
	same(t, f.open().git("git log -1 --format=%s"), "mine\n")
	same(t, len(f.Warnings()), 1)
	same(t, f.git("git reset -q HEAD~2"), "")
	same(t, f.snapshot().Commits, false)
}

func TestAFastForwardWritesNothingBeyondTheDiff(t *testing.T) {
	skipIfShort(t, "each case runs git many times")
	const work = "echo 2 > a; git commit -qam work;"
	for name, c := range map[string]struct {
		session, later string
		seen           bool
		want           error
	}{
		"as shown":             {session: work, seen: true},
		"edited on, unseen":    {session: work + "echo 3 > a"},
		"edited on":            {session: work + "echo 3 > a", seen: true, want: errBeyondDiff},
		"taken back":           {session: work + "echo 1 > a", want: errBeyondDiff},
		"ignored":              {session: "mkdir node_modules; echo x > node_modules/x; git add -A;" + work, want: errBeyondDiff},
		"deleted in git alone": {session: "git rm -q --cached a; git commit -qm work", want: errBeyondDiff},
		"changed since":        {session: work, seen: true, later: "echo 3 > a; git commit -qam more", want: ErrUnseen},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "echo 1 > a;"+commitAll).open()
			f.git(c.session)
			if c.seen {
				must(t, f.MarkShown(t.Context(), f.snapshot()))
			}
			f.git(c.later)
			_, err := f.branch("main", false)
			refused(t, err, c.want)
			if err != nil {
				same(t, f.user("git log --format=%s; git status --short; cat a"), "first\n1\n")
				must(t, f.MarkShown(t.Context(), f.snapshot()))
				_, err = f.branch("main", true)
				must(t, err)
			}
			same(t, f.user("git status --short; git log -1 --format=%s --grep=work"), "work\n")
		})
	}
}

func TestAFastForwardKeepsCRLF(t *testing.T) {
	f := newFixture(t, `echo '*.bat text eol=crlf' > .gitattributes; printf '1\r\n' > old.bat;`+commitAll).open()
	f.git(`printf '2\r\n' | tee -a old.bat new.bat; git add -A; git commit -qm work`)
	_, err := f.branch("main", false)
	must(t, err)
	same(t, f.user("git status --short; cat old.bat new.bat"), "1\r\n2\r\n2\r\n")
	f.expect()
}

func TestCommitsThatWereTakenBackAreNotBrought(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll).open()
	f.git("echo 2 > a; git commit -qam work")
	f.git("git reset -q HEAD~")
	_, err := f.branch("b", true)
	mentions(t, err, "no new commits")
}

func TestAStashIsWorkUntilItIsBrought(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll+"echo mine > a").open()
	f.git("git stash -q")
	same(t, f.snapshot().Commits, true)
	_, err := f.branch("main", true)
	mentions(t, err, "--branch stash")
	f.git("git commit -q --allow-empty -m one; git checkout -qb topic; git commit -q --allow-empty -m two")
	done, err := f.branch("topic", false)
	must(t, err)
	same(t, done.Left, []string{"stash"})
	_, err = f.branch("stash", false)
	must(t, err)
	same(t, f.snapshot().Commits, false)
	same(t, f.user("git checkout -q a; git stash apply -q refs/heads/stash; cat a"), "mine\n")
}

func TestAnInterruptLosesNoCommits(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll).open()
	f.git("git commit -q --allow-empty -m work")
	_, err := f.Finish(t.Context())
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = f.Changes(ctx)
	refused(t, err, context.Canceled)
	refused(t, f.locked(ctx, func(s *store) error {
		return (&opening{store: s}).renewGit(ctx, s.state.Borrowed, "", func(git.Private) error { return nil })
	}), context.Canceled)
	same(t, f.open().git("git log -1 --format=%s"), "work\n")
}
