// Package batch_test runs `sandbox batch` through the real binary.
package batch_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestMain(m *testing.M) { harness.Main(m) }

func newUser(t *testing.T) *harness.User {
	t.Parallel()
	return harness.New(t)
}

// result is a line of the results, as a script would declare it.
type result struct {
	Name, Response string
	SessionID      string `json:"session_id"`
	ExitCode       int    `json:"exit_code"`
	Unfinished     bool
	Changes        []struct{ Path string }
	Check          struct{ Passed bool }
	Error          struct{ Type string }
}

func byName(t *testing.T, lines string) map[string]result {
	t.Helper()
	results := map[string]result{}
	for line := range strings.Lines(lines) {
		var r result
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if _, twice := results[r.Name]; twice {
			t.Errorf("%s has two lines in %s", r.Name, lines)
		}
		results[r.Name] = r
	}
	return results
}

func TestEachEntryHasItsResultWhateverTheOthersDo(t *testing.T) {
	u := newUser(t)
	u.Model(fakemodel.Shell("cat name > copy"), fakemodel.Say("Copied."))
	u.Write("jobs/one/name", "first\n")
	u.Write("jobs/two/name", "second\n")
	u.Write("jobs/batch.yaml", `
- {name: fails, workspace: one, command: "echo no >&2; exit 7"}
- {name: task, workspace: one, task: copy it, check: test -f copy}
- {name: acme/prints, workspace: two, command: "cat name; touch left"}
- {name: unchecked, workspace: two, command: touch made, check: test ! -f made}
`)
	ran := u.Run("batch", "jobs/batch.yaml", "--yes", "--jobs", "2").Exits(1).Says("exit status 7", "2 ok, 2 failed")
	got := byName(t, ran.Stdout)
	if r := got["fails"]; r.ExitCode != 7 || r.Response != "no\n" {
		t.Errorf("%+v", r)
	}
	if r := got["task"]; r.ExitCode != 0 || r.Response != "Copied." || !r.Check.Passed || len(r.Changes) != 1 {
		t.Errorf("%+v", r)
	}
	if r := got["acme/prints"]; r.ExitCode != 0 || r.Response != "second\n" {
		t.Errorf("%+v", r)
	}
	if r := got["unchecked"]; r.ExitCode != 5 || r.Error.Type != "check_failed" {
		t.Errorf("%+v", r)
	}
	u.Run("diff", "task").OK().Says("+first")
	// A plain `exec` does not continue an entry's session.
	u.Run("exec", "-q", "-C", "jobs/two", "--", "ls").OK().Says("name").Omits("left", "made")
}

func TestNothingRunsUnlessTheWholeFileIsRight(t *testing.T) {
	u := newUser(t)
	u.Write("batch.yaml", `- {name: good, command: "true"}
- {name: folder, workspace: missing, command: "true"}
- {name: profile, profile: untrustd, command: "true"}
- {name: live, profile: trusted, command: "true", check: "true"}
- {name: key, task: hello}
- {name: home, workspace: "~", command: "true"}
`)
	u.Run("batch", "batch.yaml").Exits(2).Says("batch.yaml:2: ", "batch.yaml:3: ", "batch.yaml:4: ", "batch.yaml:5: ", "batch.yaml:6: ").Omits("batch.yaml:1: ")
	u.Write("batch.yaml", `- {name: good, command: "true"}`)
	u.Run("batch", "batch.yaml", "--results", "batch.yaml").Exits(2).Says("not a result")
	if ids, err := u.Store().IDs(); err != nil || len(ids) > 0 {
		t.Errorf("sessions were made: %v, %v", ids, err)
	}
}

func TestAKilledBatchGoesOnWithWhatIsUnfinished(t *testing.T) {
	u := newUser(t)
	const file = `{"name": "good", "command": "true"}
{"name": "bad", "command": "test -e go"}
{"name": "slow", "command": "echo beg''un; test -e go || sleep 600"}
{"name": "last", "command": "true"}
`
	u.Write("batch.jsonl", file)
	args := []string{"batch", "batch.jsonl", "--jobs", "1", "--results", "results.jsonl"}
	first := u.Start(u.Command(args...))
	u.AwaitPrinted("begun")
	u.Run(args...).Exits(2).Says("another batch")
	first.Kill()
	u.AwaitNoContainer()
	before := u.Read("results.jsonl")
	u.Write("results.jsonl", before+`{"name":"slow","exit_`)

	u.Write("go", "")
	u.Run(args...).Exits(1).Says("2 of 4 finished earlier", "3 ok, 1 failed").Omits("is taken")
	after := u.Read("results.jsonl")
	if !strings.HasPrefix(after, before) || len(byName(t, after)) != 4 {
		t.Fatalf("before:\n%safter:\n%s", before, after)
	}
	u.Run("inspect", "slow").OK().Says(byName(t, after)["slow"].SessionID)

	u.Write("batch.jsonl", strings.Replace(file, `"true"`, `"echo edited"`, 1))
	u.Run(append(args, "--retry-failed")...).OK().Says("2 of 4 finished earlier", "edited", "4 ok")
	if got := byName(t, u.Read("results.jsonl")); len(got) != 4 {
		t.Errorf("%+v", got)
	}
}

