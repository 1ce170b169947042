package workspace_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
)

func TestNothingThatTheRepositoryNamesRunsOnTheHost(t *testing.T) {
	u := newUser(t, `printf '* filter=f diff=f\na -filter' > .gitattributes; echo 1 > a`+commitAll+`
		printf '#!/bin/sh\ntouch %s/ran\n' "$HOME" > ../evil; chmod +x ../evil
		for key in core.fsmonitor filter.f.smudge filter.f.clean diff.f.textconv core.alternateRefsCommand; do git config $key "$PWD/../evil"; done
		for hook in reference-transaction post-merge post-checkout post-index-change; do cp ../evil .git/hooks/$hook; done`)
	u.sh("untrusted", "echo 2 > a; git commit -qam work && echo 3 > b").OK()
	u.Run("diff").OK()
	u.Run("apply", "--branch", "side").OK()
	u.Run("apply", "--branch", "main").OK()
	u.Run("apply").OK()
	u.sh("untrusted", "git add b; git commit -qm filtered").OK()
	u.Run("apply", "--branch", "side").Exits(1).Says("b: filter f")
	u.equal(u.host("cat a b; test ! -e $HOME/ran"), "2\n3\n")
	u.host("git ls-files; test -e $HOME/ran")
}

func TestCredentialsInTheGitFolderStayOut(t *testing.T) {
	u := newUser(t, "touch a"+commitAll+`git init -q nested; git -C nested remote add origin https://x:$C@example.com/r
		git remote add origin https://x:$C@example.com/r; git config http.extraheader "Authorization: $C"`)
	const look = "git log --format=%s; git config -l; grep -rh canary- . /sandbox-git*; true"
	for _, profile := range []string{"readonly", "untrusted", "standard"} {
		u.sh(profile, look).OK().Says("first", "user.name=Test User").Omits(canary)
	}
	u.sh("trusted", look).OK().Says(canary)
}

func TestHistoryIsThereUnlessGitIsNone(t *testing.T) {
	u := newUser(t, "echo $C > old"+commitAll+"git rm -q old; touch a; git add a; git commit -qm second")
	u.Profile("none", "extends: untrusted\nworkspace: {git: none}")
	u.Profile("live-none", "extends: standard\nworkspace: {git: none}")
	const look = "git cat-file --batch-all-objects --batch | tr -d '\\0' | grep -a canary-; git rev-list --count HEAD; git status --short"
	u.equal(u.sh("none", look).OK().Stdout, "1\n")
	u.equal(u.sh("live-none", look).OK().Stdout, "1\n")
	u.equal(u.sh("untrusted", look).OK().Stdout, canary+"\n2\n")
}

func TestAPointerNeedsABackLink(t *testing.T) {
	u := newUser(t, "git init -q -b main ../victim; git -C ../victim commit -q --allow-empty -m $C; echo 'gitdir: ../victim/.git' > .git")
	for _, profile := range []string{"untrusted", "trusted"} {
		u.sh(profile, "git log; ls ../victim; true").OK().Says("does not point back").Omits(canary)
	}
	u.host("rm .git; git -C ../victim worktree add -q ../project")
	for _, profile := range []string{"untrusted", "standard"} {
		u.sh(profile, "git log && git commit -q --allow-empty -m "+profile, "--new").OK().Says(canary)
		u.Run("apply", "--branch", profile).OK()
		u.equal(u.Git("log", "-1", "--format=%s by %an", profile), profile+" by Test User")
	}
}

func TestSubmodules(t *testing.T) {
	u := newUser(t, `git init -q ../lib; echo 1 > ../lib/f; git -C ../lib add f; git -C ../lib commit -qm in-lib
		git init -q -b main; git -c protocol.file.allow=always submodule -q add ../lib deps/lib; git commit -qm first`)
	for _, profile := range []string{"untrusted", "standard"} {
		u.equal(u.sh(profile, "git status --short && git -C deps/lib log --format=%s").OK().Stdout, "in-lib\n")
	}
	u.sh("untrusted", "git commit -q --allow-empty -m plain").OK()
	u.Run("apply", "--branch", "bump").OK().Omits("submodule")
	u.sh("untrusted", "git -C deps/lib commit -q --allow-empty -m inner && git commit -qam bump").OK()
	u.Run("apply", "--branch", "bump").OK().Says("submodule deps/lib")
	u.sh("untrusted", "echo 2 > f && git commit -qam work", "-C", "deps/lib").OK()
	u.Run("apply", "-C", "deps/lib", "--branch", "work").OK()
	u.equal(u.Git("-C", "deps/lib", "log", "--format=%s", "work"), "work\nin-lib")
}

func TestASubfolderSeesOnlyItself(t *testing.T) {
	u := newUser(t, "mkdir sub; echo $C > outer; echo 1 > sub/a"+commitAll)
	for _, profile := range []string{"readonly", "untrusted", "standard"} {
		const look = "git ls-files && git status --short && git log -p && ls .. && git init -q /tmp/other && test -d /tmp/other/.git"
		u.sh(profile, look, "-C", "sub").OK().Says("+1").Omits(canary, "outer")
	}
	u.equal(u.host("ls -A sub"), "a\n")
}

