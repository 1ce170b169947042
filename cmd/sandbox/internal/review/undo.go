package review

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox"
)

// Undo takes back what the session last did to the user's folder, and reports that on w.
func Undo(ctx context.Context, w io.Writer, s *sandbox.Review, opts sandbox.UndoOptions) error {
	done, err := s.Undo(ctx, opts)
	var out strings.Builder
	for _, f := range done.Files {
		out.WriteString(UndoneLine(f))
	}
	if err == nil {
		writeUndone(&out, s, done)
	}
	fmt.Fprint(w, out.String())
	return err
}

// UndoneLine says what taking a change back, or bringing it again, has done to a file.
func UndoneLine(f workspace.Change) string {
	verb := "restored"
	if f.Kind == workspace.Deleted {
		verb = "removed"
	}
	return fmt.Sprintf("%-8s  %s\n", verb, termtext.Line(f.Path))
}

func writeUndone(w io.Writer, s *sandbox.Review, done workspace.TakenBack) {
	for _, left := range done.Left {
		fmt.Fprintf(w, "Left %s as it is: %s.\n", termtext.Line(left.Path), termtext.Line(left.Reason))
	}
	if len(done.Files)+len(done.Left) == 0 {
		fmt.Fprintf(w, "The files that session %s changed are already as they were before.\n", s.ID)
	} else {
		fmt.Fprintf(w, "Took back %s of session %s in %s.\n", termtext.Count(len(done.Files), "file"), s.ID, termtext.Line(s.Workspace))
	}
	if done.Pending > 0 {
		fmt.Fprintf(w, "The session has %s pending again: `sandbox diff %s`.\n", termtext.Count(done.Pending, "file"), s.ID)
	}
	if done.Kept != "" {
		fmt.Fprintf(w, "What was replaced is kept in %s.\n", termtext.Line(done.Kept))
	}
	if done.Branch {
		fmt.Fprintln(w, "Your branch still has the session's commits; `git reflog` shows where it was.")
	}
	if done.More {
		fmt.Fprintf(w, "`sandbox undo %s` again takes back more.\n", s.ID)
	}
}
