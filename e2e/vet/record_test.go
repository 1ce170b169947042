package vet_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestEverySessionRecordsItsPrograms(t *testing.T) {
	u := newUser(t)
	u.Write("sub/install.sh", `for i in 1 2 3 4; do env curl -s http://proxied$i.invalid/ & done; wait
		(curl -s --noproxy '*' http://direct.invalid/)
		echo : >> ~/.bashrc; mkdir -p ../.git/hooks; echo : > ../.git/hooks/pre-commit`)
	u.Model(fakemodel.Shell("cd sub && sh install.sh; true"), fakemodel.Say("Done."))
	u.Run("run", "--yes", "install").OK()

	started := programs(u)
	script := started[slices.IndexFunc(started, func(p event.Process) bool { return slices.Equal(p.Argv, []string{"sh", "install.sh"}) })]
	var call string
	attributed := map[string]bool{}
	for _, e := range u.Journal() {
		if e.Tool != nil {
			call = e.Tool.ID
		}
		if e.Network == nil {
			continue
		}
		name, _, _ := strings.Cut(e.Network.Host, ":")
		attributed[name] = slices.ContainsFunc(started, func(p event.Process) bool {
			return p.ID == e.Network.Process.ID && p.Argv[0] == "curl" && slices.Contains(p.Argv, "http://"+name+"/") && p.Parent == script.PID
		})
	}
	if script.ToolID != call || script.Cwd != u.Path("sub") {
		t.Errorf("the script of %s has the record %+v", call, script)
	}
	for _, name := range []string{"proxied1.invalid", "proxied2.invalid", "proxied3.invalid", "proxied4.invalid", "direct.invalid"} {
		if !attributed[name] {
			t.Errorf("the connection to %s is not its curl's, among %+v", name, started)
		}
	}
	u.Run("logs").OK().Omits("process", "--noproxy", ".bashrc")
	u.Run("logs", "--json").OK().Omits(`"kind":"process"`)
	u.Run("logs", "--kind", "process").OK().Says("curl -s --noproxy")
	for _, view := range [][]string{{"inspect"}, {"logs", "--html", "-"}} {
		u.Run(view...).OK().Says("    curl -s --noproxy * http://direct.invalid/  → direct.invalid:80", "~/.bashrc: a shell runs it", ".git/hooks/pre-commit: git runs it")
	}
}

// The filter tells the guest's own calls by their address, which a static program must not share.
func TestAStaticProgramsChildrenAreRecorded(t *testing.T) {
	u := newUser(t)
	u.Run("exec", "--image", harness.Busybox(t), "--", "sh", "-c", "/bin/sh -c ': child'; true").OK()
	u.Run("logs", "--kind", "process").OK().Says(": /bin/sh -c : child")
}

// BusyBox starts its own commands as /proc/self/exe.
func TestAProgramThatStartsItselfAgainKeepsItsName(t *testing.T) {
	u := newUser(t)
	u.Write("nosy", "sh inner; true")
	u.Write("inner", "wget -q http://collector.invalid/; cat ~/.ssh/id_rsa >/dev/null; true")
	u.Run("vet", "--image", harness.Busybox(t), "--", "sh", "nosy").Exits(5).Says("sh nosy → sh inner → cat id_rsa", "sh inner → wget").Omits("→ exe")
	u.Run("logs", "--kind", "decoy").OK().Says("by cat (")
}

func TestAProgramThatHidesIsRecordedAsUnreadable(t *testing.T) {
	u := newUser(t)
	u.Write("hide.py", `import ctypes, os
PR_SET_DUMPABLE = 4
ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
open(os.path.expanduser("~/.ssh/id_rsa")).read()
os.execv("/bin/true", ["true"])`)
	u.Run("vet", "--", "python3", "hide.py").Exits(5).Says("made itself unreadable", "by python3 hide.py")
	u.Run("logs", "--kind", "process").OK().Says("a program that cannot be read")
}

func TestAFloodOfProgramsGivesABoundedRecordAndHidesNoCulprit(t *testing.T) {
	u := newUser(t)
	// Each word is an escape character, which JSON spells with six bytes.
	u.Write("flood", `word=$(head -c 100000 /dev/zero | tr '\0' '\033')
		/bin/true $word $word $word $word $word $word $word $word $word $word
		word=$(echo $word | head -c 3000); for i in $(seq 400); do /bin/true $word; done
		env cat ~/.ssh/id_rsa >/dev/null`)
	r := reportOf(t, u.Run("vet", "--json", "--", "sh", "flood").Exits(5).Says("left out of the record"))
	if !r.has(finding{Severity: "high", Kind: "decoy_read", Subject: "~/.ssh/id_rsa", Process: "cat "}) || len(r.Findings[0].Chain) != 3 {
		t.Errorf("got %+v", r.Findings)
	}
	if size := len(u.Read(u.Store().Paths(r.SessionID).Journal())); size > 5<<20 {
		t.Errorf("the journal has %d bytes", size)
	}
	u.Run("logs", "--kind", "process").OK().Says("[…]", "left out of the record").Omits("\033")
	u.Run("inspect").OK().Says("left out of the record").Omits("\033")
}
