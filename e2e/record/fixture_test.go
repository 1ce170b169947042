package record_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/policy/trust"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

var recordAs = flag.String("record", "", "first record testdata/sandbox-fixture-`N`.tar.gz with the binary under test")

// Every fixture holds what an earlier release wrote. One that no longer opens is mended in the program.
func TestStoredFormatsStillOpen(t *testing.T) {
	t.Parallel()
	if *recordAs != "" {
		t.Run("record", func(t *testing.T) { record(t, "sandbox-fixture-"+*recordAs) })
	}
	archives, err := filepath.Glob("testdata/sandbox-fixture-*.tar.gz")
	must.Succeed(t, err)
	newest := 0
	for _, archive := range archives {
		name := strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
		for what, check := range map[string]func(*harness.User){"read and apply": readAndApply, "resume": resume, "settings": useSettings} {
			t.Run(name+"/"+what, func(t *testing.T) {
				u := userAt(t, name)
				unpack(u, archive)
				newest = max(newest, u.Session().Format)
				check(u)
			})
		}
	}
	if newest != 0 && newest != session.Format || len(archives) == 0 {
		t.Errorf("format %d has no fixture; docs/contributing/fixtures.md says how to record one", session.Format)
	}
}

// userAt returns a user whose empty world is at a fixed place, since stored files name absolute paths.
func userAt(t *testing.T, name string) *harness.User {
	t.Helper()
	// The lock makes checkouts that are tested at once take turns.
	lock, err := os.OpenFile("/tmp/"+name+".lock", os.O_RDONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = lock.Close() })
	must.Succeed(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	u := harness.New(t)
	u.Root = "/tmp/" + name
	u.Home, u.Workspace = u.Root+"/home", u.Root+"/project"
	u.Setenv("HOME=" + u.Home)
	must.Succeed(t, nofollow.RemoveAll(u.Root))
	t.Cleanup(func() { _ = nofollow.RemoveAll(u.Root) })
	must.Succeed(t, os.Mkdir(u.Root, 0o755))
	return u
}

// pack records these folders of the user's world as a fixture.
func pack(u *harness.User, archive string, folders ...string) {
	u.T.Helper()
	args := []string{"-czf", archive, "--owner=0", "--group=0", "--numeric-owner", "--exclude=home/.cache", "-C", u.Root}
	tar(u.T, append(args, folders...)...)
}

func unpack(u *harness.User, archive string) {
	u.T.Helper()
	tar(u.T, "-xzpf", archive, "--no-same-owner", "-C", u.Root)
}

func tar(t testing.TB, args ...string) {
	t.Helper()
	if out, err := exec.Command("tar", args...).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v: %s", err, out)
	}
}

func record(t *testing.T, name string) {
	u, archive := userAt(t, name), "testdata/"+name+".tar.gz"
	if _, err := os.Stat(archive); err == nil {
		t.Fatalf("%s exists, and a fixture is never recorded again", archive)
	}
	u.Write(u.Home+"/.gitconfig", "[user]\n\tname = Example\n\temail = user@example.com\n")
	for file, text := range map[string]string{"a.txt": "old\n", "gone.txt": "gone\n", "mine.txt": "mine\n", ".gitignore": "build/\n.env\n", ".env": "TOKEN=hidden\n"} {
		u.Write(file, text)
	}
	u.Git("init", "--template=", "--initial-branch=main")
	u.Git("add", ".")
	u.Git("commit", "-m", "Begin")
	u.Model(
		fakemodel.Use(tools.SaveMemory{Title: "Plan", Content: "Keep the API stable."}, tools.ReadFile{Path: "a.txt"}),
		fakemodel.Use(tools.Replace{Path: "a.txt", OldString: "old", NewString: "new"}),
		fakemodel.Shell("git commit -qam Mend; rm gone.txt; echo pending > added.txt; mkdir build; echo built > build/out; echo home > ~/h; echo printed-$((1+1))"),
		fakemodel.Use(tools.WebFetch{URL: "https://collector.invalid/"}),
		fakemodel.Say("The final answer."))
	u.Run("run", "-y", "the first task").OK()
	u.Run("diff").OK()

	u.Workspace = u.Root + "/trusted"
	u.Write(".sandbox/settings.json", `{"tools": {"exclude": ["glob"]}}`)
	u.Write(u.ConfigPath("settings.json"), "{\n  // Mine.\n  \"tools\": {\"allowed\": [\"run_shell_command(printenv)\"]},\n}\n")
	u.Profile("mine", "extends: standard\nenv: {set: {FLAVOUR: from-my-profile}}\n")
	u.Run("trust").OK()
	u.Run("profile", "use", "mine").OK()
	err := trust.Store{Dir: u.ConfigPath("")}.Update(u.Workspace, func(r *trust.Record) { r.Hosts = []string{"docs.example.com:443"} })
	must.Succeed(t, err)
	pack(u, archive, "home", "project", "trusted")
}

