package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/termtext"
)

const (
	// maxRefusedContexts is how often one turn makes room after the provider said that the context is full.
	maxRefusedContexts = 3
	// recentMessages are spared when old output is shrunk, and shrunkOutput is what is left of an old result.
	recentMessages = 6
	shrunkOutput   = 1 << 10
	// minWindow is the least that a model's context is believed to take, in tokens.
	minWindow = 4 << 10
)

// These are estimates, for what the provider has not counted yet.
const (
	bytesPerToken  = 3
	tokensPerMedia = 1500
	tokensPerPart  = 4
)

// keepRoom acts when the conversation fills three fifths of its room: it shrinks old output and, unless that brings it
// under two fifths, summarises.
func (s *Session) keepRoom(ctx context.Context) error {
	if lighter, dropped := newestMedia(s.history.messages, maxMedia, "newer ones took its room"); dropped {
		if err := s.history.reset(lighter); err != nil {
			return err
		}
	}
	messages, room := s.history.messages, s.model.room()
	uncounted := messages[min(s.model.counted, len(messages)):]
	size := max(s.model.used-s.model.fixed, 0) + estimate(uncounted)
	if size < room*3/5 || len(messages) == 1 {
		return nil
	}
	shrunk := shrink(messages, len(messages)-recentMessages, shrunkOutput)
	saved := estimate(messages) - estimate(shrunk)
	if size-saved < room*2/5 {
		s.Events().Notice("the context is filling up, so old tool output was shortened")
		return s.replaceHistory(shrunk)
	}
	s.Events().Notice("the context is filling up, so the conversation is being summarised")
	return s.summarise(ctx, true)
}

// makeRoom follows the provider's refusal of a context that is too long. The first time, it shortens long output if that
// saves a quarter. Otherwise it summarises, and the last time it keeps nothing beside the summary and the request.
func (s *Session) makeRoom(ctx context.Context, earlierRefusals int) error {
	messages := s.history.messages
	s.changeModel(func(m *activeModel) { m.lowerWindow(messages) })
	if earlierRefusals == 0 {
		shrunk := shrink(messages, len(messages), 8*shrunkOutput)
		if estimate(shrunk) < estimate(messages)*3/4 {
			s.Events().Warn("the model's context is full, so long tool output was shortened")
			return s.replaceHistory(shrunk)
		}
	}
	s.Events().Warn("the model's context is full, so the conversation is being summarised")
	keepUnseen := earlierRefusals < maxRefusedContexts-1
	return s.summarise(ctx, keepUnseen)
}

// lowerWindow learns from the refusal of these messages.
func (m *activeModel) lowerWindow(refused []chat.Message) {
	if named := chat.Window(m.Model); named > 0 && named < m.window {
		m.window = named
		return
	}
	// The provider did not name its limit, but that lies below the size of what it refused.
	refusedSize := max(m.used, m.fixed+estimate(refused))
	m.window = max(min(m.window, refusedSize), minWindow)
}

// Compress replaces the history with a summary. Notes stay.
func (s *Session) Compress(ctx context.Context) error {
	if len(s.history.messages) == 0 {
		return errors.New("there is no conversation to compress yet")
	}
	return s.summarise(ctx, true)
}

// Clear forgets the history. Notes stay.
func (s *Session) Clear() error {
	s.Events().Notice(event.Cleared)
	return s.replaceHistory(nil)
}

func (s *Session) replaceHistory(messages []chat.Message) error {
	s.changeModel(func(m *activeModel) {
		m.used = m.fixed + estimate(messages)
		m.counted = len(messages)
	})
	s.renewSystem()
	return s.history.reset(messages)
}

// shrink returns messages with each result among the first n cut to limit bytes, and without media.
func shrink(messages []chat.Message, n, limit int) []chat.Message {
	shrunk := slices.Clone(messages)
	for i, message := range messages[:max(n, 0)] {
		if !message.HasResults() {
			continue
		}
		shrunk[i].Parts = slices.Clone(message.Parts)
		for j, part := range message.Parts {
			result := *part.Result
			// What was cut before is over the limit by the note that says so.
			const note = 100
			if len(result.Output)+len(result.Error) <= limit+note && len(result.Media) == 0 {
				continue
			}
			result.Output = termtext.Clip(result.Output, limit)
			result.Error = termtext.Clip(result.Error, limit)
			if len(result.Media) > 0 {
				result.Output += "\n[attachment left out]"
				result.Media = nil
			}
			shrunk[i].Parts[j].Result = &result
		}
	}
	return shrunk
}

// estimate guesses how many tokens messages take.
func estimate(messages []chat.Message) (tokens int64) {
	for _, message := range messages {
		for _, part := range message.Parts {
			size, media := len(part.Text), 0
			switch {
			case part.Call != nil:
				size += len(part.Call.Name) + len(part.Call.Args)
			case part.Result != nil:
				size = len(part.Result.Output) + len(part.Result.Error)
				media = len(part.Result.Media)
			case part.Media != nil:
				media = 1
			}
			tokens += int64(size/bytesPerToken + media*tokensPerMedia + tokensPerPart)
		}
	}
	return tokens
}
