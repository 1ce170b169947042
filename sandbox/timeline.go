package sandbox

import (
	"context"
	"slices"
	"sync"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/redact"
)

// timeline hands each event to the journal and then to the session's reader, one at a time.
type timeline struct {
	record *session.Session
	reader event.Sink

	mu      sync.Mutex
	refused event.Refusals
	// joined has the ids of the calls that other terminals have under way.
	joined map[string]bool
	// watchers has the sinks of those terminals.
	watchers map[*event.Sink]bool
	// broken ends when the journal cannot be written, with that as its cause.
	broken context.Context
	breaks context.CancelCauseFunc
}

func newTimeline(record *session.Session, reader event.Sink) *timeline {
	t := &timeline{record: record, reader: reader, joined: map[string]bool{}, watchers: map[*event.Sink]bool{}}
	t.broken, t.breaks = context.WithCancelCause(context.Background())
	return t
}

func (t *timeline) add(e event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.record.Record(e); err != nil {
		t.breaks(err)
	}
	if e.Network != nil {
		t.refused.Add(*e.Network)
	}
	refusal := e.Network != nil && !e.Network.Allowed
	remark := e.Message != nil && (e.Message.Role == event.RoleNotice || e.Message.Role == event.RoleWarning)
	if refusal || remark {
		for watcher := range t.watchers {
			(*watcher)(e)
		}
	}
	shownElsewhere := t.trackJoined(e)
	if t.reader != nil && !shownElsewhere && !event.IsDetail(e) {
		t.reader(redacted(e, t.record.Secrets()))
	}
}

// trackJoined reports whether e belongs to a command of another terminal, and keeps t.joined up to date. It must see every
// event. The caller holds t.mu.
func (t *timeline) trackJoined(e event.Event) bool {
	switch {
	case e.Output != nil:
		return t.joined[e.Output.ToolID]
	case e.Tool != nil && e.Tool.Joined:
		t.joined[e.Tool.ID] = true
		return true
	case e.Tool != nil && t.joined[e.Tool.ID]:
		delete(t.joined, e.Tool.ID)
		return true
	}
	return false
}

// watch hands notices, warnings and refusals to a sink that never blocks, until stop is called.
func (t *timeline) watch(sink event.Sink) (stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watchers[&sink] = true
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.watchers, &sink)
	}
}

// redacted takes the secrets out of a command's output and an edit's diff, since the reader may write to a CI's log.
// [Session.Recorded] has done the same for the text of a result. A secret that is printed in two pieces is missed here:
// only the journal finds it.
func redacted(e event.Event, secrets redact.Secrets) event.Event {
	switch {
	case e.Output != nil:
		output := *e.Output
		output.Text = secrets.String(output.Text)
		e.Output = &output
	case e.Tool != nil:
		tool := *e.Tool
		tool.Diff = secrets.String(tool.Diff)
		e.Tool = &tool
	}
	return e
}

// WhileRecording returns a context for one piece of work. It ends when the journal cannot be written, so that no work
// goes on unrecorded; the next piece of work tries the journal again. It also ends when `sandbox stop` asks, and so does
// every later one.
func (s *Session) WhileRecording(ctx context.Context) (context.Context, context.CancelFunc) {
	t := s.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.broken.Err() != nil {
		t.broken, t.breaks = context.WithCancelCause(context.Background())
	}
	broken := t.broken
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(broken, func() { cancel(context.Cause(broken)) })
	stopHalting := context.AfterFunc(s.socket.halted, func() { cancel(nil) })
	return ctx, func() {
		stop()
		stopHalting()
		cancel(nil)
	}
}

// JournalError returns why the journal has a gap, if it has one since the work began.
func (s *Session) JournalError() error {
	t := s.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	return context.Cause(t.broken)
}

func (t *timeline) refusals() []event.Network {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.refused)
}
