package openai

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// problem is a server's error, whichever shape it came in.
type problem struct {
	Message, Type, Param string
	// Code is a number or a string.
	Code json.RawMessage
	// Window is the size of the context, from llama.cpp.
	Window int64 `json:"n_ctx"`

	// status is 0 for an error inside a stream that names none.
	status int
}

// readProblem takes an error that is an object, a string or bare text, at the top of body or under "error".
func readProblem(body []byte, status int) problem {
	var (
		p     problem
		outer struct{ Error json.RawMessage }
	)
	if json.Unmarshal(body, &outer) == nil && outer.Error != nil {
		body = outer.Error
	}
	if json.Unmarshal(body, &p.Message) != nil {
		_ = json.Unmarshal(body, &p) // whatever fits is kept
	}
	p.Message, p.status = cmp.Or(p.Message, string(body)), status
	// Inside a stream, some servers give the HTTP status as the code.
	code, _ := strconv.Atoi(strings.Trim(string(p.Code), `"`))
	if status == 0 && code >= 400 && code < 600 {
		p.status = code
	}
	return p
}

// classify decides what follows an error. The servers share no codes, so their words count as well.
func (m *Model) classify(p problem, a transport.Attempt) error {
	err := m.endpoint.Answered(p.status, p.Message)
	words := p.Message + " " + p.Type + " " + string(p.Code) + " " + p.Param
	says := func(phrases ...string) bool { return transport.Says(words, phrases...) }
	hint := func(hint string) error { return fault.New(fault.Failed, err, hint) }
	switch {
	case says("exceed_context_size", "context_length_exceeded", "maximum context length"):
		named := transport.NumberIn(p.Message, `context length (?:is|of) (\d{1,12})`)
		m.window.Store(cmp.Or(named, max(p.Window, 0), m.Window()))
		return transport.TooLong(err)
	case says("moderation", "content_filter", "content_policy", "invalid_prompt"):
		return transport.Blocked(err)
	case p.status == http.StatusPaymentRequired, transport.SaysNoCredit(words):
		return transport.NoCredit(err)
	case p.status == http.StatusUnauthorized, p.status == http.StatusForbidden:
		return hint("Check OPENAI_API_KEY.")
	case p.status != http.StatusTooManyRequests && m.adapt(words, a):
		return transport.Outage(err, 0)
	case !m.useResponses && says("/v1/responses"):
		return hint("This model needs the Responses API. Set " + apiVariable + "=responses.")
	case says("--jinja", "--enable-auto-tool-choice"):
		return hint("Start the server with the flags that it names, which turn on tool calls.")
	case says("does not support tools", "support tool use"):
		return hint("Choose a model that can call tools.")
	case says("failed to parse grammar"):
		return hint("The server cannot handle one tool's schema. Leave out MCP tools with excludeTools to find it.")
	case says("template", "jinja"):
		return hint("The model's chat template refused the conversation. Start the server with a template that supports tools.")
	case p.status == http.StatusNotFound && m.useResponses:
		return hint("Check the model's name. For a server without the Responses API, set " + apiVariable + "=chat.")
	case p.status == http.StatusNotFound:
		return hint("Check the model's name, and that OPENAI_BASE_URL ends where /chat/completions begins, usually in /v1.")
	case p.status == 0 && says("server_error", "rate_limit_exceeded", "overloaded"):
		return transport.Outage(err, 0)
	case p.status == 0:
		return transport.Glitch(err)
	default:
		return m.endpoint.ByStatus(p.status, err, a.Exchange.RetryAfter)
	}
}

// adapt changes how requests are written after a refusal, and reports whether another attempt would differ.
func (m *Model) adapt(words string, a transport.Attempt) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := &m.format
	says := func(phrases ...string) bool { return transport.Says(words, phrases...) }
	switch {
	case says("image", "multimodal", "multi-modal") && slices.ContainsFunc(a.History, hasMedia):
		return transport.TurnOn(&f.noImages)
	case says("tools") && says("array too long", strconv.Itoa(ownMaxTools)) && len(a.Declared.Declarations) > ownMaxTools:
		return transport.TurnOn(&f.fewTools)
	case !m.useResponses:
		if !says("reasoning_content") || f.reasoningContent == rejected {
			return false
		}
		f.reasoningContent = max(f.reasoningContent+1, demanded)
		return true
	case says("invalid_encrypted_content", "'rs_"):
		return f.refuse(a.History)
	case says("reasoning.summary", "reasoning summaries"):
		return transport.TurnOn(&f.noSummaries)
	case says("encrypted content is not supported", "'reasoning"):
		return transport.TurnOn(&f.noReasoning)
	default:
		return false
	}
}

func hasMedia(m chat.Message) bool {
	return slices.ContainsFunc(m.Parts, func(p chat.Part) bool { return p.Media != nil || p.Result != nil && len(p.Result.Media) > 0 })
}
