package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/review"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
)

const (
	maxDiff   = 1 << 20
	maxListed = 50
)

var errLongDiff = errors.New("the diff is longer than 1 MiB")

func (c Console) diff(ctx context.Context, argument string) error {
	if argument != "" && argument != "--stat" {
		return usage("use /diff or /diff --stat")
	}
	s, err := c.Session.Review(ctx)
	if err != nil {
		return err
	}
	defer s.Changes.Close()
	var notes strings.Builder
	switch {
	case !sandbox.HasFiles(s.Changes):
		notes.WriteString(listed(s.Changes.Files))
	case argument == "--stat":
		err = review.WriteStat(&notes, s)
	default:
		err = c.showDiff(ctx, s)
		review.WriteRisks(&notes, s)
	}
	review.WriteNotes(&notes, s)
	if notes.Len() > 0 {
		c.say("%s", notes.String())
	}
	return err
}

func (c Console) showDiff(ctx context.Context, s *sandbox.Review) error {
	var diff strings.Builder
	err := s.Changes.WriteDiff(&bounded.Writer{W: &diff, Limit: maxDiff})
	if errors.Is(err, bounded.ErrTooLarge) {
		return fault.New(fault.Failed, errLongDiff, fmt.Sprintf("/diff --stat lists the files, and `sandbox diff %s` prints it all.", s.ID))
	}
	if err != nil {
		return err
	}
	c.Out.Print(layout.Indent("  ", layout.Diff(c.Out.Style(), diff.String(), c.Out.Width()-2))...)
	return s.Files.MarkShown(ctx, s.Changes)
}

func (c Console) apply(ctx context.Context, argument string) error {
	paths, err := shell.Fields(argument, func(string) string { return "" })
	if err != nil {
		return usage("the paths cannot be read: %w", err)
	}
	if argument != "" && len(paths) == 0 {
		return usage("%s names no path", argument)
	}
	opts := workspace.ApplyOptions{Merge: slices.Contains(paths, "--merge")}
	opts.Paths = slices.DeleteFunc(paths, func(word string) bool { return word == "--merge" })
	s, err := c.Session.Review(ctx)
	if err != nil {
		return err
	}
	defer s.Changes.Close()
	return c.applyFrom(ctx, s, opts)
}

func (c Console) applyFrom(ctx context.Context, s *sandbox.Review, opts workspace.ApplyOptions) error {
	var out strings.Builder
	opts.Confirm = review.Confirm(ctx, c.Asker)
	err := review.Apply(ctx, &out, s, opts)
	switch {
	case errors.Is(err, workspace.ErrConflict) && !opts.Merge:
		err = fault.New(fault.Failed, err, "/apply --merge joins changes to different parts of a file, and /apply PATH... brings only the files that you name.")
	case errors.Is(err, workspace.ErrRisky):
		err = fault.New(fault.Failed, workspace.ErrRisky, "/apply PATH... brings only the files that you name.")
	case err == nil:
		review.WriteNotes(&out, s)
	}
	if out.Len() > 0 {
		c.say("%s", out.String())
	}
	return err
}

func (c Console) undo(ctx context.Context, _ string) error {
	if err := c.needsReview("/undo"); err != nil {
		return err
	}
	files, err := c.Session.Workspace().Undo(ctx)
	if len(files) > 0 {
		c.Session.Tell("The user took back the file changes of an earlier turn. Read files again before you edit them.\n" + restored(files))
		c.say("%sTook back the changes to %s. /redo brings them again.", restored(files), termtext.Count(len(files), "file"))
	} else if err == nil {
		c.say("Nothing to undo: no prompt's changes are left.")
	}
	return err
}

func (c Console) redo(ctx context.Context, _ string) error {
	if err := c.needsReview("/redo"); err != nil {
		return err
	}
	files, err := c.Session.Workspace().Redo(ctx)
	if len(files) > 0 {
		c.Session.Tell("The user brought back file changes that they had taken back. Read files again before you edit them.\n" + restored(files))
		c.say("%sBrought back the changes to %s.", restored(files), termtext.Count(len(files), "file"))
	} else if err == nil {
		c.say("Nothing to redo: nothing has been undone since the last prompt.")
	}
	return err
}

func (c Console) needsReview(command string) error {
	profile := c.Session.Status().Policy.Profile
	if profile.Workspace.Mode == profiles.Review {
		return nil
	}
	return usage("%s needs a workspace in review mode, and that of %s is %s", command, profile.Name, profile.Workspace.Mode)
}

// restored says what /undo or /redo did to each file.
func restored(files []workspace.Change) string { return listEach(files, review.UndoneLine) }

// listed names files, one on a line.
func listed(files []workspace.Change) string {
	return listEach(files, func(f workspace.Change) string { return fmt.Sprintf("%-8s  %s\n", f.Kind, termtext.Line(f.Path)) })
}

// listEach writes a line for each of the first files, and counts the rest.
func listEach(files []workspace.Change, line func(workspace.Change) string) string {
	var list strings.Builder
	shown, more := console.FirstFew(files, maxListed)
	for _, f := range shown {
		list.WriteString(line(f))
	}
	if more > 0 {
		fmt.Fprintf(&list, "and %d more\n", more)
	}
	return list.String()
}
