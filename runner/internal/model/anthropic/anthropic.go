// Package anthropic is the host's client of Anthropic's Messages API. The SDK makes the request and parses the stream;
// this package converts the conversation and decides what to retry. Replies are untrusted, and their calls are not
// checked against the declarations.
//
// It uses the SDK's beta types, because only those can say what should happen to thinking once history was shortened.
package anthropic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/schema"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

const (
	keyVariable = "ANTHROPIC_API_KEY"
	urlVariable = "ANTHROPIC_BASE_URL"
	defaultURL  = "https://api.anthropic.com"
	// usualWindow is the context that every Claude model has at least.
	usualWindow = 200_000
	// usualOutput bounds a reply with its thinking. A model that allows less says so, and is then asked for that.
	usualOutput = 64_000
)

// Model is one Claude model. It may be used from many goroutines.
type Model struct {
	name     string
	messages sdk.BetaMessageService
	endpoint transport.Endpoint
	schemas  schema.Cache
	window   atomic.Int64

	mu     sync.Mutex
	format format
}

// Open configures a client from the environment. It sends nothing. Only Anthropic's own server needs a key.
func Open(name string) (*Model, error) {
	if name == "" {
		return nil, fault.New(fault.Usage, errors.New("anthropic: is not followed by a model's name"),
			"Write it like --model anthropic:claude-sonnet-5-5.")
	}
	baseURL, key := transport.Getenv(urlVariable), transport.Getenv(keyVariable)
	if baseURL == "" && key == "" {
		return nil, fault.New(fault.Usage, errors.New("no API key for Anthropic"), "Set "+keyVariable+" (https://platform.claude.com).")
	}
	baseURL = cmp.Or(baseURL, defaultURL)
	endpoint, err := transport.NewEndpoint(baseURL, urlVariable, key)
	if err != nil {
		return nil, err
	}
	window, err := transport.GivenWindow()
	if err != nil {
		return nil, err
	}
	m := &Model{name: name, endpoint: endpoint, schemas: schema.Cache{Flatten: true}, format: format{maxOutput: usualOutput}}
	m.window.Store(cmp.Or(window, usualWindow))
	if strings.Contains(name, "-4-5") {
		m.format.thinking = budgeted
	}
	// Unlike the SDK's client, a service reads no key, profile or header from the environment.
	options := []option.RequestOption{
		option.WithBaseURL(baseURL), option.WithHTTPClient(transport.Client(nil)), option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	m.messages = sdk.NewBetaMessageService(options...)
	return m, nil
}

// Window implements [chat.Windowed].
func (m *Model) Window() int64 { return m.window.Load() }

// Generate implements [chat.Model].
func (m *Model) Generate(ctx context.Context, req chat.Request, progress func(chat.Progress)) (chat.Reply, error) {
	return m.endpoint.Generate(ctx, req, m.schemas.Fit(req.Tools), progress, m.ask)
}

// ask makes one attempt.
func (m *Model) ask(ctx context.Context, a transport.Attempt) (chat.Reply, error) {
	params, err := m.request(a)
	if err != nil {
		return chat.Reply{}, fmt.Errorf("encode the request: %w", err)
	}
	s := &stream{Attempt: a}
	if err := m.send(ctx, params, s); err != nil {
		return chat.Reply{}, err
	}
	return s.reply(m.endpoint)
}

// request builds the SDK's parameters.
func (m *Model) request(a transport.Attempt) (sdk.BetaMessageNewParams, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	messages, err := m.format.messages(a.History)
	if err != nil {
		return sdk.BetaMessageNewParams{}, err
	}
	params := sdk.BetaMessageNewParams{
		Model: m.name, MaxTokens: m.format.maxOutput, Messages: messages, Tools: functions(a.Declared.Declarations),
	}
	if a.System != "" {
		params.System = []sdk.BetaTextBlockParam{{Text: a.System}}
	}
	if !a.Aside {
		m.format.askForThinking(&params, a.History)
		markForCache(&params)
	}
	return params, nil
}

// send makes the request, and gives the events of the response to s.
func (m *Model) send(ctx context.Context, params sdk.BetaMessageNewParams, s *stream) error {
	var resp *http.Response
	events := m.messages.NewStreaming(ctx, params, option.WithResponseInto(&resp))
	defer events.Close()
	if resp == nil {
		return m.endpoint.NoResponse(events.Err())
	}
	if resp.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(resp.Body) // a failure is noted in the exchange
		return m.classify(resp.StatusCode, body, s.Attempt)
	}
	for events.Next() {
		if err := s.add(events.Current()); err != nil {
			return m.endpoint.Unreadable(err)
		}
		if s.done {
			s.Exchange.Complete()
		}
	}
	var failed *sdk.Error
	switch err := events.Err(); {
	case errors.As(err, &failed):
		return m.classify(0, []byte(failed.RawJSON()), s.Attempt)
	case err != nil && !s.done:
		return m.endpoint.Unreadable(err)
	}
	return nil
}
