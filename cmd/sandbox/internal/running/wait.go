package running

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/termtext"
)

// questionInterval is the pause between two looks for a question.
const questionInterval = 250 * time.Millisecond

// Wait returns when the sessions have ended, with the first exit code among them that is not zero as a fault.Exit.
func (s *Sessions) Wait(ctx context.Context, refs []string) error {
	var ids []string
	for _, ref := range refs {
		meta, err := s.findOrLatest(ref)
		if err != nil {
			return err
		}
		ids = append(ids, meta.ID)
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, ended := context.WithCancel(ctx)
	defer ended()
	watching.Go(func() { s.announceQuestions(ctx, ids) })

	var first error
	for _, id := range ids {
		meta, err := s.store.Wait(ctx, id)
		if err != nil {
			return err
		}
		exit := s.reportEnd(meta)
		if first == nil {
			first = exit
		}
	}
	return first
}

// announceQuestions names each question that one of the sessions has, until ctx ends. Without that, the user and the
// session would wait for each other in silence.
func (s *Sessions) announceQuestions(ctx context.Context, ids []string) {
	announced := map[string]string{}
	for {
		for _, id := range ids {
			meta, err := s.store.Read(id)
			if err != nil || meta.Status != session.Running {
				continue // Wait reports both.
			}
			if meta.Question != "" && meta.Question != announced[id] {
				fmt.Fprintln(s.stderr, termtext.Line(fmt.Sprintf("A question waits for `sandbox attach %s`: %s", meta.Ref(), meta.Question)))
			}
			announced[id] = meta.Question
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(questionInterval):
		}
	}
}

// reportEnd says why a session did not succeed, and returns its exit code as a fault.Exit. For a success it returns nil.
func (s *Sessions) reportEnd(meta session.Meta) error {
	if meta.Code() == 0 {
		return nil
	}
	how, hint := "failed: "+meta.Error, meta.Hint
	if meta.Status == session.Interrupted {
		how = "was interrupted"
		hint = fmt.Sprintf("Its changes are kept, and --resume %s continues it.", meta.Ref())
		if meta.Kind == session.KindVet || meta.Kind == session.KindSetup {
			hint = fmt.Sprintf("`sandbox %s` starts it anew.", meta.Kind)
		}
	}
	if meta.Crashed {
		how += ": its process was killed"
	}
	console.Failure(s.stderr, "session "+meta.Ref()+" "+how, hint)
	return fault.Exit(meta.Code())
}
