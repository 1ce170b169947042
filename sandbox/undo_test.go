package sandbox

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestUndoThroughTheAPI(t *testing.T) {
	w := newWorld(t)
	s := w.start("untrusted", "")
	w.leaveNote(w.Workspace)
	w.close(s)
	changes, err := OpenChanges(t.Context(), s.Status().ID)
	must.Succeed(t, err)
	defer changes.Close()
	_, err = changes.Undo(t.Context(), UndoOptions{})
	wraps(t, err, ErrNothingToUndo)
	applied, err := changes.Apply(t.Context(), ApplyOptions{})
	must.Succeed(t, err)
	note := applied[0].Path

	w.Write(note, "a later edit")
	_, err = changes.Undo(t.Context(), UndoOptions{})
	wraps(t, err, ErrLaterEdit)
	undone, err := changes.Undo(t.Context(), UndoOptions{Force: true})
	must.Succeed(t, err)
	equal(t, "the file", undone.Files[0], File{Path: note, Kind: "deleted"})
	equal(t, "it is in the folder", w.Exists(note), false)
	equal(t, "what is kept", w.Read(undone.Kept+"/"+note), "a later edit")
	equal(t, "files on record as applied", len(w.Session().Applied), 0)
}