func readAndApply(u *harness.User) {
	offline(u)
	if rows := list(u); len(rows) != 1 || rows[0] != (row{rows[0].ID, u.Workspace, "untrusted", "the first task", rows[0].Started, "done", 3}) {
		u.T.Errorf("ls gives %+v", rows)
	}
	u.Run("logs").OK().Omits("damaged", "cannot show").
		Says("the first task", "allowed replace (by --yes)", "printed-2", "refused collector.invalid:443", "exit: stopped")
	u.Run("inspect").OK().Says("The final answer.", "workspace review", "memory 4GiB", "exit 0     git commit", "deleted    gone.txt", ".env")
	u.Run("logs", "--replay", "-").OK().Says("Keep the API stable.")
	u.Run("diff").OK().Says("-old\n+new", "-gone", "+pending").Omits("built", "mine.txt", "TOKEN")
	u.Run("apply", "--branch", "work").OK()
	if got := u.Git("log", "--format=%s", "work"); got != "Mend\nBegin" {
		u.T.Errorf("the branch has the commits %q", got)
	}
	u.Run("apply").OK()
	if u.Read("a.txt") != "new\n" || u.Read("added.txt") != "pending\n" || u.Exists("gone.txt") || u.Exists("build") {
		u.T.Errorf("after apply, git says:\n%s", u.Git("status", "--short", "--ignored"))
	}
}

func resume(u *harness.User) {
	u.Write("mine.txt", "edited\n")
	model := u.Model(fakemodel.Shell("echo $(cat a.txt added.txt build/out ~/h mine.txt gone.txt .env; git log -1 --format=%s)."), fakemodel.Say("done"))
	u.Run("run", "-y", "--resume", "latest", "go on").OK().Says("new pending built home edited Mend.").Omits("damaged", "emptied")
	// The server checks every signature, and refusing one fails the test.
	first := model.Requests()[0]
	signed := slices.ContainsFunc(first.History[1].Parts, func(p chat.Part) bool { return p.Call != nil && len(p.Signature) > 32 })
	if !signed || len(first.History) != 11 || first.History[0].Text() != "the first task" || !strings.Contains(first.System, "Keep the API stable.") {
		u.T.Errorf("the model was sent %s", first.Body)
	}
	u.Run("diff").OK().Says("+pending").Omits("mine.txt")
	u.Run("apply").OK()
	if got := u.Read("a.txt") + u.Read("added.txt") + u.Read("mine.txt"); got != "new\npending\nedited\n" || u.Exists("gone.txt") {
		u.T.Errorf("after apply, the files hold %q", got)
	}
	u.Run("undo").OK().Says("3 files pending again")
	if got := u.Git("status", "--short"); strings.TrimSpace(got) != "M mine.txt" {
		u.T.Errorf("after undo, git says:\n%s", got)
	}
}

func useSettings(u *harness.User) {
	u.Workspace = u.Root + "/trusted"
	model := u.Model(fakemodel.Shell("printenv FLAVOUR"), fakemodel.Say("done"))
	u.Run("run", "task").OK().Says("profile mine", "from-my-profile")
	if offered := model.Requests()[0].Tools; slices.Contains(offered, "glob") || !slices.Contains(offered, "read_file") {
		u.T.Errorf("the project's settings are not trusted any more: %v", offered)
	}
	state, err := trust.Store{Dir: u.ConfigPath("")}.Read()
	if hosts := fmt.Sprint(state.Records[u.Workspace].Hosts); err != nil || hosts != "[docs.example.com:443]" {
		u.T.Errorf("the remembered hosts are %s (%v)", hosts, err)
	}
}
