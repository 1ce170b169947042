package logs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"slices"
	"syscall"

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
		_, err := out.Write(nil) // This writes nothing, and returns the error of any earlier write.
		return err
	}})
	out.endLine()
	err = cmp.Or(err, out.Flush())
	if errors.Is(err, syscall.EPIPE) {
		return fault.Exit(128 + syscall.SIGPIPE) // A reader such as `head` has seen enough.
	}
	return err
}
