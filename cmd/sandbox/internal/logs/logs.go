package logs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

// LogOptions say which records Logs prints, and how.
type LogOptions struct {
	Filter
	Follow, JSON bool
}

// Filter chooses records. The zero value takes all but the details of the trace and what services print.
type Filter struct {
	Kinds Kinds
	Since Moment
}

func (f Filter) takes(e event.Event) bool {
	switch {
	case e.Time.Before(f.Since.Time):
		return false
	case len(f.Kinds) > 0:
		return slices.Contains(f.Kinds, e.Kind)
	default:
		return !event.IsDetail(e) && !isServiceOutput(e)
	}
}

// Logs prints a session's timeline. Its memory does not grow with the journal.
func (a *Archive) Logs(ctx context.Context, ref string, opts LogOptions) error {
	meta, err := a.store.Find(ref, a.folder, nil)
	if errors.Is(err, session.ErrDamaged) && !errors.Is(err, session.ErrNone) {
		a.warn(err.Error())
		meta.ID, err = a.store.Expand(ref)
	}
	if err != nil {
		return err
	}
	out := &logWriter{Writer: bufio.NewWriterSize(a.stdout, 64<<10), style: a.style}
	err = a.read(ctx, meta.ID, session.Reading{Follow: opts.Follow, Each: func(e event.Event, line []byte) error {
		switch {
		case !opts.takes(e):
			return nil
		case opts.JSON:
			_, _ = out.Write(termtext.SafeJSON(line)) // A bufio.Writer keeps its error for the next call.
			_ = out.WriteByte('\n')
		default:
			out.print(e)
		}
		if opts.Follow {
			return out.Flush()
		}
		_, err := out.Write(nil)
		return err
	}})
	out.endLine()
	if err = cmp.Or(err, out.Flush()); errors.Is(err, syscall.EPIPE) {
		return fault.Exit(128 + syscall.SIGPIPE) // A reader such as `head` has seen enough.
	}
	return err
}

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
	margin      = "                   "
	detailLines = 5
)

func (w *logWriter) print(e event.Event) {
	entry, at := describe(e), e.Time.Local()
	text := strings.ReplaceAll(entry.text, "\r\n", "\n")
	from := streamOf(e)
	continuesLine := from != nil && w.open != nil && *from == *w.open
	if !continuesLine {
		w.endLine()
		if day := at.Format(time.DateOnly); day != w.day {
			w.day = day
			fmt.Fprintln(w, w.style.Dim(day))
		}
		fmt.Fprintf(w, "%s %s ", w.style.Dim(at.Format(time.TimeOnly)), w.paint(entry.tone, fmt.Sprintf("%-9s", termtext.Short(entry.label, 9))))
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
		lines := strings.SplitN(strings.TrimSuffix(entry.detail, "\n"), "\n", detailLines+1)
		if len(lines) > detailLines {
			lines[detailLines] = "… --json has the rest"
		}
		for _, line := range lines {
			fmt.Fprintln(w, margin+w.style.Dim(termtext.Short(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "), 200)))
		}
	}
}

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
