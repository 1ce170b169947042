// Package openai is the host's client of OpenAI's two APIs: Responses, which OpenAI's current models need, and chat
// completions, which Ollama, llama.cpp, vLLM and OpenRouter speak. The official library makes the request and splits
// the stream into events. Those are decoded here, leniently, because the servers differ. Replies are untrusted, and
// their calls are not checked against the declarations.
package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/schema"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

const (
	urlVariable = "OPENAI_BASE_URL"
	apiVariable = "SANDBOX_OPENAI_API"
	ownHost     = "api.openai.com"
	defaultURL  = "https://" + ownHost + "/v1"
	// ownMaxTools is how many tools OpenAI takes.
	ownMaxTools = 128
)

// Model is one model of one server. It may be used from many goroutines.
type Model struct {
	name         string
	useResponses bool
	completions  sdk.ChatCompletionService
	responses    responses.ResponseService
	endpoint     transport.Endpoint
	schemas      schema.Cache
	window       atomic.Int64

	mu     sync.Mutex
	format format
}

// Open configures a client from the environment. It sends nothing. Only OpenAI's own server needs a key.
func Open(name string) (*Model, error) {
	if name == "" {
		return nil, fault.New(fault.Usage, errors.New("openai: is not followed by a model's name"), "Write it like --model openai:qwen3-coder.")
	}
	baseURL, key := transport.Getenv(urlVariable), transport.Getenv("OPENAI_API_KEY")
	if baseURL == "" && key == "" {
		return nil, fault.New(fault.Usage, fmt.Errorf("no server and no API key for openai:%s", name),
			"For a local server set OPENAI_BASE_URL, such as http://localhost:11434/v1 for Ollama. For OpenAI set OPENAI_API_KEY.")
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
	useResponses, err := usesResponses(baseURL)
	if err != nil {
		return nil, err
	}
	m := &Model{name: name, endpoint: endpoint, useResponses: useResponses, schemas: schema.Cache{Flatten: useResponses}}
	m.window.Store(window)
	m.format.fewTools = useResponses || isOpenAI(baseURL)
	m.format.noReasoning = strings.HasPrefix(name, "gpt-4") || strings.HasPrefix(name, "gpt-3")
	options := []option.RequestOption{option.WithBaseURL(baseURL), option.WithHTTPClient(transport.Client(nil)), option.WithMaxRetries(0)}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	m.completions = sdk.NewChatCompletionService(options...)
	m.responses = responses.NewResponseService(options...)
	return m, nil
}

func usesResponses(baseURL string) (bool, error) {
	switch api := transport.Getenv(apiVariable); strings.ToLower(api) {
	case "":
		return isOpenAI(baseURL), nil
	case "responses":
		return true, nil
	case "chat":
		return false, nil
	default:
		return false, fault.New(fault.Usage, fmt.Errorf("%s=%s names no API", apiVariable, api), "Set it to responses or chat, or unset it.")
	}
}

// isOpenAI reports whether a base URL is OpenAI's own, or that of one of its regions, such as eu.api.openai.com.
func isOpenAI(baseURL string) bool {
	u, err := url.Parse(baseURL)
	return err == nil && strings.HasSuffix("."+strings.ToLower(u.Hostname()), "."+ownHost)
}

// Window implements [chat.Windowed].
func (m *Model) Window() int64 { return m.window.Load() }

// MaxTools implements [chat.ToolLimited].
func (m *Model) MaxTools() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.format.fewTools {
		return ownMaxTools
	}
	return chat.UsualMaxTools
}

// Generate implements [chat.Model].
func (m *Model) Generate(ctx context.Context, req chat.Request, progress func(chat.Progress)) (chat.Reply, error) {
	return m.endpoint.Generate(ctx, req, m.schemas.Fit(req.Tools), progress, m.ask)
}

// ask makes one attempt, through the API that the server speaks.
func (m *Model) ask(ctx context.Context, a transport.Attempt) (reply chat.Reply, err error) {
	if most := m.MaxTools(); len(a.Declared.Declarations) > most {
		a.Declared.Declarations = a.Declared.Declarations[:most]
	}
	if m.useResponses {
		reply, err = m.askResponses(ctx, a)
	} else {
		reply, err = m.askCompletions(ctx, a)
	}
	if err != nil {
		return chat.Reply{}, err
	}
	return reply, refuseCallAsText(reply.Message, a.Declared)
}

// eventReader takes the events of either API.
type eventReader interface {
	// add takes one event's data, and returns the server's error if that is what it holds.
	add(data []byte) (failure []byte, err error)
	isDone() bool
}

// read hands the events of a response on. resp is nil if the library got none, and cause then says why. The
// library's typed streams hide whether [DONE] came, so the events are read directly.
func (m *Model) read(resp *http.Response, cause error, a transport.Attempt, events eventReader) error {
	if resp == nil {
		return m.endpoint.NoResponse(cause)
	}
	if resp.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(resp.Body) // a failure is noted in the exchange
		return m.classify(readProblem(body, resp.StatusCode), a)
	}
	decoder := ssestream.NewDecoder(resp)
	for decoder.Next() {
		failure, err := events.add(decoder.Event().Data)
		if failure != nil {
			return m.classify(readProblem(failure, 0), a)
		}
		if err != nil {
			return m.endpoint.Unreadable(err)
		}
		if events.isDone() {
			a.Exchange.Complete()
		}
	}
	return nil
}
