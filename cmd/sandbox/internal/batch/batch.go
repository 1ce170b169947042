// Package batch is `sandbox batch`: on the host, it carries out the entries of a file, each in a session of its own and
// all in this one process. It trusts the batch file as it does a command line, and distrusts all that a session returns.
package batch

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/runner"
)

// Options are the command's flags and streams.
type Options struct {
	// Session holds for every entry, apart from what the entry says itself.
	Session       runner.Config
	File, Results string
	Jobs          int
	// RetryFailed also runs the entries again whose result in the file is a failure.
	RetryFailed           bool
	Stdin, Stdout, Stderr *os.File
}

// Run carries out what is unfinished. It fails if any entry has, in this run or in the earlier ones.
func Run(ctx context.Context, opts Options) error {
	src, err := readSource(ctx, opts.File, opts.Stdin)
	if err != nil {
		return err
	}
	entries, err := readEntries(src, opts.Session)
	if err != nil {
		return err
	}
	out, err := openResults(opts.Results, opts.Stdout)
	if err != nil {
		return err
	}
	defer out.close()
	todo, earlier := splitFinished(entries, out.earlier(), opts.RetryFailed)
	jobs, err := plan(ctx, opts.Session, src, todo)
	if err != nil {
		return err
	}
	view := newView(opts.Stderr, entries, earlier, out.piped)
	err = runLanes(runner.ShareRateLimits(ctx), inLanes(jobs), opts.Jobs, out, view)
	total := view.close()
	switch {
	case err != nil:
		return err
	case total.passed == len(entries):
		return nil
	case ctx.Err() != nil && out.file == nil:
		return fault.New(fault.Interrupted, ctx.Err(), "With --results FILE, a batch can go on where it was interrupted.")
	case ctx.Err() != nil:
		return fault.New(fault.Interrupted, ctx.Err(), "Run the same command again to do what is unfinished.")
	default:
		return fault.Exit(fault.Failed.ExitCode())
	}
}

// splitFinished returns the entries that must run, and counts the others by how they ended.
func splitFinished(entries []entry, earlier map[string]result, retryFailed bool) (todo []entry, done tally) {
	for _, e := range entries {
		res, found := earlier[e.name]
		edited := res.EntryHash != "" && res.EntryHash != e.hash
		retried := retryFailed && res.ExitCode != 0
		if !found || edited || res.Unfinished || retried {
			todo = append(todo, e)
		} else {
			done.count(res)
		}
	}
	return todo, done
}

// runLanes runs the lanes side by side, at most parallel of them at a time. Its error says that a result could not be
// written, which ends the batch.
func runLanes(ctx context.Context, lanes [][]job, parallel int, out *results, view *view) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, lane := range lanes {
		group.Go(func() error { return runLane(ctx, lane, out, view) })
	}
	return group.Wait()
}

// runLane runs jobs one after the other. Once ctx has ended, it begins no more of them.
func runLane(ctx context.Context, lane []job, out *results, view *view) error {
	for _, j := range lane {
		if ctx.Err() != nil {
			break
		}
		row := view.begin(j.name)
		res := j.run(ctx, row)
		err := out.add(res)
		view.end(row, res)
		if err != nil {
			return fmt.Errorf("the batch was stopped: %w", err)
		}
	}
	return nil
}
