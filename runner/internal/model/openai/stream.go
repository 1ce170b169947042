package openai

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// chunk is one event of chat completions.
type chunk struct {
	Object  string
	Error   *json.RawMessage
	Choices []struct {
		Delta  delta
		Finish string `json:"finish_reason"`
	}
	Usage *struct {
		Prompt        int64 `json:"prompt_tokens"`
		Completion    int64 `json:"completion_tokens"`
		PromptDetails struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
		CompletionDetails struct {
			Reasoning int64 `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
	}
}

type delta struct {
	Content            content
	Refusal, Reasoning string
	ReasoningContent   string            `json:"reasoning_content"`
	ReasoningDetails   []json.RawMessage `json:"reasoning_details"`
	ToolCalls          []fragment        `json:"tool_calls"`
}

// stream gathers the events of one attempt at chat completions.
type stream struct {
	transport.Attempt

	parts   transport.Parts
	think   thinkTag
	calls   calls
	details []json.RawMessage
	usage   chat.Usage
	finish  string
	done    bool

	hasReasoningContent bool
}

func (s *stream) isDone() bool { return s.done }

func (s *stream) add(data []byte) (failure []byte, err error) {
	data = bytes.TrimSpace(data)
	s.done = s.done || string(data) == "[DONE]"
	if s.done || len(data) == 0 {
		return nil, nil
	}
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, err
	}
	if c.Error != nil || c.Object == "error" {
		return data, nil
	}
	if u := c.Usage; u != nil {
		s.usage = transport.SeparateThoughts(chat.Usage{
			Input: u.Prompt, Output: u.Completion, Thoughts: u.CompletionDetails.Reasoning, Cached: u.PromptDetails.Cached,
		})
	}
	if len(c.Choices) == 0 {
		return nil, nil
	}
	d := c.Choices[0].Delta
	s.finish = cmp.Or(c.Choices[0].Finish, s.finish)
	s.say(cmp.Or(d.ReasoningContent, d.Reasoning, d.Content.thought), "")
	s.say(s.think.split(d.Content.text + d.Refusal))
	s.hasReasoningContent = s.hasReasoningContent || d.ReasoningContent != ""
	s.details = append(s.details, d.ReasoningDetails...)
	for _, f := range d.ToolCalls {
		if err := s.calls.add(f); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (s *stream) say(thought, text string) {
	if thought != "" {
		s.parts.Add(chat.Part{Text: thought, Thought: true})
		s.Progress(chat.Progress{Thought: thought})
	}
	if text != "" {
		s.parts.Add(chat.Part{Text: text})
		s.Progress(chat.Progress{Text: text})
	}
}

// reply turns a stream that ended without an error into a reply. Servers say "stop" after calls too, so the
// reason does not decide whether there are any.
func (s *stream) reply(endpoint transport.Endpoint) (chat.Reply, error) {
	switch {
	case s.finish == "" && !s.done, s.finish == "error", s.finish == "abort":
		return chat.Reply{}, transport.Unfinished()
	case s.finish == "content_filter":
		return chat.Reply{}, endpoint.Withheld(s.finish)
	}
	s.say(s.think.rest())
	if len(s.details) > 0 {
		details, err := transport.Marshal(s.details)
		if err != nil {
			return chat.Reply{}, err
		}
		s.parts.Add(chat.Part{Thought: true, Extra: details})
	}
	for _, c := range s.calls {
		s.parts.Add(c.part(s.Attempt))
	}
	truncated := s.finish == "length" || s.finish == "model_length"
	return s.parts.Reply(s.Attempt, s.usage, truncated)
}
