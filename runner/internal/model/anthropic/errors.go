package anthropic

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// statusOf returns the HTTP status that goes with a type of error, for an error inside a stream.
func statusOf(errorType string) int {
	switch errorType {
	case "invalid_request_error":
		return http.StatusBadRequest
	case "rate_limit_error":
		return http.StatusTooManyRequests
	case "billing_error":
		return http.StatusPaymentRequired
	default:
		return http.StatusServiceUnavailable
	}
}

// classify decides what follows an error. status is 0 for one inside a stream. The API tells its many 400s apart by
// their text alone.
func (m *Model) classify(status int, body []byte, a transport.Attempt) error {
	var sent struct {
		Error struct{ Type, Message string }
	}
	_ = json.Unmarshal(body, &sent) // a proxy's page is quoted as it is
	message := cmp.Or(sent.Error.Message, string(body))
	err := m.endpoint.Answered(status, message)
	status = cmp.Or(status, statusOf(sent.Error.Type))
	switch {
	case status == http.StatusPaymentRequired, transport.SaysNoCredit(message):
		return transport.NoCredit(err)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fault.New(fault.Failed, err, "Check "+keyVariable+".")
	case status == http.StatusNotFound:
		return fault.New(fault.Failed, err, "Check the model's name, and that "+urlVariable+", if it is set, ends before /v1.")
	case status != http.StatusBadRequest:
		return m.endpoint.ByStatus(status, err, a.Exchange.RetryAfter)
	case transport.Says(message, "prompt is too long", "exceed context limit"):
		m.window.Store(cmp.Or(limitIn(message), m.Window()))
		return transport.TooLong(err)
	case transport.Says(message, "content filtering"):
		return m.endpoint.Withheld(message)
	case m.adapt(message, a.History):
		return transport.Outage(err, 0)
	default:
		return err
	}
}

// adapt changes how requests are written after a refusal, and reports whether another attempt would differ.
func (m *Model) adapt(message string, history []chat.Message) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := &m.format
	switch {
	case transport.Says(message, "signature", "bound to a different conversation", "redacted_thinking", "cannot be modified"):
		return f.refuse(history)
	case transport.Says(message, "block_binding", "anthropic-beta"):
		return transport.TurnOn(&f.noBinding)
	case transport.Says(message, "thinking") && f.thinking != notAsked:
		f.thinking++
		return true
	case transport.Says(message, "max_tokens"):
		allowed := limitIn(message)
		if allowed > 0 && allowed < f.maxOutput {
			f.maxOutput = allowed
			return true
		}
	}
	return false
}

// limitIn returns the limit in a message such as "210000 tokens > 200000 maximum", or 0.
func limitIn(message string) int64 { return transport.NumberIn(message, `> (\d{1,12})`) }
