// Package vet is `sandbox vet`: on the host, it runs a stranger's project and reports what that did. It distrusts every
// string in the record, and the record itself is only evidence, so no report says that a project is safe.
package vet

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/logs"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/sandbox"
)

// The exit codes of a run that ended with a report.
const (
	exitIncomplete = fault.Exit(1)
	exitFindings   = fault.Exit(5)
)

// Options are the command's flags and streams.
type Options struct {
	Session sandbox.Config
	// Argv is the command after --, if there is one.
	Argv []string
	JSON bool
	// HTML is the path of a page to write too, or "-" to print that in place of the report.
	HTML           string
	Stdout, Stderr *os.File
}

// Run vets a project and prints the report.
func Run(ctx context.Context, opts Options) error {
	cfg := opts.Session
	status := console.NewStatus(opts.Stderr, termtext.StyleFor(opts.Stderr))
	cfg.Progress = opts.Stderr
	cfg.Events = func(e event.Event) {
		// The report has the connections.
		if e.Network == nil {
			status.Show(e)
		}
	}
	vetted, runErr := sandbox.Vet(ctx, cfg, opts.Argv)
	// A user who tires of a command that hangs still learns what it has done.
	interrupted := ctx.Err() != nil && vetted.Traced
	if runErr != nil && !interrupted {
		return runErr
	}
	r, err := newReport(context.WithoutCancel(ctx), vetted)
	if err != nil {
		return err
	}
	if err := opts.write(r); err != nil {
		return err
	}
	switch {
	case runErr != nil:
		return runErr
	case len(r.Findings) > 0 && r.Findings[0].Severity != low:
		return exitFindings
	case !r.Complete:
		return exitIncomplete
	}
	return nil
}

func (opts Options) write(r *report) (err error) {
	switch {
	case opts.HTML == "-":
		// The page takes the report's place.
	case opts.JSON:
		err = termtext.WriteJSON(opts.Stdout, r)
	default:
		fmt.Fprintln(opts.Stderr)
		_, err = io.WriteString(opts.Stdout, r.screen(termtext.StyleFor(opts.Stdout), widthOf(opts.Stdout)))
	}
	if err != nil || opts.HTML == "" {
		return err
	}
	return logs.Export(opts.HTML, opts.Stdout, opts.Stderr, r.page)
}

// widthOf returns the columns that the report may fill.
func widthOf(out *os.File) int {
	const narrowest, inAFile = 60, 160
	if !termtext.IsTerminal(out) {
		return inAFile
	}
	width, _ := console.Size(out)
	return max(width, narrowest)
}
