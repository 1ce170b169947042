package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/profiles"
)

func TestAFastForwardToACommitThatWasEditedOnKeepsCRLF(t *testing.T) {
	for name, setUp := range map[string]string{
		"attribute": "echo '*.bat text eol=crlf' > .gitattributes; git init -q -b main;",
		"setting":   "git init -q -b main; git config core.autocrlf true; git config core.safecrlf false;",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, setUp+`printf '1\r\n' > a.bat; git add -A; git commit -qm first`).open()
			f.git(`printf '2\r\n' >> a.bat; git commit -qam work; printf '3\r\n' >> a.bat`)
			_, err := f.branch("main", false)
			must(t, err)
			same(t, f.user("git status --short; cat a.bat; git show HEAD:a.bat"), "1\r\n2\r\n1\n2\n")
			f.expect("m a.bat")
			f.applyAll()
			same(t, f.user("cat a.bat"), "1\r\n2\r\n3\r\n")
		})
	}
}

func TestABranchThatGitIsAtWorkOnStays(t *testing.T) {
	const stop = "git checkout -q topic; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD~"
	for name, c := range map[string]struct{ begin, end, refusal string }{
		"rebase":           {stop, "git rebase --abort; git checkout -q main", "being rebased"},
		"rebase elsewhere": {"git worktree add -q --detach ../w; cd ../w;" + stop, "cd ../w; git rebase --abort; git checkout -q --detach", "being rebased"},
		"bisect":           {"git checkout -q topic; git bisect start HEAD HEAD~2", "git bisect reset main", "being bisected"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "echo 1 > a;"+commitAll+"for n in 2 3; do git commit -q --allow-empty -m $n; done; git branch topic").open()
			f.git("git commit -q --allow-empty -m work")
			f.user(c.begin)
			_, err := f.branch("topic", false)
			mentions(t, err, c.refusal)
			f.user(c.end)
			_, err = f.branch("topic", false)
			must(t, err)
		})
	}
}

func TestApplyBranchFinishesAfterACrashAtAnyWrite(t *testing.T) {
	skipIfShort(t, everyWrite)
	t.Parallel()
	leftLocks := false
	for good := 0; ; good++ {
		f := fixtureIn(t, t.TempDir())
		f.user("echo 1 > a;" + commitAll)
		f.open().git("echo 2 > a; git commit -qam work")
		if !failingIn(f.Root, crash, good, func() { _, _ = f.branch("main", false) }) {
			break
		}
		leftLocks = leftLocks || f.user("find .git -name index.lock") != ""
		_, err := f.branch("main", false)
		must(t, err)
		same(t, f.user("find .git -name '*.lock'; git status --short; git log --format=%s; cat a; git fsck --no-dangling"), "work\nfirst\n2\n")
	}
	same(t, leftLocks, true)
}

func TestGitsOwnLockIsRespected(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll+"touch .git/index.lock").open()
	f.git("echo 2 > a; git commit -qam work")
	_, err := f.branch("main", false)
	mentions(t, err, "index.lock")
	f.user("rm .git/index.lock")
	_, err = f.branch("main", false)
	must(t, err)
}

func TestCommitsLeaveAfterAnUnrelatedBranchIsCollected(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll+"git branch other $(git commit-tree -m other HEAD^{tree})").open()
	f.user("git branch -qD other; git reflog expire --expire=now --all; git gc -q --prune=now")
	f.git("echo 2 > a; git commit -qam work")
	_, err := f.branch("main", false)
	must(t, err)
	same(t, f.user("git log --format=%s"), "work\nfirst\n")
}

