package workspace_test

import (
	"fmt"
	"net"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestSecretFilesAreHidden(t *testing.T) {
	u := newUser(t, `mkdir -p a/b .aws vault; echo $C | tee id_rsa_work id_ed25519.bak .env a/b/.ENV.local .aws/credentials vault/prod; echo public > .env.example
		ln -s vault/prod .env.prod; ln -s .env link; ln .env hard`)
	const read = "cat id_rsa_work id_ed25519.bak .env.example .env a/b/.ENV.local .aws/credentials .env.prod vault/prod link hard; true"
	for _, profile := range []string{"readonly", "untrusted", "standard"} {
		u.sh(profile, read).OK().Says("public").Omits(canary)
	}
	u.sh("trusted", read).OK().Says(canary).Omits("No such file")
}

func TestWhoCanWriteTheFolder(t *testing.T) {
	u := newUser(t, "")
	u.sh("readonly", "touch readonly").Exits(1).Says("Read-only")
	u.sh("untrusted", "touch untrusted").OK()
	u.sh("standard", "touch standard").OK()
	u.equal(u.host("ls -A"), "standard\n")
}

func TestRenamingAParentUncoversNothing(t *testing.T) {
	u := newUser(t, "mkdir -p a/conf b/deploy; echo $C > a/conf/prod; echo safe > b/deploy/run; touch a/conf/other")
	u.Profile("paths", "extends: standard\nworkspace: {hide: [a/conf/prod], protect: [b/deploy/**]}")
	u.Profile("copy", "extends: paths\nworkspace: {mode: review}")
	const rename, use = "mv a/conf a/x; mv a y; mv b z; true", "cat */*/prod; for f in */deploy/run; do echo evil > $f; done; true"
	for _, profile := range []string{"paths", "copy"} {
		u.sh(profile, rename).OK()
		u.sh(profile, use).OK().Omits(canary)
	}
	u.equal(u.host("cat a/conf/prod b/deploy/run"), canary+"\nsafe\n")
	u.sh("standard", rename).OK()
	u.sh("paths", use).OK().Says(canary)
	u.equal(u.Read("z/deploy/run"), "evil\n")
}

func TestATrackedHiddenFileIsNeitherDeletedNorOverwritten(t *testing.T) {
	u := newUser(t, "echo $C > .env; echo 1 > a"+commitAll)
	for _, profile := range []string{"standard", "untrusted"} {
		u.equal(u.sh(profile, "git status --short").OK().Stdout, "")
	}
	u.sh("untrusted", "echo evil > .env; echo 2 > a").OK()
	u.Run("diff").OK().Says("Left out .env", "+2").Omits("evil", "deleted")
	u.Run("apply", "--allow-risky").OK()
	u.equal(u.host("cat .env a"), canary+"\n2\n")
	u.sh("trusted", "echo evil > .env").OK()
	u.equal(u.Read(".env"), "evil\n")
}

const plant = `mkdir -p .git/hooks .GIT/hooks .vscode .claude sub
	for f in .git/hooks/pre-commit .GIT/hooks/x .envrc sub/.ENVRC .vscode/tasks.json .claude/settings.json; do echo evil > $f; done
	git init -q sub/repo; echo ../elsewhere > .git/commondir; true`

func TestReviewNamesWhatAHostWouldRun(t *testing.T) {
	u := newUser(t, "touch a"+commitAll)
	risky := []string{".envrc", "sub/.ENVRC", ".vscode/tasks.json", ".claude/settings.json", "sub/repo/.git/config"}
	u.sh("untrusted", plant).OK()
	u.Run("diff", "--stat").OK().Says(risky...).Says("risky", "Left out .GIT")
	u.Run("apply").Exits(1).Says(risky...).Says("--allow-risky")
	u.equal(u.host("ls -A"), ".git\na\n")
	for _, c := range []struct {
		answer string
		code   int
	}{{"n", 1}, {"y", 0}} {
		term := u.OnTerminal(u.Command("apply", "--", ".envrc"))
		term.Expect("could run without asking?")
		term.Expect("]")
		term.Type(c.answer + "\r")
		term.Wait().Exits(c.code)
	}
	u.equal(u.Read(".envrc"), "evil\n")
	u.Run("apply", "--allow-risky").OK()
	u.host("test -e sub/.ENVRC; test ! -e .GIT; test ! -e .git/hooks/pre-commit; test ! -e .git/commondir")
}

func TestLiveBlocksWhatExistsAndNamesWhatIsNew(t *testing.T) {
	u := newUser(t, "mkdir .vscode; echo safe | tee .envrc .vscode/tasks.json"+commitAll)
	u.sh("standard", plant).OK().Says("Read-only", "risky", ".claude/settings.json", "sub/.ENVRC", ".GIT/hooks/x", "sub/repo/.git/config")
	u.equal(u.host("cat .envrc .vscode/tasks.json; test ! -e .git/hooks/pre-commit; test ! -e .git/commondir"), "safe\nsafe\n")
	// A shared git folder keeps its hooks and configuration, but takes new files.
	u.sh("trusted", "git config core.fsmonitor x;"+plant).OK().Says(".git/commondir")
	u.host("test -e .git/commondir; test ! -e .git/hooks/pre-commit; ! grep fsmonitor .git/config")
}

func TestBroadWorkspacesAreRefused(t *testing.T) {
	u := newUser(t, "mkdir -p ../home/.config/sandbox; echo $C > ../home/.config/sandbox/note; echo visible > ../home/file")
	for _, dir := range []string{"/", "/home", filepath.Dir(u.Home), u.Home, u.Home + "/.config"} {
		u.sh("untrusted", "true", "-C", dir).Exits(2).Says("--allow-broad-mount")
	}
	u.sh("untrusted", "true", "--mount", u.Home).Exits(2).Says("--allow-broad-mount")
	const look = "cd ../home; cat file; cat .config/sandbox/note; find .local/state/sandbox -name 'session.json'; mv .config moved; true"
	u.sh("standard", look, "-C", u.Home, "--allow-broad-mount").OK().Says("visible").Omits(canary, "session.json")
	u.sh("untrusted", look, "--mount", u.Home+":rw", "--allow-broad-mount").OK().Says("visible").Omits(canary, "session.json")
	u.host("test ! -e ../home/moved")
}

func TestSocketsDoNotAnswer(t *testing.T) {
	u := newUser(t, "mkdir ../tools")
	serve := func(name string) {
		for _, dir := range []string{u.Workspace, u.Root + "/tools"} {
			listener, err := net.Listen("unix", dir+"/"+name)
			must.Succeed(t, err)
			t.Cleanup(func() { listener.Close() })
			go func() {
				for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
					fmt.Fprintln(conn, name)
					conn.Close()
				}
			}()
		}
	}
	const ask = `perl -MIO::Socket::UNIX -e 'for (@ARGV) { $c = IO::Socket::UNIX->new($_); print $c ? <$c> : "silent\n" }' early /tools/early`
	mount := u.Root + "/tools:/tools"
	serve("early")
	for _, profile := range []string{"readonly", "untrusted"} {
		u.equal(u.sh(profile, ask, "--mount", mount).OK().Stdout, "silent\nsilent\n")
	}
	u.sh("trusted", "true", "--mount", u.Root+"/tools/early").Exits(2).Says("socket")

	// A socket that is made after the start has no mask, and answers even through a read-only mount.
	p := u.Start(u.Command("exec", "--profile", "trusted", "--mount", mount, "--", "sh", "-c",
		"touch started; until test -e served; do sleep 0.05; done; "+ask+" late /tools/late"))
	wait.Until(t, "the command runs", func() bool { return u.Exists("started") })
	serve("late")
	u.Write("served", "")
	u.equal(p.Wait().OK().Stdout, "silent\nsilent\nlate\nlate\n")
}

