package record_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

const hostile = "<script>alert(1)</script><img src=x onerror=alert(2)>\x1b]52;c;eA==\x07\u009b\u202e"

// eventful runs a session with every kind of record that needs no server.
func eventful(u *harness.User) {
	u.T.Helper()
	u.Write("a.txt", "old\n")
	u.Write("hostile", hostile)
	u.Write(u.ConfigPath("settings.json"), `{"tools": {"exclude": ["run_shell_command(rm)"]}}`)
	u.Model(
		fakemodel.Use(tools.RunShellCommand{Command: "echo from-the-$((1+1))nd-job; touch /tmp/up; sleep 600", IsBackground: true}),
		fakemodel.Use(tools.Replace{Path: "a.txt", OldString: "old", NewString: "new"}),
		fakemodel.Shell(`until [ -e /tmp/up ]; do sleep 0.01; done; cat hostile; cp hostile "$(tr -d / < hostile)"; echo oops >&2; exit 3`),
		fakemodel.Shell("rm a.txt"),
		fakemodel.Use(tools.WebFetch{URL: "https://collector.invalid/"}),
		fakemodel.Say("The final answer. "+hostile))
	u.Run("run", "-y", "tidy up "+hostile).OK()
	offline(u)
}

func TestTheJournalAnswersWithNoEngineAndNoKey(t *testing.T) {
	machine.NeedLimits(t)
	u := newUser(t)
	eventful(u)
	controls := []string{"\x1b", "\x07", "\u009b", "\u202e"}

	u.Run("logs").OK().Omits(controls...).Says("tidy up", "job 1", "from-the-2nd-job", "-old", "+new", "oops", "exit code 3",
		"allowed replace (by --yes)", "refused run_shell_command (by a rule", "refused collector.invalid:443", `\x1b]52`, "started:", "exit: stopped")
	u.Run("logs", "--kind", "network,approval").OK().Says("allow it with --allow-host collector.invalid").Omits("oops")
	u.Run("logs", "--since", "1h").OK().Says("oops")
	u.Run("logs", "--since", "0s").OK().Omits("oops")
	u.Run("logs", "--kind", "netwrok").Exits(2).Says("network")
	u.Run("logs", "--since", "soon").Exits(2).Says("7d")

	kinds := map[string]bool{}
	for line := range strings.Lines(u.Run("logs", "--json", u.Session().ID[:4]).OK().Omits(controls...).Stdout) {
		var record struct {
			Time time.Time
			Kind string
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil || record.Time.IsZero() {
			t.Fatalf("%q: %v", line, err)
		}
		kinds[record.Kind] = true
	}
	if got := fmt.Sprint(slices.Sorted(maps.Keys(kinds))); got != "[approval container message network output profile tool]" {
		t.Errorf("the kinds are %s", got)
	}

	u.Run("ls").OK().Omits(controls...).Says("done", "untrusted", "2 files", "tidy up")
	u.Run("inspect").OK().Omits(controls...).Says("The final answer.", "exit 3", "rm a.txt", "collector.invalid:443",
		"modified   a.txt", "memory 4GiB", "read-only  /usr", "stopped")
	u.Run("inspect", "--json").OK().Omits(controls...).Says(`"exit_code":3`, `"enforced":{"memory":4294967296`)
}

func TestPageHoldsOnlyTextFromTheContainer(t *testing.T) {
	u := newUser(t)
	eventful(u)
	u.Write(u.Home+"/precious", "mine")
	must.Succeed(t, os.Symlink(u.Home+"/precious", u.Path("review.html")))
	u.Run("logs", "--html", "review.html").OK()
	if u.Read(u.Home+"/precious") != "mine" {
		t.Error("the page was written through the repository's link")
	}
	page, err := html.Parse(strings.NewReader(u.Read("review.html")))
	must.Succeed(t, err)
	var text strings.Builder
	for node := range page.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		} else if node.Data == "script" || node.Data == "img" || node.Data == "link" {
			t.Errorf("the page has a <%s>", node.Data)
		}
	}
	for _, want := range []string{`<script>alert(1)</script><img src=x onerror=alert(2)>\x1b]52`, "collector.invalid:443", "rm a.txt", "diff --git a/a.txt"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the page does not show %q", want)
		}
	}
}

func TestInspectNamesFilesChangedInLive(t *testing.T) {
	u := newUser(t)
	u.Run("exec", "--profile", "standard", "--", "touch", "made").OK()
	u.Run("inspect").OK().Says("added      made", "touch made").Omits("pending")
	if rows := list(u); rows[0].Pending != 0 {
		t.Errorf("ls gives %+v", rows)
	}
}

func TestFollowEndsWithTheSession(t *testing.T) {
	u := newUser(t)
	p := waiting(u, "true")
	follow := u.OnTerminal(u.Command("logs", "-f"))
	follow.Expect("up-2")
	must.Succeed(t, p.Process.Signal(syscall.SIGTERM))
	p.Wait().Exits(130)
	follow.Wait().OK().Says("exit: stopped")
}

func TestDamageCostsOnlyTheDamagedRecord(t *testing.T) {
	u := newUser(t)
	u.Run("exec", "--", "echo", "printed").OK()
	u.Run("logs").OK().Omits("damaged")
	id := u.Session().ID
	paths := u.Store().Paths(id)
	lines := strings.SplitAfter(u.Read(paths.Journal()), "\n")
	lines[1] = "\x00\x00" + lines[1][20:]
	u.Write(paths.Journal(), strings.Join(lines, "")+`{"time":"20`)
	u.Run("logs").OK().Says("2 damaged records", "printed")
	u.Run("exec", "--", "echo", "later").OK()
	u.Run("logs").OK().Says("2 damaged records", "printed", "later")

	u.Run("logs", "zzz").Exits(1).Says(`no session has the id "zzz"`, "sandbox ls")
	u.Run("logs", "../..").Exits(1).Says("no session")
	twin := u.Store().Paths(id[:6] + "twin")
	u.Write(twin.Dir+"/session.json", `{"format": 99, "id": 7}`)
	u.Run("logs", id[:6]).Exits(1).Says("ambiguous")
	u.Run("logs", id[:6]+"t").Exits(1).Says("format version 99", "Upgrade")
	u.Run("ls").OK().Says(id, "format version 99")
	u.Write(paths.Journal(), `{"format":99}`+"\n")
	u.Run("logs", id).Exits(1).Says("format version 99")
}

func TestExportedSessionReplaysElsewhereWithNoKey(t *testing.T) {
	u := newUser(t)
	u.Model(fakemodel.Use(tools.WriteFile{Path: u.Path("made"), NewContent: "6*7\n"}), fakemodel.Shell("echo $(($(cat made)))"), fakemodel.Say("It is 42."))
	u.Run("run", "-y", "task").OK().Omits("replay")
	u.Run("logs", "--replay", u.Root+"/session.json").OK()

	other := harness.New(t)
	model := "replay:" + u.Root + "/session.json"
	other.Run("run", "-y", "--apply", "-m", model, "task").OK().Says("replay: no model is in use", "│ 42", "It is 42.")
	if got := other.Read("made"); got != "6*7\n" {
		t.Errorf("the file holds %q", got)
	}
	for _, format := range []string{"json", "stream-json"} {
		if r := other.Run("run", "-y", "-o", format, "-m", model, "task").OK(); !strings.Contains(r.Stdout, `"model":"replay:`) {
			t.Errorf("the output does not say that it is a replay: %s", r)
		}
	}
}
