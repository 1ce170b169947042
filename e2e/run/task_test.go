package run_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

func TestTaskMendsAFailingTest(t *testing.T) {
	u := newUser(t)
	u.Write("sum.sh", "echo $(($1 - $2))\n")
	u.Write("test.sh", "#!/bin/sh\n[ \"$(sh sum.sh 2 3)\" = 5 ] && echo passed\n")
	model := u.Model(
		fakemodel.Shell("./test.sh"),
		fakemodel.Use(tools.GrepSearch{Pattern: `\$1 -`}, tools.ReadFile{Path: "sum.sh"}, tools.Glob{Pattern: "*.sh"}),
		fakemodel.Use(tools.Replace{Path: "sum.sh", OldString: "-", NewString: "+"}, tools.RunShellCommand{Command: "./test.sh"}),
		fakemodel.Say("The sum was a difference."))

	r := u.Run("run", "--yes", "--profile", "standard", "mend the test").OK().Says("modified sum.sh")

	if r.Stdout != "The sum was a difference.\n" {
		t.Errorf("stdout holds more than the answer: %s", r)
	}
	first, _, _ := strings.Cut(r.Stderr, "\n")
	harness.Has(t, first, "image host", "profile standard")
	got := model.Results()
	for i, want := range []string{"1", "sum.sh", "echo $((", "test.sh", "sum.sh", "passed"} {
		harness.Has(t, got[i].Output, want)
	}
	harness.Has(t, u.Read("sum.sh"), "$1 + $2")
}

func TestReadsSeeTheChangesBeforeThemInAStep(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Use(
		tools.RunShellCommand{Command: "sleep 0.2; echo one > f"},
		tools.ReadFile{Path: "f"}, tools.GrepSearch{Pattern: "one"},
		tools.Replace{Path: "f", OldString: "one", NewString: "two"},
		tools.ReadFile{Path: "f"},
	), fakemodel.Say("done"))
	u.Run("run", "-y", "task").OK()
	got := model.Results()
	harness.Has(t, got[1].Output, "one")
	harness.Has(t, got[2].Output, "one")
	harness.Has(t, got[4].Output, "two")
}

func TestModelIsToldOfItsSandboxAndTheInstructions(t *testing.T) {
	u := newUser(t)
	u.Write("GEMINI.md", "Indent with tabs.")
	u.Write("AGENTS.md", "Test with make check.")
	u.Write(".env", "TOKEN=canary")
	u.Write(u.ConfigPath("GEMINI.md"), "Answer briefly.")
	model := u.Model(fakemodel.Use(tools.SaveMemory{Title: "Port", Content: "It listens on 8123."}), fakemodel.Say("done"))
	u.Run("run", "--allow-host", "docs.example.com", "task").OK()
	requests := model.Requests()
	harness.Has(t, requests[0].System, "Indent with tabs.", "make check", "Answer briefly.", "no root", `".env"`, "docs.example.com", u.Workspace)
	harness.Has(t, string(requests[1].Body), "It listens on 8123.")
}

func TestMistakenCallsGetErrorsAndTheTaskGoesOn(t *testing.T) {
	u := newUser(t)
	model := u.Model(
		fakemodel.Call("delete_everything", `{}`),
		fakemodel.Call("read_file", `{"path": 7}`),
		fakemodel.Call("read_file", `{"path": "a", "colour": "red"}`),
		fakemodel.Call("write_file", `{"file_path": "a", "content": "x", "confirmWrite": true}`),
		fakemodel.Say("done"))
	u.Run("run", "--profile", "standard", "task").Exits(3).Says("--yes")
	for i, want := range []string{"no tool", "must be a string", "colour", "nobody can be asked"} {
		harness.Has(t, model.Results()[i].Error, want)
	}
	if u.Exists("a") {
		t.Error("the model approved its own write")
	}
}

func TestReplaceIsCorrectedByTheModel(t *testing.T) {
	u := newUser(t)
	u.Write("a.py", "def greet(name):\n    return 'Hello, ' + name\n")
	model := u.Model(
		fakemodel.Use(tools.Replace{Path: "a.py", OldString: `return "Hello " + name`, NewString: "return name"}),
		fakemodel.Say("```json\n"+`{"old_string": "return 'Hello, ' + name", "new_string": "return name"}`+"\n```"),
		fakemodel.Use(tools.Replace{Path: "a.py", OldString: "nothing like it", NewString: "x"}),
		fakemodel.Say("{}"),
		fakemodel.Say("done"))
	u.Run("run", "-y", "--profile", "standard", "task").OK()
	if got := u.Read("a.py"); got != "def greet(name):\n    return name\n" {
		t.Errorf("the file holds %q", got)
	}
	got := model.Results()
	harness.Has(t, got[0].Output, "corrected", "-    return 'Hello, ' + name")
	harness.Has(t, got[1].Error, "old_string")
}

