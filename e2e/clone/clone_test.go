package clone

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestASessionOnAURL(t *testing.T) {
	f := newForge(t)
	f.Run("trust").OK()
	f.Run("exec", "-C", f.url, "--", "sh", "-ec", "git log --format=commit:%s; echo second >> README; echo made > new").
		OK().Says("commit:README", "cloned "+f.url, "untrusted", "in the session's clone", "sandbox cp").Omits("sandbox apply", "your folder")
	meta, err := f.Store().Latest(f.url, nil)
	must.Succeed(t, err)
	before := f.server.Requests.Load()
	f.Run("exec", "-C", f.url, "--", "cat", "new").OK().Says("made", "--new clones again")
	f.Run("exec", "--resume", meta.ID, "--", "cat", "README").OK().Says("second")
	if f.server.Requests.Load() != before {
		t.Error("a session that went on was cloned again")
	}
	f.Run("diff", "-C", f.url).OK().Says("+second", "+made")
	f.Run("cp", meta.ID+":new", f.Root+"/out").OK()
	if got := f.Read(f.Root + "/out"); got != "made\n" {
		t.Errorf("cp brought %q", got)
	}
	f.Run("logs", "-C", f.url).OK().Says("cloned " + f.url)
	f.Run("inspect", meta.ID).OK().Says("Clone of", f.url)
	f.Run("ls", "-C", f.url).OK().Says(meta.ID)
	f.Run("ls", "--all").OK().Says(f.url)
	f.Run("apply", meta.ID).Exits(2).Says("no folder to apply to", "sandbox cp")
	f.Run("apply", meta.ID, "--branch", "b").Exits(2).Says("no folder to apply to")
	f.Run("exec", "-C", meta.Workspace, "--", "true").Says("own clone", "--resume")
	f.Run("prune").OK().Says("Kept 1 session")
	f.Run("prune", "--force").OK()
	f.keepsNothing()
}

func TestATaskOnAURL(t *testing.T) {
	f := newForge(t)
	model := f.Model(fakemodel.Say("done"))
	f.Run("run", "-C", f.url, "--apply", "look").Exits(2).Says("no folder to apply to")
	f.Run("run", "-C", f.url, "--profile", "standard", "look").OK().Says("done")
	if prompt := model.Requests()[0].System; !strings.Contains(prompt, `clone of "`+f.url) || strings.Contains(prompt, "real folder") {
		t.Errorf("the system prompt is:\n%s", prompt)
	}
}

func TestReferences(t *testing.T) {
	f := newForge(t)
	f.Git("tag", "v1")
	f.Git("checkout", "--quiet", "-b", "topic")
	f.commit("README", "on topic\n")
	f.Git("checkout", "--quiet", "--detach")
	f.commit("README", "proposed\n")
	f.Git("update-ref", "refs/pull/7/head", "HEAD")
	f.Git("checkout", "--quiet", "main")
	f.commit("README", "newest\n")
	short := strings.TrimSpace(f.Git("rev-parse", "--short", "v1"))
	for ref, want := range map[string]string{"main": "newest", "topic": "on topic", "v1": "first", short: "first", "pull/7/head": "proposed"} {
		f.Run("exec", "-C", f.url+"#"+ref, "--", "cat", "README").OK().Says(want)
	}
	f.Run("exec", "-C", f.url+"#nowhere", "--", "true").Exits(125).Says("no branch, tag or commit nowhere")
}

func TestTheGrantEndsWithTheClone(t *testing.T) {
	f := newForge(t)
	f.Profile("offline", "network: {mode: none}")
	f.Profile("denied", "network: {deny: ["+f.server.Host+"]}")
	script := "cat README; git ls-remote " + f.url + " || echo unreachable"
	f.Run("exec", "-C", f.url, "--profile", "denied", "--", "true").Exits(125).Says("network.deny")
	f.Run("exec", "-C", f.url, "--profile", "offline", "--", "sh", "-c", script).OK().Says("first", "unreachable")
	f.Run("exec", "-C", f.url, "--", "sh", "-c", script).OK().Says("first", "unreachable")
	f.Run("exec", "-C", f.url, "--allow-host", f.server.Host, "--", "sh", "-c", script).OK().Says("refs/heads/main")
}

