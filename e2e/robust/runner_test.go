package robust_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/runner"
	"github.com/sandbox/sandbox/sandbox"
	"github.com/sandbox/sandbox/tools"
)

func runWithApprovals(t *testing.T, u *harness.User) {
	model := u.Model(fakemodel.Use(tools.WriteFile{Path: "note", NewContent: "kept\n"}), fakemodel.Shell("touch refused"), fakemodel.Say("finished"))
	setenv(t, model.Env())
	var asked []string
	task := runner.Task{Prompt: "task", Sandbox: sandbox.Options{Workspace: u.Workspace}}
	task.Approve = func(_ context.Context, r runner.Request) bool {
		asked = append(asked, r.Kind+": "+r.Detail)
		return r.Kind == "edit"
	}
	result, err := runner.Run(t.Context(), task)
	if err != nil || result.Response != "finished" || !slices.Equal(result.Changed, []string{"note"}) || result.SessionID != u.Session().ID {
		t.Errorf("got %+v, %v", result, err)
	}
	harness.Has(t, strings.Join(asked, "\n"), "edit: ", "+kept", "shell: touch refused")
	keepsNote(u)

	model.Append(fakemodel.Shell("touch refused"), fakemodel.Say("finished"))
	task.Approve = nil
	if result, err := runner.Run(t.Context(), task); err == nil || len(result.Changed) > 0 {
		t.Errorf("with nobody to approve: %+v, %v", result, err)
	}
}

func cancelTask(t *testing.T, u *harness.User) {
	setenv(t, u.Model(fakemodel.Shell(waiting)).Env())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var result runner.Result
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = runner.Run(ctx, runner.Task{
			Prompt: "task", Sandbox: sandbox.Options{Workspace: u.Workspace},
			Approve: func(context.Context, runner.Request) bool { return true },
		})
		ended <- err
	}()
	u.AwaitPrinted(waitingSign)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) || !slices.Equal(result.Changed, []string{"note"}) {
		t.Errorf("got %+v, %v", result, err)
	}
	u.Run("ls").OK().Says("interrupted")
	keepsNote(u)
}

func runExample(t *testing.T, u *harness.User) {
	program, replay := filepath.Join(u.Root, "library"), filepath.Join(u.Root, "replay.json")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "./examples/library")
	build.Dir, build.Env = harness.Checkout(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	u.Write("README.md", "A small project.\n")
	u.Write(replay, `{"version": 1, "turns": [
		{"calls": [{"name": "run_shell_command", "args": {"command": "echo kept >note"}}]},
		{"text": "finished"}]}`)
	u.Setenv("SANDBOX_MODEL=replay:" + replay)
	cmd := u.Program(program, u.Workspace, "leave a note")
	u.Start(cmd).Wait().OK().Says("README.md", `approving shell: "echo kept >note"`, `the model says "finished"`, `changed: ["note"]`,
		"sandbox diff "+u.Session().ID)
	keepsNote(u)
}