func TestATerminalShowsWhatRunsAndStopEndsOneEntry(t *testing.T) {
	u := newUser(t)
	u.Write("batch.yaml", `
- {name: one, command: "sleep 601"}
- {name: two, command: "sleep 602"}
- {name: three, command: "sleep 603"}
`)
	terminal := u.OnTerminal(u.Command("batch", "batch.yaml", "--jobs", "1", "--results", "results.jsonl"))
	terminal.Expect("sleep 601")
	terminal.Expect("1 running, 2 waiting")
	u.Run("stop", "one").OK()
	terminal.Expect("sleep 602")
	terminal.Type("\x03")
	terminal.Wait().Exits(130).Says("3 unfinished", "Run the same command again")
	got := byName(t, u.Read("results.jsonl"))
	if len(got) != 2 || got["one"].ExitCode != 130 || got["two"].ExitCode != 130 {
		t.Errorf("%+v", got)
	}
}

func TestLiveEntriesOfOneFolderTakeTurns(t *testing.T) {
	u := newUser(t)
	u.Write("batch.yaml", `
- {name: a, command: "sleep 1; echo a >> order"}
- {name: b, command: "echo b >> order"}
`)
	u.Run("batch", "batch.yaml", "--profile", "trusted").OK()
	if got := u.Read("order"); got != "a\nb\n" {
		t.Errorf("%q", got)
	}
}

// One task is refused while the other's first request is open. The other's second request must wait too.
func TestTasksShareTheWaitForARateLimit(t *testing.T) {
	const pause = 3 * time.Second
	u := newUser(t)
	u.Write("batch.yaml", "- {name: a, task: hello}\n- {name: b, task: hello}\n")
	log, err := os.Create(u.Root + "/stderr")
	must.Succeed(t, err)
	defer log.Close()
	var (
		mu      sync.Mutex
		refused time.Time
	)
	u.Model(
		fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
			wait.Until(t, "the other task waits", func() bool { return strings.Contains(u.Read(log.Name()), "trying again") })
			return fakemodel.Shell("true")
		}),
		fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
			mu.Lock()
			defer mu.Unlock()
			refused = time.Now()
			return fakemodel.RateLimit(pause)
		}),
	).Otherwise(func(fakemodel.Request) fakemodel.Step {
		mu.Lock()
		defer mu.Unlock()
		return fakemodel.Say(fmt.Sprint("waited: ", time.Since(refused) >= pause))
	})
	cmd := u.Command("batch", "batch.yaml", "--yes")
	cmd.Stderr = log
	u.Start(cmd).Wait().OK().Says("waited: true").Omits("waited: false")
}

func TestAFolderIsSetUpOnceForAllItsEntries(t *testing.T) {
	u := newUser(t)
	u.Profile("installs", "extends: untrusted\nsetup: ['head -c 9 /dev/urandom | base64 > ~/installed']\n")
	u.Write("batch.yaml", "- {name: a, command: cat ~/installed}\n- {name: b, command: cat ~/installed}\n")
	got := byName(t, u.Run("batch", "batch.yaml", "--setup", "--profile", "installs").OK().Stdout)
	if got["a"].Response == "" || got["a"].Response != got["b"].Response {
		t.Errorf("%+v", got)
	}
}

func TestAFailedSetUpRunsOnceShowsItsOutputAndFinishesNothing(t *testing.T) {
	u := newUser(t)
	key := u.Model().Key()
	u.Write("notes", key+"\n")
	u.Profile("broken", "extends: untrusted\nsetup: ['cat notes; echo cause-$((1+1)); exit 3']\n")
	u.Write("batch.yaml", "- {name: a, command: ls}\n- {name: b, command: ls}\n")
	ran := u.Run("batch", "batch.yaml", "--setup", "--profile", "broken", "--results", "-").
		Exits(1).Says("2 unfinished", "[redacted]").Omits(key)
	if r := byName(t, ran.Stdout)["b"]; !r.Unfinished || !strings.Contains(r.Response, "cause-2") {
		t.Errorf("%+v", r)
	}
	if ids, err := u.Store().IDs(); err != nil || len(ids) != 1 {
		t.Errorf("want one set-up's session, got %v, %v", ids, err)
	}
}

func TestATaskThatTheProviderOrAQuestionCutShortIsUnfinished(t *testing.T) {
	u := newUser(t)
	touch, done := fakemodel.Shell("touch made"), fakemodel.Say("Done.")
	u.Model(fakemodel.DailyQuota(), touch, done, touch, done)
	u.Write("batch.yaml", "- {name: a, task: make it}\n")
	args := []string{"batch", "batch.yaml", "--results", "../results.jsonl"}
	u.Run(args...).Exits(1).Says("quota", "1 unfinished")
	u.Run(args...).Exits(1).Says("A batch asks nobody", "1 unfinished")
	u.Run(append(args, "--yes")...).OK().Says("1 file changed")
}

// A redraw of the table would erase what the reader has printed beneath it.
func TestResultsThatArePipedGetNoTable(t *testing.T) {
	u := newUser(t)
	u.Write("batch.yaml", `- {name: a, command: "true"}`)
	cmd := u.Program("sh", "-c", `"$0" batch batch.yaml | cat`, harness.Binary())
	u.OnTerminal(cmd).Wait().OK().Says(`{"name":"a"`, "1 ok").Omits("DOING")
}

func TestACommandThatReachesItsTimeLimitIsFinished(t *testing.T) {
	u := newUser(t)
	u.Write("batch.yaml", "- {name: a, command: sleep 600}\n")
	ran := u.Run("batch", "batch.yaml", "--timeout", "1ms").Exits(1).Says("time limit", "1 failed")
	// So short a limit ends while the container starts, as one can that waits for room on a cluster.
	if r := byName(t, ran.Stdout)["a"]; r.ExitCode != 4 || r.Unfinished {
		t.Errorf("%+v", r)
	}
}
