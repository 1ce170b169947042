package gemini

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"time"

	"google.golang.org/genai"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// classify decides what follows an error of the SDK. The API tells its many 400s apart by their text alone.
func (m *Model) classify(cause error, a transport.Attempt) error {
	api, fromServer := errors.AsType[genai.APIError](cause)
	if !fromServer {
		return m.endpoint.Unreadable(cause)
	}
	err := m.endpoint.Answered(api.Code, api.Message)
	says := func(phrases ...string) bool {
		return api.Code == http.StatusBadRequest && transport.Says(api.Message, phrases...)
	}
	switch {
	case says("input token count"):
		named := transport.NumberIn(api.Message, `(?:allowed|up to) \(?(\d{1,12})`)
		m.window.Store(cmp.Or(named, m.Window()))
		return transport.TooLong(err)
	case says("payload size exceeds"):
		return transport.TooLong(err)
	case says("unable to process input image", "provided image is not valid", "document has no pages"):
		return transport.Blocked(err) // it would fail every later request too
	case api.Code == http.StatusBadRequest && m.adapt(api.Message, a.History):
		return transport.Outage(err, 0)
	case transport.SaysNoCredit(api.Message):
		return transport.NoCredit(err)
	case says("api key"), api.Code == http.StatusUnauthorized, api.Code == http.StatusForbidden:
		if m.vertex {
			return fault.New(fault.Failed, err, vertexHint)
		}
		return fault.New(fault.Failed, err, "Check GEMINI_API_KEY, and GOOGLE_API_KEY, which wins when both are set.")
	case api.Code == http.StatusNotFound:
		return fault.New(fault.Failed, err, "Check the model's name, which --model, SANDBOX_MODEL or the setting model.name gives. "+
			"Another provider's is written anthropic:NAME or openai:NAME.")
	}
	wait, exhausted := quota(api)
	if exhausted {
		return fault.New(fault.Failed, err,
			"The key's daily quota for this model is used up, or it has none. Resume tomorrow, turn on billing, or choose another model with --model.")
	}
	return m.endpoint.ByStatus(api.Code, err, cmp.Or(wait, a.Exchange.RetryAfter))
}

// adapt changes how requests are written after a refusal, and reports whether another attempt would differ.
func (m *Model) adapt(message string, history []chat.Message) bool {
	if transport.Says(message, "thought_signature", "thought signature") && m.refuseSignatures(history) {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if transport.Says(message, "multimodal function responses") && transport.TurnOn(&m.format.legacy) {
		return true
	}
	return transport.Says(message, "thinking", "include_thoughts") && transport.TurnOn(&m.format.noThoughts)
}

// refuseSignatures stops history's signatures from being sent again, and reports whether another attempt would differ.
func (m *Model) refuseSignatures(history []chat.Message) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.format.refuse(history)
}

// quota returns the wait that the server asks for, and whether waiting is useless: a daily quota can come with a
// delay of seconds.
func quota(api genai.APIError) (wait time.Duration, exhausted bool) {
	if _, rest, ok := strings.Cut(api.Message, "Please retry in "); ok {
		wait, _ = time.ParseDuration(strings.TrimRight(rest, ". \n"))
	}
	exhausted = regexp.MustCompile(`limit: 0\b`).MatchString(api.Message)
	for _, entry := range api.Details {
		var detail struct {
			RetryDelay string
			Violations []struct{ QuotaID string }
		}
		// The SDK gives each detail as a map.
		encoded, err := json.Marshal(entry)
		if err != nil || json.Unmarshal(encoded, &detail) != nil {
			continue
		}
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			wait = max(wait, delay) // the message has the fraction that this may lack
		}
		for _, v := range detail.Violations {
			exhausted = exhausted || strings.Contains(v.QuotaID, "PerDay") || strings.Contains(v.QuotaID, "Daily")
		}
	}
	return wait, exhausted && api.Code == http.StatusTooManyRequests
}
