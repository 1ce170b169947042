package review

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox"
)

// Confirm returns a workspace.ApplyOptions.Confirm that asks the user. Nobody to ask is a no.
func Confirm(ctx context.Context, asker ask.Asker) func([]workspace.Change) (bool, error) {
	return func(risky []workspace.Change) (bool, error) {
		var body strings.Builder
		for _, f := range risky {
			fmt.Fprintf(&body, "%s %s: %s\n", f.Kind, termtext.Line(f.Path), termtext.Line(f.Risk))
		}
		answer, err := asker.Ask(ctx, ask.Question{
			Kind: ask.Confirm, Body: body.String(),
			Title: fmt.Sprintf("Apply %s that your machine could run without asking?", termtext.Count(len(risky), "file")),
		})
		if errors.Is(err, ask.ErrNobody) {
			return false, nil
		}
		return answer.Verdict != ask.No, err
	}
}

// Apply brings the chosen files into the user's folder, and reports them on w.
func Apply(ctx context.Context, w io.Writer, s *sandbox.Review, opts workspace.ApplyOptions) error {
	applied, err := s.Apply(ctx, opts)
	if len(applied) == 0 {
		return err
	}
	writeFiles(w, applied)
	fmt.Fprintf(w, "Applied %s of session %s to %s", termtext.Count(len(applied), "file"), s.ID, termtext.Line(s.Workspace))
	if left := len(s.Changes.Files) - len(applied); left > 0 {
		fmt.Fprintf(w, "; %d still pending", left)
	}
	fmt.Fprintln(w, ".")
	rulesChanged := slices.ContainsFunc(applied, func(f workspace.Change) bool { return path.Base(f.Path) == ".gitignore" })
	if rulesChanged && s.Changes.Ignored > 0 {
		fmt.Fprintf(w, "Files that your rules no longer ignore are pending now; `sandbox diff %s` shows any.\n", s.ID)
	}
	return err
}

// Copy copies a path of the session's to dest. It reports that on w, and what it left out on notes.
func Copy(ctx context.Context, w, notes io.Writer, s *sandbox.Review, source, dest string, opts workspace.ApplyOptions) error {
	done, err := s.CopyOut(ctx, source, dest, opts)
	if err != nil {
		return err
	}
	writeWithheld(notes, done.Withheld, "")
	if len(done.Files) == 0 {
		return fmt.Errorf("%s holds no file that can be copied", source)
	}
	_, err = fmt.Fprintf(w, "Copied %s of session %s to %s.\n", termtext.Count(len(done.Files), "file"), s.ID, termtext.Line(done.Target))
	return err
}

// ApplyBranch brings the session's commits to a branch, and reports that on w.
func ApplyBranch(ctx context.Context, w io.Writer, s *sandbox.Review, name string, opts workspace.ApplyOptions) error {
	done, err := s.ApplyBranch(ctx, name, opts)
	if done == nil {
		return err
	}
	writeFiles(w, done.Files)
	if done.Current {
		fmt.Fprintf(w, "Fast-forwarded %s by %s, to %.12s.\n", termtext.Line(name), termtext.Count(done.Commits, "commit"), done.Commit)
	} else {
		fmt.Fprintf(w, "The branch %s has the session's %s, up to %.12s.\n", termtext.Line(name), termtext.Count(done.Commits, "commit"), done.Commit)
		fmt.Fprintf(w, "Commits can hold more than `sandbox diff` shows; `git log -p ..%.12s` shows it all.\n", done.Commit)
	}
	for _, rel := range done.Submodules {
		fmt.Fprintf(w, "The submodule %s may now name a commit that only the sandbox has; if so, apply its files and commit them there.\n",
			termtext.Line(rel))
	}
	if len(done.Left) > 0 {
		fmt.Fprintf(w, "The session has more, for --branch to bring by name: %s.\n", termtext.Short(strings.Join(done.Left, ", "), 300))
	}
	return err
}

func writeFiles(w io.Writer, files []workspace.Change) {
	var out strings.Builder
	for _, f := range files {
		verb := string(f.Kind)
		if f.Merged() {
			verb = "merged"
		}
		fmt.Fprintf(&out, "%-8s  %s\n", verb, termtext.Line(f.Path))
	}
	fmt.Fprint(w, out.String())
}
