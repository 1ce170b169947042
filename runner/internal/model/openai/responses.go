package openai

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// askResponses makes one attempt through the Responses API.
func (m *Model) askResponses(ctx context.Context, a transport.Attempt) (chat.Reply, error) {
	params, err := m.responsesRequest(a)
	if err != nil {
		return chat.Reply{}, fmt.Errorf("encode the request: %w", err)
	}
	var resp *http.Response
	typed := m.responses.NewStreaming(ctx, params, option.WithResponseInto(&resp))
	defer typed.Close()
	s := itemStream{Attempt: a}
	if err := m.read(resp, typed.Err(), a, &s); err != nil {
		return chat.Reply{}, err
	}
	return s.reply(m.endpoint)
}

func (m *Model) responsesRequest(a transport.Attempt) (responses.ResponseNewParams, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Nothing is stored at OpenAI, so each request carries the whole conversation, with its reasoning encrypted.
	params := responses.ResponseNewParams{Model: m.name, Store: sdk.Bool(false)}
	input, err := m.format.items(a.History)
	if err != nil {
		return params, err
	}
	params.Input.OfInputItemList = input
	if a.System != "" {
		params.Instructions = sdk.String(a.System)
	}
	for _, d := range a.Declared.Declarations {
		keywords, err := parameters(d)
		if err != nil {
			return params, err
		}
		// Strict, which is the default, would make every optional argument required.
		function := &responses.FunctionToolParam{Name: d.Name, Parameters: keywords, Strict: sdk.Bool(false)}
		if d.Description != "" {
			function.Description = sdk.String(d.Description)
		}
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: function})
	}
	if a.Aside {
		return params, nil
	}
	// Requests with one key reach one cache, and requests with the same instructions have a prefix to share.
	digest := sha256.Sum256([]byte(a.System))
	params.PromptCacheKey = sdk.String(fmt.Sprintf("sandbox-%x", digest[:12]))
	if m.format.noReasoning {
		return params, nil
	}
	params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	if !m.format.noSummaries {
		params.Reasoning.Summary = sdk.ReasoningSummaryAuto
	}
	return params, nil
}
