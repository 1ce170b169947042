package link

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
)

// maxNotes is the most log and oom events that one container may put in the record.
const maxNotes = 1000

// eventStream is the stream of what the guest sends unasked. It holds text only: the host makes the events.
type eventStream struct {
	stream   *wire.Stream
	progress progress
	notes    int
	traced   traceLimits

	mu sync.Mutex
	// killers has a channel for each KillAll that awaits its answer, oldest first.
	killers []chan struct{}
}

func (l *Link) readEvents() {
	defer l.events.stream.Close()
	for {
		frame, err := l.events.stream.Receive()
		if err == nil {
			l.events.progress.deliver(func() { err = l.handleEvent(frame) })
		}
		if err != nil {
			l.session.Fail(err)
			return
		}
	}
}

func (l *Link) handleEvent(frame wire.Frame) error {
	switch frame.Kind {
	case wire.KindJobStdout:
		return l.jobOutput(event.Stdout, frame)
	case wire.KindJobStderr:
		return l.jobOutput(event.Stderr, frame)
	case wire.KindLog:
		l.note(event.ContainerLog, frame.Payload)
	case wire.KindOOM:
		l.note(event.ContainerOOM, frame.Payload)
	case wire.KindTrace:
		return l.handleTrace(frame)
	case wire.KindKillAll:
		l.events.mu.Lock()
		defer l.events.mu.Unlock()
		if len(l.events.killers) == 0 {
			return frame.Unexpected()
		}
		close(l.events.killers[0])
		l.events.killers = l.events.killers[1:]
	default:
		return frame.Unexpected()
	}
	return nil
}

// jobOutput takes a frame that starts with the job's number, in four bytes. Jobs count from 1.
func (l *Link) jobOutput(from event.Stream, frame wire.Frame) error {
	const numberSize = 4
	if len(frame.Payload) < numberSize {
		return frame.Unexpected()
	}
	job := binary.BigEndian.Uint32(frame.Payload)
	if job == 0 {
		return frame.Unexpected()
	}
	l.output(event.Output{Job: int(job), Stream: from}, frame.Payload[numberSize:])
	return nil
}

func (l *Link) output(e event.Output, text []byte) {
	if len(text) > 0 {
		e.Text = validText(text)
		l.handlers.Sink.Emit(e)
	}
}

func (l *Link) note(state event.ContainerState, text []byte) {
	l.events.notes++
	if l.events.notes <= maxNotes {
		l.handlers.Sink.Emit(event.Container{State: state, Text: validText(text)})
	}
}

func validText(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	return strings.ToValidUTF8(string(text), "\uFFFD")
}

// KillAll ends every process but the guest. It returns when they are gone and their output has reached the Sink.
func (l *Link) KillAll(ctx context.Context) error {
	stopWatchdog := l.watch(ctx, l.timeouts.grace, &l.events.progress)
	defer stopWatchdog()
	commands := l.commands.list()
	answered := make(chan struct{})
	l.events.mu.Lock()
	l.events.killers = append(l.events.killers, answered)
	l.events.mu.Unlock()
	if err := l.events.stream.Send(wire.Frames{}.Add(wire.KindKillAll)); err != nil {
		return l.failure(ctx, err)
	}
	for _, done := range append(commands, answered) {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		case <-l.Done():
			return l.Err()
		}
	}
	return nil
}

// inFlight is the set of commands that have not returned yet.
type inFlight struct {
	mu  sync.Mutex
	set map[chan struct{}]struct{}
}

func (f *inFlight) add() (remove func()) {
	done := make(chan struct{})
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.set == nil {
		f.set = map[chan struct{}]struct{}{}
	}
	f.set[done] = struct{}{}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.set, done)
		close(done)
	}
}

// list returns a channel for each, which is closed when it returns.
func (f *inFlight) list() []chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.set))
}
