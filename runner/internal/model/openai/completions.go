package openai

import (
	"context"
	"fmt"
	"net/http"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// askCompletions makes one attempt through chat completions.
func (m *Model) askCompletions(ctx context.Context, a transport.Attempt) (chat.Reply, error) {
	params, err := m.completionsRequest(a)
	if err != nil {
		return chat.Reply{}, fmt.Errorf("encode the request: %w", err)
	}
	var resp *http.Response
	typed := m.completions.NewStreaming(ctx, params, option.WithResponseInto(&resp))
	defer typed.Close()
	s := stream{Attempt: a}
	if err := m.read(resp, typed.Err(), a, &s); err != nil {
		return chat.Reply{}, err
	}
	if s.hasReasoningContent {
		m.mu.Lock()
		m.format.reasoningContent = max(m.format.reasoningContent, offered)
		m.mu.Unlock()
	}
	return s.reply(m.endpoint)
}

func (m *Model) completionsRequest(a transport.Attempt) (sdk.ChatCompletionNewParams, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	messages, err := m.format.messages(a.System, a.History)
	if err != nil {
		return sdk.ChatCompletionNewParams{}, err
	}
	tools, err := functions(a.Declared.Declarations)
	if err != nil {
		return sdk.ChatCompletionNewParams{}, err
	}
	return sdk.ChatCompletionNewParams{
		Model:         m.name,
		Messages:      messages,
		Tools:         tools,
		StreamOptions: sdk.ChatCompletionStreamOptionsParam{IncludeUsage: sdk.Bool(true)},
	}, nil
}
