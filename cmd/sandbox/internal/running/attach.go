package running

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/session/control"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/sandbox"
)

// Attach shows a session's present run from its start, and asks its questions. The end of ctx leaves the session running.
// If the session ends first, its exit code is returned as a fault.Exit.
func (s *Sessions) Attach(ctx context.Context, ref string) error {
	meta, err := s.findOrLatest(ref)
	if err != nil {
		return err
	}
	view := s.newView()
	if meta.Status == session.Running {
		fmt.Fprintln(s.stderr, view.style.Dim("Attached to session "+termtext.Line(meta.Ref())+". Ctrl-C leaves it running."))
	}
	err = s.follow(ctx, meta, view)
	view.progress.EndLine()
	if ctx.Err() != nil {
		fmt.Fprintf(s.stderr, "\nLeft session %[1]s; `sandbox attach %[1]s` comes back, and `sandbox stop %[1]s` ends it.\n", termtext.Line(meta.Ref()))
		return nil
	}
	if err != nil {
		return err
	}
	meta, err = s.store.Read(meta.ID)
	if err != nil {
		return err
	}
	s.summarise(ctx, meta, view)
	return s.reportEnd(meta)
}

// follow reads the journal, so a terminal that is slow or suspended never holds the session up. Only questions come
// through the socket.
func (s *Sessions) follow(ctx context.Context, meta session.Meta, view *view) error {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, ended := context.WithCancel(ctx)
	defer ended()
	asking.Go(func() {
		client, err := control.Dial(ctx, s.store, meta)
		if err == nil {
			defer client.Close()
			err = client.Attach(ctx, view)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, control.ErrNotRunning) {
			view.say("Its questions cannot be answered here: " + err.Error())
		}
	})
	_, err := s.store.ReadJournal(ctx, meta.ID, session.Reading{Follow: true, CaughtUp: view.noteCaughtUp, Each: func(e event.Event, _ []byte) error {
		ofThisRun := !e.Time.Before(meta.Opened)
		// An attached terminal is asked the question itself, and needs no notice that one waits.
		if ofThisRun && !control.IsWaitingNotice(e) {
			view.show(e)
		}
		return nil
	}})
	return err
}

// summarise prints what `run` would have at its end.
func (s *Sessions) summarise(ctx context.Context, meta session.Meta, view *view) {
	summary := sandbox.Summary{Status: sandbox.Status{ID: meta.ID, Stats: meta.Stats}, Refused: view.refused}
	if meta.Check != nil && meta.Check.Time.After(meta.Opened) {
		summary.Check = meta.Check
	}
	review, err := sandbox.FindReview(ctx, s.store, meta.ID, s.folder)
	if err != nil {
		view.say(err.Error())
	} else {
		defer review.Changes.Close()
		summary.Changes = review.Changes
	}
	applied := len(meta.Applied) > 0 && err == nil && len(review.Changes.Files) == 0
	if applied {
		summary.Changes = nil // They would read as "No changes."
	}
	console.Summary(s.stderr, view.style, summary, false)
	if applied {
		fmt.Fprintf(s.stderr, "%s applied to your folder; `sandbox inspect %s` lists them.\n", termtext.Count(len(meta.Applied), "file"), meta.ID)
	}
}

// view is an attached terminal. It is an ask.Asker.
type view struct {
	prompter *console.Prompter
	progress *console.Progress
	stderr   io.Writer
	style    termtext.Style
	refused  event.Refusals
	// caughtUp gets a value, if someone waits for one, whenever all of the journal has been shown.
	caughtUp chan struct{}
}

func (s *Sessions) newView() *view {
	v := &view{prompter: console.New(), style: termtext.StyleFor(s.stderr), caughtUp: make(chan struct{})}
	v.stderr = v.prompter.Guard(s.stderr)
	v.progress = console.NewProgress(console.NewStatus(v.stderr, v.style), v.prompter.Guard(s.stdout))
	return v
}

func (v *view) show(e event.Event) {
	if e.Network != nil {
		v.refused.Add(*e.Network)
	}
	v.progress.Show(e)
}

func (v *view) say(text string) { fmt.Fprintln(v.stderr, v.style.Dim(termtext.Line(text))) }

func (v *view) noteCaughtUp() {
	select {
	case v.caughtUp <- struct{}{}:
	default:
	}
}

// Ask shows a question after all that led up to it.
func (v *view) Ask(ctx context.Context, q ask.Question) (ask.Answer, error) {
	// Wait until the journal has been read to its end twice: the first reading may have begun before the question.
	for range 2 {
		select {
		case <-v.caughtUp:
		case <-ctx.Done():
			return ask.Answer{}, ctx.Err()
		}
	}
	answer, err := v.prompter.Ask(ctx, q)
	switch {
	case errors.Is(err, ask.ErrNobody):
		v.say("There is no terminal here, so the question stays open: " + q.Title)
	case err != nil && errors.Is(context.Cause(ctx), control.ErrSettled):
		v.say("The question was answered in another terminal, or withdrawn.")
		// A key that was meant for it must not answer the next.
		time.Sleep(time.Second)
	}
	return answer, err
}
