package control

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/event"
)

// ErrSettled is the cause with which a terminal's question ends when it needs no answer any more.
var ErrSettled = errors.New("the question was answered elsewhere, or withdrawn")

const waitingPrefix = "a question waits for `sandbox attach "

// WaitingNotice tells the readers of a session's timeline that a question waits.
func WaitingNotice(ref, title string) string { return waitingPrefix + ref + "`: " + title }

// IsWaitingNotice reports whether e holds a [WaitingNotice].
func IsWaitingNotice(e event.Event) bool {
	return e.Message != nil && e.Message.Role == event.RoleNotice && strings.HasPrefix(e.Message.Text, waitingPrefix)
}

// Questions is the ask.Asker of a session that has no terminal of its own. A question waits until a terminal attaches.
// Every attached terminal shows it, and the first answer counts.
type Questions struct {
	// waiting is told of each question as it opens, and gets nil when it ends.
	waiting func(*ask.Question)
	// turn is held for the whole of a question.
	turn    chan struct{}
	answers chan ask.Answer

	mu sync.Mutex
	// open is the question that waits, as it is sent. asked counts them all.
	open  message
	asked int
	// changed closes when open is replaced.
	changed chan struct{}
}

// NewQuestions returns an asker that calls waiting with each question as it opens, and with nil when it ends.
func NewQuestions(waiting func(*ask.Question)) *Questions {
	return &Questions{
		waiting: waiting, turn: make(chan struct{}, 1), answers: make(chan ask.Answer, 1),
		open: message{Op: opQuestion}, changed: make(chan struct{}),
	}
}

// Ask implements ask.Asker.
func (qs *Questions) Ask(ctx context.Context, q ask.Question) (ask.Answer, error) {
	select {
	case qs.turn <- struct{}{}:
		defer func() { <-qs.turn }()
	case <-ctx.Done():
		return ask.Answer{}, ctx.Err()
	}
	qs.waiting(&q)
	defer qs.waiting(nil)
	answers := qs.post(q)
	defer qs.withdraw()
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return ask.Answer{}, ctx.Err()
	}
}

// post opens a question. Its channel is new, so a late answer to the last one cannot reach it.
func (qs *Questions) post(q ask.Question) <-chan ask.Answer {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	qs.asked++
	qs.answers = make(chan ask.Answer, 1)
	qs.replace(message{Op: opQuestion, Number: qs.asked, Question: q})
	return qs.answers
}

func (qs *Questions) withdraw() {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	qs.replace(message{Op: opQuestion})
}

// replace changes the open question, and wakes the terminals. The caller holds the lock.
func (qs *Questions) replace(open message) {
	close(qs.changed)
	qs.open = open
	qs.changed = make(chan struct{})
}

// take accepts an answer only to the question that is open.
func (qs *Questions) take(m message) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if m.Op == opAnswer && m.Number == qs.open.Number {
		offer(qs.answers, m.Answer)
	}
}

// serve keeps one terminal up to date until it leaves or ctx ends.
func (qs *Questions) serve(ctx context.Context, c *conn) {
	ctx, left := context.WithCancel(ctx)
	defer left()
	go func() {
		defer left()
		for {
			m, err := c.receive()
			if err != nil {
				return
			}
			qs.take(m)
		}
	}()
	for {
		qs.mu.Lock()
		open, changed := qs.open, qs.changed
		qs.mu.Unlock()
		if err := c.send(open); err != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// Attach puts the session's questions to asker, until the session or ctx ends. A question for which asker returns an
// error stays open, for another terminal.
func (c *Client) Attach(ctx context.Context, asker ask.Asker) error {
	var asking sync.WaitGroup
	withdraw := context.CancelCauseFunc(func(error) {})
	err := c.request(ctx, message{Op: opAttach}, func(m message) {
		// Each message replaces the question that is being shown.
		withdraw(ErrSettled)
		asking.Wait()
		if m.Op != opQuestion || m.Number == 0 {
			return
		}
		open, cancel := context.WithCancelCause(ctx)
		withdraw = cancel
		asking.Go(func() {
			if answer, err := asker.Ask(open, m.Question); err == nil {
				c.tell(message{Op: opAnswer, Number: m.Number, Answer: answer})
			}
		})
	})
	withdraw(nil)
	asking.Wait()
	if errors.Is(err, ErrNotRunning) {
		return nil
	}
	return err
}
