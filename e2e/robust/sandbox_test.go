package robust_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/sandbox"
	"github.com/sandbox/sandbox/tools"
)

// start ends the context that it gave Start, which must not end the sandbox.
func start(t *testing.T, u *harness.User) *sandbox.Sandbox {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	box, err := sandbox.Start(ctx, sandbox.Options{Workspace: u.Workspace})
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, box.Close()) })
	return box
}

// output returns what a call that has to succeed gave.
func output(t *testing.T, box *sandbox.Sandbox, args tools.Args) string {
	t.Helper()
	result, err := box.Call(t.Context(), args)
	if err != nil || result.Error != "" {
		t.Errorf("%s %s: %v %s", args.ToolName(), args.Subject(), err, result.Error)
	}
	return result.Output
}

// callWaiting returns once the command waiting runs, with a function that waits for the call to return.
func callWaiting(ctx context.Context, u *harness.User, box *sandbox.Sandbox) func() (tools.Result, error) {
	u.T.Helper()
	call := sync.OnceValues(func() (tools.Result, error) { return box.Call(ctx, command(waiting)) })
	go func() { _, _ = call() }()
	u.AwaitPrinted(waitingSign)
	return call
}

func startCallClose(t *testing.T, u *harness.User) {
	box := start(t, u)
	output(t, box, tools.WriteFile{Path: "note", NewContent: "lost\n"})
	output(t, box, tools.Replace{Path: "note", OldString: "lost", NewString: "kept"})
	harness.Has(t, output(t, box, command("cat note")), "kept")
	if result, err := box.Call(t.Context(), tools.ReadFile{Path: "missing"}); err != nil || result.Error == "" {
		t.Errorf("a missing file gave %+v, %v", result, err)
	}
	must.Succeed(t, box.Close())
	must.Succeed(t, box.Close())
	_, err := box.Call(t.Context(), command("true"))
	harness.Has(t, fmt.Sprint(err), "the sandbox is closed")
	u.Run("ls").OK().Says(box.ID()[:8], "done")
	keepsNote(u)
}

func concurrentCalls(t *testing.T, u *harness.User) {
	box := start(t, u)
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			name, text := fmt.Sprint("file", i), fmt.Sprintf("<text %d>", i)
			output(t, box, tools.WriteFile{Path: name, NewContent: text})
			harness.Has(t, output(t, box, command("cat "+name)), text)
			harness.Has(t, output(t, box, tools.ReadFile{Path: name}), text)
		})
	}
	group.Wait()
	for range 4 {
		group.Go(func() {
			if err := box.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if changes := u.Session().Changes; len(changes) != 16 {
		t.Errorf("want 16 changes, got %v", changes)
	}
}

// cancelStart gives each start twice as long as the last, until one succeeds.
func cancelStart(t *testing.T, u *harness.User) {
	for delay := time.Duration(0); delay < wait.Timeout; delay = max(2*delay, 500*time.Microsecond) {
		ctx, cancel := context.WithCancel(t.Context())
		timer := time.AfterFunc(delay, cancel)
		box, err := sandbox.Start(ctx, sandbox.Options{Workspace: u.Workspace})
		timer.Stop()
		cancel()
		if err == nil {
			harness.Has(t, output(t, box, command("echo works")), "works")
			must.Succeed(t, box.Close())
			return
		}
		if !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled after %v: %v", delay, err)
		}
		if meta, err := u.Store().Latest(u.Workspace, nil); err == nil {
			t.Fatalf("cancelled after %v, it left session %s", delay, meta.ID)
		}
	}
	t.Error("no start succeeded")
}

func cancelCall(t *testing.T, u *harness.User) {
	box := start(t, u)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	call := callWaiting(ctx, u, box)
	cancel()
	result, err := call()
	harness.Has(t, result.Output+result.Error, waitingSign)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled call gave %+v, %v", result, err)
	}
	if _, err := box.Call(ctx, tools.WriteFile{Path: "late", NewContent: "x"}); !errors.Is(err, context.Canceled) {
		t.Errorf("a call with an ended context gave %v", err)
	}
	harness.Has(t, output(t, box, command("grep -qsx sleep /proc/*/comm || test -e late || echo clean")), "clean")
}

func closeDuringCall(t *testing.T, u *harness.User) {
	box := start(t, u)
	call := callWaiting(t.Context(), u, box)
	must.Succeed(t, box.Close())
	result, err := call()
	if err == nil && result.ExitCode != nil && *result.ExitCode == 0 {
		t.Errorf("the call claims success: %+v", result)
	}
	keepsNote(u)
}

func killDuringCall(t *testing.T, u *harness.User) {
	box := start(t, u)
	call := callWaiting(t.Context(), u, box)
	killContainer(u)
	_, err := call()
	harness.Has(t, fmt.Sprint(err), "status 137")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { harness.Has(t, output(t, box, tools.ReadFile{Path: "note"}), "kept") })
	}
	group.Wait()
	if running := u.Containers("status=running"); len(running) != 1 {
		t.Errorf("want one new container, got %q", running)
	}
	must.Succeed(t, box.Close())
	keepsNote(u)
}
