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
	// joined has the ids of the calls that other terminals have under way, and watchers the sinks of those terminals.
	joined   map[string]bool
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
	if !t.ofJoined(e) && t.reader != nil && !event.IsDetail(e) {
		t.reader(concealed(e, t.record.Secrets()))
	}
}

// ofJoined reports whether e belongs to a command of another terminal, which shows it there. It needs the lock.
func (t *timeline) ofJoined(e event.Event) bool {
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

// concealed returns e without the secrets in what it quotes from the container, since a terminal may be a CI's log. A
// result's own text has been through this, and a secret that is printed in two pieces is found only by the journal.
func concealed(e event.Event, secrets redact.Secrets) event.Event {
	switch {
	case e.Output != nil:
		output := *e.Output
		output.Text, e.Output = secrets.String(output.Text), &output
	case e.Tool != nil:
		tool := *e.Tool
		tool.Diff, e.Tool = secrets.String(tool.Diff), &tool
	}
	return e
}

// WhileRecording returns a context that also ends when the journal fails: no work goes on unrecorded. Later work
// gets another try. It also ends, and for good, when `sandbox stop` asks.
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
