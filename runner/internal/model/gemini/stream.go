package gemini

import (
	"fmt"
	"iter"

	"google.golang.org/genai"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// stream gathers the chunks of one attempt.
type stream struct {
	transport.Attempt

	parts     transport.Parts
	usage     chat.Usage
	finish    genai.FinishReason
	blocked   genai.BlockedReason
	grounding *genai.GroundingMetadata
}

func (s *stream) read(chunks iter.Seq2[*genai.GenerateContentResponse, error]) (err error) {
	// The SDK's converters assert the types of what the server sent, without checking them.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a chunk has the wrong shape: %v", cause)
		}
	}()
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		if u := chunk.UsageMetadata; u != nil && u.TotalTokenCount > 0 { // a running total
			s.usage = chat.Usage{
				Input: int64(u.InitialPromptTokenCount()), Output: int64(u.CandidatesTokenCount),
				Thoughts: int64(u.ThoughtsTokenCount), Cached: int64(u.CachedContentTokenCount),
			}
		}
		if chunk.PromptFeedback != nil && chunk.PromptFeedback.BlockReason != "" {
			s.blocked = chunk.PromptFeedback.BlockReason
		}
		if len(chunk.Candidates) > 0 && chunk.Candidates[0] != nil {
			if err := s.add(chunk.Candidates[0]); err != nil {
				return err
			}
		}
		if s.finish == genai.FinishReasonStop {
			s.Exchange.Complete()
		}
	}
	return nil
}

func (s *stream) add(c *genai.Candidate) error {
	if c.FinishReason != "" && c.FinishReason != genai.FinishReasonUnspecified {
		s.finish = c.FinishReason
	}
	if c.GroundingMetadata != nil && len(c.GroundingMetadata.GroundingChunks) > 0 {
		s.grounding = c.GroundingMetadata
	}
	if c.Content == nil {
		return nil
	}
	for _, p := range c.Content.Parts {
		switch {
		case p == nil:
		case p.FunctionCall != nil:
			call := &chat.Call{ID: p.FunctionCall.ID, Name: s.Declared.Original(p.FunctionCall.Name), Args: []byte("{}")}
			if len(p.FunctionCall.Args) > 0 {
				var err error
				call.Args, err = transport.Marshal(p.FunctionCall.Args)
				if err != nil {
					return err
				}
			}
			s.parts.Add(chat.Part{Call: call, Signature: p.ThoughtSignature})
		case p.Text == "": // a part without data cannot be sent back, even if it is signed
		case p.Thought:
			s.parts.Add(chat.Part{Text: p.Text, Thought: true, Signature: p.ThoughtSignature})
			s.Progress(chat.Progress{Thought: p.Text})
		default:
			s.parts.Add(chat.Part{Text: p.Text, Signature: p.ThoughtSignature})
			s.Progress(chat.Progress{Text: p.Text})
		}
	}
	return nil
}

// buildReply turns a stream that ended without an error into a reply, if its finish reason allows.
func (m *Model) buildReply(s *stream) (chat.Reply, error) {
	if s.blocked != "" {
		return chat.Reply{}, transport.Blocked(fmt.Errorf("the reason given is %s", m.endpoint.Quote(string(s.blocked))))
	}
	switch s.finish {
	case genai.FinishReasonStop:
		return s.parts.Reply(s.Attempt, s.usage, false)
	case genai.FinishReasonMaxTokens, "CONTINUATION":
		return s.parts.Reply(s.Attempt, s.usage, true)
	case "":
		return chat.Reply{}, transport.Unfinished()
	case "MISSING_THOUGHT_SIGNATURE":
		if m.refuseSignatures(s.History) {
			return chat.Reply{}, transport.Invalid("the model did not accept the conversation's thought signatures")
		}
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonUnexpectedToolCall, "MALFORMED_RESPONSE":
		return chat.Reply{}, transport.Invalid(fmt.Sprintf("the model's reply could not be used (%s)", s.finish))
	}
	return chat.Reply{}, m.endpoint.Withheld(string(s.finish))
}
