// Command sandbox lets a model work on a repository that nobody has vetted, with every tool call in a container.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/hangup"
	"github.com/sandbox/sandbox/internal/fault"
)

func main() {
	// Libraries write to the standard logger, and some of them quote their configuration, which may hold a key.
	log.SetOutput(io.Discard)
	// A closed stdout must fail the write and not kill us, so that the session is closed properly.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	hangup.Survive()
	ctx, stop := signal.NotifyContext(context.Background(), hangup.With(os.Interrupt, syscall.SIGTERM)...)
	// The first signal winds the session down; a second interrupt or SIGTERM has its usual effect.
	context.AfterFunc(ctx, stop)
	cobra.EnableCommandSorting = false
	a := &app{args: os.Args[1:], stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.report(a.root().ExecuteContext(ctx)))
}

// report prints err with its fix, and returns the exit code.
func (a *app) report(err error) int {
	var exit fault.Exit
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
		return int(exit)
	}
	kind, hint := fault.Describe(err)
	console.Failure(a.stderr, fault.Message(err), hint)
	return kind.ExitCode()
}
