// Package review is what `sandbox diff`, `apply`, `undo`, `cp` and `discard` print and ask, on the host. It distrusts
// the paths and the content of changes.
package review

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
)

// maxNamed is how many withheld files are named.
const maxNamed = 20

// WritePatch writes the exact patch, or for a terminal one that is escaped and coloured.
func WritePatch(w io.Writer, s *sandbox.Review) error {
	switch {
	case !s.Changes.Pending:
		return nil
	case !termtext.IsTerminal(w):
		return s.Changes.WritePatch(w)
	}
	return s.Changes.WriteDiff(&painter{w: w, style: termtext.StyleFor(w)})
}

// painter escapes and colours a diff, a whole line at a time. A diff ends with a line break, so nothing is left over.
type painter struct {
	w     io.Writer
	style termtext.Style
	rest  []byte
}

func (p *painter) Write(data []byte) (int, error) {
	p.rest = append(p.rest, data...)
	last := bytes.LastIndexByte(data, '\n')
	if last < 0 {
		return len(data), nil
	}
	end := len(p.rest) - len(data) + last + 1
	_, err := io.WriteString(p.w, p.style.Diff(string(p.rest[:end])))
	p.rest = append(p.rest[:0], p.rest[end:]...)
	return len(data), err
}

// jsonDiff is what `diff --json` prints. Scripts depend on it: fields may be added, never changed.
type jsonDiff struct {
	SessionID string               `json:"session_id"`
	Changes   []fileStat           `json:"changes"`
	Withheld  []workspace.Withheld `json:"withheld"`
	Ignored   int                  `json:"ignored"`
	Commits   bool                 `json:"commits"`
}

// fileStat is a changed file in the JSON output.
type fileStat struct {
	workspace.Change
	Added   int  `json:"added"`
	Removed int  `json:"removed"`
	Binary  bool `json:"binary"`
}

func fileStats(s *sandbox.Review) ([]fileStat, error) {
	stats := []fileStat{}
	if !s.Changes.Pending {
		return stats, nil
	}
	for _, f := range s.Changes.Files {
		added, removed, binary, err := f.Stat()
		if err != nil {
			return nil, err
		}
		stats = append(stats, fileStat{f, added, removed, binary})
	}
	return stats, nil
}

// WriteJSON writes the changes as one object.
func WriteJSON(w io.Writer, s *sandbox.Review) error {
	stats, err := fileStats(s)
	if err != nil {
		return err
	}
	return termtext.WriteJSON(w, jsonDiff{
		SessionID: s.ID,
		Changes:   stats,
		Withheld:  append([]workspace.Withheld{}, s.Changes.Withheld...),
		Ignored:   s.Changes.Ignored,
		Commits:   s.Changes.Commits,
	})
}

// WriteStat writes a line for each file, and their sum.
func WriteStat(w io.Writer, s *sandbox.Review) error {
	stats, err := fileStats(s)
	if err != nil || len(stats) == 0 {
		return err
	}
	var out strings.Builder
	style := termtext.StyleFor(w)
	const maxPathWidth = 60
	var width, added, removed int
	for _, f := range stats {
		width = max(width, min(len(termtext.Line(f.Path)), maxPathWidth))
	}
	for _, f := range stats {
		size := console.LineCounts(style, f.Added, f.Removed)
		if f.Binary {
			size = "binary"
		}
		if f.Risk != "" {
			size += style.Yellow("  risky: " + termtext.Line(f.Risk))
		}
		fmt.Fprintf(&out, "%-8s  %-*s  %s\n", f.Kind, width, termtext.Line(f.Path), size)
		added += f.Added
		removed += f.Removed
	}
	fmt.Fprintf(&out, "%s changed, %s added, %d removed\n", termtext.Count(len(stats), "file"), termtext.Count(added, "line"), removed)
	_, err = io.WriteString(w, out.String())
	return err
}

// WriteRisks names the risky files.
func WriteRisks(w io.Writer, s *sandbox.Review) {
	for _, f := range s.Changes.Risky() {
		fmt.Fprintf(w, "%s %s: %s\n", termtext.StyleFor(w).Yellow("Risky:"), termtext.Line(f.Path), termtext.Line(f.Risk))
	}
}

// WriteNotes says what a diff or an apply leaves out.
func WriteNotes(w io.Writer, s *sandbox.Review) {
	c := s.Changes
	switch {
	case sandbox.HasFiles(c):
		// The diff or the list of applied files has said it.
	case s.Profile.Workspace.Mode == profiles.Live:
		fmt.Fprintf(w, "Session %s has no pending changes: it worked on the folder itself, and `git diff` shows what it did.\n", s.ID)
	default:
		fmt.Fprintf(w, "Session %s has no pending changes.\n", s.ID)
	}
	writeWithheld(w, c.Withheld, "; `sandbox diff --json` lists them")
	if c.Pending && c.Ignored > 0 {
		fmt.Fprintf(w, "Left out %s (%s).\n", termtext.Count(c.Ignored, "ignored file"), termtext.Line(strings.Join(c.IgnoredIn, ", ")))
	}
	if c.Commits && s.URL != "" {
		fmt.Fprintf(w, "The session has commits: `sandbox exec --resume %s -- git log -p` shows them.\n", s.ID)
	} else if c.Commits {
		fmt.Fprintf(w, "The session has commits: `sandbox apply %s --branch NAME` brings them.\n", s.ID)
	}
}

// writeWithheld names the first few files. If there are more, it counts them, and adds whereElse to that sentence.
func writeWithheld(w io.Writer, withheld []workspace.Withheld, whereElse string) {
	named, more := console.FirstFew(withheld, maxNamed)
	for _, file := range named {
		fmt.Fprintf(w, "Left out %s: %s.\n", termtext.Line(file.Path), termtext.Line(file.Reason))
	}
	if more > 0 {
		fmt.Fprintf(w, "Left out %d more%s.\n", more, whereElse)
	}
}

// WriteOthers names the folder's other sessions with pending changes, since a command without an id may have taken
// another than the user had in mind.
func WriteOthers(w io.Writer, s *sandbox.Review) {
	if others := s.Others(); len(others) > 0 {
		fmt.Fprintf(w, "This is session %s (%s). Others have pending changes too: %s. Give an id to choose one.\n",
			s.Ref(), termtext.Short(s.Task, 60), termtext.Short(strings.Join(others, ", "), 70))
	}
}

// Discarding says what Discard has thrown away, and what it has not.
func Discarding(s *sandbox.Review) string {
	c := s.Changes
	var gone []string
	if sandbox.HasFiles(c) {
		gone = append(gone, termtext.Count(len(c.Files), "changed file"))
	}
	if c.Only.Changes && len(c.Withheld) > 0 {
		gone = append(gone, termtext.Count(len(c.Withheld), "withheld change"))
	}
	if c.Commits || c.Only.Commits {
		gone = append(gone, "commits")
	}
	if len(c.Only.Replaced) > 0 {
		gone = append(gone, "the files that `sandbox undo` replaced")
	}
	what := cmp.Or(strings.Join(gone, ", and "), "no pending changes")
	text := fmt.Sprintf("Discarded session %s, which had %s.", s.ID, what)
	if s.Undoable() {
		text += fmt.Sprintf("\nWhat it changed in your folder stays; `sandbox undo %s` takes that back.", s.ID)
	}
	return text
}
