// Package gemini is the host's client of the Gemini API and of Vertex AI. The SDK finds credentials, makes the
// request and parses the stream; this package converts the conversation and decides what to retry. Replies are
// untrusted, and their calls are not checked against the declarations.
package gemini

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/genai"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/schema"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// usualWindow is the context of every Gemini text model in service.
const usualWindow = 1 << 20

// Model is one Gemini model. It may be used from many goroutines.
type Model struct {
	name     string
	models   *genai.Models
	endpoint transport.Endpoint
	vertex   bool
	schemas  schema.Cache
	window   atomic.Int64

	mu     sync.Mutex
	format format
}

// Open configures a client from the environment. It sends nothing to the model.
func Open(ctx context.Context, name string) (*Model, error) {
	if strings.ContainsAny(name, "?&#%: ") || strings.Contains(name, "..") {
		return nil, fault.New(fault.Usage, fmt.Errorf("%q is not the name of a model", name),
			"Give --model a Gemini model's name, anthropic:NAME, openai:NAME or replay:FILE.")
	}
	m := &Model{name: name, vertex: useVertex()}
	m.format.legacy = strings.Contains(name, "gemini-2.")
	if strings.Contains(name, "gemini-") {
		m.window.Store(usualWindow)
	}

	key := cmp.Or(transport.Getenv("GOOGLE_API_KEY"), transport.Getenv("GEMINI_API_KEY"))
	config := &genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: key}
	switch {
	case m.vertex:
		config.Backend = genai.BackendVertexAI
		if os.Getenv("GOOGLE_CLOUD_PROJECT") != "" {
			config.APIKey = "" // a project beats a key, as in the SDK
		}
	case key == "":
		return nil, fault.New(fault.Usage, errors.New("no API key for Gemini"),
			"Set GEMINI_API_KEY (https://aistudio.google.com/apikey), or choose --model anthropic:NAME or openai:NAME.")
	case os.Getenv("GOOGLE_GENAI_API_VERSION") == "":
		config.HTTPOptions.APIVersion = "v1beta" // the SDK's default lacks the aliases and the previews
	}
	config.HTTPOptions.BaseURL = transport.Getenv(urlVariable())

	client, err := genai.NewClient(ctx, config)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), " ClientConfig:") // what follows holds the key
		return nil, fault.New(fault.Usage, fmt.Errorf("set up Vertex AI: %s", transport.Endpoint{Key: key}.Quote(cause)), vertexHint)
	}
	resolved := client.ClientConfig()
	m.endpoint, err = transport.NewEndpoint(resolved.HTTPOptions.BaseURL, urlVariable(), key)
	if err != nil {
		return nil, err
	}
	// A client passed in would turn off Application Default Credentials, so the SDK's own is wrapped afterwards.
	*resolved.HTTPClient = *transport.Client(resolved.HTTPClient.Transport)
	resolved.HTTPClient.Transport = dataOnly{resolved.HTTPClient.Transport}
	m.models = client.Models
	return m, nil
}

const vertexHint = "For Vertex AI, set GOOGLE_CLOUD_PROJECT and run `gcloud auth application-default login`, or set GOOGLE_API_KEY."

func useVertex() bool {
	value := cmp.Or(transport.Getenv("GOOGLE_GENAI_USE_ENTERPRISE"), transport.Getenv("GOOGLE_GENAI_USE_VERTEXAI"))
	return value == "1" || strings.EqualFold(value, "true")
}

// urlVariable returns the name of the variable that chooses the server.
func urlVariable() string {
	if useVertex() {
		return "GOOGLE_VERTEX_BASE_URL"
	}
	return "GOOGLE_GEMINI_BASE_URL"
}

// HasOwnServer reports whether the user has named a server in place of Google's.
func HasOwnServer() bool { return transport.Getenv(urlVariable()) != "" }

// Window implements [chat.Windowed].
func (m *Model) Window() int64 { return m.window.Load() }

// Generate implements [chat.Model].
func (m *Model) Generate(ctx context.Context, req chat.Request, progress func(chat.Progress)) (chat.Reply, error) {
	return m.endpoint.Generate(ctx, req, m.schemas.Fit(req.Tools), progress, m.ask)
}

// ask makes one attempt.
func (m *Model) ask(ctx context.Context, a transport.Attempt) (chat.Reply, error) {
	contents, config := m.request(a)
	s := &stream{Attempt: a}
	if err := s.read(m.models.GenerateContentStream(ctx, m.name, contents, config)); err != nil {
		return chat.Reply{}, m.classify(err, a)
	}
	return m.buildReply(s)
}

// request builds the SDK's arguments.
func (m *Model) request(a transport.Attempt) ([]*genai.Content, *genai.GenerateContentConfig) {
	m.mu.Lock()
	defer m.mu.Unlock()
	config := &genai.GenerateContentConfig{Tools: functions(a.Declared.Declarations)}
	if a.System != "" {
		config.SystemInstruction = genai.NewContentFromText(a.System, genai.RoleUser)
	}
	if !m.format.noThoughts && !a.Aside {
		config.ThinkingConfig = &genai.ThinkingConfig{IncludeThoughts: true}
	}
	return m.format.contents(a.History), config
}