func TestALogin(t *testing.T) {
	f := newForge(t)
	f.Setenv("TOKEN="+token, "WRONG=canary-of-no-use")
	withPassword := strings.Replace(f.private, "//", "//me:"+token+"@", 1)
	f.Run("exec", "-C", withPassword, "--", "true").Says("--credential").Omits(token)
	for _, command := range []string{"ls", "diff", "setup", "trust", "doctor"} {
		f.Run(command, "-C", withPassword).Says("URL").Omits(token)
	}
	f.Run("exec", "-C", f.private, "--", "true").Exits(125).Says("needs a login", "--credential ENV@"+f.server.Host)
	f.Run("exec", "-C", f.private, "--credential", "WRONG@"+f.server.Host, "--", "true").Exits(125).Says("did not accept WRONG")
	f.keepsNothing()

	script := "cat README; env; git config --list; curl -s -o /dev/null -w 'status %{http_code}' -u \"x:$TOKEN\" " + f.private + "/HEAD"
	f.Run("exec", "-C", f.private, "--credential", "TOKEN@"+f.server.Host, "--allow-host", f.server.Host, "--", "sh", "-c", script).
		OK().Says("first", "status 401", "for the clone only").Omits(token, "sandbox_placeholder")
	if out, _ := exec.Command("grep", "-rl", token, f.Home).Output(); len(out) != 0 {
		t.Errorf("the token is in %s", out)
	}
}

func TestVettingAURL(t *testing.T) {
	f := newForge(t)
	f.Setenv("TOKEN=" + token)
	f.commit(".envrc", "true\n")
	f.commit("install", "env; cat ~/.ssh/id_rsa >/dev/null; curl -s -u \"x:$TOKEN\" "+f.private+"/late; echo made > new\n")
	f.Run("vet", f.private, "--", "sh", "install").Exits(125).Says("needs a login", "--credential ENV@"+f.server.Host)

	f.Run("vet", f.private, "--credential", "TOKEN@"+f.server.Host, "--", "sh", "install").Exits(5).
		Says("3 findings", "read ~/.ssh/id_rsa", "GET "+f.private+"/late", "holds .envrc").Omits(token, "sandbox_placeholder")
	if f.sawLate.Load() {
		t.Error("the repository's code reached the server that it was cloned from")
	}
	meta, err := f.Store().Latest(f.private, nil)
	must.Succeed(t, err)
	f.Run("diff", meta.ID).OK().Says("+made")
	f.Run("exec", "--resume", meta.ID, "--", "true").Exits(2).Says("hands nothing on")
	f.Run("exec", "-C", f.private, "--credential", "TOKEN@"+f.server.Host, "--allow-host", f.server.Host, "--", "sh", "-ec", "test ! -e new; sh install").OK()
	if !f.sawLate.Load() {
		t.Error("the same script did not reach the server where that was allowed")
	}
}

func TestClonesThatFail(t *testing.T) {
	f := newForge(t)
	f.commit("large", strings.Repeat("sixteen letters\n", 1<<19))
	f.Profile("small", "limits: {disk: 4m}")
	f.Run("exec", "-C", f.url, "--profile", "small", "--", "true").Exits(125).Says("larger than the disk limit", "limits.disk")
	f.Run("exec", "-C", f.url+"-missing", "--", "true").Exits(125).Says("not found", "--credential")
	f.Run("exec", "-C", "https://"+f.server.Host+"/moved/project", "--", "true").Exits(125).Says("redirects to elsewhere.invalid")
	f.keepsNothing()
	f.Run("exec", "-C", f.url, "--", "test", "-s", "large").OK()
}