func TestCommitsOfALiveSessionFastForward(t *testing.T) {
	u := newUser(t, "echo 1 > a"+commitAll)
	u.sh("standard", "echo 2 > a; git commit -qam work; echo 3 > a").OK()
	u.equal(u.Git("log", "--format=%s"), "first")
	u.Run("apply", "--branch", "main").OK().Says("Fast-forwarded main by 1 commit")
	u.equal(u.host("git log --format=%s; git status --short; cat a"), "work\nfirst\n M a\n3\n")
	u.sh("trusted", "git commit -qam shared").OK()
	u.equal(u.Git("log", "-1", "--format=%s"), "shared")
}

func TestEveryStashOfTheUsersEditsComesBack(t *testing.T) {
	u := newUser(t, "echo 1 > a"+commitAll+"echo mine >> a")
	u.sh("standard", "git stash -q; echo second >> a; git stash -q", "-q").OK().Says("git stash pop")
	id := u.Session().ID
	u.Run("discard").Exits(1).Says("your own edits")
	u.Run("apply", "--branch", "stash").OK().Says("stash-1")
	u.Run("rm", id).Exits(1).Says("not applied")
	// The bundle is made anew, with the latest entry delivered already.
	u.sh("standard", "git tag moved").OK()
	u.Run("apply", "--branch", "stash-2").Exits(1).Says("no stash@{2}")
	u.Run("apply", "--branch", "stash-1").OK()
	u.equal(u.host("git stash apply -q refs/heads/stash-1; cat a"), "1\nmine\n")
	u.Run("rm", id).OK()
}

func TestALiveStashIsKeptWhereverItWasMade(t *testing.T) {
	for name, c := range map[string]struct{ setUp, workspace, repository, then string }{
		"then in review": {"", ".", ".", "untrusted"},
		"nested":         {"cd lib" + commitAll, ".", "lib", "standard"},
		"subfolder":      {"", "lib", ".", "standard"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, "mkdir lib; echo 1 > lib/a; ("+c.setUp+"\ntrue)"+commitAll)
			in := func(args ...string) harness.Result { return u.Run(append([]string{"-C", c.workspace}, args...)...) }
			git := func(profile, words string) harness.Result {
				return in("exec", "--resume", "latest", "--profile", profile, "--", "sh", "-c", "git -C "+c.repository+" "+words).OK()
			}
			in("exec", "--profile", "standard", "--", "git", "commit", "--allow-empty", "-m", "Keep").OK()
			u.host("echo mine >> lib/a")
			git("standard", "stash -q")
			u.equal(u.host("cat lib/a"), "1\n")
			git(c.then, "status").Says("git stash pop")
			in("discard").Exits(1).Says("your own edits")
			in("prune").OK().Says("Kept 1 session")
			git("standard", "stash pop").Omits("perhaps your own")
			u.equal(u.host("cat lib/a"), "1\nmine\n")
			in("discard").OK()
		})
	}
}

func TestAStashInReviewIsTheSessionsOwn(t *testing.T) {
	u := newUser(t, "echo 1 > a"+commitAll)
	u.sh("untrusted", "echo 2 > a; git stash -q").OK().Omits("perhaps your own")
	u.sh("untrusted", "true").OK()
	u.Run("discard").OK()
}

func TestTheMaskOfAHiddenFileIsNotCommitted(t *testing.T) {
	u := newUser(t, "echo 1 > a"+commitAll+"mkdir 'b [1]'; echo $C | tee .env 'b [1]/.env'")
	u.sh("standard", "echo 2 > a; git add -A; git commit -qm work").OK()
	u.Run("apply", "--branch", "main").OK()
	u.equal(u.host("git ls-files; cat .env"), "a\n"+canary+"\n")
}

func TestAHostWithoutGitStillGivesTheSandboxItsRepository(t *testing.T) {
	machine.NeedDocker(t) // Podman, too, would be missing from this PATH.
	u := newUser(t, "echo 1 > a; echo $C > .env"+commitAll+"git config core.hooksPath hooks")
	u.Env = append(u.Env, "PATH="+t.TempDir())
	const script = "git status --short; echo 2 > a; git commit -qam work; git show --format=%an --name-only; mkdir hooks; touch hooks/x"
	u.equal(u.sh("untrusted", script).OK().Stdout, "Test User\n\na\n")
	u.Run("apply").Exits(1).Says("hooks/x")
	u.Run("apply", "--branch", "side").Exits(1).Says("git is not installed")
	u.Run("apply", "--", "a").OK()
	u.equal(u.host("read line < a; echo $line"), "2\n")
}

func TestCommitsLeaveAPartialClone(t *testing.T) {
	u := newUser(t, "mkdir ../source; cd ../source; echo 1 > a"+commitAll+`echo 2 > a; git commit -qam second
		git config uploadpack.allowFilter true; git clone -q --filter=blob:none "file://$PWD" ../project`)
	u.sh("untrusted", "echo 3 > a; git commit -qam work").OK().Says("partial clone", "git blame")
	u.Run("apply", "--branch", "main").OK()
	u.equal(u.host("git status --short; git show HEAD:a"), "3\n")
}
