package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/termtext"
)

const (
	maxMenu       = 8
	maxQueueShown = 3
	// minRowsForRules is the least room in which the prompt gets a line above and below it.
	minRowsForRules = 12
)

// draw returns what stands beneath the printed rows: the work under way or a question, the prompt, and the status line.
func (s *screen) draw() tea.View {
	prompt, cursor := s.focused().View()
	rule := []string{s.style.Dim(strings.Repeat("─", max(s.width-1, 1)))}
	if s.room() < minRowsForRules {
		rule = nil
	}
	var above, below []string
	q := s.question
	switch {
	case q == nil:
		below = s.editor.Menu(min(maxMenu, max(s.room()-len(prompt)-2*len(rule), 1)))
	case q.reason == nil && s.editor.Empty():
		// An empty prompt would invite writing.
		prompt, cursor = nil, nil
	default:
		// A question is never cut, so a long draft shows only the row with the cursor.
		cursorRow := min(cursor.Y, len(prompt)-1)
		prompt = prompt[cursorRow : cursorRow+1]
		cursor.Y = 0
	}
	if len(below) == 0 {
		below = []string{s.status()}
	}
	below = slices.Concat(rule, below)
	if prompt != nil {
		above = rule
	}
	free := s.room() - len(prompt) - len(below)
	if q == nil {
		above = slices.Concat(s.underWay(free-len(above)), above)
	} else {
		above = slices.Concat(s.questionRows(), above)
		free = max(free, 1)
	}
	above = layout.Last(above, free)
	rows := slices.Concat(above, prompt, below)
	rows = rows[:min(len(rows), s.room())]
	for i, row := range rows {
		rows[i] = layout.Cut(row, s.width-1)
	}
	view := tea.NewView(strings.Join(rows, "\n"))
	if cursor != nil && cursor.Y+len(above) < len(rows) {
		cursor.Y += len(above)
		view.Cursor = cursor
	}
	return view
}

// underWay returns the answer or the calls so far, the spinner and the queue, in at most height rows.
func (s *screen) underWay(height int) []string {
	var foot []string
	const spinnerAndGaps = 3
	queued := layout.Last(s.queue, maxQueueShown)
	live := s.out.Live(height - spinnerAndGaps - len(queued))
	if activity := s.activity(live.Activity); activity != "" {
		foot = append(foot, activity)
	}
	for _, entry := range queued {
		foot = append(foot, s.style.Dim("  queued: "+termtext.Short(entry.Typed, s.width)))
	}
	if len(live.Rows) == 0 {
		return slices.Concat([]string{""}, foot)
	}
	return slices.Concat([]string{""}, live.Rows, []string{""}, foot)
}

// activity returns the line with the spinner, or "" if nothing is under way. what says what is going on, if that is known.
func (s *screen) activity(what string) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	ticks := int(time.Now().UnixMilli() / tickTime.Milliseconds())
	spinner := s.style.Cyan(string(frames[ticks%len(frames)])) + " "
	switch t := s.turn; {
	case t == nil && (what != "" || len(s.queue) > 0):
		return spinner + cmp.Or(what, "Starting the sandbox")
	case t == nil:
		return ""
	case t.stopping:
		return spinner + "Stopping"
	case t.prompt:
		what = cmp.Or(what, "Thinking")
	}
	return spinner + cmp.Or(what, "Working") + s.style.Dim(fmt.Sprintf("  %s · esc to stop", time.Since(s.turn.began).Truncate(time.Second)))
}
