package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/termtext"
)

// frameRows is what a question leaves for the prompt, the status line and the gaps between them.
const frameRows = promptRows + 2

// promptRows is a prompt of one row, its two rules and the status line.
const promptRows = 4

// placeQuestion lays the question out. One that is too tall to be redrawn is printed, whole, where it can be scrolled to.
func (s *screen) placeQuestion() {
	q := s.question
	if q == nil || s.width == 0 {
		return
	}
	title, body := s.title(), s.body()
	q.rows = slices.Concat(title, body)
	if !q.printed && len(q.rows)+len(s.choices())+frameRows <= s.room() {
		return
	}
	note := fmt.Sprintf("%d rows are printed above: scroll up to read them all.", len(body))
	q.rows = slices.Concat(title, layout.Indent("  ", layout.Paint(s.style.Yellow, layout.Prose(note, s.width-3))))
	if !q.printed {
		// The title stays with the choices, unless it might be cut off there.
		if len(q.rows)+len(s.choices())+promptRows > s.room() {
			body = slices.Concat(title, body)
		}
		s.out.Print(body...)
		q.printed = true
		// The time to read it starts again, once the printed rows have reached the terminal.
		q.shown = time.Time{}
		q.armed = false
		q.held = nil
		if s.cramped() {
			s.out.Append(s.choices()...)
		}
	}
}

func (s *screen) title() []string {
	rows := layout.Prose(termtext.Line(s.question.Title), s.width-3)
	return layout.Hang(s.style.Yellow("? "), "  ", layout.Paint(s.style.Bold, rows))
}

// body sets the hostile text off by a margin that it cannot leave.
func (s *screen) body() []string {
	q := s.question
	margin := s.style.Yellow("  ┃ ")
	width := s.width - 5 // the margin, and the last column
	split := layout.Rows
	switch {
	case q.Body == "":
		return nil
	case q.Kind == ask.Edit:
		return layout.Indent(margin, layout.Diff(s.style, q.Body, width))
	case q.Kind == ask.Confirm:
		split = layout.Prose
	}
	var rows []string
	for line := range strings.Lines(q.Body) {
		// In a command it matters whether a row is a new line or the rest of one.
		rows = append(rows, layout.Hang(margin, s.style.Yellow("  ↪ "), split(strings.TrimSuffix(line, "\n"), width))...)
	}
	return rows
}

// choices names the keys. Until they answer they have no brackets, and are dim.
func (s *screen) choices() []string {
	var rows []string
	for _, o := range s.question.options() {
		label := layout.Prose(termtext.Line(o.label), s.width-7)
		if held := s.question.held; held != nil && *held == o {
			layout.Paint(s.style.Bold, label)
		}
		rows = append(rows, layout.Hang("  "+s.keyName(o)+" ", "      ", label)...)
	}
	return rows
}

func (s *screen) keyName(o option) string {
	if s.question.armed {
		return s.style.Cyan("[" + o.key + "]")
	}
	return s.style.Dim(" " + o.key + " ")
}

// cramped reports whether not even the choices fit above the prompt.
func (s *screen) cramped() bool { return len(s.choices())+frameRows > s.room() }

// questionRows returns the question as it stands above the prompt.
func (s *screen) questionRows() []string {
	q := s.question
	var keys []string
	switch {
	case q.reason != nil:
		keys = []string{s.style.Dim("  └ ") + "no"}
	case s.cramped():
		keys = []string{" "}
		for _, o := range q.options() {
			keys[0] += " " + s.keyName(o)
		}
	default:
		keys = s.choices()
	}
	return slices.Concat([]string{""}, q.rows, keys)
}

// recordAnswer leaves a question in the scrollback with its answer, unless a tool's result is about to tell the same.
func (s *screen) recordAnswer(o option) {
	q := s.question
	if console.IsAboutCall(q.Kind) {
		return
	}
	rows := s.title()
	if q.Kind == ask.Confirm && !q.printed {
		rows = append(rows, s.body()...)
	}
	s.out.Print(append(rows, s.style.Dim("  └ ")+o.label)...)
}
