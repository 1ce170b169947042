package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// itemEvent is one event of the Responses API.
type itemEvent struct {
	Type     string
	Delta    string
	Item     outputItem
	Error    *json.RawMessage
	Response struct {
		Error      *json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
		Usage      responseUsage
	}
}

type outputItem struct {
	Type, ID, Phase  string
	Name, Arguments  string
	CallID           string `json:"call_id"`
	Encrypted        string `json:"encrypted_content"`
	Summary, Content []itemText
}

type itemText struct{ Text, Refusal string }

type responseUsage struct {
	Input        int64 `json:"input_tokens"`
	Output       int64 `json:"output_tokens"`
	InputDetails struct {
		Cached int64 `json:"cached_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning int64 `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
}

// itemStream gathers the events of one attempt at the Responses API. Deltas are only shown: the reply is made of the
// finished items, since only those have their encrypted reasoning whole.
type itemStream struct {
	transport.Attempt

	parts transport.Parts
	calls int
	usage responseUsage
	done  bool
	// incomplete says why the reply stopped early, if it did.
	incomplete string
}

func (s *itemStream) isDone() bool { return s.done }

func (s *itemStream) add(data []byte) (failure []byte, err error) {
	data = bytes.TrimSpace(data)
	if s.done || len(data) == 0 {
		return nil, nil
	}
	var event itemEvent
	if err := json.Unmarshal(data, &event); err != nil {
		return nil, err
	}
	if event.Type == "error" || event.Error != nil {
		return data, nil
	}
	switch event.Type {
	case "response.output_text.delta", "response.refusal.delta":
		s.Progress(chat.Progress{Text: event.Delta})
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		s.Progress(chat.Progress{Thought: event.Delta})
	case "response.output_item.done":
		return nil, s.addItem(event.Item)
	case "response.failed":
		if event.Response.Error == nil {
			return []byte("the response failed"), nil
		}
		return *event.Response.Error, nil
	case "response.incomplete":
		s.incomplete = cmp.Or(event.Response.Incomplete.Reason, "incomplete")
		s.usage, s.done = event.Response.Usage, true
	case "response.completed":
		s.usage, s.done = event.Response.Usage, true
	}
	return nil, nil
}

func (s *itemStream) addItem(item outputItem) error {
	state := &chat.Item{ID: item.ID, Phase: item.Phase}
	switch item.Type {
	case "message":
		s.parts.Add(chat.Part{Text: strings.Join(texts(item.Content), ""), Item: state})
	case "reasoning":
		state.Sealed, state.Summary, state.Content = item.Encrypted, texts(item.Summary), texts(item.Content)
		s.parts.Add(chat.Part{Text: strings.Join(state.Summary, "\n\n"), Thought: true, Item: state})
	case "function_call":
		s.calls++
		if s.calls > transport.MaxCalls {
			return fmt.Errorf("it has more than %d calls", transport.MaxCalls)
		}
		s.parts.Add(chat.Part{Call: s.NewCall(item.CallID, item.Name, item.Arguments), Item: state})
	}
	return nil
}

func texts(content []itemText) (all []string) {
	for _, c := range content {
		all = append(all, c.Text+c.Refusal)
	}
	return all
}

// reply turns a stream that ended without an error into a reply.
func (s *itemStream) reply(endpoint transport.Endpoint) (chat.Reply, error) {
	if !s.done {
		return chat.Reply{}, transport.Unfinished()
	}
	truncated := s.incomplete == "max_output_tokens"
	if s.incomplete != "" && !truncated {
		return chat.Reply{}, endpoint.Withheld(s.incomplete)
	}
	u := s.usage
	used := transport.SeparateThoughts(chat.Usage{
		Input: u.Input, Output: u.Output, Thoughts: u.OutputDetails.Reasoning, Cached: u.InputDetails.Cached,
	})
	return s.parts.Reply(s.Attempt, used, truncated)
}
