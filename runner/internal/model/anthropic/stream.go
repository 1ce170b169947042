package anthropic

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// stream gathers the events of one attempt. The SDK's own accumulator copies a block for each delta.
type stream struct {
	transport.Attempt

	blocks []*openBlock
	usage  sdk.BetaUsage
	stop   sdk.BetaStopReason
	done   bool
}

// openBlock is a block of the reply so far.
type openBlock struct {
	kind, id, name string
	// content is the text, the thinking or the arguments.
	content strings.Builder
	// sealed is the signature of the thinking, or redacted thinking itself.
	sealed strings.Builder
}

func (s *stream) add(event sdk.BetaRawMessageStreamEventUnion) error {
	switch event.Type {
	case "message_start":
		s.usage = event.Message.Usage
	case "content_block_start":
		if event.Index != int64(len(s.blocks)) || len(s.blocks) == transport.MaxCalls {
			return fmt.Errorf("block %d is out of order, or one too many", event.Index)
		}
		start := event.ContentBlock
		b := &openBlock{kind: start.Type, id: start.ID, name: start.Name}
		s.blocks = append(s.blocks, b)
		b.sealed.WriteString(start.Signature + start.Data)
		s.extend(b, start.Text+start.Thinking)
	case "content_block_delta":
		if event.Index < 0 || event.Index >= int64(len(s.blocks)) {
			return fmt.Errorf("block %d has not started", event.Index)
		}
		b, delta := s.blocks[event.Index], event.Delta
		b.sealed.WriteString(delta.Signature)
		s.extend(b, delta.Text+delta.Thinking+delta.PartialJSON)
	case "message_delta":
		s.stop = event.Delta.StopReason
		// The counts are totals, and those that have not changed may be left out.
		total := event.Usage
		s.usage.InputTokens = cmp.Or(total.InputTokens, s.usage.InputTokens)
		s.usage.CacheReadInputTokens = cmp.Or(total.CacheReadInputTokens, s.usage.CacheReadInputTokens)
		s.usage.CacheCreationInputTokens = cmp.Or(total.CacheCreationInputTokens, s.usage.CacheCreationInputTokens)
		s.usage.OutputTokens, s.usage.OutputTokensDetails = total.OutputTokens, total.OutputTokensDetails
	case "message_stop":
		s.done = true
	}
	return nil
}

func (s *stream) extend(b *openBlock, piece string) {
	b.content.WriteString(piece)
	switch {
	case piece == "":
	case b.kind == "text":
		s.Progress(chat.Progress{Text: piece})
	case b.kind == "thinking":
		s.Progress(chat.Progress{Thought: piece})
	}
}

func (b *openBlock) part(a transport.Attempt) chat.Part {
	switch b.kind {
	case "text":
		return chat.Part{Text: b.content.String()}
	case "tool_use":
		return chat.Part{Call: a.NewCall(b.id, b.name, b.content.String())}
	case "thinking", "redacted_thinking":
		part := chat.Part{Text: b.content.String(), Thought: true}
		if b.sealed.Len() > 0 {
			part.Thinking = &chat.Thinking{Sealed: b.sealed.String(), Redacted: b.kind == "redacted_thinking"}
		}
		return part
	default:
		return chat.Part{}
	}
}

func (s *stream) used() chat.Usage {
	u := s.usage
	return transport.SeparateThoughts(chat.Usage{
		Input:    u.InputTokens + u.CacheCreationInputTokens + u.CacheReadInputTokens,
		Output:   u.OutputTokens,
		Thoughts: u.OutputTokensDetails.ThinkingTokens,
		Cached:   u.CacheReadInputTokens,
	})
}

// reply turns a stream that ended without an error into a reply, if its stop reason allows.
func (s *stream) reply(endpoint transport.Endpoint) (chat.Reply, error) {
	var parts transport.Parts
	for _, b := range s.blocks {
		parts.Add(b.part(s.Attempt))
	}
	switch s.stop {
	case sdk.BetaStopReasonEndTurn, sdk.BetaStopReasonToolUse, sdk.BetaStopReasonStopSequence:
		return parts.Reply(s.Attempt, s.used(), false)
	case sdk.BetaStopReasonMaxTokens, sdk.BetaStopReasonPauseTurn:
		return parts.Reply(s.Attempt, s.used(), true)
	case sdk.BetaStopReasonModelContextWindowExceeded:
		return chat.Reply{}, transport.TooLong(errors.New("the reply reached the end of the context"))
	case sdk.BetaStopReasonRefusal:
		if len(s.blocks) == 0 {
			return chat.Reply{}, transport.Blocked(errors.New("the reason given is refusal"))
		}
	case "":
		return chat.Reply{}, transport.Unfinished()
	}
	return chat.Reply{}, endpoint.Withheld(string(s.stop))
}
