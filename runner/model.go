package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/replay"
	"github.com/sandbox/sandbox/runner/internal/model"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// assumedWindow stands for a context window that the provider does not tell. A refusal corrects it.
const assumedWindow = 128 << 10

// activeModel is the session's model, and how full its context is. The zero value is no model.
type activeModel struct {
	chat.Model
	name string
	// window is how many tokens the model's context takes.
	window int64
	// used is the provider's count of the tokens in the last request and its reply. It covers the first counted messages
	// of the history, and later ones are estimated.
	used    int64
	counted int
	// fixed estimates the part of used that nothing can shorten: the instructions, the notes and the declarations.
	fixed int64
}

// room is how many tokens the conversation can take. It gets an eighth of the window, however long the instructions are.
func (m activeModel) room() int64 { return max(m.window-m.fixed, m.window/8) }

func openModel(ctx context.Context, name, workspace string) (activeModel, error) {
	name = cmp.Or(name, model.Default)
	opened, err := model.Open(ctx, name)
	if err != nil {
		return activeModel{}, err
	}
	if recording, ok := opened.(*replay.Model); ok {
		recording.MoveTo(workspace)
	}
	return activeModel{Model: opened, name: name, window: cmp.Or(chat.Window(opened), assumedWindow)}, nil
}

func (m activeModel) isReplay() bool { return strings.HasPrefix(m.name, replay.Prefix) }

// SetModel continues with another model.
func (s *Session) SetModel(ctx context.Context, name string) error {
	if err := s.Policy().CheckModel(name); err != nil {
		return err
	}
	opened, err := openModel(ctx, name, s.Record().Meta().Workspace)
	if err != nil {
		return err
	}
	s.changeModel(func(m *activeModel) {
		opened.used, opened.counted, opened.fixed = m.used, m.counted, m.fixed
		*m = opened
	})
	s.noSearch.Store(false)
	s.announceModel()
	return s.Record().Update(func(meta *session.Meta) { meta.Model = opened.name })
}

func (s *Session) changeModel(change func(*activeModel)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.model)
}

func (s *Session) announceModel() {
	if file, ok := strings.CutPrefix(s.model.name, replay.Prefix); ok {
		s.Events().Warn(fmt.Sprintf("replay: no model is in use; the turns come from %s, and the tools really run", file))
	}
}

// ShareRateLimits returns a context whose sessions all wait when a provider tells one of them that it is rate-limited.
// It is for this module's commands only.
func ShareRateLimits(ctx context.Context) context.Context { return transport.SharePauses(ctx) }
