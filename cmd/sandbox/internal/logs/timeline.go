package logs

import (
	"bufio"
	"fmt"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// logWriter lays entries out in columns. Only an entry's first line has a time, and text never starts further left
// than its column, so that no text can pass for an entry.
type logWriter struct {
	*bufio.Writer
	style termtext.Style
	day   string
	// open is the stream whose last line has no end yet, or nil.
	open *stream
}

// stream is where printed text comes from: a command, a job or a service. Its lines arrive in pieces.
type stream struct {
	toolID  string
	job     int
	name    event.Stream
	service string
}

// streamOf returns nil for an event that is no printed text.
func streamOf(e event.Event) *stream {
	switch {
	case e.Output != nil:
		return &stream{toolID: e.Output.ToolID, job: e.Output.Job, name: e.Output.Stream}
	case isServiceOutput(e):
		return &stream{service: e.Service.Name}
	default:
		return nil
	}
}

const (
	labelWidth = 9
	// margin is as wide as a time and a label, each with a blank after it.
	margin = "                   "
	// A result's output shows so many lines, of so many characters.
	detailLines = 5
	detailWidth = 200
)

func (w *logWriter) print(e event.Event) {
	entry := describe(e)
	text := strings.ReplaceAll(entry.text, "\r\n", "\n")
	from := streamOf(e)
	continuesLine := from != nil && w.open != nil && *from == *w.open
	if !continuesLine {
		w.endLine()
		w.beginEntry(e.Time.Local(), entry)
	}
	text, ended := strings.CutSuffix(text, "\n")
	_, _ = w.WriteString(w.paint(entry.tone, hang(termtext.Escape(text))))
	w.open = from
	if ended || from == nil {
		w.open = nil
		_ = w.WriteByte('\n')
	}
	if entry.diff != "" {
		fmt.Fprintln(w, margin+hang(w.style.Diff(strings.TrimSuffix(entry.diff, "\n"))))
	}
	if entry.detail != "" {
		w.printDetail(entry.detail)
	}
}

// beginEntry prints an entry's time and label, beneath the date if that is new.
func (w *logWriter) beginEntry(at time.Time, entry entry) {
	day := at.Format(time.DateOnly)
	if day != w.day {
		w.day = day
		fmt.Fprintln(w, w.style.Dim(day))
	}
	label := fmt.Sprintf("%-*s", labelWidth, termtext.Short(entry.label, labelWidth))
	fmt.Fprintf(w, "%s %s ", w.style.Dim(at.Format(time.TimeOnly)), w.paint(entry.tone, label))
}

func (w *logWriter) printDetail(detail string) {
	lines := strings.SplitN(strings.TrimSuffix(detail, "\n"), "\n", detailLines+1)
	if len(lines) > detailLines {
		lines[detailLines] = "… --json has the rest"
	}
	for _, line := range lines {
		line = strings.TrimSuffix(line, "\r")
		line = strings.ReplaceAll(line, "\t", "    ")
		fmt.Fprintln(w, margin+w.style.Dim(termtext.Short(line, detailWidth)))
	}
}

// hang puts the margin before each line but the first.
func hang(text string) string { return strings.ReplaceAll(text, "\n", "\n"+margin) }

func (w *logWriter) endLine() {
	if w.open != nil {
		w.open = nil
		_ = w.WriteByte('\n')
	}
}

func (w *logWriter) paint(t tone, text string) string {
	switch t {
	case strong:
		return w.style.Bold(text)
	case quiet:
		return w.style.Dim(text)
	case refused:
		return w.style.Red(text)
	case warning:
		return w.style.Yellow(text)
	default:
		return text
	}
}
