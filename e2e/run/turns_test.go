package run_test

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

func TestTheOpeningIsInformativeAndSmall(t *testing.T) {
	u := newUser(t)
	u.Write("src/main.go", "package main\n")
	u.Git("init", "-q", "-b", "topic")
	model := u.Model(fakemodel.Say("done"))
	u.Run("run", "task").OK()
	first := model.Requests()[0]
	_, opening, _ := strings.Cut(first.System, "# At the start")
	t.Log(opening)
	harness.Has(t, opening, "The date is ", `branch "topic"`, "1 changed or untracked path", `"src/"`, `"git"`, "not applied")

	// Four bytes are a token of such English and JSON, or a little less.
	size := len(first.System)
	for _, d := range tools.Builtin() {
		size += len(d.Name) + len(d.Description) + len(d.Schema)
	}
	t.Logf("the prompt and the declarations are %d bytes, about %d tokens", size, size/4)
	if size/4 > 4500 {
		t.Error("that is more than 4,500 tokens")
	}
}

func TestTheOpeningRunsNothingOfTheRepositorys(t *testing.T) {
	for _, key := range []string{"core.fsmonitor", "filter.x.clean"} {
		t.Run(key, func(t *testing.T) {
			u := newUser(t)
			u.Write(".gitattributes", "f filter=x\n")
			u.Write("f", "one\n")
			u.Git("init", "-q", "-b", "topic")
			u.Git("add", ".")
			u.Git("config", key, "touch ran; false")
			u.Write("f", "two\n")
			u.Profile("shared", "{extends: standard, workspace: {git: shared}}")
			model := u.Model(fakemodel.Say("done"), fakemodel.Shell("git status"), fakemodel.Say("done"))
			u.Run("run", "--profile", "shared", "task").OK()
			harness.Has(t, model.Requests()[0].System, "topic")
			if u.Exists("ran") {
				t.Fatal("it ran without approval")
			}
			u.Run("run", "-y", "--profile", "shared", "task").OK()
			if !u.Exists("ran") {
				t.Error("git status does not run it either")
			}
		})
	}
}

func TestWaitingForAJobIsNoLoop(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Use(tools.RunShellCommand{Command: "until [ -e /tmp/go ]; do sleep 0.05; done; sleep 1; echo built", IsBackground: true}))
	for range 7 {
		model.Append(fakemodel.Call("read_job", `{"job_id": "1", "wait_seconds": 0.05}`))
	}
	model.Append(fakemodel.Shell("touch /tmp/go").And(fakemodel.Use(tools.ReadJob{ID: 1, WaitSeconds: 60})), fakemodel.Say("done"))
	u.Run("run", "-y", "task").OK()
	got := model.Results()
	harness.Has(t, got[len(got)-1].Output, "built", "exit code 0")
}

func TestReadJobWaitsUnasked(t *testing.T) {
	u := newUser(t)
	// The job outlasts a read that does not wait, and ends well within the usual wait.
	job := tools.RunShellCommand{Command: "until [ -e /tmp/go ]; do sleep 0.05; done\nsleep 1\necho built", IsBackground: true}
	model := u.Model(fakemodel.Use(job), fakemodel.Shell("touch /tmp/go").And(fakemodel.Use(tools.ReadJob{ID: 1})), fakemodel.Say("done"))
	u.Run("run", "-y", "task").OK()
	got := model.Results()
	harness.Has(t, got[len(got)-1].Output, "built\n", "exit code 0")
}

func TestALongFileComesInParts(t *testing.T) {
	u := newUser(t)
	u.Write("long", strings.Repeat(strings.Repeat("x", 79)+"\n", 2100))
	model := u.Model(fakemodel.Use(tools.ReadFile{Path: "long"}), fakemodel.Say("done"))
	u.Run("run", "task").OK()
	got := model.Results()[0].Output
	harness.Has(t, got[48_000:], "lines 1 to 600", "168 kB in 2100 lines", "start_line 601")
}

func TestNestedInstructionsComeOnceAndLeaveThePromptAlone(t *testing.T) {
	u := newUser(t)
	u.Write(u.ConfigPath("settings.json"), `{"context": {"fileName": "RULES.md"}}`)
	u.Write(u.ConfigPath("GEMINI.md"), "@./mine.md @~/elsewhere.md")
	u.Write(u.ConfigPath("mine.md"), "Answer briefly.")
	u.Write("RULES.md", "@./docs/style.md @./docs/gone.md")
	u.Write("docs/style.md", "Indent with tabs.")
	u.Write("web/AGENTS.md", "Use pnpm.")
	u.Write("web/a.js", "a")
	u.Write("web/b.js", "b")
	u.Write(".mcp.json", "{}")
	model := u.Model(fakemodel.Use(tools.ReadFile{Path: "web/a.js"}), fakemodel.Use(tools.ReadFile{Path: "web/b.js"}), fakemodel.Say("done"))
	u.Run("run", "task").OK().Says(`"docs/gone.md": it does not exist`, `elsewhere.md": it lies outside`, ".mcp.json is not read")
	sent := model.Requests()
	harness.Has(t, sent[0].System, "Indent with tabs.", "Answer briefly.")
	harness.Has(t, model.Results()[0].Output, "Use pnpm.")
	if model.Results()[1].Output != "b" || sent[2].System != sent[0].System {
		t.Errorf("the second result is %q, and the prompt %q", model.Results()[1].Output, sent[2].System)
	}

	u.Git("init", "-q")
	model.Append(fakemodel.Say("done"))
	u.Run("run", "-C", u.Path("web"), "task").OK().Says("above the workspace", "RULES.md")
}

func TestNestedInstructionsComeWithAGlob(t *testing.T) {
	u := newUser(t)
	u.Write("web/app/AGENTS.md", "Use pnpm.")
	u.Write("web/app/a.js", "a")
	u.Write("api/AGENTS.md", "Use uv.")
	model := u.Model(fakemodel.Use(tools.ReadManyFiles{Paths: []string{"**/*.js"}}), fakemodel.Say("done"))
	u.Run("run", "task").OK()
	if got := model.Results()[0].Output; !strings.Contains(got, "Use pnpm.") || strings.Contains(got, "Use uv.") {
		t.Errorf("the result is %q", got)
	}
}

func TestTheOpeningSaysWhatSetUpInstalled(t *testing.T) {
	u := newUser(t)
	u.Write(".gitignore", "deps/\n")
	model := u.Model(fakemodel.Say("done"), fakemodel.Say("done"))
	u.Run("setup", "--", "sh", "-c", "mkdir deps; touch deps/a").OK()
	u.Run("run", "task").OK()
	harness.Has(t, model.Requests()[0].System, "Set-up has run", "mkdir deps", `in "$HOME", "deps"`)
	u.Run("run", "--fresh", "task").OK()
	if strings.Contains(model.Requests()[1].System, "Set-up has run") {
		t.Error("a fresh session is told of a set-up that it lacks")
	}
}