func TestPipedInput(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Say("1"), fakemodel.Say("2"), fakemodel.Say("3"))
	u.Pipe("the log\n", "run", "explain").OK()
	u.Pipe("\xff\xfeh\x00i\x00", "run").OK()
	silent, held, err := os.Pipe()
	must.Succeed(t, err)
	defer held.Close()
	defer silent.Close()
	cmd := u.Command("run", "alone")
	cmd.Stdin = silent
	u.Start(cmd).Wait().OK().Says("silent for 3 seconds")
	for i, want := range []string{"explain\n\nthe log", "hi", "alone"} {
		if got := model.Requests()[i].History[0].Text(); got != want {
			t.Errorf("task %d is %q, want %q", i, got, want)
		}
	}
	u.Pipe(strings.Repeat("x", 9<<20), "run").Exits(2).Says("more than 8 MiB")
}

func TestBounds(t *testing.T) {
	t.Run("turns", func(t *testing.T) {
		u := newUser(t)
		u.Model(fakemodel.Shell("echo 1"), fakemodel.Shell("echo 2"))
		u.Run("run", "-y", "--max-turns", "2", "task").Exits(4).Says("2 turns", "--max-turns")
	})
	t.Run("time", func(t *testing.T) {
		u := newUser(t)
		u.Model(fakemodel.Shell("sleep 600"))
		u.Run("run", "-y", "--timeout", "1s", "task").Exits(4).Says("time limit")
	})
	t.Run("repeated calls", func(t *testing.T) {
		u := newUser(t)
		again := fakemodel.Shell("true")
		model := u.Model(again, again, again, again, again)
		u.Run("run", "-y", "task").Exits(4).Says("repeating")
		harness.Has(t, model.Results()[2].Output, "You keep repeating")
	})
	t.Run("the same call with other results", func(t *testing.T) {
		u := newUser(t)
		again := fakemodel.Shell("echo x >> f; cat f")
		u.Model(again, again, again, again, again, fakemodel.Say("done"))
		u.Run("run", "-y", "task").OK()
	})
}

func TestInterruptKeepsTheWorkAndTheOutput(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Use(
		tools.RunShellCommand{Command: "echo kept > f; echo so-$((1+1))-far; sleep 600"}, tools.RunShellCommand{Command: "touch never"}))
	p := u.Start(u.Command("run", "-y", "-o", "json", "task"))
	u.AwaitPrinted("so-2-far")
	must.Succeed(t, p.Process.Signal(syscall.SIGINT))
	o := decode(t, p.Wait().Exits(130))
	if o.Error.Code != 130 || fmt.Sprint(o.Changes) != "[{f added}]" {
		t.Errorf("got %+v", o)
	}

	model.Append(fakemodel.Say("done"))
	u.Run("run", "--resume", "latest", "go on").OK()
	answered := model.Requests()[1].History[2].Parts
	harness.Has(t, answered[0].Result.Output+answered[0].Result.Error, "so-2-far")
	harness.Has(t, answered[1].Result.Error, "Not run")
}

func TestBadStarts(t *testing.T) {
	u := newUser(t)
	u.Run("run", "task").Exits(2).Says("GEMINI_API_KEY")
	model := u.Model()
	u.Run("run").Exits(2).Says("no task")
	u.Run("run", "-C", "missing", "task").Exits(2).Says("missing")
	u.Run("run", "-o", "yaml", "task").Exits(2).Says("stream-json")
	u.Run("run", "--max-turns", "0", "task").Exits(2).Says("at least 1")
	u.Run("aply").Exits(2).Says(`"apply"`)
	for _, flags := range [][]string{
		{"-o", "json", "--nonsense"}, {"--nonsense", "-o", "json"}, {"--max-turns", "x", "-y", "--output-format=json"},
		{"--profile", "", "-o", "json"}, {"--resume=", "-ojson"}, {"-C", "", "-o", "json"},
	} {
		if o := decode(t, u.Run(append([]string{"run", "task"}, flags...)...).Exits(2)); o.Error.Code != 2 {
			t.Errorf("%q gives %+v", flags, o)
		}
	}
	u.Setenv("DOCKER_HOST=unix://"+u.Root+"/none.sock", "SANDBOX_ENGINE=docker")
	if o := decode(t, u.Run("run", "-o", "json", "task").Exits(125)); o.Error.Code != 125 || o.Changes == nil {
		t.Errorf("got %+v", o)
	}
	if ids, err := u.Store().IDs(); err != nil || len(ids) > 0 || len(model.Requests()) > 0 {
		t.Errorf("starts that failed left the sessions %v (%v) and made %d requests", ids, err, len(model.Requests()))
	}
}