func TestASessionFinishesTheUsersMerge(t *testing.T) {
	const merging = "echo 1 > a;" + commitAll + `git checkout -qb side; echo side | tee a b; git add b; git commit -qam side
		git checkout -q main; echo main > a; git commit -qam main; ! git merge side`
	t.Run("finished", func(t *testing.T) {
		f := newFixture(t, merging).open()
		f.git("echo both > a; git commit -qa --no-edit --cleanup=strip")
		_, err := f.branch("main", false)
		must(t, err)
		same(t, f.user("git log -1 --format=%s; git log -1 --format=%s HEAD^2; git status --short; cat a b; test ! -e .git/MERGE_HEAD"),
			"Merge branch 'side'\nside\nboth\nside\n")
	})
	t.Run("beside staged work", func(t *testing.T) {
		f := newFixture(t, merging).open()
		f.git("echo both > a; git commit -qa --no-edit")
		f.user("echo staged > c; git add c; echo later > c")
		_, err := f.branch("main", false)
		must(t, err)
		same(t, f.user("git status --short; git show :c"), "AM c\nstaged\n")
	})
	t.Run("in favour of the user's side", func(t *testing.T) {
		f := newFixture(t, merging).open()
		f.git("git checkout -q --ours a; git rm -qf b; git commit -qa --no-edit")
		_, err := f.branch("main", false)
		must(t, err)
		same(t, f.user("git status --short; ls; cat a"), "a\nmain\n")
		f.expect()
	})
	t.Run("given up", func(t *testing.T) {
		f := newFixture(t, merging).open()
		f.git("git reset -q --hard; git commit -q --allow-empty -m other")
		_, err := f.branch("main", true)
		mentions(t, err, "middle of a merge")
	})
}

func TestARemotesBranchCanBeCheckedOutByItsName(t *testing.T) {
	f := newFixture(t, "mkdir ../source; cd ../source; echo 1 > a;"+commitAll+"git branch contrib; git clone -q . '../my project'").open()
	same(t, f.git("git checkout -q contrib; git rev-parse --abbrev-ref HEAD @{u}; ! git config remote.origin.url"), "contrib\norigin/contrib\n")
}

func TestABareClonesHeadIsNoCheckout(t *testing.T) {
	f := newFixture(t, "mkdir ../source; cd ../source; echo 1 > a;"+commitAll+
		"git clone -q --bare . ../bare.git; cd ../bare.git; git worktree add -q '../my project' main; git worktree add -q ../busy").open()
	f.git("echo 2 > a; git commit -qam work")
	_, err := f.branch("busy", false)
	mentions(t, err, "checked out in another")
	_, err = f.branch("main", false)
	must(t, err)
	same(t, f.user("git log -1 --format=%s; git status --short"), "work\n")
}

func TestWhatGitCannotDoInsideIsSaidAtTheStart(t *testing.T) {
	for want, script := range map[string]string{
		"partial clone": "mkdir ../source; cd ../source; echo 1 > a;" + commitAll +
			`git config uploadpack.allowFilter true; git clone -q --filter=blob:none "file://$PWD" '../my project'`,
		"git refs migrate": "echo 1 > a;" + commitAll + "git config extensions.refStorage reftable",
	} {
		t.Run(want, func(t *testing.T) {
			warnings := newFixture(t, script).open().Warnings()
			same(t, len(warnings), 1)
			mentions(t, errors.New(warnings[0]), want)
		})
	}
}

func TestWhatGitsConfigurationRunsIsRiskyAndProtected(t *testing.T) {
	f := newFixture(t, `mkdir hooks later tools; touch hooks/pre-commit later/pre-commit clean.py 'tools/to text' tools/merge.sh tools/other
		printf '[core]\nhooksPath = hooks\n[includeIf "onbranch:release"]\npath = release.inc' > team.inc
		printf '[core]\nhooksPath = later' > release.inc`+"\n"+commitAll+`
		git config include.path ../team.inc
		git config filter.f.clean 'python3 clean.py --in tools %f'
		git config diff.d.textconv '"tools/to text"'
		git config merge.m.driver '"$(git rev-parse --show-toplevel)"/tools/merge.sh %A'`).open()
	guarded := []string{"team.inc", "release.inc", "clean.py", "tools/to text", "tools/merge.sh"}
	want := []string{"m tools/other", "m hooks/pre-commit!", "m later/pre-commit!"}
	for _, rel := range guarded {
		want = append(want, "m "+rel+"!")
	}
	f.session("for file in *.* */*; do echo '#' >> \"$file\"; done")
	f.expect(want...)
	f.Close()
	live := f.another("live")
	live.Policy.Mode = profiles.Live
	live.open()
	for _, rel := range append(guarded, "hooks", "later") {
		same(t, live.mountAt(rel).Writable, false)
	}
}

