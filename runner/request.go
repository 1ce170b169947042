package runner

import (
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/event"
)

// generate gets the model's next turn, making room in its context when that is needed.
func (s *Session) generate(ctx context.Context) (chat.Reply, error) {
	onlyThePrompt := len(s.history.messages) == 1
	if err := s.keepRoom(ctx); err != nil {
		return chat.Reply{}, err
	}
	for refusals := 0; ; refusals++ {
		reply, err := s.request(ctx)
		_, hint := fault.Describe(err)
		tooLong := errors.Is(err, chat.ErrContextLimit)
		switch {
		case err == nil:
			return reply, nil
		case errors.Is(err, chat.ErrPromptBlocked):
			return reply, errors.Join(err, s.history.withdraw())
		case tooLong && onlyThePrompt:
			err = fault.New(fault.Failed, chat.ErrContextLimit, "The prompt alone is too long. Shorten it, or put the text in a file and name that.")
			return reply, errors.Join(err, s.history.withdraw())
		case hint == "" && ctx.Err() == nil:
			// A failure whose cause is known has a hint. This one may be an attachment's fault.
			return s.withoutMedia(ctx, err)
		case !tooLong || refusals == maxRefusedContexts:
			return reply, err
		}
		if err := s.makeRoom(ctx, refusals); err != nil {
			return reply, err
		}
	}
}

// withoutMedia tries a refused request again, since an attachment that the provider cannot read would fail every later
// one too. The history loses its attachments only if that helps.
func (s *Session) withoutMedia(ctx context.Context, refusal error) (chat.Reply, error) {
	whole := s.history.messages
	lighter, dropped := newestMedia(whole, 0, "the model's provider could not read it, or another one")
	if !dropped {
		return chat.Reply{}, refusal
	}
	s.Events().Warn(refusal.Error() + "; trying again without the images and PDFs")
	s.history.messages = lighter
	reply, err := s.request(ctx)
	if err != nil {
		s.history.messages = whole
		return reply, err
	}
	return reply, s.history.reset(lighter)
}

// request sends the conversation as it stands, and counts the tokens that it took.
func (s *Session) request(ctx context.Context) (chat.Reply, error) {
	declarations, err := s.Tools(ctx)
	if err != nil {
		return chat.Reply{}, err
	}
	system, err := s.system(ctx)
	if err != nil {
		return chat.Reply{}, err
	}
	fixed := len(system)
	for _, d := range declarations {
		fixed += len(d.Name) + len(d.Description) + len(d.Schema)
	}
	s.changeModel(func(m *activeModel) { m.fixed = int64(fixed / bytesPerToken) })
	req := chat.Request{System: system, Tools: declarations, History: s.history.messages, AllowEmpty: s.history.mayEndEmpty()}
	reply, err := s.model.Generate(ctx, req, s.progress)
	if err != nil {
		return reply, err
	}
	s.Count(func(stats *session.Stats) {
		stats.Turns++
		stats.Add(reply.Usage)
	})
	// Some servers count nothing, and the estimate then stands.
	if usage := reply.Usage; usage.Input > 0 {
		s.changeModel(func(m *activeModel) {
			m.used = usage.Input + usage.Output + usage.Thoughts
			m.counted = len(s.history.messages) + 1 // The reply joins the history next.
		})
	}
	return reply, nil
}

func (s *Session) progress(p chat.Progress) {
	switch {
	case p.Text != "":
		s.Events().Emit(event.Message{Role: event.RoleModel, Text: p.Text, Delta: true})
	case p.Thought != "":
		s.Events().Emit(event.Message{Role: event.RoleThought, Text: p.Thought, Delta: true})
	case p.Retry != "":
		s.Events().Warn(p.Retry)
	}
}

// aside asks the model something outside the conversation.
func (s *Session) aside(ctx context.Context, system, question string) (string, error) {
	if s.model.Model == nil {
		return "", errors.New("this session has no model")
	}
	history := []chat.Message{chat.Say(chat.User, s.Record().Secrets().String(question))}
	reply, err := s.model.Generate(ctx, chat.Request{System: system, History: history, Aside: true}, nil)
	s.Count(func(stats *session.Stats) { stats.Add(reply.Usage) })
	return reply.Message.Text(), err
}
