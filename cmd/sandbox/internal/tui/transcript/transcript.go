// Package transcript turns a session's events into rows for a terminal, on the host: finished rows, which are printed
// once and scroll away, and the few that still change. It distrusts every string in an event, and keeps a bounded
// amount of each.
package transcript

import (
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// maxWaiting is the number of unprinted rows from which the session waits for the terminal.
const maxWaiting = 1000

// Transcript may be used from many goroutines. Only Show ever waits.
type Transcript struct {
	style   termtext.Style
	changed chan struct{}

	mu sync.Mutex
	// room is signalled when waiting has shrunk, or the transcript is closed.
	room   sync.Cond
	closed bool
	width  int
	folder string
	// waiting has the finished rows that have not been printed yet.
	waiting []string
	// blank says that the last finished row was empty.
	blank bool

	answer   answer
	calls    []*call
	results  int
	refused  event.Refusals
	progress string

	// finished has the latest calls. unfolded counts those that Unfold has shown, from the last one back.
	finished []*call
	unfolded int
	// shownDiff is the diff that a question has left in the scrollback.
	shownDiff string
}

// New returns an empty transcript for a terminal of this width.
func New(style termtext.Style, width int) *Transcript {
	t := &Transcript{style: style, changed: make(chan struct{}, 1), blank: true}
	t.room.L = &t.mu
	t.Resize(width)
	return t
}

// Changed gets a value when there is something new to draw.
func (t *Transcript) Changed() <-chan struct{} { return t.changed }

// change runs do under the lock.
func (t *Transcript) change(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// Resize sets the terminal's width for the rows to come. They leave its last column free.
func (t *Transcript) Resize(width int) { t.change(func() { t.width = width - 1 }) }

// SetFolder names the workspace, so that paths in it can be shown short.
func (t *Transcript) SetFolder(path string) { t.change(func() { t.folder = path }) }

// Width is the room that a row has.
func (t *Transcript) Width() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.width
}

// Style says whether rows have colours.
func (t *Transcript) Style() termtext.Style { return t.style }

// Show is an event.Sink.
func (t *Transcript) Show(e event.Event) {
	t.change(func() {
		for len(t.waiting) > maxWaiting && !t.closed {
			t.room.Wait()
		}
		switch {
		case e.Message != nil:
			t.message(*e.Message)
		case e.Tool != nil && e.Tool.Phase == event.PhaseCall:
			t.begin(*e.Tool)
		case e.Tool != nil:
			t.end(*e.Tool)
		case e.Output != nil:
			t.output(*e.Output)
		case e.Approval != nil:
			t.decided(*e.Approval)
		case e.MCP != nil && e.MCP.State != event.MCPStarted && e.MCP.State != event.MCPStderr:
			t.warn("MCP server " + e.MCP.Server + ": " + e.MCP.Text)
		case e.Network != nil:
			t.connection(*e.Network)
		}
	})
}

// Print adds escaped rows, after a blank one.
func (t *Transcript) Print(rows ...string) { t.change(func() { t.paragraph(rows) }) }

// Append adds escaped rows right after the last.
func (t *Transcript) Append(rows ...string) { t.change(func() { t.add(rows) }) }

func (t *Transcript) paragraph(rows []string) {
	if !t.blank && len(rows) > 0 {
		t.add([]string{""})
	}
	t.add(rows)
}

func (t *Transcript) add(rows []string) {
	if len(rows) > 0 {
		t.waiting = append(t.waiting, rows...)
		t.blank = rows[len(rows)-1] == ""
	}
}

// Take removes and returns the first finished rows, as many as fit in an area of the screen. A row that is wider is
// left for the terminal to wrap, so that it can be copied as one, unless it is larger than the whole area.
func (t *Transcript) Take(height, width int) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var rows []string
	for len(t.waiting) > 0 && height > 0 {
		// parts is the next row as the terminal will wrap it.
		parts := t.waiting[:1]
		if len(parts[0]) > width {
			parts = strings.Split(ansi.Hardwrap(parts[0], max(width, 2), true), "\n")
		}
		if len(parts) > height {
			if len(rows) > 0 {
				break // It may fit in the next call's area.
			}
			// It is larger than the whole area, so its parts become rows of their own.
			t.waiting = slices.Concat(parts, t.waiting[1:])
			parts = parts[:1]
		}
		rows = append(rows, t.waiting[0])
		t.waiting = t.waiting[1:]
		height -= len(parts)
	}
	t.room.Broadcast()
	return rows
}

// Results counts the finished calls, any of which may have changed files.
func (t *Transcript) Results() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.results
}

// Close lets Show go on without a reader.
func (t *Transcript) Close() {
	t.change(func() { t.closed = true })
	t.room.Broadcast()
}

// Live is the part of a session that still changes.
type Live struct {
	Rows []string
	// Activity says in a few escaped words what is going on, if that is known.
	Activity string
}

// Live returns what is under way, in at most height rows.
func (t *Transcript) Live(height int) Live {
	t.mu.Lock()
	defer t.mu.Unlock()
	live := Live{Rows: t.answerSoFar(), Activity: t.answer.topic}
	for _, c := range t.calls {
		live.Rows = append(live.Rows, t.running(c, height)...)
		live.Activity = "Running"
	}
	if t.progress != "" {
		live.Activity = termtext.Short(t.progress, 200)
	}
	live.Rows = layout.Last(live.Rows, height)
	return live
}

// Write takes the progress of a pull or a build.
func (t *Transcript) Write(data []byte) (int, error) {
	t.change(func() {
		lines := strings.Split(t.progress+string(data), "\n")
		for i, line := range lines {
			line = strings.TrimSuffix(line, "\r")
			line = line[strings.LastIndexByte(line, '\r')+1:] // A carriage return starts the line afresh.
			t.progress = line[:min(len(line), maxLine)]
			ended := i < len(lines)-1
			if ended && len(t.waiting) <= maxWaiting {
				t.add(layout.Paint(t.style.Dim, layout.Rows(t.progress, t.width)))
			}
		}
	})
	return len(data), nil
}