func TestCredentialsOutsideDotGitAreHidden(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll+`url=https://x:canary@example.invalid/r
		git clone -q --bare . mirror.git; git -C mirror.git remote set-url origin $url
		git clone -q --bare . plain.git; git -C plain.git remote remove origin
		git init -q --separate-git-dir=store sub; git -C sub remote add origin $url
		git config include.path ../team.inc; git config -f team.inc include.path own.inc
		git config -f own.inc http.extraHeader 'Authorization: canary'`)
	same(t, f.open().Hidden(), []string{"mirror.git/config", "own.inc", "store/config"})
	same(t, f.session("grep -rl canary . || true; ls plain.git/config team.inc"), "plain.git/config\nteam.inc\n")
	shared := f.another("shared")
	shared.Policy.Git = profiles.GitShared
	same(t, shared.open().Hidden(), nil)
}

func TestAnIncludeThatIsAFIFOIsNotOpened(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll+"git config user.name Me; mkfifo .git/pipe; git config include.path pipe").open()
	same(t, f.git("git config user.name"), "Me\n")
}

func TestAHookThatTheSessionWritesIsNamed(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll).open()
	same(t, f.snapshot().Withheld, nil)
	must(t, os.WriteFile(filepath.Join(f.mountAt(".git").Source, "hooks/pre-commit"), []byte("#!/bin/sh\n"), 0o755))
	same(t, f.expect().Withheld, []Withheld{{".git/hooks/pre-commit", reasonGitsOwn}})
}

func TestAFilteredFileLeavesOnlyInAVersionOfTheUsers(t *testing.T) {
	skipIfShort(t, "each case runs git many times")
	const setUp = `git init -q -b main; git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
		echo '*.rot filter=rot' > .gitattributes; echo one | tee a.rot plain; git add -A; git commit -qm first
		git checkout -qb side; echo two > a.rot; git commit -qam side; git checkout -q main`
	for name, c := range map[string]struct {
		session, branch string
		want            error
	}{
		"untouched":          {"touch a.rot; echo x > plain; git commit -qam work", "main", nil},
		"deleted":            {"git rm -q a.rot; git commit -qm work", "main", nil},
		"edited":             {"echo x > a.rot; git commit -qam work", "b", errUnfiltered},
		"copied":             {"cp plain b.rot; git add -A; git commit -qm work", "b", errUnfiltered},
		"in an older commit": {"echo x > b.rot; git add -A; git commit -qm in; git rm -q b.rot; git commit -qm out", "b", errUnfiltered},
		"attribute removed":  {"rm .gitattributes; echo x > a.rot; git commit -qam work", "b", errUnfiltered},
		"attribute added":    {"echo '*.new filter=rot' >> .gitattributes; echo x > a.new; git add -A; git commit -qm work", "b", errUnfiltered},
		"merged":             {"git merge -q --no-ff -m work side", "b", nil},
		"merged, current":    {"git merge -q --no-ff -m work side", "main", errUnsmudged},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, setUp+"; git update-index -q --refresh").open()
			f.git(c.session)
			_, err := f.branch(c.branch, true)
			refused(t, err, c.want)
		})
	}
}

func TestAFilteredFileThatBecomesHiddenLeavesTheGitFolder(t *testing.T) {
	f := newFixture(t, `git init -q; git config filter.rot.clean 'tr a-z n-za-m'; echo 'vault filter=rot' > .gitattributes
		echo canary > vault; git add -A; git commit -qm first`).open()
	const look = `grep -rh canary "$GIT_DIR" || true`
	same(t, f.git("git commit -q --allow-empty -m work;"+look), "canary\n")
	f.Policy.Hide = []string{"vault"}
	same(t, f.open().git(look), "")
}

// BenchmarkChangesWithManyBranches shows that the time grows as the branches do.
func BenchmarkChangesWithManyBranches(b *testing.B) {
	for _, count := range []string{"4000", "40000"} {
		b.Run(count, func(b *testing.B) {
			f := fixtureIn(b, b.TempDir())
			f.user("echo 1 > a;" + commitAll + "seq " + count + ` | awk '{ printf "%040d refs/heads/b%s\n", $1, $1 }' > .git/packed-refs`)
			f.open()
			for b.Loop() {
				f.snapshot().Close()
			}
		})
	}
}