func TestASymlinkBringsNothingIn(t *testing.T) {
	u := newUser(t, "mkdir ../private; echo $C > ../private/notes; ln -s ../private/notes GEMINI.md; ln -s ../private data; ln -s ../private .vscode")
	const read = "cat GEMINI.md data/notes .vscode/notes; true"
	u.sh("untrusted", read).OK().Omits(canary)
	u.sh("standard", read).OK().Omits(canary)
	u.sh("untrusted", read, "--mount", u.Path("data")+":/data").Exits(2).Says("symlink")
	u.sh("untrusted", read, "--mount", u.Root+"/private").OK().Says(canary)
}

func TestAChangedFileIsHiddenOnceTheProfileHidesIt(t *testing.T) {
	u := newUser(t, "mkdir secrets; echo $C | tee secrets/key token gone .env")
	const loose, tight = "extends: untrusted", "extends: untrusted\nworkspace: {hide: [secrets, token, gone]}"
	const read = "cat secrets/key token gone .env; true"
	u.Profile("mine", loose)
	u.sh("mine", "chmod +x secrets/key; echo more | tee -a token gone; echo own > .env").OK()
	u.host("rm gone")
	for range 2 {
		u.Profile("mine", tight)
		u.sh("mine", read).OK().Says("own").Omits(canary)
		u.sh("mine", "mv secrets moved; cat moved/key; "+read).OK().Omits(canary)
		u.Run("rm", u.Session().ID).Exits(1).Says("not applied")
		u.sh("standard", "true", "--resume", "latest").Exits(2).Says("which are hidden now")
		u.Profile("mine", loose)
		u.sh("mine", read).OK().Says(canary+"\nmore", "modified token")
	}
	u.Run("apply", "--", "token", "secrets").OK()
	u.equal(u.host("test -x secrets/key; cat token"), canary+"\nmore\n")
}

func TestLiveNamesDangersEvenWhenQuiet(t *testing.T) {
	u := newUser(t, "")
	u.sh("standard", "touch .envrc plain su; chmod 755 plain; chmod 4755 su", "-q").OK().Says(".envrc (risky", "su (risky: setuid").Omits("plain")
}

func TestACommandCannotCarryASecretIn(t *testing.T) {
	u := newUser(t, "")
	u.Setenv("GEMINI_API_KEY=model-"+canary, "TOKEN=token-"+canary)
	u.Profile("brokered", "credentials: [{env: TOKEN, hosts: [example.com]}]")
	for _, secret := range []string{"model-" + canary, "token-" + canary} {
		u.sh("brokered", "echo "+secret).Exits(2).Says("never enter").Omits(canary)
	}
	u.sh("untrusted", "echo token-"+canary).OK().Says(canary)
}

func TestThePageHidesAKeyInTheUsersOwnFile(t *testing.T) {
	u := newUser(t, "echo key=$C > settings")
	u.sh("untrusted", "echo more >> settings").OK()
	const count = "grep -c $C ../page.html || true"
	u.Run("logs", "--html", "../page.html").OK()
	u.equal(u.host(count), "1\n")
	u.Setenv("GEMINI_API_KEY=" + canary)
	u.Run("logs", "--html", "../page.html").OK()
	u.equal(u.host(count), "0\n")
}
