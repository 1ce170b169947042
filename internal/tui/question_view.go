package tui

import (
	"fmt"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/ask"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/tui/layout"
)

// frameRows is what a question leaves for the prompt, the status line and the gaps between them.
const frameRows = 6

// placeQuestion lays the question out. One that is too tall to be redrawn is printed, whole, where it can be scrolled to.
func (s *screen) placeQuestion() {
	q := s.question
	if q == nil || s.width == 0 {
		return
	}
	title, body := s.title(), s.body()
	if q.rows = append(title, body...); !q.printed && len(q.rows)+len(s.choices())+frameRows <= s.room() {
		return
	}
	if !q.printed {
		s.out.Print(q.rows...)
		q.printed, q.armed, q.shown = true, false, time.Time{}
	}
	note := fmt.Sprintf("%d rows are printed above: scroll up to read them all.", len(body))
	q.rows = append(s.title(), layout.Indent("  ", layout.Paint(s.style.Yellow, layout.Prose(note, s.width-3)))...)
}

func (s *screen) title() []string {
	return layout.Hang(s.style.Yellow("? "), "  ", layout.Paint(s.style.Bold, layout.Prose(termtext.Line(s.question.Title), s.width-3)))
}

// body sets the hostile text off by a margin that it cannot leave.
func (s *screen) body() []string {
	q, margin, split := s.question, s.style.Yellow("  ┃ "), layout.Rows
	switch {
	case q.Body == "":
		return nil
	case q.Kind == ask.Edit:
		return layout.Indent(margin, layout.Diff(s.style, q.Body, s.width-5))
	case q.Kind == ask.Confirm:
		split = layout.Prose
	}
	var rows []string
	for line := range strings.Lines(q.Body) {
		// In a command it matters whether a row is a new line or the rest of one.
		rows = append(rows, layout.Hang(margin, s.style.Yellow("  ↪ "), split(strings.TrimSuffix(line, "\n"), s.width-5))...)
	}
	return rows
}

// choices names the keys. While they would not answer, it shows dots in their place.
func (s *screen) choices() []string {
	var rows []string
	for _, o := range s.question.options() {
		label := layout.Prose(termtext.Line(o.label), s.width-7)
		if s.question.armed {
			rows = append(rows, layout.Hang("  "+s.style.Cyan("["+o.key+"] "), "      ", label)...)
		} else {
			rows = append(rows, layout.Paint(s.style.Dim, layout.Hang("   ·  ", "      ", label))...)
		}
	}
	return rows
}

// recordAnswer leaves a question in the scrollback with its answer, unless a tool's result is about to tell the same.
func (s *screen) recordAnswer(o option) {
	q := s.question
	if q.ofTool() {
		return
	}
	rows := s.title()
	if q.Kind == ask.Confirm && !q.printed {
		rows = append(rows, s.body()...)
	}
	s.out.Print(append(rows, s.style.Dim("  └ ")+o.label)...)
}
