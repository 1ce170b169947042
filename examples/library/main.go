// Command library shows the Go API: it starts a sandbox, calls a tool, and runs a task.
//
//	go run ./examples/library FOLDER "TASK"
//
// SANDBOX_MODEL=replay:FILE runs it without a key.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/sandbox/sandbox/runner"
	"github.com/sandbox/sandbox/sandbox"
	"github.com/sandbox/sandbox/tools"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: library FOLDER TASK")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintf(os.Stderr, "%q\n", err)
		os.Exit(1)
	}
}

// Text from a container or a model is printed with %q, so that it cannot drive the terminal.
func run(folder, task string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	box, err := sandbox.Start(ctx, sandbox.Options{Workspace: folder, Profile: "readonly"})
	if err != nil {
		return err
	}
	listing, err := box.Call(ctx, tools.ListDirectory{Path: "."})
	if err := errors.Join(err, box.Close()); err != nil {
		return err
	}
	fmt.Printf("the sandbox sees %q\n", listing.Output)

	result, err := runner.Run(ctx, runner.Task{
		Prompt:  task,
		Sandbox: sandbox.Options{Workspace: folder, Profile: "untrusted"},
		Approve: func(_ context.Context, req runner.Request) bool {
			fmt.Printf("approving %s: %q\n", req.Kind, req.Detail)
			return true
		},
	})
	if err != nil {
		return err
	}
	fmt.Printf("the model says %q\nchanged: %q\nreview with: sandbox diff %s\n", result.Response, result.Changed, result.SessionID)
	return nil
}
