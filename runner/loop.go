package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
)

// DefaultMaxTurns bounds the model's replies to one prompt.
const DefaultMaxTurns = 200

const (
	// maxContinuations is how often in a row the model is asked to go on after its output limit cut it short.
	maxContinuations = 2
	// saveInterval is the least time between two saves of a task's progress.
	saveInterval = time.Second
	// maxStoredAnswer is how many bytes of the answer go into the session's facts.
	maxStoredAnswer = 32 << 10
)

// Send runs the model on a prompt until it answers without calls, and returns that answer. After any error, the end of
// ctx included, the session can take another prompt. A fault.Unattended comes with the answer.
func (s *Session) Send(ctx context.Context, prompt Prompt) (answer string, err error) {
	ctx, cancel := s.WhileRecording(ctx)
	defer cancel()
	ctx, cancel = s.withTimeLimit(ctx)
	defer cancel()
	unasked := s.gate.unasked()
	err = s.begin(ctx, prompt)
	if err == nil {
		answer, err = s.loop(ctx, prompt.turnsUsed)
	}
	if err == nil {
		// A sandbox that cannot start is a failure even if the model never needed it.
		_, err = s.Ready(ctx)
	}
	if err == nil {
		err = s.JournalError()
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	s.finish(context.WithoutCancel(ctx), answer)
	if n := s.gate.unasked() - unasked; err == nil && n > 0 {
		err = fault.New(fault.Unattended, fmt.Errorf("refused %s because nobody could be asked", termtext.Count(n, "tool call")),
			"Run it on a terminal, or approve calls with --yes or with tools.allowed in settings.json.")
	}
	return answer, err
}

func (s *Session) withTimeLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.cfg.Timeout == 0 {
		return ctx, func() {}
	}
	late := fault.New(fault.Bound, fmt.Errorf("the task was stopped at its time limit of %s", s.cfg.Timeout),
		"Raise --timeout, or continue with --resume latest.")
	return context.WithTimeoutCause(ctx, s.cfg.Timeout, late)
}

func (s *Session) maxTurns() int { return cmp.Or(s.cfg.MaxTurns, DefaultMaxTurns) }

// loop asks the model and runs its calls in turn, until it answers without any.
func (s *Session) loop(ctx context.Context, turnsUsed int) (answer string, err error) {
	var (
		repeats repetition
		// continuations counts the replies in a row that the output limit cut short. Their texts add up to the answer.
		continuations int
		lastSaved     = time.Now()
	)
	maxTurns := s.maxTurns()
	for range maxTurns - turnsUsed {
		reply, err := s.generate(ctx)
		if err != nil {
			return answer, err
		}
		if isEmpty(reply) && !s.model.isReplay() {
			ended, err := s.acceptEmpty()
			if ended || err != nil {
				return answer, err
			}
			continue
		}
		if err := s.accept(reply.Message); err != nil {
			return answer, err
		}

		if calls := reply.Message.Calls(); len(calls) > 0 {
			continuations = 0
			answer = ""
			if err := s.step(ctx, calls, &repeats); err != nil {
				return "", err
			}
			if time.Since(lastSaved) > saveInterval {
				s.saveProgress(ctx, "")
				lastSaved = time.Now()
			}
			if err := s.interject(ctx); err != nil {
				return "", err
			}
			continue
		}

		answer += reply.Message.Text()
		if !reply.Truncated {
			return answer, nil
		}
		if err := s.askToContinue(continuations); err != nil {
			return answer, err
		}
		continuations++
	}
	return answer, fault.New(fault.Bound, fmt.Errorf("the task was stopped at its limit of %s", termtext.Count(maxTurns, "turn")),
		"Raise --max-turns, or continue with --resume latest.")
}

// askToContinue follows a reply that the output limit cut short. It fails if that has happened too often in a row.
func (s *Session) askToContinue(earlierContinuations int) error {
	if earlierContinuations == maxContinuations {
		return fault.New(fault.Failed, errors.New("the model's replies keep reaching its output limit (MAX_TOKENS)"),
			"Ask for less at a time.")
	}
	s.Events().Warn("the reply reached the model's output limit; asking it to go on")
	return s.history.addPrompt(chat.Say(chat.User, fromSandbox(
		"Your reply reached the output limit. Go on from where it stopped, and write large files in several calls.")))
}

// accept puts a reply on the timeline and in the history.
func (s *Session) accept(reply chat.Message) error {
	if text := reply.Text(); text != "" {
		s.Events().Emit(event.Message{Role: event.RoleModel, Text: text})
	}
	if len(reply.Parts) == 0 {
		return nil
	}
	return s.history.add(reply)
}

// step answers every call, whatever happens: a history with an unanswered one is refused for good.
func (s *Session) step(ctx context.Context, calls []chat.Call, repeats *repetition) error {
	results, err := s.runCalls(ctx, calls)
	limitMedia(results)
	warning, stuck := repeats.see(calls, results)
	last := &results[len(results)-1]
	if err == nil {
		var nested string
		nested, err = s.nestedInstructions(ctx, touched(calls, results))
		annotate(last, nested)
	}
	if warning != "" {
		s.Tell(warning)
	}
	annotate(last, s.takeNotes())
	return cmp.Or(s.history.add(answers(calls, results)), err, stuck)
}

// saveProgress keeps the session's facts and commits fresh, for whoever looks at them meanwhile or after a crash.
func (s *Session) saveProgress(ctx context.Context, answer string) {
	s.SaveCommits(ctx)
	stats := s.Stats()
	// Close reports a disk that is full.
	_ = s.Record().Update(func(meta *session.Meta) {
		meta.Response = termtext.Clip(answer, maxStoredAnswer)
		meta.Stats = stats
	})
}

// finish stores what a prompt came to, and names what the turn left in a live folder that the host would run.
func (s *Session) finish(ctx context.Context, answer string) {
	s.saveProgress(ctx, answer)
	if !s.cfg.Interactive || s.Policy().Profile.Workspace.Mode != profiles.Live {
		return // A task's summary names them.
	}
	changes, err := s.Workspace().Changes(ctx)
	if err != nil {
		s.Events().Warn("the changed files could not be checked: " + err.Error())
		return
	}
	defer changes.Close()
	for _, file := range changes.Files {
		if file.Risk != "" {
			s.Events().Warn(fmt.Sprintf("%q was %s in your folder: %s", file.Path, file.Kind, file.Risk))
		}
	}
	if changes.Only.Stashed {
		s.Events().Warn("changes of your folder, perhaps your own, are in the sandbox's stash; `!git stash pop` puts them back")
	}
}
